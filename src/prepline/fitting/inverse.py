"""Chain the steps' inverses, from the last step back to the first."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from prepline.program import BOOLEAN, NUMBER, Column, Expr, Field, ops
from prepline.program.expr import current_step
from prepline.program.graph import building, zone_of
from prepline.steps.table import Table

_MAX_BLOCK = 1000


def inverse(table: Table, inputs: Iterable[str]) -> tuple[Column, ...]:
    """Those of the inputs that can be recovered."""
    with building(len(table.layout.columns)):
        back = recovered(table)
        return tuple(Column(name, back[name]) for name in inputs if name in back)


def recovered(table: Table, skipped: Iterable[int] = ()) -> dict[str, Expr]:
    """The first columns of a table, from its last ones read as inputs. Some steps may be passed over."""
    known: dict[str, Expr | None] = {
        name: ops.read(_field(name, column.expr))
        for column in table.layout.columns.values()
        if column.expr.width <= _MAX_BLOCK
        for name in column.names
    }

    def value(column: Column) -> Any:
        if not column.expr.width:
            return known.get(column.name)
        parts = [known.get(name) for name in column.names] if column.expr.width <= _MAX_BLOCK else [None]
        return None if any(part is None for part in parts) else parts

    for step in sorted(set(table.undone) - set(skipped), reverse=True):
        token = current_step.set(step)
        try:
            before: dict[str, Expr | None] = {}
            for name, (features, undo) in table.undone[step].items():
                values = [value(column) for column in features] if undo else [None]
                before[name] = None if undo is None or any(v is None for v in values) else undo(values)
            known.update(before)
        finally:
            current_step.reset(token)
    return {name: expr for name, expr in known.items() if expr is not None}


def _field(name: str, expr: Expr) -> Field:
    kind = NUMBER if expr.kind == BOOLEAN else expr.kind
    return Field(name, kind, zone=zone_of(expr) if kind == "date" else None)
