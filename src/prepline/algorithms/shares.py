"""Measure how far the shares of rows differ between two tables."""

from __future__ import annotations

from typing import Any

import numpy as np


def stability(counts: np.ndarray) -> float:
    """The population stability index, from the rows of two tables (down) in each bin (across).

    A bin that one table leaves empty counts there as half a row.
    """
    counts = counts[:, counts.any(axis=0)]
    rows = counts.sum(axis=1, keepdims=True)
    shares = counts / rows
    # Half a row of a small table must not outweigh what the other table really holds.
    a, b = np.where(counts > 0, shares, np.minimum(0.5 / rows, shares[::-1]))
    return float(((b - a) * np.log(b / a)).sum())


def cohen_h(old: Any, new: Any) -> Any:
    """The effect size of a change in a share. 0.2 is that from 0% to 1%, or from 50% to 60%."""
    return 2 * (np.arcsin(np.sqrt(new)) - np.arcsin(np.sqrt(old)))


def log_likelihood_ratio(old: Any, old_rows: float, new: Any, new_rows: float) -> Any:
    """The evidence that two counts of rows come from different shares, which is half of the G statistic.

    Chance gives as much as x, in either direction, with a probability of at most about exp(-x).
    """
    seen = np.array([old, old_rows - old, new, new_rows - new], float)
    pooled = np.array([seen[0] + seen[2], seen[1] + seen[3]]) / (old_rows + new_rows)
    expected = np.concatenate([pooled * old_rows, pooled * new_rows])
    return (seen * np.log(np.divide(seen, expected, out=np.ones_like(seen), where=seen > 0))).sum(axis=0)
