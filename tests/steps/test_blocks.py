"""A table that is read as input blocks gives what its columns would give one by one."""

import pickle
import re
import warnings

import duckdb
import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, Normalizer, StandardScaler

import prepline as pp
from prepline.program.graph import walk
from prepline.sklearn import RecipeTransformer
from prepline.steps import blocks


def table(height=60, width=30):
    rng = np.random.default_rng(0)
    values = np.where(rng.random((height, width)) < 0.1, np.nan, rng.lognormal(size=(height, width)))
    values[:, 3], values[:, 4] = 5.0, np.nan
    frame = pl.DataFrame(values, [f"n{at}" for at in range(width)], nan_to_null=True)
    return frame.with_columns(
        n20=pl.Series(rng.choice(["a", "b"], height)), y=pl.Series(rng.random(height) < 0.3)
    )


def described(prep):
    """The lines of its description in any order, with a rounding error written as 0."""
    return sorted(re.sub(r"-?[\d.]+e-1\d", "0", str(prep.describe())).splitlines())


RECIPES = [
    [pp.Impute(), pp.Standardize(), pp.Ordinal()],
    [pp.Impute(strategy="mean"), pp.RobustScale(), pp.Rescale(clamp=True), pp.Ordinal()],
    [pp.Impute(value=2), pp.MaxAbsScale(), pp.Center(pp.numeric() - "n12"), pp.Ordinal()],
    [pp.Standardize(), pp.NormalizeRows(), pp.Drop(["n2", "n20"])],
    [pp.Impute(), pp.Standardize(), pp.Derive(s="n1 / n25"), pp.TargetEncode(), pp.Center()],
    [
        pp.Standardize([f"n{at}" for at in range(12)]),
        pp.Impute(indicator=True),
        pp.Oversample(),
        pp.Ordinal(),
    ],
    [pp.Standardize(), pp.Impute(strategy="random"), pp.Drop("n20"), pp.Pca(components=2)],
]


@pytest.mark.parametrize("long", [False, True])
@pytest.mark.parametrize("steps", RECIPES, ids=range(len(RECIPES)))
def test_blocks_change_no_result(steps, long, monkeypatch):
    train, recipe = table(), pp.Recipe(steps, target="y")
    new = train.with_columns(n7=train["n7"].scatter(2, np.inf), n9=train["n9"].scatter([2, 5], -np.inf))
    monkeypatch.setattr(blocks, "LEAST_LANES", 99)
    plain, adjusted = recipe.fit_adjust(train)
    monkeypatch.setattr(blocks, "LEAST_LANES", 2)
    monkeypatch.setattr(blocks, "MOST_LANES", 8)
    monkeypatch.setattr("prepline.algorithms.native.kernel.BY_COLUMN", 2 if long else 99)
    fitted, found = recipe.fit_adjust(train)
    np.testing.assert_allclose(found.to_numpy(), adjusted.to_numpy(), atol=1e-12)
    wanted = plain.apply_matrix(train)
    for prep in fitted, pickle.loads(pickle.dumps(fitted)):
        assert (prep.features, prep.inputs) == (plain.features, plain.inputs)
        assert described(prep) == described(plain)
        np.testing.assert_allclose(prep.apply_matrix(train), wanted, atol=1e-12)
        np.testing.assert_allclose(prep.apply_row(train.row(1, named=True)), wanted[1], atol=1e-12)
        assert prep.screen(new)[1].rows() == plain.screen(new)[1].rows() != []
    in_sql = duckdb.sql(fitted.to_sql("train")).pl().select(fitted.features).cast(pl.Float64)
    np.testing.assert_allclose(in_sql.to_numpy(), wanted, atol=1e-9)
    if plain.program.inverse:
        back, own = plain.invert(wanted), fitted.invert(wanted)
        assert own.columns == back.columns
        np.testing.assert_allclose(
            *(x.select(pl.selectors.numeric()).to_numpy() for x in (own, back)), atol=1e-9
        )
    assert fitted.apply(train, until=1).columns == plain.apply(train, until=1).columns


def test_a_wide_table_makes_a_small_graph_and_equals_scikit_learn():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((40, 5000)) < 0.1, np.nan, rng.normal(size=(40, 5000)))
    prep = pp.Recipe([pp.Impute(), pp.Standardize()]).fit(values)
    peer = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    np.testing.assert_allclose(prep.apply_matrix(values), peer.fit_transform(values), atol=1e-12)
    assert len(walk(pickle.loads(pickle.dumps(prep))._program.roots)) < 250
    values[7, 4321] = np.inf
    with pytest.raises(pp.Rejected, match=r'column "x4321" is infinite'):
        prep.apply_matrix(values)


def test_a_fault_in_training_names_its_own_column():
    values = np.ones((4, 20))
    values[1, 11] = np.inf
    with pytest.warns(pp.PreplineWarning, match='1 row in which "x11" is infinite'):
        pp.Recipe([pp.Standardize()]).fit(values)
    values[:2, 11] = 1.7e308, -1.7e308
    with pytest.raises(pp.PreplineError, match='column "x11": its range is too wide'):
        pp.Recipe([pp.Rescale()]).fit(values)


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_matrix])
def test_a_sparse_matrix_stays_sparse(form):
    # As a dense one, this would take 80 GB.
    given = form(
        sparse.random(100_000, 100_000, 2e-5, rng=0, data_rvs=np.random.default_rng(0).standard_normal)
    )
    prep = pp.Recipe([pp.Impute(value=0), pp.MaxAbsScale(), pp.NormalizeRows()]).fit(given)
    found = prep.apply_matrix(given, sparse=True)
    assert found.nnz == given.nnz == RecipeTransformer(pp.Recipe([pp.MaxAbsScale()])).fit_transform(given).nnz
    assert abs(found - make_pipeline(MaxAbsScaler(), Normalizer()).fit_transform(given)).max() < 1e-12


@pytest.mark.parametrize("step", [pp.Standardize(), pp.Impute(), pp.Rescale(), pp.Clip(low=0.2, high=0.5)])
def test_a_sparse_matrix_gives_what_its_dense_twin_gives(step):
    given = sparse.random(50, 12, 0.3, "csr", rng=0)
    given.data[[3, 20]] = np.nan, np.inf
    y = np.where(np.arange(50) == 9, np.nan, 1.0)
    with warnings.catch_warnings(action="ignore", category=pp.PreplineWarning):
        found, wanted = (pp.Recipe([step]).fit(x, y) for x in (given, given.toarray()))
    assert found.screen(given)[1].rows() == wanted.screen(given.toarray())[1].rows() != []
    np.testing.assert_allclose(
        found.apply_matrix(given, on_reject="null"),
        wanted.apply_matrix(given.toarray(), on_reject="null"),
        atol=1e-12,
    )
