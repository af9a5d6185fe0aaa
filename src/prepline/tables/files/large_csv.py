"""Read a large, clean CSV or TSV file with Polars, which is quick and streams."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from prepline.algorithms.values import EXACT
from prepline.tables.buffers import is_plain
from prepline.tables.files.batches import Batches, batches_of
from prepline.tables.files.dialect import Dialect, sample_lines, sniff
from prepline.tables.files.header import Header, Row, find_header
from prepline.tables.files.names import column_names
from prepline.tables.files.options import ReadOptions
from prepline.tables.files.sources import BLOCK

_SMALL = 1 << 16
_FRACTION = re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]+(e[+-]?[0-9]+)?")


def scan_large(
    path: Path, options: ReadOptions, known: Mapping[str, str], rows: int | None
) -> tuple[Dialect, Header, Batches] | None:
    """Read a large file of well-formed UTF-8 with Polars; None for any other."""
    if path.stat().st_size <= _SMALL or options.encoding not in (None, "utf-8", "utf8"):
        return None
    with path.open("rb") as file:
        start = b"".join(islice(file, sample_lines(options)))
    if re.search(rb"\r(?!\n)|\0", start):
        return None
    try:
        sample = start.decode("utf-8-sig")
    except UnicodeError:
        return None
    dialect = sniff(sample, options)
    head = dialect.head(sample)
    if dialect.spaced or not head:
        return None
    header = find_header(head, options, known).unguarded()
    text: dict[str, Any] = {f"column_{at}": pl.String for at in range(len(header.names))}
    kinds = [known.get(name, "any") for name in column_names(header.names, options.rename_duplicates, known)]
    floats = (
        _float_columns(head, header, kinds) if dialect.separator == "," and options.decimal != "," else []
    )
    # Polars parses decimals fastest as it reads. If any cell turns out to be something else, all is read as text.
    for schema in [text | dict.fromkeys(floats, pl.Float64), text] if floats else [text]:
        scan = pl.scan_csv(
            path,
            has_header=False,
            separator=dialect.separator,
            quote_char='"' if options.quoting else None,
            skip_lines=header.lines,
            schema=schema,
            null_values="",
            missing_columns="insert",
            glob=False,
        )
        with suppress(pl.exceptions.PolarsError):
            raw = batches_of(scan, rows)
            if schema is text or all(map(_are_exact, raw())):
                whole = _rows_are_whole(path, raw, dialect.separator, header) or options.pad_rows
                return (dialect, header, raw) if whole else None
    return None


def _float_columns(head: list[Row], header: Header, kinds: list[str]) -> list[str]:
    """The columns that start with nothing but decimal fractions and gaps, and are not wanted as text."""
    body = [row.cells for row in head if row.line > header.lines and len(row.cells) == len(header.names)]
    return [
        f"column_{at}"
        for at, (kind, *cells) in enumerate(zip(kinds, *body, strict=True))
        if any(cells) and all(_FRACTION.fullmatch(cell) for cell in cells if cell)
        if kind in ("number", "any")
    ]


def _are_exact(batch: pl.DataFrame) -> bool:
    """Whether no float is NaN, or so large that its text may have been a long id."""
    floats = [series for series in batch if series.dtype == pl.Float64]
    ends: Iterator[Any] = (end for series in floats for end in (series.min(), series.max()))
    return all(map(is_plain, floats)) and all(abs(end or 0) < EXACT for end in ends)


def _rows_are_whole(path: Path, raw: Batches, separator: str, header: Header) -> bool:
    """Whether no row ends early. Polars pads such a row, so the file's separators are counted."""
    gaps, ends_empty = 0, False
    for batch in raw():
        last = batch.to_series(-1)
        gaps, ends_empty = gaps + last.null_count(), last.tail(1).has_nulls()
    between = len(header.names) - 1
    if not gaps or not between:
        return not ends_empty
    found, quotes = 0, False
    with path.open("rb") as file:
        for _ in islice(file, header.lines):
            pass
        while block := file.read(BLOCK):
            found += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(separator)))
            quotes = quotes or b'"' in block
    blank = 0
    for batch in raw():
        found -= between * batch.height
        blank += batch.select(pl.all_horizontal(pl.all().is_null()).sum()).item()
        if quotes and pl.String in batch.dtypes:
            found -= sum(
                batch.select(pl.col(pl.String).str.count_matches(separator, literal=True).sum()).row(0)
            )
    return found in range(-blank * between, 1, between)
