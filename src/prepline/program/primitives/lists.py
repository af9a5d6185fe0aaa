"""Lists of texts. An item may be missing, and is then passed over, though it keeps its position."""

from __future__ import annotations

from typing import Literal, get_args

import numpy as np

from prepline.deferred import pl
from prepline.program.expr import Expr, Primitive, texts
from prepline.program.kinds import BOOLEAN, CATEGORY, LIST, NUMBER
from prepline.program.primitives.logic import is_invalid

SPACE = " \t\r\n"
Weighting = Literal["presence", "count", "share"]
ListStatistic = Literal["length", "distinct", "sum", "mean", "min", "max"]
OF_TEXT = ("length", "distinct")


def _not_numbers(node: Expr) -> Expr | None:
    return None if node.attrs.get("stat") in OF_TEXT else is_invalid(node)


# The pieces between separators, without `SPACE` at either end. An empty piece is a missing item.
split_list = Primitive(
    "split_list", (CATEGORY,), LIST, {"separator": str}, valid=lambda _, attrs: bool(attrs["separator"])
)
# For each key, whether the list holds it, how often, or its share of the items. A missing list gives zeros.
count_items = Primitive(
    "count_items",
    (LIST,),
    lambda _, attrs: BOOLEAN if attrs["weighting"] == "presence" else NUMBER,
    {"keys": texts, "weighting": str},
    missing="never",
    width=lambda _, attrs: len(attrs["keys"]),
    sparse=True,
    valid=lambda _, a: a["weighting"] in get_args(Weighting) and len({*a["keys"]} - {None}) == len(a["keys"]),
)
# The item at a position from 0; missing beyond the list's end.
list_item = Primitive(
    "list_item", (LIST,), CATEGORY, {"index": int}, missing="adds", valid=lambda _, a: 0 <= a["index"] < 2**31
)
# An item as a number, read as an input would be. Any other text gives an infinity.
item_number = Primitive(
    "item_number",
    (CATEGORY,),
    NUMBER,
    missing="adds",
    outside=_not_numbers,
    domain="holds an item that is not a number",
)
# Of no items, the length and the sum are 0 and the other statistics are missing.
list_statistic = Primitive(
    "list_statistic",
    (LIST,),
    NUMBER,
    {"stat": str},
    missing="adds",
    valid=lambda _, attrs: attrs["stat"] in get_args(ListStatistic),
    outside=_not_numbers,
    domain="holds an item that is not a number, or numbers too large to add up",
)


def flatten(lists: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """The row of each item that is not missing, and the items."""
    lengths = lists.list.len().fill_null(0).to_numpy()
    items = lists.explode(empty_as_null=False, keep_nulls=False)
    rows = np.repeat(np.arange(len(lists)), lengths)
    return (rows[items.is_not_null().to_numpy()], items.drop_nulls()) if items.has_nulls() else (rows, items)


def distinct_pairs(rows: np.ndarray, codes: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows and the codes of their items, without the repeats within a row."""
    # Sorted as one number each, the pairs have their repeats side by side.
    bits = levels.bit_length()
    pairs = np.sort(rows << bits | codes)
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    return pairs >> bits, pairs & ((1 << bits) - 1)
