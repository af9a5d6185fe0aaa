"""Parts of texts, and lists of them, from the string and array functions that engines have."""

from __future__ import annotations

import math
import re

from prepline.algorithms.notation.patterns import compiled
from prepline.export.lowering import Rewrite, operation
from prepline.program import BOOLEAN, CATEGORY, LIST, NUMBER, Expr, constant, ops
from prepline.program.primitives.lists import SPACE


def group(text: Expr, source: str, code: str) -> Expr:
    """A named group of the first match. Engines number and name groups in different ways, so it is left alone."""
    only = re.sub(r"\(\?P<(\w+)>", lambda found: "(" if found[1] == code else "(?:", source)
    return operation("first_group", CATEGORY, text, constant(only))


def matches(text: Expr, source: str) -> Expr:
    """Whether all of a text matches; false for a missing one."""
    # In Java, $ also matches before a last line break.
    return ops.fill(group(text, f"^(?P<all>{source})$", "all") == text, False)


def replaced(text: Expr, source: str, new: str) -> Expr:
    """A text with every match replaced by `new`, which holds no backslash or dollar sign."""
    return operation("replace_all", CATEGORY, text, constant(source), constant(new))


def stripped(text: Expr) -> Expr:
    """A text without spaces at its ends; missing if nothing is left."""
    return operation("strip", CATEGORY, text, constant(" "))


def _split_part(node: Expr) -> Expr:
    rest, separator = stripped(node.args[0]), constant(node.attrs["separator"])
    for _ in range(node.attrs["index"]):
        rest = operation("after", CATEGORY, rest, separator)
    is_last = node.attrs["index"] == node.attrs["parts"] - 1
    return stripped(rest if is_last else operation("before", CATEGORY, rest, separator))


def _pattern(node: Expr) -> Expr:
    return constant(compiled(node.attrs["pattern"]).pattern or "()")


def _match_group(node: Expr) -> Expr:
    return stripped(
        operation("re2_group", CATEGORY, *node.args, _pattern(node), constant(node.attrs["group"]))
    )


def _split_list(node: Expr) -> Expr:
    pieces = operation("split", LIST, node.args[0], constant(node.attrs["separator"]))
    return operation("strip_items", LIST, pieces, constant(SPACE))


def _count_items(node: Expr) -> Expr:
    items, weighting = node.args[0], node.attrs["weighting"]
    counts = [operation("count_of", NUMBER, items, constant(key, CATEGORY)) for key in node.attrs["keys"]]
    if weighting == "presence":
        counts = [count > 0 for count in counts]
    elif weighting == "share":
        length = operation("list_length", NUMBER, items)
        counts = [count / length for count in counts]
    return ops.stack(*(ops.fill(count, 0) for count in counts))


def _list_statistic(node: Expr) -> Expr:
    items, stat = node.args[0], node.attrs["stat"]
    if stat in ("length", "distinct"):
        return operation(f"list_{stat}", NUMBER, items)
    numbers = operation("item_numbers", LIST, items)
    of = {name: operation(f"list_{name}", NUMBER, numbers) for name in ("length", "sum", "min", "max")}
    of |= {"mean": of["sum"] / of["length"], "sum": ops.where(of["length"] > 0, of["sum"], 0)}
    return ops.where(ops.is_invalid(of["min"]) | ops.is_invalid(of["max"]), math.inf, of[stat])


REWRITES: dict[str, Rewrite] = {
    "split_part": _split_part,
    "match_group": _match_group,
    "matches": lambda node: operation("re2_search", BOOLEAN, *node.args, _pattern(node)),
    "split_list": _split_list,
    "count_items": _count_items,
    "list_item": lambda node: operation("item_at", CATEGORY, *node.args, constant(node.attrs["index"] + 1)),
    "list_statistic": _list_statistic,
}
