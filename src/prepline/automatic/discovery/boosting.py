"""A small gradient-boosted model that says how much each feature helped on rows that it was not trained on.

A search trains dozens of these on columns that are binned once. scikit-learn's boosting bins them again for each
fit, and does not tell what a split gained on held-out rows.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from prepline.algorithms.native.kernel import Kernel

BINS = 128
_DEPTH, _PATIENCE = 5, 12
# The least size of a leaf and the penalty on its value, in rows of average curvature.
_LEAF, _PENALTY = 12.0, 5.0

_SPLITS = Kernel(f"""
def splits(count, rows, stride, columns, nodes, binned, chosen, node, g, h, least, penalty, sums, gains, best):
    for k in range(columns):
        start = chosen[k] * stride
        for at in range(nodes * {2 * BINS}):
            sums[at] = 0.0
        for i in range(rows):
            at = (node[i] * {BINS} + binned[start + i]) * 2
            sums[at] = sums[at] + g[i]
            sums[at + 1] = sums[at + 1] + h[i]
        for n in range(nodes):
            first = n * {2 * BINS}
            all_g = 0.0
            all_h = 0.0
            for at in range(first, first + {2 * BINS}, 2):
                all_g = all_g + sums[at]
                all_h = all_h + sums[at + 1]
                sums[at] = all_g
                sums[at + 1] = all_h
            top = gains[n]
            for b in range({BINS}):
                left_g = sums[first + 2 * b]
                left_h = sums[first + 2 * b + 1]
                right_g = all_g - left_g
                right_h = all_h - left_h
                if left_h >= least and right_h >= least:
                    gain = left_g * left_g / (left_h + penalty) + right_g * right_g / (right_h + penalty)
                    if gain > top:
                        top = gain
                        best[n] = k * {BINS} + b
            gains[n] = top
    return 0
""")


class Boosted(NamedTuple):
    """A model at its best number of trees.

    Attributes:
        scores: The held-out rows' predictions, as log-odds for classes.
        credit: For each tree and feature, the fall in held-out loss that the feature's splits brought.
        gain: For each feature, the fall in training loss that they brought.
    """

    scores: np.ndarray
    credit: np.ndarray
    gain: np.ndarray


def binned(x: np.ndarray) -> np.ndarray:
    """Codes of about equally frequent ranges, in which equal values stay together and missing ones come last."""
    order = np.argsort(x)
    ordered, codes = x[order], np.empty(len(x), np.uint8)
    starts = np.arange(len(x)) * np.r_[True, ordered[1:] > ordered[:-1]]
    codes[order] = np.where(np.isnan(ordered), BINS - 1, np.maximum.accumulate(starts) * (BINS - 1) // len(x))
    return codes


def losses(scores: np.ndarray, y: np.ndarray, logistic: bool) -> np.ndarray:
    """Each row's log loss, or half its squared error."""
    return np.logaddexp(0, scores) - y * scores if logistic else np.square(scores - y) / 2


