"""How single values are written and counted: numbers as categories, dates as microseconds, and blanks."""

from __future__ import annotations

import datetime as dt
import re
import sys
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

# Up to here, a float64 holds every whole number.
EXACT = 2**53
# As date values count them.
SECOND = 1_000_000
DAY = 86_400 * SECOND

# Among numbers, booleans and dates these are missing in any case, with any surrounding space.
BLANKS = frozenset({"", "na", "n/a", "nan", "null"})
# Among categories these are missing unless training held them.
SPELLINGS = ("N/A", "NA", "NULL", "NaN", "Null", "n/a", "nan", "null")
PLAIN_NUMBER = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?")
ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
# Polars can hold only a named zone, so an offset that is not whole hours stands for the place that has it.
FRACTIONAL_ZONES = {
    -9.5: "Pacific/Marquesas", -3.5: "America/St_Johns", -2.5: "America/St_Johns", 3.5: "Asia/Tehran",
    4.5: "Asia/Kabul", 5.5: "Asia/Kolkata", 5.75: "Asia/Kathmandu", 6.5: "Asia/Yangon", 8.75: "Australia/Eucla",
    9.5: "Australia/Darwin", 10.5: "Australia/Adelaide", 12.75: "Pacific/Chatham", 13.75: "Pacific/Chatham",
}  # fmt: skip
_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)


def is_instance(value: Any, module: str, *classes: str) -> bool:
    """`isinstance` for a library that need not be imported, or even installed."""
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, name) for name in classes))


def is_missing(cell: Any) -> bool:
    """Whether a Python value is None, NaN, NaT or pandas' NA."""
    if cell is None or type(cell).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    if isinstance(cell, Decimal):
        return cell.is_nan()
    return isinstance(cell, float | np.floating | np.datetime64 | np.timedelta64) and bool(cell != cell)


def number_text(value: float) -> str:
    """The category that a number stands for, so that 20, 20.0 and "20" are one."""
    value = float(value)
    return str(int(value)) if value.is_integer() and abs(value) < 1e21 else repr(value)


def level_text(value: object) -> str:
    """The category that a text, number or boolean stands for."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return number_text(value) if isinstance(value, float) else str(value)


def sorted_levels(levels: list[str]) -> list[str]:
    """Categories in their natural order: by value if all are numbers, else as text."""
    if len(levels) > 10_000:
        import polars as pl  # Loading a program and applying it to a row do without Polars.

        texts = pl.Series(levels).sort()
        if texts.str.contains(f"^{PLAIN_NUMBER.pattern}$").all():
            texts = texts[texts.cast(pl.Float64).to_numpy().argsort(kind="stable")]
        return texts.to_list()
    levels = sorted(levels)
    return sorted(levels, key=float) if all(map(PLAIN_NUMBER.fullmatch, levels)) else levels


def microseconds(moment: dt.datetime, zone: str | None) -> float:
    """A moment as a date value. One without a zone of its own is wall-clock time in `zone`."""
    offset = ZoneInfo(zone).utcoffset(moment) if zone and moment.tzinfo is None else moment.utcoffset()
    since = dt.datetime.__sub__(moment.replace(tzinfo=None), _EPOCH)
    return float((since - (offset or dt.timedelta())) // _MICROSECOND)


def offset_zone(offset: dt.timedelta | None) -> str:
    """The IANA name of the zone for a fixed offset. An offset that no place has is held as UTC."""
    hours = offset.total_seconds() / 3600 if offset else 0.0
    if hours and hours.is_integer() and -12 <= hours <= 14:
        return f"Etc/GMT{-int(hours):+}"
    return FRACTIONAL_ZONES.get(hours, "UTC")
