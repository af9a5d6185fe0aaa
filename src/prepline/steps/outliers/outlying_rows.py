"""Scores of how far a whole row lies from the training rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from prepline.algorithms.neighbors import Index, value_order
from prepline.errors import PreplineError, counted
from prepline.program import Expr, constant, ops
from prepline.program.primitives.isolation import path_length
from prepline.program.primitives.neighbors import neighbor_distance
from prepline.steps.table import Table

# In standard deviations. A smaller radius would call the ordinary tails of a large table outliers.
_LEAST_RADIUS = 0.5


def by_density(
    exprs: Sequence[Expr],
    sample: Sequence[np.ndarray],
    scales: Sequence[float],
    radius: float | None,
    min_samples: int,
) -> tuple[Expr, float]:
    """The distance to the nearest of DBSCAN's core points, and the radius beyond which a row is noise."""
    rows = np.stack(sample, axis=1)
    rows = rows[~np.isnan(rows).any(axis=1)]
    if len(rows) < min_samples:
        raise PreplineError(
            f"training has {counted(len(rows), 'complete row')}, and a core point needs {min_samples}. "
            "Add Impute before it, or lower min_samples."
        )
    index = Index(rows, min_samples, np.array(scales), np.zeros(len(scales)))
    reach = np.sqrt(index.nearest(rows)[1][:, -1] * len(scales))
    if radius is None:
        low, high = np.quantile(reach, [0.25, 0.75])
        # A little past the fence, which may be the very distance between two rows.
        radius = max(float(high + 3 * (high - low)) * (1 + 1e-6), _LEAST_RADIUS)
    cores = np.unique(rows[reach <= radius], axis=0)
    if not len(cores):
        raise PreplineError(
            f"no row has {min_samples} rows within {radius:g}, so all would be outliers. "
            f"Raise threshold to at least {reach.min() * 1.01:.3g}, or leave it out."
        )
    return neighbor_distance(*exprs, rows=cores, scales=scales), radius


def by_isolation(
    table: Table, exprs: Sequence[Expr], sample: Sequence[np.ndarray], scales: Sequence[float]
) -> Expr:
    """The anomaly score of an isolation forest: near 1 for a row that few cuts isolate."""
    from sklearn.ensemble import IsolationForest

    rows, rng = np.stack(sample, axis=1), table.training.random()
    if len(rows) < 2:
        return constant(0.0)
    medians = [float(np.median(has)) if len(has := column[column == column]) else 0.0 for column in sample]
    forest = IsolationForest(random_state=int(rng.integers(2**31)))
    # The trees are grown in float32, which standardized values survive.
    forest.fit(np.nan_to_num((rows[value_order(rows, rng)] - medians) / scales))
    trees = [estimator.tree_ for estimator in forest.estimators_]
    depth = max(tree.max_depth for tree in trees)
    columns, cuts, lengths = (
        np.array(part) for part in zip(*(_full(tree, depth) for tree in trees), strict=True)
    )
    length = path_length(
        *(
            ops.fill((x - median) / scale, 0.0)
            for x, median, scale in zip(exprs, medians, scales, strict=True)
        ),
        columns=columns,
        cuts=cuts,
        lengths=lengths,
    )
    return ops.exp(length * float(-np.log(2) / _unsplit_length(np.array(forest.max_samples_))))


def _full(tree: Any, depth: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A tree with every leaf at one depth. A leaf that comes sooner leads to itself on both sides."""
    level, steps = np.zeros(1, np.intp), np.zeros(1)
    nodes = [level]
    children = np.stack([tree.children_left, tree.children_right], axis=1)
    for _ in range(depth):
        nodes.append(level)
        below = children[level]
        level, steps = (
            np.where(below < 0, level[:, None], below).ravel(),
            (steps[:, None] + (below >= 0)).ravel(),
        )
    inner = np.concatenate(nodes)
    lengths = steps + _unsplit_length(tree.n_node_samples[level])
    return np.maximum(tree.feature[inner], 0), tree.threshold[inner], lengths


def _unsplit_length(rows: np.ndarray) -> np.ndarray:
    """The mean number of further cuts that would isolate one of this many rows."""
    others = np.maximum(rows - 1.0, 1.0)
    return np.where(rows > 2, 2 * (np.log(others) + np.euler_gamma) - 2 * others / (others + 1), rows - 1.0)
