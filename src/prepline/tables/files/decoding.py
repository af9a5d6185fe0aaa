"""Read a text file as UTF-8, whatever its encoding."""

from __future__ import annotations

import codecs
import io
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from prepline.errors import PreplineError, PreplineWarning, quote
from prepline.tables.files.options import ReadOptions, option
from prepline.tables.files.sources import BLOCK, start_of

_WESTERN = "cp1252"
# Below this, the detector has too few letters to go by, and names a Western accent wrongly.
_CONFIDENT = 0.04
_FOREIGN_WORD = re.compile(rb"(?<![A-Za-z])[A-Za-z]*+[\x80-\xff][A-Za-z\x80-\xff]*")


class TextFile:
    """A file that is decoded as it is read. Its `encoding` is None for as long as it has been UTF-8."""

    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        self._path, self._name, self._trained = path, name, (options.trained or {}).get("encoding")
        self.encoding = options.encoding and codecs.lookup(options.encoding).name
        start = start_of(path)
        if not self.encoding and (b"\0" in start[:16] or start[:2] in (b"\xff\xfe", b"\xfe\xff")):
            self.encoding = _detect(start)[0]
        if b"\0" in next(self.blocks(), b"")[:16]:
            raise _not_text("it does not look like text")

    def blocks(self, size: int = BLOCK) -> Iterator[bytes]:
        """Whole lines, about `size` bytes at a time, without a byte order mark."""
        for at, block in enumerate(self._decoded(size)):
            yield block if at else block.removeprefix(codecs.BOM_UTF8)

    def lines(self) -> Iterator[bytes]:
        """The lines with their ends."""
        return (line for block in self.blocks() for line in block.splitlines(keepends=True))

    def _decoded(self, size: int) -> Iterator[bytes]:
        with self._path.open("rb") as file:
            was_ascii = True
            while not self.encoding and (block := _whole_lines(file, size)):
                try:
                    if not block.isascii():
                        block.decode()
                        was_ascii = False
                except UnicodeError:
                    self.encoding = self._assume(block, was_ascii)
                    file.seek(-len(block), io.SEEK_CUR)
                else:
                    yield block
            with io.TextIOWrapper(file, self.encoding or "utf-8", newline="") as text:
                try:
                    while rest := text.read(size) + text.readline():
                        yield rest.encode()
                except UnicodeError:
                    raise _not_text(f"it is not text in {self.encoding}") from None

    def _assume(self, block: bytes, was_ascii: bool) -> str:
        """Training's encoding, or the likeliest one. The user is told, since no detector is always right."""
        words = list(dict.fromkeys(_FOREIGN_WORD.findall(block)))
        damaged = [shown for word in words if "\ufffd" in (shown := word.decode(errors="replace"))]
        if 2 * len(damaged) <= len(words) or not was_ascii:
            raise _not_text(f"it mixes UTF-8 with other bytes, as in {quote(damaged[0])}. Mend that cell")
        found, confidence = _detect(text := b" ".join(words))
        if confidence < _CONFIDENT or text.decode(found, "replace") == text.decode(_WESTERN, "replace"):
            found = _WESTERN
        encoding = self._trained or found
        word = max(words[:100], key=lambda word: len({byte for byte in word if byte > 127}))
        warnings.warn(
            f"{self._name} is not Unicode. It is read as {encoding}, which gives the word "
            f"{quote(word.decode(encoding, 'replace'))}. If that is right, {option('encoding', encoding)} "
            "ends this warning. If not, name the right encoding.",
            PreplineWarning,
            stacklevel=2,
        )
        return encoding


def _whole_lines(file: io.BufferedReader, size: int) -> bytes:
    """This many bytes and the rest of their last line. Finding that end first spares a copy."""
    start = file.tell()
    file.seek(start + size)
    rest = len(file.readline())
    file.seek(start)
    return file.read(size + rest)


def _detect(sample: bytes) -> tuple[str, float]:
    import chardet

    found = chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB)
    return codecs.lookup(found["encoding"] or "utf-8").name, found["confidence"]


def _not_text(cause: str) -> PreplineError:
    return PreplineError(
        f"{cause}. If it has another encoding, name it, as in {option('encoding', 'cp1251')}."
    )
