"""The Gregorian calendar and time zones as arithmetic, so that every runtime and export has them."""

from __future__ import annotations

import datetime as dt
from bisect import bisect_left
from functools import cache, cached_property
from itertools import pairwise
from zoneinfo import ZoneInfo

from prepline.algorithms.values import DAY, SECOND
from prepline.program import Expr, ops

# Offsets are looked up in this span, in seconds from 1970: the years 1840 to 2100, at every third day.
_SCANNED = range(-4_102_444_800, 4_134_240_000, 3 * 86_400)
_MONTH_DAYS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)


@cache
def transitions(zone: str) -> tuple[list[float], list[float]]:
    """When a zone's offset from UTC changes, and the offsets before, between and after, in microseconds."""
    rules = ZoneInfo(zone)
    epoch = dt.datetime(1970, 1, 1, tzinfo=rules)

    def offset(second: int) -> float:
        moment = epoch + dt.timedelta(0, second)
        return (rules.fromutc(moment) - moment).total_seconds() * SECOND

    moments: list[float] = []
    offsets = [offset(_SCANNED[0])]
    for start, stop in pairwise(_SCANNED):
        while offset(stop) != offsets[-1]:
            start += bisect_left(range(start, stop), True, key=lambda second: offset(second) != offsets[-1])
            moments.append(start * SECOND)
            offsets.append(offset(start))
    return moments, offsets


def _split(number: Expr, size: float) -> tuple[Expr, Expr]:
    """Quotient and remainder. On whole numbers this is exact, and quicker than a float's modulo."""
    quotient = ops.floor(number / size)
    return quotient, number - quotient * size


def _new_year(year: Expr) -> Expr:
    """The day number of the first of January."""
    past = year - 1
    return past * 365 + ops.floor(past / 4) - ops.floor(past / 100) + ops.floor(past / 400) - 719_162


def _civil(day: Expr) -> tuple[Expr, Expr, Expr]:
    """Year, month and day of a day number. Counting years from March puts the leap day last."""
    century, rest = _split(day * 4 + (719_468 * 4 + 3), 146_097)
    year, rest = _split(ops.floor(rest / 4) * 4 + 3, 1461)
    month, rest = _split(ops.floor(rest / 4) * 5 + 2, 153)
    next_year = ops.floor(month / 10)
    return century * 100 + year + next_year, month + 3 - next_year * 12, ops.floor(rest / 5) + 1


class Calendar:
    """The parts of a date as a wall clock in `zone` shows them; for None, of a date that is wall-clock time.

    Attributes:
        days: Whole days since 1970.
        time: Microseconds since midnight.
    """

    def __init__(self, date: Expr, zone: str | None) -> None:
        moments, offsets = transitions(zone) if zone else ([], [0.0])
        if moments:
            date = date + ops.element(ops.bucket(date, edges=moments), values=offsets)
        elif offsets[0]:
            date = date + offsets[0]
        self.days, self.time = _split(date, DAY)
        self.year, self.month, self.day = _civil(self.days)
        self.hour, rest = _split(self.time, 3600 * SECOND)
        self.minute, rest = _split(rest, 60 * SECOND)
        self.second = ops.floor(rest / SECOND)
        self.weekday = _split(self.days + 3, 7)[1] + 1
        self.weekend = self.weekday > 5
        self.quarter = ops.floor((self.month + 2) / 3)

    @cached_property
    def day_of_year(self) -> Expr:
        """From 1."""
        return self.days - _new_year(self.year) + 1

    @cached_property
    def week(self) -> Expr:
        """The ISO week, which belongs to the year that its Thursday is in."""
        thursday = self.days - self.weekday + 4
        return ops.floor((thursday - _new_year(_civil(thursday)[0])) / 7) + 1

    def share(self, period: str) -> Expr:
        """How much of its "day", "week", "month" or "year" has passed, from 0 to 1."""
        today = self.time / DAY
        if period == "day":
            return today
        if period == "week":
            return (self.weekday - 1 + today) / 7
        year_days = _new_year(self.year + 1) - _new_year(self.year)
        if period == "year":
            return (self.day_of_year - 1 + today) / year_days
        month_days = ops.where(
            self.month == 2, year_days - 337, ops.element(self.month - 1, values=_MONTH_DAYS)
        )
        return (self.day - 1 + today) / month_days
