import numpy as np
import pytest

import prepline as pp


def test_winsorize_holds_values_at_numpy_quantiles():
    x = np.random.default_rng(0).standard_cauchy(size=(500, 2))
    out = pp.Recipe([pp.Winsorize(low=0.05, high=0.9)]).fit(x).apply_matrix(x)
    np.testing.assert_allclose(out, x.clip(*np.quantile(x, [0.05, 0.9], axis=0)))


def test_an_absent_bound_holds_nothing_and_missing_stays():
    prep = pp.Recipe([pp.Winsorize("a", low=None, high=0.5), pp.Clip("b", low=2)]).fit(
        {"a": [1, 3], "b": [1, 3]}
    )
    out = prep.apply_matrix({"a": [-50, 50, None], "b": [-50, 50, None]})
    np.testing.assert_array_equal(out, [[-50, 2], [2, 50], [np.nan, np.nan]])


def test_winsorize_never_makes_a_column_constant():
    prep = pp.Recipe([pp.Winsorize()]).fit({"pool": [0] * 999 + [500]})
    assert prep.apply_row({"pool": 500}) == [500]


@pytest.mark.parametrize(
    "make", [pp.Clip, lambda: pp.Clip(low=2, high=1), lambda: pp.Winsorize(low=0.05, high=0.05)]
)
def test_bounds_must_make_sense(make):
    with pytest.raises(pp.PreplineError, match="low"):
        make()
