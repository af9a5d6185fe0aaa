"""Drop repeated training rows."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
import polars as pl

from prepline.algorithms.coded import Coded
from prepline.errors import PreplineError, counted
from prepline.steps.column import SelectingStep
from prepline.steps.keys import id_columns
from prepline.steps.table import Table


def _comparable(column: Any) -> pl.Series:
    if not isinstance(column, Coded):
        return pl.Series(column + 0.0)  # Adding makes one zero of -0 and 0.
    if isinstance(column.levels, pl.Series):
        return column.levels.gather(column.codes)
    return pl.Series(column.compact().codes)


class DropDuplicates(SelectingStep):
    """Drop the training rows that repeat another. Applying drops none. The table must be in memory.

    Missing equals missing. Rows are compared as the steps so far have left them.

    Args:
        columns: What must be equal, which may name ids and the target. By default: every column, with the
            ids, groups, weights and target, so that two customers who look alike both stay.
        retain: Of equal rows, the "first", the "last" or "none".

    Examples:
        >>> table = {"x": [1, 1, 1, 2], "y": ["a", "a", "b", "b"]}
        >>> pp.Recipe([pp.DropDuplicates()], target="y").fit_adjust(table)[1].rows()
        [(1.0, 'a'), (1.0, 'b'), (2.0, 'b')]
    """

    retain: Literal["first", "last", "none"] = "first"

    on_target = "training"

    def fit(self, table: Table) -> None:
        if table.training.on_target and self.columns is None:
            raise PreplineError("it would compare the target alone. Move it to the recipe's other steps.")
        wanted = [self.columns] if isinstance(self.columns, str) else self.columns
        others = id_columns(table) | ({table.target.name: table.target.expr} if table.has_target else {})
        if (weight := table.training.weight) is not None:
            others[weight.attrs["field"].name] = weight
        if isinstance(wanted, list | tuple):
            exprs = [others[name] for name in wanted if name in others]
            wanted = [name for name in wanted if name not in others]
        else:
            exprs = list(others.values()) if wanted is None else []
            exprs += [table[name] for name in table.layout.withheld()] if wanted is None else []
        exprs += [table[name] for name in table.select(wanted)]
        if not exprs:
            return
        columns = table.training.collect(exprs, by_row=True)
        rows = pl.DataFrame({str(at): _comparable(column) for at, column in enumerate(columns)})
        numbered = rows.with_row_index("row").unique(rows.columns, keep=self.retain)
        kept = np.sort(numbered["row"].to_numpy()).astype(np.intp)
        table.note(f"Dropped {counted(rows.height - len(kept), 'repeated row')} from training.")
        if len(kept) < rows.height:
            table.training.resample(kept)
