"""How much evidence rows give when they come in groups or have weights."""

from __future__ import annotations

import numpy as np


def effective_rows(
    x: np.ndarray, targets: np.ndarray, weights: np.ndarray | None, groups: np.ndarray | None
) -> float:
    """How many independent rows would test the correlation of `x` with the targets as well as these do.

    The variance of their covariance is estimated twice, and the greater is used: by the cluster-robust sandwich,
    and by a model in which the targets of a group are equally correlated. The first alone is far too small when a
    class is rare, and the second when the targets' spread varies with `x`.

    Args:
        targets: One row for each target column.
        groups: A code from 0 for each row.
    """
    if weights is None and groups is None:
        return len(x)
    shares = np.full(len(x), 1 / len(x)) if weights is None else weights / weights.sum()
    groups = np.arange(len(x)) if groups is None else groups
    x, errors = x - shares @ x, targets - (targets @ shares)[:, None]

    def clustered(values: np.ndarray) -> float:
        return float(sum(np.square(np.bincount(groups, row * shares)).sum() for row in np.atleast_2d(values)))

    def alone(values: np.ndarray) -> float:
        return float(np.square(values * shares).sum())

    spread, ones = float((np.square(errors) @ shares).sum()), np.ones(len(x))
    pairs = (clustered(ones) - alone(ones)) * spread
    likeness = min(max((clustered(errors) - alone(errors)) / pairs, 0), 1) if pairs > 0 else 0
    variance = max(clustered(errors * x), spread * (likeness * clustered(x) + (1 - likeness) * alone(x)))
    return min(float(shares @ np.square(x)) * spread / variance, len(x)) if variance > 0 else 0.0


def group_numbers(keys: list[np.ndarray]) -> np.ndarray | None:
    """A code from 0 for each row's group, from a sample of `Training.group_key`; None where that is empty."""
    return np.unique(keys[0], return_inverse=True)[1] if keys else None
