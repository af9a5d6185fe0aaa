import datetime as dt

import pytest

import prepline as pp


@pytest.mark.parametrize("low", ["2000-01-01", dt.date(2000, 1, 1)])
def test_a_range_of_dates_takes_the_dates(low):
    table = {"x": [1, 2], "d": [dt.date(1999, 12, 31), dt.date(2000, 1, 1)]}
    adjusted = pp.Recipe([pp.CheckRange(low=low, outside="missing")]).fit_adjust(table)[1]
    assert adjusted.rows() == [(1, None), (2, dt.datetime(2000, 1, 1))]
