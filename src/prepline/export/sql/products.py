"""Products and quotients for PostgreSQL, which fails a query where IEEE arithmetic gives zero or infinity."""

from __future__ import annotations

import math
import sys

from prepline.export.sql.dialect import Dialect
from prepline.program import Expr

_SIGNS = {"multiply": ("*", "+"), "divide": ("/", "-")}


def guarded(dialect: Dialect, node: Expr) -> str:
    """The template for a product or a quotient."""
    sign, of_logs = _SIGNS[node.op]
    plain = f"({{0}} {sign} {{1}})"
    at = 0 if node.op == "multiply" and node.args[0].op == "const" else 1
    if (known := node.args[at].value) is None:
        size = f"LN(ABS({{0}})) {of_logs} LN(ABS({{1}}))"
        return (
            f"CASE {'WHEN {1} = 0 THEN NULL ' * (node.op == 'divide')}"
            "WHEN ABS({0}) BETWEEN 1e-150 AND 1e150 AND ABS({1}) BETWEEN 1e-150 AND 1e150 "
            f"OR ABS({{0}}) IN (0, {{inf}}) OR ABS({{1}}) IN (0, {{inf}}) THEN {plain} "
            f"WHEN {size} < -744.45 THEN 0 "
            f"WHEN {size} > 709.78271289338 THEN SIGN({{0}}) * SIGN({{1}}) * {{inf}} ELSE {plain} END"
        )
    if not 0 < abs(known) < math.inf:
        return dialect.rules[node.op]

    def giving(result: float) -> str:
        return dialect.literal(result / abs(known) if node.op == "multiply" else result * abs(known))

    x, scale = f"{{{1 - at}}}", abs(known) if node.op == "multiply" else 1 / abs(known)
    if scale > 1:
        infinite = f"SIGN({x}) * {dialect.literal(math.copysign(math.inf, known))}"
        return f"CASE WHEN ABS({x}) >= {giving(sys.float_info.max)} THEN {infinite} ELSE {plain} END"
    if scale <= 0.5:
        return f"CASE WHEN ABS({x}) < {giving(math.ulp(0.0))} THEN 0 ELSE {plain} END"
    return plain
