"""Write a program's features straight into their final form: a matrix, a sparse matrix, or columns."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from prepline.algorithms.coded import Coded
from prepline.errors import PreplineError, listed
from prepline.program import Column, Expr
from prepline.program.graph import building
from prepline.runtime.batch.columns import Columns
from prepline.runtime.batch.dense import Dense, too_large_for_float32
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.plan import Plan
from prepline.runtime.batch.rejections import Screen
from prepline.tables.assembly import Run

_MENDS = {
    "category": "Encode with OneHot or Ordinal",
    "date": "Use DateParts or Elapsed",
    "list": "Use MultiHot or ListStats",
    "bytes": "Use Pixels or EmbedImage",
}


def require_numbers(features: Sequence[Column]) -> None:
    """Refuse features that a matrix cannot hold."""
    kinds = {column.expr.kind for column in features}
    for kind, mend in _MENDS.items():
        if kind in kinds:
            names = [column.name for column in features if column.expr.kind == kind]
            raise PreplineError(
                f"A matrix holds only numbers, and these features are of kind {kind}: {listed(names)}. "
                f"{mend}, Drop them, or list them in ids."
            )


class Outputs:
    """The ways to compute some features for a batch. Each also says which rows `conditions` reject."""

    def __init__(self, features: Sequence[Column], conditions: Sequence[Expr]) -> None:
        self._features, self._conditions = features, conditions

    @cached_property
    def _screen(self) -> Screen:
        return Screen(self._conditions)

    def matrix(self, batch: Batch, dtype: Any) -> tuple[np.ndarray, np.ndarray]:
        """A column-major matrix."""
        (out,), failed = self._matrix.run(batch, [dtype])
        return out.T, failed

    def sparse(self, batch: Batch, dtype: Any) -> tuple[Any, np.ndarray]:
        """A CSR matrix. Sparse blocks are never made dense."""
        from scipy import sparse

        dense, blocks, order = self._sparse
        matrices, failed = dense.run(batch, [dtype] * len(dense.widths))
        made = {
            False: (sparse.csr_matrix(matrix.T) for matrix in matrices),
            True: (value.expand() if isinstance(value, Coded) else value for value in blocks.columns(batch)),
        }
        parts = [next(made[is_block]) for is_block in order]
        with np.errstate(over="ignore"):
            out = sparse.hstack(parts, format="csr", dtype=dtype)
        if out.dtype == np.float32 and np.isinf(out.data).any() and np.isinf(out[~failed].data).any():
            raise too_large_for_float32()
        out.sort_indices()
        return out, failed

    def columns(self, batch: Batch) -> tuple[list[Run], np.ndarray]:
        """Columns for a table: float64 numbers, int8 indicators, and text, dates and lists as they are."""
        return self._columns.run(batch)

    @cached_property
    def _matrix(self) -> Dense:
        require_numbers(self._features)
        with building(len(self._features)):
            return Dense([[column.expr for column in self._features]], self._screen)

    @cached_property
    def _sparse(self) -> tuple[Dense, Plan, list[bool]]:
        require_numbers(self._features)
        exprs = [column.expr for column in self._features]
        runs = [(is_block, list(run)) for is_block, run in groupby(exprs, lambda expr: expr.sparse)]
        order = [is_block for is_block, run in runs for _ in (run if is_block else run[:1])]
        dense = Dense([run for is_block, run in runs if not is_block], self._screen)
        return dense, Plan([expr for expr in exprs if expr.sparse]), order

    @cached_property
    def _columns(self) -> Columns:
        return Columns(self._features, self._conditions)
