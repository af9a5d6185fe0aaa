"""Read the columns that identify a row."""

from __future__ import annotations

from prepline.program import CATEGORY, Expr, Field, ops
from prepline.steps.table import Table


def id_columns(table: Table) -> dict[str, Expr]:
    """The recipe's ids as text, in which a long one keeps every digit."""
    names = [name for name, role in table.layout.reserved.items() if role == "an id"]
    return {name: ops.read(Field(name, CATEGORY)) for name in names}
