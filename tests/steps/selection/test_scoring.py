import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.feature_selection import chi2, f_classif, f_regression, r_regression
from sklearn.metrics import mutual_info_score

import prepline as pp


def scores(steps, table):
    learned = list(pp.Recipe(steps, target="y").fit(table).describe().learned.values())[-1]
    return {name: own["score"] for name, own in learned.items()}


@pytest.fixture(scope="module")
def houses(data):
    columns = [
        "LotArea",
        "OverallCond",
        "YearBuilt",
        "FullBath",
        "MSZoning",
        "LotShape",
        "HouseStyle",
        "SalePrice",
    ]
    return pp.read_table(data / "ames" / "train.csv").select(columns)


@pytest.mark.parametrize(
    ("score", "target", "oracle"),
    [
        ("f", "HouseStyle", lambda x, y: f_classif(x, y)[0]),
        ("f", "SalePrice", lambda x, y: f_regression(x, y)[0]),
        ("chi2", "HouseStyle", lambda x, y: chi2(x, y)[0]),
        ("correlation", "SalePrice", lambda x, y: np.abs(r_regression(x, y))),
    ],
)
def test_scores_agree_with_scikit_learn(houses, score, target, oracle):
    table = houses.rename({target: "y"})
    wide = pp.Recipe([pp.OneHot()], target="y").fit(table)
    wanted = dict(zip(wide.features, oracle(wide.apply_matrix(table), table["y"].to_numpy()), strict=True))
    steps = [pp.OneHot(), pp.SelectByScore(score=score, top=7)]
    assert scores(steps, table) == pytest.approx(wanted, rel=1e-8)
    prep = pp.Recipe(steps, target="y").fit(table)
    assert set(prep.features) == set(sorted(wanted, key=wanted.get)[-7:])
    assert prep.apply(table).equals(wide.apply(table).select(*prep.features, "y"))


def test_mutual_information_is_the_plain_estimate_less_its_bias(houses):
    table = houses.select("OverallCond", "LotShape", y="HouseStyle")
    wide = pp.Recipe([pp.OneHot()], target="y").fit(table).apply(table).drop("y")
    bias = (table["y"].n_unique() - 1) / (2 * table.height)
    wanted = {x.name: mutual_info_score(x, table["y"]) - bias * (x.n_unique() - 1) for x in wide}
    assert scores([pp.OneHot(), pp.SelectByScore(score="mutual_information")], table) == pytest.approx(wanted)


def test_mutual_information_finds_a_curve():
    rng = np.random.default_rng(0)
    curved, weak = np.linspace(-2, 2, 1000), rng.normal(size=1000)
    table = {"curved": curved, "weak": weak, "y": curved**2 + weak / 3}
    for score, wanted in {"f": "weak", "mutual_information": "curved"}.items():
        assert pp.Recipe([pp.SelectByScore(score=score, top=1)], target="y").fit(table).inputs == [wanted]


def test_an_offset_does_not_change_the_scores(edge_case):
    train, _ = edge_case("select-cancellation")
    assert scores([pp.SelectByScore()], train) == pytest.approx({"t": 54, "noise": 0.0625})
    assert pp.Recipe([pp.SelectByScore(top=1)], target="y").fit(train).inputs == ["t"]


def test_gaps_are_left_out_of_their_own_feature_only():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 90)), np.array([*"abc"] * 30)
    x[0, :31] = np.nan
    wanted = [stats.f_oneway(*(row[y == c] for c in "abc"), nan_policy="omit").statistic for row in x]
    found = scores([pp.SelectByScore()], {"a": x[0], "b": x[1], "y": y})
    assert [found["a"], found["b"]] == pytest.approx(wanted)


def test_selection_among_a_million_buckets_stays_sparse():
    word = np.random.default_rng(0).integers(5000, size=20_000)
    table = pl.DataFrame({"w": np.where(word < 500, "good", word.astype(str)), "y": word < 500})
    prep = pp.Recipe([pp.Hash(buckets=2**20), pp.SelectByScore(top=1)], target="y").fit(table)
    assert prep.program.features[0].expr.sparse
    assert (prep.apply_matrix(table).ravel() == (word < 500)).all()


@pytest.mark.parametrize(
    ("y", "message"),
    [([1.5, 2, 3], "needs classes"), ([*"aab"], '"x" has negative'), ([*"aaa"], "is constant")],
)
def test_refusals(y, message):
    with pytest.raises(pp.PreplineError, match=message):
        pp.Recipe([pp.SelectByScore(score="chi2")], target="y").fit({"x": [-1, 0, 1], "y": y})
