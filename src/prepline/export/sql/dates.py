"""Read dates from text by the patterns that Python reads them by, in engines that have regular expressions."""

from __future__ import annotations

import datetime as dt
import re
from itertools import accumulate
from zoneinfo import ZoneInfo

from prepline.algorithms.notation import FOREIGN, MAX_LENGTH, UNREADABLE
from prepline.algorithms.notation.dates import ISO, MONTHS, ZONES, pattern
from prepline.algorithms.values import FRACTIONAL_ZONES, SECOND
from prepline.export.limits import limited
from prepline.export.lookups import lookup
from prepline.export.lowering import operation
from prepline.export.sql.texts import group
from prepline.program import CATEGORY, NUMBER, Expr, constant, ops

_SPACE = r"[ \t\n\r\f\x0b]*"
_MONTH_DAYS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
# What no format matches, Python hands to `fromisoformat`. Of that, `_BASIC` is read here by `_BASIC_PARTS`:
# forms such as 2024-01-31T14 and 20240131T143000Z. The rest, such as 2024-W05-3T10, rejects its row.
_ANY_ISO = r"([0-9]{4}-?(?:W[0-9]{2}-?[0-9]?|[0-9]{2}-?[0-9]{2})[T ][0-9]{2}[-+0-9:.,Z]*)"
_BASIC = (
    r"((?:[0-9]{8}T|[0-9]{4}-[0-9]{2}-[0-9]{2}[T ])(?:[0-9]{2}|[0-9]{4}|[0-9]{6}(?:[.,][0-9]{1,6})?)"
    r"(?:Z|[+-][0-9]{2}(?::?[0-5][0-9])?)?)"
)
_BASIC_PARTS = (
    r"(?P<Y>[0-9]{4})-?(?P<m>[0-9]{2})-?(?P<d>[0-9]{2}).(?P<H>[0-9]{2})(?P<M>[0-9]{2})?(?P<S>[0-9]{2})?"
    r"(?:[.,](?P<f>[0-9]+))?(?P<z>Z|(?P<sign>[+-])(?P<zh>[0-9]{2}):?(?P<zm>[0-9]{2})?)?"
)


def written_date(node: Expr) -> Expr | None:
    """None where a wall-clock time would need a zone's history, or a format has a space at an end."""
    text, zone, formats = node.args[0], node.attrs["zone"], dict.fromkeys([*node.attrs["formats"], ISO])
    offset = ZoneInfo(zone).utcoffset(None) if zone else dt.timedelta()
    if (offset is None and zone not in FRACTIONAL_ZONES.values()) or any(
        format != format.strip() for format in formats
    ):
        return None
    seconds = offset.total_seconds() if zone and offset is not None else None

    def read(text: Expr, source: str) -> Expr:
        """Missing unless the text matches."""
        parts = {code: _found(text, source, code, "(?i)") for code in re.compile(source).groupindex}
        moment = _moment(parts, node.attrs["earliest_year"], seconds, bool(zone))
        return ops.where(ops.is_missing(parts.get("Y", parts.get("y"))), None, moment)

    short = ops.where(operation("length", NUMBER, text) > MAX_LENGTH, None, text)
    sources = [pattern(format).pattern.replace(r"\s*+", "").replace(" ++", " +") for format in formats]
    readings = [*(read(short, source) for source in sources), read(_found(short, _BASIC), _BASIC_PARTS)]
    result = ops.combine(ops.fill, readings)
    if zone and seconds is None:
        result = limited(result, ops.fill(result == FOREIGN, False), "has no offset")
    rare = ops.where(ops.is_missing(result), _found(short, _ANY_ISO), None)
    # Dates and numbers have the same blanks.
    unmatched = ops.where(ops.is_missing(operation("item_number", NUMBER, text)), None, UNREADABLE)
    return limited(ops.fill(result, unmatched), ~ops.is_missing(rare), "is in a rare ISO form")


def _found(text: Expr, source: str, code: str = "", flags: str = "") -> Expr:
    return group(text, f"{flags}^{_SPACE}(?:{source}){_SPACE}$", code)


def _moment(parts: dict[str, Expr], earliest_year: int, offset: float | None, zoned: bool) -> Expr:
    """Microseconds from the parts of a match, of which any but the year may be absent or missing.

    Without an `offset`, a time is `FOREIGN` unless it has one of its own exactly where the dates are `zoned`.
    """

    def number(code: str, default: float = 0.0) -> Expr:
        return (
            ops.fill(operation("digits", NUMBER, parts[code]), default)
            if code in parts
            else constant(default)
        )

    def word(code: str, meanings: dict[str, float]) -> Expr:
        if code not in parts:
            return constant(None)
        return lookup(operation("lower", CATEGORY, parts[code]), meanings, meanings.values(), 0.0)

    year = number("Y") if "Y" in parts else (number("y") - earliest_year) % 100 + earliest_year
    month = word("b", {name: float(at) for name, at in MONTHS.items()}) if "b" in parts else number("m", 1)
    days, real = _day(year, month, number("j" if "j" in parts else "d", 1), "j" in parts)
    hour, minute, second = number("H" if "H" in parts else "I"), number("M"), number("S")
    half = word("p", {"p": 12.0})
    real &= ops.is_missing(half) | ((hour >= 1) & (hour <= 12))
    hour = ops.fill(ops.where(hour == 12, 0, hour) + half, hour)
    real &= (hour < 24) & (minute < 60) & (second < 60) & (number("zh") < 24) & (number("zm") < 60)
    shift = (number("zh") * 3600 + number("zm") * 60) * (ops.fill(word("sign", {"-": -2.0}), 0) + 1)
    shift += ops.fill(word("z", {letters: hours * 3600.0 for letters, hours in ZONES.items()}), 0)
    naive = ops.is_missing(parts["z"]) if "z" in parts else constant(True)
    seconds = days * 86_400 + hour * 3600 + minute * 60 + second - ops.where(naive, offset or 0, shift)
    value = seconds * SECOND
    if "f" in parts:
        fraction = operation("digits", NUMBER, ops.concat("0.", parts["f"]))
        value += ops.fill(ops.floor(fraction * SECOND + 0.5), 0)
    value = ops.where(~naive if zoned else naive, value, FOREIGN) if offset is None else value
    return ops.where(ops.fill(real, False), value, UNREADABLE)


def _day(year: Expr, month: Expr, day: Expr, of_year: bool) -> tuple[Expr, Expr]:
    """Days from 1970, and whether there is such a day."""

    def leap_days(through: Expr) -> Expr:
        return ops.floor(through / 4) - ops.floor(through / 100) + ops.floor(through / 400)

    before = leap_days(year - 1)
    leap = leap_days(year) - before
    length = leap + 365 if of_year else ops.element(month - 1, values=_MONTH_DAYS) + leap * (month == 2)
    start = ops.element(month - 1, values=[0, *accumulate(_MONTH_DAYS)]) + leap * (month > 2)
    days = (year - 1) * 365 + before - 719_162 + start + day - 1
    return days, (year >= 1) & (day >= 1) & (day <= length)
