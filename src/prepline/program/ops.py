"""What a step builds expressions from: the general primitives, and the idioms made of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from prepline.program.expr import Expr, Operand
from prepline.program.kinds import BOOLEAN, CATEGORY
from prepline.program.primitives.arithmetic import (
    cos,
    exp,
    expm1,
    floor,
    log,
    log1p,
    maximum,
    minimum,
    sin,
    sqrt,
)
from prepline.program.primitives.blocks import block_is_invalid, indicators, matmul, pick, stack
from prepline.program.primitives.logic import both, either, fill, is_invalid, is_missing, where
from prepline.program.primitives.lookups import bucket, element, interpolate, position, text_element
from prepline.program.primitives.sources import cross_fitted, read
from prepline.program.primitives.text import concat, to_text

__all__ = [
    "as_category", "block_is_invalid", "both", "bucket", "clip", "combine", "concat", "cos", "cross_fitted",
    "either", "element", "exp", "expm1", "fill", "floor", "indicators", "interpolate", "is_in", "is_invalid",
    "is_missing", "log", "log1p", "lookup", "matmul", "maximum", "minimum", "pick", "position", "read",
    "recode", "sin", "sqrt", "stack", "text_element", "to_text", "total", "where",
]  # fmt: skip


def clip(x: Expr, low: Operand = None, high: Operand = None) -> Expr:
    """Hold a number between bounds, of which either may be absent."""
    x = x if low is None else maximum(x, low)
    return x if high is None else minimum(x, high)


def combine(join: Callable[[Expr, Expr], Expr], terms: Iterable[Expr]) -> Expr:
    """Join one or more terms pairwise, which keeps the graph shallow and sums accurate."""
    level = list(terms)
    while len(level) > 1:
        level = [join(a, b) for a, b in zip(level[::2], level[1::2], strict=False)] + level[len(level) & ~1 :]
    return level[0]


def total(terms: Iterable[Expr]) -> Expr:
    """The sum of one or more terms."""
    return combine(lambda a, b: a + b, terms)


def as_category(x: Expr) -> Expr:
    """A category, number or boolean as a category."""
    return x if x.kind == CATEGORY else where(x, "true", "false") if x.kind == BOOLEAN else to_text(x)


def lookup(x: Expr, table: Mapping[str, float], default: float | None = None) -> Expr:
    """The number for a category: `default` for one not in the table, and missing for a missing one."""
    values = [float("nan") if default is None else default, *table.values()]
    return element(position(x, keys=table) + 1, values=values)


def recode(x: Expr, table: Mapping[str, str | None]) -> Expr:
    """Replace the categories in the table, and keep the others."""
    place = position(x, keys=table)
    return where(place < 0, x, text_element(place, values=[value or None for value in table.values()]))


def is_in(x: Expr, values: Iterable[str | float]) -> Expr:
    """Whether a category or number is one of `values`."""
    if x.kind == CATEGORY:
        return position(x, keys=dict.fromkeys(values)) >= 0
    return combine(either, [x == value for value in values] or [x < x])
