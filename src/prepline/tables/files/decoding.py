"""Turn a file's bytes into text."""

from __future__ import annotations

from pathlib import Path

import chardet

from prepline.errors import PreplineError
from prepline.tables.files.options import option

# Almost any bytes are valid Windows-1252. With a rival among the candidates, other scripts do not pass for it.
_RIVAL = "Windows-1256"
_CANDIDATES = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252", _RIVAL)


def decode(path: Path, encoding: str | None) -> str:
    """The text of a file in UTF-8, UTF-16, Windows-1252 or a stated encoding."""
    raw = path.read_bytes()
    used = encoding or chardet.detect(raw, max_bytes=len(raw), include_encodings=_CANDIDATES)["encoding"]
    try:
        text = raw.decode(used or "utf-8")
    except UnicodeError as error:
        raise _not_text(encoding) from error
    if (used == _RIVAL and not encoding) or "\0" in text[:16]:
        raise _not_text(encoding)
    return text.removeprefix("\ufeff")


def _not_text(encoding: str | None) -> PreplineError:
    wanted = encoding or "UTF-8, Windows-1252 or UTF-16 with a byte-order mark"
    return PreplineError(
        f"it does not look like text in {wanted}. If it is a table, name its encoding, "
        f"as in {option('encoding', 'cp1251')}."
    )
