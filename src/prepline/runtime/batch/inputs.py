"""The rows that a program runs on: each input column read by its contract, once."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import polars as pl

from prepline.algorithms.coded import Coded, gather
from prepline.algorithms.factorize import factorize
from prepline.algorithms.native import Bits
from prepline.algorithms.transposition import column_major
from prepline.program import CATEGORY, NUMBER, Expr, Field
from prepline.program.kinds import FLOATS
from prepline.runtime.contract.columns import TEXT, read_coded, read_numbers
from prepline.tables.buffers import DTYPES, Buffers, as_floats, buffers_of, is_plain
from prepline.tables.columns import Cells
from prepline.tables.frame import Frame
from prepline.threads import run_all


class Batch:
    """A table, and the whole columns that have been computed from it.

    Attributes:
        values: Results by node. Training rows keep theirs from pass to pass.
        kept: Those among them that a plan would otherwise compute again.
    """

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.height = frame.height
        self.values: dict[Expr, Any] = {}
        self.kept: frozenset[Expr] = frozenset()
        self._coded: dict[str, Coded] = {}
        self._plain: dict[str, bool] = {}
        self._buffers: dict[str, Buffers | None] = {}

    def keep(self, columns: Mapping[Expr, np.ndarray]) -> None:
        """Hold these columns of plain arithmetic, in place of those that were kept before."""
        for node in self.kept:
            del self.values[node]
        self.kept = frozenset(columns.keys() - self.values.keys())
        self.values.update({node: columns[node] for node in self.kept})

    def take(self, rows: np.ndarray) -> Self:
        """The rows at these positions, with what has been computed for them."""
        taken = copy.copy(self)
        taken.frame, taken.height = self.frame.take(rows), len(rows)
        codes: dict[int, np.ndarray] = {}  # Columns that shared their codes must go on sharing them.

        def part(value: Any) -> Any:
            if not isinstance(value, Coded):
                return gather(value, rows)
            if id(value.codes) not in codes:
                codes[id(value.codes)] = value.codes.take(rows)
            return Coded(codes[id(value.codes)], value.levels)

        taken.values = {node: part(value) for node, value in self.values.items()}
        taken._coded = {name: part(value) for name, value in self._coded.items()}
        taken._plain, taken._buffers = {name: True for name, plain in self._plain.items() if plain}, {}
        return taken

    def source(self, node: Expr) -> Any:
        """The whole column for a node without arguments."""
        field: Field = node.attrs["field"]
        if field.kind in FLOATS:
            return self.numbers(field, slice(0, self.height))
        if field.name not in self.frame.places:
            return Coded(np.zeros(self.height, np.uint8), [None])
        cells = self.frame.column(field.name)
        if field.kind == CATEGORY and field.name not in self._coded and isinstance(cells.dtype, TEXT):
            self._coded[field.name] = factorize(cells)
        return read_coded(cells, field, self._coded.get(field.name))

    def numbers(self, field: Field, rows: slice) -> np.ndarray:
        """Some rows of a number, boolean or date input. An unreadable value comes as an infinity."""
        if field.name not in self.frame.places:
            return np.full(rows.stop - rows.start, np.nan)
        cells = self._cells(field.name)
        if rows.stop - rows.start < self.height:
            cells = (
                cells[rows]
                if isinstance(cells, np.ndarray)
                else cells.slice(rows.start, rows.stop - rows.start)
            )
        if type(cells.dtype) is pl.Float64 and field.kind == NUMBER and not field.markers:
            return as_floats(cells)
        return read_numbers(cells, field)

    def buffers(self, field: Field, rows: slice) -> Buffers:
        """The same rows, left in the column's own memory where the contract has nothing to change."""
        name, whole = field.name, None
        if field.kind == NUMBER and not field.markers and name in self.frame.places:
            if name not in self._buffers:
                cells = self._cells(name)
                dtype = cells.dtype if isinstance(cells, np.ndarray) else DTYPES.get(type(cells.dtype))
                exact = dtype in (np.float64, np.float32) or (dtype in DTYPES.values() and self.plain([name]))
                self._buffers[name] = buffers_of(cells) if exact else None
            whole = self._buffers[name]
        if whole is None:
            return buffers_of(np.ascontiguousarray(self.numbers(field, rows), np.float64))
        return Buffers(np.ascontiguousarray(whole.values[rows]), Bits(whole.valid.packed[rows.start // 8 :]))

    def block(self, names: Sequence[str], rows: slice) -> Any:
        """Some rows of several number inputs, as a matrix. It is sparse if the table is."""
        floats = self.frame.floats
        if floats and (first := floats.places.get(names[0])) is not None:
            columns = slice(first, first + len(names))
            if floats.names[columns] == list(names):
                block = floats.array[rows, columns]
                return block if self.frame.is_sparse else column_major(block)
        return np.array([self.numbers(Field(name, NUMBER), rows) for name in names]).T

    def plain(self, names: Sequence[str]) -> set[str]:
        """Those of these columns that surely keep a number's contract. It takes one pass, and no conversion."""
        new = [name for name in names if name in self.frame.places and name not in self._plain]
        found = run_all(lambda name: is_plain(self._cells(name)), new, self.height * len(new) > 1 << 20)
        self._plain.update(zip(new, found, strict=True))
        return {name for name in names if self._plain.get(name)}

    def _cells(self, name: str) -> Cells:
        floats = self.frame.floats
        if floats and name in floats.places and not self.frame.is_sparse:
            return floats.array[:, floats.places[name]]
        return self.frame.column(name)
