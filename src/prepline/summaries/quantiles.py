"""Order statistics."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from prepline.program import Expr
from prepline.summaries.base import Summary


class _Values(Summary):
    count = missing = 0
    _pieces: tuple[np.ndarray, ...] = ()

    def scan(self, *columns: Any) -> None:
        self._pieces = (columns[0],)

    def merge(self, other: Self) -> None:
        self._pieces += other._pieces

    def _take_values(self) -> np.ndarray:
        pieces, self._pieces = self._pieces, ()
        values = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
        self.missing = int(np.count_nonzero(values != values))
        self.count = len(values) - self.missing
        return values


class Quantiles(_Values):
    """A few quantiles, interpolated as NumPy does by default.

    Attributes:
        values: One for each probability; 0 when there are no values.
    """

    def __init__(self, x: Expr, probabilities: Sequence[float]) -> None:
        super().__init__(x, options=tuple(probabilities))
        self.probabilities = tuple(probabilities)
        self.values = [0.0] * len(self.probabilities)

    def finish(self) -> None:
        values = self._take_values()
        if self.count:
            ranks = np.array(self.probabilities) * (self.count - 1)
            pairs = np.array([_neighbours(values, int(rank), self.count) for rank in ranks])
            self.values = between(pairs[:, 0], pairs[:, 1], ranks % 1).tolist()


class Distribution(_Values):
    """A number's distinct values and how often each occurs.

    Attributes:
        values: Rising.
        counts: The number of rows that hold each.
    """

    def finish(self) -> None:
        ordered = np.sort(self._take_values())[: self.count]
        starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]])[: self.count])
        self.values: np.ndarray = ordered[starts] + 0.0
        self.counts: np.ndarray = np.diff(starts, append=self.count)

    def quantiles(self, probabilities: Any) -> np.ndarray:
        """Quantiles of one or more values, interpolated as NumPy does by default."""
        ranks = np.asarray(probabilities, np.float64) * (self.count - 1)
        ends = np.cumsum(self.counts)
        low, high = (self.values[ends.searchsorted(at(ranks), side="right")] for at in (np.floor, np.ceil))
        return between(low, high, ranks % 1)


def between(low: Any, high: Any, share: Any) -> np.ndarray:
    """The point that share of the way from low to high, without overflow."""
    step = (high / 2 - low / 2) * share
    return np.clip(low + step + step, low, high)


def _neighbours(values: np.ndarray, rank: int, count: int) -> tuple[float, float]:
    """The values of this rank and the next. NaN sorts last."""
    last = min(rank + 1, count - 1)
    if len(values) > 50_000:
        # A sample brackets the rank, so that only a sliver of the values is copied and partitioned.
        sample = np.sort(values[:: len(values) // 16_000])
        centre = rank * int(sample.searchsorted(np.inf)) // count
        low, high = sample[max(centre - 250, 0)], sample[min(centre + 250, len(sample) - 1)]
        below = values < low
        skipped = int(np.count_nonzero(below))
        inside = values[((values <= high) > below).nonzero()]
        if skipped <= rank and last < skipped + len(inside):
            values, rank, last = inside, rank - skipped, last - skipped
    ordered = np.partition(values, last)
    return (ordered[:last].max() if rank < last else ordered[last]), ordered[last]
