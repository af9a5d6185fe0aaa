import numpy as np
import polars as pl
import pytest
from sklearn.preprocessing import MultiLabelBinarizer

import prepline as pp


@pytest.mark.parametrize("column", ["Genre", "Actors"])
def test_multi_hot_agrees_with_scikit_learn_for_text_and_for_lists(data, column):
    films = pl.concat([pp.read_table(data / "IMDB-Movie-Data.csv").select(column)] * 2)
    items = [[item.strip() for item in cell.split(",")] for cell in films[column]]
    oracle = MultiLabelBinarizer(sparse_output=True)
    wanted = oracle.fit_transform(items)
    for table in (films, pl.DataFrame({column: items})):
        prep = pp.Recipe([pp.MultiHot(column)]).fit(table)
        assert prep.features == [f"{column}_{item}" for item in oracle.classes_]
        assert (prep.apply_matrix(table, sparse=True) != wanted).nnz == 0


@pytest.mark.parametrize(
    ("weighting", "wanted"), [("presence", [1, 1]), ("count", [2, 1]), ("share", [0.5, 0.25])]
)
def test_weightings(weighting, wanted):
    prep = pp.Recipe([pp.MultiHot(weighting=weighting)]).fit({"l": [["a"], ["b"]]})
    found = prep.apply_matrix({"l": [["a", "b", None, "a", "new"], [], None]})
    assert found.tolist() == [wanted, [0, 0], [0, 0]]


def test_min_count_counts_rows_and_not_repeats():
    prep = pp.Recipe([pp.MultiHot(min_count=2)]).fit({"l": [["a", "a", "a"], ["b"], ["b"]]})
    assert prep.features == ["l_b"]


def test_statistics():
    prep = pp.Recipe([pp.ListStats()]).fit({"l": [[1, 2]]})
    assert prep.features == [f"l_{stat}" for stat in ("length", "distinct", "sum", "mean", "min", "max")]
    found = prep.apply_matrix({"l": [[4, None, 1, 4], [], None]})
    np.testing.assert_array_equal(found, [[3, 2, 9, 3, 1, 4], [0, 0, 0, *[np.nan] * 3], [np.nan] * 6])
    with pytest.raises(pp.Rejected, match="not a number"):
        prep.apply_row({"l": [1, "two"]})


def test_codes_are_not_averaged():
    assert pp.Recipe([pp.ListStats("l")]).fit({"l": ["02139, 10001"]}).features == ["l_length", "l_distinct"]


def test_unpack_keeps_positions():
    prep = pp.Recipe([pp.Unpack("s", separator="/")]).fit({"s": ["B/12/port", "C/7"]})
    assert prep.apply({"s": ["A//aft/extra", "D", None]}).rows() == [
        ("A", None, "aft"),
        ("D", None, None),
        (None,) * 3,
    ]
    assert prep.screen({"s": ["A/top"]})[1]["reason"].to_list() == ["holds an item that is not a number"]
    with pytest.raises(pp.PreplineError, match="Give positions"):
        pp.Recipe([pp.Unpack()]).fit({"l": [["a"] * 1001]})
