"""Open what a recipe is fitted on."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import asdict

from prepline.errors import PreplineError, PreplineWarning, counted
from prepline.fitting.sources.jobs import Source
from prepline.fitting.sources.spark import SparkTable
from prepline.fitting.sources.streamed import Stream, pieces_of, sample_draws, smallest
from prepline.tables.columns import from_sequence
from prepline.tables.files import Dialect, ReadOptions, is_path
from prepline.tables.files.opened import Opened
from prepline.tables.frame import Frame, as_frame, is_instance
from prepline.tables.scratch import Scratch
from prepline.threads import require_polars

# A file or lazy frame of up to this many bytes, once read, is held in memory, where every step works.
MEMORY_LIMIT = 2**28
# The rows on which the planner rehearses.
_HEAD = 2000


def open_table(
    table: Any,
    options: ReadOptions | None = None,
    kinds: Mapping[str, str] | None = None,
    in_memory: bool = False,
) -> Frame | Source:
    """A table as a frame in memory, or as a source of passes if it is large or on Spark.

    Args:
        table: Any table, a path, a folder, a glob or a list of those, or what this function gave before.
        options: How to read files, and `kinds` too, as for `read_table`.
        in_memory: Read files and lazy frames whole, however large.
    """
    require_polars()
    if isinstance(table, Stream | SparkTable):
        return table
    if is_instance(table, "pyspark.sql", "DataFrame"):
        spark = SparkTable(table, _HEAD)
        return spark if spark.head.height else as_frame(spark.head)
    if is_path(table):
        return _open_files(table, options, kinds or {}, in_memory, drop_empty=True)
    return _held(table, Scratch(), in_memory, False) if isinstance(table, pl.LazyFrame) else as_frame(table)


def open_frame(table: Any, ids: Sequence[str] = ()) -> Frame:
    """A whole table in memory. Files keep their empty records, so that rows can be paired by position."""
    if is_path(table):
        table = _open_files(table, None, dict.fromkeys(ids, "id"), in_memory=True, drop_empty=False)
    return as_frame(table)


def file_facts(opened: Any) -> dict[str, Any]:
    """What a program keeps of the files behind a table that `open_table` gave. Other tables have no such facts."""
    return getattr(opened, "file_facts", {})


def _with_facts(opened: Any, facts: dict[str, Any]) -> Any:
    opened.file_facts = facts
    return opened


def _open_files(
    paths: Any, options: ReadOptions | None, kinds: Mapping[str, str], in_memory: bool, drop_empty: bool
) -> Frame | Stream:
    """Parquet and Arrow are read in place. Anything else is parsed into a working copy."""
    scratch = Scratch()
    files = Opened(paths, scratch.folder(), options or ReadOptions(), kinds, in_memory, True, drop_empty)
    opened = _held(
        scratch.copy(files.pieces(100_000)) if files.scan is None else files.scan, scratch, in_memory, True
    )
    facts: dict[str, Any] = {} if files.dialect == Dialect() else {"dialect": asdict(files.dialect)}
    if count := files.empty_records:
        facts["empty_records"] = count
        warnings.warn(
            f"Dropped from training: {counted(count, 'row')} with only empty cells.",
            PreplineWarning,
            stacklevel=4,
        )
    return _with_facts(opened, facts)


def _held(table: pl.LazyFrame, scratch: Scratch, in_memory: bool, ordered: bool) -> Frame | Stream:
    """A query's result, or the query as a stream if that is too large."""
    held, size = [table.collect_schema().to_frame()], 0.0
    for piece in pieces_of(table):
        held.append(piece)
        if (size := size + piece.estimated_size()) > MEMORY_LIMIT and not in_memory:
            head = held[1][np.arange(min(_HEAD, held[1].height))]  # A slice would keep the whole piece alive.
            return Stream(table, head, scratch, ordered)
    whole = pl.concat(held, rechunk=True)
    return Frame(whole.columns, whole.height, whole.to_series, whole.lazy())


def sample_frame(table: Any, rows: int, seed: int = 0) -> pl.DataFrame:
    """A seeded sample of anything that a recipe can be fitted on: all of it, if it has no more rows.

    Examples:
        >>> sample_frame(pl.LazyFrame({"x": range(1000)}), 3).height
        3
    """
    opened = open_table(table)
    if not isinstance(opened, Frame):
        return opened.sample(rows, seed)
    if opened.height > rows:
        opened = opened.take(smallest(sample_draws(0, opened.height, seed), rows))
    return opened.to_polars()


def with_target(table: Any, name: str, y: Any) -> Frame:
    """A table with `y` as its target column. Rows are paired by position."""
    frame = as_frame(table)
    both_indexed = is_instance(y, "pandas", "Series") and is_instance(frame.native, "pandas", "DataFrame")
    if both_indexed and not y.index.equals(frame.native.index):
        raise PreplineError("The table and y have different indexes. Align them, or give y.to_numpy().")
    cells = from_sequence(np.asarray(y).ravel() if np.ndim(y) == 2 and np.shape(y)[1] == 1 else y, name)
    if len(cells) != frame.height:
        raise PreplineError(f"The table has {frame.height:,} rows, and y has {len(cells):,}.")
    return _with_facts(frame.with_column(name, cells), file_facts(frame))
