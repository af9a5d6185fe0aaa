"""The rewrites that every target makes."""

from __future__ import annotations

from bisect import bisect_right
from itertools import accumulate

from prepline.export import arithmetic, forest, lookups
from prepline.export.lowering import Rewrite
from prepline.program import Expr, ops


def _take_columns(node: Expr) -> Expr:
    starts = [0, *accumulate(block.width for block in node.args)]
    places = ((bisect_right(starts, index) - 1, int(index)) for index in node.attrs["indices"])
    return ops.stack(*(ops.pick(node.args[at], index=index - starts[at]) for at, index in places))


SHARED: dict[str, Rewrite] = {
    **lookups.REWRITES,
    **arithmetic.REWRITES,
    "forest": forest.by_output,
    "take_columns": _take_columns,
    "category_code": lambda node: node.args[0],
    "to_date": lambda node: node.args[0],
}
