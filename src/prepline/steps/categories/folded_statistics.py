"""The statistics that `Aggregate` gives to training rows, from the folds that each may use."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import accumulate

import numpy as np

from prepline.errors import PreplineError, quote
from prepline.program import Expr, constant, ops
from prepline.steps.table import Table
from prepline.summaries import Quantiles, Summary
from prepline.summaries.cells import CellMoments, Figures
from prepline.summaries.groups import GroupMoments
from prepline.summaries.weights import divisor

# Medians cannot be pooled, so each period's are found from the rows anew.
_MEDIAN_PERIODS = 16


class FoldedStatistics:
    """Learns the statistics of some numbers by group and fold.

    Args:
        group: Each row's group, a whole number below `groups`.
    """

    def __init__(
        self,
        table: Table,
        group: Expr,
        groups: int,
        numbers: Mapping[str, Expr],
        stats: Sequence[str],
        folds: int,
    ) -> None:
        training, self._groups = table.training, groups
        if "median" in stats and training.folding.time is not None:
            folds, groups = max(folds, _MEDIAN_PERIODS), 2**62
        self._folds = training.folds(folds, groups * len(numbers or [0]), of_target=False)
        source, size = self._folds.source, self._folds.size
        self._cell, cell = group * size + self._folds.served, group * size + source
        self._rows = CellMoments(cell, constant(0.0), self._groups * size)
        pooled = numbers if set(stats) - {"count", "median"} else {}
        self._within = {name: CellMoments(cell, x, self._groups * size) for name, x in pooled.items()}
        self._overall = {name: CellMoments(source, x, size) for name, x in pooled.items()}
        self._medians: dict[str, list[tuple[GroupMoments, Quantiles]]] = {}
        for name, x in numbers.items() if "median" in stats else ():
            usable = [ops.where(self._folds.usable_by(fold), x, None) for fold in range(size)]
            self._medians[name] = [
                (GroupMoments(ops.to_text(group), y, True), Quantiles(y, [0.5])) for y in usable
            ]
        medians: list[Summary] = [seen for own in self._medians.values() for pair in own for seen in pair]
        table.learn(self._rows, *self._within.values(), *self._overall.values(), *medians, originals=True)

    def feature(self, name: str, stat: str) -> Expr:
        """A training row's value of one statistic. A count needs no name."""
        with np.errstate(over="ignore"):
            values = self._median(name) if stat == "median" else self._pooled(name, stat)
        if np.isinf(values).any():
            raise PreplineError(
                f"a {stat} of column {quote(name)} is too large for a number. Scale it first."
            )
        return ops.element(self._cell, values=values.ravel())

    def _pooled(self, name: str, stat: str) -> np.ndarray:
        if stat not in ("count", "sum"):
            within, overall = self._usable(self._within[name]), self._usable(self._overall[name])
            default = np.where(overall.rows > 0, getattr(overall, stat), np.nan)
            return np.where(within.rows > 0, getattr(within, stat), default)
        rows = self._folds.known(self._rows.figures.rows.reshape(self._groups, -1))
        totals = rows.sum(axis=0)
        scale = np.where(totals > 0, totals[-1] / divisor(totals), np.nan)[:-1]
        if stat == "count":
            return rows[:, :-1] * scale
        figures = self._within[name].figures
        return self._folds.known((figures.mean * figures.rows).reshape(self._groups, -1))[:, :-1] * scale

    def _usable(self, seen: CellMoments) -> Figures:
        """By group and then fold, the figures of the rows that the fold may use."""
        by_fold = [np.ascontiguousarray(part.reshape(-1, self._folds.size).T) for part in seen.figures]
        folds = list(map(Figures, *by_fold))
        zeros = np.zeros_like(folds[0].rows)
        none = Figures(zeros, zeros, zeros, zeros + np.nan, zeros + np.nan)
        usable = list(accumulate(folds[:-1], Figures.pooled, initial=none))
        if not self._folds.forward:
            after = list(accumulate(folds[:0:-1], Figures.pooled, initial=none))
            usable = list(map(Figures.pooled, usable, reversed(after)))
        return Figures(*(np.column_stack(parts) for parts in zip(*usable, strict=True)))

    def _median(self, name: str) -> np.ndarray:
        values = np.empty((self._groups, self._folds.size))
        for fold, (within, overall) in enumerate(self._medians[name]):
            values[:, fold] = overall.values[0] if overall.count else np.nan
            values[list(map(int, within.levels)), fold] = within.median[:-1]
        return values
