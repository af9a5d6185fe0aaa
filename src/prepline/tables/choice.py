"""Take the same rows from many columns."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import polars as pl

from prepline.tables.buffers import as_floats
from prepline.tables.columns import Cells


class RowChoice:
    """The rows at some positions of a table of this height."""

    def __init__(self, rows: np.ndarray, height: int) -> None:
        self.rows, self._height = rows, height

    def of(self, cells: Cells) -> Cells:
        """Those rows of one column."""
        if isinstance(cells, np.ndarray):
            return cells.take(self.rows) if cells.flags.contiguous else cells[self.rows]
        if self._mask is not None:
            return cells.filter(self._mask)
        # Polars takes nulls a bit at a time, which costs four times what the numbers do.
        if type(cells.dtype) is pl.Float64 and cells.has_nulls() and 8 * len(self.rows) > self._height:
            return pl.Series(as_floats(cells).take(self.rows), nan_to_null=True)
        return cells[self._positions]

    @cached_property
    def _positions(self) -> pl.Series:
        return pl.Series(self.rows).cast(pl.get_index_type())

    @cached_property
    def _mask(self) -> pl.Series | None:
        """Many rows in their order are taken ten times as fast by a mask."""
        rows = self.rows
        if 50 * len(rows) <= self._height or not (rows[1:] > rows[:-1]).all():
            return None
        mask = np.zeros(self._height, bool)
        mask[rows] = True
        return pl.Series(mask)
