import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.cluster import DBSCAN
from sklearn.ensemble import IsolationForest
from sklearn.metrics import pairwise_distances

import prepline as pp
from prepline.algorithms.neighbors import value_order

METHODS = ["iqr", "zscore", "mad", "dbscan", "isolation_forest"]
_rng = np.random.default_rng(0)
TRAIN = pl.DataFrame({"a": _rng.standard_t(4, 400), "b": _rng.normal(50, 10, 400)})
NEW = pl.DataFrame({"a": _rng.normal(0, 3, 300), "b": _rng.normal(50, 25, 300)})


def fit(table=TRAIN, **given):
    return pp.Recipe([pp.Outliers(**given)]).fit(table)


def standardized(table):
    return (table.to_numpy() - np.median(TRAIN.to_numpy(), axis=0)) / TRAIN.to_numpy().std(axis=0)


def test_limits_follow_their_definitions():
    x = TRAIN["a"].to_numpy()
    sides = np.array([-1, 1])
    limits = {
        "zscore": x.mean() + sides * 3 * x.std(),
        "iqr": np.percentile(x, [25, 75]) + sides * 1.5 * stats.iqr(x),
        "mad": np.median(x) + sides * 3.5 * stats.median_abs_deviation(x, scale="normal"),
    }
    for method, (low, high) in limits.items():
        np.testing.assert_allclose(fit(method=method).apply(NEW)["a"], NEW["a"].clip(low, high))


def test_dbscan_finds_scikit_learns_noise_and_judges_new_rows_by_its_cores():
    prep = fit(method="dbscan", action="flag", threshold=0.3, min_samples=6)
    model = DBSCAN(0.3, min_samples=6).fit(standardized(TRAIN))
    assert 0 < (model.labels_ < 0).mean() < 0.5
    np.testing.assert_array_equal(prep.apply(TRAIN)["outlier"], model.labels_ < 0)
    nearest = pairwise_distances(standardized(NEW), model.components_).min(axis=1)
    np.testing.assert_array_equal(prep.apply(NEW)["outlier"], nearest > 0.3)
    assert prep.program.steps[0].holds_rows
    assert not fit(method="dbscan", action="drop").program.steps[0].holds_rows


@pytest.mark.parametrize("threshold", [0.45, 0.5, 0.6, 0.7])
def test_the_forest_scores_as_scikit_learns_does(threshold):
    rng, rows = np.random.default_rng([0, 1]), standardized(TRAIN)
    forest = IsolationForest(random_state=int(rng.integers(2**31))).fit(
        rows[value_order(TRAIN.to_numpy(), rng)]
    )
    wanted = -forest.score_samples(standardized(NEW)) > threshold
    assert 0 < wanted.mean() < 1
    found = fit(method="isolation_forest", action="flag", threshold=threshold).apply(NEW)["outlier"]
    np.testing.assert_array_equal(found, wanted)


@pytest.mark.parametrize("method", METHODS)
def test_each_action_acts_on_the_outlier_and_on_nothing_else(method):
    new = pl.DataFrame({"a": [0.1, 40.0, None, 0.0], "b": [50.0, 500.0, None, None]})
    results = {
        action: fit(method=method, action=action).apply(new, on_reject="drop").fill_nan(None)
        for action in ("clip", "missing", "drop")
    }
    assert all(result[[0, 2, 3]].equals(new[[0, 2, 3]]) for result in results.values())
    assert 1 < results["clip"]["a"][1] < 10
    assert results["missing"].row(1) == (None, None)
    assert results["drop"].equals(new)
    flags = fit(method=method, action="flag").apply(new).select(pl.selectors.ends_with("outlier"))
    assert flags.to_series().to_list() == [0, 1, 0, 0]
    with pytest.warns(pp.PreplineWarning):
        assert fit(method=method, action="reject").screen(new)[1]["row"].to_list() == [1]
    flagged = fit(method=method, action="flag").apply(TRAIN).select(pl.selectors.ends_with("outlier"))
    adjusted = pp.Recipe([pp.Outliers(method=method, action="drop")]).fit_adjust(TRAIN)[1]
    assert adjusted.equals(TRAIN.filter(flagged.sum_horizontal() == 0))
    assert 360 < len(adjusted) < 400


@pytest.mark.parametrize("method", ["iqr", "mad"])
def test_iqr_zero(edge_case, method):
    train, new = edge_case("iqr-zero")
    prep = fit(train, method=method)
    assert prep.apply(new)["x"].to_list() == train["x"]
    assert "no spread" in str(prep.describe())


@pytest.mark.parametrize("method", METHODS)
def test_no_column_is_flattened(method):
    table = TRAIN.with_columns(same=7.0, rare=pl.Series([0.0] * 399 + [1.0]))
    prep = fit(table, method=method)
    assert prep.apply(table.with_columns(same=8.0))["same"].unique().to_list() == [8]
    assert prep.apply(table)["rare"].n_unique() == 2


def test_on_the_target_it_touches_training_only():
    table = {"x": [1, 2, 3, 4, 5], "y": [1, 2, 3, 4, 100]}
    prep, adjusted = pp.Recipe([], target="y", target_steps=[pp.Outliers()]).fit_adjust(table)
    assert adjusted["y"].max() == 7
    assert prep.apply(table)["y"].max() == 100


def test_dbscan_says_why_it_has_no_core_point():
    with pytest.raises(pp.PreplineError, match="Raise threshold"):
        fit(method="dbscan", threshold=1e-9)
    with pytest.raises(pp.PreplineError, match="Add Impute"):
        fit({"a": [1, 2, None, None] * 3, "b": [None, None, 1, 2] * 3}, method="dbscan")
