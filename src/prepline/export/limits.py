"""Where an engine matches Python only for some inputs, the other rows are rejected with a reason that says so."""

from __future__ import annotations

from prepline.algorithms.values import EXACT
from prepline.errors import listed
from prepline.export.arithmetic import modulo_by_division
from prepline.export.lowering import Lowered, operation
from prepline.program import Expr, Program, ops
from prepline.program.graph import fields, walk

ONLY_PYTHON = "which only Python can handle"


def limited(value: Expr, beyond: Expr, fault: str) -> Expr:
    """A value that may be wrong where `beyond` holds. `fault` follows the column's name in the reason."""
    return operation("limited", value.kind, value, beyond, fault=fault)


def with_limits(program: Program, lowered: Lowered) -> Lowered:
    """Add a check for each limit, ahead of any check that reads its value.

    A limit with the attribute `everywhere` rejects its rows in Python too.
    """
    checks: list[tuple[Expr, str]] = []
    seen: set[Expr] = set()

    def add(roots: list[Expr]) -> None:
        for node in walk(roots, stop=seen.__contains__):
            if node.op == "limited" and node not in seen:
                columns = listed(dict.fromkeys(field.name for field in fields([node])), 3)
                why = f"{program.label(node.step)}: column {columns} {node.attrs['fault']}"
                checks.append((node.args[1], why if "everywhere" in node.attrs else f"{why}, {ONLY_PYTHON}"))
            seen.add(node)

    for check in lowered.checks:
        add([check[0]])
        checks.append(check)
    add(lowered.features)
    return Lowered(lowered.features, checks)


def modulo(node: Expr) -> Expr:
    """A remainder by division is exact only while the quotient is, and no product in it overflows."""
    x, y = node.args
    beyond = ~ops.is_invalid(x) & ((abs(x / y) >= EXACT) | (abs(x) > 1e290) | (abs(y) > 1e290))
    rest = modulo_by_division(ops.where(ops.fill(beyond, False), None, x) % y)
    return limited(rest, beyond, "needs the remainder of a huge number")
