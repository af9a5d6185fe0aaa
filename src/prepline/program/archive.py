"""The `.prep` container: a zip of one JSON document and its arrays, with a checksum."""

from __future__ import annotations

import hashlib
import io
import os
import re
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import nullcontext
from typing import IO, Any

from prepline.atomic import atomic_path
from prepline.errors import PreplineError

MAX_BYTES = 2**31
MAX_DOCUMENT_BYTES = 2**28
DOCUMENT, ARRAYS, CHECKSUM = "program.json", "arrays.bin", "sha256"
# A path, or an open binary file.
Place = str | os.PathLike[str] | IO[bytes]
# A `Path` keeps only one of the slashes. One letter alone is a drive of Windows.
_URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]+:/")


def shown(place: Place) -> str:
    """How a message names a place. A URL may hold a password or a token, so only its scheme is given."""
    if not isinstance(place, str | os.PathLike):
        return "the file"
    return f"{url[0]}/…" if (url := _URL.match(os.fsdecode(place))) else os.fsdecode(place)


def read(place: Place) -> bytes:
    """The bytes of a file. An error's message reads on from "Cannot load it:"."""
    if fault := _fault(place, "read"):
        raise PreplineError(fault)
    try:
        is_path = isinstance(place, str | os.PathLike)
        with open(os.path.expanduser(place), "rb") if is_path else nullcontext(place) as file:  # type: ignore[arg-type]
            too_large = is_path and os.fstat(file.fileno()).st_size > MAX_BYTES  # type: ignore[union-attr]
            data = bytearray()
            # A stream may give fewer bytes than it is asked for, and need not know its size.
            while not too_large and (part := file.read(1 << 24)):  # type: ignore[union-attr]
                data += part
                too_large = len(data) > MAX_BYTES
    except OSError as error:
        raise PreplineError(error.strerror or str(error)) from error
    if too_large:
        raise PreplineError(f"it is too large: a .prep file holds at most {MAX_BYTES >> 30} GiB")
    return bytes(data)


def write(data: bytes, place: Place) -> None:
    """Write to a path atomically, or to an open file, which stays open."""
    if fault := _fault(place, "write"):
        raise PreplineError(f"Cannot save {shown(place)}: {fault}.")
    if isinstance(place, str | os.PathLike):
        with atomic_path(place) as scratch:
            scratch.write_bytes(data)
        return
    try:
        while (
            data
        ):  # An unbuffered file may take only a part, and some objects do not say how much they took.
            data = data[place.write(data) or len(data) :]
    except OSError as error:
        raise PreplineError(f"Cannot save {shown(place)}: {error.strerror or error}.") from error


def _fault(place: Any, verb: str) -> str:
    mode, call = ("rb", "pp.load(file)") if verb == "read" else ("wb", "prep.save(file)")
    if isinstance(place, str | os.PathLike):
        path = os.fsdecode(place)
        if _URL.match(path) and not os.path.isdir(os.path.dirname(path)):
            return (
                "prepline opens no URL. Open it with your store's library, as in "
                f'`with fsspec.open(url, "{mode}") as file: {call}`'
            )
    elif isinstance(place, io.TextIOBase) or not hasattr(place, verb) or getattr(place, "closed", False):
        return f'give a path, or a file that is open in the mode "{mode}". Bytes go in an io.BytesIO'
    return ""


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
