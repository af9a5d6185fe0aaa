"""The `.prep` container: a zip of one JSON document and its arrays, with a checksum."""

from __future__ import annotations

import hashlib
import io
import zipfile
import zlib
from collections.abc import Mapping

from prepline.errors import PreplineError

MAX_BYTES = 2**31
MAX_DOCUMENT_BYTES = 2**28
DOCUMENT, ARRAYS, CHECKSUM = "program.json", "arrays.bin", "sha256"


def pack(document: bytes, arrays: bytes) -> bytes:
    """The same content always gives the same bytes."""
    members = {DOCUMENT: document, ARRAYS: arrays, CHECKSUM: _digest(document, arrays)}
    _check_sizes({name: len(content) for name, content in members.items()})
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            # Floats hardly compress, and storing them keeps large models quick to load.
            method = zipfile.ZIP_STORED if name == ARRAYS else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()


def unpack(data: bytes) -> tuple[bytes, bytes]:
    """The document and the arrays, if they are whole and unchanged."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [archive.getinfo(name) for name in (DOCUMENT, ARRAYS, CHECKSUM)]
            _check_sizes({member.filename: member.file_size for member in members})
            # Reading with a size stops there, whatever the compressed stream goes on to hold.
            document, arrays, checksum = (archive.open(m).read(m.file_size + 1) for m in members)
    except PreplineError:
        raise
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, OSError, RuntimeError, ValueError) as error:
        raise PreplineError("it is not a .prep file, or is truncated or damaged") from error
    if checksum != _digest(document, arrays):
        raise PreplineError("it was altered after it was saved")
    return document, arrays


def _digest(document: bytes, arrays: bytes) -> bytes:
    digest = hashlib.sha256(document)
    digest.update(arrays)
    return digest.hexdigest().encode()


def _check_sizes(sizes: Mapping[str, int]) -> None:
    if sizes[DOCUMENT] > MAX_DOCUMENT_BYTES or sum(sizes.values()) > MAX_BYTES:
        raise PreplineError(
            f"it is too large: a .prep file holds at most {MAX_BYTES >> 30} GiB, "
            f"of which {MAX_DOCUMENT_BYTES >> 20} MiB may be text"
        )
