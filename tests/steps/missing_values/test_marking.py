import datetime as dt

import polars as pl
import pytest

import prepline as pp


def gaps(steps, column):
    return pp.Recipe(steps).fit_adjust(pl.DataFrame({"x": column}))[1]["x"].is_null().to_list()


def test_a_sentinel_date_is_marked_whether_stored_or_parsed():
    mark = pp.MarkMissing("x", values=["1900-01-01", "?"])
    assert gaps([mark], [dt.date(1900, 1, 1), dt.date(2024, 1, 1)]) == [True, False]
    assert gaps([pp.ParseDate("x"), mark], ["01/01/1900", "25/12/2024"]) == [True, False]


def test_a_boolean_is_marked_by_a_boolean_and_not_by_a_number():
    assert gaps([pp.MarkMissing(values=False)], [False, True]) == [True, False]
    assert gaps([pp.MarkMissing(values=0)], [False, True]) == [False, False]


@pytest.mark.parametrize("code", [-999.9, 1e20])
def test_a_sentinel_is_found_in_float32(code):
    assert gaps([pp.MarkMissing(values=code)], pl.Series([code, -999.8], dtype=pl.Float32)) == [True, False]


def test_the_whole_number_next_to_a_sentinel_stays():
    assert gaps([pp.MarkMissing(values=999_999_999)], [999_999_999, 10**9]) == [True, False]


def test_columns_beside_a_mapping_are_refused():
    with pytest.raises(pp.PreplineError, match="leave columns out"):
        pp.MarkMissing("x", values={"y": 0})
