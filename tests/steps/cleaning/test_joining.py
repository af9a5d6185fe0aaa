import datetime as dt
import warnings

import polars as pl
import pytest

import prepline as pp

HOURS = [dt.datetime(2024, 1, 1) + dt.timedelta(hours=hour) for hour in range(300)]


@pytest.fixture
def prep(tmp_path):
    """A saved join with a table of the first 100 hours, which a fifth of its training rows lie after."""
    weather = pl.DataFrame({"hour": HOURS[:100], "temp": range(100)})
    pp.Recipe([pp.Join(weather, on="hour"), pp.Drop("hour")]).fit({"hour": HOURS[:125]}).save(
        tmp_path / "a.prep"
    )
    return pp.load(tmp_path / "a.prep")


@pytest.mark.parametrize("call", ["apply", "apply_matrix", "screen"])
def test_a_lookup_table_that_has_gone_out_of_date_is_reported(prep, call):
    message = 'Join .*"hour" is not in the lookup table in 90 of 100 rows, against 20% in training'
    with pytest.warns(pp.PreplineWarning, match=message):
        getattr(prep, call)({"hour": HOURS[90:190]})


@pytest.mark.parametrize(("hours", "unmatched"), [(HOURS[25:125], 25), (HOURS[99:102], 2)])
def test_about_as_many_unmatched_rows_as_in_training_are_not(prep, hours, unmatched):
    with warnings.catch_warnings(action="error"):
        assert prep.apply({"hour": hours})["temp"].null_count() == unmatched
