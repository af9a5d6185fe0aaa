"""Replace numbers with their ranks among the training values."""

from __future__ import annotations

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from prepline.errors import PreplineError
from prepline.program import Expr, ops
from prepline.steps.column import ColumnStep
from prepline.summaries.knots import EvenQuantiles

_LEAST_RANK = 1e-7
# Straight lines between normal scores z miss the curve by at most 1e-4 if z ** 1.5 moves by no more than this.
_STRIDE = 0.04


def require_finite_range(low: float, high: float) -> None:
    """Refuse a column in which the distance between two values overflows."""
    if math.isinf((float(high) - float(low)) * 4):
        raise PreplineError("its range is too wide for a number. Divide it with Derive first.")


class Quantile(ColumnStep):
    """Map each number to its rank among the training values, from 0 to 1, or to that rank's normal score.

    Ties take their middle rank, at the ends too. Values outside the training range give 0 and 1, or about
    ±5.2, and the inverse stays inside that range. A constant or empty column gives the middle, 0.5 or 0.

    Args:
        to: "uniform" or "normal". Normal scores are right to 1e-4.
        quantiles: How many quantiles to keep. Ranks between them are interpolated.

    Example:
        >>> pp.Recipe([pp.Quantile()]).fit({"x": [1, 10, 100, 1000, 10000]}).apply_row({"x": 1000})
        array([0.75])
    """

    to: Literal["uniform", "normal"] = "uniform"
    quantiles: Annotated[int, Field(ge=2, le=100_000)] = 1000

    total = True

    def needs(self, x: Expr) -> EvenQuantiles:
        return EvenQuantiles(x, self.quantiles)

    def _knots(self, seen: EvenQuantiles) -> tuple[np.ndarray, np.ndarray]:
        points = seen.points if seen.count else np.zeros(1)
        require_finite_range(points[0], points[-1])
        if points[0] == points[-1]:
            return points[:1], np.array([0.5 if self.to == "uniform" else 0.0])
        xs, ranks = _ranked(points)
        return (xs, ranks) if self.to == "uniform" else _scored(xs, ranks)

    def build(self, x: Expr, seen: EvenQuantiles) -> Expr:
        xs, ys = self._knots(seen)
        self.learned(quantiles=len(seen.points))
        if len(xs) == 1:
            self.note(f"{'is constant' if seen.count else 'has no values'}, so every value gives {ys[0]:g}.")
        xs, first = np.unique(xs, return_index=True)
        return ops.interpolate(x, xs=xs, ys=ys[first])

    def invert(self, y: Expr, seen: EvenQuantiles) -> Expr:
        xs, ys = self._knots(seen)
        # The knots around a tie are a hair from it, and the way back gives the tied value itself.
        tied = np.unique(seen.points[1:][seen.points[1:] == seen.points[:-1]])
        for side in (tied.searchsorted(xs) - 1, tied.searchsorted(xs)) if len(tied) else ():
            near = tied.take(side, mode="clip")
            xs = np.where(np.abs(xs - near) <= 3 * _hair(np.unique(seen.points), near), near, xs)
        ys, first = np.unique(ys, return_index=True)
        return ops.interpolate(y, xs=ys, ys=xs[first])


def _hair(values: np.ndarray, tied: np.ndarray) -> np.ndarray:
    """For some of the distinct values, a distance far above rounding errors and far below their gaps."""
    gaps = np.concatenate([[np.inf], np.diff(values), [np.inf]])
    gap = np.minimum(gaps[:-1], gaps[1:])[values.searchsorted(tied)]
    return np.minimum(np.maximum(gap * 1e-9, np.abs(tied) * 1e-13), gap / 8)


def _ranked(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Knots from value to rank. The rank jumps on both sides of a tie, and is level just around it."""
    values, first, repeats = np.unique(points, return_index=True, return_counts=True)
    low, high = first / (len(points) - 1), (first + repeats - 1) / (len(points) - 1)
    xs = values[:, None] + _hair(values, values)[:, None] * [-2, -1, 0, 1, 2]
    ranks = np.column_stack([low, *[(low + high) / 2] * 3, high])
    used = (repeats > 1)[:, None] != [False, False, True, False, False]
    return xs[used], ranks[used]


def _scored(xs: np.ndarray, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Knots from value to normal score, with more of them where the normal curve bends."""
    from scipy.special import ndtr, ndtri

    def strides(scores: np.ndarray) -> np.ndarray:
        return np.sign(scores) * np.abs(scores) ** 1.5 / _STRIDE

    scores = ndtri(np.clip(ranks, _LEAST_RANK, 1 - _LEAST_RANK))
    steps = np.arange(1, strides(scores[-1]))
    half = np.append((steps * _STRIDE) ** (2 / 3), scores[-1] * (1 - 1e-9))
    grid = np.concatenate([-half[::-1], [0.0], half])
    piece = scores.searchsorted(grid, side="right") - 1
    grid = grid[np.diff(strides(scores))[piece] > 1]
    xs, scores = np.append(xs, np.interp(ndtr(grid), ranks, xs)), np.append(scores, grid)
    order = np.lexsort((xs, scores))
    return xs[order], scores[order]
