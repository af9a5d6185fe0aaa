"""Write a program's features straight into their final form: a matrix, a sparse matrix, or columns."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from prepline.algorithms.coded import concatenate
from prepline.algorithms.native import kernel
from prepline.errors import PreplineError
from prepline.program import Column, Expr
from prepline.program.lanes import Lanes
from prepline.program.program import split_columns
from prepline.runtime.batch.chunk import Target
from prepline.runtime.batch.columns import Columns, places_of
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.memory import allocate
from prepline.runtime.batch.plan import Plan
from prepline.runtime.reasons import require_numbers, too_large_for_float32
from prepline.tables.assembly import Run


class Outputs:
    """The ways to compute some features for a batch. Each also says which rows `conditions` reject."""

    def __init__(self, features: Sequence[Column], conditions: Sequence[Expr]) -> None:
        self._features, self._conditions = features, conditions
        self._exprs = [column.expr for column in features]
        self._places, self._width = places_of(self._exprs)
        self._has_blocks = any(expr.lanewise for expr in [*self._exprs, *conditions])

    def matrix(self, batch: Batch, dtype: Any, out: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """A column-major matrix, which is `out` if that is given."""
        if self._goes_by_column(batch):
            return self._by_column.matrix(batch, dtype, out)
        plan, zeroed = self._matrix, any(expr.sparse for expr in self._exprs) or batch.frame.is_sparse
        if out is None:
            out = allocate(self._width, batch.height, dtype, zeroed).T
        else:
            _require_matrix(out, (batch.height, self._width), dtype)
            if isinstance(given := batch.frame.native, np.ndarray) and np.may_share_memory(out, given):
                raise PreplineError(
                    "out shares its memory with the table, which would be overwritten as it is read."
                )
            for expr, place in zip(self._exprs, self._places, strict=True):
                if zeroed and expr.width:
                    out[:, place] = 0
        lanes = out.T
        return out, plan.run(batch, [Target(lanes[place]) for place in self._places])

    def sparse(self, batch: Batch, dtype: Any) -> tuple[Any, np.ndarray]:
        """A CSR matrix. Sparse blocks are never made dense."""
        from scipy import sparse

        plan = self._matrix
        targets: list[Target] = []
        parts: list[dict[int, Any]] = []
        for is_block, run in groupby(self._exprs, lambda expr: expr.width > 0):
            count = len(list(run))
            outs: Any = (
                [{} for _ in range(count)] if is_block else allocate(count, batch.height, dtype, False)
            )
            targets += map(Target, outs)
            parts += outs if is_block else [{0: outs.T}]
        failed = plan.run(batch, targets)
        blocks = [concatenate([sparse.csr_matrix(part[start]) for start in sorted(part)]) for part in parts]
        with np.errstate(over="ignore"):
            out = sparse.hstack(blocks, format="csr", dtype=dtype)
        if out.dtype == np.float32 and np.isinf(out.data).any() and np.isinf(out[~failed].data).any():
            raise too_large_for_float32()
        out.sort_indices()
        return out, failed

    def columns(self, batch: Batch) -> tuple[list[Run], np.ndarray]:
        """Columns for a table: float64 numbers, int8 indicators, and text, dates and lists as they are."""
        return (self._by_column if self._goes_by_column(batch) else self)._columns.run(batch)

    def _goes_by_column(self, batch: Batch) -> bool:
        """Long columns that lie apart are read in place by compiled loops, and not gathered into blocks."""
        return self._has_blocks and batch.height >= kernel.BY_COLUMN and not batch.frame.floats

    @cached_property
    def _by_column(self) -> Outputs:
        lanes = Lanes()
        return Outputs(split_columns(self._features, lanes), lanes.of_all(self._conditions))

    @cached_property
    def _matrix(self) -> Plan:
        require_numbers(self._features)
        return Plan(self._exprs, self._conditions)

    @cached_property
    def _columns(self) -> Columns:
        return Columns(self._features, self._conditions)


def _require_matrix(out: Any, shape: tuple[int, int], dtype: Any) -> None:
    fits = isinstance(out, np.ndarray) and out.shape == shape and out.dtype == dtype
    if not (fits and out.flags.f_contiguous and out.flags.writeable):
        raise PreplineError(f'out must be like np.empty({shape}, "{np.dtype(dtype).name}", order="F").')
