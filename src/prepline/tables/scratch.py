"""Working copies of tables on disk."""

from __future__ import annotations

import shutil
import tempfile
import weakref
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import polars as pl

from prepline.errors import PreplineError


class Scratch:
    """A temporary folder, which is made when it is first used and goes when this object does."""

    @cached_property
    def _root(self) -> str:
        root = tempfile.mkdtemp(prefix="prepline-")
        weakref.finalize(self, shutil.rmtree, root, ignore_errors=True)
        return root

    def folder(self) -> Path:
        """A new, empty folder in it."""
        return Path(tempfile.mkdtemp(dir=self._root))

    def copy(self, pieces: Iterable[pl.DataFrame]) -> pl.LazyFrame:
        """One or more pieces, in a form that is quick to read again and keeps their order."""
        folder, parts = self.folder(), []
        for number, piece in enumerate(pieces):
            parts.append(folder / str(number))
            try:
                piece.write_ipc(parts[-1], compression="lz4")
            except OSError as error:
                raise PreplineError(
                    f"Cannot keep a working copy of the table in {self._root}: {error}. "
                    "Set TMPDIR to a folder with more room."
                ) from error
        return pl.scan_ipc(parts, glob=False)
