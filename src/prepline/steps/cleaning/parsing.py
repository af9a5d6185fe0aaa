"""Read numbers and dates from text."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import Field

from prepline.algorithms.notation import FOREIGN, UNREADABLE
from prepline.algorithms.notation.dates import ISO, pattern
from prepline.algorithms.values import DAY, SECOND
from prepline.errors import PreplineError, quote
from prepline.program import CATEGORY, DATE, NUMBER, Expr, ops
from prepline.program.graph import zone_of
from prepline.program.primitives.parsing import is_zone, to_date, written_date
from prepline.steps.cleaning.date_formats import EARLIEST_YEAR, SOME_OFFSETS, survey_dates
from prepline.steps.cleaning.number_formats import Clock, survey_numbers
from prepline.steps.cleaning.reading import Mark, ReadingStep, number_reading
from prepline.summaries import Total

# For dates that are counted: the microseconds in one step, and the count at the start of 1970.
_COUNTED = {"unix": (SECOND, 0.0), "unix_ms": (SECOND // 1000, 0.0), "excel": (DAY, 25_569.0)}
_FIRST, _LAST = -62_135_596_800e6, 253_402_300_799e6  # The years 1 and 9999.


class ParseNumber(ReadingStep):
    """Read numbers from text such as $1,200.50, (35), 1.234,5 €, 12%, 1.5k, 70 kg, 1h 30m or 2:15 pm.

    The decimal mark and the unit are learned and frozen, and a value in another unit is unreadable. Training
    text that does not prove its mark (1,234 alone), or mixes units, is refused. A percentage becomes a
    fraction. Lengths of time become seconds, unless all are in one unit, and a time of day becomes seconds
    from midnight. Blanks are missing. A number stays as it is, but among percentages it must be from -1 to 1.

    Args:
        decimal: "." or ",". By default it is learned.
        unit: The one unit or currency to accept, or "" for none. Lengths of time are converted to it.
        clock: Whether 1:30 is "h:m" or "m:s".
        unreadable: "reject" the row of a value that cannot be read, or make the value "missing".

    Examples:
        >>> prep = pp.Recipe([pp.ParseNumber("pay")]).fit({"pay": ["$1,200.50", "$80"]})
        >>> prep.apply_matrix({"pay": ["($2,000)", "$1.5k", 7]}).ravel()
        array([-2000.,  1500.,     7.])
    """

    decimal: Mark | None = None
    unit: str | None = None
    clock: Clock | None = None

    def build(self, x: Expr, seen: None) -> Expr:
        text = self.written(x)
        if text is None:
            if self.decimal == ",":
                self.note('holds numbers already, so decimal="," did nothing. Give it when reading the file.')
            return self.number()
        unit = ""

        def reading(texts: Mapping[str, int]) -> Expr:
            nonlocal unit
            found = survey_numbers(texts)
            self.require_some(found.share, texts, "number", "Leave it out, or Extract the number first.")
            unit, factors = found.factors(self.unit, self.clock)
            scales = {name: (factor, 0.0) for name, factor in factors.items()}
            return number_reading(text, self.decimal or found.decimal(), scales, unit == "%")

        y = self.proved(text, reading)
        self.learned(
            **{key: value for key, value in [("decimal", y.attrs["decimal"]), ("unit", unit)] if value}
        )
        return self.amount(
            y, text, f"is not in {quote(unit)}" if unit else "has a unit, and the column has none"
        )


class ParseDate(ReadingStep):
    """Read dates and times from text, in formats that are learned and frozen. ISO is always accepted too.

    Day against month is never guessed: training text that does not prove the order is refused. Any date
    may have a weekday before it and a time after it. Month names are English. An offset may be letters such as
    EST or CET, with CST and PST taken as American. Times with offsets are
    shown in their zone if training had one offset, and otherwise in UTC; where training had
    none, a time with an offset is unreadable. Blanks are missing. A column of dates stays as it is.

    Args:
        format: One or more formats as for strptime, such as "%d/%m/%Y"; they are tried before ISO.
            For numbers: "unix" (seconds), "unix_ms" or "excel" (days).
        zone: The time zone to show times in, and of those without an offset, such as "Europe/Berlin".
        earliest_year: A year of two digits is this one, or one of the 99 after it.
        unreadable: "reject" the row of a value that cannot be read, or make the value "missing".

    Examples:
        >>> prep = pp.Recipe([pp.ParseDate("hired")]).fit({"hired": ["09/22/1986", "01/02/2003"]})
        >>> [str(day) for day in prep.apply({"hired": ["03/04/2020", "2020-12-25"]})["hired"]]
        ['2020-03-04 00:00:00', '2020-12-25 00:00:00']
    """

    format: str | Sequence[str] | None = None
    zone: str | None = None
    earliest_year: Annotated[int, Field(ge=1, le=9900)] = EARLIEST_YEAR

    @property
    def _formats(self) -> Sequence[str] | None:
        return [self.format] if isinstance(self.format, str) else self.format

    def check(self) -> None:
        if self.zone is not None and not is_zone(self.zone):
            raise PreplineError(
                f'there is no time zone {quote(self.zone)}. Name one such as "Europe/Berlin".'
            )
        if self.format == "excel" and self.zone:
            raise PreplineError('format="excel" gives wall-clock times, which have no zone.')
        for format in () if self.format in _COUNTED else self._formats or ():
            pattern(format)

    def build(self, x: Expr, seen: None) -> Expr:
        if x.kind == DATE:
            return self._in_zone(x)
        if isinstance(self.format, str) and self.format in _COUNTED:
            return self._counted(x, *_COUNTED[self.format])
        if x.op == "input" and x.kind == NUMBER:
            text = self.reread(x, kind=CATEGORY)
        else:
            text = self.table.read(self.column, CATEGORY)

        def reading(texts: Mapping[str, int]) -> Expr:
            found = survey_dates(texts, self._formats)
            if found.doubt:
                raise PreplineError(found.doubt)
            mend = 'Give its format, such as format="%d.%m.%Y" or format="unix".'
            self.require_some(found.share, texts, "date", mend)
            zone = self.zone or found.zone()
            return written_date(text, formats=found.formats, zone=zone, earliest_year=self.earliest_year)

        y = self.proved(text, reading)
        if zone_of(y) and not self.zone:
            self.table.learn(naive := Total(abs(written_date(text, **{**y.attrs, "zone": ""})) < math.inf))
            if naive.total:
                raise PreplineError(SOME_OFFSETS)
        formats = [format for format in y.attrs["formats"] if format != ISO]
        self.learned(format=" or ".join([*formats, "ISO"]), **({"zone": zone_of(y)} if zone_of(y) else {}))
        if any("%y" in format for format in formats):
            self.note(f"has years of two digits, read as {self.earliest_year} to {self.earliest_year + 99}.")
        faults = {
            f"is not a date in the format {' or '.join([*formats, 'ISO'])}": y == UNREADABLE,
            "has a time zone, and the training dates had none": y == FOREIGN,
        }
        return self.sound(y, text, faults)

    def _in_zone(self, x: Expr) -> Expr:
        if self.zone in (None, zone_of(x)):
            return x
        if zone_of(x):
            return to_date(x, zone=self.zone)
        if x.op != "input":
            raise PreplineError(
                "it holds wall-clock times already. Give the zone in the step that first reads it."
            )
        return self.reread(x, zone=self.zone)

    def _counted(self, x: Expr, step: float, start: float) -> Expr:
        text = self.written(x)
        count = self.number() if text is None else number_reading(text, ".")
        # Days as floats are a few microseconds off, so they are rounded to milliseconds.
        grain = 1e3 if self.format == "excel" else 1.0
        value = ops.floor(ops.clip((count - start) * (step / grain), -1e18, 1e18) + 0.5) * grain
        # Excel counts a 29 February 1900 that never was.
        first = (61 - start) * step if self.format == "excel" else _FIRST
        zone = "" if self.format == "excel" else self.zone or "UTC"
        faults = {f"is not a date in the format {self.format}": (value < first) | (value > _LAST)}
        return self.sound(to_date(value, zone=zone), x if text is None else text, faults)
