"""Find what is no feature: ids, constants, leaks, and codes that stand for missing."""

from __future__ import annotations

import re
import warnings

import numpy as np
import polars as pl

from prepline.algorithms.evidence import gives_away
from prepline.algorithms.values import number_text
from prepline.automatic.draft import Draft, View
from prepline.errors import PreplineWarning, listed
from prepline.program import BOOLEAN, BYTES, CATEGORY, DATE, LIST, NUMBER
from prepline.steps.cleaning.shaping import Drop
from prepline.steps.missing_values.marking import MarkMissing
from prepline.tables.frame import Frame

_WORDS = r"\p{L}\S*\s+\S|\S\s+\S*\p{L}"
_ID_WORDS = {"id", "uid", "unnamed"}
_SERIAL_WORDS = {"key", "index", "idx", "no", "number", "row"}


def name_words(name: str) -> set[str]:
    """The words of a column's name, however they are joined."""
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


def is_whole(x: np.ndarray) -> bool:
    """Whether there are values, and all are whole numbers."""
    return bool(len(x)) and bool((x == np.floor(x)).all())


def drop_objects(draft: Draft, source: object) -> None:
    """Drop the columns of nested objects, as JSON often has. No step reads them."""
    names = [name for name, dtype in draft.table.schema.items() if dtype == pl.Struct]
    if isinstance(source, Frame):  # The sample holds Python objects as text.
        for name in source.names:
            cells = source.column(name)
            if isinstance(cells, np.ndarray) and cells.dtype == np.dtype(object) and dict in map(type, cells):
                names.append(name)
    if names := [name for name in names if name not in (draft.recipe.target, *draft.recipe.roles.columns)]:
        why = f"Dropped, as they hold nested objects: {listed(names)}. Flatten them to use their fields."
        warnings.warn(why, PreplineWarning, stacklevel=3)
        draft.add(Drop, names, why)


def drop_useless(draft: Draft, view: View) -> set[str]:
    """Drop the columns that cannot help on new rows, unless that would leave none. Returns them."""
    constant = [name for name in view.kinds if view[name].n_unique() == 1]
    ids = [name for name in view.kinds if _is_id(view, name)]
    opaque = view.of(BYTES, LIST) if draft.portable else view.of(BYTES)
    if len({*constant, *ids, *opaque}) == len(view.kinds):
        return set()
    draft.add(Drop, constant, f"Dropped, as all rows have the same value or none: {listed(constant)}.")
    draft.add(
        Drop,
        ids,
        f"Dropped, as each row has its own value: {listed(ids)}. List one in ids to pass it through.",
    )
    opaque = [name for name in opaque if name not in constant]
    draft.add(Drop, opaque, f"Dropped, as only a step of your choice can read them: {listed(opaque)}.")
    return {*constant, *ids, *opaque}


def _is_id(view: View, name: str) -> bool:
    values = view[name].drop_nulls()
    if (
        len(values) < 20
        or view.kinds[name] not in (NUMBER, CATEGORY)
        or values.n_unique() < 0.98 * len(values)
    ):
        return False
    if view.kinds[name] == CATEGORY:
        return bool(values.head(1000).str.contains(_WORDS).mean() < 0.2)  # type: ignore[operator]
    x = values.to_numpy()
    if not is_whole(x) or (x.min() >= 1500 and x.max() <= 2200):
        return False
    counts_rows = x.max() - x.min() < 1.02 * len(x) or (
        len(x) >= 100 and (np.diff(x) > 0).all() and x.max() < 20 * len(x)
    )
    words = name_words(name)
    if words & _ID_WORDS or (words and words <= _SERIAL_WORDS) or (counts_rows and (np.diff(x) > 0).all()):
        return True
    # A rank also counts the rows, and a "number of visits" may differ in each. The target tells them from ids.
    if not counts_rows and ("of" in words or not words & _SERIAL_WORDS):
        return False
    return view.target is None or view.evidence.correlation(view.numbers(name)) * len(x) < 11


def drop_leaks(draft: Draft, view: View) -> list[str]:
    """Drop the columns that give the target away, and say so loudly. Returns them."""
    if view.target is None:
        return []
    leaks = [
        name
        for name in view.of(NUMBER, BOOLEAN, DATE, CATEGORY)
        if gives_away(
            view[name] if view.kinds[name] == CATEGORY else view.numbers(name),
            view.target,
            view.classes,
            groups=view.groups,
        )
    ]
    if not leaks:
        return []
    kept = len(leaks) == len(view.kinds)
    why = f"LEAK: {listed(leaks)} {'gives' if len(leaks) == 1 else 'each give'} the target away outright"
    why += (
        ", but is all there is." if kept else ". Dropped: keep one only if it is known before the target is."
    )
    warnings.warn(why, PreplineWarning, stacklevel=4)
    draft.add(Drop, [] if kept else leaks, why)
    return [] if kept else leaks


def mark_sentinels(draft: Draft, view: View, dropped: set[str]) -> None:
    """Mark the codes, such as 999 and -1, that stand apart from a column's real values."""
    for name in view.of(NUMBER):
        if name not in dropped and (codes := _sentinels(view[name].drop_nulls())):
            why = (
                f"{', '.join(map(number_text, codes))} stands apart from the real values: a code for missing."
            )
            draft.add(MarkMissing, name, why, values=[int(code) for code in codes])


def _sentinels(series: pl.Series) -> list[float]:
    if series.is_empty() or not any(_looks_like_code(end) for end in (series.min(), series.max())):
        return []
    values, counts = np.unique(series.to_numpy(), return_counts=True)
    low, high = 0, len(values)
    while high - low > 3 and values[high - 1] > 0 and _looks_like_code(values[high - 1]):
        high -= 1
    while high - low > 3 and values[low] < 0 and _looks_like_code(values[low]):
        low += 1
    real, held = values[low:high], counts[low:high]
    span = real[-1] - real[0]
    if np.mean(real % 10 == 9) > 0.5:  # Among prices such as 19 and 49, 999 is one more.
        values, counts = values[:high], counts[:high]
    # A real extreme is rare, and not far beyond its neighbour. A code is repeated, or absurdly far out.
    return [
        value
        for value, count in zip(values.tolist(), counts.tolist(), strict=True)
        if (gap := max(value - real[-1], real[0] - value)) > 0
        and (
            gap > (10 * span if count == 1 else span)
            or (count >= 5 and count > 4 * np.median(held[-5:] if value > 0 else held[:5]) and gap > span / 4)
            or (value < 0 <= real[0] and len(real) > 10 and _is_apart(value, count, real, held))
        )
    ]


def _is_apart(code: float, count: int, real: np.ndarray, held: np.ndarray) -> bool:
    """A negative code below values that never are: it is not just the next step down."""
    return code < -1 or real[0] >= 1 or not is_whole(real) or count > 2 * held[:2].max()


def _looks_like_code(value: object) -> bool:
    return bool(re.fullmatch(r"-1|-9+|-?9+[789]|-?8{3,}|-?7{3,}", number_text(value)))  # type: ignore[arg-type]
