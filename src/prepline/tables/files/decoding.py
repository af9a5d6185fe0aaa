"""Turn a text file into UTF-8."""

from __future__ import annotations

import codecs
import re
import shutil
import warnings
from pathlib import Path

from prepline.errors import PreplineError, PreplineWarning, quote
from prepline.tables.files.options import ReadOptions, option
from prepline.tables.files.sources import BLOCK, start_of

_WESTERN = "cp1252"
# Below this, the detector has too few letters to go by, and names a Western accent wrongly.
_CONFIDENT = 0.04
_FOREIGN_WORD = re.compile(rb"(?<![A-Za-z])[A-Za-z]*+[\x80-\xff][A-Za-z\x80-\xff]*")


def as_utf8(path: Path, name: str, scratch: Path, options: ReadOptions) -> tuple[Path, str | None]:
    """The file or a copy of it in UTF-8, and its encoding unless that is a form of Unicode."""
    stated = options.encoding and codecs.lookup(options.encoding).name
    sample = _first_other_block(path) if stated in (None, "utf-8") else b""
    if sample is None:
        return path, None
    encoding = stated or _assume(sample, name, options)
    copy = scratch / "decoded"
    try:
        with path.open(encoding=encoding, newline="") as text, copy.open("w", -1, "utf-8", newline="") as out:
            shutil.copyfileobj(text, out, BLOCK)
    except UnicodeError:
        raise _not_text(f"it is not text in {encoding}") from None
    if b"\0" in start_of(copy)[:16]:
        raise _not_text("it does not look like text")
    return copy, None if encoding.startswith("utf") else encoding


def _first_other_block(path: Path) -> bytes | None:
    """The first block of whole lines that is not UTF-8; None if the whole file is."""
    with path.open("rb") as file:
        if b"\0" in start_of(path)[:16]:
            return file.read(BLOCK)
        while block := file.read(BLOCK) + file.readline():
            try:
                if not block.isascii():
                    block.decode()
            except UnicodeError:
                return block
    return None


def _assume(sample: bytes, name: str, options: ReadOptions) -> str:
    """Training's encoding, or the likeliest one. The user is told, since no detector is always right."""
    import chardet

    is_wide = b"\0" in sample[:16] or sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    words = [sample] if is_wide else list(dict.fromkeys(_FOREIGN_WORD.findall(sample)))
    found = chardet.detect(text := b" ".join(words), encoding_era=chardet.EncodingEra.MODERN_WEB)
    encoding = codecs.lookup(found["encoding"] or "utf-8").name
    if is_wide:
        return encoding
    damaged = [shown for word in words if "\ufffd" in (shown := word.decode(errors="replace"))]
    if 2 * len(damaged) <= len(words):
        raise _not_text(f"it mixes UTF-8 with other bytes, as in {quote(damaged[0])}. Mend that cell")
    same = text.decode(encoding, "replace") == text.decode(_WESTERN, "replace")
    encoding = _WESTERN if same or found["confidence"] < _CONFIDENT else encoding
    encoding = (options.trained or {}).get("encoding") or encoding
    word = max(words[:100], key=lambda word: len({byte for byte in word if byte > 127}))
    warnings.warn(
        f"{name} is not Unicode. It is read as {encoding}, which gives the word "
        f"{quote(word.decode(encoding, 'replace'))}. If that is right, {option('encoding', encoding)} "
        "ends this warning. If not, name the right encoding.",
        PreplineWarning,
        stacklevel=2,
    )
    return encoding


def _not_text(cause: str) -> PreplineError:
    return PreplineError(
        f"{cause}. If it has another encoding, name it, as in {option('encoding', 'cp1251')}."
    )
