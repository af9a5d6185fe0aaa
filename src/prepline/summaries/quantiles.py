"""Order statistics."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from prepline.algorithms import reductions
from prepline.errors import PreplineError
from prepline.program import Expr
from prepline.summaries.base import CHANGED, Summary
from prepline.summaries.histogram import Histogram
from prepline.summaries.weights import as_counts, row_count

_POOLED = "The table was streamed and close values were pooled, so ranks are right to 0.05% of the rows."
# Half of a gap, as a share of the value, that a few roundings can make.
_ROUNDING = 2.0**-50


class _Values(Summary):
    """Holds a column that is in memory as it is. Of a stream it holds a histogram, whose bins it splits
    in further passes until they are fine enough.
    """

    count = missing = 0
    _most = 1 << 14  # Bins in one pass.
    _pieces: tuple[np.ndarray, ...] = ()
    _weights: tuple[np.ndarray, ...] = ()
    _bins: Histogram | None = None
    # In a further pass: the bins that are being split, and the others.
    _coarse: Histogram | None = None
    _fine: Histogram | None = None

    def scan(self, *columns: Any, weights: np.ndarray | None = None) -> None:
        self._pieces, self._weights = (columns[0],), () if weights is None else (weights,)

    def shrink(self) -> None:
        if self._weights:
            self._bins = self._weighted_bins(self._most)
            return
        if self._coarse is None:
            ordered = np.sort(self._take_values())[: self.count]
        else:
            ordered, self._pieces = self._coarse.members(self._pieces[0]), ()
        ordered += 0.0
        self._bins = Histogram.of(ordered, self._most)

    def merge(self, other: Self) -> None:
        self._pieces, self._weights = self._pieces + other._pieces, self._weights + other._weights
        if self._bins is not None and other._bins is not None:
            self._bins = self._bins.merged(other._bins, self._most)
            if self._coarse is None:
                self.count, self.missing = self.count + other.count, self.missing + other.missing

    def refine(self) -> bool:
        if (bins := self._bins) is None:
            return False
        if self._fine is not None:
            bins = self._bins = self._fine.beside(bins)
            if not math.isclose(bins.counts.sum(), self.count, rel_tol=1e-12):
                raise PreplineError(CHANGED)
        coarse = self._too_coarse(bins) & (bins.low < bins.high)
        if not coarse.any():
            self._coarse = self._fine = None
            return False
        self._bins, self._coarse, self._fine = None, bins.only(coarse), bins.only(~coarse)
        self._most = max(1 << 17, 16 * len(self._coarse.low))
        return True

    def _too_coarse(self, bins: Histogram) -> np.ndarray:
        """Which bins must be split, if they hold several values."""
        raise NotImplementedError

    def _weighted_bins(self, most: int | None = None) -> Histogram:
        """The weighted values as a histogram. With no limit on its bins, each holds one value."""
        values, weights = np.concatenate(self._pieces), np.concatenate(self._weights)
        self._pieces = self._weights = ()
        held = values == values if self._coarse is None else self._coarse.contains(values)
        if self._coarse is None:
            self.count, self.missing = row_count(weights[held], 0), row_count(weights[~held], 0)
        order = np.argsort(values := values[held])
        return Histogram.of(values[order] + 0.0, most or len(values) + 1, weights[held][order])

    def _take_values(self) -> np.ndarray:
        pieces, self._pieces = self._pieces, ()
        values = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
        self.missing = int(np.count_nonzero(values != values))
        self.count = len(values) - self.missing
        return values


class Quantiles(_Values):
    """A few exact quantiles, interpolated as NumPy does by default.

    Attributes:
        values: One for each probability; 0 when there are no values.
    """

    small = True
    by_lane = ("count", "missing", "values")

    def __init__(self, x: Expr, probabilities: Sequence[float]) -> None:
        super().__init__(x, options=tuple(probabilities))
        self.probabilities = tuple(probabilities)
        self.values = [0.0] * len(self.probabilities)

    def finish(self) -> None:
        if self.weighted:
            bins, self._bins = self._bins or self._weighted_bins(), None
            if self.count:
                self.values = weighted_quantiles(
                    bins.low, bins.counts, self.unit, self.probabilities
                ).tolist()
            return
        values = self._take_values() if self._bins is None else None
        if not self.count:
            return
        ranks = self._ranks()
        if self._bins is not None:
            pairs = self._bins.low[self._bins.holding(np.array([np.floor(ranks), np.ceil(ranks)]).T)]
        elif values is not None:
            pairs = np.array([_neighbours(values, int(rank), self.count) for rank in ranks])
        self.values = between(pairs[:, 0], pairs[:, 1], ranks % 1).tolist()

    def _measure_rows(self, lanes: np.ndarray) -> Sequence[np.ndarray]:
        count = np.count_nonzero(lanes == lanes, axis=1)
        ranks = np.array(self.probabilities)[:, None] * np.maximum(count - 1, 0)
        if not lanes.size:
            return count, count, ranks
        lanes = np.sort(lanes, axis=1)
        low, high = (lanes[np.arange(len(lanes)), at(ranks).astype(np.intp)] for at in (np.floor, np.ceil))
        return count, lanes.shape[1] - count, np.where(count > 0, between(low, high, ranks % 1), 0.0)

    def _ranks(self) -> np.ndarray:
        return np.array(self.probabilities) * (self.count - 1)

    def _too_coarse(self, bins: Histogram) -> np.ndarray:
        if self.weighted and self.count:
            around, last = _place(bins.counts, self.unit, self.probabilities)[0], len(bins.low) - 1
            return np.isin(np.arange(last + 1), [0, last, *around, *(around + 1)])
        ranks = self._ranks()
        return np.isin(np.arange(len(bins.low)), bins.holding(np.array([np.floor(ranks), np.ceil(ranks)])))


class Distribution(_Values):
    """A number's distinct values and how often each occurs.

    It is exact in memory, and for a stream of up to 65,536 distinct values. Past that, close values are
    counted as the least and greatest of them, so that no rank is off by more than 0.05% of the rows.

    Attributes:
        values: Rising. Each is a training value.
        counts: The number of rows that hold each.
    """

    _most = 1 << 16

    def finish(self) -> None:
        if (bins := self._weighted_bins() if self._weights else self._bins) is not None:
            low, high, counts = bins.low, bins.high, as_counts(bins.counts)
            upper = np.where(low < high, counts / 2 if counts.dtype.kind == "f" else counts // 2, 0)
            counts = np.column_stack([counts - upper, upper]).ravel()
            self.values: np.ndarray = np.column_stack([low, high]).ravel()[counts > 0]
            self.counts: np.ndarray = counts[counts > 0]
            self.caveat = _POOLED if upper.any() else ""
            return
        ordered = np.sort(self._take_values())[: self.count]
        ordered += 0.0
        if (differs := ordered[1:] != ordered[:-1]).all():
            self.values, self.counts = ordered, np.ones(self.count, np.intp)
        else:
            bounds = np.flatnonzero(np.concatenate([[True], differs, [True]]))
            self.values, self.counts = ordered.take(bounds[:-1]), np.diff(bounds)

    def _too_coarse(self, bins: Histogram) -> np.ndarray:
        return bins.counts > self.count / 2000

    @property
    def observations(self) -> int:
        """How many rows `counts` stands for. It is their sum, unless the weights are fractions."""
        return max(round(self.counts.sum().item() / self.unit), len(self.values))

    def quantiles(self, probabilities: Any) -> np.ndarray:
        """Quantiles of one or more values, interpolated as NumPy does by default."""
        if self.weighted:
            return weighted_quantiles(self.values, self.counts, self.unit, probabilities)
        ranks = np.asarray(probabilities, np.float64) * (self.count - 1)
        ends = np.cumsum(self.counts)
        low, high = (self.values[ends.searchsorted(at(ranks), side="right")] for at in (np.floor, np.ceil))
        return between(low, high, ranks % 1)


def weighted_quantiles(
    values: np.ndarray, weights: np.ndarray, unit: float, probabilities: Any
) -> np.ndarray:
    """Quantiles of distinct rising values. Whole weights give those of repeated rows, and equal ones of plain rows.

    The values lie side by side on a line, each as wide as its weight. The quantile is level along each, but for
    half a `unit` at both of its ends, where it rises straight to the next.
    """
    at, share = _place(weights, unit, probabilities)
    above = values[np.minimum(at + 1, len(values) - 1)]
    return np.where(share < 1, between(values[at], above, share), above)


def _place(weights: np.ndarray, unit: float, probabilities: Any) -> tuple[np.ndarray, np.ndarray]:
    """For each probability, the last value at or below its quantile, and the share of the way to the next."""
    ends, margins = np.cumsum(weights), np.minimum(weights, unit) / 2
    starts, stops = ends - weights + margins, ends - margins
    wanted = starts[0] + np.asarray(probabilities, np.float64) * (stops[-1] - starts[0])
    at = starts.searchsorted(wanted, side="right") - 1
    share = np.clip((wanted - stops[at]) / (margins[at] + margins[np.minimum(at + 1, len(ends) - 1)]), 0, 1)
    # Rounding must not move a quantile off a value, since steps tell ties by equality.
    return at, np.where(np.abs(share - np.rint(share)) < 1e-9, np.rint(share), share)


def between(low: Any, high: Any, share: Any) -> np.ndarray:
    """The point that share of the way from low to high, without overflow."""
    step = (high / 2 - low / 2) * share
    return np.clip(low + step + step, low, high)


def gaps_in(x: np.ndarray) -> np.ndarray:
    """The places in rising values that start a new one.

    Fractions that differ only by rounding are one value, since runtimes would not agree on which is greater.
    """
    # Neighbouring floats have neighbouring bits, which rules out nearly all places in one quick pass.
    steps = np.diff(np.ascontiguousarray(x, np.float64).view(np.int64))
    places = np.flatnonzero((np.abs(steps, out=steps).view(np.uint64) <= 32) | (x[1:] == 0))
    low, high = x[places], x[places + 1]
    close = high / 2 - low / 2 <= np.abs(high) * _ROUNDING
    joined = places[close & ~((low < high) & (low == np.floor(low)) & (high == np.floor(high)))]
    return np.delete(np.arange(1, len(x)), joined) if len(joined) else np.arange(1, len(x))


def _neighbours(values: np.ndarray, rank: int, count: int) -> tuple[float, float]:
    """The values of this rank and the next. NaN sorts last."""
    last = min(rank + 1, count - 1)
    if len(values) > 50_000:
        # A sample brackets the rank, so that only a sliver of the values is copied and partitioned.
        sample = np.sort(values[:: len(values) // 16_000])
        centre = rank * int(sample.searchsorted(np.inf)) // count
        low, high = sample[max(centre - 250, 0)], sample[min(centre + 250, len(sample) - 1)]
        inside, skipped = reductions.between(np.ascontiguousarray(values), float(low), float(high))
        if skipped <= rank and last < skipped + len(inside):
            values, rank, last = inside, rank - skipped, last - skipped
    ordered = np.partition(values, last)
    return (ordered[:last].max() if rank < last else ordered[last]), ordered[last]
