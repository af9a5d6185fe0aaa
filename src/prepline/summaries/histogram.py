"""A bounded histogram that needs no range in advance, and is the same however the values were cut up."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Histogram(NamedTuple):
    """Floats grouped by their leading bits: as many bits as give no more bins than were allowed.

    Attributes:
        low: Each bin's least value, rising.
        high: Its greatest.
        counts: How many values it holds.
        shift: How many trailing bits were ignored. With 0, each bin is one value.
    """

    low: np.ndarray
    high: np.ndarray
    counts: np.ndarray
    shift: int = 0

    @classmethod
    def of(cls, ordered: np.ndarray, most: int, weights: np.ndarray | None = None) -> Histogram:
        """From sorted values, with no NaN and no negative zero, and their weights if they have any."""
        starts, shift = _groups(ordered, most, 0)
        counts = np.diff(starts, append=len(ordered))
        totals = counts if weights is None else np.add.reduceat(weights, starts)
        return cls(ordered[starts], ordered[starts + counts - 1], totals, shift)

    def merged(self, other: Histogram, most: int) -> Histogram:
        """The histogram of the values of both."""
        low, high, counts, shift = self.beside(other)
        starts, shift = _groups(low, most, shift)
        return Histogram(
            low[starts], np.maximum.reduceat(high, starts), np.add.reduceat(counts, starts), shift
        )

    def beside(self, other: Histogram) -> Histogram:
        """The bins of both in one order, with none joined."""
        low, high, counts = (np.concatenate(pair) for pair in zip(self[:3], other[:3], strict=True))
        return Histogram(low, high, counts, max(self.shift, other.shift)).only(low.argsort(kind="stable"))

    def only(self, bins: np.ndarray) -> Histogram:
        """The bins at these positions, or under this mask."""
        return Histogram(self.low[bins], self.high[bins], self.counts[bins], self.shift)

    def holding(self, ranks: np.ndarray) -> np.ndarray:
        """The position of the bin in which each rank lies."""
        return np.cumsum(self.counts).searchsorted(ranks, side="right")

    def contains(self, values: np.ndarray) -> np.ndarray:
        """Whether each value lies in some bin."""
        return (values >= self.low[0]) & (
            values <= self.high[self.low.searchsorted(values, side="right") - 1]
        )

    def members(self, values: np.ndarray) -> np.ndarray:
        """Those of the values that lie in some bin, sorted."""
        near = np.sort(values[(values >= self.low[0]) & (values <= self.high[-1])])
        spans = zip(near.searchsorted(self.low), near.searchsorted(self.high, side="right"), strict=True)
        return np.concatenate([near[start:stop] for start, stop in spans])


def _groups(ordered: np.ndarray, most: int, shift: int) -> tuple[np.ndarray, int]:
    """Where each bin starts, and the least shift from `shift` up that gives at most `most` of them."""
    bits = ordered.view(np.uint64)
    changes = bits[1:] ^ bits[:-1]
    if len(changes) >= most:
        shift = max(shift, int(np.partition(changes, -most)[-most]).bit_length())
    starts = np.flatnonzero(changes >= np.uint64(1 << shift)) + 1
    return np.concatenate([[0], starts])[: len(ordered)], shift
