"""Read CSV and TSV as text, in the same way at every size."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import polars as pl

from prepline.errors import PreplineError, counted, listed
from prepline.tables.files.body import FAULT, TextTable, data_rows, filled, named
from prepline.tables.files.decoding import TextFile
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


def read_delimited(file: TextFile, options: ReadOptions, known: Collection[str]) -> TextTable:
    """The cells of a delimited file."""
    stated = re.match(r'"?sep=([ -~\t])"?[\r\n]', next(file.lines(), b"").decode())
    skip = options.skip_rows or int(bool(stated))
    sample = b"".join(islice(file.lines(), skip, skip + 5 * HEAD_ROWS)).decode()
    separator = options.separator or (stated[1] if stated else _detect(sample, options.format == "tsv"))
    if separator == NO_SEPARATOR and sample.partition("\n")[0].strip('"\r') not in known:
        _refuse_aligned([re.findall(r'"[^"]*"|\S+', line) for line in sample.splitlines() if line.strip()])
    syntax = Syntax(separator, options.quoting, separator != " " and _is_spaced(sample, separator))

    head = _head(syntax.blocks(file, skip, len(sample.encode())))
    header = find_header(head, options, known)
    _refuse_row_names(header.names, header.lines, [row for row in head if row.line > header.lines])
    given = unguard(pl.Series(header.names, dtype=pl.String)).to_list()
    names, unnamed = column_names(given, options.rename_duplicates, known)
    # Unnamed columns at the end need not be there in every row.
    last_named = max((at for at, name in enumerate(given, 1) if name), default=len(given))

    def rows(only: Collection[str] | None, floats: Collection[str]) -> Iterator[pl.DataFrame]:
        blocks = syntax.blocks(file, header.lines)
        if only is not None and not options.skip_footer:
            # The rows are checked in the pass that reads them whole.
            places = [at for at, name in enumerate(names) if name in only]
            return (named(block.parse(len(names), only=places), names) for block in blocks)
        places = [at for at, name in enumerate(names) if name in floats]
        batches = _batches(blocks, len(names), 0 if options.pad_rows else last_named, places)
        return data_rows(batches, names, header.cells, options.skip_footer)

    return TextTable(rows, dict.fromkeys(names, pl.String), unnamed, separator)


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


def _is_spaced(sample: str, separator: str) -> bool:
    """Whether most cells after a separator start with a space, other than one inside quotes."""
    starts = re.findall(r"{0}([^\r\n{0}])".format(re.escape(separator)), re.sub(r'"[^"]*"', '""', sample))
    return 2 * starts.count(" ") > len(starts)


def _head(blocks: Iterable[Block]) -> list[Row]:
    """The first rows that are not empty."""
    for block in blocks:
        starts, ends, counts = block.records()
        cells = block.parse(int(counts.max())).fill_null("").iter_rows()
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


def _batches(
    blocks: Iterable[Block], width: int, least: int, floats: Sequence[int]
) -> Iterator[pl.DataFrame]:
    for block in blocks:
        frame = block.parse_even(width, floats)
        if frame is None or not filled(frame).all():
            frame = _checked(block, width, least)
            # A column that is not all floats here would most likely fail in the next block too.
            cells = {at: frame.to_series(at).drop_nulls() for at in floats}
            floats = [at for at in floats if not cells[at].cast(pl.Float64, strict=False).has_nulls()]
        yield frame


def _checked(block: Block, width: int, least: int) -> pl.DataFrame:
    """A block's rows with their faults, and without blank lines. Polars pads and cuts a row unasked."""
    frame, (starts, ends, counts) = block.parse(width), block.records()
    if len(counts) != frame.height:
        raise PreplineError(f"its quotes cannot be followed below line {block.above}. Save it again as CSV.")
    separator, has_cells = block.syntax.separator, filled(frame).to_numpy()
    blank = (counts == 1) & (width > 1) & (frame["0"].fill_null("").str.strip_chars() == "").to_numpy()
    ragged = ((counts < least) & has_cells & ~blank) | (counts > width + _SPARE)
    if counts.max() > width:
        wide = block.parse(most := min(int(counts.max()), width + _SPARE), only=range(width, most))
        ragged |= filled(wide.select(pl.all().str.strip_chars().replace("", None))).to_numpy()
    faults = pl.repeat(None, frame.height, dtype=pl.String, eager=True).alias(FAULT)
    # An empty record whose first cell is quoted was written on purpose, so it stays even at the end.
    quoted = np.flatnonzero(~has_cells & (np.frombuffer(block.data, np.uint8)[starts] == ord('"')))
    rest = f"\r{separator}".encode()
    faults.scatter([int(at) for at in quoted if block.data[starts[at] : ends[at]].rstrip(rest) == b'""'], "")
    # Only the first one is shown, unless it lies in the footer, and then so do all after it.
    for at in np.flatnonzero(ragged)[:1]:
        line, text = int(block.line_at(starts[at])), block.data[starts[at] : ends[at]].decode().strip()
        faults.scatter(np.flatnonzero(ragged), _ragged(line, text, separator, counts[at], width))
    return frame.with_columns(faults).filter(~blank)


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
