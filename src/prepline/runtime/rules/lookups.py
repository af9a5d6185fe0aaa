"""Tables of constants."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable
from typing import Any

import numpy as np

from prepline.algorithms.search import Search
from prepline.algorithms.vocabulary import Vocabulary
from prepline.deferred import pl
from prepline.program import Expr
from prepline.runtime.rules.registry import for_column, for_value


def places(index: np.ndarray, size: int) -> np.ndarray:
    """Positions in a table as integers, with `size` for any that is missing or outside it."""
    return np.where((index >= 0) & (index < size), index, size).astype(np.intp)


@for_value("position")
def _position(node: Expr) -> Callable[[str], float]:
    find = {key: float(place) for place, key in enumerate(node.attrs["keys"])}.get
    return lambda text: find(text, -1.0)


@for_column("position")
def _positions(node: Expr) -> Callable[[pl.Series], np.ndarray]:
    known = Vocabulary(node.attrs["keys"])

    def compute(texts: pl.Series) -> np.ndarray:
        found = known.places(texts).astype(np.float64)
        return np.where(texts.is_null().to_numpy(), np.nan, found) if texts.has_nulls() else found

    return compute


@for_value("element")
@for_value("text_element")
def _element(node: Expr) -> Callable[[float], Any]:
    values, absent = node.attrs["values"], None
    if node.op == "element":
        values, absent = values.tolist(), math.nan
    size = len(values)
    return lambda index: values[int(index)] if 0 <= index < size else absent


@for_column("element")
def _elements(node: Expr) -> Callable[[np.ndarray], np.ndarray]:
    values = np.append(node.attrs["values"], np.nan)
    return lambda index: values.take(places(index, len(values) - 1))


@for_value("bucket")
def _bucket(node: Expr) -> Callable[[float], float]:
    edges = node.attrs["edges"].tolist()
    return lambda x: float(bisect_right(edges, x))


@for_column("bucket")
def _buckets(node: Expr) -> Callable[[np.ndarray], np.ndarray]:
    search = Search(node.attrs["edges"])
    return lambda x: np.where(x != x, np.nan, search(x))


@for_value("interpolate")
def _interpolate(node: Expr) -> Callable[[float], float]:
    xs, ys = node.attrs["xs"].tolist(), node.attrs["ys"].tolist()
    last = len(xs)

    def compute(x: float) -> float:
        at = bisect_right(xs, x)
        if at == 0 or at == last:
            return ys[-1 if at else 0]
        share = (x - xs[at - 1]) / (xs[at] - xs[at - 1])
        return ys[at - 1] + share * (ys[at] - ys[at - 1])

    return compute


@for_column("interpolate")
def _interpolates(node: Expr) -> Callable[[np.ndarray], np.ndarray]:
    xs, ys = node.attrs["xs"], node.attrs["ys"]
    runs, rises = np.append(np.diff(xs), 1.0), np.append(np.diff(ys), 0.0)
    search = Search(xs[1:])

    def compute(x: np.ndarray) -> np.ndarray:
        y = np.clip(x, xs[0], xs[-1], dtype=np.float64)
        at = search(y).astype(np.intp, copy=False)
        y -= xs.take(at)
        y /= runs.take(at)
        y *= rises.take(at)
        y += ys.take(at)
        return y

    return compute
