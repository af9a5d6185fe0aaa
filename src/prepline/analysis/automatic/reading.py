"""Find the numbers, dates and spellings that are inside text."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from collections.abc import Mapping

import polars as pl

from prepline.analysis.automatic.draft import works
from prepline.errors import PreplineWarning, listed, quote
from prepline.program.kinds import BLANKS, PLAIN_NUMBER
from prepline.steps.base import Step
from prepline.steps.date_formats import survey_dates
from prepline.steps.missing import MarkMissing
from prepline.steps.number_formats import survey_numbers
from prepline.steps.parsing import ParseDate, ParseNumber
from prepline.steps.spelling import CleanCategories
from prepline.steps.units import ConvertUnits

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
    if parse and rest and (steps := _as_dates(name, rest, blanks) or _as_numbers(name, rest, blanks)):
        return steps
    blanks = [text for text in blanks if text.strip().lower() in _MISSING]
    if sum(bool(re.fullmatch("[A-Z]{2}", text)) for text in short) > 0.9 * len(counts) > 2 and (
        is_target or texts.has_nulls()
    ):
        blanks = [text for text in blanks if text != "NA"]  # One two-letter code among others.
    return [*_marks(name, blanks), *(_as_categories(name, rest) if parse else [])]


def _marks(name: str, blanks: list[str]) -> list[Step]:
    return (
        [MarkMissing(name, sorted(blanks), why=f"{listed(sorted(blanks))} means missing.")] if blanks else []
    )


def _some(counts: Mapping[str, int]) -> list[str]:
    """Texts from across the range of frequencies and spellings."""
    return list(counts)[:: -(-len(counts) // _SURVEYED)]


def _as_dates(name: str, counts: Mapping[str, int], blanks: list[str]) -> list[Step]:
    some = _some(counts)
    if sum(map(str.isdigit, some)) > len(some) / 2 and not re.search("date|day|time", name, re.IGNORECASE):
        return []
    seen = survey_dates({text: counts[text] for text in some})
    if seen.share < 0.9 or not seen.formats:
        return []
    why = "Dates inside text." + " A few are unreadable, and are taken as missing." * (seen.share < 1)
    step = ParseDate(name, unreadable="reject" if seen.share == 1 else "missing", why=why)
    return [*_marks(name, blanks), step] if works([step], name, some) else []


def _as_numbers(name: str, counts: Mapping[str, int], blanks: list[str]) -> list[Step]:
    some = _some(counts)
    seen = survey_numbers({text: counts[text] for text in some})
    digits = [text.strip() for text in some if text.strip().isdigit()]
    codes = any(len(text) > 15 or (text[0] == "0" and len(text) > 1) for text in digits)
    if seen.share < 0.7 or (codes and len(digits) > len(some) / 2):
        return []
    plain = all(PLAIN_NUMBER.fullmatch(text.strip()) for text in some)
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
    if strays:
        options["unreadable"] = "missing"
        why += f" Other values, such as {listed(strays[:3])}, are taken as missing."
    unit = max(sorted(seen.units), key=lambda unit: (bool(unit), seen.units[unit]))
    for step in (
        ParseNumber(name, why=why, **options),  # type: ignore[arg-type]
        ParseNumber(name, clock="h:m", why=f"{why} 1:30 is read as hours and minutes.", **options),  # type: ignore[arg-type]
        *([ConvertUnits(name, to=unit, why=f"{why} Their units differ.", **options)] if unit else []),  # type: ignore[arg-type]
    ):
        if works([step], name, some):
            if any(character.isdigit() for text in strays for character in text):
                warnings.warn(f"Column {quote(name)}: {why}", PreplineWarning, stacklevel=2)
            return [*_marks(name, blanks), step]
    return []


def _as_categories(name: str, counts: Mapping[str, int]) -> list[Step]:
    if len(counts) > 20_000 or sum(len(text) for text in counts) > 60 * len(counts):
        return []
    tidy: Counter[str] = Counter()
    for text, count in counts.items():
        tidy[" ".join(text.casefold().split())] += count
    # Where case alone tells most levels apart, as with a and A in short codes, it is no slip.
    if len(tidy) < len(counts) and max(map(len, tidy)) <= 2 and all(text == text.strip() for text in counts):
        return []
    stops = {text: text[:-1] for text in tidy if text.endswith(".") and text[:-1] in tidy}
    typos = len(tidy) <= 2000 and _has_typos(tidy)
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
