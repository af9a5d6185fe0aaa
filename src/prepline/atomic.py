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
    with _scratch_beside(path) as (scratch, final):
        if final.exists():
            shutil.copymode(final, scratch)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(final)


def require_writable(path: str | os.PathLike[str]) -> None:
    """Raise now the error that `atomic_path` would raise for a path where no file can be made."""
    with _scratch_beside(path):
        pass


@contextmanager
def _scratch_beside(path: str | os.PathLike[str]) -> Iterator[tuple[Path, Path]]:
    """An empty file that is gone after the block, and the real path that it stands for."""
    final = Path(os.path.realpath(os.path.expanduser(path)))
    scratch = final.parent / f".{os.urandom(6).hex()}.partial"
    try:
        if final.exists() and not final.is_file():
            raise PreplineError(f"Cannot write {path}: it is not a regular file. Give a file name.")
        scratch.touch()
        yield scratch, final
    except OSError as error:
        raise PreplineError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if os.path.exists(scratch):
            scratch.unlink()
