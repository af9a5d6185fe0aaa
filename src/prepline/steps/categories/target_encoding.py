"""Replace categories with statistics of the target, cross-fitted so that no row sees its own."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from prepline.errors import PreplineError, quote
from prepline.program import Expr, ops
from prepline.steps.categories.encoding import CategoryStep
from prepline.steps.column import Built
from prepline.steps.folding import Folds
from prepline.steps.table import Table
from prepline.summaries import Counts, Extent, GroupSums, Quantiles
from prepline.summaries.weights import divisor

# A column with more levels has no table of them.
_MAX_TABULATED = 100


class _Tally(NamedTuple):
    """The target by group: its rows, its sum and its sum of squares. Each column is one set of rows."""

    rows: np.ndarray
    total: np.ndarray
    squares: np.ndarray


class _Outcomes:
    """The target in the form that is summed. All columns of a step share it, so it is computed once.

    Attributes:
        centre: What is taken from a numeric target, and `unit` what it is then divided by.
    """

    def __init__(self, table: Table, folds: Folds) -> None:
        self._table, self.folds = table, folds
        self.centre, self.unit = 0.0, 1.0

    @cached_property
    def _summed(self) -> tuple[Sequence[Expr], Expr, int]:
        target, fold, size = self._table.target, self.folds.source, self.folds.size
        if target.task == "binary":
            return [], fold * 2 + target.numbers[""], size * 2
        if target.task == "multiclass":
            classes = len(target.numbers)
            return (
                [],
                fold * classes + ops.position(target.category, keys=target.numbers),
                size * classes,
            )
        # The median, since one outlier would take a mean far from every other value.
        # Under a time it is that of the first period, so that not even rounding comes from later rows.
        early = ops.where(self.folds.served == 0, target.expr, None) if self.folds.forward else target.expr
        self._table.learn(middle := Quantiles(early, [0.5]), seen := Extent(target.expr))
        self.centre = middle.values[0]
        exponent = math.frexp(seen.max / 2 - seen.min / 2)[1]
        self.unit = 2.0 ** min(max(exponent, -1000), 1023) if abs(exponent) > 400 else 1.0
        centred = target.expr / self.unit - self.centre / self.unit
        return [centred, centred * centred], fold, size

    def sums(self, x: Expr) -> GroupSums:
        return GroupSums(x, *self._summed)

    def tallies(self, seen: GroupSums) -> Iterator[tuple[str, _Tally]]:
        """For each feature's suffix, a tally with a column for the rows that each fold may use, then one for all."""
        known = self.folds.known
        if len(seen.sums):
            yield "", _Tally(known(seen.counts), *known(seen.sums))
            return
        counts = seen.counts.reshape(len(seen.counts), self.folds.size, -1)
        count = known(counts.sum(axis=2))
        for at, suffix in enumerate(self._table.target.numbers):
            hits = known(counts[:, :, at if suffix else 1])
            yield suffix, _Tally(count, hits, hits)


class _CrossFitted(CategoryStep):
    """An encoder that gives each training row what it learned from the other folds, or from earlier periods."""

    folds: Annotated[int, Field(ge=2, le=100)] = 5

    total = True

    def codes(self, tally: _Tally) -> np.ndarray:
        """For each column of the tally, the code of an unseen category and then that of each group."""
        raise NotImplementedError

    @cached_property
    def _outcomes(self) -> _Outcomes:
        """Made once by the copy of the step that a fit works on."""
        table, cells = self.table, len(self.table.target.numbers)
        if table.training.folding.time is not None:
            table.learn(*(seen := [Counts(x) for x in self.chosen(table).values()]))
            cells *= max(len(own.counts) for own in seen)
        return _Outcomes(table, table.training.folds(self.folds, cells))

    def needs(self, x: Expr) -> GroupSums:
        return self._outcomes.sums(x)

    def build(self, x: Expr, seen: GroupSums) -> Built:
        self.learned(levels=len(seen.levels))
        group = ops.fill(self.place(x, seen.levels), len(seen.levels)) + 1
        folds = self._outcomes.folds
        cell = group * folds.size + folds.served
        if not folds.forward and self.table.training.groups() == (self.column,):
            self.note(
                "is the group, so training rows learn nothing from it. Give time= to use its earlier rows."
            )
        features = {}
        for suffix, tally in self._outcomes.tallies(seen):
            codes = self.codes(tally)
            features[suffix] = ops.cross_fitted(
                ops.element(cell, values=codes[:, :-1].ravel()), ops.element(group, values=codes[:, -1])
            )
        return features


