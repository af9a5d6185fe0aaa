"""Walk every tree of an isolation forest at once, a level at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from prepline.algorithms.neighbors import in_pieces
from prepline.program import Expr
from prepline.runtime.rules.neighbors import as_rows
from prepline.runtime.rules.registry import for_column, for_value
from prepline.threads import run_all

# Paths walked together: few enough to stay in cache.
_PATHS = 1 << 15


@for_column("path_length")
def _lengths(node: Expr) -> Callable[..., np.ndarray]:
    trees, leaves = node.attrs["lengths"].shape
    # With the trees side by side level after level, node i of all leads to 2i or 2i + 1.
    levels = [slice(2**depth, 2 ** (depth + 1)) for depth in range(leaves.bit_length() - 1)]
    tests = [
        (node.attrs["columns"][:, at].astype(np.intp).ravel(), node.attrs["cuts"][:, at].ravel())
        for at in levels
    ]
    lengths, size = node.attrs["lengths"].ravel(), _PATHS // trees + 1

    def walk(rows: np.ndarray) -> np.ndarray:
        starts = np.arange(0, rows.size, rows.shape[1])[:, None]
        at = np.tile(np.arange(trees), (len(rows), 1))
        for columns, cuts in tests:
            cells = columns.take(at, mode="clip")
            cells += starts
            above = rows.take(cells, mode="clip") > cuts.take(at, mode="clip")
            at += at
            at += above
        return lengths.take(at).sum(axis=1) / trees

    def compute(*columns: Any) -> np.ndarray:
        rows = as_rows(columns)
        return np.concatenate(run_all(walk, in_pieces(rows, size)))

    return compute


@for_value("path_length")
def _length(node: Expr) -> Callable[..., float]:
    compute = _lengths(node)
    return lambda *values: compute(*values).item()
