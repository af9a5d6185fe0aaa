"""A column held as integer codes into its distinct values, so that text work is done once a value."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from prepline.algorithms.native import over_rows
from prepline.deferred import pl

_GATHER = over_rows("codes, levels, out", "out[i] = levels[codes[i]]")


@dataclass(slots=True, eq=False)
class Coded:
    """Row i holds `levels[codes[i]]`. Levels may repeat, and some may be in no row.

    Levels are a list or Polars series for text, an array for numbers, and a matrix for a block.
    """

    codes: np.ndarray
    levels: Any
    # The tally, once it is known. Columns that share their codes share this too.
    _tallies: list[np.ndarray] = field(default_factory=list)

    @classmethod
    def of(cls, values: Sequence[Any]) -> Coded:
        """Code hashable Python values."""
        index = {value: code for code, value in enumerate(dict.fromkeys(values))}
        return cls(np.fromiter(map(index.__getitem__, values), np.intp, len(values)), list(index))

    def mapped(self, levels: Any) -> Coded:
        """The same rows, with another value for each level."""
        return Coded(self.codes, levels, self._tallies)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Coded:
        return Coded(self.codes[rows], self.levels)

    def expand(self) -> Any:
        """One value per row, in the same sort of container as the levels."""
        codes, levels = self.codes, self.levels
        if not isinstance(levels, np.ndarray):
            return gather(levels, codes)
        if levels.dtype != np.float64 or levels.ndim > 1:
            return levels.take(codes, axis=0, mode="clip")  # Clipping is quicker than checking.
        out, args = np.empty(len(codes)), map(np.ascontiguousarray, (codes, levels))
        _GATHER.run(len(codes), [*args, out], lambda: levels.take(codes, out=out, mode="clip"))
        return out

    def to_list(self) -> list[Any]:
        """One Python value per row."""
        return gather(as_list(self.levels), self.codes)

    def tally(self) -> np.ndarray:
        """How many rows hold each level."""
        if not self._tallies:
            self._tallies.append(self._count())
        return self._tallies[0].copy()

    def _count(self) -> np.ndarray:
        if len(self.levels) <= 48 and self.codes.itemsize == 1 and len(self.codes) > 1 << 16:
            return np.array([np.count_nonzero(self.codes == code) for code in range(len(self.levels))])
        # NumPy widens narrow codes before it counts them, which is quick only while they stay in cache.
        step = max(1 << 16, len(self.levels))
        counts = np.zeros(len(self.levels), np.intp)
        for start in range(0, len(self.codes), step):
            counts += np.bincount(self.codes[start : start + step], minlength=len(counts))
        return counts

    def compact(self) -> Coded:
        """The same rows, with each level held once, as a list, and in use."""
        used = np.flatnonzero(self.tally())
        distinct = Coded.of(as_list(gather(self.levels, used)))
        codes = np.zeros(used[-1] + 1 if len(used) else 0, np.intp)
        codes[used] = distinct.codes
        return Coded(codes.take(self.codes), distinct.levels)


def gather(values: Any, rows: np.ndarray) -> Any:
    """Take rows from a list, series, array, matrix or coded column."""
    if isinstance(values, list):
        return [values[row] for row in rows.tolist()]
    if isinstance(values, np.ndarray):
        return values.take(rows, axis=0)
    return values[rows]  # For a series this is far quicker than `gather`, which runs a query.


def as_list(levels: Any) -> list[Any]:
    """Levels as Python values."""
    if isinstance(levels, list):
        return levels
    if isinstance(levels, np.ndarray):
        return levels.tolist()
    items = levels.to_list()
    return [v if v is None else tuple(v) for v in items] if levels.dtype == pl.List else items


def as_series(levels: Any, kind: str) -> pl.Series:
    """Levels of text, lists or bytes as a Polars series."""
    if isinstance(levels, pl.Series):
        return levels
    if kind == "list":
        return pl.Series([v if v is None else list(v) for v in levels], dtype=pl.List(pl.String))
    return pl.Series(levels, dtype=pl.String if kind == "category" else pl.Binary)


def concatenate(pieces: Sequence[Any]) -> Any:
    """Join the values that one expression gave for several pieces of a table."""
    if isinstance(pieces[0], Coded):
        return Coded.of([value for piece in pieces for value in piece.to_list()])
    if len(pieces) == 1:
        return pieces[0]
    if all(isinstance(piece, np.ndarray) for piece in pieces):
        return np.concatenate(pieces)
    from scipy import sparse

    return sparse.vstack(list(map(sparse.csr_matrix, pieces)), format="csr")
