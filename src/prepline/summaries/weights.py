"""Count and order weighted rows, such that a whole-number weight equals repeating the row."""

from __future__ import annotations

from typing import Any

import numpy as np

from prepline.algorithms.coded import Coded
from prepline.algorithms.values import EXACT


def as_counts(totals: np.ndarray) -> np.ndarray:
    """Sums of weights, as integers if they are all whole."""
    whole = totals.dtype.kind == "f" and totals.sum() < EXACT and (totals == np.rint(totals)).all()
    return totals.astype(np.intp) if whole else totals


def row_count(weights: np.ndarray | None, height: int) -> Any:
    """How many rows a piece of this height stands for."""
    return height if weights is None else as_counts(weights.sum(keepdims=True)).item()


def tally(column: Coded, weights: np.ndarray | None) -> np.ndarray:
    """How many rows each level stands for."""
    return (
        column.tally()
        if weights is None
        else as_counts(np.bincount(column.codes, weights, len(column.levels)))
    )


def divisor(count: Any) -> Any:
    """A count to divide by, which is 1 where there are no rows. A sum of weights may well be below 1."""
    return np.where(count > 0, count, 1)


def group_medians(groups: np.ndarray, x: np.ndarray, weights: np.ndarray, size: int) -> np.ndarray:
    """The weighted median in each of `size` groups; NaN for one without rows.

    Where a cut leaves exactly half of the weight on each side, it is the middle of the two values around it.
    """
    order = np.lexsort([x, groups])
    groups, x, sizes = groups[order], np.append(x[order], np.nan), np.bincount(groups, minlength=size)
    # As shares of their group, so that a light group does not drown in the rounding of the running total.
    reached = np.cumsum(weights[order] / np.bincount(groups, weights[order], size)[groups])
    half = np.append(0, reached)[np.cumsum(sizes) - sizes] + 0.5
    low, high = (x[reached.searchsorted(half + hair)] for hair in (-1e-9, 1e-9))
    return np.where(sizes, low / 2 + high / 2, np.nan)
