"""Find unsorted values among rising edges. A binary search mispredicts most of its branches."""

from __future__ import annotations

from functools import cached_property

import numpy as np

# Up to this many edges, comparing with every one is quickest.
_FEW_EDGES = 24
# Fewer values than this are not worth an index.
_FEW_VALUES = 512
_MAX_CELLS = 1 << 17


class _Grid:
    """Equal cells over the middle edges, with how many edges lie in the cells before each."""

    def __init__(self, edges: np.ndarray, trim: float) -> None:
        skip = int(len(edges) * trim)
        self._low, self._high = float(edges[skip]), float(edges[-1 - skip])
        size = min(16 * len(edges), _MAX_CELLS)
        self._scale = min(size / (self._high - self._low), 1e300)
        counts = np.bincount(self.cells(edges).clip(0, size), minlength=size + 1)
        self.before = np.cumsum(counts) - counts
        self.crowded = int(np.maximum(counts - 1, 0).sum())

    def cells(self, x: np.ndarray) -> np.ndarray:
        """They never fall as the value rises, which is all that the search needs. NaN gives any number."""
        places = np.clip(x, self._low, self._high, dtype=np.float64)
        places *= self._scale
        places -= self._low * self._scale
        return places.astype(np.intp)


class Search:
    """Counts the edges at or below each value. For NaN it gives any count."""

    def __init__(self, edges: np.ndarray) -> None:
        self._edges = edges
        self._padded = np.append(edges, np.nan)

    @cached_property
    def _grid(self) -> _Grid:
        # A long tail would leave most edges in one cell, so it may be better left to the end cells.
        return min(
            (_Grid(self._edges, trim) for trim in (0, 0.003, 0.02, 0.1)), key=lambda grid: grid.crowded
        )

    def __call__(self, x: np.ndarray) -> np.ndarray:
        edges = self._edges
        if len(x) < _FEW_VALUES:
            return edges.searchsorted(x, side="right")
        if len(edges) <= _FEW_EDGES:
            return (x >= edges[:, None]).sum(axis=0, dtype=np.uint8)
        counts = self._grid.before.take(self._grid.cells(x), mode="clip")
        counts += x >= self._padded.take(counts)
        rest = np.flatnonzero(x >= self._padded.take(counts))
        counts[rest] = edges.searchsorted(x[rest], side="right")
        return counts
