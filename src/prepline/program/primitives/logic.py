"""Comparison and choice, with three-valued logic as in SQL."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from prepline.program.expr import Expr, Primitive, always, common_kind, constant
from prepline.program.kinds import BOOLEAN, NUMBER


def _any_nullable(args: Sequence[Expr]) -> bool:
    return any(arg.nullable for arg in args)


def _decided(args: Sequence[Expr], _: Mapping[str, Any]) -> Expr | None:
    condition = args[0]
    return args[1 if condition.value else 2] if condition.op == "const" and not condition.nullable else None


def _where_taken(node: Expr, place: int, when: Expr) -> Expr:
    return when & (node.args[0] if place == 1 else ~node.args[0]) if place else when


_scalar = partial(Primitive, elementwise=True)
_choice = partial(_scalar, chooses=True, bound=lambda _, bounds: max(bounds))

less = _scalar("less", (NUMBER, NUMBER), BOOLEAN)
at_most = _scalar("at_most", (NUMBER, NUMBER), BOOLEAN)
equal = _scalar("equal", ("same", "same"), BOOLEAN)
negate = _scalar("negate", (BOOLEAN,), BOOLEAN)
# False and missing is false; true or missing is true.
both = _scalar("both", (BOOLEAN, BOOLEAN), BOOLEAN, missing=_any_nullable)
either = _scalar("either", (BOOLEAN, BOOLEAN), BOOLEAN, missing=_any_nullable)
is_missing = _scalar(
    "is_missing",
    ("same",),
    BOOLEAN,
    missing="never",
    recognizes=True,
    simplify=lambda args, _: None if args[0].nullable else constant(False),
)
# An infinity, or an input that its contract could not convert.
is_invalid = _scalar("is_invalid", ("same",), BOOLEAN, missing="never", recognizes=True)
# Missing where the condition is.
where = _choice(
    "where",
    (BOOLEAN, "same", "same"),
    lambda args, _: common_kind(args[1:]),
    missing=_any_nullable,
    simplify=_decided,
    branch=_where_taken,
)
# The second argument where the first is missing.
fill = _choice(
    "fill",
    ("same", "same"),
    lambda args, _: common_kind(args),
    missing=lambda args: args[0].nullable and args[1].nullable,
    simplify=lambda args, _: None if args[0].nullable else args[0],
    branch=lambda node, place, when: when & is_missing(node.args[0]) if place else when,
    keeps_infinity=always,
)
