import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import prepline as pp

PLAIN = pp.Recipe([pp.Center(), pp.OneHot()])
WANTED = [[-2, 1, 0], [0, 0, 1], [2, 1, 0]]


def table():
    return pd.DataFrame({"x": [1, 3, 5], "c": ["a", "b", "a"]})


def test_unused_levels_make_no_features():
    levels = ["a", *map(str, range(70_000)), "b"]
    wide = table().astype({"c": pd.CategoricalDtype(levels)})
    prep = PLAIN.fit(wide)
    assert prep.apply_matrix(wide).tolist() == WANTED
    assert pp.auto(wide).fit(wide).features == ["x", "c_a", "c_b"]


@pytest.mark.parametrize(
    "index", [pd.Index([7, 7, 2]), pd.MultiIndex.from_tuples([("p", 1), ("p", 1), ("q", 0)])]
)
def test_any_index_is_kept(index):
    given = table().assign(id=[4, 5, 6], y=[0, 1, 0]).set_axis(index)
    prep, adjusted = PLAIN.replace(target="y", ids="id").fit_adjust(given)
    for result in (adjusted, prep.apply(given)):
        assert result.index.equals(index)
        assert result.to_numpy().tolist() == [[4, *WANTED[0], 0], [5, *WANTED[1], 1], [6, *WANTED[2], 0]]


@pytest.mark.parametrize(
    "labels", [[0, 1], [1.5, None], pd.MultiIndex.from_tuples([("a", "x"), ("a", "c")]), [True, False]]
)
def test_column_labels_need_not_be_text(labels):
    given = table().set_axis(labels, axis=1)
    assert PLAIN.fit(given).apply(given).to_numpy().tolist() == WANTED
    assert np.isfinite(pp.auto(given).fit(given).apply_matrix(given)).all()


def test_pandas_works_without_pyarrow():
    code = """
import sys
class Absent:
    def find_spec(self, name, *_):
        if name == "pyarrow":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
import pandas as pd, prepline as pp
table = pd.DataFrame({
    "n": pd.array([1, None, 5], "Int64"), "c": ["a", None, "a"], "k": pd.Categorical(["u", "v", "u"]),
    "d": pd.date_range("2020", periods=3, tz="Europe/Paris"), "b": pd.array([True, None, False], "boolean"),
})
out = pp.Recipe([pp.Impute("n"), pp.OneHot("k")]).fit(table).apply(table)
assert out["n"].tolist() == [1, 3, 5] and out["k_v"].tolist() == [0, 1, 0]
assert out["c"].isna().tolist() == [False, True, False] and (out["d"] == table["d"]).all()
assert pp.auto(table).fit(table).apply(table).notna().all(axis=None)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_a_result_does_not_share_the_ids_that_were_given():
    given = {"id": np.array([4, 5]), "x": np.array([1.0, 3.0])}
    result = pp.Recipe([pp.Center()], ids="id").fit(given).apply(given)
    given["id"][:] = 0
    assert result["id"].to_list() == [4, 5]
