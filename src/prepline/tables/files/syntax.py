"""Cut a delimited file into blocks of whole, well-quoted records, and parse those with Polars."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from prepline.errors import PreplineError
from prepline.tables.files.decoding import TextFile
from prepline.tables.files.options import option

# What stands for the separator of a file with one column.
NO_SEPARATOR = "\x1f"
BLOCK_BYTES, _CACHED = 1 << 24, 1 << 19
_QUOTE, _LF, _CR = b'"\n\r'


@dataclass(frozen=True)
class Syntax:
    """How a file is cut into cells. With `spaced`, spaces pad them. A separating space stands for any run."""

    separator: str
    quoting: bool
    spaced: bool

    def blocks(self, file: TextFile, skip: int, size: int | None = None) -> Iterator[Block]:
        """The records below the first `skip` lines, about `size` bytes at a time."""
        unwanted, held = sum(map(len, islice(file.lines(), skip))), b""
        for data in file.blocks(size or BLOCK_BYTES):
            data, unwanted = held + data[unwanted:], max(unwanted - len(data), 0)
            if not data:
                continue
            block, held = Block(self, data if data.endswith(b"\n") else data + b"\n", skip).mended(), b""
            # A quoted cell that is still open goes on in the next block.
            if len(block.quotes) % 2:
                cut = block.unquoted(_LF).max(initial=-1) + 1
                block, held = Block(self, block.data[:cut], skip), block.data[cut:]
            if block.data:
                yield block
                skip += block.count(_LF)
        if held:
            raise _unclosed(skip + 1)


class Block:
    """Records that each end in a line feed, below `above` lines of the file."""

    def __init__(self, syntax: Syntax, data: bytes, above: int) -> None:
        self.syntax, self.data, self.above = syntax, data, above
        self._bytes, self._separator = np.frombuffer(data, np.uint8), ord(syntax.separator)
        self.quotes = self._places(_QUOTE) if syntax.quoting else np.empty(0, np.intp)

    def _places(self, byte: int) -> np.ndarray:
        return np.flatnonzero(self._bytes == byte) if byte in self.data else np.empty(0, np.intp)

    def count(self, byte: int) -> int:
        """How often a byte occurs."""
        parts = (self._bytes[at : at + _CACHED] for at in range(0, len(self._bytes), _CACHED))
        return sum(int(np.count_nonzero(part == byte)) for part in parts)

    def unquoted(self, byte: int) -> np.ndarray:
        """The places of a byte, other than those in quoted cells."""
        places = self._places(byte)
        return places[np.searchsorted(self.quotes, places) % 2 == 0]

    def line_at(self, places: int | np.ndarray) -> np.ndarray:
        """The lines, counted from 1 in the file, that hold these places."""
        return np.asarray(self.above + 1 + np.searchsorted(self._places(_LF), places))

    def mended(self) -> Block:
        """The block as Polars can take it: with no stray quote, no padding of quotes, and no lone carriage return."""
        separator, quoting, spaced = self.syntax.separator, self.syntax.quoting, self.syntax.spaced
        # The last byte is a line feed, so it can stand before a quote at place 0.
        beside = self._bytes[np.r_[self.quotes[::2] - 1, self.quotes[1::2] + 1]]
        well_quoted = np.isin(beside, [self._separator, _QUOTE, _LF, _CR]).all()
        if well_quoted and separator != " " and (self._bytes[self.unquoted(_CR) + 1] == _LF).all():
            return self
        end, pad = re.escape(separator) + r"\r\n", " *" if spaced else ""
        quoted, stray = r'"(?:[^"]++|"")*+(?:"|\Z)', f'[^"{end}]*+"[^{end}]*'
        cell = f"(?<![^{end}])(?:{pad}({quoted}){pad}(?![^{end}])|({stray}))" if quoting else "(?!)()()"
        spaces = r"|(?<![^\r\n]) +| +(?=[ \r\n])" if separator == " " else ""

        def mend(match: re.Match[bytes]) -> bytes:
            if match[2] is None:
                return match[1] or (b"\n" if match[0] == b"\r" else b"")
            if match[2].startswith(b'"'):
                raise _unclosed(int(self.line_at(match.start())))
            return b'"%b"' % match[2].replace(b'"', b'""')

        return Block(self.syntax, re.sub(rf"{cell}|\r(?!\n){spaces}".encode(), mend, self.data), self.above)

    def records(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each record: where it starts, where its line feed is, and how many cells it has."""
        ends, marks = self.unquoted(_LF), self._places(self._separator)
        quoted = np.diff(np.searchsorted(marks, self.quotes))[::2].cumsum()
        before = np.searchsorted(marks, ends) - np.r_[0, quoted][np.searchsorted(self.quotes, ends) // 2]
        return np.r_[0, ends[:-1] + 1], ends, np.diff(before, prepend=0) + 1

    def parse_even(self, width: int, floats: Sequence[int]) -> pl.DataFrame | None:
        """The rows, if each has `width` cells, and if those at `floats` are numbers."""
        try:
            frame = self.parse(width, floats, cut=False)
        except pl.exceptions.PolarsError:
            return None
        if not frame.to_series(-1).has_nulls():
            return frame
        cells = self.records()[2].sum() if len(self.quotes) else self.count(self._separator) + frame.height
        return frame if cells == width * frame.height else None

    def parse(
        self, width: int, floats: Sequence[int] = (), only: Sequence[int] | None = None, cut: bool = True
    ) -> pl.DataFrame:
        """A row for each record, padded or cut to `width` cells, which are named by their places."""
        frame = pl.read_csv(
            self.data,
            has_header=False,
            separator=self.syntax.separator,
            quote_char='"' if self.syntax.quoting else None,
            schema={str(at): pl.String for at in range(width)} | {str(at): pl.Float64 for at in floats},
            columns=only,
            null_values="" if len(self.quotes) else None,
            missing_columns="insert",
            extra_columns="ignore" if cut else "raise",
            truncate_ragged_lines=cut,
        )
        if self.syntax.spaced:
            return frame.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
        return frame


def _unclosed(line: int) -> PreplineError:
    return PreplineError(
        f"a quoted cell on line {line} is not closed where it ends. Mend the line, "
        f"or read quotes as ordinary characters with {option('quoting', False)}."
    )
