"""The training table as a fit leaves it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from prepline.errors import PreplineError
from prepline.fitting.fit import Fit
from prepline.fitting.folds import row_weights
from prepline.fitting.keys import TrainingBatch
from prepline.fitting.passes import whole_columns
from prepline.fitting.sources.jobs import Needs, Selection
from prepline.fitting.sources.planner import PlannedRows
from prepline.program import NUMBER, Column, ops
from prepline.program.graph import walk
from prepline.runtime.batch.inversion import column_values
from prepline.runtime.batch.outputs import Outputs
from prepline.tables.assembly import Run, assemble
from prepline.tables.columns import to_series
from prepline.tables.frame import Frame


class Adjusted:
    """The rows that passed every check, with the copies and synthetic rows that steps added."""

    def __init__(self, fit: Fit) -> None:
        self._fit = fit

    @cached_property
    def _batch(self) -> TrainingBatch:
        rows = self._fit.rows
        if isinstance(rows, PlannedRows):
            raise PreplineError(f"A matrix needs all the training rows in memory. {rows.source.mend}")
        return rows.surviving(self._fit.training.live())

    @property
    def positions(self) -> np.ndarray:
        """The position in the training table of each row, or of its parent."""
        return self._batch.positions

    @property
    def same_rows(self) -> bool:
        """Whether it holds each training row once, in order."""
        return self._batch.untouched or np.array_equal(self.positions, np.arange(self._fit.rows.height))

    def table(self) -> Any:
        """Ids, features, the target and the weights, as the kind of table that came in. Files give a lazy frame."""
        fit, rows = self._fit, self._fit.rows
        ids, target, columns = fit.recipe.ids, fit.recipe.target, list(fit.features)
        if target is not None and fit.target is not None:
            columns.append(Column(target, fit.target))
        raw = [target] if target is not None and fit.target is None else []
        raw += [] if fit.recipe.weights is None else [fit.recipe.weights]
        if not isinstance(rows, PlannedRows):
            return _table(ids, columns, raw, rows.frame, self._batch)
        selection = rows.selection(fit.training.live())
        columns = [column._replace(expr=rows.canonical.expr(column.expr)) for column in columns]
        needs = Needs.of([*selection.exprs, *(column.expr for column in columns)], [*ids, *raw])
        return rows.source.mapped(partial(_piece, ids, columns, raw, selection), needs, ids)

    def matrix(self, dtype: Any = np.float64, sparse: bool = False) -> Any:
        """The features alone, ready for a model."""
        features = self._fit.features
        outputs = Outputs(
            features if self._fit.recipe.time is None else tuple(map(self._filled, features)), []
        )
        return (outputs.sparse if sparse else outputs.matrix)(self._batch, dtype)[0]

    def _filled(self, column: Column) -> Column:
        """A feature with its mean in the first rows, which have no earlier ones to be cross-fitted on.

        No new row has such a gap, so a model that takes no missing values must not meet one in training.
        """
        x = column.expr
        pairs = [node.args for node in walk([x]) if node.op == "cross_fitted" and not node.width]
        if not pairs or x.width or x.kind != NUMBER:
            return column
        first = ops.combine(ops.either, (ops.is_missing(own) & ~ops.is_missing(new) for own, new in pairs))
        values = whole_columns([x], self._batch)[0]
        mean = float(np.nanmean(values)) if (values == values).any() else 0.0
        return column._replace(expr=ops.where(first, ops.fill(x, mean), x))

    def weights(self) -> np.ndarray | None:
        """Each row's weight, to train with; None if the recipe has no weights."""
        return row_weights(self._batch.frame, self._fit.recipe.roles)

    def target(self) -> np.ndarray:
        """The target to train on."""
        if self._fit.target is not None:
            return column_values(self._fit.target, self._batch)
        return to_series(self._batch.frame.column(str(self._fit.recipe.target))).to_numpy()


def _piece(
    ids: Sequence[str], columns: list[Column], raw: list[str], selection: Selection, piece: TrainingBatch
) -> Any:
    return _table(ids, columns, raw, piece.frame, selection.of(piece)[0])


def _table(
    ids: Sequence[str], columns: list[Column], raw: list[str], source: Frame, batch: TrainingBatch
) -> Any:
    parts: list[str | Run] = [*ids, *Outputs(columns, []).columns(batch)[0], *raw]
    return assemble(source, parts, batch.rows, batch.synthetic)
