"""Sums by category and fold."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from prepline.program import Expr, constant
from prepline.program.coded import Coded, as_list
from prepline.summaries.base import Summary


class GroupSums(Summary):
    """Row counts and sums of numbers that are never missing, for each category in each fold.

    Attributes:
        levels: The categories, sorted. A last, extra group holds the rows whose category is missing.
        counts: By group, then fold.
        sums: By value, then group, then fold.
    """

    def __init__(self, by: Expr, values: Sequence[Expr], fold: Expr | None = None, folds: int = 1) -> None:
        super().__init__(by, constant(0.0) if fold is None else fold, *values, options=folds)
        self.folds = folds

    def scan(self, *columns: Any) -> None:
        by, fold, *values = columns
        cells = by.codes.astype(np.intp) * self.folds + fold.astype(np.intp)
        size = len(by.levels) * self.folds
        table = np.array([np.bincount(cells, weights, size) for weights in (None, *values)], np.float64)
        self._regroup(as_list(by.levels), table.reshape(len(table), -1, self.folds))

    def merge(self, other: Self) -> None:
        levels = [*self.levels, None, *other.levels, None]
        self._regroup(levels, np.concatenate([self._table, other._table], axis=1))

    def _regroup(self, levels: list[Any], table: np.ndarray) -> None:
        used = np.flatnonzero(table[0].any(axis=1))
        found = Coded.of([levels[at] for at in used.tolist()])
        self.levels: list[str] = sorted(level for level in found.levels if level is not None)
        place = {level: at for at, level in enumerate([*self.levels, None])}
        groups = np.array([place[level] for level in found.levels], np.intp)[found.codes]
        self._table = np.zeros((len(table), len(place), self.folds))
        np.add.at(self._table.swapaxes(0, 1), groups, table[:, used].swapaxes(0, 1))
        self.counts: np.ndarray = self._table[0]
        self.sums: np.ndarray = self._table[1:]
