"""What a split balances: each row's standardized values, ranks, levels and gaps."""

from __future__ import annotations

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prepline.tables.measurements import RARE, Floats, Integers, is_ordered, levels, magnitudes, plain, ranks


class Traits:
    """A matrix with one row for each table row, whose columns have mean zero.

    A part is representative when its rows sum to zero. Levels are held as one code a row, and become
    indicators only for the rows that are asked for.

    Args:
        row_weights: Each row counts this much in every mean and share. Their total is balanced too.
    """

    def __init__(self, height: int, row_weights: Floats | None = None) -> None:
        self._height = height
        self._numbers: list[NDArray[np.float32]] = []
        self._levels: list[tuple[NDArray[np.unsignedinteger], Floats, Floats]] = []
        self.width = 0
        self._row_weights: Floats | None = None
        if row_weights is not None:
            self._add_number(row_weights, 1.0)
            self._row_weights = row_weights / row_weights.mean()

    def add(self, column: pl.Series, weight: float = 1.0) -> None:
        """Take in a column of any type. What does not vary adds nothing."""
        column = plain(column)
        if is_ordered(column):
            self._add_number(magnitudes(column), weight)
            self._add_number(ranks(column), weight)
            self.add_levels(column.is_null().to_numpy().astype(np.int64), weight)
        else:
            self.add_levels(levels(column)[0], weight)

    def add_levels(self, codes: Integers, weight: float = 1.0, rare: float = RARE) -> None:
        """Take in one indicator for each code. Levels with a share under `rare` count for less."""
        counts = np.bincount(codes)
        shares = np.bincount(codes, self._row_weights)[counts > 0] / self._height
        if len(shares) < 2:
            return
        renumber = np.maximum(np.cumsum(counts > 0) - 1, 0).astype(np.min_scalar_type(len(shares)))
        scales = weight / np.sqrt(np.maximum(np.maximum(shares, rare) * (1 - shares), 1e-12))
        if len(shares) == 2:
            scales /= np.sqrt(2)  # The two indicators say the same thing.
        self._levels.append((renumber[codes], shares, scales))
        self.width += len(shares)

    def _add_number(self, values: Floats, weight: float) -> None:
        present = values[~np.isnan(values)]
        if len(present) and present.min() < present.max():
            scores = (values - present.mean()) * (weight / present.std())
            if (own := self._row_weights) is not None:
                scores = (scores - np.nansum(own * scores) / (own[~np.isnan(values)].sum() or 1.0)) * own
            self._numbers.append(np.nan_to_num(scores.astype(np.float32), copy=False))
            self.width += 1

    def rows(self, positions: Integers) -> Floats:
        """The given rows of the matrix."""
        blocks: list[NDArray[np.floating]] = [np.empty((len(positions), 0))]
        blocks += [scores[positions, None] for scores in self._numbers]
        own = 1.0 if self._row_weights is None else self._row_weights[positions, None]
        for codes, shares, scales in self._levels:
            blocks.append(((codes[positions, None] == np.arange(len(shares))) - shares) * scales * own)
        return np.hstack(blocks, dtype=np.float64)

    def sums(self, labels: Integers, count: int) -> NDArray[np.float32]:
        """For each label from 0 to `count` - 1, the sum of the rows that carry it."""
        sums = np.empty((count, self.width), dtype=np.float32)
        for start, scores in enumerate(self._numbers):
            sums[:, start] = np.bincount(labels, scores, count)
        start = len(self._numbers)
        for codes, shares, scales in self._levels:
            width = len(shares)
            held = np.bincount(labels * width + codes, self._row_weights, count * width).reshape(count, width)
            sums[:, start : start + width] = (held - held.sum(axis=1, keepdims=True) * shares) * scales
            start += width
        return sums
