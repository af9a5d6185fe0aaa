"""Read CSV and TSV as text: large clean files with Polars, the others with the csv module."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import clevercsv
import numpy as np
import polars as pl

from prepline.errors import PreplineError, counted, listed
from prepline.tables.files.batches import Batches, batches_of
from prepline.tables.files.body import tidy_body
from prepline.tables.files.cells import EXACT
from prepline.tables.files.formulas import unguard
from prepline.tables.files.header import HEAD_ROWS, Header, Row, find_header
from prepline.tables.files.kinds import TextTable
from prepline.tables.files.options import ReadOptions, option
from prepline.tables.files.sources import BLOCK, decode

SMALL = 1 << 16
_SEPARATORS = "\t;,|"
_NO_SEPARATOR = "\x1f"
_SNIFFED = 4096
_FRACTION = re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]+(e[+-]?[0-9]+)?")
_LONGEST_CELL = 2**31 - 1


@dataclass(frozen=True)
class _Dialect:
    separator: str
    quoting: bool
    skip: int
    spaced: bool = False

    def rows(self, text: str) -> Iterator[Row]:
        lines = io.StringIO(text, newline="")
        reader = csv.reader(
            islice(lines, self.skip, None),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoting else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
            strict=True,
        )
        end = self.skip
        try:
            for cells in reader:
                line, end = end + 1, self.skip + reader.line_num
                yield Row(line, end, [cell.strip() for cell in cells] if self.spaced else cells)
        except csv.Error:
            raise PreplineError(
                f"a quoted cell that starts on line {end + 1} is not closed where it ends. Mend the line, "
                f"or read quotes as ordinary characters with {option('quoting', False)}."
            ) from None

    def head(self, text: str) -> list[Row]:
        """The first rows, up to any that cannot be parsed."""
        rows: list[Row] = []
        with suppress(PreplineError):
            rows.extend(islice((row for row in self.rows(text) if any(map(str.strip, row.cells))), HEAD_ROWS))
        return rows


def read_delimited(path: Path, options: ReadOptions, known: Mapping[str, str], rows: int | None) -> TextTable:
    """The cells of a delimited file, in batches of `rows` if it is large and clean."""
    csv.field_size_limit(_LONGEST_CELL)
    dialect, header, raw = _scan(path, options, known, rows) or _parse(path, options, known)
    header = replace(header, names=unguard(pl.Series(header.names, dtype=pl.String)).to_list())
    return TextTable(tidy_body(raw, header, options, known), dialect.separator == ",", delimited=True)


def _sample(text: str, options: ReadOptions) -> str:
    """Enough whole lines to hold the header and the rows that show its meaning."""
    ends = islice(re.finditer(r"\r\n?|\n", text), (options.skip_rows or 0) + 5 * HEAD_ROWS, None)
    return text[: end.end()] if (end := next(ends, None)) else text


def _sniff(sample: str, options: ReadOptions) -> _Dialect:
    """The separator, and whether spaces follow it."""
    stated = re.match(r'"?sep=([ -~\t])"?[\r\n]', sample)
    plain = partial(_Dialect, quoting=options.quoting, skip=options.skip_rows or int(bool(stated)))
    separator = options.separator or (stated and stated[1])

    if not separator:
        # Its cost grows quickly with the text, and a few rows are enough.
        lines = sample.splitlines(keepends=True)[plain("").skip :]
        start = "".join(line for line in lines if line.strip(_SEPARATORS + " \r\n"))[:_SNIFFED].replace(
            "\0", ""
        )
        found = clevercsv.Detector().detect(start[: start.rfind("\n") + 1] or start, list(_SEPARATORS))
        separator = found and found.delimiter
    dialect = plain(separator or _NO_SEPARATOR)
    # Quotes are kept here, so that a space inside them is not taken for padding.
    unquoted = re.sub(r'"[^"]*"', '""', sample) if options.quoting else sample
    later = [cell for row in replace(dialect, quoting=False).head(unquoted) for cell in row.cells[1:] if cell]
    spaced = sum(cell[0] == " " for cell in later) > len(later) / 2
    return replace(dialect, spaced=spaced or dialect.separator == " ")


def _scan(
    path: Path, options: ReadOptions, known: Mapping[str, str], rows: int | None
) -> tuple[_Dialect, Header, Batches] | None:
    """Read a large file of well-formed UTF-8 with Polars; None for any other."""
    if path.stat().st_size <= SMALL or options.encoding not in (None, "utf-8", "utf8"):
        return None
    with path.open("rb") as file:
        start = b"".join(islice(file, (options.skip_rows or 0) + 5 * HEAD_ROWS))
    if re.search(rb"\r(?!\n)|\0", start):
        return None
    try:
        sample = start.decode("utf-8-sig")
        dialect = _sniff(sample, options)
        head = dialect.head(sample)
        if dialect.spaced or not head:
            return None
        header = find_header(head, options, known)
    except UnicodeError:
        return None
    text: dict[str, Any] = {f"column_{at}": pl.String for at in range(len(header.names))}
    floats = (
        _float_columns(head, header, known) if dialect.separator == "," and options.decimal != "," else []
    )
    # Polars parses decimals fastest as it reads. If any cell turns out to be something else, all is read as text.
    for schema in [text | dict.fromkeys(floats, pl.Float64)] * bool(floats) + [text]:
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


def _float_columns(head: list[Row], header: Header, known: Mapping[str, str]) -> list[str]:
    """The columns that start with nothing but decimal fractions and gaps, and are not wanted as text."""
    as_text = {name.strip().casefold() for name, kind in known.items() if kind not in ("number", "any")}
    body = [row.cells for row in head if row.line > header.lines and len(row.cells) == len(header.names)]
    return [
        f"column_{at}"
        for at, (name, *cells) in enumerate(zip(header.names, *body, strict=True))
        if any(cells) and all(_FRACTION.fullmatch(cell) for cell in cells if cell)
        if name.strip().casefold() not in as_text
    ]


def _are_exact(batch: pl.DataFrame) -> bool:
    """Whether no float is NaN, or so large that its text may have been a long id."""
    floats = (series.alias("") for series in batch if series.dtype == pl.Float64)
    ends: Iterator[Any] = (end for x in floats for end in (x.nan_min(), x.nan_max()))
    return all(abs(end or 0) < EXACT for end in ends)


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


def _parse(path: Path, options: ReadOptions, known: Mapping[str, str]) -> tuple[_Dialect, Header, Batches]:
    text = decode(path, options.encoding)
    dialect = _sniff(_sample(text, options), options)
    rows = list(dialect.rows(text))
    header = find_header(dialect.head(text), options, known)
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
