import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.preprocessing import QuantileTransformer

import prepline as pp


@pytest.mark.parametrize(("to", "tolerance"), [("uniform", 1e-12), ("normal", 1e-4)])
@pytest.mark.parametrize("quantiles", [2, 10, 1000])
def test_agrees_with_scikit_learn_and_inverts(to, tolerance, quantiles):
    rng = np.random.default_rng(0)
    train, new = rng.lognormal(size=(5000, 1)), rng.lognormal(0, 1.5, size=(5000, 1))
    prep = pp.Recipe([pp.Quantile(to=to, quantiles=quantiles)]).fit(train)
    oracle = QuantileTransformer(n_quantiles=quantiles, output_distribution=to, subsample=None).fit(train)
    both = np.vstack([train, new])
    np.testing.assert_allclose(prep.apply_matrix(both), oracle.transform(both), atol=tolerance, rtol=0)
    back = np.asarray(prep.invert(prep.apply_matrix(both)))
    np.testing.assert_allclose(
        back, both.clip(train.min(), train.max()), rtol=1e-4 if to == "normal" else 1e-9
    )


def test_ties_take_the_middle_rank(edge_case):
    train, new = edge_case("quantile-ties")
    prep = pp.Recipe([pp.Quantile(quantiles=9)]).fit(train)
    assert prep.apply_matrix(new).ravel() == pytest.approx([0.4375, 0.8125, 0.4375])
    assert [prep.apply_row({"x": x})[0] for x in (0.3, 0.1 + 0.2, np.nextafter(0.3, 0))] == [0.4375] * 3


@pytest.mark.parametrize("to", ["uniform", "normal"])
def test_tied_ends_take_the_middle_rank_and_come_back_exactly(to):
    x = np.repeat([0.0, 1.0, 2.5, 7.0], [60, 1, 20, 19])
    prep = pp.Recipe([pp.Quantile(to=to)]).fit({"x": x})
    ranks = (stats.rankdata(x) - 1) / 99
    out = prep.apply({"x": x})
    assert out["x"].to_numpy() == pytest.approx(ranks if to == "uniform" else stats.norm.ppf(ranks))
    assert prep.invert(out)["x"].to_list() == x.tolist()
    assert prep.invert(pl.DataFrame({"x": [-9.0, 9.0]}))["x"].to_list() == [0, 7]
    ends = [0, 1] if to == "uniform" else [-5.199337, 5.199337]
    assert prep.apply_matrix({"x": [-1, 8]}).ravel() == pytest.approx(ends)


def test_neighbouring_floats_keep_their_order():
    x = np.repeat(1 + np.arange(4) * 2.0**-52, 5)
    for to, wanted in [("uniform", lambda u: u), ("normal", stats.norm.ppf)]:
        out = pp.Recipe([pp.Quantile(to=to)]).fit({"x": x}).apply_matrix({"x": x}).ravel()
        assert out == pytest.approx(wanted((stats.rankdata(x) - 1) / 19))


def test_a_constant_column_gives_the_middle():
    prep = pp.Recipe([pp.Quantile()]).fit({"x": [3, 3, 3]})
    np.testing.assert_array_equal(prep.apply_matrix({"x": [1, 3, None]}).ravel(), [0.5, 0.5, np.nan])


def test_computed_values_that_differ_only_by_rounding_are_tied():
    table = {"x": [0.1, 0.3, 0.1 + 0.2, 0.9, 1.5]}
    assert pp.Recipe([pp.Derive(x="x * 2"), pp.Quantile()]).fit(table).apply_matrix(
        table
    ).ravel().tolist() == [
        0,
        0.375,
        0.375,
        0.75,
        1,
    ]
