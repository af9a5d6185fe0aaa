import datetime as dt
from collections import Counter

import numpy as np
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE, BorderlineSMOTE
from scipy import stats
from sklearn.neighbors import NearestNeighbors

import prepline as pp

_rng = np.random.default_rng(0)
Y = np.repeat([0, 1], [600, 60])
X = _rng.normal(size=(660, 3)) + Y[:, None]
NUMBERS = pl.DataFrame(X, schema=list("abc")).with_columns(y=Y)
MIXED = NUMBERS.with_columns(
    id=pl.int_range(660),
    small=pl.Series(_rng.integers(-128, 128, 660), dtype=pl.Int8),
    stars=pl.Series(_rng.choice([1, 2, 5], 660)),
    flag=pl.Series(_rng.random(660) < 0.5),
    kind=pl.Series(_rng.choice(["p", "q", "r", "s"], 660)),
    gappy=pl.Series(np.where(_rng.random(660) < 0.3, np.nan, _rng.random(660))),
)


def adjust(table, *steps, **given):
    return pp.Recipe(list(steps), target="y", **given).fit_adjust(table)


def made(table, *steps, **given):
    return adjust(table, *steps, **given)[1][len(table["y"]) :]


def segments(points, k=5):
    """For each point, whether it lies between each minority row and one of that row's neighbours."""
    own = X[Y == 1]
    ends = own[NearestNeighbors(n_neighbors=k).fit(own).kneighbors(return_distance=False)]
    length = np.linalg.norm
    detour = length(points[:, None, None] - own[:, None], axis=3) + length(
        points[:, None, None] - ends, axis=3
    )
    return (detour - length(ends - own[:, None], axis=2) < 1e-12).any(axis=2)


def test_rows_lie_between_neighbours_and_are_spread_as_imbalanced_learns():
    adjusted = adjust(NUMBERS, pp.Smote(scale=False))[1]
    theirs = SMOTE(random_state=0).fit_resample(X, Y)[0]
    assert adjusted[:660].equals(NUMBERS)
    assert Counter(adjusted["y"]) == {0: 600, 1: 600}
    ours = adjusted.drop("y").to_numpy()
    assert segments(ours[660:]).any(axis=1).all()
    assert segments(theirs[660:]).any(axis=1).all()
    assert not segments(ours[660:], k=4).any(axis=1).all()
    assert stats.ks_2samp(ours[660:], theirs[660:]).pvalue.min() > 0.05


def test_borderline_starts_from_imbalanced_learns_rows_in_danger():
    peer = BorderlineSMOTE(random_state=0)
    peer.fit_resample(X, Y)
    danger = peer.in_danger_indices[1] - 600
    assert 0 < len(danger) < 60
    on = segments(made(NUMBERS, pp.Smote(method="borderline", scale=False)).drop("y").to_numpy())
    assert on[:, danger].any(axis=1).all()
    assert on[:, danger].any(axis=0).all()


