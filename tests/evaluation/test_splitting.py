import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, strategies as st
from scipy.spatial.distance import pdist
from scipy.stats import mannwhitneyu

from prepline.errors import PreplineError, PreplineWarning
from prepline.evaluation.splitting import split

METHODS = [
    {"method": "balanced", "target": "x"},
    {"method": "random"},
    {"method": "stratified", "target": "c"},
    {"method": "time", "time": "row"},
    {"method": "dissimilar"},
]


def mixed(rows, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "row": np.arange(rows),
            "x": rng.lognormal(size=rows),
            "gappy": np.where(rng.random(rows) < 0.3, np.nan, rng.normal(size=rows)),
            "c": rng.choice(["a", "b", "c", ""], rows, p=[0.5, 0.3, 0.1, 0.1]),
            "flag": rng.random(rows) < 0.2,
        }
    )


def as_numbers(table):
    """Each numeric column, and an indicator for each level with at least 1% of rows, made by pandas."""
    frame = table.to_pandas()
    numbers = frame.select_dtypes("number")
    indicators = pd.get_dummies(frame.drop(columns=numbers.columns), dummy_na=True).astype(float)
    return numbers, pd.concat([numbers, indicators.loc[:, indicators.mean() >= 0.01]], axis=1)


def worst_difference(values, rows_a, rows_b):
    """The largest gap between two parts' means, in standard deviations of the whole table."""
    a, b = values.iloc[rows_a.to_numpy()], values.iloc[rows_b.to_numpy()]
    return ((a.mean() - b.mean()) / values.std()).abs().max()


@pytest.fixture(scope="module")
def ames(data):
    return pl.read_csv(data / "ames" / "train.csv", null_values="NA", infer_schema_length=None)


def test_ames_is_balanced_on_every_column(ames):
    numbers, values = as_numbers(ames)
    worst, lowest_p = {"balanced": [], "random": []}, 1.0
    for seed in range(20):
        for method, found in worst.items():
            a, b = (part["Id"] - 1 for part in split(ames, seed=seed, method=method))
            assert (len(a), len(b)) == (1022, 438)
            found.append(worst_difference(values, a, b))
            if method == "balanced":
                tests = mannwhitneyu(
                    numbers.iloc[a.to_numpy()], numbers.iloc[b.to_numpy()], nan_policy="omit"
                )
                lowest_p = min(lowest_p, tests.pvalue.min())
    assert np.median(worst["balanced"]) <= 0.04
    assert np.median(worst["random"]) > 0.12
    assert lowest_p > 0.5


def test_ames_in_three_parts_with_a_target(ames):
    parts = split(ames, (0.49, 0.21, 0.3), target="SalePrice")
    assert [len(part) for part in parts] == [715, 307, 438]
    _, values = as_numbers(ames)
    for a, b in zip(parts, parts[1:] + parts[:1], strict=True):
        assert worst_difference(values, a["Id"] - 1, b["Id"] - 1) < 0.1
        assert worst_difference(values[["SalePrice"]], a["Id"] - 1, b["Id"] - 1) < 0.01


@given(st.lists(st.integers(1, 12), min_size=2, max_size=5), st.sampled_from(METHODS))
def test_every_row_is_in_one_part_of_the_exact_size(sizes, options):
    table = mixed(sum(sizes))
    parts = split(table, sizes, **options)
    assert [len(part) for part in parts] == sizes
    assert all(part["row"].is_sorted() for part in parts)
    assert pl.concat(parts).sort("row").equals(table)


@pytest.mark.filterwarnings("ignore::prepline.errors.PreplineWarning")
@given(st.lists(st.integers(1, 30), min_size=3, max_size=15), st.sampled_from(METHODS))
def test_groups_are_never_cut_and_no_part_is_empty(heights, options):
    table = mixed(sum(heights)).with_columns(g=np.repeat(np.arange(len(heights)), heights))
    parts = split(table, (0.8, 0.1, 0.1), groups="g", **options)
    assert all(len(part) for part in parts)
    assert sum(part["g"].n_unique() for part in parts) == len(heights)
    assert pl.concat(parts).sort("row").equals(table)


@pytest.mark.parametrize(
    ("rows", "sizes", "expected"),
    [(10, (1 / 3,) * 3, [4, 3, 3]), (3, (0.98, 0.01, 0.01), [1, 1, 1]), (100, (0.57, 0.43), [57, 43])],
)
def test_shares_round_to_whole_rows(rows, sizes, expected):
    assert [len(part) for part in split(mixed(rows), sizes)] == expected


