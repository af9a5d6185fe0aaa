"""Training rows with their keys, from which folds and samples derive."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from prepline.algorithms.coded import as_series
from prepline.algorithms.hashing import digests
from prepline.program import CATEGORY, Expr, Field, ops
from prepline.runtime.batch.inputs import Batch
from prepline.tables.columns import to_series
from prepline.tables.frame import Frame


def mix(keys: np.ndarray, salt: Any) -> np.ndarray:
    """Scramble 64-bit keys with the SplitMix64 finalizer, which is the same on every machine."""
    z = (keys + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15) + salt
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        z ^= z >> np.uint64(shift)
        z *= np.uint64(factor)
    return z ^ (z >> np.uint64(31))


def uniform(keys: np.ndarray, salt: int) -> np.ndarray:
    """A number in [0, 1) for each key."""
    salted = mix(keys, mix(np.array([salt % 2**64], np.uint64), np.uint64(0)))
    return (salted >> np.uint64(11)).view(np.int64) * 2.0**-53


class TrainingBatch(Batch):
    """A batch that knows where in the source each row came from.

    Args:
        start: The position in the source of the frame's first row; or for each row what stands for it.
        earlier: For each row, how many before it in the source have its key. Left out, the frame is
            taken to be the whole source.

    Attributes:
        rows: The row of the frame that it was made with behind each row; None while they are the same.
        synthetic: Whether each row was made up, if any was. Such a row has the position of its parent.
    """

    def __init__(
        self, frame: Frame, ids: Sequence[str], start: int | np.ndarray = 0, earlier: np.ndarray | None = None
    ) -> None:
        super().__init__(frame)
        self.ids, self._start, self._first = ids, start, frame
        # A list, so that batches taken from it share it.
        self._earlier = [] if earlier is None else [earlier]
        self.rows: np.ndarray | None = None
        self._hashes: dict[tuple[str, ...], tuple[np.ndarray, np.ndarray]] = {}
        self.has_copies = False
        self.synthetic: np.ndarray | None = None

    @property
    def positions(self) -> np.ndarray:
        """Each row's position in the source."""
        rows = np.arange(self.height) if self.rows is None else self.rows
        return self._start[rows] if isinstance(self._start, np.ndarray) else self._start + rows

    @property
    def untouched(self) -> bool:
        """Whether it still holds the rows that it was made with."""
        return self.rows is None

    def take(self, rows: np.ndarray) -> Self:
        taken = super().take(rows)
        taken._hashes = {}
        taken.rows = np.asarray(rows, np.int64) if self.rows is None else self.rows[rows]
        taken.synthetic = None if self.synthetic is None else self.synthetic[rows]
        return taken

    def copies(self, rows: np.ndarray) -> Self:
        """The rows at these positions, of which some may be repeated."""
        taken = self.take(rows)
        taken.has_copies = True
        return taken

    def source(self, node: Expr) -> Any:
        if node.op == "is_copy":
            copied = self.rows if self.has_copies else None
            return np.zeros(self.height, bool) if copied is None else occurrence(copied) > 0
        if node.op != "draw":
            return super().source(node)
        if "by" in node.attrs:
            keys, unknown = self._hashed(node.attrs["by"])
            return np.where(unknown, np.nan, uniform(keys, node.attrs["salt"]))
        keys = self.keys()
        if "shared_by_copies" in node.attrs:
            keys = np.where(twins := self._twins(), mix(keys, twins), keys)
        elif node.attrs["distinct"] and (self.ids or self._earlier or self.has_copies):
            copies = occurrence(self.rows) if self.has_copies and self.rows is not None else np.uint64(0)
            keys = mix(keys, self._twins() + copies)
        return uniform(keys, node.attrs["salt"])

    def _twins(self) -> np.ndarray:
        """A number that tells apart the source's rows of one key. Its low 32 bits are left for copies."""
        if self.ids and not self._earlier:
            self._earlier.append(occurrence(TrainingBatch(self._first, self.ids, self._start).keys()))
        twins = np.zeros(self.height, np.uint64)
        if self._earlier:
            twins += self._earlier[0][slice(None) if self.rows is None else self.rows].astype(np.uint64) << 32
        return twins

    def keys(self) -> np.ndarray:
        """Each row's key: its ids, or its position where it has none."""
        positions = self.positions.view(np.uint64)
        if not self.ids:
            return positions
        keys, unknown = self._hashed(self.ids)
        return np.where(unknown, positions, keys)

    def _hashed(self, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """A hash of each row's values in these columns, and whether they are all missing."""
        if (known := self._hashes.get(tuple(names))) is not None:
            return known
        keys, unknown = np.zeros(self.height, np.uint64), np.ones(self.height, bool)
        for name in names:
            series = to_series(self.frame.column(name))
            keys = mix(keys, self._numbered(name, series))
            unknown &= (series.fill_nan(None) if series.dtype.is_float() else series).is_null().to_numpy()
        return self._hashes.setdefault(tuple(names), (keys, unknown))

    def _numbered(self, name: str, series: pl.Series) -> np.ndarray:
        if series.dtype.is_integer() or series.dtype.is_temporal():
            return _of_integers(series.to_physical().cast(pl.Int64, wrap_numerical=True))
        coded = super().source(ops.read(Field(name, CATEGORY)))
        # A whole number has one key, whether it comes as an integer, a float or the text of a file.
        texts = as_series(coded.levels, CATEGORY)
        whole = texts.cast(pl.Int64, strict=False)
        hashes = _of_integers(whole)
        others = np.flatnonzero(~(whole.cast(pl.String) == texts).fill_null(False).to_numpy())
        hashes[others] = digests(texts[others].fill_null("").to_list(), "farm").view(np.uint64)
        return hashes.take(coded.codes)


def _of_integers(series: pl.Series) -> np.ndarray:
    return mix(series.fill_null(0).to_numpy().view(np.uint64), np.uint64(0))


def occurrence(keys: np.ndarray) -> np.ndarray:
    """How many earlier rows have the same key."""
    earlier = pl.DataFrame({"key": keys}).select(pl.int_range(pl.len()).over("key")).to_series()
    return earlier.to_numpy().astype(np.uint64)


def occurrence_on_disk(pieces: Iterable[np.ndarray], folder: Path, parts: int = 64) -> np.ndarray:
    """`occurrence` for more keys than memory holds. They are dealt into files, so that equal ones meet."""
    height = 0
    for keys in pieces:
        pairs = np.column_stack([keys, np.arange(height, height + len(keys), dtype=np.uint64)])
        dealt = (keys % np.uint64(parts)).astype(np.uint8)
        ends = np.cumsum(np.bincount(dealt, minlength=parts))
        for part, own in enumerate(np.split(pairs[dealt.argsort(kind="stable")], ends[:-1])):
            with (folder / str(part)).open("ab") as file:
                own.tofile(file)
        height += len(keys)
    earlier = np.memmap(folder / "earlier", np.uint32, "w+", shape=height)
    for part in range(parts):
        keys, positions = np.fromfile(folder / str(part), np.uint64).reshape(-1, 2).T
        counts = occurrence(keys)
        earlier[positions[counts > 0]] = counts[counts > 0]
        (folder / str(part)).unlink()
    return earlier
