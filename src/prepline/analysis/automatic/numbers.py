"""Choose features for numbers and dates."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from prepline.analysis.automatic.draft import MAX_CLASSES, Draft, View
from prepline.analysis.automatic.evidence import bins_of, codes_of, correlation, explained, skewness
from prepline.analysis.automatic.screening import is_whole, name_words
from prepline.program import DATE, NUMBER
from prepline.steps.clipping import Winsorize
from prepline.steps.dates import Cyclic, DateParts, Elapsed
from prepline.steps.encoding import OneHot
from prepline.steps.formula import Formula, col, where
from prepline.steps.shaping import Derive
from prepline.steps.target_encoding import TargetEncode

_CODE_WORDS = {"code", "zip", "zipcode", "postcode", "id", "type", "class", "category", "region", "district"}
# The words that name a cycle, and its length.
_CYCLES = [({"month", "mo", "mon", "mnth"}, 12), ({"hour", "hr"}, 24), ({"weekday", "dow", "wday"}, 7)]
_TAILS = (0.02, 0.01, 0.002)
_DAY = 86_400e6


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
        days = np.ptp(x) / _DAY if len(x) else 0.0
        cycles = {"year": days > 300, "week": days > 13, "day": len(np.unique(x % _DAY)) > 2}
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
    return explained(codes_of(getattr(view[name].dt, part)()), view.target) > 0.003


def add_codes(draft: Draft, view: View) -> None:
    """Whole numbers may be clock times, places in a cycle, or codes for categories. The number stays too."""
    clocks, few, many = {}, [], []
    smooth = draft.model != "tree"
    for name in view.of(NUMBER):
        x, words = present(view, name), name_words(name)
        levels = len(np.unique(x))
        if not is_whole(x) or levels < 3:
            continue
        if (
            levels > 60
            and x.min() >= 0
            and 1200 < x.max() <= 2400
            and (x % 100 < 60).all()
            and x.min() < 1000
        ):
            clocks[name] = col(name) // 100 * 60 + col(name) % 100
        elif _is_code(view, name, levels, bool(words & _CODE_WORDS)):
            (few if levels <= 40 and draft.model in ("linear", "neural") else many).append(name)
        for names, period in _CYCLES if smooth and name not in few else ():
            if words & names and x.min() >= 0 and period - 2 <= x.max() <= period:
                draft.add(Cyclic, name, "A place in a cycle, whose ends meet.", period=period, keep=True)
    if smooth:
        draft.add(Derive, clocks, "Times of day written as HHMM, made minutes.")
        draft.add(Cyclic, list(clocks), "The day's ends meet.", period=1440, keep=True)
    draft.add(OneHot, few, "Whole numbers that act as categories.", keep=True)
    if view.target is not None and view.classes <= MAX_CLASSES:
        draft.add(TargetEncode, many, "Whole numbers that act as categories.", keep=True)


def _is_code(view: View, name: str, levels: int, named_so: bool) -> bool:
    """Whether the exact value says more about the target than the value's size does."""
    x = view.numbers(name)
    if view.target is None or levels > view.height / 4:
        return named_so and levels <= view.height / 4
    exact = explained(codes_of(x), view.target)
    rough = max(correlation(x, view.target), 0 if levels <= 40 else explained(bins_of(x, 20), view.target))
    return exact - rough > max(0.002 if named_so else 0.15 * rough, 0.002, 10 / view.height)


def add_shapes(draft: Draft, view: View) -> None:
    """Tame long tails, wherever a straight line then fits the target at least as well."""
    zeros, logs = {}, {}
    held: dict[float, list[str]] = {tail: [] for tail in _TAILS}
    for name in view.of(NUMBER):
        x = present(view, name)
        if len(x) < 20 or len(np.unique(x)) < 4:
            continue
        if x.min() == 0 and 0.1 <= np.mean(x == 0) <= 0.99:
            zeros[draft.name(f"{name}_any")] = col(name) > 0
        values, log = view.numbers(name), _logarithm(name, x)
        if (
            log
            and abs(skewness(log[1](x))) < abs(skewness(x)) - 0.3
            and _no_worse(view, log[1](values), values)
        ):
            logs[name], values, x = log[0], log[1](values), log[1](x)
        for tail in _TAILS:
            low, high = np.quantile(x, [tail, 1 - tail])
            # An even spread, as of years, has no tail to hold, and new values may rightly go beyond it.
            has_tail = max(x.max() - high, low - x.min()) > (high - low) * 4 * tail
            if has_tail and _no_worse(view, np.clip(values, low, high), values):
                held[tail].append(name)
                break
    draft.add(Derive, zeros, "Often 0, which means having none.")
    draft.add(Derive, logs, "Skewed: their logarithms suit the model better.")
    for tail, names in held.items():
        draft.add(
            Winsorize, names, "Their extremes say little, and would sway the model.", low=tail, high=1 - tail
        )


def _no_worse(view: View, tamed: np.ndarray, x: np.ndarray) -> bool:
    """Whether a line fits as well on the tamed values, but for what chance explains."""
    if view.target is None:
        return True
    before = correlation(x, view.target)
    return before - correlation(tamed, view.target) < max(0.02 * (1 - before) * before**0.5, 5 / view.height)


def _logarithm(name: str, x: np.ndarray) -> tuple[Formula, Callable[[np.ndarray], np.ndarray]] | None:
    """A logarithm that is defined for any new value, as a formula and as a function."""
    if abs(skewness(x)) < 0.75:
        return None
    if x.min() > 0:
        floor = short(x.min() / 2)
        return col(name).clip(floor, None).log(), np.log
    unit = short(float(np.quantile(np.abs(x[x != 0]), 0.25)))
    if x.min() == 0:
        return (col(name).clip(0, None) / unit).log1p(), lambda values: np.log1p(values / unit)
    signed = where(col(name) < 0, -1, 1) * (abs(col(name)) / unit).log1p()
    return signed, lambda values: np.sign(values) * np.log1p(np.abs(values) / unit)
