"""Count, range, mean and spread."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from prepline.algorithms.reductions import sums
from prepline.algorithms.transposition import column_major
from prepline.summaries.base import Summary
from prepline.summaries.weights import row_count

_BLOCK = 1 << 19


class Moments(Summary):
    """The moments of a number, right from 1e-300 to 1e300 and on data far from zero.

    Attributes:
        count: How many values are not missing.
        mean: 0 when there are none, as are `min` and `max`.
        std: The population standard deviation.
    """

    small = accumulates = True
    by_lane = ("count", "missing", "min", "max", "mean", "std")
    count = missing = 0
    min = max = mean = std = 0.0
    _centred = True
    _rest = 0.0  # What rounding took from the mean, which matters when pieces are merged.

    @property
    def constant(self) -> bool:
        """Whether all values are the same, or there are none."""
        return self.min == self.max

    @property
    def scale(self) -> float:
        """The standard deviation, or 1 where there is none to divide by."""
        return self.std or 1.0

    def scan(self, *columns: Any, weights: np.ndarray | None = None) -> None:
        if weights is None:
            self.scan_all([self], [columns])
            return
        x, gaps = columns[0], np.isnan(columns[0])
        self.missing += row_count(weights[gaps], 0)
        x, weights = (x[~gaps], weights[~gaps]) if gaps.any() else (x, weights)
        if len(x):
            self._add(0, row_count(weights, 0), *_weighted_moments(x, weights))

    @classmethod
    def scan_all(cls, summaries: Sequence[Self], columns: Sequence[Sequence[Any]]) -> None:
        height = len(columns[0][0])
        for start in range(0, height, _BLOCK):
            parts = [own[0][start : start + _BLOCK] for own in columns]
            block = np.array(parts) if len(parts) > 1 else parts[0][None]
            for summary, *piece in zip(
                summaries, *(row.tolist() for row in summaries[0]._measure(block)), strict=True
            ):
                summary._add(block.shape[1] - piece[0], *piece)

    def _measure(self, lanes: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each row: the count, least and greatest values, mean, what rounding took from it, and deviation."""
        lanes = column_major(lanes.T).T
        count, low, high, rough, total, squares = sums(lanes, self._centred)
        # Squares overflow or vanish at the extremes. Scaling by a power of two is exact.
        exponent = np.frexp(np.fmax(-low, high))[1]
        exponent[np.abs(exponent) < 400] = 0
        if extreme := self._centred and exponent.any():
            rough, total, squares = sums(np.ldexp(lanes, -exponent[:, None], order="C"), True)[3:]
        error, squares = total / (size := np.maximum(count, 1)), squares / size
        mean = rough + error
        figures = mean, rough - mean + error, np.sqrt(np.maximum(squares - error * error, 0.0))
        return count.astype(np.intp), low, high, *(np.ldexp(figures, exponent) if extreme else figures)

    def _measure_rows(self, lanes: np.ndarray) -> Sequence[np.ndarray]:
        if not lanes.size:
            return list(np.zeros((6, len(lanes)), np.intp))
        count, low, high, mean, _, std = self._measure(lanes)
        figures = low, high, np.where(low == high, low, mean), np.where(low == high, 0.0, std)
        return count, lanes.shape[1] - count, *np.where(count > 0, figures, 0.0)

    def merge(self, other: Self) -> None:
        self._add(other.missing, other.count, other.min, other.max, other.mean, other._rest, other.std)

    def _add(
        self, missing: int, count: int, low: float, high: float, mean: float, rest: float, std: float
    ) -> None:
        self.missing += missing
        if count and self.count:
            share = count / (self.count + count)
            half_gap = (mean / 2 - self.mean / 2) + (rest - self._rest) / 2
            between = 2 * (half_gap * math.sqrt(share * (1 - share)))
            std = math.hypot(self.std * math.sqrt(1 - share), std * math.sqrt(share), between)
            step = half_gap * share
            mean = self.mean + step + (step + self._rest)
            rest = (self.mean - mean + step) + (step + self._rest)
            low, high = min(low, self.min), max(high, self.max)
        if count:
            self.count += count
            self.min, self.max = low, high
            self.mean, self._rest, self.std = (low, 0.0, 0.0) if low == high else (mean, rest, std)


class Extent(Moments):
    """Only the count, `min` and `max`, which are quicker to find."""

    _centred = False

    def measure_lanes(self, block: Any) -> Sequence[np.ndarray]:
        if isinstance(block, np.ndarray) or not block.shape[0]:
            return super().measure_lanes(block)
        missing = np.bincount(block.indices[np.isnan(block.data)], minlength=block.shape[1])
        # A lane with fewer entries than rows holds a zero too.
        low = np.where(np.bincount(block.indices, minlength=block.shape[1]) < block.shape[0], 0.0, np.nan)
        high = low.copy()
        np.fmin.at(low, block.indices, block.data)
        np.fmax.at(high, block.indices, block.data)
        low, high = np.nan_to_num(low), np.nan_to_num(high)
        return block.shape[0] - missing, missing, low, high, low, np.zeros_like(low)


def _weighted_moments(x: np.ndarray, weights: np.ndarray) -> tuple[float, float, float, float, float]:
    """The least and greatest values, the mean, what rounding took from it, and the deviation."""
    low, high = float(x.min()), float(x.max())
    unit = 2.0 ** min(max(math.frexp(max(-low, high))[1], -1000), 1023)
    shares, centred = weights / weights.sum(), x / unit
    rough = float(np.einsum("i,i", shares, centred))
    centred -= rough
    error = float(np.einsum("i,i", shares, centred))
    std = math.sqrt(max(float(np.einsum("i,i,i", shares, centred, centred)) - error * error, 0.0))
    mean = rough + error
    return low, high, mean * unit, (rough - mean + error) * unit, std * unit
