"""Cut a delimited UTF-8 file into blocks of whole, well-quoted records, and parse those with Polars."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import polars as pl

from prepline.errors import PreplineError
from prepline.tables.files.options import option

# What stands for the separator of a file with one column.
NO_SEPARATOR = "\x1f"
BLOCK_BYTES = 1 << 24
_QUOTE, _LF, _CR = b'"\n\r'


class Block(NamedTuple):
    """Records that each end in a line feed, the places of their quotes, and the number of lines above."""

    data: bytes
    quotes: np.ndarray
    above: int

    def outside_quotes(self, byte: int) -> np.ndarray:
        """The places of a byte, other than those in quoted cells."""
        places = _places(self.data, byte)
        return places[np.searchsorted(self.quotes, places) % 2 == 0]

    def line_at(self, places: int | np.ndarray) -> np.ndarray:
        """The lines, counted from 1 in the file, that hold these places."""
        return np.asarray(self.above + 1 + np.searchsorted(_places(self.data, _LF), places))


def _places(data: bytes, byte: int) -> np.ndarray:
    return np.flatnonzero(np.frombuffer(data, np.uint8) == byte) if byte in data else np.empty(0, np.intp)


def _count(data: bytes, byte: int) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == byte))


def _lines(file: BinaryIO, size: int) -> bytes:
    """The next whole lines, in one read, so that they need not be copied."""
    start = file.tell()
    file.seek(size - 1, os.SEEK_CUR)
    size += len(file.readline()) - 1
    file.seek(start)
    return file.read(size)


@dataclass(frozen=True)
class Syntax:
    """How a file is cut into cells. With `spaced`, spaces pad them. A separating space stands for any run."""

    separator: str
    quoting: bool
    spaced: bool = False

    def blocks(self, path: Path, skip: int, size: int | None = None) -> Iterator[Block]:
        """The records below the first `skip` lines, about `size` bytes at a time."""
        with path.open(encoding="latin-1", newline="") as lines:
            start = sum(map(len, islice(lines, skip)))
        with path.open("rb") as file:
            file.seek(start or 3 * (file.read(3) == codecs.BOM_UTF8))
            held = b""
            while data := _lines(file, size or BLOCK_BYTES):
                data = held + data
                block = self._block(data if data.endswith(b"\n") else data + b"\n", skip)
                # A quoted cell that is still open goes on in the next block.
                cut = block.outside_quotes(_LF).max(initial=-1) + 1 if len(block.quotes) % 2 else None
                data, held = (block.data, b"") if cut is None else (block.data[:cut], block.data[cut:])
                if data:
                    yield Block(data, block.quotes[block.quotes < len(data)], skip)
                    skip += _count(data, _LF)
        if held:
            raise _unclosed(skip + 1)

    def _block(self, data: bytes, above: int) -> Block:
        """The text as it is if Polars can take it, and mended if not."""
        block = Block(data, _places(data, _QUOTE)[: None if self.quoting else 0], above)
        text, bounds = np.frombuffer(data, np.uint8), [ord(self.separator), _QUOTE, _LF, _CR]
        # The last byte is a line feed, so it can stand before a quote at place 0.
        beside = np.concatenate([text[block.quotes[::2] - 1], text[block.quotes[1::2] + 1]])
        lone_cr = text[block.outside_quotes(_CR) + 1] != _LF
        if self.separator != " " and np.isin(beside, bounds).all() and not lone_cr.any():
            return block
        data = self._mended(block)
        return Block(data, _places(data, _QUOTE)[: None if self.quoting else 0], above)

    def _mended(self, block: Block) -> bytes:
        """Quote the cells that hold a stray quote, and undo padding and line ends of a lone carriage return."""
        end = re.escape(self.separator.encode()) + rb"\r\n"
        pad = b" *" if self.spaced and self.separator != " " else b""
        closed, unclosed = rb'"(?:[^"]++|"")*+"', rb'"(?:[^"]++|"")*+\Z'
        cell = rb'(?<![^%b])(?:%b(%b|%b)%b(?![^%b])|([^"%b]*+"[^%b]*))'
        cell = cell % (end, pad, closed, unclosed, pad, end, end, end) if self.quoting else b"(?!)()()"
        spaces = rb"|(?<![^\r\n]) +| +(?=[ \r\n])" if self.separator == " " else b""

        def mend(match: re.Match[bytes]) -> bytes:
            if match[2] is None:
                return match[1] or (b"\n" if match[0] == b"\r" else b"")
            if match[2].startswith(b'"'):
                raise _unclosed(int(block.line_at(match.start())))
            return b'"%b"' % match[2].replace(b'"', b'""')

        return re.sub(rb"%b|\r(?!\n)%b" % (cell, spaces), mend, block.data)

    def records(self, block: Block) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each record: where it starts, where its line feed is, and how many cells it has."""
        ends, marks = block.outside_quotes(_LF), _places(block.data, ord(self.separator))
        quoted = np.diff(np.searchsorted(marks, block.quotes))[::2].cumsum()
        before = np.searchsorted(marks, ends) - np.r_[0, quoted][np.searchsorted(block.quotes, ends) // 2]
        return np.r_[0, ends[:-1] + 1], ends, np.diff(before, prepend=0) + 1

    def parse_even(self, block: Block, width: int, floats: Sequence[int]) -> pl.DataFrame | None:
        """The rows, if it is quick to see that each has `width` cells, and if those at `floats` are numbers."""
        try:
            frame = self.parse(block, width, floats, cut=False)
        except pl.exceptions.PolarsError:
            return None
        if not frame.to_series(-1).has_nulls():
            return frame
        if len(block.quotes):
            return frame if (self.records(block)[2] == width).all() else None
        return frame if _count(block.data, ord(self.separator)) == (width - 1) * frame.height else None

    def parse(
        self,
        block: Block,
        width: int,
        floats: Sequence[int] = (),
        only: Sequence[int] | None = None,
        cut: bool = True,
    ) -> pl.DataFrame:
        """A row for each record, padded or cut to `width` cells of text, or to those at the places `only`."""
        schema = dict.fromkeys(map(str, range(width)), pl.String)
        frame = pl.read_csv(
            block.data,
            has_header=False,
            separator=self.separator,
            quote_char='"' if self.quoting else None,
            schema={**schema, **dict.fromkeys(map(str, floats), pl.Float64)},
            columns=only,
            null_values="",
            missing_columns="insert",
            extra_columns="ignore" if cut else "raise",
            truncate_ragged_lines=cut,
        )
        if self.spaced:
            return frame.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
        return frame


def _unclosed(line: int) -> PreplineError:
    return PreplineError(
        f"a quoted cell on line {line} is not closed where it ends. Mend the line, "
        f"or read quotes as ordinary characters with {option('quoting', False)}."
    )
