import pickle

import numpy as np
import polars as pl
import pytest
from scipy.sparse.linalg import svds
from sklearn.decomposition import PCA

import prepline as pp


def cloud(rows=300):
    rng = np.random.default_rng(0)
    return np.round(rng.normal(size=(rows, 5)) @ rng.normal(size=(5, 5)) * 1024) / 1024


def frame(x):
    return pl.DataFrame(x, schema=list("abcde"[: x.shape[1]]), orient="row")


@pytest.mark.parametrize("whiten", [False, True])
@pytest.mark.parametrize("components", [None, 2, 0.9])
def test_pca_agrees_with_scikit_learn_signs_and_inverse_too(components, whiten):
    x = cloud()
    oracle = PCA(components, whiten=whiten, svd_solver="full").fit(x)
    prep = pp.Recipe([pp.Pca(components=components, whiten=whiten)]).fit(frame(x))
    found = prep.apply_matrix(frame(x))
    np.testing.assert_allclose(found, oracle.transform(x), atol=1e-9)
    np.testing.assert_allclose(prep.invert(found), oracle.inverse_transform(found), atol=1e-9)
    np.testing.assert_allclose(
        prep.describe().learned["Pca (step 1)"]["pca"]["share"], oracle.explained_variance_ratio_
    )


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 2.0**600), (0, 2.0**-600)])
def test_pca_is_right_at_the_extremes(offset, scale):
    moved = frame(cloud() * scale + offset)
    found = pp.Recipe([pp.Pca()]).fit(moved).apply_matrix(moved)
    np.testing.assert_allclose(found / scale, PCA().fit_transform(cloud()), atol=1e-6)


def test_whitening_leaves_out_a_direction_without_variance(edge_case):
    train, new = edge_case("pca-whiten-rank")
    for offset in (0, 1e9):
        prep = pp.Recipe([pp.Pca(components=2, whiten=True)]).fit(pl.DataFrame(train) + offset)
        np.testing.assert_allclose(prep.apply_matrix(pl.DataFrame(new) + offset), [[0.568081]], atol=1e-6)
        assert "only 1 direction" in prep.describe().notes[0]


def test_whitening_keeps_a_column_in_small_units():
    table = frame(cloud()[:, :3] * [1e6, 1, 1e-4])
    found = pp.Recipe([pp.Pca(whiten=True)]).fit(table).apply_matrix(table)
    np.testing.assert_allclose(np.cov(found.T), np.eye(3), atol=1e-5)


@pytest.mark.parametrize("step", [pp.Pca(), pp.Svd()], ids=repr)
def test_gaps_are_refused_in_training_and_pass_through_later(step):
    with pytest.raises(pp.PreplineError, match='"b" is missing in 1 row'):
        pp.Recipe([step]).fit({"a": [1, 2, 4], "b": [1, None, 3]})
    prep = pp.Recipe([step]).fit({"a": [1, 2, 4], "b": [1, 7, 3]})
    assert np.isnan(prep.apply_row({"a": 1, "b": None})).all()


def mixed(levels, rows=3000):
    rng = np.random.default_rng(0)
    kind = rng.choice(4, rows, p=[0.6, 0.25, 0.1, 0.05])
    return pl.DataFrame(
        {
            "id": rng.integers(levels, size=rows).astype(str),
            "kind": kind.astype(str),
            "x": rng.normal(3, 1, rows),
        }
    )


@pytest.mark.parametrize("levels", [40, 2000])
def test_svd_of_blocks_and_columns_agrees_with_arpack_and_stays_small(levels):
    table, steps = mixed(levels), [pp.Hash("id", buckets=2**20), pp.OneHot()]
    wide = pp.Recipe(steps).fit(table).apply_matrix(table, sparse=True)
    left, values, _ = svds(wide[:, np.unique(wide.indices)], 3, rng=0)
    prep = pp.Recipe([*steps, pp.Svd(components=3)]).fit(table)
    np.testing.assert_allclose(np.abs(prep.apply_matrix(table)), np.abs(left * values)[:, ::-1], atol=1e-6)
    assert len(pickle.dumps(prep)) < 100_000
    unseen = {"id": "never", "kind": "0", "x": 2.0}
    np.testing.assert_allclose(prep.apply_row(unseen), prep.apply_matrix(pl.DataFrame([unseen]))[0])


def test_svd_gives_no_more_components_than_the_rank():
    assert len(pp.Recipe([pp.OneHot(), pp.Svd()]).fit({"a": [*"xyzx"], "b": [*"pqrp"]}).features) == 3
