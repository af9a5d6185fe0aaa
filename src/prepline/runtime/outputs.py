"""Write a program's features straight into their final form: a matrix, a sparse matrix, or columns."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, groupby
from typing import Any

import numpy as np
import polars as pl

from prepline.errors import PreplineError, listed
from prepline.program import BOOLEAN, DATE, Column, Expr
from prepline.program.coded import Coded, as_series
from prepline.program.graph import zone_of
from prepline.program.kinds import FLOATS
from prepline.runtime.batch import Batch
from prepline.runtime.lanes import compact
from prepline.runtime.memory import allocate
from prepline.runtime.plan import LONG, Plan
from prepline.runtime.rejections import Screen, mark
from prepline.runtime.rules.lookups import places
from prepline.tables.assembly import Run

# Up to this width, and beyond this height, comparing codes with every column beats scattering ones.
_NARROW, _SHORT = 64, 1024


def require_numbers(features: Sequence[Column]) -> None:
    """Refuse features that a matrix cannot hold."""
    for kind, mend in {
        "category": "Encode with OneHot or Ordinal",
        "date": "Use DateParts or Elapsed",
        "list": "Use MultiHot or ListStats",
        "bytes": "Use Pixels or EmbedImage",
    }.items():
        if names := [column.name for column in features if column.expr.kind == kind]:
            raise PreplineError(
                f"A matrix holds only numbers, and these features are of kind {kind}: {listed(names)}. "
                f"{mend}, Drop them, or list them in ids."
            )


def too_large_for_float32() -> PreplineError:
    """The error for a feature that would become an infinity when cast."""
    return PreplineError('A feature is too large for float32. Use dtype="float64", or add Clip.')


class Dense:
    """Writes numeric expressions into column-major matrices, and screens the rows in the same pass.

    Args:
        matrices: The expressions of each matrix, in order.
    """

    def __init__(self, matrices: Sequence[Sequence[Expr]], screen: Screen) -> None:
        self._screen = screen
        roots: list[Expr] = []
        tags: list[Any] = []
        starts: list[int] = []
        self.widths = []
        for matrix, exprs in enumerate(matrices):
            offsets = [0, *accumulate(expr.width or 1 for expr in exprs)]
            self.widths.append(offsets.pop())
            starts += offsets
            roots += [expr.args[0] if expr.op == "indicators" else expr for expr in exprs]
            # A block's tag is its own, so that it reaches the sink alone.
            tags += [(matrix, e.op, at, e.width) if e.width else (matrix,) for at, e in enumerate(exprs)]

        def route(tag: Any, positions: list[int]) -> Any:
            if tag is None:
                return None, None, None
            matrix, first = tag[0], starts[positions[0]]
            if len(tag) > 1:
                writer = _write_indicators if tag[1] == "indicators" else _write_block
                return matrix, slice(first, first + tag[3]), writer
            return matrix, compact([starts[at] for at in positions]) if len(positions) > 1 else first, None

        every = [expr for exprs in matrices for expr in exprs]
        coded = {expr.args[0] for expr in every if expr.op == "indicators"} - {*every, *screen.numeric}
        self._plan = Plan([*roots, *screen.numeric], tags + [None] * len(screen.numeric), route, coded)

    def run(
        self, batch: Batch, dtypes: Sequence[Any], gaps: np.ndarray | None = None
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """The matrices, with one row for each feature, and whether each row of the batch is rejected.

        Args:
            gaps: Is told which features of the first matrix may hold NaN, while they are in cache.
        """
        made = [
            allocate(width, batch.height, dtype) for width, dtype in zip(self.widths, dtypes, strict=True)
        ]
        out = [matrix for matrix, _ in made]
        self._plan.prepare(batch)
        failed = self._screen.start(batch)
        overflowed: list[slice] = []

        def sink(where: Any, rows: slice, value: Any) -> None:
            matrix, lanes, writer = where
            if matrix is None:
                mark(failed, rows, value)
                return
            if gaps is not None and not matrix and (writer is not None or _has_nan(value)):
                gaps[lanes] = True
            if writer is _write_indicators or (writer is not None and out[matrix].itemsize != 4):
                writer(out[matrix][lanes, rows], value, made[matrix][1])
            elif out[matrix].itemsize != 4:
                out[matrix][lanes, rows] = value
            else:
                with np.errstate(over="call", call=lambda *_: overflowed.append(rows)):
                    if writer is None:
                        out[matrix][lanes, rows] = value
                    else:
                        writer(out[matrix][lanes, rows], value, made[matrix][1])

        self._plan.run(batch, sink)
        if any(np.isinf(matrix[:, rows][:, ~failed[rows]]).any() for rows in overflowed for matrix in out):
            raise too_large_for_float32()
        return out, failed


def _has_nan(value: Any) -> bool:
    return bool(np.isnan(np.max(value)))


def _write_indicators(out: np.ndarray, codes: Any, zeroed: bool) -> None:
    width, height = out.shape
    if isinstance(codes, Coded) and len(codes.levels) <= height:
        lanes, codes = places(codes.levels, width), codes.codes
    else:
        codes = codes.expand() if isinstance(codes, Coded) else codes
        lanes, codes = None, places(np.broadcast_to(codes, height) if np.ndim(codes) == 0 else codes, width)
    if width > _NARROW or height <= _SHORT:
        codes = codes if lanes is None else lanes.take(codes, mode="clip")
        hot = (codes < width).nonzero()[0]
        if not zeroed:
            out[:] = 0
        out[codes[hot], hot] = 1
        return
    if lanes is None or codes.itemsize > 1 or len(lanes) > min(255, width + 4):
        codes = codes.astype(np.uint8) if lanes is None else lanes.astype(np.uint8).take(codes, mode="clip")
        lanes = np.arange(width)
    # Each column is compared with one of its levels. The few others, such as a filled gap, are added.
    level_of = np.full(width + 1, 255, np.uint8)
    level_of[lanes] = np.arange(len(lanes))
    np.equal(codes, level_of[:width, None], out=out.view(bool) if out.itemsize == 1 else out)
    for level, lane in enumerate(lanes.tolist()):
        if lane < width and level_of[lane] != level:
            out[lane] += codes == level


def _write_block(out: np.ndarray, block: Any, zeroed: bool) -> None:
    if isinstance(block, np.ndarray):
        out[:] = block.T
    else:
        if not zeroed:
            out[:] = 0
        entries = block.tocoo()
        out[entries.col, entries.row] = entries.data


class Outputs:
    """The ways to compute some features for a batch. Each also says which rows `conditions` reject."""

    def __init__(self, features: Sequence[Column], conditions: Sequence[Expr]) -> None:
        self._features = features
        self.screen = Screen(conditions)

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
        dense, others, layout = self._columns
        watched = batch.height > LONG and any(nullable for (matrix, nullable, _), _ in layout if matrix == 0)
        gaps = np.zeros(dense.widths[0], bool) if watched else None
        matrices, failed = dense.run(batch, [np.float64, np.int8], gaps)
        values = iter(others.columns(batch))
        runs, starts = [], [0, 0]
        for (matrix, nullable, flags), members in layout:
            if matrix is None:
                runs += [Run([column.name], _series(column.expr, next(values))) for column in members]
            else:
                names = [name for column in members for name in column.names]
                lanes = slice(starts[matrix], starts[matrix] + len(names))
                holed = nullable and (gaps is None or bool(gaps[lanes].any()))
                runs.append(Run(names, matrices[matrix][lanes], holed, flags))
                starts[matrix] = lanes.stop
        return runs, failed

    @cached_property
    def _matrix(self) -> Dense:
        require_numbers(self._features)
        return Dense([[column.expr for column in self._features]], self.screen)

    @cached_property
    def _sparse(self) -> tuple[Dense, Plan, list[bool]]:
        require_numbers(self._features)
        exprs = [column.expr for column in self._features]
        runs = [(is_block, list(run)) for is_block, run in groupby(exprs, lambda expr: expr.sparse)]
        order = [is_block for is_block, run in runs for _ in (run if is_block else run[:1])]
        dense = Dense([run for is_block, run in runs if not is_block], self.screen)
        return dense, Plan([expr for expr in exprs if expr.sparse]), order

    @cached_property
    def _columns(self) -> tuple[Dense, Plan, list[tuple[Any, list[Column]]]]:
        layout = [(form, list(members)) for form, members in groupby(self._features, _form)]
        exprs = {
            matrix: [column.expr for form, members in layout if form[0] == matrix for column in members]
            for matrix in (0, 1, None)
        }
        return Dense([exprs[0], exprs[1]], self.screen), Plan(exprs[None]), layout


def _form(column: Column) -> tuple[int | None, bool, bool]:
    """Which matrix a feature goes in, whether it may be missing, and whether it is an indicator."""
    expr = column.expr
    if expr.kind not in FLOATS or expr.kind == DATE:
        return None, True, False
    flags = expr.kind == BOOLEAN
    return int(flags and not expr.nullable), expr.nullable, flags


def _series(expr: Expr, value: Any) -> pl.Series:
    if expr.kind != DATE:
        return as_series(value.levels, expr.kind).gather(value.codes)
    counts = pl.Series(value.expand() if isinstance(value, Coded) else value).cast(pl.Int64, strict=False)
    return counts.cast(pl.Datetime("us", zone_of(expr)))
