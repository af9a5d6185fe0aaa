"""Lists of texts."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from prepline.algorithms.coded import as_list
from prepline.algorithms.factorize import factorize
from prepline.algorithms.vocabulary import Vocabulary
from prepline.deferred import pl
from prepline.program import NUMBER, Expr, Field
from prepline.program.primitives.lists import SPACE, distinct_pairs, flatten
from prepline.runtime.contract.values import reader
from prepline.runtime.rules.registry import for_column, for_value

Items = tuple[str | None, ...]
_number = reader(Field("item", NUMBER))


def _numbers(items: pl.Series) -> np.ndarray:
    coded = factorize(items)
    return np.array(list(map(_number, as_list(coded.levels))), np.float64).take(coded.codes)


@for_value("split_list")
def _split(node: Expr) -> Callable[[str], Items]:
    separator = node.attrs["separator"]
    return lambda text: tuple([piece.strip(SPACE) or None for piece in text.split(separator)])


@for_column("split_list", beyond=256)
def _splits(node: Expr) -> Callable[[pl.Series], pl.Series]:
    piece = pl.element().str.strip_chars(SPACE)
    return lambda texts: texts.str.split(node.attrs["separator"]).list.eval(pl.when(piece != "").then(piece))


@for_value("count_items")
def _count(node: Expr) -> Callable[[Items | None], dict[int, float]]:
    places, weighting = {key: at for at, key in enumerate(node.attrs["keys"])}, node.attrs["weighting"]

    def compute(items: Items | None) -> dict[int, float]:
        found = [places[item] for item in items or () if item in places]
        if weighting == "presence" or not items:
            return dict.fromkeys(found, 1.0)
        counts = dict.fromkeys(found, 0.0)
        for place in found:
            counts[place] += 1
        size = len(items) - items.count(None) if weighting == "share" else 1
        return {place: count / size for place, count in counts.items()}

    return compute


@for_column("count_items")
def _counts(node: Expr) -> Callable[[pl.Series], Any]:
    from scipy import sparse

    known, weighting = Vocabulary(node.attrs["keys"]), node.attrs["weighting"]

    def compute(lists: pl.Series) -> Any:
        rows, items = flatten(lists)
        places = known.places(items)
        found = places >= 0
        starts = np.cumsum(np.bincount(rows[found] + 1, minlength=len(lists) + 1))
        entries = np.ones(starts[-1]), places[found], starts
        counts = sparse.csr_matrix(entries, shape=(len(lists), node.width))
        counts.sum_duplicates()
        if weighting == "presence":
            counts.data[:] = 1.0
        elif weighting == "share":
            counts.data /= np.bincount(rows, minlength=len(lists)).repeat(np.diff(counts.indptr))
        return counts

    return compute


@for_value("list_item")
def _item(node: Expr) -> Callable[[Items], str | None]:
    index = node.attrs["index"]
    return lambda items: items[index] if index < len(items) else None


@for_column("list_item")
def _items(node: Expr) -> Callable[[pl.Series], pl.Series]:
    return lambda lists: lists.list.get(node.attrs["index"], null_on_oob=True)


for_value("item_number")(lambda _: _number)
for_column("item_number")(lambda _: _numbers)


@for_value("list_statistic")
def _statistic(node: Expr) -> Callable[[Items], float]:
    stat = node.attrs["stat"]
    if stat == "length":
        return lambda items: float(len(items) - items.count(None))
    if stat == "distinct":
        return lambda items: float(len({*items} - {None}))

    def compute(items: Items) -> float:
        values = [value for value in map(_number, items) if value == value]
        if math.inf in values:
            return math.inf
        if stat in ("min", "max"):
            return (min if stat == "min" else max)(values, default=math.nan)
        total = reduce(operator.add, values, 0.0)  # In order, as the column rule adds; `sum` compensates.
        return total if stat == "sum" else total / len(values) if values else math.nan

    return compute


@for_column("list_statistic")
def _statistics(node: Expr) -> Callable[[pl.Series], np.ndarray]:
    stat = node.attrs["stat"]

    def of_texts(lists: pl.Series) -> np.ndarray:
        rows, items = flatten(lists)
        if stat == "distinct":
            known = items.unique()
            rows = distinct_pairs(rows, Vocabulary(known).places(items), len(known))[0]
        return np.where(lists.is_null().to_numpy(), np.nan, np.bincount(rows, minlength=len(lists)))

    def of_numbers(lists: pl.Series) -> np.ndarray:
        rows, items = flatten(lists)
        values = _numbers(items)
        rows, values = rows[values == values], values[values == values]
        if stat in ("min", "max"):
            result = np.full(len(lists), np.nan)
            (np.fmin if stat == "min" else np.fmax).at(result, rows, values)
        else:
            sizes = np.bincount(rows, minlength=len(lists)) if stat == "mean" else 1.0
            result = np.bincount(rows, values, len(lists)) / sizes
        result[rows[np.isinf(values)]] = np.inf
        return np.where(lists.is_null().to_numpy(), np.nan, result)

    return of_texts if stat in ("length", "distinct") else of_numbers
