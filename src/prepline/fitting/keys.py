"""Training rows with their keys, from which folds and samples derive."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import farmhash
import numpy as np
import polars as pl

from prepline.program import CATEGORY, Expr, Field, ops
from prepline.program.coded import as_list
from prepline.runtime.batch import Batch
from prepline.tables.columns import to_series
from prepline.tables.frame import Frame


def mix(keys: np.ndarray, salt: Any) -> np.ndarray:
    """Scramble 64-bit keys with the SplitMix64 finalizer, which is the same on every machine."""
    z = (keys + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15) + salt
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        z ^= z >> np.uint64(shift)
        z *= np.uint64(factor)
    return z ^ (z >> np.uint64(31))


class TrainingBatch(Batch):
    """A batch that knows where in the source each row came from.

    Args:
        start: The position in the source of the frame's first row.

    Attributes:
        synthetic: Whether each row was made up, if any was. Such a row has the position of its parent.
    """

    def __init__(self, frame: Frame, ids: Sequence[str], start: int = 0) -> None:
        super().__init__(frame)
        self.ids, self._start = ids, start
        self._positions: np.ndarray | None = None
        self.has_copies = False
        self.synthetic: np.ndarray | None = None

    @property
    def positions(self) -> np.ndarray:
        """Each row's position in the source."""
        return (
            np.arange(self._start, self._start + self.height) if self._positions is None else self._positions
        )

    @property
    def untouched(self) -> bool:
        """Whether it still holds the rows that it was made with."""
        return self._positions is None

    def take(self, rows: np.ndarray) -> Self:
        taken = super().take(rows)
        taken._positions = self.positions[rows]
        taken.synthetic = None if self.synthetic is None else self.synthetic[rows]
        return taken

    def copies(self, rows: np.ndarray) -> Self:
        """The rows at these positions, of which some may be repeated."""
        taken = self.take(rows)
        taken.has_copies = True
        return taken

    def source(self, node: Expr) -> Any:
        if node.op != "draw":
            return super().source(node)
        keys = self.keys()
        if node.attrs["distinct"] and (self.ids or self.has_copies):
            keys = mix(keys, _occurrence(keys))
        salt = mix(np.array([node.attrs["salt"] % 2**64], np.uint64), np.uint64(0))
        return (mix(keys, salt) >> np.uint64(11)).view(np.int64) * 2.0**-53

    def keys(self) -> np.ndarray:
        """Each row's key: its ids, or its position where it has none."""
        positions = self.positions.view(np.uint64)
        if not self.ids:
            return positions
        keys, unknown = np.zeros(self.height, np.uint64), np.ones(self.height, bool)
        for name in self.ids:
            series = to_series(self.frame.column(name))
            keys = mix(keys, self._numbered(name, series))
            unknown &= series.is_null().to_numpy()
        return np.where(unknown, positions, keys)

    def _numbered(self, name: str, series: pl.Series) -> np.ndarray:
        if series.dtype.is_integer() or series.dtype.is_temporal():
            whole = series.to_physical().cast(pl.Int64, wrap_numerical=True)
            return mix(whole.fill_null(0).to_numpy().view(np.uint64), np.uint64(0))
        coded = super().source(ops.read(Field(name, CATEGORY)))
        prints = [farmhash.fingerprint64(text or "") for text in as_list(coded.levels)]
        return np.array(prints, np.uint64).take(coded.codes)


def _occurrence(keys: np.ndarray) -> np.ndarray:
    """How many earlier rows have the same key."""
    earlier = pl.DataFrame({"key": keys}).select(pl.int_range(pl.len()).over("key")).to_series()
    return earlier.to_numpy().astype(np.uint64)
