"""Arithmetic. Missing passes through, input out of the domain gives missing, overflow gives infinity."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from prepline.program.expr import Expr, Primitive, always, common_kind
from prepline.program.kinds import NUMBER

_ONE, _TWO = (NUMBER,), (NUMBER, NUMBER)
_scalar = partial(Primitive, elementwise=True)
_inexact = partial(_scalar, inexact=True)


def _identity(neutral: float) -> Callable[[Sequence[Expr], Mapping[str, Any]], Expr | None]:
    return lambda args, _: args[0] if args[1].value == neutral and args[0].kind == NUMBER else None


def _is_nonzero(node: Expr) -> bool:
    """Whether a node is a constant, and is 0 in no lane."""
    return bool(np.all(node.fixed) if node.width else node.value)


def _shifts(node: Expr) -> bool:
    return (by := node.args[1]).fixed is not None and math.isfinite(by.value or 0)


def _scales(node: Expr) -> bool:
    return _shifts(node) and _is_nonzero(node.args[1])


def _zero_divisor(node: Expr) -> Expr | None:
    return None if _is_nonzero(node.args[1]) else (node.args[1] == 0) & (node.args[0] == node.args[0])


def _division_can_miss(args: Sequence[Expr]) -> bool:
    return args[0].nullable or not _is_nonzero(args[1]) or args[1].nullable


def _quotient_bound(node: Expr, bounds: Sequence[float]) -> float:
    known = node.args[1].op == "const" and node.args[1].kind == NUMBER and 0 < bounds[1] < math.inf
    return bounds[0] / bounds[1] if known else math.inf


def _clips(node: Expr) -> bool:
    """Whether this and the node under it hold a value between two constants."""
    inner = node.args[0]
    return {node.op, inner.op} == {"minimum", "maximum"} and node.args[1].op == inner.args[1].op == "const"


def _extreme_bound(node: Expr, bounds: Sequence[float]) -> float:
    return max(bounds[1], abs(node.args[0].args[1].value)) if _clips(node) else max(bounds)


def _no_real_power(node: Expr) -> Expr | None:
    base, exponent = node.args
    if exponent.op != "const":
        return ((base < 0) & (floor(exponent) != exponent)) | ((base == 0) & (exponent < 0))
    if exponent.value.is_integer():
        return base == 0 if exponent.value < 0 else None
    return base <= 0 if exponent.value < 0 else base < 0


_additive = partial(
    _scalar,
    takes=_TWO,
    gives=NUMBER,
    simplify=_identity(0),
    overflows=True,
    bound=lambda _, bounds: sum(bounds),
    keeps_infinity=_shifts,
    hides_overflow=lambda _, infinite: infinite == 2,
)
_multiplicative = partial(
    _scalar,
    takes=_TWO,
    gives=NUMBER,
    simplify=_identity(1),
    overflows=True,
    keeps_infinity=_scales,
    hides_overflow=lambda node, _: not any(map(_is_nonzero, node.args)),
)
_periodic = partial(
    _inexact, takes=_ONE, gives=NUMBER, bound=lambda *_: 1.0, saturates=always, hides_overflow=always
)
_extreme = partial(
    _scalar, takes=_TWO, gives=lambda args, _: common_kind(args), bound=_extreme_bound, saturates=_clips
)

add, subtract = _additive("add"), _additive("subtract")
multiply = _multiplicative(
    "multiply", bound=lambda _, bounds: math.prod(bounds) if all(bounds) else max(bounds)
)
divide = _multiplicative(
    "divide",
    missing=_division_can_miss,
    outside=_zero_divisor,
    domain="leads to a division by zero",
    bound=_quotient_bound,
)
# The result has the divisor's sign, as in Python.
modulo = _scalar(
    "modulo",
    _TWO,
    NUMBER,
    missing=_division_can_miss,
    outside=_zero_divisor,
    domain=divide.domain,
    bound=lambda _, bounds: bounds[1],
    hides_overflow=always,
)
power = _inexact(
    "power",
    _TWO,
    NUMBER,
    missing="adds",
    outside=_no_real_power,
    domain="has no real power",
    overflows=True,
    simplify=_identity(1),
)
sqrt = _scalar(
    "sqrt", _ONE, NUMBER, missing="adds", outside=lambda n: n.args[0] < 0, domain="has no square root"
)
log = _inexact(
    "log", _ONE, NUMBER, missing="adds", outside=lambda n: n.args[0] <= 0, domain="has no logarithm"
)
log1p = _inexact("log1p", _ONE, NUMBER, missing="adds", outside=lambda n: n.args[0] <= -1, domain=log.domain)
exp = _inexact("exp", _ONE, NUMBER, overflows=True)
expm1 = _inexact("expm1", _ONE, NUMBER, overflows=True)
sin, cos = _periodic("sin"), _periodic("cos")
arcsin, arccos = (
    _inexact(
        name,
        _ONE,
        NUMBER,
        missing="adds",
        outside=lambda n: abs(n.args[0]) > 1,
        domain=f"has no inverse {function}",
        bound=lambda *_: math.pi,
        saturates=always,
    )
    for name, function in [("arcsin", "sine"), ("arccos", "cosine")]
)
# The angle of the point (x, y), given y first. The sign of a zero is ignored, since not every engine keeps it.
arctan2 = _inexact("arctan2", _TWO, NUMBER, bound=lambda *_: math.pi, saturates=always, hides_overflow=always)
# Its argument, if that is a latitude in degrees.
latitude = _scalar(
    "latitude",
    _ONE,
    NUMBER,
    missing="adds",
    outside=lambda n: abs(n.args[0]) > 90,
    domain="needs a latitude from -90 to 90",
    bound=lambda *_: 90.0,
    saturates=always,
)
floor = _scalar("floor", _ONE, NUMBER, bound=lambda _, bounds: bounds[0] + 1, discrete=True)
absolute = _scalar("absolute", _ONE, NUMBER, bound=lambda _, bounds: bounds[0], keeps_infinity=always)
minimum, maximum = _extreme("minimum"), _extreme("maximum")
