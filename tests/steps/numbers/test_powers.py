import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.preprocessing import PowerTransformer

import prepline as pp

rng = np.random.default_rng(0)
SHAPES = {
    "lognormal": rng.lognormal(size=6000),
    "left skewed": 30 - rng.gamma(2, 2, size=300).clip(max=29),
    "counts": rng.poisson(3, size=500) + 1.0,
    "shares": rng.beta(1, 30, size=3000),
    "mixed": rng.gamma(2, 2, size=9000) - 3,
    "negative": -1 - rng.lognormal(2, 1, size=300),
}


def fit(step, values):
    prep = pp.Recipe([step]).fit({"x": values})
    return prep, prep.program.steps[0].learned.get("x", {}).get("power")


def apply(prep, values):
    return prep.apply_matrix({"x": values}).ravel()


def invert(prep, values):
    return prep.invert(pl.DataFrame({"x": values}))["x"].to_numpy()


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(
    ("step", "method", "shape"),
    [(pp.YeoJohnson, "yeo-johnson", shape) for shape in SHAPES]
    + [(pp.BoxCox, "box-cox", shape) for shape in list(SHAPES)[:4]],
)
def test_agrees_with_scikit_learn_and_inverts(step, method, shape, standardize):
    x = SHAPES[shape]
    prep, power = fit(step(standardize=standardize), x)
    oracle = PowerTransformer(method, standardize=standardize).fit(x[:, None])
    new = np.append(x, [x.max() + x.std(), *([-2.0, 0.0, 0.5] if shape != "shares" and step.signed else [])])
    assert power == pytest.approx(oracle.lambdas_[0], abs=1e-5, rel=1e-5)
    np.testing.assert_allclose(apply(prep, new), oracle.transform(new[:, None]).ravel(), rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(invert(prep, apply(prep, new)), new, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("step", [pp.YeoJohnson, pp.BoxCox])
def test_years_neither_overflow_nor_collapse(edge_case, step):
    train, new = edge_case("power-overflow")
    prep, power = fit(step(), train["x"])
    y, later = apply(prep, train["x"]), apply(prep, new["x"])
    assert power == pytest.approx(50, abs=1e-4)
    assert "max_power" in prep.program.steps[0].notes[0]
    assert (y.mean(), y.std()) == pytest.approx((0, 1), abs=1e-12)
    assert (stats.rankdata(y) == stats.rankdata(train["x"])).all()
    assert y.max() < later[0] < later[1] < 100
    np.testing.assert_allclose(invert(prep, [*y, *later]), train["x"] + new["x"])


def test_years_without_the_bound_match_exact_arithmetic(edge_case):
    train, new = edge_case("power-overflow")
    prep, power = fit(pp.YeoJohnson(max_power=1000), train["x"])
    exact = [-1.184088, 0.168241, 0.447112, 0.761328, 0.761328, 1.115348, -1.990025, -0.079246]
    assert power == pytest.approx(242.17098, abs=1e-4)
    assert apply(prep, train["x"]) == pytest.approx(exact, abs=1e-6)
    assert apply(prep, new["x"]) == pytest.approx([2.469649, 29882.49], rel=1e-5)


def test_a_value_with_no_inverse_is_held(edge_case):
    train, new = edge_case("power-inverse-nan")
    prep, power = fit(pp.YeoJohnson(), train["x"])
    assert power == pytest.approx(-0.714010, abs=1e-6)
    assert invert(prep, new["z"]) == pytest.approx([2.8985, 60 + 59_000], abs=1e-5)
    on_target = pp.Recipe([], target="x", target_steps=[pp.YeoJohnson()]).fit(train | {"w": train["x"]})
    assert on_target.invert_target(new["z"]) == pytest.approx([2.8985, 60], abs=1e-5)


def test_a_constant_column_becomes_zero_with_a_note(edge_case):
    train, _ = edge_case("boxcox-constant")
    prep = pp.Recipe([pp.BoxCox()]).fit(train)
    out = prep.apply(train)
    assert out["x"].to_list() == [0, 0, 0]
    assert out["w"].to_numpy() == pytest.approx(stats.zscore(stats.boxcox(train["w"])[0]), abs=1e-6)
    assert prep.program.steps[0].notes == ['"x" is constant, so its power is 1.']


@pytest.mark.parametrize("step", [pp.YeoJohnson(), pp.BoxCox(), pp.BestNormal(winsorize=False)], ids=repr)
@pytest.mark.parametrize(
    "x",
    [
        1e9 + np.array([0, 1, 2, 3, 5, 9, 30.0]),
        np.array([1, 2, 3, 5, 9, 30.0]) * 1e-300,
        np.array([1, 2, 3, 5, 9, 30.0]) * 1e300,
        np.array([1e-100, 1e-3, 1, 2, 1e100]),
        np.array([1.0] * 2000 + [500, 600, 700]),
        np.array([1, 2, 3] + [700.0] * 2000),
    ],
    ids=["nearly constant", "tiny", "huge", "wide", "heavy low", "heavy high"],
)
def test_extreme_columns_stay_distinct_and_standard(step, x):
    prep, _ = fit(step, x)
    y = apply(prep, x)
    assert (y.mean(), y.std()) == pytest.approx((0, 1), abs=1e-6)
    assert (np.sign(np.diff(y)) == np.sign(np.diff(x))).all()
    assert prep.apply_row({"x": x[2]})[0] == pytest.approx(y[2], abs=1e-9)


def test_box_cox_learns_from_and_keeps_only_positive_values():
    with pytest.warns(pp.PreplineWarning, match='2 rows in which "x" has no logarithm'):
        prep, power = fit(pp.BoxCox(), [1, 2, 9, 0, -4])
    assert power == pytest.approx(stats.boxcox([1, 2, 9])[1], abs=1e-6)
    with pytest.raises(pp.Rejected, match="has no logarithm"):
        prep.apply_row({"x": 0})


@pytest.mark.parametrize(
    ("step", "oracle", "x"),
    [
        (pp.Log(), np.log, [1e-300, 0.5, 7]),
        (pp.Log(base=2, offset=3), lambda x: np.log2(x + 3), [-2.5, 0, 13]),
        (pp.Log(offset=1), np.log1p, [1e-30, 0, 13]),
        (pp.Power(), np.sqrt, [0, 2, 9]),
        (pp.Power(root=3), np.cbrt, [-8, 0, 5]),
        (pp.Power(exponent=3), lambda x: x**3, [-8, 0, 5]),
        (pp.Power(exponent=2), np.square, [0, 2, 9]),
        (pp.Power(exponent=-1), np.reciprocal, [-4, 0.5, 9]),
        (pp.Power(exponent=-0.5), lambda x: 1 / np.sqrt(x), [0.5, 9]),
    ],
)
def test_declared_transforms_and_their_inverses(step, oracle, x):
    x = np.array(x, float)
    prep, _ = fit(step, x)
    np.testing.assert_allclose(apply(prep, x), oracle(x), rtol=1e-14)
    np.testing.assert_allclose(invert(prep, oracle(x)), x, rtol=1e-12, atol=1e-15)


def test_a_power_is_inverted_only_where_it_can_be():
    assert invert(fit(pp.Power(), [1, 4])[0], [-3.0]) == [0]
    assert invert(fit(pp.Power(exponent=-1), [1, 4])[0], [-3.0, 0.0, 0.5]).tolist() == [4, 4, 2]
    with pytest.raises(pp.PreplineError, match="No input can be recovered"):
        invert(fit(pp.Power(exponent=2), [-1, 4])[0], [1.0])
