"""Read CSV and TSV as text: large clean files with Polars, the others with the csv module."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from prepline.errors import PreplineError, counted, listed
from prepline.tables.files.batches import Batches
from prepline.tables.files.body import tidy_body
from prepline.tables.files.decoding import decode
from prepline.tables.files.dialect import Dialect, sniff
from prepline.tables.files.header import Header, Row, find_header
from prepline.tables.files.kinds import TextTable
from prepline.tables.files.large_csv import scan_large
from prepline.tables.files.options import ReadOptions, option


def read_delimited(path: Path, options: ReadOptions, known: Mapping[str, str], rows: int | None) -> TextTable:
    """The cells of a delimited file, in batches of `rows` if it is large and clean."""
    dialect, header, raw = scan_large(path, options, known, rows) or _parse(path, options, known)
    return TextTable(tidy_body(raw, header, options, known), dialect.separator == ",", delimited=True)


def _parse(path: Path, options: ReadOptions, known: Mapping[str, str]) -> tuple[Dialect, Header, Batches]:
    text = decode(path, options.encoding)
    dialect = sniff(text, options)
    rows = list(dialect.rows(text))
    header = find_header(dialect.head(text), options, known).unguarded()
    width = len(header.names)
    rows = [row for row in rows if row.line > header.lines]
    if width > 1:
        rows = [row for row in rows if any(map(str.strip, row.cells))]
    while rows and not rows[-1].cells:
        rows.pop()

    least = max((at for at, name in enumerate(header.names, 1) if name), default=width)
    least = 0 if options.pad_rows or width == 1 else least
    for at, row in enumerate(rows[: max(len(rows) - (options.skip_footer or 0), 0)]):
        if len(row.cells) < least or any(map(str.strip, row.cells[width:])):
            raise _ragged(row, width, len(rows) - at)
    cells = [row.cells if len(row.cells) == width else (row.cells + [""] * width)[:width] for row in rows]
    columns = zip(*cells, strict=True) if cells else [()] * width
    frame = pl.DataFrame({str(at): pl.Series(column, dtype=pl.String) for at, column in enumerate(columns)})
    frame = frame.select(pl.all().replace("", None))
    return dialect, header, lambda: [frame]


def _ragged(row: Row, width: int, left: int) -> PreplineError:
    if len(row.cells) > width:
        mend = (
            f"Put quotes around cells that hold the separator, or name it, as in {option('separator', ';')}. "
            f"If the table starts lower, skip the lines above it, as in {option('skip_rows', 1)}."
        )
    else:
        mend = f"If the file is not cut short, {option('pad_rows', True)} makes the absent cells missing."
    if left <= 10:
        mend += f" If the table ends above this line, pass {option('skip_footer', left)}."
    return PreplineError(
        f"line {row.line} ({listed(row.cells, 3)}) has {counted(len(row.cells), 'cell')}, "
        f"but the table has {counted(width, 'column')}. {mend}"
    )