@pytest.mark.parametrize("method", ["balanced", "random", "stratified", "dissimilar"])
def test_the_seed_decides(method):
    first, again, other = (split(mixed(200), target="x", seed=s, method=method)[1] for s in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_gaps_levels_and_booleans_are_balanced_beyond_the_pool():
    a, b = split(mixed(20_000))
    for share in (pl.col("gappy").is_nan(), pl.col("c") == "", pl.col("c") == "b", pl.col("flag")):
        assert a.select(share.mean()).item() == pytest.approx(b.select(share.mean()).item(), abs=4e-4)


@pytest.mark.parametrize(
    "make",
    [
        lambda v: dt.date(2020, 1, 1) + dt.timedelta(v),
        lambda v: dt.datetime(2020, 1, 1, tzinfo=dt.UTC) + dt.timedelta(seconds=v),
        lambda v: dt.timedelta(hours=v),
        lambda v: dt.time(v // 60, v % 60),
        lambda v: Decimal(v) / 100,
        lambda v: 2**62 + v,
        lambda v: 1e9 + v / 1000,
        lambda v: v * 1e305,
        lambda v: float(v) if v else -np.inf,
    ],
)
@pytest.mark.filterwarnings("error")
def test_any_ordered_type_is_balanced(make):
    table = pl.DataFrame({"v": [make(v) for v in range(200)]})
    rank = {value: position for position, value in enumerate(table["v"])}
    _, b = split(table)
    assert np.mean([rank[value] for value in b["v"]]) == pytest.approx(99.5, abs=0.3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["balanced", "dissimilar"])
def test_columns_that_say_nothing_change_nothing(method):
    table = mixed(100)
    padded = table.with_columns(
        name=pl.format("n{}", "row"),
        constant=pl.lit(0.1),
        empty=pl.lit(None),
        nan=pl.lit(np.nan),
        items=pl.concat_list("row"),
    )
    assert split(padded, method=method)[1]["row"].equals(split(table, method=method)[1]["row"])
    assert [len(part) for part in split(padded.drop(table.columns), method=method)] == [70, 30]


@pytest.mark.parametrize("method", ["balanced", "stratified"])
@pytest.mark.parametrize("classes", [["no", "yes", "odd"], [0, 2, 1]])
def test_rare_classes_get_their_share(method, classes):
    table = mixed(1000).with_columns(y=np.repeat(classes, [970, 20, 10]))
    for seed in range(3):
        test = split(table, target="y", method=method, seed=seed)[1]
        assert [(test["y"] == name).sum() for name in classes] == [291, 6, 3]


def test_a_continuous_target_is_stratified_by_quantile():
    table = mixed(1000)
    test = split(table, target="x", method="stratified")[1]
    assert np.histogram(test["x"], np.quantile(table["x"], np.linspace(0, 1, 11)))[0].tolist() == [30] * 10


def test_groups_are_balanced_at_exact_sizes():
    rng = np.random.default_rng(0)
    group = rng.integers(300, size=3000)
    table = mixed(3000).with_columns(g=group, effect=rng.normal(size=300)[group])
    _, values = as_numbers(table.drop("g", "flag"))
    worst = {}
    for method in ("balanced", "random"):
        a, b = split(table, groups="g", method=method)
        assert (len(a), len(b)) == (2100, 900)
        worst[method] = worst_difference(values, a["row"], b["row"])
    assert worst["balanced"] < 0.02 < worst["random"]


def test_groups_of_several_columns_and_missing_keys():
    table = pl.DataFrame({"site": ["a", "a", None, ""] * 4, "day": [2**62] * 8 + [2**62 + 1] * 8})
    for part in split(table, (4, 4, 4, 4), groups=["site", "day"]):
        assert (len(part), part["day"].n_unique()) == (4, 1)
        assert set(part["site"]) in ({"a"}, {None, ""})


def test_sizes_that_groups_forbid_are_reported():
    with pytest.warns(PreplineWarning, match=r"\[95, 5\] rows where \[70, 30\]"):
        split(pl.DataFrame({"g": [0] * 95 + [1] * 5}), groups="g")


@pytest.mark.parametrize("dtype", [pl.Date, pl.String])
def test_time_never_cuts_a_day(dtype):
    days = np.random.default_rng(0).integers(18_000, 18_050, 500)
    a, b, c = split(
        pl.DataFrame({"t": days}).cast(pl.Date).cast(dtype), (0.6, 0.2, 0.2), method="time", time="t"
    )
    assert a["t"].max() < b["t"].min()
    assert b["t"].max() < c["t"].min()
    assert [len(a), len(b), len(c)] == pytest.approx([300, 100, 100], abs=10)


def test_time_follows_offsets_in_text():
    table = pl.DataFrame({"t": ["2024-01-01T10:00:00+00:00", "2024-01-01T12:00:00+05:00"]})
    assert split(table, (1, 1), method="time", time="t")[1]["t"].item() == table["t"][0]


def test_dissimilar_rows_are_spread_out():
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(400, 2)))
    spread, drawn = (pdist(split(table, (380, 20), method=m)[1].to_numpy()) for m in ("dissimilar", "random"))
    assert spread.min() > 3 * drawn.min()


