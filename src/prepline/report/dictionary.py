"""The data dictionary: every feature, with its inputs and the steps that made it."""

from __future__ import annotations

from typing import NamedTuple

import polars as pl

from prepline.program import Column, Expr, Program
from prepline.program.graph import walk
from prepline.report.attribution import made_from


class Entry(NamedTuple):
    """A feature, or a block of them."""

    column: Column
    inputs: list[str]
    steps: list[str]


def entries(program: Program) -> list[Entry]:
    """An entry for each feature or block, in order."""
    steps: dict[Expr, frozenset[int]] = {}
    for node in walk(column.expr for column in program.features):
        own = [node.step] if node.args and node.step >= 0 else []
        steps[node] = frozenset(own).union(*(steps[arg] for arg in node.args))
    inputs = made_from(program)
    return [
        Entry(column, inputs[column.name], [program.label(step) for step in sorted(steps[column.expr])])
        for column in program.features
    ]


def data_dictionary(program: Program) -> pl.DataFrame:
    """A table of position, feature, kind, inputs and steps, with a row for every feature."""
    rows = [
        (list(column.names), column.expr.kind, "; ".join(inputs), "; ".join(steps))
        for column, inputs, steps in entries(program)
    ]
    table = pl.DataFrame(rows, ["feature", "kind", "inputs", "steps"], orient="row")
    return table.explode("feature").with_row_index("position")
