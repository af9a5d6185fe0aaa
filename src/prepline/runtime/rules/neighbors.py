"""Nearest neighbours among stored rows."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from prepline.algorithms.neighbors import Index, in_pieces
from prepline.program import Expr
from prepline.program.primitives.neighbors import MAX_NEIGHBORS
from prepline.runtime.rules.registry import for_column, for_value

# From this many gaps in one column, it pays to index that column's donors by themselves.
_MANY = 512
# Beyond this many gaps in the average row that has any, one wider search serves them sooner than one each.
_TOGETHER = 3
# How many neighbours are held at once.
_HELD = 1 << 21


def as_rows(columns: tuple[Any, ...]) -> np.ndarray:
    """Columns, constants or single values as a matrix with a row for each row."""
    if not any(isinstance(column, np.ndarray) for column in columns):
        return np.array([columns], np.float64)
    return np.stack(np.broadcast_arrays(*columns), axis=1, dtype=np.float64)


@for_column("neighbor_values")
def _values(node: Expr) -> Callable[..., np.ndarray]:
    rows, scales, levels, k = (node.attrs[name] for name in ("rows", "scales", "levels", "k"))
    wanted = node.attrs["wanted"].astype(np.intp)

    # Enough of the nearest rows that most columns have a value in `k` of them.
    plenty = min(2 * k + 8, MAX_NEIGHBORS)

    @cache
    def everyone(count: int) -> Index:
        return Index(rows, count, scales, levels, gappy=True)

    def near(queries: np.ndarray, column: int) -> np.ndarray:
        if len(queries) < _MANY:
            return _held(rows, everyone(k).nearest(queries, having=column)[0], column)
        # With the column itself blanked, donors that differ only in it are seen to be copies.
        has = np.flatnonzero(~np.isnan(rows[:, column]))
        donors = rows[has]
        donors[:, column] = 0
        found = Index(donors, k, scales, levels, gappy=True).nearest(queries)[0]
        return _held(rows, np.append(has, -1)[found], column)

    def fill(result: np.ndarray, some: np.ndarray, at: int, values: np.ndarray) -> None:
        result[some, at] = (_commonest if levels[wanted[at]] else _mean)(values)

    def fill_together(result: np.ndarray, given: np.ndarray, gaps: np.ndarray, some: np.ndarray) -> None:
        """Search once for all of a row's gaps, and clear those that enough donors were found for."""
        found = everyone(plenty).nearest(given[some])[0]
        for at in np.flatnonzero(gaps[some].any(axis=0)).tolist():
            own = np.flatnonzero(gaps[some, at])
            values = _held(rows, found[own], wanted[at])
            enough = ((values == values).sum(axis=1) >= k) | (found[own, -1] < 0)
            first = np.argsort(values[enough] != values[enough], axis=1, kind="stable")[:, :k]
            fill(result, some[own[enough]], at, np.take_along_axis(values[enough], first, axis=1))
            gaps[some[own[enough]], at] = False

    def compute(*columns: Any) -> np.ndarray:
        given = as_rows(columns)
        result = np.full((len(given), len(wanted)), np.nan)
        gaps = np.isnan(given)[:, wanted]
        if gaps.sum() > _TOGETHER * len(gappy := np.flatnonzero(gaps.any(axis=1))):
            for some in in_pieces(gappy, _HELD // plenty):
                fill_together(result, given, gaps, some)
        for at in np.flatnonzero(gaps.any(axis=0)).tolist():
            for some in in_pieces(np.flatnonzero(gaps[:, at]), _HELD // k):
                fill(result, some, at, near(given[some], int(wanted[at])))
        return result

    return compute


def _held(rows: np.ndarray, found: np.ndarray, column: int) -> np.ndarray:
    """A column's values in the rows that were found; NaN for -1."""
    values = np.full(found.shape, np.nan)
    values[found >= 0] = rows[found[found >= 0], column]
    return values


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
