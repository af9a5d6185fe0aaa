"""Statistics of one column within the groups of another, learned at fit."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from prepline.errors import PreplineError, listed, quote
from prepline.program import CATEGORY, NUMBER, Column, Expr, ops
from prepline.program.graph import walk
from prepline.program.primitives.subsets import renumber
from prepline.steps.base import Columns
from prepline.steps.categories.crosses import category_factors, joint_code
from prepline.steps.categories.folded_statistics import FoldedStatistics
from prepline.steps.column import SelectingStep
from prepline.steps.table import Table
from prepline.summaries import Counts, GroupSums, Moments, Quantiles, Summary
from prepline.summaries.groups import GroupMoments

Statistic = Literal["count", "sum", "mean", "median", "std", "min", "max"]


class Aggregate(SelectingStep):
    """Add `<column>_<statistic>_by_<group>`: a statistic of the training rows in each row's group.

    Missing is a group of its own, and missing numbers are passed over. A group that training lacked, or
    that held no number, gets a count or sum of 0, and otherwise the statistic of all the training rows.
    Neither the target nor an encoding of it is aggregated, since that would leak it: use `TargetEncode`.
    For the same reason, the rows that `Oversample` or `Smote` added are passed over.

    It is cross-fitted, so that a training row never holds its own value: it gets the statistics of the other folds,
    or under `time=` of earlier rows, with counts and sums scaled up to the whole table. A training row with no
    earlier one gets missing values. Without a time, `by` cannot be the recipe's group.

    Args:
        by: The column or columns whose values make the groups.
        stats: One or more of "sum", "mean", "median", "std" (of the population), "min" and "max"; and
            "count", which needs no column and adds the group's rows as `count_by_<group>`.
        folds: The number of folds. Under `time=` there are up to 256 periods instead, or for a median 16.

    Examples:
        >>> flights = {"origin": ["JFK", "JFK", "EWR"], "miles": [100, 300, 900]}
        >>> prep = pp.Recipe([pp.Aggregate(by="origin", stats=["count", "mean"])]).fit(flights)
        >>> prep.apply({"origin": ["JFK"], "miles": [50]}).row(0, named=True)
        {'origin': 'JFK', 'miles': 50.0, 'count_by_origin': 2.0, 'miles_mean_by_origin': 200.0}
    """

    by: Columns
    stats: Statistic | Sequence[Statistic] = "mean"
    folds: Annotated[int, Field(ge=2, le=100)] = 5

    def check(self) -> None:
        if not self.by or not self.stats:
            raise PreplineError("it needs a column in by, and a statistic in stats.")

    def fit(self, table: Table) -> None:
        by = table.select(self.by)
        by = by if isinstance(self.by, tuple) else sorted(by)
        if not by:
            raise PreplineError("by matches no column.")
        training = table.training
        if training.folding.time is None and (groups := training.groups()) and set(groups) <= set(by):
            raise PreplineError(
                f"by holds the group {listed(groups)}, so the other folds have no row of a training row's group. "
                "Give time=, to use the group's earlier rows, or take them from a table of events with Window."
            )
        stats: list[str] = list(dict.fromkeys([self.stats] if isinstance(self.stats, str) else self.stats))
        names = [] if stats == ["count"] else self._numbers(table, by)
        keys = [table.read(name, CATEGORY) for name in by]
        code = joint_code(category_factors(table, keys)) if len(keys) > 1 else None
        key = keys[0] if code is None else ops.to_text(code)
        numbers = {name: _Figures(name, key, table.read(name, NUMBER), stats) for name in names}
        rows = Counts(key)
        table.learn(rows, *(seen for own in numbers.values() for seen in own.summaries), originals=True)

        levels = sorted(rows.counts, key=None if code is None else int)
        training.record.encodes = True
        if code is None:
            group = ops.fill(ops.position(key, keys=levels), len(levels)) + 1
        else:
            group = renumber(code, np.array(list(map(int, levels)) or [0])) + 1
        title = "by_" + "_".join(by)
        table.learned(title, groups=len(levels) + bool(rows.missing))
        counts = [0, *map(rows.counts.__getitem__, levels), rows.missing]
        applied: dict[tuple[str, str], Sequence[float]] = {("", "count"): counts} if "count" in stats else {}
        for name, stat in product(names, [stat for stat in stats if stat != "count"]):
            applied[name, stat] = numbers[name].table(stat, levels)
        if not applied:
            return
        columns = {name: table.read(name, NUMBER) for name in names}
        folded = FoldedStatistics(table, group, len(counts), columns, stats, self.folds)
        added = []
        for (name, stat), values in applied.items():
            feature = ops.cross_fitted(folded.feature(name, stat), ops.element(group, values=values))
            training.without_target.add(feature)
            added.append(Column(f"count_{title}" if stat == "count" else f"{name}_{stat}_{title}", feature))
        table.replace({}, added=added, checked=False)

    def _numbers(self, table: Table, by: Sequence[str]) -> list[str]:
        names = table.select(self.columns, self.natural - by)
        # The other rows' cross-fitted values hold this row's target, and their mean would hand it back.
        coded = [name for name in names if _holds_target(table, table[name])]
        if coded and isinstance(self.columns, str | tuple):
            raise PreplineError(
                f"column {quote(coded[0])} is made from the target, which its statistics would leak."
            )
        if coded:
            table.note(f"Left out {listed(coded)}, made from the target.")
        return [name for name in names if name not in coded]


def _holds_target(table: Table, x: Expr) -> bool:
    """Whether a column is made from a cross-fitted encoding of the target."""
    fitted = [node for node in walk([x]) if node.op == "cross_fitted" and node.args[0].op != "stored"]
    return not table.training.without_target.issuperset(fitted)


class _Figures:
    """One column's statistics, in each group and over all the rows."""

    def __init__(self, name: str, key: Expr, x: Expr, stats: Sequence[str]) -> None:
        self._name = name
        self._within, self._overall = GroupMoments(key, x, "median" in stats), Moments(x)
        # Added up, and not taken from the mean, so that a sum of whole numbers is whole.
        self._sums, self._median = GroupSums(key, [ops.fill(x, 0.0)]), Quantiles(x, [0.5])
        self.summaries: list[Summary] = [self._sums] if "sum" in stats else []
        if set(stats) - {"count", "sum"}:
            self.summaries += [self._within, self._overall]
        if "median" in stats:
            self.summaries.append(self._median)

    def table(self, stat: str, levels: Sequence[str]) -> list[float]:
        """A statistic for an unseen group, for each of the levels, and for missing."""
        if stat == "sum":
            default, groups, found = 0.0, self._sums.levels, self._sums.sums.ravel()
            overflowed = ~np.isfinite(found)
        else:
            default, groups = self._of_all(stat), self._within.levels
            found = np.where(self._within.count, getattr(self._within, stat), default)
            overflowed = np.isinf(found)
        if overflowed.any():
            raise PreplineError(
                f"a {stat} of column {quote(self._name)} is too large for a number. Scale it first."
            )
        known = dict(zip([*groups, None], found.tolist(), strict=True))
        return [default, *(known.get(level, default) for level in [*levels, None])]

    def _of_all(self, stat: str) -> float:
        if not self._overall.count:
            return np.nan
        return self._median.values[0] if stat == "median" else getattr(self._overall, stat)
