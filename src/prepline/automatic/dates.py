"""Find the dates that are inside text."""

from __future__ import annotations

import datetime as dt
import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from prepline.algorithms.notation.dates import DateReader
from prepline.automatic.cells import FEW, Cells
from prepline.automatic.screening import name_words
from prepline.steps.base import Step
from prepline.steps.cleaning.date_formats import EARLIEST_YEAR, survey_dates
from prepline.steps.cleaning.parsing import ParseDate
from prepline.steps.cleaning.patterns import Extract

_NUMERIC = re.compile(r"\s*(\d\d?)[/.-](\d\d?)[/.-]\d\d")
_LETTERS = r"^(.*[0-9]:[0-9][0-9](?: ?[AaPp][Mm])?)(?: \(?[A-Z][A-Za-z]{1,3}T?\)?)?\s*$"
_BIRTH = {"birth", "birthday", "birthdate", "born", "dob"}
# Evidence in fewer rows than this may be absent from a fold, so the recipe states what it proved.
_SCARCE = 20


def as_dates(cells: Cells) -> list[Step]:
    """The step that reads a column in the formats of most of its rows."""
    name, some = cells.name, cells.some
    if sum(map(str.isdigit, some)) > len(some) / 2 and not re.search("date|day|time", name, re.IGNORECASE):
        return []
    # A number above 12 in the first or the second place proves the order of day and month.
    places = {text: _place_of_day(text) for text in some}
    proofs = Counter[int]()
    for text, place in places.items():
        proofs[place] += some[text]
    rarer = min((1, 2), key=proofs.__getitem__)
    strays = 0 < proofs[rarer] <= FEW * proofs[3 - rarer]
    seen = survey_dates({text: n for text, n in some.items() if not strays or places[text] != rarer})
    if seen.share < 0.9 or not seen.formats:
        return []
    step = ParseDate(name, why="Dates inside text.")
    if (year := _earliest_year(name, some, seen.formats)) != EARLIEST_YEAR:
        step = step.replace(earliest_year=year, why=f"{step.why} Years of two digits are from {year} on.")
    stated = step.replace(format=list(seen.formats))
    steps = [stated, step] if strays or 0 < proofs[1] + proofs[2] < _SCARCE else [step, stated]
    if None in seen.offsets and len(seen.offsets) > 1:
        zone = seen._replace(offsets=seen.offsets - {None}).zone()
        steps = [
            stated.replace(zone=zone, why=f"{step.why} A time without an offset is taken to be in {zone}.")
        ]
    return cells.best_reader(steps, 2 * FEW)


def as_local_times(cells: Cells) -> list[Step]:
    """The steps for times whose zone letters name no one offset, as IST does. They are read as the clock showed."""
    if sum(len(text) < 80 and bool(re.match(_LETTERS, text)) for text in cells.some) < len(cells.some) / 2:
        return []
    why = "The zone letters do not settle an offset, so the times are read as local ones."
    return cells.after(Extract(cells.name, pattern=_LETTERS, unreadable="missing", why=why), as_dates)


def _place_of_day(text: str) -> int:
    head = _NUMERIC.match(text)
    return 0 if not head else 1 if int(head[1]) > 12 else 2 if int(head[2]) > 12 else 0


def _earliest_year(name: str, texts: Mapping[str, int], formats: Sequence[str]) -> int:
    """Where the century of two-digit years starts: in their widest gap, and so that no birth is yet to come."""
    reader = DateReader(formats, "", EARLIEST_YEAR)
    found = [match.groupdict().get("y") for match in map(reader.match, texts) if match]
    if not (years := sorted({EARLIEST_YEAR + (int(y) - EARLIEST_YEAR) % 100 for y in found if y})):
        return EARLIEST_YEAR
    gaps = np.diff([*years, years[0] + 100])
    earliest, widest = EARLIEST_YEAR, int(np.argmax(gaps))
    if gaps[widest] > 2 * gaps[-1]:
        earliest = 1900 + (years[widest] + int(gaps[widest] + 1) // 2) % 100
    latest, today = max(earliest + (year - earliest) % 100 for year in years), dt.date.today().year
    return today - 99 if latest > today and name_words(name) & _BIRTH else earliest
