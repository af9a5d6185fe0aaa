"""Write a file so that its final name never holds a partial result."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prepline.errors import PreplineError


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a scratch path beside `path`, and move it into place if the block succeeds."""
    final = Path(os.path.realpath(os.path.expanduser(path)))
    if final.exists() and not final.is_file():
        raise PreplineError(f"Cannot write {path}: it is not a regular file. Give a file name.")
    scratch = final.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        scratch.touch()
        if final.exists():
            shutil.copymode(final, scratch)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(final)
    except OSError as error:
        raise PreplineError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if scratch.exists():
            scratch.unlink()
