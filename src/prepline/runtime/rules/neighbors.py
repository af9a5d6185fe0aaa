"""Nearest neighbours among stored rows."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from prepline.program import Expr
from prepline.program.neighbors import Index
from prepline.runtime.rulebook import for_column, for_value

# From this many gaps in one column, it pays to index that column's donors by themselves.
_MANY = 512
# How many neighbours are held at once.
_HELD = 1 << 21


def as_rows(columns: tuple[Any, ...]) -> np.ndarray:
    """Columns, constants or single values as a matrix with a row for each row."""
    return np.stack(np.broadcast_arrays(*map(np.atleast_1d, columns)), axis=1, dtype=np.float64)


@for_column("neighbor_values")
def _values(node: Expr) -> Callable[..., np.ndarray]:
    rows, scales, levels, k = (node.attrs[name] for name in ("rows", "scales", "levels", "k"))
    wanted = node.attrs["wanted"].astype(np.intp)

    @cache
    def everyone() -> Index:
        return Index(rows, k, scales, levels, gappy=True)

    def near(queries: np.ndarray, column: int) -> np.ndarray:
        values = rows[:, column]
        if len(queries) < _MANY:
            found = everyone().nearest(queries, having=column)[0]
        else:
            # With the column itself blanked, donors that differ only in it are seen to be copies.
            donors, values = rows[values == values], values[values == values]
            donors[:, column] = 0
            found = Index(donors, k, scales, levels, gappy=True).nearest(queries)[0]
        return np.append(values, np.nan)[found]

    def compute(*columns: Any) -> np.ndarray:
        given = as_rows(columns)
        result = np.full((len(given), len(wanted)), np.nan)
        gaps = np.isnan(given)[:, wanted]
        for at in np.flatnonzero(gaps.any(axis=0)).tolist():
            asked, column = np.flatnonzero(gaps[:, at]), int(wanted[at])
            for some in np.split(asked, range(_HELD // k, len(asked), _HELD // k)):
                result[some, at] = (_commonest if levels[column] else _mean)(near(given[some], column))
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
