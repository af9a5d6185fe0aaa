"""Write the pieces of a table as CSV, TSV, JSON or JSON Lines."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Iterator
from typing import IO

import polars as pl

from prepline.errors import PreplineError, listed, quote
from prepline.tables.files.formulas import guard, needs_guard

_CELLS_AT_ONCE = 2_000_000


def write_json(pieces: Iterable[pl.DataFrame], file: IO[bytes], lines: bool) -> None:
    """Write one object for each row, on a line of its own or in one array."""
    started = False
    for part in _parts(pieces):
        for column in part:
            if _holds_infinity(column.alias("")):
                raise PreplineError(
                    f"Cannot write the infinity in column {quote(column.name)} as JSON, which has no such "
                    "number. Use Parquet or CSV."
                )
        if lines:
            file.write(part.write_ndjson().encode())
        elif part.height:
            file.write(((",\n" if started else "[\n") + part.write_json()[1:-1]).encode())
            started = True
    if not lines:
        file.write(b"\n]\n" if started else b"[]\n")


def write_delimited(pieces: Iterable[pl.DataFrame], file: IO[bytes], separator: str, guards: bool) -> int:
    """Write a header and the rows, and count the cells that got an apostrophe against formulas."""
    guarded = 0
    for place, part in enumerate(_parts(pieces)):
        names = pl.Series(part.columns, dtype=pl.String)
        guarded += 0 if place else int(needs_guard(names).sum())
        columns = [_flat(column.alias("")) for column in part]
        for at, column in enumerate(columns):
            if guards and column.dtype == pl.String and (count := int(needs_guard(column).sum())):
                columns[at], guarded = guard(column), guarded + count
        part = pl.DataFrame(dict(zip(guard(names), columns, strict=True)))
        file.write(_records(part, separator, header=not place))
    return guarded


def _parts(pieces: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The pieces, cut so that the text of each is small."""
    for piece in pieces:
        if binary := piece.select(pl.selectors.binary()).columns:
            raise PreplineError(f"Cannot write the bytes in column {listed(binary)} as text. Use Parquet.")
        step = max(_CELLS_AT_ONCE // max(piece.width, 1), 1)
        yield from piece.iter_slices(step) if piece.height else [piece]


def _holds_infinity(column: pl.Series) -> bool:
    if column.dtype == pl.Struct:
        return any(_holds_infinity(field.alias("")) for field in column.struct.unnest())
    if column.dtype.is_nested():
        return _holds_infinity(column.explode(empty_as_null=False))
    return column.dtype.is_float() and bool(column.is_infinite().any())


def _flat(column: pl.Series) -> pl.Series:
    """The column in a type that CSV can hold, with text of every kind as strings."""
    if column.dtype.is_nested():
        texts = [None if cell is None else json.dumps(cell, default=str) for cell in column.to_list()]
        return pl.Series(texts, dtype=pl.String)
    if column.dtype == pl.Duration:
        return column.dt.to_string()
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column


def _records(table: pl.DataFrame, separator: str, header: bool) -> bytes:
    # In a file of one column, readers would take any separator in a text for the file's.
    marked = table.dtypes == [pl.String] and table.to_series().alias("").str.contains("[\t;,|]").any()
    block = io.BytesIO()
    _with_empty_rows_quoted(table).write_csv(
        block,
        include_header=header,
        separator=separator,
        quote_style="non_numeric" if marked else "necessary",
    )
    return block.getvalue()


def _with_empty_rows_quoted(table: pl.DataFrame) -> pl.DataFrame:
    """Readers skip a blank line, and bare separators at the end. So a row with no value starts with `""`."""
    if not table.width or not all(column.has_nulls() for column in table):
        return table
    empty = table.select(pl.all_horizontal(pl.all().is_null())).to_series()
    first = table.to_series().alias("")
    if first.dtype != pl.String:
        # A cast would spell times otherwise than the writer does in the pieces that have no empty row.
        first = pl.Series(first.to_frame().write_csv(include_header=False).splitlines()).replace("", None)
    return table.clone().replace_column(0, first.scatter(empty.arg_true(), "").alias(table.columns[0]))
