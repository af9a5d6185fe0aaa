"""Lengths of time as users write them: "30d" for dates, and a plain number for times that are numbers."""

from __future__ import annotations

import datetime as dt
import math
import re
from numbers import Real
from typing import Any

from prepline.algorithms.values import SECOND

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DURATION = re.compile(r"[0-9]{1,15}(?:\.[0-9]{1,9})? ?[smhdw]")
FORMS = 'a number from 0, or a duration in s, m, h, d or w such as "30d"'


def as_duration(given: Any) -> str | float | None:
    """A length of time as a recipe file can hold it; None if it is not one."""
    if isinstance(given, dt.timedelta):
        given = f"{given.total_seconds():f}".rstrip("0").rstrip(".") + "s"
    if isinstance(given, str):
        return given if _DURATION.fullmatch(given) else None
    is_number = isinstance(given, Real) and not isinstance(given, bool)
    return float(given) if is_number and 0 <= float(given) < math.inf else None


def in_units(duration: str | float, dates: bool) -> float | None:
    """A duration in the units of a time column, which are microseconds for dates; None if it does not suit it."""
    if not isinstance(duration, str):
        return None if dates and duration else float(duration)
    return float(round(float(duration[:-1]) * _SECONDS[duration[-1]] * SECOND)) if dates else None


def from_units(length: float, dates: bool) -> str | float:
    """The reverse of `in_units`, to the nearest second, in the largest unit up to days that divides it."""
    if not dates:
        return float(f"{length:.12g}")
    seconds = round(length / SECOND)
    unit = next(unit for unit in "dhms" if not seconds % _SECONDS[unit])
    return f"{seconds // _SECONDS[unit]}{unit}"
