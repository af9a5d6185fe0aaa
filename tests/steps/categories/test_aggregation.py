import numpy as np
import polars as pl
import pytest

import prepline as pp

STATS = ["sum", "mean", "median", "std", "min", "max"]


@pytest.mark.parametrize("by", [["Neighborhood"], ["GarageType", "OverallCond"]])
def test_agrees_with_polars_on_ames(data, by):
    houses = pp.read_table(data / "ames" / "train.csv").select(*by, x=pl.col("LotArea").cast(pl.Float64))
    found = pp.Recipe([pp.Aggregate("x", by=by, stats=["count", *STATS])]).fit(houses).apply(houses)
    x = pl.col("x")
    oracles = [pl.len(), x.sum(), x.mean(), x.median(), x.std(ddof=0), x.min(), x.max()]
    wanted = houses.select(oracle.over(by).alias(str(at)) for at, oracle in enumerate(oracles))
    np.testing.assert_allclose(found.drop(houses.columns).to_numpy(), wanted.to_numpy(), rtol=1e-12)


def test_groups_that_are_unseen_empty_or_missing():
    train = {"g": ["a", "a", "a", "empty", None], "x": [1, 3, None, None, 8]}
    prep = pp.Recipe([pp.Aggregate(by="g", stats=["count", "sum", "median"]), pp.Drop(["g", "x"])]).fit(train)
    assert prep.inputs == ["g"]
    found = prep.apply_matrix({"g": ["a", "empty", None, "new"]})
    assert found.tolist() == [[3, 4, 2], [1, 0, 3], [1, 8, 8], [0, 0, 3]]


def test_each_group_is_right_at_its_own_scale():
    train = {"g": [*"aabbcc"], "x": [1e15 + 1, 1e15 + 3, 1e-300, 3e-300, -1e308, 1e308]}
    prep = pp.Recipe([pp.Aggregate(by="g", stats=["mean", "std"]), pp.Drop(["g", "x"])]).fit(train)
    wanted = [[1e15 + 2, 1], [2e-300, 1e-300], [0, 1e308]]
    np.testing.assert_allclose(prep.apply_matrix({"g": [*"abc"]}), wanted, rtol=1e-15)


def test_a_sum_that_overflows_is_refused():
    with pytest.raises(pp.PreplineError, match="too large"):
        pp.Recipe([pp.Aggregate(by="g", stats="sum")]).fit({"g": ["a", "a"], "x": [1e308, 1.5e308]})


def test_a_sum_of_whole_numbers_is_whole():
    train = {"g": ["a"] * 49 + ["b"] * 3, "x": [1] + [0] * 48 + [10**15, 1, -(10**15)]}
    prep = pp.Recipe([pp.Aggregate(by="g", stats="sum")]).fit(train)
    assert prep.apply({"g": ["a", "b"], "x": [0, 0]})["x_sum_by_g"].to_list() == [1, 1]
