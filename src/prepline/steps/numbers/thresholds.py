"""Compare numbers with declared limits."""

from __future__ import annotations

from typing import Literal

from prepline.algorithms.values import level_text
from prepline.errors import PreplineError
from prepline.program import DATE, Expr, ops
from prepline.steps.base import Finite
from prepline.steps.column import ColumnStep
from prepline.steps.dates.parts import Moment
from prepline.steps.formulas.functions import literal_like
from prepline.steps.selectors import temporal
from prepline.steps.table import Table


class Binarize(ColumnStep):
    """An indicator of whether a number is above a threshold. Missing stays missing.

    Args:
        threshold: The greatest value that gives 0.

    Examples:
        >>> pp.Recipe([pp.Binarize(threshold=3)]).fit({"stars": [1, 5]}).apply_row({"stars": 4})
        array([1.])
    """

    threshold: Finite = 0.0

    def build(self, x: Expr, seen: None) -> Expr:
        return x > self.threshold


class CheckRange(ColumnStep):
    """Deal with numbers or dates outside a declared range. Both ends are inside it.

    Args:
        low: The least valid value: a number, or a date or its ISO text.
        high: The greatest.
        outside: "reject" the row, make the value "missing", or "clip" it to the range.

    Examples:
        >>> prep = pp.Recipe([pp.CheckRange("age", low=18, high=100)]).fit({"age": [30]})
        >>> prep.screen({"age": [30, 7]})[1].row(0)
        (1, 'CheckRange (step 1)', 'age', '7', 'is below 18')
    """

    low: Finite | Moment | None = None
    high: Finite | Moment | None = None
    outside: Literal["reject", "missing", "clip"] = "reject"

    on_target = "define"

    def check(self) -> None:
        if self.low is None and self.high is None:
            raise PreplineError("give low, high or both.")
        if type(self.low) is type(self.high) and self.low > self.high:  # type: ignore[operator]
            raise PreplineError("low must not be above high.")

    def chosen(self, table: Table) -> dict[str, Expr]:
        if isinstance(self.low, str) or isinstance(self.high, str):
            return {name: table.read(name, DATE) for name in table.select(self.columns, temporal())}
        return super().chosen(table)

    def build(self, x: Expr, seen: None) -> Expr:
        low, high = (None if limit is None else literal_like(limit, x) for limit in (self.low, self.high))
        if self.outside == "clip":
            return ops.clip(x, low, high)
        faults = {} if low is None else {f"is below {level_text(self.low)}": x < low}
        faults |= {} if high is None else {f"is above {level_text(self.high)}": x > high}
        if self.outside == "missing":
            return ops.where(ops.combine(ops.either, faults.values()), None, x)
        for reason, when in faults.items():
            self.reject(when, reason)
        return x

    def invert(self, y: Expr, seen: None) -> Expr:
        return y
