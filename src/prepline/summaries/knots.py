"""The points of a broken line from a number to its rank, or to its normal score."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from prepline.program import Expr
from prepline.summaries.quantiles import Distribution, gaps_in

_LEAST_RANK = 1e-7
# Straight lines between normal scores z miss the curve by at most 1e-4 if z ** 1.5 moves by no more than this.
_STRIDE = 0.038


class Knots(NamedTuple):
    """Values, their ranks from 0 to 1, and their results. None of them ever falls."""

    xs: np.ndarray
    ranks: np.ndarray
    ys: np.ndarray


class RankKnots(Distribution):
    """Knots at evenly spaced quantiles: `size` of them, or one a value if that is fewer.

    Attributes:
        points: The quantiles, in which a tied value repeats. One 0 if there are no values.
        knots: Just one if the column is constant.
    """

    def __init__(self, x: Expr, size: int, normal: bool) -> None:
        super().__init__(x)
        self.key = (self.key, size, normal)
        self._wanted, self._normal = size, normal
        self._computed = bool(x.args)  # An input is the same to its last bit in every runtime.

    def finish(self) -> None:
        super().finish()
        if not self.count:
            points = np.zeros(1)
        elif self.count <= self._wanted and not self.weighted:
            points = np.repeat(self.values, self.counts)
        else:
            size = min(self._wanted, self.observations)
            points = np.maximum.accumulate(self.quantiles(np.linspace(0, 1, size)))
        del self.values, self.counts  # A wide table would otherwise be held a second time.
        if self._computed:
            starts = np.append(0, gaps_in(points))
            points = np.repeat(points[starts], np.diff(starts, append=len(points)))
        self.points: np.ndarray = points
        if points[0] == points[-1]:
            self.knots = Knots(points[:1], np.zeros(1), np.array([0.0 if self._normal else 0.5]))
        else:
            self.knots = _scored(points, _ranked(points)) if self._normal else _ranked(points)


def values_at(ranks: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The values of these ranks."""
    return np.interp(ranks, np.arange(len(points)) / max(len(points) - 1, 1), points)


def _ranked(points: np.ndarray) -> Knots:
    """Knots from value to rank.

    The rank jumps on both sides of a tie. It is level for a hair around it, so that an earlier step's last
    bit, which differs between runtimes, cannot make it jump.
    """
    values, first, repeats = np.unique(points, return_index=True, return_counts=True)
    low, high = first / (len(points) - 1), (first + repeats - 1) / (len(points) - 1)
    gaps = np.concatenate([[np.inf], np.diff(values), [np.inf]])
    gap = np.minimum(gaps[:-1], gaps[1:])
    hair = np.minimum(np.maximum(gap * 1e-9, np.abs(values) * 1e-13), gap / 8) * (repeats > 1)
    xs = values[:, None] + hair[:, None] * [-2, -1, 0, 1, 2]
    used = xs != values[:, None]
    used[:, 2] = True
    ranks = np.column_stack([low, *[(low + high) / 2] * 3, high])[used]
    return Knots(xs[used], ranks, ranks)


def _scored(points: np.ndarray, knots: Knots) -> Knots:
    """Knots from value to normal score, with more of them where the normal curve bends."""
    from scipy.special import ndtr, ndtri

    xs, ranks, _ = knots
    scores = ndtri(np.clip(ranks, _LEAST_RANK, 1 - _LEAST_RANK))
    top = -ndtri(_LEAST_RANK) * (1 - 1e-9)
    half = np.append((np.arange(1, top**1.5 / _STRIDE) * _STRIDE) ** (2 / 3), top)
    grid = np.concatenate([-half[::-1], [0.0], half])
    strides = np.diff(np.sign(scores) * np.abs(scores) ** 1.5, prepend=0, append=0) / _STRIDE
    grid = grid[strides[scores.searchsorted(grid)] > 1]
    values = values_at(ndtr(grid), points)
    grid = grid[points.take(points.searchsorted(values), mode="clip") != values]
    places, more = scores.searchsorted(grid), ndtr(grid)
    added = np.interp(more, ranks, xs), more, grid
    return Knots(*(np.insert(old, places, new) for old, new in zip((xs, ranks, scores), added, strict=True)))
