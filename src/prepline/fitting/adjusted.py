"""The training table as a fit leaves it."""

from __future__ import annotations

from typing import Any

import numpy as np

from prepline.fitting.fit import Fit
from prepline.program import Column
from prepline.runtime.inversion import column_values
from prepline.runtime.outputs import Outputs
from prepline.tables.assembly import Run, assemble
from prepline.tables.columns import to_series


class Adjusted:
    """The rows that passed every check, with the copies and synthetic rows that steps added.

    Attributes:
        positions: The position in the training table of each row, or of its parent.
    """

    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        self._batch = fit.rows.surviving(fit.training.live())
        self.positions: np.ndarray = self._batch.positions

    @property
    def same_rows(self) -> bool:
        """Whether it holds each training row once, in order."""
        return self._batch.untouched or np.array_equal(self.positions, np.arange(self._fit.rows.height))

    def table(self) -> Any:
        """Ids, features and the target, as the kind of table that came in."""
        fit, batch = self._fit, self._batch
        target, columns = fit.recipe.target, list(fit.features)
        if target is not None and fit.target is not None:
            columns.append(Column(target, fit.target))
        parts: list[str | Run] = [*fit.recipe.ids, *Outputs(columns, []).columns(batch)[0]]
        parts += [target] if target is not None and fit.target is None else []
        return assemble(fit.rows.frame, parts, None if batch.untouched else self.positions, batch.synthetic)

    def matrix(self, dtype: Any = np.float64, sparse: bool = False) -> Any:
        """The features alone."""
        outputs = Outputs(self._fit.features, [])
        return (outputs.sparse if sparse else outputs.matrix)(self._batch, dtype)[0]

    def target(self) -> np.ndarray:
        """The target to train on."""
        if self._fit.target is not None:
            return column_values(self._fit.target, self._batch)
        return to_series(self._batch.frame.column(str(self._fit.recipe.target))).to_numpy()
