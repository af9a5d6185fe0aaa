"""Turn dates and other things that come round again into numbers."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from prepline.algorithms.values import DAY, SECOND
from prepline.errors import PreplineError, near_miss, quote
from prepline.program import DATE, NUMBER, Expr, ops
from prepline.program.graph import zone_of
from prepline.program.primitives.parsing import is_zone
from prepline.steps.base import Finite
from prepline.steps.column import Built, ColumnStep
from prepline.steps.dates.calendar import Calendar
from prepline.steps.formulas.functions import literal_like
from prepline.steps.selectors import numeric, temporal
from prepline.steps.table import Table
from prepline.summaries import Extent, Total

Part = Literal[
    "year", "quarter", "month", "week", "day", "day_of_year", "weekday", "weekend", "hour", "minute", "second"
]
Period = Literal["year", "month", "week", "day"]
Moment = Annotated[str | dt.date, BeforeValidator(lambda v: v.isoformat() if isinstance(v, dt.date) else v)]
_UNITS = {
    "seconds": SECOND,
    "minutes": 60 * SECOND,
    "hours": 3600 * SECOND,
    "days": DAY,
    "weeks": 7 * DAY,
    "years": 365.25 * DAY,
}


class _DateStep(ColumnStep):
    natural = temporal()
    takes = DATE
    total = True


class _OnCalendar(_DateStep):
    zone: str | None = None

    def check(self) -> None:
        if self.zone is not None and not is_zone(self.zone):
            raise PreplineError(f'{quote(self.zone)} is not a time zone, such as "Europe/Berlin".')

    def calendar(self, x: Expr) -> Calendar:
        """The calendar of a date, in the declared zone or else its own."""
        own = zone_of(x)
        if self.zone and not own:
            raise PreplineError(
                f"its dates have no time zone, so they cannot be moved to {self.zone}. "
                "Leave zone out to read them as they are."
            )
        if own:
            self.learned(zone=self.zone or own)
        return Calendar(x, self.zone or own)

    def timed(self, x: Expr) -> Total:
        """How many training dates are not at midnight in their own zone."""
        return Total(Calendar(x, zone_of(x)).time > 0)

    def has_times(self, seen: Total) -> bool:
        """Whether the time of day gets features, given what `timed` found."""
        return self.choices.value("times of day", bool(seen.total))


def _several(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


class DateParts(_OnCalendar):
    """Replace a date with its parts, named as in `sold_month`. Missing stays missing.

    A date is read in the time zone that training had, whatever zone it comes in. That zone's rules for the
    years 1840 to 2100 are stored; outside them, the nearest offset goes on.

    Args:
        parts: Any of "year", "quarter", "month", "week" (ISO), "day", "day_of_year", "weekday" (Monday is 1),
            "weekend" (an indicator), "hour", "minute" and "second". By default year, month, day and weekday,
            and the hour if training had times of day.
        zone: Another time zone to read the dates in.

    Examples:
        >>> prep = pp.Recipe([pp.DateParts("sold")]).fit({"sold": ["2024-01-31"]})
        >>> prep.apply({"sold": ["2024-02-29"]}).row(0, named=True)
        {'sold_year': 2024.0, 'sold_month': 2.0, 'sold_day': 29.0, 'sold_weekday': 4.0}
    """

    parts: Part | Annotated[Sequence[Part], Field(min_length=1)] | None = None

    def needs(self, x: Expr) -> Total | None:
        return None if self.parts else self.timed(x)

    def build(self, x: Expr, seen: Any) -> Built:
        calendar = self.calendar(x)
        parts: Any = self.parts or ["year", "month", "day", "weekday", *["hour"] * self.has_times(seen)]
        return {part: getattr(calendar, part) for part in _several(parts)}


class Cyclic(_OnCalendar):
    """Replace a number or date with the sine and cosine of its place in a cycle, so that the ends meet.

    The period is never guessed from the values. Missing stays missing.

    Args:
        period: For numbers, the cycle's length, such as 24. For dates, any of "year", "month", "week" and
            "day"; by default year and week, and the day if training had times of day.
        zone: Another time zone to read dates in than training's.

    Examples:
        >>> prep = pp.Recipe([pp.Cyclic("hour", period=24)]).fit({"hour": [0, 12]})
        >>> prep.features, prep.apply_row({"hour": 23}).round(3)
        (['hour_sin', 'hour_cos'], array([-0.259,  0.966]))
    """

    period: (
        Annotated[Finite, Field(gt=0)] | Period | Annotated[Sequence[Period], Field(min_length=1)] | None
    ) = None

    def chosen(self, table: Table) -> dict[str, Expr]:
        if isinstance(self.period, float):
            return {name: table.read(name, NUMBER) for name in table.select(self.columns, numeric())}
        for name in table.select(self.columns, self.natural):
            if table[name].kind == NUMBER and table.training.reread(table[name], DATE) is None:
                raise PreplineError(
                    f"column {quote(name)} holds numbers. Give their period, as in period=24."
                )
        return super().chosen(table)

    def needs(self, x: Expr) -> Total | None:
        return None if self.period else self.timed(x)

    def build(self, x: Expr, seen: Any) -> Built:
        if isinstance(self.period, float):
            shares = {"": x % self.period / self.period}
        else:
            calendar = self.calendar(x)
            periods = _several(self.period or ["year", "week", *["day"] * self.has_times(seen)])
            shares = {f"{period}_": calendar.share(period) for period in periods}
        features: dict[str, Expr] = {}
        for prefix, share in shares.items():
            # Mirrored places, such as February and October, must get the very same cosine, or a tree would split
            # on rounding that differs between runtimes. So each is folded to within a quarter turn of zero, and
            # rounded to 2^-44 of a turn by adding 384 and taking it away.
            turns = {"sin": 384.25 - abs(abs(share - 0.75) - 0.5), "cos": abs(share - 0.5) + 383.75}
            features |= {prefix + name: ops.sin((turn - 384) * math.tau) for name, turn in turns.items()}
        return features


class Elapsed(_DateStep):
    """Replace a date with the time since, or until, another. It is missing where either is.

    By default it is the time since the earliest training date. The clock of the machine is never read.

    Args:
        since: Another column, which stays as it is, or a date, which is read in the column's time zone.
        until: The same, to count forward to it, as for an age.
        unit: "seconds", "minutes", "hours", "days", "weeks", or "years" of 365.25 days.

    Examples:
        >>> step = pp.Elapsed("shipped", since="2024-03-01")
        >>> pp.Recipe([step]).fit({"shipped": ["2024-03-02"]}).apply_row({"shipped": "2024-03-04T12:00"})
        array([3.5])
    """

    since: Moment | None = None
    until: Moment | None = None
    unit: Literal["seconds", "minutes", "hours", "days", "weeks", "years"] = "days"

    def check(self) -> None:
        if self.since is not None and self.until is not None:
            raise PreplineError("give since or until, and not both.")

    @property
    def _other(self) -> str | None:
        other = self.until if self.since is None else self.since
        return None if other is None else str(other)

    def chosen(self, table: Table) -> dict[str, Expr]:
        return {name: x for name, x in super().chosen(table).items() if name != self._other}

    def needs(self, x: Expr) -> Extent | None:
        return Extent(x) if self._other is None else None

    def _origin(self, x: Expr, other: str) -> Expr:
        if other not in self.table and other not in self.table.layout.reserved:
            try:
                dt.datetime.fromisoformat(other)
            except ValueError:
                hint = near_miss(other, list(self.table.layout.columns))
                raise PreplineError(f"{quote(other)} is neither a column nor an ISO date.{hint}") from None
            return literal_like(other, x)
        origin = self.table.read(other, DATE)
        if (zone_of(x) is None) != (zone_of(origin) is None):
            raise PreplineError(
                f"only one of it and {quote(other)} has a time zone. Give both one, or neither."
            )
        return origin

    def build(self, x: Expr, seen: Any) -> Expr:
        if self._other is None:
            earliest = self.choices.quietly("origin", float(seen.min))
            # Held within the years that Python can show.
            start = dt.datetime(1970, 1, 1) + dt.timedelta(microseconds=min(max(earliest, -6.2e16), 2.5e17))
            self.learned(since=start.isoformat() + ("Z" if zone_of(x) else ""))
        origin = earliest if self._other is None else self._origin(x, self._other)
        return (x - origin if self.until is None else origin - x) / _UNITS[self.unit]
