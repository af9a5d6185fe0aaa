"""Choose features for numbers and dates."""

from __future__ import annotations

import numpy as np

from prepline.algorithms.evidence import bins_of, codes_of, is_thin
from prepline.algorithms.values import DAY
from prepline.automatic.draft import Draft, View
from prepline.automatic.screening import is_whole, name_words
from prepline.program import DATE, NUMBER
from prepline.steps.categories.encoding import OneHot
from prepline.steps.categories.target_encoding import TargetEncode
from prepline.steps.cleaning.shaping import Derive
from prepline.steps.dates.parts import Cyclic, DateParts, Elapsed
from prepline.steps.formulas.formula import col

_CODE_WORDS = {"code", "zip", "zipcode", "postcode", "id", "type", "class", "category", "region", "district"}
# The words that name a cycle, and its length.
_CYCLES = [({"month", "mo", "mon", "mnth"}, 12), ({"hour", "hr"}, 24), ({"weekday", "dow", "wday"}, 7)]


def present(view: View, name: str) -> np.ndarray:
    """A number's values, without the missing ones."""
    x = view.numbers(name)
    return x[~np.isnan(x)]


def short(value: float) -> float:
    """A constant with few enough digits to read in a recipe."""
    return float(f"{value:.3g}")


def add_dates(draft: Draft, view: View) -> None:
    """A date becomes its trend, and the cycles that its range covers."""
    for name in view.of(DATE):
        x = present(view, name)
        days = np.ptp(x) / DAY if len(x) else 0.0
        cycles = {"year": days > 300, "week": days > 13, "day": len(np.unique(x % DAY)) > 2}
        # Until a month has come round again, the year's cycle cannot be told from the trend.
        cycles["year"] = cycles["year"] and not view.is_period(codes_of(view[name].dt.month()))
        if not draft.runs(view, name, [DateParts(name, parts=["hour"])], "clock times in a time zone"):
            cycles = dict.fromkeys(cycles, False)
        if draft.model == "tree":
            own = {"year": ["month", "day_of_year"], "week": ["weekday"], "day": ["hour"]}
            if parts := [part for cycle, covered in cycles.items() if covered for part in own[cycle]]:
                draft.add(DateParts, name, "The calendar.", parts=parts, keep=True)
        elif any(cycles.values()):
            periods = [cycle for cycle, covered in cycles.items() if covered]
            draft.add(Cyclic, name, "The cycles of the calendar.", period=periods, keep=True)
            parts = [part for part in ("month", "weekday", "hour") if _matters(view, name, part, cycles)]
            if parts and draft.model != "neighbors":
                draft.add(DateParts, name, "Parts that matter beyond a smooth cycle.", parts=parts, keep=True)
                draft.add(OneHot, [f"{name}_{part}" for part in parts], "An indicator for each.")
        draft.add(Elapsed, name, "The trend over time.")


def _matters(view: View, name: str, part: str, cycles: dict[str, bool]) -> bool:
    covered = cycles[{"month": "year", "weekday": "week", "hour": "day"}[part]]
    if not covered or view.target is None or f"{name}_{part}" in view.kinds:
        return False
    codes = codes_of(getattr(view[name].dt, part)())
    return view.evidence.explained(codes) > 0.003 and not view.is_period(codes)


def add_codes(draft: Draft, view: View) -> None:
    """Whole numbers may be clock times, places in a cycle, or codes for categories. The number stays too."""
    clocks = {}
    few: list[str] = []
    many: list[str] = []
    smooth = draft.model != "tree"
    for name in view.of(NUMBER):
        x, words = present(view, name), name_words(name)
        levels = len(np.unique(x))
        if not is_whole(x) or levels < 3:
            continue
        if levels > 60 and _is_clock(x):
            clocks[name] = col(name) // 100 * 60 + col(name) % 100
        elif (smooth or is_thin(codes_of(view.numbers(name)), view.groups)) and _is_code(
            view, name, levels, bool(words & _CODE_WORDS)
        ):
            (few if levels <= 40 and draft.model in ("linear", "neural") else many).append(name)
        for names, period in _CYCLES if smooth and name not in few else ():
            if words & names and x.min() >= 0 and period - 2 <= x.max() <= period:
                draft.add(Cyclic, name, "A place in a cycle, whose ends meet.", period=period, keep=True)
    if smooth:
        draft.add(Derive, clocks, "Times of day written as HHMM, made minutes.")
        draft.add(Cyclic, list(clocks), "The day's ends meet.", period=1440, keep=True)
    draft.add(OneHot, few, "Whole numbers that act as categories.", keep=True)
    if draft.can_average(view):
        draft.add(TargetEncode, many, "Whole numbers that act as categories.", keep=True)


def _is_clock(x: np.ndarray) -> bool:
    """Whether whole numbers are times of day, written as HHMM."""
    return bool(0 <= x.min() < 1000 and 1200 < x.max() <= 2400 and (x % 100 < 60).all())


def _is_code(view: View, name: str, levels: int, named_so: bool) -> bool:
    """Whether the exact value says more about the target than the value's size does."""
    x = view.numbers(name)
    codes = codes_of(x)
    count = view.height if view.target is None else view.evidence.observations(codes)
    if levels > count / 4 or view.is_period(codes):
        return False
    if view.target is None:
        return named_so
    evidence = view.evidence
    rough = max(evidence.correlation(x), 0 if levels <= 40 else evidence.explained(bins_of(x, 20)))
    return evidence.explained(codes) - rough > max(0.002 if named_so else 0.15 * rough, 0.002, 10 / count)
