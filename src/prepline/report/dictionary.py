"""The data dictionary: every feature, with its inputs and the steps that made it."""

from __future__ import annotations

from typing import NamedTuple

import polars as pl

from prepline.program import Column, Program
from prepline.report.attribution import made_from
from prepline.report.lineage import Lineage


class Entry(NamedTuple):
    """A feature, or a block of them."""

    column: Column
    inputs: list[str]
    steps: list[str]


def entries(program: Program) -> list[Entry]:
    """An entry for each feature or block, in order."""
    inputs, steps = made_from(program), Lineage(program).steps()
    # The inputs that are read, and the event tables, which only the second list has.
    measured = made_from(program, fillers=False)
    inputs = {name: sorted({*own, *measured[name]}) for name, own in inputs.items()}
    return [
        Entry(column, inputs[column.name], list(map(program.label, steps[column.name])))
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
