"""Turn a path, a pipe or a compressed file into one plain local file, and tell its format."""

from __future__ import annotations

import bz2
import gzip
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

from prepline.errors import PreplineError, listed, near_miss
from prepline.tables.files.options import FORMATS

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Source = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | IO[bytes]

BLOCK = 1 << 20
# Past its first gigabyte, a file may unpack to this many times its size; real tables stay under 50.
FREE_BYTES, MAX_RATIO = 1 << 30, 200
DAMAGED = (OSError, EOFError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, zstd.ZstdError)
_PACKED: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_SIGNATURES = {
    b"PAR1\x15": "parquet",
    b"ARROW1\0": "arrow",
    b"\xff\xff\xff\xff": "arrow",
    b"\xd0\xcf\x11\xe0": "excel",
    b"PK\x03\x04": "excel",
    b"<stata_dta>": "stata",
    b"$FL2": "spss",
    b"$FL3": "spss",
    bytes(12) + b"\xc2\xea\x81\x60": "sas",
    b"HEADER RECORD*******LIB": "xport",
}


def name_of(source: Any) -> str:
    """What messages call a source."""
    if isinstance(source, str | os.PathLike):
        return "standard input" if source == "-" else os.fspath(source)
    if not hasattr(source, "read") or not isinstance(source.read(0), bytes):
        raise PreplineError(
            f'Cannot read a table from {type(source).__name__}. Give a path, "-" or a file opened with "rb".'
        )
    return str(getattr(source, "name", "the file"))


def start_of(path: Path) -> bytes:
    """The first bytes of a file."""
    with path.open("rb") as file:
        return file.read(1 << 14)


def localize(source: Any, scratch: Path) -> tuple[Path, str]:
    """A plain file with the source's content, which can be read twice, and the format that it shows."""
    name = name_of(source)
    if source == "-" or not isinstance(source, str | os.PathLike):
        path = _copy(sys.stdin.buffer if source == "-" else source, scratch)
    elif (given := Path(os.path.expanduser(source))).is_file():
        path = given.resolve()
    elif given.exists():
        with given.open("rb") as pipe:
            path = _copy(pipe, scratch)
    else:
        beside = os.listdir(given.parent) if given.parent.is_dir() else []
        raise PreplineError(f"there is no such file.{near_miss(given.name, beside)}")

    start, limit = start_of(path), max(FREE_BYTES, MAX_RATIO * path.stat().st_size)
    if opener := next((opener for magic, opener in _PACKED.items() if start.startswith(magic)), None):
        with opener(path) as stream:
            path, name = _copy(stream, scratch, limit), Path(name).stem
    elif start.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(path) as archive:
            # A workbook is a zip too.
            if not {"[Content_Types].xml", "mimetype"}.intersection(archive.namelist()):
                with _only_member(archive) as stream:
                    path, name = _copy(stream, scratch, limit), stream.name
    return path, _format_of(start_of(path), name)


def _copy(stream: IO[bytes], scratch: Path, limit: float = float("inf")) -> Path:
    with NamedTemporaryFile(dir=scratch, delete=False) as file:
        while block := stream.read(BLOCK):
            file.write(block)
            if file.tell() > limit:
                raise PreplineError(f"it unpacks to over {MAX_RATIO} times its size. Unpack it yourself.")
    return Path(file.name)


def _only_member(archive: zipfile.ZipFile) -> IO[bytes]:
    files = [name for name in archive.namelist() if not name.endswith("/") and Path(name).name[:1] != "."]
    if len(files) != 1:
        raise PreplineError(f"the archive must hold one file, and holds {listed(files) or 'none'}. Unzip it.")
    try:
        return archive.open(files[0])
    except RuntimeError:
        raise PreplineError("the archive has a password, or is packed by a rare method. Unzip it.") from None


def _format_of(start: bytes, name: str) -> str:
    if not start:
        raise PreplineError("it is empty. Export it again.")
    for magic, format in _SIGNATURES.items():
        if start.startswith(magic):
            return format
    if re.match(rb"(?i)(\s|%.*\n)*+@relation\s", start) or name.lower().endswith(".arff"):
        raise PreplineError("it is an ARFF file, which is not supported. Save it as CSV from Weka.")
    opening = b"".join(start[:256].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").split())
    if opening.startswith((b'{"', b"[{")) or opening == b"[]":
        return "json"
    return FORMATS.get(Path(name).suffix.lower(), "csv")
