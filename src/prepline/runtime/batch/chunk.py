"""Some rows of a batch, and where their results go."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from prepline.algorithms.coded import Coded
from prepline.algorithms.native import Kernel
from prepline.program import Expr
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.rules.lookups import places
from prepline.runtime.rules.registry import COLUMN_RULES

_SCATTER = Kernel("""
def scatter(count, codes, starts, ones, out):
    for i in range(count):
        out[starts[codes[i]] + i] = ones[codes[i]]
""")


class Target(NamedTuple):
    """Where one root's values go.

    Attributes:
        out: An array of all the rows. For a block it starts as zeros, with a row for each lane; or it is a dict,
            which gets each chunk's block as it is, by the chunk's first row.
        present: Gets a bit for each value that is not missing, if those are wanted.
    """

    out: Any
    present: np.ndarray | None = None


@dataclass(slots=True)
class Chunk:
    """Rows that start at a multiple of 8, so that no two chunks share a byte of a bitmap.

    Attributes:
        failed: A bit for each of these rows that a check rejects.
        too_large: A bit for each in which a float32 feature became infinite.
    """

    batch: Batch
    rows: slice
    targets: Sequence[Target]
    failed: np.ndarray
    too_large: np.ndarray

    def reject(self, condition: Any) -> None:
        """Mark the rows where a condition is true, in any lane. A missing one is not."""
        if hasattr(condition, "indptr"):
            condition = np.asarray((condition == 1).sum(axis=1)) > 0
        holds = np.asarray(condition)
        self._mark(self.failed, holds if holds.dtype.kind == "b" else holds == 1)

    def _mark(self, bits: np.ndarray, holds: np.ndarray) -> None:
        if np.count_nonzero(holds):
            by_row = holds.any(axis=-1) if holds.ndim == 2 else holds
            bits |= np.packbits(np.broadcast_to(by_row, self.rows.stop - self.rows.start), bitorder="little")

    def write(self, place: int, value: Any) -> None:
        """Store a root's value."""
        out, present = self.targets[place]
        if type(out) is dict:
            out[self.rows.start] = value
            return
        own = out[..., self.rows].T
        if hasattr(value, "indptr"):
            entries = value.tocoo()
            own[entries.row, entries.col] = entries.data
        else:
            own[...] = value
        if own.itemsize == 4:
            self._mark(self.too_large, np.isinf(own))
        if present is not None:
            bits = np.packbits((own == own).T, axis=-1, bitorder="little")
            present[..., self.rows.start // 8 :][..., : bits.shape[-1]] = bits

    def write_indicators(self, place: int, root: Expr, codes: Any) -> None:
        """Store a one in the lane that each row's code names."""
        out, count, width = self.targets[place].out, self.rows.stop - self.rows.start, root.width
        if type(out) is dict or not isinstance(codes, Coded) or len(codes.levels) > count:
            values = np.broadcast_to(codes.expand() if isinstance(codes, Coded) else codes, count)
            if type(out) is dict:
                return self.write(place, COLUMN_RULES[root.op](root)(values))
            lanes, rows = places(values, width), np.arange(count)
        else:
            lanes, rows = places(codes.levels, width), codes.codes
        # A row without a lane stores a zero in the first, which spares a branch.
        starts, ones = lanes % width * out.shape[1], (lanes < width).astype(out.dtype)
        flat = out.reshape(-1)[self.rows.start :]

        def plain() -> None:
            flat[starts.take(rows) + np.arange(count)] = ones.take(rows)

        _SCATTER.run(count, [rows, starts, ones, flat], plain)
