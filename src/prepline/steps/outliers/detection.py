"""Find values and rows that lie far from the rest, and act on them."""

from __future__ import annotations

from statistics import NormalDist
from typing import Annotated, Literal

from pydantic import Field

from prepline.errors import PreplineError, quote
from prepline.program import Column, Expr, ops
from prepline.steps.base import Count
from prepline.steps.column import SelectingStep
from prepline.steps.outliers.outlying_rows import by_density, by_isolation
from prepline.steps.table import Table
from prepline.summaries import Extent, Moments, Quantiles

_USUAL = {"zscore": 3.0, "iqr": 1.5, "mad": 3.5, "isolation_forest": 0.6}
# Makes the median absolute deviation of normal data equal to its standard deviation.
_MAD_TO_STD = 1 / NormalDist().inv_cdf(0.75)


class Outliers(SelectingStep):
    """Clip, blank, flag, reject or drop outliers. A missing value is never one.

    "iqr", "zscore" and "mad" judge each column alone, and a value on a limit is inside. "dbscan" and
    "isolation_forest" judge whole rows, on standardized columns. A column with no spread by the method's measure
    is left as it is. Among target steps, it acts on the training table only.

    Args:
        method: "iqr": beyond the quartiles by `threshold` (1.5) interquartile ranges. "zscore": more than
            `threshold` (3) standard deviations from the mean. "mad": the same (3.5) with the median and the scaled
            median absolute deviation. "dbscan": further than `threshold` from every core point, on the columns
            that the row has; the program stores the core points, which are complete training rows. By default
            that radius is the far Tukey fence of the distances that decide cores, and at least 0.5.
            "isolation_forest": a score above `threshold` (0.6), with medians for gaps.
        action: "clip" to the limits; for an outlying row, to the range of the training rows that are not.
            "missing" blanks the value, or all of the row's chosen values. "flag" adds `<column>_outlier`, or
            `outlier` for rows. "reject" rejects the row. "drop" drops it from training, and applying ignores it.
        min_samples: For "dbscan", how many rows within the radius, itself included, make a row a core point.
        max_rows: The row methods learn from a seeded sample of this many rows of a larger table.

    Examples:
        >>> prep = pp.Recipe([pp.Outliers()]).fit({"x": [1, 2, 3, 4, 100]})
        >>> prep.apply_matrix({"x": [3, 100]}).ravel()
        array([3., 7.])
    """

    method: Literal["iqr", "zscore", "mad", "dbscan", "isolation_forest"] = "iqr"
    action: Literal["clip", "missing", "flag", "reject", "drop"] = "clip"
    threshold: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    min_samples: Annotated[int, Field(ge=1, le=1000)] = 5
    max_rows: Count = 50_000

    on_target = "training"

    def check(self) -> None:
        if self.method == "isolation_forest" and (self.threshold or 0) >= 1:
            raise PreplineError("an isolation score lies between 0 and 1, so threshold must too.")

    def fit(self, table: Table) -> None:
        columns = dict(sorted(self.chosen(table).items(), key=lambda item: item[0]))
        if self.method in ("dbscan", "isolation_forest"):
            self._judge_rows(table, columns)
        else:
            self._judge_columns(table, columns)

    def _spreads(self, table: Table, columns: dict[str, Expr]) -> dict[str, tuple[float, float, float]]:
        """For each column, where its usual values start and end, and their spread."""
        if self.method not in ("iqr", "mad"):
            moments = {name: Moments(x) for name, x in columns.items()}
            table.learn(*moments.values(), originals=self.method != "zscore")
            spreads = {name: (seen.mean, seen.mean, seen.std) for name, seen in moments.items()}
        elif self.method == "iqr":
            quartiles = _quantiles(table, columns, (0.25, 0.75))
            spreads = {name: (low, high, high - low) for name, (low, high) in quartiles.items()}
        else:
            medians = {name: own[0] for name, own in _quantiles(table, columns, (0.5,)).items()}
            halves = _quantiles(table, {n: abs(x / 2 - medians[n] / 2) for n, x in columns.items()}, (0.5,))
            spreads = {n: (median, median, 2 * halves[n][0] * _MAD_TO_STD) for n, median in medians.items()}
        for name, (_, _, spread) in spreads.items():
            if not spread:
                table.note(f"{quote(name)} has no spread by this method, and is left as it is.")
        return {name: own for name, own in spreads.items() if own[2]}

    def _judge_columns(self, table: Table, columns: dict[str, Expr]) -> None:
        made, threshold = {}, self.threshold or _USUAL[self.method]
        spreads = self._spreads(table, columns)
        if self.action == "flag":
            # A column that had a flag keeps it. Without a spread, it has no outliers.
            flagged = table.choices().names(spreads, "flagged column")
            spreads = {name: spreads.get(name, (-1e308, 1e308, 0.0)) for name in columns if name in flagged}
        for name, (start, end, spread) in spreads.items():
            x = columns[name]
            low, high = max(start - threshold * spread, -1e308), min(end + threshold * spread, 1e308)
            table.learned(name, low=low, high=high)
            outside = (x < low) | (x > high)
            if self.action == "flag":
                made[name] = [Column(name, table[name]), Column(f"{name}_outlier", ops.fill(outside, False))]
            elif self.action in ("clip", "missing"):
                kept = ops.clip(x, low, high) if self.action == "clip" else ops.where(outside, None, x)
                made[name] = [Column(name, kept)]
            else:
                self._refuse(table, name, outside, f"is an outlier, outside {low:.6g} to {high:.6g}", x)
        _replace(table, made)

    def _judge_rows(self, table: Table, columns: dict[str, Expr]) -> None:
        spreads = self._spreads(table, columns)
        if not spreads:
            return
        columns = {name: columns[name] for name in spreads}
        exprs, scales = list(columns.values()), [spread for _, _, spread in spreads.values()]
        sample = table.training.sample(exprs, self.max_rows, originals=True)
        if self.method == "dbscan":
            score, limit = by_density(exprs, sample, scales, self.threshold, self.min_samples)
            table.training.record.holds_rows = self.action != "drop" and not table.training.on_target
        else:
            score, limit = by_isolation(table, exprs, sample, scales), self.threshold or _USUAL[self.method]
        outside, first = ops.fill(score > limit, False), next(iter(columns))
        table.learned(first, threshold=limit, judged_with=list(columns)[1:50])
        if self.action == "flag":
            table.replace({}, [Column("outlier", outside)], checked=False)
        elif self.action == "missing":
            _replace(
                table, {name: [Column(name, ops.where(outside, None, x))] for name, x in columns.items()}
            )
        elif self.action == "clip":
            inside = {name: Extent(ops.where(outside, None, x)) for name, x in columns.items()}
            table.learn(*inside.values())
            held = {
                n: ops.clip(columns[n], seen.min, seen.max) for n, seen in inside.items() if not seen.constant
            }
            _replace(
                table,
                {name: [Column(name, ops.where(outside, x, columns[name]))] for name, x in held.items()},
            )
        else:
            self._refuse(table, first, outside, f"is in an outlying row, by {self.method}", columns[first])

    def _refuse(self, table: Table, name: str, outside: Expr, reason: str, value: Expr) -> None:
        if self.action == "drop":
            table.training.drop_rows(name, outside, reason, value)
        else:
            table.reject(name, outside, reason, value)


def _quantiles(table: Table, columns: dict[str, Expr], at: tuple[float, ...]) -> dict[str, list[float]]:
    table.learn(*(seen := {name: Quantiles(x, at) for name, x in columns.items()}).values())
    return {name: own.values for name, own in seen.items()}


def _replace(table: Table, made: dict[str, list[Column]]) -> None:
    for name, columns in table.replace(made, checked=False).items():
        table.undo(name, columns, lambda features: features[0])
