"""Fill missing values from the most similar training rows."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from pydantic import Field

from prepline.algorithms.neighbors import value_order
from prepline.errors import PreplineError, quote
from prepline.program import BOOLEAN, CATEGORY, NUMBER, Column, Expr, ops
from prepline.program.primitives.neighbors import MAX_NEIGHBORS, neighbor_values
from prepline.steps.base import Columns, Count
from prepline.steps.column import SelectingStep
from prepline.steps.coordinates import coordinates, measurable
from prepline.steps.missing_values.imputation import gappy_columns
from prepline.steps.selectors import categorical, indicators, numeric
from prepline.steps.table import Table
from prepline.summaries import Counts, Moments


class ImputeNeighbors(SelectingStep):
    """Fill each gap from the nearest training rows that have a value there. The program stores those rows.

    A number gets their mean, and a category or indicator their commonest value. Distance is the mean squared
    difference over the columns that both rows have; two different categories count as 2, and an unseen one
    differs from all. A row that shares no column with any gets the column's mean or mode. A column with no
    training values is filled with 0, or the category "missing".

    Args:
        k: How many rows to take. 1 copies the nearest.
        using: The columns that distance is measured on, besides those that are filled. By default, all
            numbers, categories and indicators.
        scale: Measure each number in standard deviations, so that its unit has no say.
        max_rows: Store a seeded sample of this many rows of a larger table.

    Examples:
        >>> table = {"rooms": [1, 2, 6], "area": [30, 50, 200], "kind": ["flat", "flat", "villa"]}
        >>> prep = pp.Recipe([pp.ImputeNeighbors(k=1)]).fit(table)
        >>> prep.apply({"rooms": [5], "area": [None], "kind": [None]}).row(0)
        (5.0, 200.0, 'villa')
    """

    k: Annotated[int, Field(ge=1, le=MAX_NEIGHBORS)] = 5
    using: Columns = None
    scale: bool = True
    max_rows: Count = 200_000

    natural = numeric() | categorical() | indicators()

    def fit(self, table: Table) -> None:
        filled = sorted(
            name for name in gappy_columns(table, self.columns, self.natural) if table[name].nullable
        )
        for name in filled:
            if (kind := table[name].kind) not in (NUMBER, BOOLEAN, CATEGORY):
                raise PreplineError(f"column {quote(name)} is a {kind}. Make features of it first.")
        if not filled:
            return
        names = sorted({*filled, *measurable(table, table.select(self.using, self.natural, blocks=True))})
        axes = dict(
            zip(names, coordinates(table, {name: table[name] for name in names}, self.scale), strict=True)
        )
        exprs = [axis.expr for axis in axes.values()]
        rows = np.stack(table.training.sample(exprs, self.max_rows), axis=1)
        near = neighbor_values(
            *exprs,
            rows=rows[value_order(rows, table.training.random())],
            scales=[axis.scale for axis in axes.values()],
            levels=[axis.levels for axis in axes.values()],
            wanted=[names.index(name) for name in filled],
            k=self.k,
        )
        table.training.record.holds_rows = True
        made = {
            name: [Column(name, self._filled(table, name, ops.pick(near, index=at), axes[name].seen))]
            for at, name in enumerate(filled)
        }
        for name, columns in table.replace(made, checked=False).items():
            table.undo(name, columns, lambda features: features[0])

    def _filled(self, table: Table, name: str, near: Expr, seen: Counts | Moments | None) -> Expr:
        assert seen is not None
        table.learned(name, missing=seen.missing)
        if not seen.count:
            table.note(f"{quote(name)} has no training values, so a fallback fills it.")
        x = table[name]
        if isinstance(seen, Counts):
            usual = seen.by_frequency[0] if seen.count else "missing"
            return ops.fill(x, ops.fill(ops.text_element(near, values=seen.levels), usual))
        mean = ops.fill(near, seen.mean)
        return ops.fill(x, mean > 0.5 if x.kind == BOOLEAN else mean)
