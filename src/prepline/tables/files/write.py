"""Write a table, or a stream of its pieces, to a file or to standard output."""

from __future__ import annotations

import gzip
import io
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import IO, cast

import polars as pl

from prepline.atomic import atomic_path
from prepline.errors import PreplineError, listed, quote
from prepline.tables.files.batches import batches_of
from prepline.tables.files.formulas import guard
from prepline.tables.files.options import FORMATS, option
from prepline.tables.pieces import from_pieces, piece_rows

_WRITTEN = ("csv", "tsv", "parquet", "arrow", "json", "jsonl")
_CELLS_AT_ONCE = 2_000_000


def write_table(
    table: pl.DataFrame | pl.LazyFrame | Iterable[pl.DataFrame],
    destination: str | os.PathLike[str],
    *,
    format: str | None = None,
) -> None:
    """Write CSV, TSV, Parquet, Arrow, JSON or JSON Lines. A file appears whole or not at all.

    In CSV and TSV, text that would start a spreadsheet formula gets a leading apostrophe, which
    `read_table` takes off again.

    Args:
        table: A Polars frame, eager or lazy, or frames with one schema, which are written as they come.
        destination: A path, with ".gz" at its end to compress it, or "-" for standard output.
        format: Overrides the extension. Standard output is CSV by default.

    Example:
        >>> write_table(pl.DataFrame({"note": ["=1+1", "-5"]}), "-")
        note
        '=1+1
        -5
    """
    name = os.fspath(destination).lower()
    format = format or ("csv" if name == "-" else FORMATS.get(Path(name.removesuffix(".gz")).suffix))
    if format not in _WRITTEN:
        raise PreplineError(
            f"Cannot write {destination}: its format must be one of {listed(_WRITTEN)}. "
            f"Use that extension, or name it, as in {option('format', 'csv')}."
        )
    if isinstance(table, pl.LazyFrame):
        table = batches_of(table, piece_rows(len(table.collect_schema())))()
    pieces = _alike([table] if isinstance(table, pl.DataFrame) else table, destination)
    with ExitStack() as stack:
        if name == "-":
            sys.stdout.flush()
            file = getattr(sys.stdout, "buffer", None) or _TextOutput()
        else:
            path = stack.enter_context(atomic_path(destination))
            file = stack.enter_context(path.open("wb"))
            if name.endswith(".gz"):
                file = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
        out = cast(IO[bytes], file)
        try:
            if format in ("parquet", "arrow"):
                _write_columnar(pieces, out, format)
            else:
                out.writelines(_text_blocks(pieces, format))
        except pl.exceptions.PolarsError as error:
            raise PreplineError(f"Cannot write {destination} as {format}: {error}") from error
        out.flush()


class _TextOutput(io.RawIOBase):
    """Standard output where it takes only text, as in a notebook."""

    def write(self, block: object) -> int:
        return sys.stdout.write(cast(bytes, block).decode())


def _alike(pieces: Iterable[pl.DataFrame], destination: object) -> Iterator[pl.DataFrame]:
    schema = None
    for piece in pieces:
        if not isinstance(piece, pl.DataFrame):
            raise PreplineError(f"Cannot write {destination}: give a Polars frame, or an iterable of them.")
        schema = piece.schema if schema is None else schema
        if piece.schema != schema:
            odd = [name for name in schema | piece.schema if schema.get(name) != piece.schema.get(name)]
            where = f"in column {quote(odd[0])}" if odd else "in the order of their columns"
            raise PreplineError(
                f"Cannot write {destination}: its pieces differ {where}. Give them one schema."
            )
        yield piece
    if schema is None:
        raise PreplineError(f"Cannot write {destination}: there is no table. Give at least one frame.")


def _write_columnar(pieces: Iterator[pl.DataFrame], file: IO[bytes], format: str) -> None:
    """Polars cannot append to these formats, so the pieces are the source of one streamed query."""
    first, second = next(pieces), next(pieces, None)
    if second is None:
        (first.write_parquet if format == "parquet" else first.write_ipc)(file)
        return
    scan = from_pieces(lambda: chain([first, second], pieces), first.schema)
    (scan.sink_parquet if format == "parquet" else scan.sink_ipc)(file)


def _text_blocks(pieces: Iterator[pl.DataFrame], format: str) -> Iterator[bytes]:
    started = False
    for piece in pieces:
        if binary := piece.select(pl.selectors.binary()).columns:
            raise PreplineError(
                f"Cannot write the bytes in column {listed(binary)} as {format}. Use Parquet."
            )
        step = max(_CELLS_AT_ONCE // max(piece.width, 1), 1)
        for part in piece.iter_slices(step) if piece.height else [piece]:
            block = io.BytesIO()
            if format == "jsonl":
                part.write_ndjson(block)
            elif format != "json":
                _write_delimited(
                    _for_spreadsheets(part), block, "," if format == "csv" else "\t", not started
                )
            elif part.height:
                block.write((",\n" if started else "[\n").encode() + part.write_json()[1:-1].encode())
            else:
                continue
            started = True
            yield block.getvalue()
    if format == "json":
        yield b"\n]\n" if started else b"[]\n"


def _write_delimited(table: pl.DataFrame, file: IO[bytes], separator: str, header: bool) -> None:
    # In a file of one column, readers would skip an empty line, and take any separator in a text for the file's.
    alone = table.width == 1
    marked = (
        alone and table.dtypes == [pl.String] and table.to_series().alias("").str.contains("[\t;,|]").any()
    )
    table.write_csv(
        file,
        include_header=header,
        separator=separator,
        null_value='""' if alone else "",
        quote_style="non_numeric" if marked else "necessary",
    )


def _for_spreadsheets(table: pl.DataFrame) -> pl.DataFrame:
    columns = []
    for name, column in zip(guard(pl.Series(table.columns, dtype=pl.String)), table, strict=True):
        column = column.alias("")
        if column.dtype.is_nested():
            texts = [None if cell is None else json.dumps(cell, default=str) for cell in column.to_list()]
            column = pl.Series(texts, dtype=pl.String)
        elif column.dtype == pl.Duration:
            column = column.dt.to_string()
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            column = guard(column.cast(pl.String))
        columns.append(column.alias(name))
    return pl.DataFrame(columns)
