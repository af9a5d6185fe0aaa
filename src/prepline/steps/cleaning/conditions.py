"""What must hold across a row's columns, and what follows from it."""

from __future__ import annotations

from dataclasses import field

from prepline.errors import PreplineError, quote
from prepline.program import BOOLEAN, Expr, constant, ops
from prepline.steps.base import FormulaLike, Level, Step
from prepline.steps.column import ColumnStep
from prepline.steps.formulas import functions
from prepline.steps.formulas.formula import Formula
from prepline.steps.formulas.syntax import parse
from prepline.steps.table import Table


def _condition(table: Table, formula: Formula | str) -> Expr:
    holds = table.formula(formula)
    if holds.kind != BOOLEAN:
        raise PreplineError(f"{quote(formula)} gives a {holds.kind}, and not true or false. Compare it.")
    return holds


class Check(Step):
    """Reject the rows where a condition is false. Where a missing value leaves it undecided, the row passes.

    The rejection names the first column in the condition. The check runs even if its columns are later dropped.

    Args:
        condition: A `pp.col` formula, or its text.
        reason: What to say of that column, as in "is after the sale". By default, the condition.

    Examples:
        >>> prep = pp.Recipe([pp.Check("built <= sold")]).fit({"built": [1990], "sold": [2006]})
        >>> prep.screen({"built": [2009, None], "sold": [2007, 2007]})[1].rows()
        [(0, 'Check (step 1)', 'built', '2009', 'fails the check built <= sold')]
    """

    condition: FormulaLike = field(kw_only=False)
    reason: str | None = None

    def fit(self, table: Table) -> None:
        holds = _condition(table, self.condition)
        parts = functions.check(parse(str(self.condition)))
        names = [name for node, _ in parts if (name := functions.column_name(node)) is not None]
        if not names:
            raise PreplineError(f"{quote(self.condition)} names no column.")
        table.reject(names[0], ~holds, self.reason or f"fails the check {self.condition}")


class Fill(ColumnStep):
    """Fill gaps with a value that follows from the rest of the row. Nothing is learned.

    Where the condition is false or undecided, the column stays as it is.

    Args:
        value: A number, category, boolean or ISO date.
        formula: In place of `value`, a `pp.col` formula or its text.
        when: The condition, as a formula. By default, every gap is filled.
        overwrite: Replace values that are there too.

    Examples:
        >>> step = pp.Fill("garage_area", 0, when="garage == 'none'")
        >>> homes = {"garage": ["none", "brick", "brick"], "garage_area": [None, None, 30]}
        >>> pp.Recipe([step]).fit_adjust(homes)[1]["garage_area"].to_list()
        [0.0, None, 30.0]
    """

    value: Level | None = field(default=None, kw_only=False)
    formula: FormulaLike | None = None
    when: FormulaLike | None = None
    overwrite: bool = False

    takes = None

    def check(self) -> None:
        if self.columns is None:
            raise PreplineError("name the columns to fill.")
        if (self.value is None) == (self.formula is None):
            raise PreplineError("give either value or formula.")
        if self.overwrite and self.when is None:
            raise PreplineError("overwrite needs a condition in when.")

    def build(self, x: Expr, seen: None) -> Expr:
        given = constant(self.value) if self.formula is None else self.table.formula(self.formula)
        if given.kind != x.kind:
            # A column that is empty, or text that is all numbers, takes the kind of what fills it.
            other = self.table.training.reread(x, given.kind)
            x = x if other is None or (self.formula is None and x.kind == "category") else other
        if self.formula is None:
            given = functions.literal_like(self.value, x)
        elif given.kind != x.kind and {given.kind, x.kind} != {"number", BOOLEAN}:
            raise PreplineError(f"it is a {x.kind}, and {quote(self.formula)} gives a {given.kind}.")
        if self.when is None:
            return ops.fill(x, given)
        holds = ops.fill(_condition(self.table, self.when), False)
        return ops.where(holds if self.overwrite else holds & ops.is_missing(x), given, x)
