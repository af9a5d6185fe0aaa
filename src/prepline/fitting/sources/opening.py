"""Open what a recipe is fitted on."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from prepline.errors import PreplineError, listed, quote
from prepline.fitting.sources.jobs import Source
from prepline.fitting.sources.spark import SparkTable
from prepline.fitting.sources.streamed import Scratch, Stream, pieces_of, sample_draws, smallest
from prepline.tables.columns import from_sequence, stored_as
from prepline.tables.frame import Frame, as_frame, is_instance
from prepline.tables.pieces import only
from prepline.threads import require_polars

if TYPE_CHECKING:
    from prepline.tables.files import ReadOptions

# A file or lazy frame of up to this many bytes, once read, is held in memory, where every step works.
MEMORY_LIMIT = 2**28
# The rows on which the planner rehearses.
_HEAD = 2000
# What one column may be stored as in several files, which are then stacked as one file would be read.
_MIXABLE = {"integer", "float", "text", "categorical"}


def open_table(
    table: Any,
    options: ReadOptions | None = None,
    kinds: Mapping[str, str] | None = None,
    in_memory: bool = False,
) -> Frame | Source:
    """A table as a frame in memory, or as a source of passes if it is large or on Spark.

    Args:
        table: Any table, a path or a list of paths, or what this function gave before.
        options: How to read files, and `kinds` too, as for `read_table`.
        in_memory: Read files and lazy frames whole, however large.
    """
    require_polars()
    if isinstance(table, Stream | SparkTable):
        return table
    if is_instance(table, "pyspark.sql", "DataFrame"):
        spark = SparkTable(table, _HEAD)
        return spark if spark.head.height else as_frame(spark.head)
    paths = table if isinstance(table, list | tuple) and table else [table]
    scratch, is_files = Scratch(), all(isinstance(path, str | os.PathLike) for path in paths)
    if is_files:
        table = _stacked(paths, [_scan(path, options, kinds or {}, scratch) for path in paths])
    elif not isinstance(table, pl.LazyFrame):
        return as_frame(table)
    held, size = [table.collect_schema().to_frame()], 0.0
    for piece in pieces_of(table):
        held.append(piece)
        if (size := size + piece.estimated_size()) > MEMORY_LIMIT and not in_memory:
            head = held[1][np.arange(min(_HEAD, held[1].height))]  # A slice would keep the whole piece alive.
            return Stream(table, head, scratch, ordered=is_files)
    whole = pl.concat(held, rechunk=True)
    return Frame(whole.columns, whole.height, whole.to_series, whole.lazy())


def file_facts(opened: Any) -> dict[str, Any]:
    """What a program keeps of the files behind a table that `open_table` gave. Other tables have no such facts."""
    return getattr(opened, "file_facts", {})


def open_frame(table: Any, ids: Sequence[str] = ()) -> Frame:
    """A whole table in memory. Files keep their empty records, so that rows can be paired by position."""
    return as_frame(table)


def _scan(path: Any, options: ReadOptions | None, kinds: Mapping[str, str], scratch: Scratch) -> pl.LazyFrame:
    """Parquet is read in place. Anything else is parsed once, which is all that a pipe allows."""
    from prepline.tables.files import read_pieces
    from prepline.tables.files.sources import start_of

    file = Path(path).expanduser()
    if not (file.is_file() and os.access(file, os.R_OK) and start_of(file).startswith(b"PAR1\x15")):
        return scratch.copy(read_pieces(path, options, kinds=kinds))
    names = next(read_pieces(path, options, kinds=kinds, rows=1000)).columns
    scan = pl.scan_parquet(file.resolve(), glob=False, hive_partitioning=False)
    return scan.rename(dict(zip(scan.collect_schema(), names, strict=True)))


def _stacked(paths: Sequence[Any], scans: list[pl.LazyFrame]) -> pl.LazyFrame:
    """The files one below the other, with columns matched by name."""
    names = scans[0].collect_schema().names()
    for path, scan in zip(paths[1:], scans[1:], strict=True):
        if odd := set(names).symmetric_difference(scan.collect_schema()):
            raise PreplineError(
                f"{paths[0]} and {path} differ in their columns: {listed(sorted(odd))}. "
                "Stack them with pp.integrate first."
            )
    schemas = [scan.collect_schema() for scan in scans]
    for name in names:
        types = {
            stored_as(schema[name])[:2]: (path, schema[name])
            for path, schema in zip(paths, schemas, strict=True)
        }
        types.pop(("empty", None), None)
        if len(types) > 1 and not {storage for storage, _ in types} <= _MIXABLE:
            held = " and ".join(f"{dtype} in {path}" for path, dtype in types.values())
            raise PreplineError(f"Column {quote(name)} is {held}. Give it one type in all the files.")
    return pl.concat([only(scan, names) for scan in scans], how="vertical_relaxed")


def sample_frame(table: Any, rows: int, seed: int = 0) -> pl.DataFrame:
    """A seeded sample of anything that a recipe can be fitted on: all of it, if it has no more rows.

    Example:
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
    return frame.with_column(name, cells)
