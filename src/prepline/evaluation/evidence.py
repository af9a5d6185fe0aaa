"""What one column says about the target. Every score leaves a row out of its own prediction."""

from __future__ import annotations

import numpy as np
import polars as pl

from prepline.algorithms.coded import Coded
from prepline.evaluation.columns import ranks


def codes_of(values: pl.Series | np.ndarray) -> np.ndarray:
    """A code for each distinct value, missing included."""
    if isinstance(values, np.ndarray):
        return np.unique(values, return_inverse=True)[1]
    return Coded.of(values.to_list()).codes


def is_thin(codes: np.ndarray) -> bool:
    """Whether the usual level has too few rows for a tree to learn its mean by itself."""
    return bool(np.median(np.bincount(codes)) < 40)


def bins_of(x: np.ndarray, bins: int) -> np.ndarray:
    """Codes of about equally frequent ranges, with one more for missing."""
    middles = (ranks(pl.Series(x)) - 0.5) / len(x)
    return np.where(np.isnan(x), bins, np.floor(middles * bins)).astype(np.intp)


def explained(codes: np.ndarray, target: np.ndarray, smooth: float = 3.0) -> float:
    """The share of the target's variance that the other rows of each row's group predict."""
    centred = target - target.mean(axis=0)
    others = np.bincount(codes)[codes] - 1 + smooth
    error = sum(np.square(y - (np.bincount(codes, y)[codes] - y) / others).sum() for y in centred.T)
    return float(1 - error / (np.square(centred).sum() or np.inf)) if centred.any() else 0.0


def correlation(x: np.ndarray, target: np.ndarray) -> float:
    """The share of the target's variance that a straight line in `x` explains, where `x` is not missing."""
    known = ~np.isnan(x)
    if known.sum() < 3:
        return 0.0
    x, centred = x[known] / (np.abs(x[known]).max() or 1.0), target[known] - target[known].mean(axis=0)
    x = x - x.mean()
    spread = (x @ x) * np.square(centred).sum()
    return float(np.square(x @ centred).sum() / spread) if spread else 0.0


def skewness(x: np.ndarray) -> float:
    """The third standardized moment of values that are not missing."""
    x = x / (np.abs(x).max() or 1.0)
    centred = x - x.mean()
    variance = np.mean(centred * centred)
    return float(np.mean(centred * centred * centred) / variance**1.5) if variance > 1e-24 else 0.0


def gives_away(values: pl.Series | np.ndarray, target: np.ndarray, classes: int, surely: bool = True) -> bool:
    """Whether a column settles the target by itself.

    Args:
        values: Levels as a series, or numbers as an array.
        target: One column of numbers, or the indicators of classes.
        classes: The number of classes; 0 for regression.
        surely: Ask for enough evidence to drop the column, and not just to point it out.
    """
    if len(target) < (100 if surely else 50):
        return False
    share = 0.995 if surely else 0.94 if classes else 0.98
    if explained(codes_of(values), target, smooth=1e-9) >= share:
        return True
    if not isinstance(values, np.ndarray):
        return False
    if not classes:
        known = ~np.isnan(values)
        ranked = correlation(ranks(pl.Series(values[known])), ranks(pl.Series(target[known, 0]))[:, None])
        if surely:
            return bool(known.mean() > 0.9 and ranked > 0.999 and correlation(values, target) > 0.5)
        return bool(known.mean() >= 0.5 and ranked > share)
    if not surely and explained(bins_of(values, min(200, len(values) // 10)), target, smooth=1e-9) >= share:
        return True
    # In the column's order, each class is one or two unbroken runs.
    labels = (target @ np.arange(1, target.shape[1] + 1))[
        np.lexsort((np.arange(len(values)) * 0.618 % 1, values))
    ]
    sizes = np.bincount(labels.astype(np.intp))
    return bool(len(labels) - sizes.max() >= 30 and np.count_nonzero(np.diff(labels)) < classes + 1)
