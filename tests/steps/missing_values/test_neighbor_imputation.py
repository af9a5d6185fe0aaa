import pickle
import tracemalloc

import numpy as np
import polars as pl
import pytest
from sklearn.impute import KNNImputer

import prepline as pp
from prepline.program.primitives.neighbors import neighbor_values


def fit(table, *columns, **given):
    return pp.Recipe([pp.ImputeNeighbors(*columns, **given)]).fit(table)


def gappy(rows, columns, share, seed=0):
    rng = np.random.default_rng(seed)
    return np.where(rng.random((rows, columns)) < share, np.nan, rng.normal(size=(rows, columns)))


@pytest.mark.parametrize(
    ("columns", "share", "k"), [(10, 0.1, 5), (3, 0.5, 1), (4, 0.9, 8), (40, 0.2, 5), (30, 0.7, 3)]
)
def test_it_gives_scikit_learns_values(columns, share, k):
    train, new = gappy(900, columns, share), gappy(300, columns, share, seed=1)
    found = fit(train, k=k, scale=False).apply_matrix(new)
    np.testing.assert_allclose(found, KNNImputer(n_neighbors=k).fit(train).transform(new), atol=1e-12)


def test_many_gaps_are_filled_as_few_are():
    table = pl.DataFrame(gappy(1500, 3, 0.5).round(1)).with_columns(c=pl.Series(["a", "b", None] * 500))
    prep = fit(table)
    assert prep.apply(table).equals(pl.concat(map(prep.apply, table.iter_slices(300))))


def test_scaling_equals_standardizing_first():
    train = gappy(500, 5, 0.15) * [1, 1e6, 1e-6, 30, 1] + [0, 0, 0, 0, 1e6]
    mean, std = np.nanmean(train, axis=0), np.nanstd(train, axis=0)
    wanted = KNNImputer().fit_transform((train - mean) / std)
    np.testing.assert_allclose((fit(train).apply_matrix(train) - mean) / std, wanted, atol=1e-8)


def test_knn_memory(edge_case):
    train, new = edge_case("knn-memory")
    assert fit(train, k=2).apply(new)["b"].to_list() == [0, 2, 4, 6, 8, 10, 12, 10]
    a = np.arange(200_000.0)
    table = pl.DataFrame({"a": a, "b": np.where(a % 2, np.nan, 2 * a)})
    tracemalloc.start()
    filled = fit(table, k=2).apply(table[100_000:104_000])["b"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert filled.to_list() == (2 * a[100_000:104_000]).tolist()
    assert peak < 300e6  # All the distances would take 1.6 GB.


def test_categories_count_in_the_distance_and_are_voted_on():
    train = {
        "x": [0, 0, 0, 0, 9],
        "c": ["a", "b", "b", "a", "z"],
        "v": [1, 5, 7, 3, 9],
        "f": [True] * 4 + [False],
    }
    new = {"x": [0, 0, 0], "c": ["b", None, "new"], "v": [None, 5, None], "f": [True, None, None]}
    assert fit(train, k=2).apply(new).row(0) == (0, "b", 6, 1)
    assert fit(train, k=3).apply(new).row(1) == (0, "b", 5, 1)
    assert fit(train, k=4).apply(new).row(2) == (0, "new", 4, 1)


def test_ties_ignore_row_order_and_favour_no_value():
    table = pl.DataFrame({"group": np.repeat(np.arange(40), 50), "x": np.tile(np.arange(50.0), 40)})
    new = {"group": list(range(40)), "x": [None] * 40}
    filled = fit(table).apply(new)["x"]
    assert filled.equals(fit(table.reverse()).apply(new)["x"])
    assert abs(filled.mean() - 24.5) < 4


def test_it_is_the_same_before_and_after_one_hot():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(gappy(200, 3, 0.05)).with_columns(c=pl.Series(rng.choice(list("abc"), 200)))
    table = table.filter(pl.sum_horizontal(pl.selectors.float().is_nan()) < 2)
    steps = [pp.ImputeNeighbors(), pp.OneHot()]
    before, after = (pp.Recipe(own).fit(table).apply_matrix(table) for own in (steps, steps[::-1]))
    np.testing.assert_allclose(before, after)


def test_only_the_columns_used_are_stored_and_describe_says_so():
    table = {"a": [1.0, 2.0], "b": [None, 3.0], "name": ["Secret", "Hidden"]}
    prep = pp.Recipe([pp.ImputeNeighbors("b", using="a"), pp.Keep("b")]).fit(table)
    assert sorted(prep.inputs) == ["a", "b"]
    assert prep.program.steps[0].holds_rows
    assert pickle.loads(pickle.dumps(prep)).apply_row({"a": 0, "b": None}) == [3]


def test_fallbacks():
    prep = fit({"a": [1.0, 5.0, None], "c": ["x", "y", "y"], "empty": [np.nan] * 3})
    assert prep.apply({"a": [None], "c": [None], "empty": [None]}).row(0) == (3, "y", 0)
    assert fit({"a": [1.0, 5.0]}).apply_row({"a": None}) == [3]


@pytest.mark.parametrize("damage", [{"k": 0}, {"wanted": [2]}, {"levels": [0, 1]}, {"scales": [0, 1]}])
def test_damaged_attributes_are_refused(damage):
    attrs = {"rows": [[1, 1]], "scales": [1, 1], "levels": [0, 2], "wanted": [0], "k": 1}
    assert neighbor_values(1.0, 1.0, **attrs).width == 1
    with pytest.raises(pp.PreplineError):
        neighbor_values(1.0, 1.0, **attrs | damage)