def test_adasyn_starts_from_rows_in_proportion_to_their_foreign_neighbours():
    others = (Y[NearestNeighbors(n_neighbors=5).fit(X).kneighbors(return_distance=False)] == 0).sum(axis=1)[
        600:
    ]
    on = segments(made(NUMBERS, pp.Smote(method="adasyn", scale=False)).drop("y").to_numpy())
    assert len(on) == 540
    assert on[:, others > 0].any(axis=1).all()
    assert (on.sum(axis=0) >= 540 * others // others.sum()).all()


def test_units_have_no_say():
    rows = made(NUMBERS.with_columns(pl.col("a") * 1e6), pp.Smote()).drop("y").to_numpy() / [1e6, 1, 1]
    own = (X / X.std(axis=0))[Y == 1]
    nearest = NearestNeighbors(n_neighbors=5).fit(own).kneighbors()[0].max()
    reach = NearestNeighbors(n_neighbors=1).fit(own).kneighbors(rows / X.std(axis=0))[0]
    unscaled = made(NUMBERS.with_columns(pl.col("a") * 1e6), pp.Smote(scale=False)).drop("y").to_numpy()
    far = NearestNeighbors(n_neighbors=1).fit(own).kneighbors(unscaled / [1e6, 1, 1] / X.std(axis=0))[0]
    assert reach.max() <= nearest / 2
    assert reach.mean() < 0.8 * far.mean()


@pytest.mark.parametrize("method", ["plain", "borderline", "adasyn"])
def test_mixed_rows_are_possible_rows(method):
    new = made(MIXED, pp.Smote(method=method), ids=["id"])
    assert len(new) == new["id"].null_count() == new["a"].n_unique() == 540
    assert new["small"].is_between(-128, 127).all()
    assert (new["small"] % 1 == 0).all()
    assert set(new["stars"]) == {1, 2, 5}
    assert set(new["flag"]) == {0, 1}
    assert set(new["kind"]) == set("pqrs")
    assert 0.1 < new["gappy"].fill_nan(None).is_null().mean() < 0.5


@pytest.mark.parametrize(
    "steps",
    [
        [pp.OneHot()],
        [pp.OneHot(), pp.Standardize(pp.indicators() | pp.numeric())],
        [pp.Ordinal(), pp.Standardize()],
        [pp.TargetEncode()],
    ],
)
def test_what_was_made_of_categories_takes_no_new_value(steps):
    adjusted = adjust(MIXED, *steps, pp.Smote(), ids=["id"])[1]
    for columns in ("^kind.*$", "flag", "stars"):
        assert set(adjusted[660:].select(columns).rows()) <= set(adjusted[600:660].select(columns).rows())
    assert adjusted["a"].n_unique() == 1200


def test_one_hot_columns_made_elsewhere_stay_one_hot():
    new = made(MIXED.drop("id").to_dummies("kind"), pp.Smote()).select("^kind.*$")
    assert set(new.sum_horizontal()) == set(new.max_horizontal()) == {1}


def test_later_steps_learn_from_synthetic_rows_and_apply_to_real_ones():
    prep, adjusted = adjust(NUMBERS, pp.Smote(ratio=0.5), pp.Smote(), pp.Standardize())
    assert abs(adjusted["a"].mean()) < 1e-12
    assert adjusted["a"].n_unique() == 1200
    np.testing.assert_allclose(prep.apply(NUMBERS)["a"], adjusted["a"][:660])
    with pytest.raises(pp.PreplineError, match="cross-fitted"):
        adjust(MIXED, pp.Smote(), pp.TargetEncode())


def test_dates_lie_between_and_lists_are_copied():
    days = [dt.datetime(2020, 1, day) for day in (1, 2, 3, 4, 10, 20)]
    new = made({"d": days, "tags": [["a"]] * 4 + [["b"]] * 2, "y": [0, 0, 0, 0, 1, 1]}, pp.Smote())
    assert new["d"].is_between(days[4], days[5]).all()
    assert new["tags"].to_list() == [["b"], ["b"]]


def test_smote_few(edge_case):
    prep, adjusted = adjust(edge_case("smote-few")[0], pp.Smote())
    assert adjusted["x"][11:].is_between(20, 24).to_list() == [True] * 5
    assert "k is 2" in str(prep.describe())


def test_smote_nan(edge_case):
    train = edge_case("smote-nan")[0]
    adjusted = adjust(train, pp.Smote(k=1))[1]
    np.testing.assert_array_equal(adjusted["x"][:7], train["x"])
    assert adjusted["x"][7:].is_between(20, 22).to_list() == [True] * 3


def test_smotenc_zero_spread(edge_case):
    assert made(edge_case("smotenc-zero-spread")[0], pp.Smote(k=1)).rows() == [(9, "z", 1)] * 3


@pytest.mark.parametrize("method", ["plain", "borderline", "adasyn"])
def test_a_class_of_one_row_is_copied(method):
    table = {"x": [0.5, 1.5, 2.5, 9.5, 20.5, 21.5], "y": list("aaabcc")}
    new = made(table, pp.Smote(method=method))
    assert new.rows()[:2] == [(9.5, "b")] * 2
    assert 20.5 < new["x"][2] < 21.5


@pytest.mark.parametrize("tick", [dt.timedelta(days=1), dt.timedelta(hours=1)])
def test_synthetic_dates_are_no_finer_than_the_real_ones(tick):
    first = dt.datetime(2020, 1, 1)
    real = [None, *(first + tick * int(n) for n in np.random.default_rng(0).integers(5000, size=659))]
    made = adjust(NUMBERS.with_columns(when=pl.Series(real)), pp.Smote())[1]["when"][660:].to_list()
    assert {(moment - first) % tick for moment in made} == {dt.timedelta()}
    assert len(set(made) - set(real)) > 300


def test_local_midnights_stay_midnights_across_daylight_saving():
    days = np.random.default_rng(0).choice(np.arange("2023-01-01", "2025-01-01", dtype="M8[D]"), 200, False)
    dates = pl.Series(days).cast(pl.Datetime("us")).dt.replace_time_zone("America/New_York")
    table = pl.DataFrame({"d": dates, "y": np.arange(200) < 12})
    made = pp.Recipe([pp.Smote()], target="y").fit_adjust(table)[1]["d"][200:]
    assert made.n_unique() > 50
    assert set(made.dt.hour()) == {0}
