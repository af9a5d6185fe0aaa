"""Count, range, mean and spread."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from prepline.algorithms.native import kernel
from prepline.algorithms.reductions import sums_about
from prepline.summaries.base import Summary
from prepline.summaries.weights import row_count

_BLOCK = 1 << 19
_RUN = 4096
_ONES = np.ones(_RUN)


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
                summaries, *(row.tolist() for row in cls._measure(block)), strict=True
            ):
                summary._add(block.shape[1] - piece[0], *piece)

    @staticmethod
    def _measure(block: np.ndarray) -> tuple[np.ndarray, ...]:
        if block.shape[1] < kernel.BY_COLUMN:
            return _moments(block)
        return tuple(map(np.array, zip(*map(_long_moments, block), strict=True)))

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
    """Only the count, `min` and `max`, which are much quicker to find."""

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

    @staticmethod
    def _measure(block: np.ndarray) -> tuple[np.ndarray, ...]:
        count, low, high, _ = _extent(block)
        return count, low, high, low, np.zeros(len(block)), np.zeros(len(block))


def _long_moments(values: np.ndarray) -> tuple[Any, ...]:
    """One pass about a centre from a few rows, where that is enough: the values are neither huge nor tiny."""
    few = values[:: -(-len(values) // 64)]
    if len(few := few[few == few]) >= 16:
        rough = float(few.mean())
        count, low, high, total, squares = sums_about(np.ascontiguousarray(values), rough)
        if 2.0**-400 < max(-low, high) < 2.0**400:
            error = total / count
            std = math.sqrt(max(squares / count - error * error, 0.0))
            return count, low, high, rough + error, rough - (rough + error) + error, std
    return tuple(figure[0] for figure in _moments(values[None]))


def _extent(block: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray | None]:
    """Each row's count, least and greatest values; and which values are present, unless all are."""
    # The least is NaN if any value is. A glance at the first rows spares most columns with gaps that pass.
    if not np.isnan(block[:, :64]).any() and not np.isnan(low := block.min(axis=1)).any():
        return np.full(len(block), block.shape[1]), low, block.max(axis=1), None
    present = block == block
    count = np.array(list(map(np.count_nonzero, present))) if block.shape[1] > 512 else present.sum(axis=1)
    return count, np.fmin.reduce(block, axis=1), np.fmax.reduce(block, axis=1), present


def _moments(block: np.ndarray) -> tuple[np.ndarray, ...]:
    count, low, high, present = _extent(block)
    # Squares would overflow or vanish at the extremes. Scaling by a power of two is exact.
    exponent = np.frexp(np.fmax(np.abs(low), np.abs(high)))[1]
    exponent[np.abs(exponent) < 400] = 0
    if exponent.any():
        block = np.ldexp(block, -exponent[:, None])
    size = np.maximum(count, 1)
    # A centre from a few rows is near enough, since what it is off by is measured and taken out below.
    few = block[:, :: -(-block.shape[1] // 64)]
    if present is None:
        rough = few.sum(axis=1) / few.shape[1]
    else:
        seen = (known := few == few).sum(axis=1)
        rough = np.where(known, few, 0.0).sum(axis=1) / np.maximum(seen, 1)
        if (scarce := seen < np.minimum(count, 16)).any():
            rough[scarce] = np.nansum(block[scarce], axis=1) / size[scarce]
    centred = np.subtract(block, rough[:, None], order="C")
    if present is not None:
        bits = centred.view(np.int64)
        bits &= -present.view(np.int8)  # Zero for each NaN, twice as fast as any arithmetic gives it.
    total, squares = _sums(centred)
    error = total / size
    std = np.sqrt(np.maximum(squares / size - error * error, 0.0))
    mean = rough + error
    return count, low, high, *(np.ldexp(v, exponent) for v in (mean, rough - mean + error, std))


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


def _sums(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's sum, and that of its squares. Short dot products are quick and accurate, and start no threads."""
    whole = block.shape[1] // _RUN * _RUN
    rest = block[:, whole:]
    total, squares = np.vecdot(rest, _ONES[: rest.shape[1]]), np.vecdot(rest, rest)
    if whole:
        runs = block[:, :whole].reshape(len(block), -1, _RUN)
        total += np.vecdot(runs, _ONES).sum(axis=1)
        squares += np.vecdot(runs, runs).sum(axis=1)
    return total, squares
