import datetime as dt
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest

import prepline as pp

PARTS = {
    "year": lambda d: d.year,
    "quarter": lambda d: (d.month - 1) // 3 + 1,
    "month": lambda d: d.month,
    "week": lambda d: d.isocalendar().week,
    "day": lambda d: d.day,
    "day_of_year": lambda d: d.timetuple().tm_yday,
    "weekday": lambda d: d.isoweekday(),
    "weekend": lambda d: d.weekday() >= 5,
    "hour": lambda d: d.hour,
    "minute": lambda d: d.minute,
    "second": lambda d: d.second,
}


def check_parts(table, local):
    prep = pp.Recipe([pp.DateParts(parts=list(PARTS))]).fit(table)
    np.testing.assert_array_equal(prep.apply_matrix(table), [[of(d) for of in PARTS.values()] for d in local])


def test_parts_agree_with_python_from_year_1_to_9999():
    seconds = np.random.default_rng(0).integers(315_537_897_600, size=3000)
    dates = [dt.datetime.min + dt.timedelta(seconds=int(second)) for second in seconds]
    dates += [
        dt.datetime(y, 12, 24) + dt.timedelta(n) for y in (1899, 1969, 1999, 2020, 2099) for n in range(75)
    ]
    dates += [dt.datetime(year, 12, 31, 23, 59, 59, 999_999) for year in (1800, 1969, 2024, 2200)]
    check_parts({"d": dates}, dates)


@pytest.mark.parametrize(
    "zone", ["America/New_York", "Australia/Lord_Howe", "Africa/Casablanca", "Etc/GMT-9"]
)
def test_parts_agree_with_zoneinfo(zone):
    anywhere = np.random.default_rng(0).integers(-2e9, 4.1e9, size=2000)
    changes = np.array([1_710_054_000, 1_730_613_600, 1_712_415_600])[:, None] + [-1, 0, 1]
    seconds = np.append(anywhere, changes)
    instants = pl.Series("d", seconds * 10**6).cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(zone)
    check_parts(instants.to_frame(), [dt.datetime.fromtimestamp(int(s), ZoneInfo(zone)) for s in seconds])


def test_the_zone_is_frozen_at_fit(edge_case):
    train, new = edge_case("tz-serve")
    table = pd.DataFrame({"d": pd.to_datetime(train["d"]).tz_convert("Asia/Tokyo")})
    prep = pp.Recipe([pp.DateParts(parts="hour")]).fit(table)
    assert prep.apply_matrix(table).ravel().tolist() == [9, 18]
    assert prep.apply_matrix(pd.DataFrame({"d": pd.to_datetime(new["d"])})) == [[9]]
    assert prep.apply_row({"d": new["d"][0]}) == [9]
    assert pp.Recipe([pp.DateParts(parts="hour", zone="Europe/Berlin")]).fit(table).apply_matrix(new) == [[1]]


def test_the_zone_of_parsed_text_is_frozen_too(edge_case):
    train, new = edge_case("tz-serve")
    prep = pp.Recipe([pp.ParseDate("d"), pp.DateParts(parts="hour")]).fit(train)
    assert prep.apply_matrix({"d": train["d"] + new["d"]}).ravel().tolist() == [9, 18, 9]


def test_the_hour_is_a_default_part_only_if_training_had_times():
    days, times = ([dt.datetime(2024, 1, 1, hour, tzinfo=ZoneInfo("Asia/Tokyo"))] for hour in (0, 5))
    assert pp.Recipe([pp.DateParts()]).fit({"d": days}).features == [
        "d_year",
        "d_month",
        "d_day",
        "d_weekday",
    ]
    assert pp.Recipe([pp.DateParts()]).fit({"d": times}).features[-1] == "d_hour"


def test_the_period_is_declared_and_not_guessed(edge_case):
    train, _ = edge_case("cyclic-period")
    out = pp.Recipe([pp.Cyclic(period=24)]).fit(train).apply_matrix(train)
    np.testing.assert_allclose(out, [[0, 1], [1, 0], [0, -1], [-0.258819, 0.965926]], atol=1e-6)
    with pytest.raises(pp.PreplineError, match="period=24"):
        pp.Recipe([pp.Cyclic("h")]).fit(train)


@pytest.mark.parametrize(("period", "code"), [("year", "Y"), ("month", "M"), ("week", "W"), ("day", "D")])
def test_calendar_cycles_agree_with_pandas(period, code):
    dates = pd.date_range("2099-01-01", "2105-01-01", freq="173h")
    spans = dates.to_period(code)
    angle = 2 * np.pi * ((dates - spans.start_time) / ((spans + 1).start_time - spans.start_time))
    table = pd.DataFrame({"d": dates})
    out = pp.Recipe([pp.Cyclic(period=period)]).fit(table).apply_matrix(table)
    np.testing.assert_allclose(out, np.column_stack([np.sin(angle), np.cos(angle)]), atol=1e-12)


def test_elapsed_time_counts_real_hours_across_a_clock_change():
    berlin = ZoneInfo("Europe/Berlin")
    table = {
        "a": [dt.datetime(2024, 3, 30, 12, tzinfo=berlin)],
        "b": [dt.datetime(2024, 3, 31, 12, tzinfo=berlin)],
    }
    steps = [pp.Elapsed(since="a", unit="hours"), pp.Elapsed(until=dt.date(2024, 3, 31), unit="hours")]
    assert pp.Recipe(steps).fit(table).apply(table).row(0, named=True) == {"a": 12, "b": 23}


def test_elapsed_time_starts_at_the_earliest_training_date():
    prep = pp.Recipe([pp.Elapsed()]).fit({"d": [dt.date(2024, 1, 5), None, dt.date(2024, 1, 2)]})
    np.testing.assert_array_equal(prep.apply_matrix({"d": ["2024-01-01", None]}).ravel(), [-1, np.nan])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pp.DateParts(zone="Mars/Olympus"), "not a time zone"),
        (lambda: pp.DateParts("local", zone="UTC"), "have no time zone"),
        (lambda: pp.Elapsed("zoned", since="local"), "only one"),
        (lambda: pp.Elapsed("zoned", since="locale"), 'neither a column nor an ISO date.*"local"'),
        (lambda: pp.Elapsed("local", since="2024-01-01T00:00+09:00"), "only one"),
    ],
)
def test_an_unclear_time_is_refused(make, message):
    table = {"local": [dt.datetime(2024, 1, 1)], "zoned": [dt.datetime(2024, 1, 1, tzinfo=dt.UTC)]}
    with pytest.raises(pp.PreplineError, match=message):
        pp.Recipe([make()]).fit(table)
