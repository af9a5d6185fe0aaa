"""Chain the steps' inverses, from the last step back to the first."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from prepline.program import BOOLEAN, NUMBER, Column, Expr, Field, ops
from prepline.program.graph import assign_step, zone_of
from prepline.program.primitives.blocks import input_block
from prepline.steps.table import Table

_MAX_BLOCK = 1000


def inverse(table: Table, inputs: Iterable[Column]) -> tuple[Column, ...]:
    """Those of the inputs that can be recovered. A block that was split comes back column by column."""
    back, found = recovered(table), []
    for name, _, labels in inputs:
        found += (
            [Column(name, back[name], labels)]
            if name in back
            else [Column(x, back[x]) for x in labels if x in back]
        )
    return tuple(found)


def recovered(table: Table, skipped: Iterable[int] = ()) -> dict[str, Expr]:
    """The first columns of a table, from its last ones read as inputs. Some steps may be passed over."""
    known: dict[str, Expr | None] = {}
    for column in table.layout.features():
        if column.expr.lanewise:
            known[column.name] = input_block(names=column.names)
        elif column.expr.width <= _MAX_BLOCK:
            known.update({name: ops.read(_field(name, column.expr)) for name in column.names})

    def value(column: Column) -> Any:
        if not column.expr.width or column.expr.lanewise:
            return known.get(column.name)
        parts = [known.get(name) for name in column.names] if column.expr.width <= _MAX_BLOCK else [None]
        return None if any(part is None for part in parts) else parts

    for step in sorted(set(table.undone) - set(skipped), reverse=True):
        before: dict[str, Expr | None] = {}
        for name, (features, undo) in table.undone[step].items():
            values = [value(column) for column in features] if undo else [None]
            before[name] = None if undo is None or any(v is None for v in values) else undo(values)
        assign_step([expr for expr in before.values() if expr is not None], step)
        known.update(before)
    return {name: expr for name, expr in known.items() if expr is not None}


def _field(name: str, expr: Expr) -> Field:
    kind = NUMBER if expr.kind == BOOLEAN else expr.kind
    return Field(name, kind, zone=zone_of(expr) if kind == "date" else None)
