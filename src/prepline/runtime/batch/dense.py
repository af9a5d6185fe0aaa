"""Write numeric features straight into column-major matrices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from prepline.algorithms.coded import Coded
from prepline.errors import PreplineError
from prepline.program import Expr
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.lanes import compact
from prepline.runtime.batch.memory import allocate
from prepline.runtime.batch.plan import Plan
from prepline.runtime.batch.rejections import Screen, mark
from prepline.runtime.rules.lookups import places

# Up to this width, and beyond this height, comparing codes with every column beats scattering ones.
_NARROW, _SHORT = 64, 1024


def too_large_for_float32() -> PreplineError:
    """The error for a feature that would become an infinity when cast."""
    return PreplineError('A feature is too large for float32. Use dtype="float64", or add Clip.')


class _Outlet(NamedTuple):
    """Where some features go: which matrix, its rows for them, and what writes them if they are a block."""

    matrix: int
    lanes: Any
    nullable: bool
    writer: Callable[[np.ndarray, Any, bool], None] | None


class Dense:
    """Writes numeric expressions into column-major matrices, and screens the rows in the same pass.

    Args:
        matrices: The expressions of each matrix, in order.
    """

    def __init__(self, matrices: Sequence[Sequence[Expr]], screen: Screen) -> None:
        self._screen = screen
        self.widths: list[int] = []
        every = [expr for exprs in matrices for expr in exprs]
        starts: list[int] = []
        tags: list[Any] = []
        for matrix, exprs in enumerate(matrices):
            offsets = [0, *accumulate([expr.width or 1 for expr in exprs])]
            self.widths.append(offsets.pop())
            starts += offsets
            # A block's tag is its own, so that it reaches the sink alone.
            tags += [(matrix, at) if expr.width else (matrix, None) for at, expr in enumerate(exprs)]

        def route(tag: Any, positions: list[int]) -> _Outlet | None:
            if tag is None:
                return None
            expr, first = every[positions[0]], starts[positions[0]]
            nullable = any(every[at].nullable for at in positions)
            if expr.width:
                writer = _write_indicators if expr.op == "indicators" else _write_block
                return _Outlet(tag[0], slice(first, first + expr.width), nullable, writer)
            lanes = compact([starts[at] for at in positions]) if len(positions) > 1 else first
            return _Outlet(tag[0], lanes, nullable, None)

        roots = [expr.args[0] if expr.op == "indicators" else expr for expr in every]
        codes = {expr.args[0] for expr in every if expr.op == "indicators"}
        coded = codes and codes - {*every, *screen.numeric}
        self._plan = Plan([*roots, *screen.numeric], tags + [None] * len(screen.numeric), route, coded)

    def run(
        self, batch: Batch, dtypes: Sequence[Any], present: np.ndarray | None = None
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """The matrices, with one row for each feature, and whether each row of the batch is rejected.

        Args:
            present: For each feature of the first matrix that may be missing, gets a bit for each row that is
                not. They are found while the values are in cache.
        """
        made = [
            allocate(width, batch.height, dtype) for width, dtype in zip(self.widths, dtypes, strict=True)
        ]
        self._plan.prepare(batch)
        failed = self._screen.start(batch)
        overflowed: list[slice] = []

        def write(where: _Outlet, rows: slice, value: Any) -> None:
            out, zeroed = made[where.matrix]
            if where.writer is None:
                out[where.lanes, rows] = value
            else:
                where.writer(out[where.lanes, rows], value, zeroed)

        def sink(where: _Outlet | None, rows: slice, value: Any) -> None:
            if where is None:
                mark(failed, rows, value)
                return
            out = made[where.matrix][0]
            if out.itemsize == 4 and where.writer is not _write_indicators:
                with np.errstate(over="call", call=lambda *_: overflowed.append(rows)):
                    write(where, rows, value)
            else:
                write(where, rows, value)
            if present is not None and where.nullable:
                held = out[where.lanes, rows]
                bits = np.packbits(held == held, axis=-1, bitorder="little")
                present[where.lanes, rows.start // 8 : (rows.stop + 7) // 8] = bits

        def target(where: _Outlet, rows: slice) -> np.ndarray | None:
            out = made[where.matrix][0]
            direct = where.writer is None and out.itemsize == 8 and not isinstance(where.lanes, list)
            return out[where.lanes, rows] if direct else None

        self._plan.run(batch, sink, target)
        matrices = [matrix for matrix, _ in made]
        if any(np.isinf(out[:, rows][:, ~failed[rows]]).any() for rows in overflowed for out in matrices):
            raise too_large_for_float32()
        return matrices, failed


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
