"""The range of each column of a block."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from prepline.summaries.base import Summary
from prepline.summaries.weights import divisor, row_count


class BlockRanges(Summary):
    """The range and mean of a block's columns. Of a sparse block, only those in use take any room.

    Attributes:
        indices: The columns that the other arrays describe, rising. Any other is all zeros.
        stored: How many rows hold an entry. In a sparse block the rest are zeros.
        missing: How many rows are missing. Where all are, `min`, `max` and `mean` are 0.
    """

    def scan(self, *columns: Any, weights: np.ndarray | None = None) -> None:
        block = columns[0]
        self.rows, self._height = row_count(weights, block.shape[0]), block.shape[0]
        if isinstance(block, np.ndarray):
            gaps = np.isnan(block).sum(axis=0) if weights is None else weights @ np.isnan(block)
            # Dividing first keeps the sum of large values finite.
            total = np.nansum(block * (2.0**-64 if weights is None else weights[:, None] * 2.0**-64), axis=0)
            low, high = (ufunc.reduce(block, axis=0, initial=np.nan) for ufunc in (np.fmin, np.fmax))
            entries, stored = np.full(len(gaps), self._height), np.full(len(gaps), self.rows)
            self._reduce(np.arange(len(gaps)), entries, stored, gaps, total, low, high)
        else:
            data = np.asarray(block.data, np.float64)
            gaps = np.isnan(data)
            own = None if weights is None else np.repeat(weights, np.diff(block.indptr))
            amounts = [gaps, np.where(gaps, 0, data * 2.0**-64)]
            amounts = amounts if own is None else [amount * own for amount in amounts]
            self._reduce(block.indices, None, own, *amounts, data, data)

    def merge(self, other: Self) -> None:
        self.rows, self._height = self.rows + other.rows, self._height + other._height
        names = ("indices", "_entries", "stored", "missing", "_total", "min", "max")
        self._reduce(*(np.concatenate([getattr(self, name), getattr(other, name)]) for name in names))

    def _reduce(self, *parts: Any) -> None:
        indices, entries, stored, missing, total, low, high = parts
        places = np.zeros(int(indices.max(initial=0)) + 1, np.int32)
        places[indices] = 1
        self.indices: np.ndarray = np.flatnonzero(places)
        size = len(self.indices)
        places[self.indices] = np.arange(size)
        groups = places.take(indices).astype(np.intp)
        self.stored, self.missing, self._total = (
            np.bincount(groups, w, size) for w in (stored, missing, total)
        )
        # Sums of weights are rounded, so they cannot tell whether every row holds an entry.
        self._entries = np.bincount(groups, entries, size) if self.weighted else self.stored
        self.min, self.max = np.full(size, np.nan), np.full(size, np.nan)
        np.fmin.at(self.min, groups, low)
        np.fmax.at(self.max, groups, high)

    def finish(self) -> None:
        zeros = np.where(self._entries < self._height, 0.0, np.nan)
        self.min, self.max = np.nan_to_num(np.fmin(self.min, zeros)), np.nan_to_num(np.fmax(self.max, zeros))
        self.mean = np.clip(self._total / divisor(self.rows - self.missing) * 2.0**64, self.min, self.max)
