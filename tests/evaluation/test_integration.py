import datetime as dt
from decimal import Decimal
from zoneinfo import ZoneInfo

import pandas as pd
import polars as pl
import pytest

from prepline.errors import PreplineError
from prepline.evaluation.integration import integrate

NOON = dt.datetime(2024, 3, 1, 12)
PARIS, TOKYO = (NOON.replace(tzinfo=ZoneInfo(zone)) for zone in ("Europe/Paris", "Asia/Tokyo"))


def test_names_are_aligned_and_sources_recorded():
    north = pl.DataFrame({"Customer ID": [1, 2], "pay": [10, 20]})
    south = pl.DataFrame({"wage": [30], "customer_id": [3], "note": ["new"]})
    assert integrate({"north": north, "south": south}, rename={"wage": "pay"}).to_dict(as_series=False) == {
        "Customer ID": [1, 2, 3],
        "pay": [10, 20, 30],
        "note": [None, None, "new"],
        "source": ["north", "north", "south"],
    }


def test_names_that_one_table_keeps_apart_stay_apart():
    stacked = integrate([pl.DataFrame({"x": [1], "X": [2]}), pl.DataFrame({"X": [3]})], source=None)
    assert stacked.to_dict(as_series=False) == {"x": [1, None], "X": [2, 3]}


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ([1], [2.5], [1.0, 2.5]),
        ([2**53 + 1], [2.0], [2**53 + 1, 2]),
        ([2**53 + 1], [2.5], ["9007199254740993", "2.5"]),
        (pl.Series([2**64 - 1], dtype=pl.UInt64), [-1], [2**64 - 1, -1]),
        (pl.Series([0.5], dtype=pl.Float32), [0.1], [0.5, 0.1]),
        ([Decimal("0.12345678901234567890")], [1e-30], ["0.12345678901234567890", "1e-30"]),
        ([20.0, float("nan")], ["007"], ["20", None, "007"]),
        ([True], [2], [1, 2]),
        ([True], ["maybe"], ["true", "maybe"]),
        ([NOON.date()], [NOON], [dt.datetime(2024, 3, 1), NOON]),
        ([NOON.date()], [5], ["2024-03-01", "5"]),
        (
            [dt.date(9999, 1, 1)],
            pl.Series([1]).cast(pl.Datetime("ns")),
            ["9999-01-01", "1970-01-01 00:00:00.000000001"],
        ),
        ([PARIS], [TOKYO], [PARIS, TOKYO]),
        ([PARIS], [NOON], ["2024-03-01 12:00:00.000000+01:00", "2024-03-01 12:00:00.000000"]),
        (pl.Series(["a"], dtype=pl.Enum(["a"])), pl.Series(["b"], dtype=pl.Enum(["b"])), ["a", "b"]),
        (pl.Series([None], dtype=pl.String), [3], [None, 3]),
        ([float("nan")], [NOON], [None, NOON]),
        ([[1]], [[2.5]], [[1.0], [2.5]]),
        ([[1]], [2], ["[1]", "2"]),
    ],
)
def test_no_value_is_lost_when_types_differ(a, b, expected):
    a, b = pl.DataFrame({"v": a}), pl.DataFrame({"v": b})
    assert integrate([a, b])["v"].to_list() == expected
    assert integrate([b, a])["v"].to_list() == expected[len(a) :] + expected[: len(a)]


def test_names_are_never_patterns():
    stacked = integrate([{"^a$": [1], "*": [2]}, {"^a$": ["x"]}], source=None)
    assert stacked.to_dict(as_series=False) == {"^a$": ["1", "x"], "*": [2, None]}


def test_nanoseconds_survive_a_coarser_table():
    fine, coarse = (pl.DataFrame({"t": [1]}).cast(pl.Datetime(unit)) for unit in ("ns", "ms"))
    assert integrate([coarse, fine])["t"].to_physical().to_list() == [1_000_000, 1]


def test_the_result_is_of_the_first_kind():
    first = pd.DataFrame({"x": [1, 2]}, index=[7, 8])
    stacked = integrate([first, pl.DataFrame({"x": []}), [{"x": 3}]], source="file")
    assert isinstance(stacked, pd.DataFrame)
    assert stacked.to_dict("list") == {"x": [1, 2, 3], "file": [0, 0, 2]}


def test_the_halves_of_ames_are_put_together(data):
    train, test = (
        pl.read_csv(data / "ames" / f"{name}.csv", null_values="NA", infer_schema_length=None)
        for name in ("train", "test")
    )
    both = integrate({"train": train, "test": test})
    assert both.filter(source="train").drop("source").equals(train)
    assert both.filter(source="test").select(test.columns).equals(test)
    assert both["SalePrice"].null_count() == len(test)


@pytest.mark.parametrize(
    ("tables", "options", "message"),
    [
        ([], {}, "one or more tables"),
        (pl.DataFrame({"x": [1]}), {}, "one or more tables"),
        ([{"source": [1]}], {}, "source="),
        ([{"wage": [1]}], {"rename": {"wages": "pay"}}, 'Did you mean "wage"'),
        ([{"wage": [1], "pay": [2]}], {"rename": {"wage": "pay"}}, 'has both "wage" and "pay"'),
    ],
)
def test_bad_input_is_explained(tables, options, message):
    with pytest.raises(PreplineError, match=message):
        integrate(tables, **options)