def test_parts_are_of_the_kind_that_came_in():
    table = mixed(30)
    expected = split(table)[1]["row"].to_list()
    assert split(table.to_pandas().set_axis(range(100, 130)))[1].index.tolist() == [100 + r for r in expected]
    assert split(table.lazy())[1].collect()["row"].to_list() == expected
    assert split(table.to_arrow())[1]["row"] == pa.chunked_array([expected])
    assert split(np.arange(20.0).reshape(10, 2))[1].shape == (3, 2)


def test_names_are_never_patterns():
    table = mixed(50)
    odd = table.rename({"x": "^x.*$", "c": "*"})
    assert split(odd, target="*")[1]["row"].equals(split(table, target="c")[1]["row"])


def test_a_lazy_query_runs_once():
    shuffled = mixed(100).lazy().select(pl.col("row").shuffle())
    assert pl.concat(split(shuffled)).collect()["row"].sort().to_list() == list(range(100))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sizes": 0.7}, "two or more positive"),
        ({"sizes": (1.2, -0.2)}, "two or more positive"),
        ({"sizes": (0.7, float("nan"))}, "two or more positive"),
        ({"sizes": (0.7, 0.2)}, "sum to 0.9"),
        ({"sizes": (70, 30)}, "row counts that sum to 10"),
        ({"sizes": (0.05,) * 20}, "10 rows cannot fill 20 parts"),
        ({"target": "gapy"}, 'Did you mean "gappy"'),
        ({"groups": "flag", "sizes": (4, 3, 3)}, "cannot fill 3 parts"),
        ({"method": "best"}, "no method"),
        ({"method": "stratified"}, "target="),
        ({"method": "time"}, "needs time="),
        ({"method": "random", "time": "row"}, "no other method"),
        ({"method": "time", "time": "gappy"}, "is missing in row"),
        ({"method": "time", "time": "day"}, "ISO date as text in row 0"),
        ({"method": "time", "time": "row", "groups": "day"}, "Groups overlap in time"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(PreplineError, match=message):
        split(mixed(10).with_columns(day=pl.Series(["01/02/2020", "03/02/2020"] * 5)), **options)


def test_dissimilar_refuses_a_large_table():
    with pytest.raises(PreplineError, match="at most 50,000"):
        split(pl.DataFrame({"x": range(50_001)}), method="dissimilar")


def test_a_time_alone_decides_and_the_gap_is_left_out():
    table = pl.DataFrame({"day": np.arange(100)[::-1], "shop": np.arange(100) % 5})
    parts = split(table, (0.6, 0.2, 0.2), groups="shop", time="day", gap=5)
    assert [(part["day"].min(), part["day"].max()) for part in parts] == [(0, 54), (60, 74), (80, 99)]
    with pytest.raises(PreplineError, match="gap leaves a part with no rows"):
        split(table, time="day", gap=80)


@pytest.mark.parametrize("groups", [None, "shop"])
def test_weighted_means_and_shares_are_balanced(groups):
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {"x": rng.normal(size=600), "kind": rng.choice(["a", "b"], 600), "w": rng.lognormal(size=600)}
    )
    table = table.with_columns(shop=pl.row_index() // 2) if groups else table
    parts = split(table, groups=groups, weights="w")
    assert [len(part) for part in parts] == [420, 180]
    for values in (pl.col("x"), pl.col("kind") == "a"):
        train, test = (part.select((values * pl.col("w")).sum() / pl.sum("w")).item() for part in parts)
        assert train == pytest.approx(test, abs=0.01)
    assert parts[0]["w"].mean() == pytest.approx(parts[1]["w"].mean(), rel=0.02)
