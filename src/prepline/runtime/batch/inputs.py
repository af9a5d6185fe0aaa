"""The rows that a program runs on: each input column read by its contract, once."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import polars as pl

from prepline.algorithms.coded import Coded, as_list, gather
from prepline.algorithms.factorize import FEW, factorize
from prepline.program import NUMBER, Expr, Field
from prepline.program.kinds import FLOATS
from prepline.runtime.contract.columns import TEXT, cast, convert, unmarked
from prepline.tables.buffers import as_floats, is_plain
from prepline.tables.columns import Cells
from prepline.tables.frame import Frame
from prepline.threads import run_all

# Values that are worth a task on the thread pool.
_PART = 1 << 20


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
        taken._plain = {name: True for name, plain in self._plain.items() if plain and not self.frame.floats}
        return taken

    def source(self, node: Expr) -> Any:
        """The whole column for a node without arguments."""
        field: Field = node.attrs["field"]
        if field.kind in FLOATS:
            return self.numbers(field, slice(0, self.height))
        if field.name not in self.frame.places:
            return Coded(np.zeros(self.height, np.uint8), [None])
        cells = self.frame.column(field.name)
        if field.kind != "category" or not (isinstance(cells, pl.Series) and isinstance(cells.dtype, TEXT)):
            return convert(cells, field)
        if field.name not in self._coded:
            self._coded[field.name] = factorize(cells)
        coded = self._coded[field.name]
        if isinstance(coded.levels, list) or len(coded.levels) <= FEW:
            return coded.mapped(unmarked(as_list(coded.levels), field))
        marked = coded.levels.is_in(["", *field.markers])
        return coded.mapped(coded.levels.set(marked.fill_null(False), None) if marked.any() else coded.levels)

    def numbers(self, field: Field, rows: slice) -> np.ndarray:
        """Some rows of a number, boolean or date input. An unreadable value comes as an infinity."""
        if field.name not in self.frame.places:
            return np.full(rows.stop - rows.start, np.nan)
        floats = self.frame.floats
        if floats and field.name in floats.places:
            cells: Cells = floats.array[:, floats.places[field.name]]
        else:
            cells = self.frame.column(field.name)
        if rows.stop - rows.start < self.height:
            cells = (
                cells[rows]
                if isinstance(cells, np.ndarray)
                else cells.slice(rows.start, rows.stop - rows.start)
            )
        if type(cells.dtype) is pl.Float64 and field.kind == NUMBER and not field.markers:
            return as_floats(cells)
        values, doubtful = cast(cells, field, self._plain.get(field.name, False))
        if values is None:
            return convert(cells, field).expand()
        if field.markers and doubtful is None:
            doubtful = np.isinf(values)
        if doubtful is not None and doubtful.any():
            at = np.flatnonzero(doubtful)
            values = values.copy()
            values[at] = convert(gather(cells, at), field).expand()
        return values

    def plain(self, names: Sequence[str]) -> set[str]:
        """Those of these columns that surely keep a number's contract. It takes one pass, and no conversion."""
        frame = self.frame
        if (
            (floats := frame.floats)
            and 2 * len(names) > len(floats.names)
            and floats.names[0] not in self._plain
        ):
            array = floats.array
            parts = np.array_split(
                array, array.size // _PART + 1, axis=int(array.strides[0] < array.strides[1])
            )
            if all(run_all(is_plain, parts)):
                self._plain.update(dict.fromkeys(floats.names, True))
        new = [name for name in names if name in frame.places and name not in self._plain]
        threaded = self.height > _PART // 16 and self.height * len(new) > _PART
        self._plain.update(
            zip(new, run_all(lambda name: is_plain(frame.column(name)), new, threaded), strict=True)
        )
        return {name for name in names if self._plain.get(name)}

    def lanes(self, fields: Sequence[Field], plain: list[str], rows: slice) -> np.ndarray:
        """Some rows of several inputs, with one row for each. `plain` is what `plain_names` gives."""
        if (floats := self.frame.floats) and plain and all(map(floats.places.__contains__, plain)):
            first = floats.places[plain[0]]
            in_order = floats.names[first : first + len(plain)] == plain
            chosen = slice(first, first + len(plain)) if in_order else [floats.places[name] for name in plain]
            block = floats.array[rows, chosen].T
            ready = block.dtype == np.float64 and block.strides[1] == 8
            return block if ready else np.ascontiguousarray(block, np.float64)
        return np.concatenate([self.numbers(field, rows) for field in fields]).reshape(len(fields), -1)


def plain_names(fields: Sequence[Field]) -> list[str]:
    """The names of these inputs if all are numbers without markers, which need no conversion; else none."""
    names = [field.name for field in fields if field.kind == NUMBER and not field.markers]
    return names if len(names) == len(fields) else []
