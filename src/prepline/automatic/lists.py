"""Find the lists in cells, however they are written, and give the numbers of vectors and coordinate pairs."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from prepline.algorithms.values import PLAIN_NUMBER
from prepline.automatic.cells import FEW, Cells
from prepline.automatic.draft import Draft, View
from prepline.automatic.scales import scale_order
from prepline.errors import PreplineWarning, quote
from prepline.program import LIST
from prepline.program.primitives.patterns import MAX_PARTS
from prepline.steps.base import Step
from prepline.steps.categories.lists import MAX_POSITIONS, Unpack
from prepline.steps.cleaning.casting import Cast
from prepline.steps.cleaning.patterns import Extract

# What lies between a pair of brackets. The gaps are for the quotes at its ends.
_INSIDE = r"(?s)^\s*[A-Za-z]*[\[({{]\s*{0}(.*?){0},?\s*[\])}}]\s*$"
_BRACKETED = re.compile(r"(?s)\s*(?:\[.*\]|\{[^:]*\}|[A-Za-z]*\(.*\))\s*")
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_OPEN, _BETWEEN, _CLOSE = r"^\s*(?:[A-Za-z]*\s?[\[({])?\s*", r"[\s,;|]+", r"\s*[\])}]?\s*$"
_VECTOR = re.compile(f"{_OPEN}({_NUMBER}(?:{_BETWEEN}{_NUMBER})+){_CLOSE}")
# A run of signs that is no part of a word, with the quotes around it.
_MARK = re.compile(r"""['"]\s*,\s*['"]|' '|[^\w\s.'"’()\[\]-]+|\n""")
BRACKETS = "Lists inside brackets. A cell without them holds no items."
_NUMBERS = "A vector or a pair of coordinates: each place is a number."


def as_vectors(cells: Cells) -> list[Step]:
    """The steps for texts that each hold the same count of numbers, such as "(40.7, -74.0)"."""
    found = [
        match[1] for text in list(cells.some)[:100] if len(text) < 10**5 and (match := _VECTOR.match(text))
    ]
    vectors = [re.split(_BETWEEN, text) for text in found]
    if not (size := _vector_size(vectors, min(100, len(cells.some)))):
        return []
    if scale_order(list(cells.counts)):
        return []  # Intervals, such as [0, 10).
    if found[0] in cells.some and not any("." in text for text in found):
        return []  # Bare groups of digits are as likely a telephone number, or a list of ids.
    name = cells.name
    if size > MAX_PARTS:
        marks = Counter(re.findall(r"[,;|]", found[0]))
        return [*as_bare_lists(cells), _unpacked(name, size, max(marks, key=marks.__getitem__, default=" "))]
    pattern = _OPEN + _BETWEEN.join([f"({_NUMBER})"] * size) + _CLOSE
    into = [str(place) for place in range(size)]
    return [
        Extract(name, pattern=pattern, into=into, unreadable="missing", why=_NUMBERS),
        Cast([f"{name}_{place}" for place in into], to="number", why=_NUMBERS),
    ]


def as_bare_lists(cells: Cells) -> list[Step]:
    """The step that takes the brackets off lists that were written as Python, JSON or SQL writes them."""
    bracketed = [text for text in cells.some if _BRACKETED.fullmatch(text)]
    several = any("," in text or "' '" in text for text in bracketed)
    if len(bracketed) < (1 - FEW) * len(cells.some) or not several or scale_order(list(cells.counts)):
        return []
    # Python changes the quotes of an item with an apostrophe. Then no one separator holds them, so they stay on.
    mixed = any(re.search(r"""', "|", '""", text) for text in cells.counts)
    pattern = _INSIDE.format("" if mixed else """['"]?""")
    return [Extract(cells.name, pattern=pattern, unreadable="missing", why=BRACKETS)]


def unpack_vectors(draft: Draft, view: View) -> bool:
    """Give each place of the real lists that are vectors a column. Returns whether there were any."""
    before = len(draft.recipe.steps)
    for name in view.of(LIST):
        vectors = view[name].drop_nulls().head(100).to_list()
        if size := _vector_size(vectors, len(vectors)):
            step = _unpacked(name, size, ",")
            if draft.runs(view, name, [step], "vectors"):
                draft.extend([step])
    return len(draft.recipe.steps) > before


def _unpacked(name: str, size: int, separator: str) -> Step:
    why = _NUMBERS
    if size > MAX_POSITIONS:
        why += f" Only the first {MAX_POSITIONS:,} of its {size:,} are used."
        warnings.warn(f"Column {quote(name)}: {why}", PreplineWarning, stacklevel=2)
    return Unpack(name, separator=separator, positions=min(size, MAX_POSITIONS), why=why)


def _vector_size(lists: Sequence[Sequence[str | None]], among: int) -> int:
    """The one length of nearly all the lists, if they hold numbers whose place matters; else 0."""
    size, count = (Counter(map(len, lists)).most_common(1) or [(0, 0)])[0]
    items = [item for each in lists for item in each if item is not None]
    if not items or count < (1 - FEW) * among or not all(map(PLAIN_NUMBER.fullmatch, items)):
        return 0
    # Ids recur, but never within one list.
    ids = all(map(str.isdigit, items)) and all(len(set(each)) == len(each) for each in lists)
    return 0 if ids and len(set(items)) <= len(items) / 4 else size


def are_amounts(column: pl.Series, separator: str) -> bool:
    """Whether all the items of a column's lists are numbers."""
    lists = column.str.split(separator) if column.dtype == pl.String else column
    items = lists.explode(empty_as_null=False, keep_nulls=False).drop_nulls().str.strip_chars()
    return len(items) > 0 and bool(items.cast(pl.Float64, strict=False).is_finite().fill_null(False).all())


def separator(texts: list[str], bracketed: bool) -> str | None:
    """The mark between the items of lists: short items that recur in other company and other places."""
    seen = Counter(mark for text in texts for mark in set(_MARK.findall(text[:1000])))
    marks = sorted(seen, key=lambda mark: (-seen[mark], mark))[:4]
    if bracketed:
        # Items that kept their quotes are split at the bare comma.
        quoted = all(text[0] in "'\"" for text in texts)
        return "," if quoted else next((mark for mark in marks if "," in mark or mark == "' '"), ",")
    for mark in sorted(marks, key=lambda mark: mark == ","):  # An item may hold a comma of its own.
        cells = [[item.strip() for item in text.split(mark)] for text in texts]
        items = Counter(item for cell in cells for item in cell)
        several = [cell for cell in cells if len(cell) > 1]
        if len(several) < max(4, 0.3 * len(cells)):
            continue
        varied = len(set(map(len, cells))) > 1
        if varied and mark in "|;," and all(map(PLAIN_NUMBER.fullmatch, items)):
            return mark
        # Other signs also join the fixed parts of a date, a route or a path.
        if len(items) > 0.7 * items.total() or not (varied or mark in "|;,"):
            continue
        firsts, laters = {cell[0] for cell in several}, {item for cell in several for item in cell[1:]}
        short = np.mean([len(re.findall(r"\S+", item)) for item in items]) <= 3.5
        if short and len(firsts & laters) >= 0.25 * len(firsts):
            return mark
    return None
