"""Range analysis: how far from zero a value can be. Where it cannot overflow, no row needs a check for that.

Rounding never reverses an order, so arithmetic on the bounds in floats is itself a bound.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping

from prepline.algorithms.values import EXACT
from prepline.program.expr import Expr
from prepline.program.kinds import BOOLEAN, DATE, NUMBER

_LARGEST = sys.float_info.max
# Beyond 2^63 milliseconds, in microseconds: the most that a column of dates can hold.
_DATES = 1e22


def bound(node: Expr, known: Mapping[Expr, float]) -> float:
    """A bound on a node's absolute value, from those of its arguments. One that is not `known` is finite."""
    primitive, bounds = node.primitive, [_of(arg, known) for arg in node.args]
    if node.kind != NUMBER:
        return 1.0 if node.kind == BOOLEAN else max(_of(node, known), *bounds)
    if primitive.code:
        return EXACT
    if primitive.bound:
        return primitive.bound(node, bounds)
    return math.inf if primitive.overflows else max(*bounds, _LARGEST)


def _of(node: Expr, known: Mapping[Expr, float]) -> float:
    if node in known:
        return known[node]
    if node.kind == NUMBER:
        return _LARGEST if node.value is None else 0.0 if node.nullable else abs(node.value)
    return 1.0 if node.kind == BOOLEAN else _DATES if node.kind == DATE and node.op == "input" else _LARGEST
