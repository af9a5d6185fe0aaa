"""`prepline drift` and `prepline diff`."""

from __future__ import annotations

from typing import Annotated, Any

import typer

from prepline.cli.console import progress
from prepline.cli.options import AsJson, Tables
from prepline.cli.reading import reads_tables, with_layouts
from prepline.cli.results import show
from prepline.errors import counted

DRIFTED_STATUS = 4


@reads_tables
def drift(
    prep: Annotated[str, typer.Argument(help="A .prep file.")],
    tables: Tables,
    effect: Annotated[float, typer.Option(help="The least change that counts, as Cohen's h.")] = 0.2,
    as_json: AsJson = False,
    reading: Any = None,
) -> None:
    """Name the columns in which new rows differ from the training rows, and say how.

    The exit status is 4 if any does.
    """
    from prepline.preprocessor import load
    from prepline.tables.files import read_pieces
    from prepline.tables.pieces import piece_rows

    loaded = load(prep)
    monitor, done = loaded.monitor(effect=effect), 0
    rows = piece_rows(len(loaded.inputs))
    with progress(f"Reading {tables[0]}") as tell:
        for piece in read_pieces(
            tables, with_layouts(reading, loaded), kinds=loaded.applier.kinds, rows=rows
        ):
            monitor.add(piece)
            tell(f"Counted {counted(done := done + piece.height, 'row')}")
    found = monitor.result()
    show(found, found.text(None), as_json, None)
    if found.drifted:
        raise typer.Exit(DRIFTED_STATUS)


def diff(
    old: Annotated[str, typer.Argument(help="A .prep file.")],
    new: Annotated[str, typer.Argument(help="The .prep file to compare with it.")],
    everything: Annotated[bool, typer.Option("--all", help="List every change.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what changed between two preprocessors: features, inputs, levels, parameters and checks."""
    from prepline.evaluation import changes

    found = changes.diff(old, new)
    show(found, found.text(None) if everything else found.text(), as_json, None)
