"""Find the numbers, dates and spellings that are inside text."""

from __future__ import annotations

import re

import polars as pl

from prepline.algorithms.values import BLANKS
from prepline.automatic import amounts, dates, lists
from prepline.automatic.cells import Cells, level_counts
from prepline.automatic.engines import Engines
from prepline.automatic.scales import off_scale
from prepline.automatic.spelling import as_categories
from prepline.errors import listed
from prepline.steps.base import Step
from prepline.steps.cleaning.patterns import Extract
from prepline.steps.missing_values.marking import MarkMissing

_MISSING = BLANKS | {"?", "#n/a", "<na>", "missing", "(blank)", "\\n", "n.a.", "nat"}
# Among categories these may be real answers, so they are missing only among numbers and dates.
_NO_VALUE = _MISSING | {
    "-",
    "--",
    "---",
    "—",
    ".",
    "none",
    "unknown",
    "not available",
    "tbd",
    "#div/0!",
    "#value!",
}
# Texts that seldom recur, with a part that does.
_PARTS = {
    r"^\s*[^@\s]+@([^@\s]+\.[^@\s]+)\s*$": "E-mail addresses: the domain is what recurs.",
    r"^\s*https?://(?:www\.)?([^/:?#\s]+)\S*\s*$": "Web addresses: the site is what recurs.",
    r"^\s*\d\d?[/.-]\d\d?[/.-](\d{4})\b": "Dates whose order of day and month is not proved: only the year is sure.",
}


def read_text(
    name: str, texts: pl.Series, engines: Engines, parse: bool, is_target: bool = False
) -> list[Step]:
    """The steps that make a text column what it really is, of those that the engines can run.

    Args:
        parse: False for declared categories or classes. Their levels are real, so only missing is marked.
    """
    counts = level_counts(texts)
    short = [text for text in counts if len(text) < 16]
    blanks = [text for text in short if text.strip().lower() in _NO_VALUE]
    rest = {text: count for text, count in counts.items() if text not in blanks} if blanks else counts
    absent = [text for text in blanks if text.strip().lower() in _MISSING]
    if sum(bool(re.fullmatch("[A-Z]{2}", text)) for text in short) > 0.9 * len(counts) > 2:
        absent = [text for text in absent if text != "NA"]  # One two-letter code among others.
    if not parse or not rest:
        return _marks(name, absent)
    cells = Cells(name, rest)
    sample = pl.Series(name, list(cells.some))
    steps, held = dates.as_dates(cells) or dates.as_local_times(cells), "dates"
    if not steps and not amounts.are_codes(cells, bool(blanks)):
        if blanks and amounts.is_plain(cells):
            return _marks(name, blanks)
        held = "numbers"
        steps = (
            amounts.as_lower_bounds(cells) or amounts.as_numbers(cells) or amounts.as_calendar_spans(cells)
        )
        if steps and not engines.run(steps, sample):
            steps = amounts.as_plain_numbers(cells) or steps
    if not steps and not is_target:
        steps, held = lists.as_vectors(cells), "vectors"
    if steps and engines.run(steps, sample, f"{held} inside text"):
        return [*(_marks(name, blanks) if is_target else [_usual_marks(name, blanks)]), *steps]
    parts = [] if is_target else lists.as_bare_lists(cells) or _as_parts(cells)
    for steps in (parts, as_categories(cells, mend_slips=not is_target)):
        if steps and engines.run(steps, sample):
            return [*_marks(name, absent), *steps]
    if not is_target and (strays := off_scale(rest)):
        why = (
            f"Taken as missing, as they are rare and no part of the column's ordered scale: {listed(strays)}."
        )
        return [*_marks(name, absent), MarkMissing(name, strays, why=why)]
    return _marks(name, absent)


def _marks(name: str, blanks: list[str]) -> list[Step]:
    return (
        [MarkMissing(name, sorted(blanks), why=f"{listed(sorted(blanks))} means missing.")] if blanks else []
    )


def _usual_marks(name: str, blanks: list[str]) -> Step:
    """People type these where they have no number or date, so new rows may hold one that training did not."""
    usual = {"?", "-", "--", "unknown", "Unknown", "none", "None", "TBD"}
    return MarkMissing(name, sorted(usual.union(blanks)), why="Among numbers and dates, these mean missing.")


def _as_parts(cells: Cells) -> list[Step]:
    if len(cells.counts) < max(20, cells.rows / 2):
        return []
    some = cells.some
    for pattern, why in _PARTS.items():
        parts = [found[1] for text in some if len(text) < 2000 and (found := re.match(pattern, text))]
        if len(parts) >= 0.9 * len(some) and len(set(parts)) > 1:
            return [Extract(cells.name, pattern=pattern, unreadable="missing", why=why)]
    return []
