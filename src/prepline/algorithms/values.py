"""How single values are written and counted: numbers as categories, dates as microseconds, and blanks."""

from __future__ import annotations

import datetime as dt
import re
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
_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)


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
    """The IANA name of a fixed offset of whole hours. Any other is held as UTC."""
    hours = offset.total_seconds() / 3600 if offset else 0.0
    return f"Etc/GMT{-int(hours):+}" if hours and hours.is_integer() and -12 <= hours <= 14 else "UTC"
