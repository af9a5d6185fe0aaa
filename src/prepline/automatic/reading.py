"""Find the numbers, dates and spellings that are inside text."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from collections.abc import Mapping
from typing import Any

import polars as pl

from prepline.algorithms.values import BLANKS, PLAIN_NUMBER
from prepline.automatic.draft import works
from prepline.errors import PreplineWarning, listed, quote
from prepline.steps.base import Step
from prepline.steps.cleaning.date_formats import survey_dates
from prepline.steps.cleaning.number_formats import survey_numbers
from prepline.steps.cleaning.parsing import ParseDate, ParseNumber
from prepline.steps.cleaning.patterns import Extract
from prepline.steps.cleaning.spelling import CleanCategories
from prepline.steps.cleaning.units import ConvertUnits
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
_SURVEYED = 600
_PHONE = re.compile(r"\+[\d ]{8,}")
_NUMERIC_DATE = r"^\s*(\d\d?)[/.-](\d\d?)[/.-]\d\d"
# Texts that seldom recur, with a part that does.
_PARTS = {
    r"^\s*[^@\s]+@([^@\s]+\.[^@\s]+)\s*$": "E-mail addresses: the domain is what recurs.",
    r"^\s*https?://(?:www\.)?([^/:?#\s]+)\S*\s*$": "Web addresses: the site is what recurs.",
    r"^\s*\d\d?[/.-]\d\d?[/.-](\d{4})\b": "Dates whose order of day and month is not proved: only the year is sure.",
}
# Evidence in fewer rows than this may be absent from a fold, so the recipe states what it proved.
_SCARCE = 20
_UNREADABLE = "A few are unreadable, and are taken as missing."
_SORTS = {
    "plain": "Numbers",
    "money": "Amounts of money",
    "percent": "Percentages",
    "unit": "Measurements",
    "duration": "Lengths of time",
    "clock": "Times of day",
}


def level_counts(texts: pl.Series) -> dict[str, int]:
    """How many rows hold each text, commonest first."""
    counts = texts.drop_nulls().alias("text").value_counts().sort("count", "text", descending=[True, False])
    return dict(zip(counts["text"].to_list(), counts["count"].to_list(), strict=True))


def read_text(name: str, texts: pl.Series, parse: bool, is_target: bool = False) -> list[Step]:
    """The steps that make a text column what it really is. Without `parse`, only spellings of missing."""
    counts = level_counts(texts)
    short = [text for text in counts if len(text) < 16]
    blanks = [text for text in short if text.strip().lower() in _NO_VALUE]
    rest = {text: count for text, count in counts.items() if text not in blanks} if blanks else counts
    if parse and rest and (steps := _as_dates(name, rest) or _as_numbers(name, rest, blanks)):
        if isinstance(steps[0], MarkMissing):
            return steps
        return [*(_marks(name, blanks) if is_target else [_usual_marks(name, blanks)]), *steps]
    blanks = [text for text in blanks if text.strip().lower() in _MISSING]
    if sum(bool(re.fullmatch("[A-Z]{2}", text)) for text in short) > 0.9 * len(counts) > 2:
        blanks = [text for text in blanks if text != "NA"]  # One two-letter code among others.
    if not parse or not rest:
        return _marks(name, blanks)
    parts = [] if is_target else _as_parts(name, rest)
    return [*_marks(name, blanks), *(parts or _as_categories(name, rest, mend_slips=not is_target))]


def _marks(name: str, blanks: list[str]) -> list[Step]:
    return (
        [MarkMissing(name, sorted(blanks), why=f"{listed(sorted(blanks))} means missing.")] if blanks else []
    )


def _usual_marks(name: str, blanks: list[str]) -> Step:
    """People type these where they have no number or date, so new rows may hold one that training did not."""
    usual = {"?", "-", "--", "unknown", "Unknown", "none", "None", "TBD"}
    return MarkMissing(name, sorted(usual.union(blanks)), why="Among numbers and dates, these mean missing.")


def _some(counts: Mapping[str, int]) -> list[str]:
    """Texts from across the range of frequencies and spellings."""
    return list(counts)[:: -(-len(counts) // _SURVEYED)]


def _as_dates(name: str, counts: Mapping[str, int]) -> list[Step]:
    some = _some(counts)
    if sum(map(str.isdigit, some)) > len(some) / 2 and not re.search("date|day|time", name, re.IGNORECASE):
        return []
    seen = survey_dates({text: counts[text] for text in some})
    if seen.share < 0.9 or not seen.formats:
        return []
    why = "Dates inside text." + f" {_UNREADABLE}" * (seen.share < 1)
    step = ParseDate(name, unreadable="reject" if seen.share == 1 else "missing", why=why)
    heads = [(re.match(_NUMERIC_DATE, text), counts[text]) for text in some]
    proofs = sum(count for head, count in heads if head and max(map(int, head.groups())) > 12)
    stated = [step.replace(format=list(seen.formats))] if 0 < proofs < _SCARCE else []
    found = _first_that_reads([*stated, step], name, some, counts)
    return [found] if found else []


def _first_that_reads(
    steps: list[Step], name: str, some: list[str], counts: Mapping[str, int]
) -> Step | None:
    """The first step that reads the surveyed texts. It lets pass the few others that it cannot read."""
    for step in steps:
        if not works([step], name, some):
            continue
        if len(some) == len(counts) or works([step], name, list(counts)):
            return step
        lenient = step.replace(unreadable="missing", why=f"{step.why} {_UNREADABLE}")
        if works([lenient], name, list(counts)):
            warnings.warn(f"Column {quote(name)}: {lenient.why}", PreplineWarning, stacklevel=2)
            return lenient
    return None


def _as_parts(name: str, counts: Mapping[str, int]) -> list[Step]:
    if len(counts) < max(20, sum(counts.values()) / 2):
        return []
    some = _some(counts)
    for pattern, why in _PARTS.items():
        parts = [found[1] for text in some if len(text) < 2000 and (found := re.match(pattern, text))]
        if len(parts) >= 0.9 * len(some) and len(set(parts)) > 1:
            return [Extract(name, pattern=pattern, unreadable="missing", why=why)]
    return []


def _as_numbers(name: str, counts: Mapping[str, int], blanks: list[str]) -> list[Step]:
    some = _some(counts)
    seen = survey_numbers({text: counts[text] for text in some})
    digits = [text.strip() for text in some if text.strip().isdigit()]
    codes = any(len(text) > 15 or (text[0] == "0" and len(text) > 1) for text in digits)
    # Digits of one length, as in ZIP codes, that someone chose to hold as text.
    codes |= not blanks and len(set(map(len, digits))) == 1 and len(digits[0]) >= 5
    if seen.share < 0.7 or (codes and len(digits) > len(some) / 2):
        return []
    if sum(bool(_PHONE.fullmatch(text)) for text in some) > 0.9 * len(some):
        return []
    plain = all(PLAIN_NUMBER.fullmatch(text.strip()) for text in counts)
    if plain and len(digits) == len(some) <= 20 and not blanks:
        return []  # A few whole numbers that someone chose to hold as text.
    if plain and blanks:
        return _marks(name, blanks)
    strays = [text for text in some if not survey_numbers([text]).share] if seen.share < 1 else []
    if strays and (len(some) - len(strays) < 10 or (seen.share < 0.95 and len(strays) > 3)):
        return []
    why = f"{_SORTS[seen.sort]} inside text."
    options: dict[str, str] = {}
    if seen.doubt and not seen.proofs:
        options["decimal"] = "."
        why += f' No value proves the decimal mark: check that it is "." in {listed([seen.doubt])}.'
    elif seen.doubt and len(seen.proofs) == 1:
        (options["decimal"],) = seen.proofs
    if strays:
        options["unreadable"] = "missing"
        why += f" Other values, such as {listed(strays[:3])}, are taken as missing."
    unit = max(sorted(seen.units), key=lambda unit: (bool(unit), seen.units[unit]))
    steps: list[Step] = [
        ParseNumber(name, why=why, **options),  # type: ignore[arg-type]
        ParseNumber(name, clock="h:m", why=f"{why} 1:30 is read as hours and minutes.", **options),  # type: ignore[arg-type]
        *([ConvertUnits(name, to=unit, why=f"{why} Their units differ.", **options)] if unit else []),  # type: ignore[arg-type]
    ]
    if not (step := _first_that_reads(steps, name, some, counts)):
        return []
    if any(character.isdigit() for text in strays for character in text):
        warnings.warn(f"Column {quote(name)}: {why}", PreplineWarning, stacklevel=2)
    return [step]


def _as_categories(name: str, counts: Mapping[str, int], mend_slips: bool) -> list[Step]:
    if len(counts) > 20_000 or sum(len(text) for text in counts) > 60 * len(counts):
        return []
    tidy: Counter[str] = Counter()
    for text, count in counts.items():
        tidy[" ".join(text.casefold().split())] += count
    # Where case alone tells most levels apart, as with a and A in short codes, it is no slip.
    if len(tidy) < len(counts) and max(map(len, tidy)) <= 2 and all(text == text.strip() for text in counts):
        return []
    stops: dict[Any, Any] = {text: text[:-1] for text in tidy if text.endswith(".") and text[:-1] in tidy}
    typos = mend_slips and len(tidy) <= 2000 and _has_typos(tidy)
    if len(tidy) == len(counts) and not stops and not typos:
        return []
    why = "Some levels are spelt in several ways" + (", or misspelt." if typos else ".")
    return [CleanCategories(name, mapping=stops or None, fuzzy=typos, why=why)]


def _has_typos(counts: Counter[str]) -> bool:
    """Whether several rare spellings are one slip away from a level that is far more common."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    common = [text for text, count in counts.items() if count >= 20 and len(text) >= 6]
    rare = [text for text, count in counts.items() if count <= 3 and not re.search(r"\d", text)]
    near = (process.extractOne(text, common, scorer=OSA.distance, score_cutoff=1) for text in rare)
    return sum(found is not None for found in near) >= 2
