"""Find what is no feature: ids, constants and leaks."""

from __future__ import annotations

import re
import warnings

import numpy as np
import polars as pl

from prepline.algorithms.evidence import Evidence, gives_away
from prepline.automatic import lists
from prepline.automatic.draft import Draft, View
from prepline.errors import PreplineWarning, listed
from prepline.program import BOOLEAN, BYTES, CATEGORY, DATE, LIST, NUMBER
from prepline.steps.categories.lists import MultiHot
from prepline.steps.cleaning.shaping import Drop
from prepline.tables.frame import Frame

_WORDS = r"\p{L}\S*\s+\S|\S\s+\S*\p{L}"
_ID_WORDS = {"id", "uid", "unnamed"}
_TIME_WORDS = {"t", "time", "year", "yr", "quarter", "month", "week", "day", "hour", "period"}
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
    opaque = view.of(BYTES) + [
        name for name in view.of(LIST) if not draft.runs(view, name, [MultiHot(name)], "lists")
    ]
    if len({*constant, *ids, *opaque}) == len(view.kinds):
        return set()
    draft.add(Drop, constant, f"Dropped, as all rows have the same value or none: {listed(constant)}.")
    draft.add(
        Drop,
        ids,
        f"Dropped, as each row has its own value: {listed(ids)}. List one in ids to pass it through.",
    )
    if telling := [name for name in ids if view.kinds[name] == NUMBER and _follows_target(view, name)]:
        why = f"Dropped as ids, though the target follows them: {listed(telling)}. If one is a time, give it as time=."
        warnings.warn(why, PreplineWarning, stacklevel=4)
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
        if lists.separator(values.head(1000).to_list(), False):
            return False
        return bool(values.head(1000).str.contains(_WORDS).mean() < 0.2)  # type: ignore[operator]
    x = values.to_numpy()
    if not is_whole(x) or (x.min() >= 1500 and x.max() <= 2200) or _is_calendar(view, name):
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
    return not _follows_target(view, name)


def _follows_target(view: View, name: str) -> bool:
    return (
        view.target is not None and view.evidence.correlation(view.numbers(name)) * view[name].count() >= 11
    )


def _all_numbers(view: View, name: str) -> bool:
    return not view[name].to_physical().cast(pl.Float64, strict=False).has_nulls()


def _is_calendar(view: View, name: str) -> bool:
    """Whether a column says when each row is. That is known in advance, however well the target follows it."""
    if view.is_time(name):
        return True
    if view.kinds[name] not in (NUMBER, DATE, CATEGORY) or not _all_numbers(view, name):
        return False
    x, words = view.numbers(name), name_words(name)
    if view.kinds[name] == DATE or (x.min() >= 1800 and x.max() <= 2200 and (is_whole(x) or "year" in words)):
        return True
    # A count of periods has even steps and few gaps. A length of stay in days need not.
    steps = np.diff(np.unique(x))
    in_order = bool((np.diff(x) >= 0).all()) and len(steps) > 0 and steps.max() <= 4 * steps.min()
    return in_order and bool(words & _TIME_WORDS) and not words & _ID_WORDS


def _shares_only_a_trend(view: View, name: str, calendar: list[str]) -> bool:
    """Whether a column is the calendar, or rises with the target over time without following its changes."""
    assert view.target is not None
    if view.is_time(name):
        return True
    if view.classes or (view.kinds[name] == CATEGORY and name not in calendar):
        return False
    x, y = view.numbers(name), view.target
    if name in calendar:
        return Evidence(y).correlation(x) < 1 - 1e-9  # An age is exactly its year, and no trend.
    for times in (view.numbers(other) for other in calendar if _all_numbers(view, other)):
        order = np.argsort(times, kind="stable")
        changes = Evidence(np.diff(y[order], axis=0)).correlation(np.diff(x[order]))
        if changes < 0.5 and gives_away(times, y, 0, surely=False):
            return True
    return False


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
    calendar = [name for name in view.kinds if leaks and _is_calendar(view, name)]
    leaks = [name for name in leaks if not _shares_only_a_trend(view, name, calendar)]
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
