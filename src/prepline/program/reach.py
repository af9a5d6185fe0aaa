"""How far from zero a value can be. Where it cannot overflow, no row needs a check for that.

Rounding never reverses an order, so arithmetic on the bounds in floats is itself a bound.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping

import numpy as np

from prepline.algorithms.values import EXACT
from prepline.program.expr import PRIMITIVES, Expr
from prepline.program.kinds import BOOLEAN, DATE, NUMBER

_LARGEST = sys.float_info.max
# Beyond 2^63 milliseconds, in microseconds: the most that a column of dates can hold.
_DATES = 1e22
_FIXED = {"sin": 1.0, "cos": 1.0, "bucket": EXACT, "position": EXACT, "hash": EXACT}


def is_clipped(node: Expr) -> bool:
    """Whether a node is finite even where its argument is not."""
    inner = node.args[0]
    return (
        {node.op, inner.op} == {"minimum", "maximum"} and node.args[1].op == inner.args[1].op == "const"
    ) or node.op in ("bucket", "interpolate", "sin", "cos")


def reach(node: Expr, known: Mapping[Expr, float]) -> float:
    """A bound on a node's absolute value, from those of its arguments. One that is not `known` is finite."""
    op, args = node.op, node.args
    if node.kind != NUMBER:
        return 1.0 if node.kind == BOOLEAN else max(_of(arg, known) for arg in (node, *args))
    first, last = _of(args[0], known), _of(args[-1], known)
    if op in ("add", "subtract"):
        return first + last
    if op == "multiply":
        return first * last if first and last else max(first, last)
    if op == "divide":
        return (
            first / last
            if args[1].op == "const" and 0 < last < math.inf and args[1].kind == NUMBER
            else math.inf
        )
    if op in _FIXED:
        return _FIXED[op]
    if op == "element":
        return float(np.fmax.reduce(np.abs(node.attrs["values"]), initial=0.0))
    if op in ("minimum", "maximum") and is_clipped(node):
        return max(last, _of(args[0].args[1], known))
    if op == "modulo":
        return last
    most = max(_of(arg, known) for arg in args)
    if op in ("floor", "absolute", "minimum", "maximum", "fill", "where", "cross_fitted"):
        return most + 1
    return math.inf if PRIMITIVES[op].overflows else max(most, _LARGEST)


def _of(node: Expr, known: Mapping[Expr, float]) -> float:
    if node in known:
        return known[node]
    if node.kind == NUMBER:
        return _LARGEST if node.value is None else 0.0 if node.nullable else abs(node.value)
    return 1.0 if node.kind == BOOLEAN else _DATES if node.kind == DATE and node.op == "input" else _LARGEST
