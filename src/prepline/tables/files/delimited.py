"""Read CSV and TSV as text, in the same way at every size."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from prepline.errors import PreplineError, counted, listed
from prepline.tables.files.body import Batch, Body, TextTable
from prepline.tables.files.formulas import unguard
from prepline.tables.files.header import Row, find_header
from prepline.tables.files.names import column_names
from prepline.tables.files.options import ReadOptions, option
from prepline.tables.files.strays import HEAD_ROWS, is_value
from prepline.tables.files.syntax import NO_SEPARATOR, Block, Syntax

_SEPARATORS = "\t;,|"
# Detection's cost grows quickly with the text, and a few rows are enough.
_SNIFFED = 4096
# The most empty cells that a row may have past the last column.
_SPARE = 1000


def read_delimited(path: Path, options: ReadOptions, known: Collection[str], drop_empty: bool) -> TextTable:
    """The cells of a delimited file in UTF-8."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        stated = re.match(r'"?sep=([ -~\t])"?[\r\n]', file.readline())
        skip = options.skip_rows or int(bool(stated))
        file.seek(0)
        sample = "".join(islice(file, skip, skip + 5 * HEAD_ROWS))
    separator = options.separator or (stated[1] if stated else _detect(sample, options.format == "tsv"))
    # Quoted text is emptied, so that a space inside it is not taken for padding.
    later = re.findall(
        r"{0}( ?)(?=[^\r\n{0}])".format(re.escape(separator)), re.sub(r'"[^"]*"', '""', sample)
    )
    syntax = Syntax(separator, options.quoting, separator != " " and 2 * later.count(" ") > len(later))

    if separator == NO_SEPARATOR and sample.partition("\n")[0].strip('"\r') not in known:
        _refuse_aligned([re.findall(r'"[^"]*"|\S+', line) for line in sample.splitlines() if line.strip()])
    head = _head(syntax, path, skip, len(sample.encode()))
    header = find_header(head, options, known)
    _refuse_row_names(header.names, header.lines, [row for row in head if row.line > header.lines])
    given = unguard(pl.Series(header.names, dtype=pl.String)).to_list()
    names = column_names(given, options.rename_duplicates, known)
    # Unnamed columns at the end need not be there in every row.
    least = (
        0 if options.pad_rows else max((at for at, name in enumerate(given, 1) if name), default=len(given))
    )

    def raw(floats: Sequence[int]) -> Iterator[Batch]:
        for block in syntax.blocks(path, header.lines):
            frame = syntax.parse_even(block, len(names), floats)
            if frame is not None and (batch := Batch.of(frame)).filled.all():
                yield batch
                continue
            frame = syntax.parse(block, len(names))
            cells = {at: frame.to_series(at).drop_nulls() for at in floats}
            floats = [at for at in floats if not cells[at].cast(pl.Float64, strict=False).has_nulls()]
            yield _checked(syntax, block, frame, least)

    def some(places: Sequence[int]) -> Iterator[pl.DataFrame]:
        return (syntax.parse(block, len(names), only=places) for block in syntax.blocks(path, header.lines))

    body = Body(raw, names, header.cells, options.skip_footer, drop_empty, some)
    return TextTable(
        [body],
        dict.fromkeys(names, pl.String),
        {name for name, was in zip(names, given, strict=True) if not was},
        separator,
    )


def _detect(sample: str, is_tsv: bool) -> str:
    lines = (line + "\n" for line in re.split("[\r\n]", sample) if line.strip(_SEPARATORS + " "))
    start = "".join(lines)[:_SNIFFED].replace("\0", "")
    present = [mark for mark in _SEPARATORS if mark in start]
    # Files of other separators get named .tsv too.
    if is_tsv and "\t" in present:
        return "\t"
    if len(present) == 1 and present[0] in re.sub(r'"[^"]*"', "", start).partition("\n")[0]:
        return present[0]
    import clevercsv

    found = clevercsv.Detector().detect(start[: start.rfind("\n") + 1] or start, list(_SEPARATORS))
    return (found and found.delimiter) or NO_SEPARATOR


