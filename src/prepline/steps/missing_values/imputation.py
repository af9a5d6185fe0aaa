"""Fill missing values with a statistic, overall or by group, or with a draw."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from prepline.errors import PreplineError
from prepline.program import BOOLEAN, CATEGORY, DATE, NUMBER, Expr, constant, ops
from prepline.steps.base import Columns, Level
from prepline.steps.column import Built, ColumnStep
from prepline.steps.formulas.functions import literal_like
from prepline.steps.missing_values.content import content_draw, content_key
from prepline.steps.selectors import Selector, categorical, indicators, numeric
from prepline.steps.table import Table
from prepline.summaries import Counts, Distribution, Extent, Moments, Quantiles, Summary
from prepline.summaries.typical import Typical

# Random fills come from this many evenly ranked training values, where there are more distinct ones.
_DRAWN_FROM = 1024


def gappy_columns(
    table: Table, columns: str | Sequence[str] | Selector | None, natural: Selector, lanes: bool = False
) -> list[str]:
    """The names of the chosen columns. Only the blocks that can have gaps are opened; the others are left out."""
    whole = table.select(columns, natural, blocks=True, lanes=lanes)
    return table.select(
        [name for name in whole if table[name].nullable or not table[name].width or table[name].lanewise],
        lanes=lanes,
    )


class Impute(ColumnStep):
    """Fill missing values. A column with no training values is filled with 0, or the category "missing".

    Args:
        strategy: "mean", "median", "mode" (the least of tied values), "constant" or "random". By default, the
            median of a number and the mode of anything else; or "constant" if `value` is given. "random" draws
            from the training values, so it keeps their spread. The draw follows from the seed and from the
            row's inputs, all of which it reads: equal rows get equal fills.
        value: The constant. By default 0, or "missing" for a category. Left without columns, text fills the
            categories, a number the numbers, and True or False the indicators.
        by: Take the statistic within each group of these columns. A row whose group is missing, unseen or
            without values gets the overall one.
        indicator: Add `<column>_missing` for each column that had gaps in training; "always" for every column.

    Examples:
        >>> prep = pp.Recipe([pp.Impute(indicator=True)]).fit({"age": [20, None, 30, 70]})
        >>> prep.features, prep.apply_row({"age": None})
        (['age', 'age_missing'], array([30.,  1.]))
    """

    strategy: Literal["mean", "median", "mode", "constant", "random"] | None = None
    value: Level | None = None
    by: Columns = None
    indicator: bool | Literal["always"] = False

    on_target = "define"
    blockwise = True

    @property
    def takes_blocks(self) -> bool:
        plain = self.by is None and not self.indicator and self.strategy not in ("mode", "random")
        return plain and super().takes_blocks

    def check(self) -> None:
        if self.value is not None and self.strategy not in (None, "constant"):
            raise PreplineError('value goes with strategy="constant".')
        if self.by is not None and (self.value is not None or self.strategy in ("constant", "random")):
            raise PreplineError('by goes with the strategies "mean", "median" and "mode".')

    def fit(self, table: Table) -> None:
        key = None if self.by is None else self._group(table)
        if self.strategy == "random":
            table.layout.split()
            key = content_key(table.layout.exprs(), table.training.seed)
        ColumnStep.fit(self.bound(_row_key=key), table)

    @property
    def _key(self) -> Expr:
        """What all the columns of one fit share: the row's group, or its content key."""
        return vars(self)["_row_key"]

    def _group(self, table: Table) -> Expr:
        parts = [table.read(name, CATEGORY) for name in sorted(table.select(self.by))]
        if not parts:
            raise PreplineError("by chooses no column.")
        return ops.combine(lambda a, b: ops.concat(a, "\x1f", b), parts)

    def chosen(self, table: Table) -> dict[str, Expr]:
        natural: Selector = numeric() | categorical() | indicators()
        numbers = self.strategy in ("mean", "median")
        if isinstance(self.value, bool):
            natural = indicators()
        elif numbers or self.value is not None:
            natural = categorical() if isinstance(self.value, str) else numeric()
        names = gappy_columns(table, self.columns, natural, self.takes_blocks)
        return {n: table.read(n, NUMBER if numbers and table[n].kind != DATE else None) for n in names}

    def _strategy(self, x: Expr) -> str:
        usual = "median" if x.kind in (NUMBER, DATE) else "mode"
        return self.strategy or (usual if self.value is None else "constant")

    def needs(self, x: Expr) -> tuple[Summary, ...]:
        if x.kind not in (NUMBER, BOOLEAN, DATE, CATEGORY):
            raise PreplineError(f"a {x.kind} cannot be imputed. Make features of it first.")
        strategy = self._strategy(x)
        if x.kind == DATE and (self.by is not None or strategy == "random"):
            raise PreplineError("a date can only be filled with one value. Make features of it first.")
        overall: Summary
        if x.kind == CATEGORY:
            overall = Counts(x)
        elif strategy == "median":
            overall = Quantiles(x, [0.5])
        elif strategy in ("mode", "random"):
            overall = Distribution(x)
        else:
            overall = Moments(x) if strategy == "mean" else Extent(x)
        return (overall,) if self.by is None else (overall, Typical(self._key, x, strategy))

    def build(self, x: Expr, seen: Any) -> Built:
        overall, *groups = seen
        if self.strategy == "random" and overall.count:
            filler = self._drawn(x, overall)
            if len(self.table.layout.columns) == 1:
                self.note("is the only column, so all its gaps get the same draw.")
        else:
            filler = self._filler(x, overall)
            self.learned(value=filler.fixed)
        if groups:
            filler = ops.fill(self._by_group(x, groups[0].values), filler)
        self.learned(missing=overall.missing)
        wanted = self.indicator == "always" or (
            self.indicator and self.choices.value("indicator", bool(overall.missing))
        )
        return {"": ops.fill(x, filler), "missing": ops.is_missing(x)} if wanted else ops.fill(x, filler)

    def _filler(self, x: Expr, seen: Any) -> Expr:
        strategy = self._strategy(x)
        if self.value is not None:
            return literal_like(self.value, x)
        if strategy != "constant":
            self.note("has no training values, so a fallback fills it.", where=seen.count == 0)
        if strategy == "constant" or not np.any(seen.count):
            return constant("missing" if x.kind == CATEGORY else 0.0)
        if x.kind == CATEGORY:
            return constant(seen.by_frequency[0])
        if strategy == "mean":
            return constant(seen.mean)
        return constant(seen.values[seen.counts.argmax() if strategy == "mode" else 0])

    def _by_group(self, x: Expr, values: Mapping[str, Any]) -> Expr:
        self.learned(groups=len(values))
        return _entry(x, ops.position(self._key, keys=values), list(values.values()))

    def _drawn(self, x: Expr, seen: Any) -> Expr:
        values = seen.levels if x.kind == CATEGORY else seen.values
        counts = [seen.counts[level] for level in values] if x.kind == CATEGORY else seen.counts
        ends = np.cumsum(counts) / seen.count
        draw = content_draw(self._key, self.table.training.seed, self.column)
        if x.kind == NUMBER and len(values) > _DRAWN_FROM:
            values = values[ends.searchsorted((np.arange(_DRAWN_FROM) + 0.5) / _DRAWN_FROM)]
            place = draw * _DRAWN_FROM
        else:
            place = ops.bucket(draw, edges=ends[:-1]) if len(values) > 1 else draw * 0.0
        # The place is always in the table. Filling tells later steps that nothing is missing.
        return ops.fill(_entry(x, place, values), values[0])

    def invert(self, y: Any, seen: Any) -> Expr:
        return ops.where(y["missing"] == 1, None, y[""]) if isinstance(y, Mapping) else y


def _entry(x: Expr, place: Expr, values: Any) -> Expr:
    """The value at a place, of the kind of `x` where it can be."""
    if x.kind == CATEGORY:
        return ops.text_element(place, values=values)
    entry = ops.element(place, values=values)
    return entry == 1 if x.kind == BOOLEAN and np.isin(values, (0, 1)).all() else entry
