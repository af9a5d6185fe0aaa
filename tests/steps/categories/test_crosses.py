import itertools

import numpy as np
import polars as pl
import pytest

import prepline as pp

TRICKY = ["a", "a_b", "b_c", "c", "a|b", "b|c", "\\", "a\\", "|", "missing", "\\missing", "-1", None]


@pytest.mark.parametrize("buckets", [None, 2**50])
@pytest.mark.parametrize("output", ["index", "category"])
def test_distinct_combinations_never_read_alike(buckets, output):
    table = pl.DataFrame(itertools.product(TRICKY, TRICKY), schema=["a", "b"], orient="row")
    crossed = (
        pp.Recipe([pp.Cross(["a", "b"], buckets=buckets, output=output)]).fit(table).apply(table)["a_x_b"]
    )
    assert (crossed.n_unique(), crossed.null_count()) == (table.height, 0)


def test_indicators_are_the_combinations_that_training_had():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({name: rng.integers(300, size=400).astype(str) for name in "ab"})
    found = pp.Recipe([pp.Cross(["a", "b"])]).fit(table).apply(table).drop("a", "b")
    wanted = table.select(a_x_b=pl.col("a") + "|" + pl.col("b")).to_dummies()
    assert sorted(found.columns) == sorted(wanted.columns)
    assert (found.select(wanted.columns).to_numpy() == wanted.to_numpy()).all()


def test_an_unseen_or_rare_combination():
    train = {"a": [*"xxyyy"], "b": [*"ppqqp"]}
    new = {"a": ["x", "y", "x", "new", None], "b": ["p", "p", "q", "p", "p"]}

    def crossed(**options):
        return pp.Recipe([pp.Cross(["a", "b"], min_count=2, **options)]).fit(train).apply(new).drop("a", "b")

    assert crossed(output="index")["a_x_b"].to_list() == [0, -1, -1, -1, -1]
    assert crossed(output="category")["a_x_b"].to_list() == ["x|p", *["other"] * 4]
    assert crossed().sum_horizontal().to_list() == [1, 0, 0, 0, 0]


def test_numbers_are_binned_first():
    table = {"x": np.arange(100.0), "on": [True, False] * 50}
    prep = pp.Recipe([pp.Cross(["x", "on"], bins=2, output="category")]).fit(table)
    found = prep.apply({"x": [-5, 49, 50, 1e9], "on": [True] * 4})["x_x_on"]
    assert found.to_list() == ["bin0|true", "bin0|true", "bin1|true", "bin1|true"]


def test_refusals():
    wide = {name: [f"v{at}" for at in range(500)] for name in "abcdef"}
    with pytest.raises(pp.PreplineError, match="two or more"):
        pp.Recipe([pp.Cross("a")]).fit(wide)
    with pytest.raises(pp.PreplineError, match="too many to number"):
        pp.Recipe([pp.Cross(list(wide))]).fit(wide)
    assert len(pp.Recipe([pp.Cross(list(wide), buckets=8)]).fit(wide).features) == 6 + 8
