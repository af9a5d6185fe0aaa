import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import KBinsDiscretizer
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import prepline as pp


def binned(step, x):
    return pp.Recipe([step]).fit({"x": x}).apply_matrix({"x": x}).ravel()


@pytest.mark.parametrize(("by", "strategy"), [("frequency", "quantile"), ("width", "uniform")])
def test_agrees_with_scikit_learn(by, strategy):
    x = np.random.default_rng(0).gamma(3, size=(2000, 3))
    oracle = KBinsDiscretizer(40, encode="ordinal", strategy=strategy).fit(x)
    prep = pp.Recipe([pp.Bin(bins=40, by=by)]).fit(x)
    codes = prep.apply_matrix(x)
    np.testing.assert_array_equal(codes, oracle.transform(x))
    np.testing.assert_allclose(np.asarray(prep.invert(codes)), oracle.inverse_transform(codes), rtol=1e-4)


def test_ties_stay_together(edge_case):
    assert binned(pp.Bin(bins=2), edge_case("bins-ties")[0]["x"]).tolist() == [0] * 7 + [1] * 3


def test_the_other_values_share_the_bins_that_a_tie_leaves():
    codes = binned(pp.Bin(bins=4), [0] * 70 + list(range(1, 31)))
    assert np.bincount(codes.astype(int)).tolist() == [70, 10, 10, 10]


@pytest.mark.parametrize("by", ["frequency", "width"])
def test_a_constant_column_inverts_to_itself(edge_case, by):
    train, _ = edge_case("bins-inverse-constant")
    prep = pp.Recipe([pp.Bin(bins=3, by=by)]).fit(train)
    assert prep.apply(train)["x"].to_list() == [0] * 4
    assert prep.invert(prep.apply(train))["x"].to_list() == [7.5] * 4


def test_missing_moves_no_edge_and_stays_missing(edge_case):
    train, new = edge_case("bins-nan")
    prep = pp.Recipe([pp.Bin(bins=2)]).fit(train)
    (edge,) = prep.program.steps[0].learned["x"]["edges"]
    assert edge == 2.5
    np.testing.assert_array_equal(prep.apply_matrix(new).ravel(), [np.nan, 0, 1])


def test_a_last_bit_moves_no_value_across_a_learned_edge():
    x = np.arange(11) / 10
    for by in ("frequency", "width"):
        prep = pp.Recipe([pp.Bin(by=by)]).fit({"x": x})
        halves = np.arange(21) / 20
        below, above = (prep.apply_matrix({"x": np.nextafter(halves, side)}) for side in (-1, 2))
        np.testing.assert_array_equal(below, above)


@pytest.mark.parametrize("closed", ["left", "right"])
def test_declared_edges_agree_with_pandas(closed):
    x, labels = [-5, 0, 17.9, 18, 40, 65, 66], ["child", "adult", "senior"]
    step = pp.Bin(edges=[18, 65], labels=labels, closed=closed)
    wanted = pd.cut(x, [-np.inf, 18, 65, np.inf], labels=labels, right=closed == "right")
    assert pp.Recipe([step]).fit({"x": x}).apply({"x": x})["x"].to_list() == list(wanted)
    wide = pp.Recipe([step.replace(output="indicators")]).fit({"x": x})
    assert wide.features == [f"x_{label}" for label in labels]
    np.testing.assert_array_equal(wide.apply_matrix({"x": x}), pd.get_dummies(wanted))


@pytest.mark.parametrize("classes", [False, True])
def test_a_tree_cuts_where_scikit_learn_does(classes):
    rng = np.random.default_rng(0)
    x = rng.integers(200, size=3000).astype(float)
    y = np.sin(x / 25) + rng.normal(0, 0.3, size=len(x))
    y = np.array(["a", "b", "c"])[np.digitize(y, [-0.5, 0.5])] if classes else y
    tree = (DecisionTreeClassifier if classes else DecisionTreeRegressor)(
        max_leaf_nodes=5, min_samples_leaf=150
    )
    tree = tree.fit(x[:, None], y).tree_
    prep = pp.Recipe([pp.Bin(by="tree")], target="y").fit({"x": x, "y": y})
    edges = prep.program.steps[0].learned["x"]["edges"]
    assert edges == pytest.approx(np.sort(tree.threshold[tree.feature == 0]), abs=1e-3)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"edges": [2, 1]}, "rising"),
        ({"edges": [1], "labels": ["a"]}, "2 different labels"),
        ({"edges": [1], "labels": ["a", "a"]}, "2 different labels"),
        ({"labels": ["a", "b"]}, "Give edges"),
        ({"edges": [1], "by": "tree"}, "not both"),
    ],
)
def test_parameters_must_fit_together(given, message):
    with pytest.raises(pp.PreplineError, match=message):
        pp.Bin(**given)


@pytest.mark.parametrize("by", ["frequency", "tree"])
def test_no_edge_parts_values_that_differ_only_by_rounding(by):
    table = {"x": [0.3, 0.1 + 0.2, 0.9] * 40, "y": [0, 1, 2] * 40}
    prep = pp.Recipe([pp.Bin(by=by)], target="y").fit(table)
    assert prep.apply_matrix({"x": [0.3, 0.1 + 0.2, 0.9]}).ravel().tolist() == [0, 0, 1]


def test_large_whole_numbers_are_parted():
    table = {"x": [2**52, 2**52 + 2, 2**52 + 4]}
    assert pp.Recipe([pp.Bin()]).fit(table).apply_matrix(table).ravel().tolist() == [0, 1, 2]
