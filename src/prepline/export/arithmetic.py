"""The arithmetic that engines lack, from the arithmetic that they have, and as accurately."""

from __future__ import annotations

from prepline.export.lowering import Rewrite, operation
from prepline.program import NUMBER, Expr, ops

_SPLITTER = 2.0**27 + 1


def _log1p(node: Expr) -> Expr:
    """Near zero, add back what rounding 1 + x lost."""
    x = node.args[0]
    rounded = x + 1
    plain = ops.log(rounded)
    return ops.where(abs(x) < 1, plain + (x - (rounded - 1)) / rounded, plain)


def _expm1(node: Expr) -> Expr:
    """Near zero, add back what rounding exp(x) lost."""
    x = node.args[0]
    rounded = ops.exp(x)
    return ops.where(abs(x) < 1, (rounded - 1) + rounded * (x - ops.log(rounded)), rounded - 1)


def _with_sign_of(divisor: Expr, rest: Expr) -> Expr:
    if divisor.op == "const":
        return ops.where(rest < 0 if divisor.value > 0 else rest > 0, rest + divisor, rest)
    return ops.where(((rest < 0) & (divisor > 0)) | ((rest > 0) & (divisor < 0)), rest + divisor, rest)


def _modulo(node: Expr) -> Expr:
    """From `remainder`, whose result has the sign of the dividend, as in C."""
    return _with_sign_of(node.args[1], operation("remainder", NUMBER, *node.args))


def modulo_by_division(node: Expr) -> Expr:
    """For an engine with no remainder of doubles. Dekker's product keeps 1 % 0.1 from coming out as 0."""
    x, y = node.args
    times = operation("exact_whole", NUMBER, ops.floor(x / y))
    product = times * y
    if y.op == "const" and y.value.is_integer() and 0 < y.value < 2**26:
        high, low = _halves(times)
        return _with_sign_of(y, (x - product) - ((high * y - product) + low * y))
    (a, b), (c, d) = _halves(times), _halves(y)
    return _with_sign_of(y, (x - product) - ((((a * c - product) + a * d) + b * c) + b * d))


def _halves(x: Expr) -> tuple[Expr, Expr]:
    scaled = x * _SPLITTER
    high = scaled - (scaled - x)
    return high, x - high


REWRITES: dict[str, Rewrite] = {"log1p": _log1p, "expm1": _expm1, "modulo": _modulo}