class TargetEncode(_CrossFitted):
    """Replace each category with its mean target, shrunk toward the overall mean.

    It is cross-fitted: a training row gets means from the other folds only, and so does its prior. Under
    `time=` both come from earlier rows only, and a training row that has none before it gets a missing value.
    Missing is a category of its own, and an unseen category gets the prior. Two classes give the share of
    the later one, and more give `<column>_<class>` for each. Numbers count as classes only if there are
    just two, or under `Recipe(task="classification")`.

    Args:
        smooth: How many rows of the prior to add to each category. "auto" adds the ratio of the target's
            variance within the category to its variance overall. Where the category's targets are all
            alike, as in a single row, that variance is unknown, and one row is added.
        folds: The number of folds. Under `time=` there are up to 256 periods instead, and at least this many.

    Examples:
        >>> table = {"shop": ["a", "a", "b", "b"], "price": [10, 30, 50, 90]}
        >>> pp.Recipe([pp.TargetEncode(smooth=0)], target="price").fit(table).apply_row({"shop": "b"})
        array([70.])
    """

    smooth: Annotated[float, Field(ge=0, allow_inf_nan=False)] | Literal["auto"] = "auto"

    def codes(self, tally: _Tally) -> np.ndarray:
        means, within = _mean_and_variance(*tally)
        prior, overall = _mean_and_variance(*(part.sum(axis=0) for part in tally))
        added = self.smooth
        if isinstance(added, str):
            added = np.divide(within, overall, out=np.ones_like(within), where=(within > 0) & (overall > 0))
        trust = np.divide(tally.rows, tally.rows + added, out=np.zeros_like(means), where=tally.rows > 0)
        centre, unit = self._outcomes.centre, self._outcomes.unit
        codes = (np.vstack([prior, trust * means + (1 - trust) * prior]) + centre / unit) * unit
        if self._outcomes.folds.forward and not (has_rows := tally.rows.any(axis=0)).all():
            codes[:, ~has_rows] = np.nan
        if self.table.target.task != "multiclass":
            self.learned(prior=float(codes[0, -1]))
        return codes


def _mean_and_variance(
    count: np.ndarray, total: np.ndarray, squares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Both are 0 without rows, and so is a variance that is only rounding."""
    mean, square = total / divisor(count), squares / divisor(count)
    variance = square - mean * mean
    return mean, np.where(variance > 1e-12 * square, variance, 0.0)


class WeightOfEvidence(_CrossFitted):
    """Replace each category with the log of its share of the positive rows over its share of the others.

    It is cross-fitted like `TargetEncode`. The positive class is the later of two; with more, each gets
    `<column>_<class>` against the rest. Missing is a category of its own, and an unseen category gets 0.
    With two classes, `describe` gives each column's information value, and `describe().scorecard` the count, rate
    and weight of each bin. Left without columns, it takes the categories and the bin numbers that `Bin` made.

    Args:
        smooth: The rows added to each count, and twice to each class's total, so that a category with
            one class only has a finite weight.
        folds: The number of folds.

    Examples:
        >>> table = {"plan": ["a", "a", "b", "b", "b", "b"], "left": [1, 1, 1, 0, 0, 0]}
        >>> pp.Recipe([pp.WeightOfEvidence()], target="left").fit(table).apply_row({"plan": "a"}).round(3)
        array([1.099])
    """

    smooth: Annotated[float, Field(ge=1e-12, le=1e12)] = 1.0

    def chosen(self, table: Table) -> dict[str, Expr]:
        if self.columns is not None:
            return super().chosen(table)
        categories = set(table.select(None, self.natural))
        names = [
            name for name in table.layout.columns if name in categories or table[name] in table.bin_labels
        ]
        return {name: table.read(name, self.takes) for name in names}

    def needs(self, x: Expr) -> GroupSums:
        if (target := self.table.target).task == "regression":
            raise PreplineError(
                f"it needs classes, and the target {quote(target.name)} is a number. "
                'Use TargetEncode, or Recipe(task="classification").'
            )
        return super().needs(x)

    def _evidence(self, tally: _Tally) -> tuple[np.ndarray, np.ndarray]:
        """Each group's weight of evidence, and its part of the information value."""
        positive, negative = (
            (rows + self.smooth) / (rows.sum(axis=0) + 2 * self.smooth)
            for rows in (tally.total, tally.rows - tally.total)
        )
        weights = np.where(tally.rows > 0, np.log(positive / negative), 0.0)
        return weights, (positive - negative) * weights

    def codes(self, tally: _Tally) -> np.ndarray:
        weights = self._evidence(tally)[0]
        return np.vstack([np.zeros(weights.shape[1]), weights])

    def build(self, x: Expr, seen: GroupSums) -> Built:
        features = super().build(x, seen)
        if self.table.target.task == "binary":
            self._tabulate(seen)
        return features

    def _tabulate(self, seen: GroupSums) -> None:
        ((_, folded),) = self._outcomes.tallies(seen)
        tally = _Tally(*(part[:, -1] for part in folded))
        weights, parts = self._evidence(tally)
        self.learned(information_value=float(parts.sum()))
        if len(seen.levels) > _MAX_TABULATED:
            return
        labels = self.table.bin_labels.get(self.table[self.column], {})
        places = {level: at for at, level in enumerate(seen.levels)}
        # Bins are listed as they rise, and categories in their declared order.
        known = list(labels or self.table.order(seen.exprs[0]))

        def order(level: str) -> int:
            return known.index(level) if level in known else len(known)

        bins = [(labels.get(level, level), places[level]) for level in sorted(places, key=order)]
        table = [
            {
                "bin": label,
                "count": float(tally.rows[at]),
                "rate": float(tally.total[at] / tally.rows[at]),
                "weight_of_evidence": float(weights[at]),
                "information_value": float(parts[at]),
            }
            for label, at in [*bins, (None, len(places))]
            if tally.rows[at]
        ]
        self.learned(table=table)
