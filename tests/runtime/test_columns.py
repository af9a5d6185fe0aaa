"""Columns that no step changed, and the nulls of long ones."""

import weakref

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import prepline as pp

PREP = pp.Recipe([pp.Rename({"a": "z"}), pp.Center("b")]).fit({"a": [1.5, 2.5], "b": [0.0, 2.0]})


def test_an_unchanged_polars_column_is_not_copied_and_an_array_is():
    a = np.arange(5.0)
    assert np.shares_memory(PREP.apply(pl.DataFrame({"a": a, "b": a}))["z"].to_numpy(), a)
    assert not np.shares_memory(PREP.apply({"a": a, "b": a})["z"].to_numpy(), a)


def test_an_unchanged_column_still_keeps_its_contract():
    table = pl.DataFrame({"a": [1.0, np.nan, None, np.inf], "b": [1.0, 2.0, 3.0, 4.0]})
    assert PREP.apply(table[:3])["z"].to_list() == [1.0, None, None]
    kept, rejected = PREP.screen(table)
    assert (kept.height, rejected["row"].to_list()) == (3, [3])
    assert PREP.apply(table[[0, 2]].with_columns(b=pl.Series([np.inf, 1])), on_reject="null").rows() == [
        (None, None),
        (None, 0.0),
    ]


@pytest.mark.parametrize("under_nulls", [np.nan, 0.0, np.inf])
@pytest.mark.parametrize("start", [0, 3])
def test_nulls_stay_in_place_whatever_their_slots_hold(under_nulls, start):
    pa = pytest.importorskip("pyarrow")
    rng = np.random.default_rng(0)
    values, gaps = rng.normal(size=300_001), rng.random(300_001) < 0.1
    values[gaps] = np.nan
    values[np.flatnonzero(gaps)[1000:]] = under_nulls
    column = pl.Series(pa.array(values, mask=gaps))[start:]
    table = pl.DataFrame({"a": column, "b": column})
    assert_frame_equal(PREP.apply(table), table.select(z="a", b=pl.col("b") - 1), check_exact=True)


def test_a_wide_fit_inverts_and_keeps_no_training_rows(tmp_path):
    table = np.random.default_rng(0).normal(size=(20, 501))
    held, copy = weakref.ref(table), table.copy()
    prep = pp.Recipe([pp.Impute(), pp.Standardize()]).fit(table)
    del table
    assert held() is None
    prep.save(tmp_path / "wide.prep")
    for each in prep, pp.load(tmp_path / "wide.prep"):
        np.testing.assert_allclose(each.invert(each.apply_matrix(copy)).to_numpy(), copy, atol=1e-12)


@pytest.mark.parametrize("convert", [pl.DataFrame.clone, pl.DataFrame.to_pandas])
def test_a_wide_table_with_other_columns_among_its_floats_reads_as_its_columns_do(convert):
    values = np.random.default_rng(0).normal(size=(30, 250))
    values[values > 2] = np.nan
    table = pl.DataFrame(values).fill_nan(None).with_row_index("id")
    table = table.with_columns(column_7=pl.int_range(30), column_99=pl.lit("a"), y=pl.col("column_0"))
    recipe = pp.Recipe([pp.Standardize(), pp.Ordinal()], target="y", ids=["id"])
    table = table.drop_nulls("y")
    prep, wanted = recipe.fit(convert(table)), recipe.fit(table.to_dict())
    new = table.with_columns(column_3=table["column_3"].scatter(5, np.inf))[:, ::-1]
    found = prep.apply_matrix(convert(new), on_reject="null")
    np.testing.assert_array_equal(found, wanted.apply_matrix(new.to_dict(), on_reject="null"))
    assert np.isnan(found).all(axis=1).nonzero()[0].tolist() == [5]


def test_a_matrix_is_written_into_out():
    prep = pp.Recipe([pp.Center(), pp.OneHot()]).fit({"x": [0.0, 2.0], "c": ["a", "b"]})
    table, out = {"x": [5.0, 1.0], "c": ["b", "new"]}, np.full((2, 3), 7.0, order="F")
    assert prep.apply_matrix(table, out=out) is out
    assert out.tolist() == [[4, 0, 1], [0, 0, 0]]
    for wrong in np.empty((2, 3)), np.empty((3, 3), order="F"), np.empty((2, 3), np.float32, order="F"):
        with pytest.raises(pp.PreplineError, match=r'np.empty\(\(2, 3\), "float64", order="F"\)'):
            prep.apply_matrix(table, out=wrong)
