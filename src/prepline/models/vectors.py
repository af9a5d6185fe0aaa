"""Read static word vectors: the text of GloVe, Word2Vec or fastText, and Word2Vec's binary form."""

from __future__ import annotations

import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from io import BufferedIOBase
from pathlib import Path

import numpy as np

from prepline.errors import PreplineError, quote

MAX_WIDTH = 10_000
_LONGEST_LINE = 2**20
# A word, and the function that parses its values, which is called only if the word is kept.
_Entry = tuple[bytes, Callable[[], np.ndarray]]


def read_vectors(path: Path, rename: Callable[[str, int], str | None]) -> dict[str, np.ndarray]:
    """The vectors of a file, which may be gzipped. One with ".bin" among its suffixes is binary.

    Args:
        rename: Given a word and its place, the name to keep it under, or None. The first of a name is kept.
    """
    vectors: dict[str, np.ndarray] = {}
    place = 0
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            for place, (word, values) in enumerate(_binary(file) if ".bin" in path.suffixes else _text(file)):
                name = rename(word.decode(errors="replace"), place)
                if name is not None and name not in vectors:
                    vectors[name] = values()
                    if not np.isfinite(vectors[name]).all():
                        raise ValueError("a value is not finite")
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise PreplineError(
            f"cannot read word vectors from {quote(path, 300)}, near entry {place + 1:,}: {quote(error)}."
        ) from error
    if not vectors:
        raise PreplineError(f"{quote(path, 300)} holds no word vectors.")
    return vectors


def _header(line: bytes) -> tuple[int, int] | None:
    found = re.fullmatch(rb"(\d+) (\d+)\s*", line)
    return (int(found[1]), int(found[2])) if found else None


def _checked(width: int) -> int:
    if not 0 < width <= MAX_WIDTH:
        raise ValueError(f"a vector has 1 to {MAX_WIDTH:,} values")
    return width


def _numbers(text: bytes) -> np.ndarray:
    return np.array(text.split(b" "), np.float64)


def _text(file: BufferedIOBase) -> Iterator[_Entry]:
    line = file.readline(_LONGEST_LINE).removeprefix(b"\xef\xbb\xbf")
    header = _header(line)
    width = _checked(header[1] if header else len(line.split()) - 1)
    line = file.readline(_LONGEST_LINE) if header else line
    while line:
        if entry := line.rstrip():
            # Some of GloVe's words hold spaces.
            if (extra := entry.count(b" ") - width) < 0:
                raise ValueError(f"it has fewer than {width} values")
            *word, values = entry.split(b" ", extra + 1)
            yield b" ".join(word), partial(_numbers, values)
        line = file.readline(_LONGEST_LINE)


def _binary(file: BufferedIOBase) -> Iterator[_Entry]:
    if (header := _header(file.readline(100))) is None:
        raise ValueError("it does not start with the number of words and their width")
    size = 4 * _checked(header[1])
    for _ in range(header[0]):
        word = bytearray()
        while (byte := file.read(1)) not in (b" ", b"") and len(word) < _LONGEST_LINE:
            word += byte
        if len(values := file.read(size)) < size:
            raise ValueError("it ends too soon")
        yield bytes(word).lstrip(b"\n"), partial(np.frombuffer, values, "<f4")
