"""Lay a matrix out so that the values of each column lie together, as compiled loops read them."""

from __future__ import annotations

from typing import Any

import numpy as np

from prepline.algorithms.native import over_rows

_TRANSPOSE = over_rows(
    "matrix, rows, columns, step, out, length",
    "for column in range(columns): out[column * length + i] = matrix[rows[i] + column * step]",
)


def column_major(matrix: np.ndarray) -> np.ndarray:
    """A matrix as float64, each of whose columns is contiguous. It is copied only if it must be."""
    if matrix.dtype == np.float64 and matrix.strides[0] == 8 and matrix.flags.aligned:
        return matrix
    # Columns are an odd number of cache lines apart. At a power of two, they would evict each other.
    height, width = matrix.shape
    out = np.empty((width, length := height + 7 & -8 | 8))[:, :height].T
    if matrix.dtype not in (np.float64, np.float32) or not matrix.flags.aligned or not matrix.size:
        out[...] = matrix
        return out
    down, across = (step // matrix.itemsize for step in matrix.strides)
    args = [matrix[0, :1], np.arange(height) * down, width, across, out[:, 0], length]
    _TRANSPOSE.run(height, args, lambda: np.copyto(out, matrix), work=matrix.size)
    return out


def strided(lanes: np.ndarray) -> list[Any]:
    """An array with a contiguous row for each lane, as a loop takes it: the first, and the step to the next.

    A single row serves every lane.
    """
    return [lanes, 0] if lanes.ndim == 1 else [lanes[0], lanes.strides[0] // lanes.itemsize]
