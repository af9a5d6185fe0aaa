"""Arithmetic. Missing passes through, input out of the domain gives missing, overflow gives infinity."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from prepline.program.expr import Expr, Primitive, common_kind
from prepline.program.kinds import NUMBER

_ONE, _TWO = (NUMBER,), (NUMBER, NUMBER)


def _identity(neutral: float) -> Callable[[Sequence[Expr], Mapping[str, Any]], Expr | None]:
    return lambda args, _: args[0] if args[1].value == neutral and args[0].kind == NUMBER else None


def _zero_divisor(node: Expr) -> Expr | None:
    return None if node.args[1].value else (node.args[1] == 0) & (node.args[0] == node.args[0])


def _division_can_miss(args: Sequence[Expr]) -> bool:
    return args[0].nullable or not args[1].value or args[1].nullable


def _no_real_power(node: Expr) -> Expr | None:
    base, exponent = node.args
    if exponent.op != "const":
        return ((base < 0) & (floor(exponent) != exponent)) | ((base == 0) & (exponent < 0))
    if exponent.value.is_integer():
        return base == 0 if exponent.value < 0 else None
    return base <= 0 if exponent.value < 0 else base < 0


add = Primitive("add", _TWO, NUMBER, overflows=True, simplify=_identity(0))
subtract = Primitive("subtract", _TWO, NUMBER, overflows=True, simplify=_identity(0))
multiply = Primitive("multiply", _TWO, NUMBER, overflows=True, simplify=_identity(1))
divide = Primitive(
    "divide",
    _TWO,
    NUMBER,
    missing=_division_can_miss,
    outside=_zero_divisor,
    domain="leads to a division by zero",
    overflows=True,
    simplify=_identity(1),
)
# The result has the divisor's sign, as in Python.
modulo = Primitive(
    "modulo", _TWO, NUMBER, missing=_division_can_miss, outside=_zero_divisor, domain=divide.domain
)
power = Primitive(
    "power",
    _TWO,
    NUMBER,
    missing="adds",
    outside=_no_real_power,
    domain="has no real power",
    overflows=True,
    simplify=_identity(1),
)
sqrt = Primitive(
    "sqrt", _ONE, NUMBER, missing="adds", outside=lambda n: n.args[0] < 0, domain="has no square root"
)
log = Primitive(
    "log", _ONE, NUMBER, missing="adds", outside=lambda n: n.args[0] <= 0, domain="has no logarithm"
)
log1p = Primitive("log1p", _ONE, NUMBER, missing="adds", outside=lambda n: n.args[0] <= -1, domain=log.domain)
exp = Primitive("exp", _ONE, NUMBER, overflows=True)
expm1 = Primitive("expm1", _ONE, NUMBER, overflows=True)
sin = Primitive("sin", _ONE, NUMBER)
cos = Primitive("cos", _ONE, NUMBER)
floor = Primitive("floor", _ONE, NUMBER)
absolute = Primitive("absolute", _ONE, NUMBER)
minimum = Primitive("minimum", _TWO, lambda args, _: common_kind(args))
maximum = Primitive("maximum", _TWO, lambda args, _: common_kind(args))