def _head(syntax: Syntax, path: Path, skip: int, size: int) -> list[Row]:
    """The first rows that are not empty."""
    for block in syntax.blocks(path, skip, size):
        starts, ends, counts = syntax.records(block)
        cells = syntax.parse(block, int(counts.max())).fill_null("").iter_rows()
        places = zip(block.line_at(starts).tolist(), block.line_at(ends).tolist(), cells, counts, strict=True)
        rows = (Row(line, end, list(row[:count])) for line, end, row, count in places if "".join(row).strip())
        if head := list(islice(rows, HEAD_ROWS)):
            return head
    return []


def _refuse_aligned(rows: list[list[str]]) -> None:
    """Stop at one column whose lines split at spaces into equally many cells, some of them numbers."""
    if len(rows) > 1 and len(rows[0]) > 1 and {len(row) for row in rows[1:]} == {width := len(rows[-1])}:
        numbers = sum(all(map(is_value, column)) for column in zip(*rows[1:], strict=True))
        if numbers and width - len(rows[0]) in (0, 1):
            raise PreplineError(
                f"its cells seem to be set apart by spaces. Pass {option('separator', ' ')} if they are, "
                f"or {option('separator', '|')} if it is one column."
            )


def _refuse_row_names(names: list[str], lines: int, rows: list[Row]) -> None:
    if rows and all(len(row.cells) == len(names) + 1 for row in rows) and any(row.cells[-1] for row in rows):
        raise PreplineError(
            "each row has one cell more than the header, as when R writes row names. If so, pass "
            f"{option('skip_rows', lines)} and {option('names', ['row', *names])}. "
            "If not, put quotes around the cells that hold the separator."
        )


def _checked(syntax: Syntax, block: Block, frame: pl.DataFrame, least: int) -> Batch:
    """A block's rows without blank lines. Polars pads and cuts a row unasked, so the cells are counted."""
    width, (starts, ends, counts) = frame.width, syntax.records(block)
    if len(counts) != frame.height:
        raise PreplineError(f"its quotes cannot be followed below line {block.above}. Save it again as CSV.")
    batch = Batch.of(frame)
    # An empty record whose first cell is quoted was written on purpose, so it stays even at the end.
    for at in np.flatnonzero(~batch.filled & (np.frombuffer(block.data, np.uint8)[starts] == ord('"'))):
        batch.filled[at] = (
            block.data[starts[at] : ends[at]].rstrip(b"\r" + syntax.separator.encode()) == b'""'
        )
    blank = (counts == 1) & (width > 1)
    blank[blank] = (frame.to_series(0).filter(blank).cast(pl.String).str.strip_chars() == "").fill_null(True)
    ragged = ((counts < least) & batch.filled & ~blank) | (counts > width + _SPARE)
    if counts.max() > width:
        wide = syntax.parse(block, most := min(int(counts.max()), width + _SPARE), only=range(width, most))
        ragged |= Batch.of(wide.select(pl.all().str.strip_chars().replace("", None))).filled
    faults = batch.faults
    if (places := np.flatnonzero(ragged)).size:
        # Only the first one is shown, unless it lies in the footer, and then so do all after it.
        at = places[0]
        text = block.data[starts[at] : ends[at]].decode().strip()
        faults[places] = _ragged(int(block.line_at(starts[at])), text, syntax.separator, counts[at], width)
    return Batch(frame, batch.filled | ragged, faults).take(~blank)


def _ragged(line: int, text: str, separator: str, count: int, width: int) -> str:
    if count < width:
        mend = f"If the file is not cut short, {option('pad_rows', True)} makes the absent cells missing."
    elif "\\" + separator in text:
        mend = "A backslash does not escape a separator in CSV. Put quotes around the cell instead."
    else:
        mend = (
            f"Put quotes around cells that hold the separator, or name it, as in {option('separator', ';')}. "
            f"If the table starts lower, skip the lines above it, as in {option('skip_rows', 1)}."
        )
    cells = listed(text.split(separator), 3)
    return f"line {line} ({cells}) has {counted(count, 'cell')}, but the table has {counted(width, 'column')}. {mend}"
