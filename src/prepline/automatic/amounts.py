"""Find the numbers that are inside text: plain ones, money, measurements and lengths of time."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

import numpy as np

from prepline.algorithms.notation.numbers import DURATION, TIME_OF_DAY, TWO_PARTS, split
from prepline.algorithms.values import PLAIN_NUMBER
from prepline.automatic.cells import FEW, Cells
from prepline.automatic.scales import scale_order
from prepline.errors import listed
from prepline.steps.base import Step
from prepline.steps.cleaning.casting import Cast
from prepline.steps.cleaning.number_formats import Clock, survey_numbers
from prepline.steps.cleaning.parsing import ParseNumber
from prepline.steps.cleaning.patterns import Extract
from prepline.steps.cleaning.shaping import Derive, Drop
from prepline.steps.cleaning.units import ConvertUnits
from prepline.steps.formulas.formula import col, where

_PHONE = re.compile(r"\+[\d ]{8,}")
_SORTS = {
    "plain": "Numbers",
    "money": "Amounts of money",
    "percent": "Percentages",
    "unit": "Measurements",
    "duration": "Lengths of time",
    "clock": "Times of day",
}
_CALENDAR = {"years": 365.25, "months": 365.25 / 12, "weeks": 7.0, "days": 1.0}
# Terms in the calendar's units, from long to short, as in "2 years 3 months" and "P2Y3M".
_SPAN = r"(?i)^\s*P?{}\s*$".format(
    "".join(
        rf"(?:([0-9]+) ?(?:{names})s?,? ?(?:and )?)?"
        for names in ("year|yr|y", "month|mo|m", "week|wk|w", "day|d")
    )
)


def is_plain(cells: Cells) -> bool:
    """Whether every text is a number that needs no parser."""
    return all(PLAIN_NUMBER.fullmatch(text.strip()) for text in cells.counts)


def are_codes(cells: Cells, has_blanks: bool) -> bool:
    """Whether digits name something, as postal codes and telephone numbers do, and measure nothing."""
    digits = [text.strip() for text in cells.some if text.strip().isdigit()]
    if sum(bool(_PHONE.fullmatch(text)) for text in cells.some) > 0.9 * len(cells.some):
        return True
    if len(digits) <= len(cells.some) / 2:
        return False
    padded = sum(len(text) > 15 or (text[0] == "0" and len(text) > 1) for text in digits)
    if len(set(map(len, digits))) == 1 and (padded or (len(digits[0]) >= 5 and not has_blanks)):
        return True
    # The last are a few whole numbers that someone chose to hold as text.
    return padded > FEW / 2 * len(digits) or (len(digits) == len(cells.some) <= 20 and not has_blanks)


def as_numbers(cells: Cells) -> list[Step]:
    """The steps that read a column by the decimal mark and the unit of most of its rows."""
    name, seen = cells.name, survey_numbers(cells.some)
    if seen.share < 0.7:
        return []
    why = f"{_SORTS[seen.sort]} inside text."
    options: dict[str, Any] = {}
    if seen.doubt and not seen.proofs:
        options["decimal"] = "."
        why += f' No value proves the decimal mark: check that it is "." in {listed([seen.doubt])}.'
    elif mark := _usual_mark(cells):
        options["decimal"] = mark
    steps: list[Step] = [ParseNumber(name, why=why, **options)]
    if TWO_PARTS in seen.units:
        clock = _clock(cells)
        parts = "hours and minutes" if clock == "h:m" else "minutes and seconds"
        steps.append(ParseNumber(name, clock=clock, why=f"{why} 1:30 is read as {parts}.", **options))
    units = sorted(seen.units, key=lambda unit: (-seen.units[unit], unit))
    if units[0]:
        steps.append(ConvertUnits(name, to=units[0], why=f"{why} Their units differ.", **options))
    if units[0] not in (DURATION, TWO_PARTS, TIME_OF_DAY):
        steps.append(ParseNumber(name, unit=units[0], why=why, **options))
    if len(units) == 2 and not units[0] and len(units[1]) > 1 and seen.units[units[1]] > FEW * seen.units[""]:
        steps.append(ParseNumber(name, unit=units[1], why=f"{why} Many leave the unit out.", **options))
    words = [text for text in cells.some if split(text) is None]
    if len(cells.some) - len(words) >= 10:
        # A word or two may stand in many rows, as "Varies" does among sizes.
        return cells.best_reader(steps, 0.3 if 0 < len(words) <= 3 and len(units) <= 3 else FEW)
    is_scale = bool(words) and (len(cells.some) - len(words) < 3 or scale_order(list(cells.counts)))
    return [] if is_scale else cells.best_reader(steps, FEW / 2)


def as_lower_bounds(cells: Cells) -> list[Step]:
    """The steps for counts such as "1,200+", where there are too many of them to be a scale."""
    if len(cells.counts) <= 30 or sum(text.endswith("+") for text in cells.some) < FEW * len(cells.some):
        return []
    why = "A count with a plus is taken at its lower bound."
    return cells.after(Extract(cells.name, pattern=r"^(.*?)\+?$", unreadable="missing", why=why), as_numbers)


def as_plain_numbers(cells: Cells) -> list[Step]:
    """The same for plain numbers, by a step that every engine runs."""
    return [Cast(cells.name, to="number", why="Numbers inside text.")] if is_plain(cells) else []


def _usual_mark(cells: Cells) -> str | None:
    """The decimal mark that the most rows prove."""
    votes: Counter[str] = Counter()
    for text, count in cells.some.items():
        votes.update(dict.fromkeys(survey_numbers([text]).proofs, count))
    return max(sorted(votes, reverse=True), key=votes.__getitem__, default=None)


def _clock(cells: Cells) -> Clock:
    """What a time of two parts means. Beside 1:02:10, 59:30 is minutes and seconds, since that is nearer."""
    sizes: dict[str, list[float]] = {TWO_PARTS: [], DURATION: []}
    for written in filter(None, map(split, cells.some)):
        if written.unit in sizes:
            sizes[written.unit].append(float(written.digits))
    if not sizes[DURATION]:
        return "h:m"
    return "m:s" if np.median(sizes[TWO_PARTS]) * 60**0.5 > np.median(sizes[DURATION]) / 2 else "h:m"


def as_calendar_spans(cells: Cells) -> list[Step]:
    """The steps that read lengths of time in years, months, weeks and days."""
    found = [match for text in cells.some if len(text) < 80 and (match := re.match(_SPAN, text, re.ASCII))]
    read = [match.string for match in found if any(match.groups())]
    if len(read) < max(3, (1 - FEW) * len(cells.some)):
        return []
    name, why = cells.name, "Lengths of time inside text, made days."
    parts = {f"{name}_in_{unit}": days for unit, days in _CALENDAR.items()}
    first, *others = (col(part).fill(0) * days for part, days in parts.items())
    known = [~col(part).is_missing() for part in parts]
    total = where(known[0] | known[1] | known[2] | known[3], sum(others, first), None)
    return [
        Extract(
            name, pattern=_SPAN, into=[f"in_{unit}" for unit in _CALENDAR], unreadable="missing", why=why
        ),
        Cast(list(parts), to="number", why=why),
        Derive({name: total}, why=why),
        Drop(list(parts), why=why),
    ]
