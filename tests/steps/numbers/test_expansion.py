import numpy as np
import pytest
from sklearn.preprocessing import PolynomialFeatures, SplineTransformer

import prepline as pp

rng = np.random.default_rng(0)
TRAIN, NEW = rng.gamma(2, size=(300, 3)), rng.normal(2, 6, size=(200, 3))


@pytest.mark.parametrize("degree", [2, 3])
@pytest.mark.parametrize("step", [pp.Polynomial, pp.Interact])
def test_products_agree_with_scikit_learn(step, degree):
    oracle = PolynomialFeatures(degree, interaction_only=step is pp.Interact, include_bias=False).fit(TRAIN)
    out = pp.Recipe([step(degree=degree)]).fit(TRAIN).apply_matrix(NEW)
    np.testing.assert_allclose(out, oracle.transform(NEW), rtol=1e-14)


def test_columns_on_both_sides_are_multiplied_once():
    prep = pp.Recipe([pp.Interact(by=["a", "b"])]).fit({"a": [1], "b": [1], "c": [1]})
    out = dict(zip(prep.features, prep.apply_row({"a": 2, "b": 3, "c": 5}), strict=True))
    assert out == {"a": 2, "b": 3, "c": 5, "a_x_b": 6, "c_x_a": 10, "c_x_b": 15}


def test_a_product_that_overflows_rejects_its_row():
    prep = pp.Recipe([pp.Interact(degree=3)]).fit({"a": [1], "b": [1], "c": [1]})
    with pytest.raises(pp.Rejected, match="too large"):
        prep.apply_row({"a": 1e200, "b": 1e200, "c": 0})


def test_too_many_products_are_refused():
    with pytest.raises(pp.PreplineError, match="at most 20,000"):
        pp.Recipe([pp.Polynomial(degree=10)]).fit(np.ones((2, 100)))


@pytest.mark.parametrize(("knots", "degree"), [(2, 1), (2, 3), (5, 2), (5, 3), (9, 5)])
@pytest.mark.parametrize(("by", "spacing"), [("frequency", "quantile"), ("width", "uniform")])
def test_splines_agree_with_scikit_learn(knots, degree, by, spacing):
    oracle = SplineTransformer(knots, degree, knots=spacing).fit(TRAIN)
    out = pp.Recipe([pp.Spline(knots=knots, degree=degree, by=by)]).fit(TRAIN).apply_matrix(NEW)
    np.testing.assert_allclose(out, oracle.transform(NEW), atol=1e-9)


def test_tied_knots_count_once():
    x = [0] * 60 + list(range(40))
    out = pp.Recipe([pp.Spline()]).fit({"x": x}).apply_matrix({"x": x})
    assert out.shape[1] == np.linalg.matrix_rank(out) == 5
    np.testing.assert_allclose(out.sum(axis=1), 1)
