"""The separator and quoting of a delimited file."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import clevercsv

from prepline.errors import PreplineError
from prepline.tables.files.header import HEAD_ROWS, Row
from prepline.tables.files.options import ReadOptions, option

_SEPARATORS = "\t;,|"
_NO_SEPARATOR = "\x1f"
# Detection's cost grows quickly with the text, and a few rows are enough.
_SNIFFED = 4096
_LONGEST_CELL = 2**31 - 1


@dataclass(frozen=True)
class Dialect:
    """How a text is cut into rows and cells.

    Attributes:
        skip: The lines above the table.
        spaced: Whether spaces pad the cells.
    """

    separator: str
    quoting: bool
    skip: int
    spaced: bool = False

    def rows(self, text: str) -> Iterator[Row]:
        """Every row below the skipped lines."""
        csv.field_size_limit(_LONGEST_CELL)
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


def sample_lines(options: ReadOptions) -> int:
    """Enough lines to hold the header and the rows that show its meaning."""
    return (options.skip_rows or 0) + 5 * HEAD_ROWS


def sniff(text: str, options: ReadOptions) -> Dialect:
    """The dialect that a text's first lines show, where the options leave it open."""
    lines = list(islice(io.StringIO(text, newline=""), sample_lines(options)))
    stated = re.match(r'"?sep=([ -~\t])"?[\r\n]', text)
    skip = options.skip_rows or int(bool(stated))
    separator = options.separator or (stated[1] if stated else _detect(lines[skip:], options.format == "tsv"))
    dialect = Dialect(separator, options.quoting, skip)
    return replace(dialect, spaced=separator == " " or _is_spaced("".join(lines), dialect))


def _detect(lines: list[str], is_tsv: bool) -> str:
    start = "".join(line for line in lines if line.strip(_SEPARATORS + " \r\n"))[:_SNIFFED].replace("\0", "")
    # Files of other separators get named .tsv too.
    if is_tsv and "\t" in start:
        return "\t"
    found = clevercsv.Detector().detect(start[: start.rfind("\n") + 1] or start, list(_SEPARATORS))
    return (found and found.delimiter) or _NO_SEPARATOR


def _is_spaced(sample: str, dialect: Dialect) -> bool:
    # Quoted text is emptied, so that a space inside it is not taken for padding.
    unquoted = re.sub(r'"[^"]*"', '""', sample) if dialect.quoting else sample
    later = [cell for row in replace(dialect, quoting=False).head(unquoted) for cell in row.cells[1:] if cell]
    return sum(cell[0] == " " for cell in later) > len(later) / 2