def derivatives(
    scores: np.ndarray, y: np.ndarray, weights: np.ndarray, logistic: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and the curvature of each row's weighted loss."""
    if not logistic:
        return (scores - y) * weights, weights
    chance = expit(scores)
    return (chance - y) * weights, np.maximum(chance * (1 - chance), 1e-6) * weights


def constant_score(y: np.ndarray, weights: np.ndarray, logistic: bool) -> float:
    """The best prediction without any feature."""
    mean = float(np.average(y, weights=weights))
    return float(np.log((mean + 1e-6) / (1 - mean + 1e-6))) if logistic else mean


def boost(
    codes: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    train: int,
    logistic: bool,
    seed: int,
    columns: int = 24,
) -> Boosted:
    """Train on the first `train` rows, until the loss on the others stops falling.

    Args:
        codes: One row of `binned` values for each feature.
        columns: The most features that one tree is offered.
    """
    rng, (width, height) = np.random.default_rng(seed), codes.shape
    scores = np.full(height, constant_score(y[:train], weights[:train], logistic))
    # More rows get fewer trees and longer steps, which bounds the work.
    trees = int(np.clip(600_000 / train, 100, 300))
    rate = max(0.2, 30 / trees)
    lowest, kept, best, credit = np.inf, 0, scores[train:], np.zeros((trees, width, 2))
    for tree in range(trees + 1):
        if (loss := weights[train:] @ losses(scores[train:], y[train:], logistic)) < lowest:
            lowest, kept, best = loss, tree, scores[train:]
        if tree in (trees, kept + _PATIENCE):
            break
        chosen = rng.permutation(width)[: int(np.clip(0.6 * width, 8, columns))]
        scores = scores + _tree(
            codes, chosen, *derivatives(scores, y, weights, logistic), train, rate, credit[tree]
        )
    return Boosted(best, credit[:kept, :, 1], credit[:kept, :, 0].sum(axis=0))


def _tree(
    codes: np.ndarray,
    chosen: np.ndarray,
    g: np.ndarray,
    h: np.ndarray,
    train: int,
    rate: float,
    credit: np.ndarray,
) -> np.ndarray:
    """Grow one tree, add to each feature's gain and credit, and give what the tree adds to each row's score."""
    height, unit = codes.shape[1], float(h[:train].mean())
    node, rows, features = np.zeros(height, np.int64), np.arange(height), []
    for level in range(_DEPTH):
        best = _best_splits(codes, chosen, node[:train], g[:train], h[:train], 1 << level, unit)
        features.append(chosen[best // BINS])
        node = 2 * node + (codes.take((features[-1] * height)[node] + rows) > (best % BINS)[node])
    sums = np.array(
        [
            np.bincount(node[part], x[part], 1 << _DEPTH)
            for part in (slice(train), slice(train, None))
            for x in (g, h)
        ]
    )

    def values_and_gains(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = -rate * sums[0] / (sums[1] + _PENALTY * unit)
        return values, (-values * (sums[::2] + values * sums[1::2] / 2)).T

    leaves, below = values_and_gains(sums)
    for split_on in reversed(features):
        sums = sums[:, ::2] + sums[:, 1::2]
        above = values_and_gains(sums)[1]
        np.add.at(credit, split_on, below[::2] + below[1::2] - above)
        below = above
    return leaves[node]


def _best_splits(
    codes: np.ndarray,
    chosen: np.ndarray,
    node: np.ndarray,
    g: np.ndarray,
    h: np.ndarray,
    nodes: int,
    unit: float,
) -> np.ndarray:
    """For each node, its best feature's place in `chosen` times `BINS`, plus the last bin that goes left."""
    least, penalty, rows = _LEAF * unit, _PENALTY * unit, len(node)
    best = np.full(nodes, BINS - 1)  # A node that cannot be split sends all its rows left.

    def plain() -> None:
        cells = ((node * len(chosen) + np.arange(len(chosen))[:, None]) * BINS + codes[chosen, :rows]).ravel()
        left_g, left_h = (
            np.bincount(cells, np.tile(x, len(chosen)), nodes * len(chosen) * BINS)
            .reshape(nodes, -1, BINS)
            .cumsum(axis=2)
            for x in (g, h)
        )
        right_g, right_h = left_g[..., -1:] - left_g, left_h[..., -1:] - left_h
        gains = left_g * left_g / (left_h + penalty) + right_g * right_g / (right_h + penalty)
        gains = (gains * ((left_h >= least) & (right_h >= least))).reshape(nodes, -1)
        np.copyto(best, gains.argmax(axis=1), where=gains.max(axis=1) > 0)

    sizes, room = (rows, codes.shape[1], len(chosen), nodes), (np.empty(nodes * 2 * BINS), np.zeros(nodes))
    work = len(chosen) * (rows + 8 * nodes * BINS)
    _SPLITS.run(work, [*sizes, codes, chosen, node, g, h, least, penalty, *room, best], plain)
    return best
