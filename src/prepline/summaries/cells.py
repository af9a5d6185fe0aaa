"""A number's moments in numbered cells, in a form that can be pooled."""

from __future__ import annotations

from typing import Any, NamedTuple, Self

import numpy as np

from prepline.program import Expr
from prepline.summaries.base import Summary
from prepline.summaries.weights import divisor


class Figures(NamedTuple):
    """Arrays of one shape. Where there is no row, `min` and `max` are NaN and the rest are 0."""

    rows: np.ndarray
    mean: np.ndarray
    std: np.ndarray
    min: np.ndarray
    max: np.ndarray

    def pooled(self, other: Figures) -> Figures:
        """The figures of the rows of both."""
        rows = self.rows + other.rows
        own, more = self.rows / divisor(rows), other.rows / divisor(rows)
        between = (other.mean / 2 - self.mean / 2) * np.sqrt(own * more) * 2
        std = np.hypot(np.hypot(self.std * np.sqrt(own), other.std * np.sqrt(more)), between)
        low, high = np.fmin(self.min, other.min), np.fmax(self.max, other.max)
        return Figures(rows, self.mean * own + other.mean * more, std, low, high)


class CellMoments(Summary):
    """The figures of `x` for each value of `cell`, a whole number below `size`. Missing numbers are passed over."""

    def __init__(self, cell: Expr, x: Expr, size: int) -> None:
        super().__init__(cell, x, options=size)
        self._size = size

    def scan(self, *columns: Any, weights: np.ndarray | None = None) -> None:
        cells, x = columns[0].astype(np.intp), columns[1]
        if (gaps := np.isnan(x)).any():
            cells, x, weights = cells[~gaps], x[~gaps], None if weights is None else weights[~gaps]
        rows = np.bincount(cells, weights, self._size).astype(np.float64)
        low, high = np.full(self._size, np.nan), np.full(self._size, np.nan)
        np.fmin.at(low, cells, x)
        np.fmax.at(high, cells, x)
        shares = (1.0 if weights is None else weights) / rows.take(cells)
        mean = np.nan_to_num(np.clip(np.bincount(cells, x * shares, self._size), low, high))
        # In units of its cell's range, a deviation neither overflows nor vanishes when it is squared.
        unit = divisor(high / 2 - low / 2)
        offsets = (x / 2 - mean.take(cells) / 2) / unit.take(cells)
        std = np.sqrt(np.bincount(cells, offsets * offsets * shares, self._size)) * 2 * unit
        self.figures = Figures(rows, mean, std, low, high)

    def merge(self, other: Self) -> None:
        self.figures = self.figures.pooled(other.figures)
