"""Open what a recipe is fitted on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from prepline.errors import PreplineError
from prepline.fitting.memory import MemoryRows
from prepline.runtime.threads import require_polars
from prepline.tables.columns import from_sequence
from prepline.tables.frame import Frame, as_frame, is_instance


def open_rows(table: Any, ids: Sequence[str]) -> MemoryRows:
    """The training rows of a table."""
    require_polars()
    return MemoryRows(as_frame(table), ids)


def with_target(table: Any, name: str, y: Any) -> Frame:
    """A table with `y` as its target column. Rows are paired by position."""
    frame = as_frame(table)
    both_indexed = is_instance(y, "pandas", "Series") and is_instance(frame.native, "pandas", "DataFrame")
    if both_indexed and not y.index.equals(frame.native.index):
        raise PreplineError("The table and y have different indexes. Align them, or give y.to_numpy().")
    cells = from_sequence(np.asarray(y).ravel() if np.ndim(y) == 2 and np.shape(y)[1] == 1 else y, name)
    if len(cells) != frame.height:
        raise PreplineError(f"The table has {frame.height:,} rows, and y has {len(cells):,}.")
    return frame.with_column(name, cells)
