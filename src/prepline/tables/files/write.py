"""Write a table, or a stream of its pieces, to a file or to standard output."""

from __future__ import annotations

import gzip
import io
import os
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from queue import SimpleQueue
from threading import Semaphore
from typing import IO, cast

import polars as pl

from prepline.atomic import atomic_path
from prepline.errors import PreplineError, listed, quote
from prepline.tables.files.options import FORMATS
from prepline.tables.files.write_text import write_delimited, write_json
from prepline.tables.pieces import from_pieces, piece_rows

Pieces = pl.DataFrame | pl.LazyFrame | Iterable[pl.DataFrame]

_WRITTEN = ("csv", "tsv", "parquet", "arrow", "json", "jsonl")


def write_table(table: Pieces, destination: str | os.PathLike[str], *, format: str | None = None) -> None:
    """Write CSV, TSV, Parquet, Arrow, JSON or JSON Lines. A file appears whole or not at all.

    In CSV and TSV, text that would start a spreadsheet formula gets a leading apostrophe, which
    `read_table` takes off again. JSON has no infinity, so a table that holds one is refused.

    Args:
        table: A Polars frame, eager or lazy, or frames with one schema, which are written as they come.
        destination: A path, with ".gz" at its end to compress it, or "-" for standard output.
        format: Overrides the extension. Standard output is CSV by default.

    Examples:
        >>> write_table(pl.DataFrame({"note": ["=1+1", "-5", "@bob"]}), "-")
        note
        '=1+1
        -5
        @bob
    """
    with staged_table(table, destination, format):
        pass


def output_format(destination: str | os.PathLike[str], format: str | None = None) -> str:
    """The format in which a table is written to this destination, or the error that says why it cannot be."""
    name = os.fspath(destination).lower()
    format = format or ("csv" if name == "-" else FORMATS.get(Path(name.removesuffix(".gz")).suffix))
    if format not in _WRITTEN:
        raise PreplineError(
            f"Cannot write {destination}: its format must be one of {listed(_WRITTEN)}. "
            "End its name with that extension."
        )
    return format


@contextmanager
def staged_table(
    table: Pieces, destination: str | os.PathLike[str], format: str | None = None, verbatim: str | None = None
) -> Iterator[int]:
    """Write a table now, and give the file its name only if the block succeeds.

    Nested, this replaces several files only when all are written. It gives the number of cells that
    got an apostrophe. With `verbatim`, a separator, the cells are copied from a CSV or TSV file and get none.
    """
    format, name = output_format(destination, format), os.fspath(destination).lower()
    if isinstance(table, pl.LazyFrame):
        schema = table.collect_schema()
        table = chain([schema.to_frame()], table.collect_batches(chunk_size=piece_rows(len(schema))))
    pieces = _alike([table] if isinstance(table, pl.DataFrame) else table, destination)
    with ExitStack() as staged:
        with ExitStack() as opened:
            if name == "-":
                sys.stdout.flush()
                file = getattr(sys.stdout, "buffer", None) or _TextOutput()
            else:
                file = opened.enter_context(staged.enter_context(atomic_path(destination)).open("wb"))
                if name.endswith(".gz"):
                    file = opened.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
            out, guarded = cast(IO[bytes], file), 0
            try:
                if format in ("parquet", "arrow"):
                    _write_columnar(pieces, out, format)
                elif format in ("json", "jsonl"):
                    write_json(pieces, out, lines=format == "jsonl")
                else:
                    separator = "\t" if format == "tsv" else verbatim or ","
                    guarded = write_delimited(pieces, out, separator, guards=verbatim is None)
            except pl.exceptions.PolarsError as error:
                # Polars reports a full disk as a file "out of specification", with the true cause last.
                cause = str(error).strip().partition("\n")[0].rpartition("IO error: ")[2].rstrip(".")
                raise PreplineError(f"Cannot write {destination} as {format}: {cause}.") from error
            out.flush()
        yield guarded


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
    """Polars cannot append to these formats, so the pieces are the source of one streamed query.

    The query runs in a second thread, and encodes one piece while this thread makes the next. Errors and
    signals therefore arise here, and the query is stopped before they go on.
    """
    first, second = next(pieces), next(pieces, None)
    if second is None:
        (first.write_parquet if format == "parquet" else first.write_ipc)(file)
        return
    # After the pieces comes True if they are complete, and otherwise False.
    waiting: SimpleQueue[pl.DataFrame | bool] = SimpleQueue()
    room, complete = Semaphore(1), False

    def source() -> Iterator[pl.DataFrame]:
        while isinstance(piece := waiting.get(), pl.DataFrame):
            room.release()
            yield piece
        if not piece:
            raise PreplineError("The table is incomplete.")  # What was written must not get a valid ending.

    scan = from_pieces(source, first.schema)
    with ThreadPoolExecutor(1, "prepline-writer") as pool:
        try:
            writing = pool.submit(scan.sink_parquet if format == "parquet" else scan.sink_ipc, file)
            writing.add_done_callback(lambda _: room.release())
            for piece in chain([first, second], pieces):
                room.acquire()
                if writing.done():
                    break
                waiting.put(piece)
            complete = True
        finally:
            waiting.put(complete)
        writing.result()
