import copy
import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import prepline as pp
from prepline.algorithms.coded import Coded
from prepline.program import constant
from prepline.summaries.typical import Typical


def fit(table, *columns, seed=0, **given):
    return pp.Recipe([pp.Impute(*columns, **given)], seed=seed).fit(table)


@pytest.mark.parametrize("strategy", ["mean", "median", "mode"])
@pytest.mark.parametrize("by", [["Neighborhood"], ["Neighborhood", "MSSubClass"]])
def test_groups_agree_with_pandas(data, strategy, by):
    ames = pd.read_csv(data / "ames" / "train.csv", usecols=[*by, "LotFrontage"])
    x = ames["LotFrontage"]
    statistic = (lambda s: s.mode().min()) if strategy == "mode" else strategy
    overall = x.mode().min() if strategy == "mode" else x.agg(strategy)
    wanted = x.fillna(ames.groupby(by)["LotFrontage"].transform(statistic)).fillna(overall)
    np.testing.assert_allclose(fit(ames, "LotFrontage", strategy=strategy, by=by).apply(ames)[x.name], wanted)


def test_a_missing_unseen_or_empty_group_gets_the_overall_value():
    train = {
        "g": ["a", "a", "b", "b", "b", "e"],
        "c": ["10", "9", "z", "z", "9", None],
        "x": [1, 3, 9, 9, 9, None],
    }
    new = {"g": ["a", "b", "e", "new", None], "c": [None] * 5, "x": [None] * 5}
    filled = fit(train, ["c", "x"], by="g").apply(new)
    assert filled["x"].to_list() == [2, 9, 9, 9, 9]
    assert filled["c"].to_list() == ["10", "z", "9", "9", "9"]


@pytest.mark.parametrize(("statistic", "wanted"), [("mean", 4), ("median", 2.5), ("mode", 2)])
def test_group_statistics_merge(statistic, wanted):
    one = Typical(constant("g"), constant(0.0), statistic)
    other = copy.copy(one)
    one.scan(Coded.of(["a", "a", None, "b"]), np.array([9, 2, 5, np.nan]))
    other.scan(Coded.of(["c", "a", "a"]), np.array([7.0, 2, 3]))
    one.merge(other)
    one.finish()
    assert one.values == {"a": pytest.approx(wanted), "c": 7}


@pytest.mark.parametrize(
    "key",
    [
        np.arange(4000),
        np.arange(4000) * 1e-6,
        np.arange(4000) * 1e9,
        [f"row {at}" for at in range(4000)],
        [dt.datetime(2020, 1, 1) + dt.timedelta(days=at) for at in range(4000)],
    ],
    ids=["whole", "small", "large", "text", "date"],
)
def test_random_fills_follow_the_training_values_and_nothing_else(key):
    rng = np.random.default_rng(0)
    train = pl.DataFrame({"key": key, "x": rng.lognormal(size=4000), "v": rng.normal(size=4000)})
    train = train.with_columns(c=pl.Series(["a", "a", "a", "b"] * 1000))
    new = train.with_columns(x=None, v=None, c=None)
    filled = fit(train, ["x", "v", "c"], strategy="random").apply(new)
    assert filled["x"].is_in(train["x"].implode()).all()
    assert stats.ks_2samp(filled["x"], train["x"]).statistic < 0.04
    assert abs((filled["c"] == "b").mean() - 0.25) < 0.03
    for other in (filled["v"], np.arange(4000), np.roll(filled["x"], 1)):
        assert abs(stats.spearmanr(filled["x"], other).statistic) < 0.06


def test_random_fills_depend_on_the_row_and_the_seed_alone():
    table = pl.DataFrame({"a": np.arange(100.0), "x": [None, 1.0, 2.0, 3.0, None] * 20})
    prep = fit(table, strategy="random")
    assert prep.apply(table.reverse()).reverse().equals(prep.apply(table))
    assert not fit(table, strategy="random", seed=1).apply(table).equals(prep.apply(table))


def test_what_does_not_fit_together_is_refused():
    with pytest.raises(pp.PreplineError, match="by goes with"):
        pp.Impute(strategy="random", by="g")
    with pytest.raises(pp.PreplineError, match=r'"d".*date'):
        fit({"g": ["a"], "d": [dt.date(2020, 1, 1)]}, "d", by="g")
    with pytest.raises(pp.PreplineError, match='Did you mean "group"'):
        fit({"group": ["a"], "x": [1]}, by="gruop")


def test_a_boolean_value_fills_the_indicators_alone():
    table = {"x": [1.0, None], "b": [True, None]}
    assert fit(table, value=False).apply(table)["b"][1] == 0
    assert np.isnan(fit(table, value=False).apply_matrix(table)[1, 0])
