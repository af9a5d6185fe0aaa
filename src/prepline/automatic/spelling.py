"""Find the levels of a category that are one name, spelt in several ways."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

from prepline.automatic.cells import Cells
from prepline.steps.base import Step
from prepline.steps.cleaning.spelling import CleanCategories

# A shorter word may be a code or a grade, in which every letter counts.
_SHORTEST = 5


def as_categories(cells: Cells, mend_slips: bool) -> list[Step]:
    """The step that joins variants. It lists each slip, so that no level that comes later is joined unseen."""
    counts = cells.counts
    if len(counts) > 20_000 or sum(len(text) for text in counts) > 60 * len(counts):
        return []
    tidy: Counter[str] = Counter()
    for text, count in counts.items():
        tidy[" ".join(text.casefold().split())] += count
    # Where case alone tells most levels apart, as with a and A in short codes, it is no slip.
    if len(tidy) < len(counts) and max(map(len, tidy)) <= 2 and all(text == text.strip() for text in counts):
        return []
    stops: dict[Any, Any] = {text: text[:-1] for text in tidy if text.endswith(".") and text[:-1] in tidy}
    slips = _slips(tidy) if mend_slips and len(tidy) <= 2000 else {}
    if len(tidy) == len(counts) and not stops and not slips:
        return []
    why = "Some levels are spelt in several ways" + (", or misspelt." if slips else ".")
    return [CleanCategories(cells.name, mapping=(slips | stops) or None, why=why)]


def _slips(counts: Counter[str]) -> dict[str, str]:
    """The rare spellings that are one slip from exactly one common level, with that level."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    common = [text for text, count in counts.items() if count >= 20]
    rare = [text for text, count in counts.items() if count <= 3 and text.isascii()]
    uses = Counter(word for text in counts for word in set(text.split()))
    slips = {}
    for text in rare:
        near = process.extract(text, common, scorer=OSA.distance, score_cutoff=1, limit=2)
        if len(near) == 1 and _is_slip(text, near[0][0], uses):
            slips[text] = near[0][0]
    # Among many rare names, such as surnames, some lie near a common one by chance.
    return slips if len(slips) >= max(2, len(rare) / 2) else {}


def _is_slip(text: str, level: str, uses: Counter[str]) -> bool:
    """Whether a long word has two letters swapped, one doubled, or an inner one dropped or added.

    Another letter, or another ending, makes another name: Iceland and Ireland, Daniel and Daniela.
    """
    if text.replace(" ", "") == level.replace(" ", ""):
        return not re.search(r"\d", text)
    pairs = [pair for pair in zip(text.split(), level.split(), strict=False) if pair[0] != pair[1]]
    if len(pairs) != 1:
        return False
    wrong, right = pairs[0]
    if len(right) < _SHORTEST or not (wrong + right).isalpha() or uses[wrong] > 1:
        return False
    if len(wrong) == len(right):
        return sorted(wrong) == sorted(right)
    return (wrong[0], wrong[-1]) == (right[0], right[-1])
