"""Fill missing values with a statistic."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

from prepline.errors import PreplineError
from prepline.program import BOOLEAN, CATEGORY, DATE, NUMBER, Expr, constant, ops
from prepline.steps.base import Level
from prepline.steps.column import Built, ColumnStep
from prepline.steps.functions import literal_like
from prepline.steps.selectors import Selector, categorical, indicators, numeric
from prepline.steps.table import Table
from prepline.summaries import Counts, Distribution, Moments, Quantiles, Summary


class Impute(ColumnStep):
    """Fill missing values. A column with no training values is filled with 0, or the category "missing".

    Args:
        strategy: "mean", "median", "mode" (the least of tied values) or "constant". By default, the median
            of a number and the mode of anything else; or "constant" if `value` is given.
        value: The constant. By default 0, or "missing" for a category.
        indicator: Add `<column>_missing` for each column that had gaps in training; "always" for every column.

    Example:
        >>> prep = pp.Recipe([pp.Impute(indicator=True)]).fit({"age": [20, None, 30, 70]})
        >>> prep.features, prep.apply_row({"age": None})
        (['age', 'age_missing'], array([30.,  1.]))
    """

    strategy: Literal["mean", "median", "mode", "constant"] | None = None
    value: Level | None = None
    indicator: bool | Literal["always"] = False

    on_target = "define"

    def check(self) -> None:
        if self.value is not None and self.strategy not in (None, "constant"):
            raise PreplineError('value goes with strategy="constant".')

    def chosen(self, table: Table) -> dict[str, Expr]:
        natural: Selector = numeric() | categorical() | indicators()
        numbers = self.strategy in ("mean", "median")
        if numbers or isinstance(self.value, str | int | float):
            natural = categorical() if isinstance(self.value, str) else numeric()
        whole = table.select(self.columns, natural, blocks=True)
        names = table.select([name for name in whole if table[name].nullable or not table[name].width])
        return {n: table.read(n, NUMBER if numbers and table[n].kind != DATE else None) for n in names}

    def _strategy(self, x: Expr) -> str:
        usual = "median" if x.kind in (NUMBER, DATE) else "mode"
        return self.strategy or (usual if self.value is None else "constant")

    def needs(self, x: Expr) -> Summary:
        if x.kind not in (NUMBER, BOOLEAN, DATE, CATEGORY):
            raise PreplineError(f"a {x.kind} cannot be imputed. Make features of it first.")
        strategy = self._strategy(x)
        if x.kind == CATEGORY:
            return Counts(x)
        return (
            Quantiles(x, [0.5])
            if strategy == "median"
            else Distribution(x)
            if strategy == "mode"
            else Moments(x)
        )

    def build(self, x: Expr, seen: Any) -> Built:
        filler = self._filler(x, seen)
        self.learned(value=filler.value, missing=seen.missing)
        wanted = self.indicator == "always" or (self.indicator and seen.missing)
        return {"": ops.fill(x, filler), "missing": ops.is_missing(x)} if wanted else ops.fill(x, filler)

    def _filler(self, x: Expr, seen: Any) -> Expr:
        strategy = self._strategy(x)
        if self.value is not None:
            return literal_like(self.value, x)
        if strategy == "constant" or not seen.count:
            if strategy != "constant":
                self.note("has no training values, so a fallback fills it.")
            return constant("missing" if x.kind == CATEGORY else 0.0)
        if x.kind == CATEGORY:
            return constant(seen.by_frequency[0])
        return constant(
            seen.mean
            if strategy == "mean"
            else seen.values[seen.counts.argmax() if strategy == "mode" else 0]
        )

    def invert(self, y: Any, seen: Any) -> Expr:
        return ops.where(y["missing"] == 1, None, y[""]) if isinstance(y, Mapping) else y
