"""Read a table from a file, whole or in pieces."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import polars as pl

from prepline.errors import PreplineError, listed, near_miss, quote
from prepline.tables.files.batches import batches_of
from prepline.tables.files.delimited import read_delimited
from prepline.tables.files.excel import read_excel
from prepline.tables.files.kinds import KINDS, typed
from prepline.tables.files.names import match_names
from prepline.tables.files.options import Dialect, ReadOptions
from prepline.tables.files.records import read_records
from prepline.tables.files.sources import DAMAGED, Source, localize, name_of, start_of


def read_table(
    source: Source,
    options: ReadOptions | None = None,
    *,
    kinds: Mapping[str, str] | None = None,
    **settings: Any,
) -> pl.DataFrame:
    """Read CSV, TSV, Excel, Parquet, Arrow, JSON or JSON Lines, compressed or not.

    Types come from all rows. Where a file can be read in two ways, the error names the option that
    settles it.

    Args:
        source: A path, "-" for standard input, or a binary file.
        options: A `ReadOptions`.
        kinds: Expected column names, each with "number", "category", "boolean", "date", "list", "id" or
            "any". Names match in any case, and categories and ids stay the text in the file.
        **settings: Any field of `ReadOptions`, such as `sheet="2024"` or `header=False`.

    Example:
        >>> import io
        >>> read_table(io.BytesIO(b"Prices\\n\\nzip;price\\n01067;1,5\\n80331;NA\\n")).rows()
        [('01067', 1.5), ('80331', None)]
    """
    (table,) = _read(source, _merged(options, settings), kinds or {}, None)
    return table


def read_pieces(
    source: Source,
    options: ReadOptions | None = None,
    *,
    kinds: Mapping[str, str] | None = None,
    rows: int = 100_000,
    **settings: Any,
) -> Iterator[pl.DataFrame]:
    """Read the table of `read_table` in pieces that share one schema. There is always at least one.

    Args:
        source: A path, "-" for standard input, or a binary file.
        options: A `ReadOptions`.
        kinds: As for `read_table`.
        rows: The most rows in a piece.
        **settings: Any field of `ReadOptions`.

    Example:
        >>> import io
        >>> [piece["x"].to_list() for piece in read_pieces(io.BytesIO(b"x\\n1\\n2\\n3.5\\n"), rows=2)]
        [[1.0, 2.0], [3.5]]
    """
    if rows < 1:
        raise PreplineError(f"rows must be 1 or more, not {rows}.")
    for piece in _read(source, _merged(options, settings), kinds or {}, rows):
        yield from piece.iter_slices(rows) if piece.height else [piece]


class Verbatim(NamedTuple):
    """A table as `read_table` gives it, the same rows with each cell as the file has it, and the dialect."""

    table: pl.DataFrame
    cells: pl.DataFrame
    dialect: Dialect


def read_verbatim(source: Source, options: ReadOptions | None = None) -> Verbatim:
    """Read a table both typed and as it was written, so that its rows can be copied unchanged."""
    with TemporaryDirectory(prefix="prepline-") as scratch:
        path = localize(source, Path(scratch))[0] if source == "-" else source
        table = read_table(path, options)
        return Verbatim(table, read_table(path, options, kinds=dict.fromkeys(table.columns, "id")), Dialect())


def _merged(options: ReadOptions | None, settings: dict[str, Any]) -> ReadOptions:
    names = [field.name for field in fields(ReadOptions)]
    for name in settings.keys() - names:
        raise PreplineError(f"There is no reading option {quote(name)}.{near_miss(name, names)}")
    return replace(options or ReadOptions(), **settings)


def _read(
    source: Source, options: ReadOptions, kinds: Mapping[str, str], rows: int | None
) -> Iterator[pl.DataFrame]:
    if unknown := set(kinds.values()) - set(KINDS):
        raise PreplineError(f"kinds holds {listed(unknown)}. Use {listed(KINDS)}.")
    name = name_of(source)
    try:
        with TemporaryDirectory(prefix="prepline-") as scratch:
            yield from _pieces(source, Path(scratch), options, kinds, rows)
    except PreplineError as error:
        raise PreplineError(f"Cannot read {name}: {error}") from None
    except (*DAMAGED, pl.exceptions.PolarsError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0].rstrip(".")
        raise PreplineError(
            f"Cannot read {name}: {cause}. Check that it is a complete table file."
        ) from error


def _pieces(
    source: Source, scratch: Path, options: ReadOptions, kinds: Mapping[str, str], rows: int | None
) -> Iterable[pl.DataFrame]:
    path, shown = localize(source, scratch)
    format = options.format or shown
    if format in ("parquet", "arrow"):
        if format == "parquet":
            scan = pl.scan_parquet(path, glob=False)
        elif start_of(path).startswith(b"ARROW1"):
            scan = pl.scan_ipc(path, glob=False)
        else:
            scan = pl.read_ipc_stream(path).lazy()
        return batches_of(scan.rename(match_names(scan.collect_schema().names(), kinds)), rows)()
    if format == "excel":
        table = read_excel(path, options, kinds)
    elif format in ("json", "jsonl"):
        table = read_records(path, scratch, options.encoding, kinds, rows)
    else:
        table = read_delimited(path, replace(options, format=format), kinds, rows)
    return typed(table, kinds, options.decimal)
