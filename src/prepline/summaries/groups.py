"""Statistics for each category."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from prepline.algorithms.coded import Coded, as_list, gather
from prepline.errors import PreplineError
from prepline.program import Expr, constant
from prepline.summaries.base import Summary
from prepline.summaries.quantiles import between
from prepline.summaries.weights import group_medians

MAX_CELLS = 2**27


def _groups(levels: Any, used: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The distinct categories among the used levels, sorted, and each one's place; missing comes last."""
    found = as_list(gather(levels, used))
    distinct = sorted({*found} - {None})
    place = dict(zip([*distinct, None], range(len(distinct) + 1), strict=True))
    return distinct, np.fromiter(map(place.__getitem__, found), np.intp, len(found))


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

    def scan(self, *columns: Any, weights: np.ndarray | None = None) -> None:
        by, fold, *values = columns
        size = self._cells(len(by.levels))
        cells = fold.astype(np.intp)
        cells += np.multiply(by.codes, self.folds, dtype=np.intp)
        amounts = values if weights is None else [value * weights for value in values]
        table = np.array([np.bincount(cells, amount, size) for amount in (weights, *amounts)], np.float64)
        table = table.reshape(len(table), -1, self.folds)
        self._regroup(by.levels, table)
        # The sums of a repeated level were added in the order of the levels, which differs between processes.
        if values and self.counts.any(axis=1).sum() < table[0].any(axis=1).sum():
            self.scan(by.compact(), fold, *values, weights=weights)

    def merge(self, other: Self) -> None:
        levels = [*self.levels, None, *other.levels, None]
        self._regroup(levels, np.concatenate([self._table, other._table], axis=1))

    def _cells(self, levels: int) -> int:
        if levels * self.folds > MAX_CELLS:
            raise PreplineError(
                f"{levels:,} categories in {self.folds:,} folds and classes are too many to count. "
                "Add PoolRare before it."
            )
        return levels * self.folds

    def _regroup(self, levels: Any, table: np.ndarray) -> None:
        used = np.flatnonzero(table[0].any(axis=1))
        self.levels, groups = _groups(levels, used)
        size = self._cells(len(self.levels) + 1)
        cells = (groups[:, None] * self.folds + np.arange(self.folds)).ravel()
        merged = [np.bincount(cells, part[used].ravel(), size) for part in table]
        self._table = np.reshape(merged, (len(table), -1, self.folds))
        self.counts: np.ndarray = self._table[0]
        self.sums: np.ndarray = self._table[1:]


class GroupMoments(Summary):
    """A number's statistics in each category, right on data far from zero. Missing numbers are passed over.

    Args:
        medians: Whether to find those too, which holds on to every value until the end.

    Attributes:
        levels: The categories, sorted. A last, extra group holds the rows whose category is missing.
        count: How many numbers each group has. Where none, `mean`, `std`, `min`, `max` and `median` are NaN.
        std: The population standard deviation.
    """

    def __init__(self, by: Expr, x: Expr, medians: bool = False) -> None:
        super().__init__(by, x, options=medians)
        self._medians = medians

    def scan(self, *columns: Any, weights: np.ndarray | None = None) -> None:
        by, x = columns
        if (gaps := np.isnan(x)).any():
            by, x, weights = by[~gaps], x[~gaps], None if weights is None else weights[~gaps]
        groups = self._reduce(by, weights, x, None, None, x, x)
        self._pieces = [(groups, x, weights)] if self._medians else []

    def merge(self, other: Self) -> None:
        levels = [*self.levels, None, *other.levels, None]
        names = ("count", "min", "_above", "std", "min", "max")
        figures = [np.concatenate([getattr(self, name), getattr(other, name)]) for name in names]
        held = np.flatnonzero(figures[0])
        self._reduce(Coded(held, levels), *(figure[held] for figure in figures))
        self._pieces = self._pieces + other._pieces

    def _reduce(self, by: Coded, *parts: Any) -> Coded:
        """Pool parts: rows, or groups with a count, a mean that is `above` a base, and a deviation."""
        count, base, above, std, low, high = parts
        used = np.flatnonzero(by.tally())
        self.levels, places = _groups(by.levels, used)
        size, lookup = len(self.levels) + 1, np.zeros(len(by.levels), np.intp)
        lookup[used] = places
        groups = lookup.take(by.codes)
        self.count: np.ndarray = np.bincount(groups, count, size)
        self.min, self.max = np.full(size, np.nan), np.full(size, np.nan)
        np.fmin.at(self.min, groups, low)
        np.fmax.at(self.max, groups, high)
        # Measured from its least value in units of its range, a group neither cancels nor overflows.
        half = np.where(self.max > self.min, self.max / 2 - self.min / 2, 1.0)
        unit = np.ldexp(1.0, np.clip(np.frexp(half)[1], -1000, 1023))
        units = unit.take(groups)
        offset = base / units - (self.min / unit).take(groups)

        def average(values: np.ndarray) -> np.ndarray:
            return np.bincount(groups, values if count is None else values * count, size) / self.count

        with np.errstate(all="ignore"):
            offset = offset if above is None else offset + above / units
            mean = average(offset)
            squares = (offset - mean.take(groups)) ** 2
            self.std: np.ndarray = (
                np.sqrt(average(squares if std is None else squares + (std / units) ** 2)) * unit
            )
            self._above, self.mean = mean * unit, (self.min / unit + mean) * unit
        return Coded(groups, [*self.levels, None])

    def finish(self) -> None:
        if not self._medians:
            return
        pieces, self._pieces = self._pieces, []
        place = {level: at for at, level in enumerate([*self.levels, None])}
        groups = [np.array([place[level] for level in by.levels]).take(by.codes) for by, _, _ in pieces]
        values = np.concatenate([x for _, x, _ in pieces])
        if self.weighted:
            weights = np.concatenate([own for _, _, own in pieces if own is not None])
            self.median = group_medians(np.concatenate(groups), values, weights, len(place))
            return
        narrow = np.concatenate(groups).astype(np.min_scalar_type(len(place)))
        order = np.argsort(values)
        ordered = np.append(values[order[np.argsort(narrow[order], kind="stable")]], np.nan)
        count = self.count.astype(np.intp)
        starts = np.cumsum(count) - count
        low, high = ordered[starts + (count - 1) // 2], ordered[starts + count // 2]
        self.median = np.where(count, between(low, high, 0.5), np.nan)
