"""Take the sample of training rows from which the baseline for drift is made.

A fit only sets the sample aside. It is counted when the baseline is first needed, to save or to compare, so that a
fit which is thrown away, as in a search, pays next to nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from prepline.drift.measuring import SAMPLE_ROWS, measure, sample_rows
from prepline.drift.probes import probes
from prepline.fitting.sources.memory import MemoryRows
from prepline.fitting.sources.planner import PlannedRows
from prepline.program import Program
from prepline.program.baseline import Baseline
from prepline.program.graph import under
from prepline.runtime.batch.inputs import Batch
from prepline.tables.choice import RowChoice
from prepline.tables.columns import Cells, as_typed
from prepline.tables.frame import Frame, as_frame

MAX_INPUTS = 1000
# Unless a baseline was asked for, a wide table's sample has fewer rows: about this many cells, or the fewest rows.
_CELLS, _FEWEST = 2**18, 500
# Up to this many cells, keeping a whole Polars frame, or copying any other table, costs less than taking rows.
_KEPT_WHOLE, _COPIED_WHOLE = 2**21, 2**17


class Sampler:
    """Is made before the first pass over the rows, so that a stream is sampled in the passes that it makes anyway.

    Args:
        asked: Whether the baseline is wanted however wide the table is.
    """

    def __init__(self, rows: MemoryRows | PlannedRows, asked: bool) -> None:
        self._rows, self._asked = rows, asked
        self._size = (
            SAMPLE_ROWS if asked else min(SAMPLE_ROWS, max(_FEWEST, _CELLS // max(len(rows.names), 1)))
        )
        if isinstance(rows, PlannedRows):
            self._gathered = rows.source.start_sample(self._size)

    def with_baseline(self, program: Program) -> Program:
        """The fitted program, with a baseline of its inputs."""
        read: set[str] = set()
        for node in under(program.roots):
            if node.op in ("input", "input_block"):
                read.update(node.attrs["names"] if node.width else [node.attrs["field"].name])
        if not read or (len(read) > MAX_INPUTS and not self._asked):
            return program
        rows = self._rows
        names = [name for name in rows.names if name in read]
        sample = (
            self._gathered(names)
            if isinstance(rows, PlannedRows)
            else _set_aside(rows.frame, names, self._size)
        )
        return replace(program, measure=_Deferred(program, sample, self._size, rows.height))


class _Deferred:
    """Makes the baseline once, and then lets go of the rows."""

    def __init__(self, program: Program, sample: Any, size: int, height: int) -> None:
        self._state: Baseline | Callable[[], Baseline] = lambda: _measured(program, sample, size, height)

    def __call__(self) -> Baseline:
        if callable(state := self._state):
            state = self._state = state()
        return state


def _measured(program: Program, sample: Any, size: int, height: int) -> Baseline:
    frame = as_frame(sample)
    if frame.height > size:
        frame = frame.take(sample_rows(frame.height, size))
    return measure(program, probes(program), Batch(frame), height)


def _set_aside(frame: Frame, names: Sequence[str], size: int) -> Any:
    """A table that holds the sample, and that no later change to the user's table can alter."""
    if isinstance(frame.native, pl.DataFrame) and frame.height * len(frame.names) <= _KEPT_WHOLE:
        return frame.native.clone()
    whole = frame.height <= size or frame.height * len(frame.names) <= _COPIED_WHOLE
    rows = np.arange(frame.height) if whole else sample_rows(frame.height, size)
    floats, choice = frame.floats, RowChoice(rows, frame.height)
    if floats and frame.is_sparse:
        return floats.array[rows]
    # The floats are copied as one array, unless most of them are not wanted.
    places = floats.places if floats and len(floats.names) <= 4 * len(names) else {}
    array: Any = (floats.array.copy("K") if whole else floats.array[rows]) if floats and places else None

    def taken(cells: Cells) -> Cells:
        if whole:
            return cells.copy() if isinstance(cells, np.ndarray) else cells
        return as_typed(choice.of(cells), cells)

    columns = {name: taken(frame.column(name)) for name in names if name not in places}

    def fetch(at: int) -> Cells:
        return columns[name] if (name := names[at]) in columns else array[:, places[name]]

    return Frame(names, len(rows), fetch)
