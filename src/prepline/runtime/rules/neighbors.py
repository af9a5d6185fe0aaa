"""Nearest neighbours among stored rows."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from prepline.program import Expr
from prepline.program.neighbors import Index
from prepline.runtime.rulebook import for_column, for_value

# How many stored values, over all the columns that are filled, stay indexed between calls.
_INDEXED = 1 << 22
# How many neighbours are held at once.
_HELD = 1 << 21


def as_rows(columns: tuple[Any, ...]) -> np.ndarray:
    """Columns, constants or single values as a matrix with a row for each row."""
    return np.stack(np.broadcast_arrays(*map(np.atleast_1d, columns)), axis=1, dtype=np.float64)


@for_column("neighbor_values")
def _values(node: Expr) -> Callable[..., np.ndarray]:
    rows, scales, levels, k = (node.attrs[name] for name in ("rows", "scales", "levels", "k"))
    wanted = node.attrs["wanted"].astype(np.intp)

    @lru_cache(maxsize=max(1, _INDEXED // max(rows.size, 1)))
    def donors(column: int) -> tuple[Index, np.ndarray]:
        having = rows[~np.isnan(rows[:, column])]
        index = Index(
            np.delete(having, column, 1), k, np.delete(scales, column), np.delete(levels, column), True
        )
        return index, np.append(having[:, column], np.nan)

    def compute(*columns: Any) -> np.ndarray:
        given = as_rows(columns)
        result = np.full((len(given), len(wanted)), np.nan)
        gaps = np.isnan(given)[:, wanted] & (len(scales) > 1)
        for at in np.flatnonzero(gaps.any(axis=0)).tolist():
            index, values = donors(column := int(wanted[at]))
            asked = np.flatnonzero(gaps[:, at])
            for some in np.split(asked, range(_HELD // k, len(asked), _HELD // k)):
                near = values[index.nearest(np.delete(given[some], column, 1))[0]]
                result[some, at] = _commonest(near) if levels[column] else _mean(near)
        return result

    return compute


def _mean(near: np.ndarray) -> np.ndarray:
    # Taken about the nearest, equal values give exactly themselves. Halving avoids overflow.
    halves = (near / 2 - near[:, :1] / 2) / np.maximum((near == near).sum(axis=1, keepdims=True), 1)
    step = np.nansum(halves, axis=1)
    return near[:, 0] + step + step


def _commonest(near: np.ndarray) -> np.ndarray:
    votes = np.zeros(near.shape, np.int16)
    for codes in near.T:
        votes += near == codes[:, None]
    return near[np.arange(len(near)), votes.argmax(axis=1)]


@for_value("neighbor_values")
def _value(node: Expr) -> Callable[..., np.ndarray]:
    compute, nothing = _values(node), np.full(node.width, np.nan)
    wanted = node.attrs["wanted"].astype(np.intp).tolist()
    return lambda *values: compute(*values)[0] if any(values[at] != values[at] for at in wanted) else nothing


@for_column("neighbor_distance")
def _distances(node: Expr) -> Callable[..., np.ndarray]:
    scales = node.attrs["scales"]
    index = Index(
        node.attrs["rows"], 1, scales, np.zeros(len(scales)), any(arg.nullable for arg in node.args)
    )

    def compute(*columns: Any) -> np.ndarray:
        given = as_rows(columns)
        found, mean_square = index.nearest(given)
        return np.sqrt(np.where(found < 0, np.nan, mean_square)[:, 0] * (given == given).sum(axis=1))

    return compute


@for_value("neighbor_distance")
def _distance(node: Expr) -> Callable[..., float]:
    compute = _distances(node)
    return lambda *values: compute(*values).item()
