"""Exact order statistics of a number whose distribution is known, so that few values need be kept."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from prepline.program import Expr
from prepline.summaries.base import Summary

# Up to this many ranks, a pass for each is quicker than sorting.
_FEW = 10


class Ranked(Summary):
    """The values that have given numbers of values below them.

    Args:
        wanted: For each, its rank, and the least and the greatest that it can be.

    Attributes:
        values: One for each rank.
    """

    by_row = True

    def __init__(self, x: Expr, wanted: Sequence[tuple[int, float, float]]) -> None:
        super().__init__(x, options=tuple(wanted))
        self._ranks, self._lows, self._highs = np.array(wanted, np.float64).reshape(-1, 3).T

    def scan(self, *columns: Any) -> None:
        x = columns[0]
        if len(self._ranks) <= _FEW:
            below = [x < low for low in self._lows]
            self._below = np.array(list(map(np.count_nonzero, below)))
            self._inside = [
                x.compress((x <= high) > less) for less, high in zip(below, self._highs, strict=True)
            ]
            return
        ordered = np.sort(x)
        self._below = ordered.searchsorted(self._lows)
        ends = ordered.searchsorted(self._highs, side="right")
        self._inside = [ordered[start:end].copy() for start, end in zip(self._below, ends, strict=True)]

    def merge(self, other: Self) -> None:
        self._below = self._below + other._below
        self._inside = [np.concatenate(pair) for pair in zip(self._inside, other._inside, strict=True)]

    def finish(self) -> None:
        places = (self._ranks - self._below).astype(np.intp)
        self.values = [float(np.sort(inside)[at]) for inside, at in zip(self._inside, places, strict=True)]
