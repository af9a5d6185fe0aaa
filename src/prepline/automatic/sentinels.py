"""Find the codes for missing, such as -200 or 1900-01-01, by how they stand apart from a column's real values."""

from __future__ import annotations

import re
import warnings
from itertools import product

import numpy as np
import polars as pl

from prepline.algorithms.values import DAY, number_text
from prepline.automatic.draft import Draft, View
from prepline.automatic.screening import is_whole
from prepline.errors import PreplineWarning, quote
from prepline.program import DATE, NUMBER
from prepline.steps.missing_values.marking import MarkMissing

# How many codes each end of a column may have.
_MOST = 3
# With more distinct values than this, a column has a spacing by which to judge a gap.
_DENSE = 10
_YEAR = 365 * DAY


def mark_features(draft: Draft, view: View, dropped: set[str]) -> None:
    """Mark the codes among the numbers and dates."""
    for name in view.of(NUMBER, DATE):
        if name not in dropped and (codes := sentinels(view[name])):
            draft.add(MarkMissing, name, _reason(codes), values=codes)


def mark_target(draft: Draft, view: View) -> None:
    """Mark the codes in a target of amounts. That costs their rows, so a doubtful one is only pointed out."""
    name = draft.recipe.target
    if name is None or view.classes or not view[name].dtype.is_numeric():
        return
    y = view[name].drop_nulls().cast(pl.Float64)
    if not (codes := sentinels(y)):
        return
    real = y.filter(~y.is_in([float(code) for code in codes])).to_numpy()
    # A policy's limit stands apart too, and so does a fixed loss in most rows.
    sure = len(real) > len(y) / 2 and all(_is_filler(float(c)) or float(c) < 0 <= real.min() for c in codes)
    if sure:
        draft.add_to_target([MarkMissing(values=codes, why=_reason(codes))])
        why = f"{_reason(codes)} Its rows are left out of training."
    else:
        why = f"{_shown(codes)} stands apart from the other values, and is kept. If it means missing, mark it so."
    warnings.warn(f"Target {quote(name)}: {why}", PreplineWarning, stacklevel=4)


def _shown(codes: list[float | str]) -> str:
    return ", ".join(code if isinstance(code, str) else number_text(code) for code in codes)


def _reason(codes: list[float | str]) -> str:
    return f"{_shown(codes)} stands apart from the real values: a code for missing."


def sentinels(series: pl.Series) -> list[float | str]:
    """The values at a column's ends that are codes, with dates as ISO text."""
    series = series.drop_nulls()
    values, counts = np.unique(series.to_physical().cast(pl.Float64).to_numpy(), return_counts=True)
    is_date, size = series.dtype.is_temporal(), len(values)
    for low, high in sorted(product(range(_MOST + 1), repeat=2), key=sum, reverse=True):
        if size - low - high < 3:
            continue
        real, held = values[low : size - high], counts[low : size - high]
        ends = [*range(low), *range(size - high, size)]
        if all(_is_code(float(values[at]), counts[at], real, held, is_date) for at in ends):
            if is_date:
                return [day.isoformat() for day in series.unique().sort().gather(ends)] if ends else []
            return [_as_typed(float(values[at])) for at in ends]
    return []


def _is_code(value: float, count: int, real: np.ndarray, held: np.ndarray, is_date: bool) -> bool:
    """A real extreme is rare, and not far beyond its neighbour. A code is repeated, or absurdly far out."""
    near, rows = (real[::-1], held[::-1]) if value > real[-1] else (real, held)
    gap, span = abs(value - near[0]), real[-1] - real[0]
    heaped = count >= 5 and count > 4 * np.median(rows[:5]) and gap > span / 4
    wrong_sign = not is_date and value < 0 <= real[0] and len(real) > _DENSE
    if is_date:
        return len(real) > _DENSE and bool(heaped or gap > (10 if count < 3 else 2) * max(span, 10 * _YEAR))
    # Digits that nobody measures need less proof, except among prices such as 19 and 49.
    if _is_filler(value) and (value < 0 or (value > real[-1] and np.mean(real[-1000:] % 10 == 9) <= 0.5)):
        next_down = value == -1 and real[0] < 1 and is_whole(real) and count <= 2 * rows[:2].max()
        return bool(heaped or gap > (10 * span if count == 1 else span) or (wrong_sign and not next_down))
    # Zero is an amount, however far it lies from the others.
    if value == 0 or count < 3:
        return False
    if len(real) <= _DENSE:
        return bool(value < 0 <= real[0] and gap > span)
    return bool(
        gap > 3 * np.abs(np.diff(near[:_DENSE])).max()
        and (heaped or wrong_sign or gap > (2 if count >= 5 else 10) * span)
    )


def _as_typed(value: float) -> float:
    """A value as it was written, before a column of float32 made -9.99 into -9.98999977."""
    if value.is_integer():
        return int(value) if abs(value) < 2**53 else value
    return float(str(np.float32(value))) if abs(value) < 1e38 and float(np.float32(value)) == value else value


def _is_filler(value: float) -> bool:
    """Whether a number is -1, or fills its field with one digit, as 999, -9.99, 9998 and 8888 do."""
    digits = number_text(_as_typed(value)).replace(".", "")
    return bool(re.fullmatch(r"-1|-9+|-?9+[789]|-?8{3,}|-?7{3,}", digits))
