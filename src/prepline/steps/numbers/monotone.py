"""The bins, over which the target only rises or only falls, that say the most about it."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import combinations

import numpy as np

from prepline.steps.evidence import effective_rows
from prepline.steps.numbers.edges import tree_edges

# A tree proposes this many bins, each with at least that share of the rows, and neighbours are then merged.
PROPOSED, LEAST_SHARE = 20, 0.05
# The proposed bins from a first up to, but not including, a last.
Span = tuple[int, int]


def monotone_edges(
    x: np.ndarray,
    y: np.ndarray,
    binary: bool,
    bins: int,
    significance: float,
    weights: np.ndarray | None = None,
    groups: np.ndarray | None = None,
) -> np.ndarray:
    """Rising edges of the best merge of a tree's bins into at most `bins`, found exactly.

    The best has the greatest information value if `y` is `binary`, and else explains most of its variance. Weights
    count in that. In testing whether neighbours differ, a group is one piece of evidence, and a row one observation.
    """
    from scipy.special import chdtri

    proposed = tree_edges(x, y[None], PROPOSED, 1.0, weights, least_share=LEAST_SHARE)
    if not len(proposed):
        return proposed
    y = y if binary else y / np.abs(y).max() - np.average(y / np.abs(y).max(), weights=weights)
    shares = np.full(len(x), 1 / len(x)) if weights is None else weights / weights.sum()
    overall, present = float(shares @ y), x == x
    place, y, shares = proposed.searchsorted(x[present], "right"), y[present], shares[present]
    rows, totals = np.bincount(place, shares), np.bincount(place, shares * y)
    size, mean = {}, {}
    for start, stop in combinations(range(len(rows) + 1), 2):
        size[start, stop] = rows[start:stop].sum()
        mean[start, stop] = totals[start:stop].sum() / size[start, stop]
    if binary:  # A bin of one class has an infinite weight of evidence.
        worth = {span: size[span] * _information(m, overall) for span, m in mean.items() if 0 < m < 1}
    else:
        worth = {span: size[span] * m * m for span, m in mean.items()}
    variance, noise = float(np.cov(y, aweights=shares, ddof=0)), 0.0
    if significance < 1:
        own, kin = (None if whole is None else whole[present] for whole in (weights, groups))
        evidence = effective_rows(place, y[None], own, kin) / shares.sum()
        noise = chdtri(1, significance) * variance / evidence if evidence else math.inf

    def steps(sign: int) -> Callable[[Span, Span], bool]:
        def follows(low: Span, high: Span) -> bool:
            # The last term keeps means that differ only by rounding in one bin.
            least = math.sqrt(noise * (1 / size[low] + 1 / size[high]) + 1e-20 * variance)
            return sign * (mean[high] - mean[low]) > least

        return follows

    _, cuts = max(_best_merge(worth, len(rows), bins, steps(sign)) for sign in (1, -1))
    return proposed[np.array(cuts, np.intp) - 1]


def _information(rate: float, overall: float) -> float:
    """A bin's part of the information value, for each unit of its share of the rows."""
    positive, negative = rate / overall, (1 - rate) / (1 - overall)
    return (positive - negative) * math.log(positive / negative)


def _best_merge(
    worth: dict[Span, float], count: int, bins: int, follows: Callable[[Span, Span], bool]
) -> tuple[float, tuple[int, ...]]:
    """The greatest worth of at most `bins` spans that cover `count` proposed bins, and where all but the first start.

    This is dynamic programming: each round finds the best merges that have one span more, by their last span.
    """
    before = {high: [low for low in worth if low[1] == high[0] and follows(low, high)] for high in worth}
    best: dict[Span, tuple[float, tuple[int, ...]]] = {s: (own, ()) for s, own in worth.items() if not s[0]}
    complete = []
    for _ in range(min(bins, count)):
        complete += [merge for span, merge in best.items() if span[1] == count]
        earlier = {high: [best[low] for low in lows if low in best] for high, lows in before.items()}
        best = {
            high: (total + worth[high], (*cuts, high[0]))
            for high, merges in earlier.items()
            if merges
            for total, cuts in [max(merges)]
        }
    return max(complete, default=(0.0, ()))
