"""`prepline report`."""

from __future__ import annotations

from typing import Annotated, Any

import typer

from prepline.cli.console import progress, say
from prepline.cli.overwriting import refuse_overwrite
from prepline.cli.reading import reads_tables, with_layouts


@reads_tables
def report(
    table: Annotated[str, typer.Argument(help='The table, or "-" for standard input.')],
    prep: Annotated[
        str | None, typer.Option(help="A .prep file. Without one, the raw table is profiled.")
    ] = None,
    output: Annotated[str, typer.Option("--output", "-o", help="The page to write.")] = "report.html",
    target: Annotated[str | None, typer.Option(help="The column to predict, if no .prep file says.")] = None,
    dictionary: Annotated[str | None, typer.Option(help="Also save the data dictionary, as CSV.")] = None,
    reading: Any = None,
) -> None:
    """Write one self-contained page on a table, and on what a preprocessor does to it."""
    from prepline.preprocessor import load
    from prepline.report.page import write_report
    from prepline.tables.files import read_table

    refuse_overwrite([output, dictionary], [table, prep])
    loaded = load(prep) if prep else None
    reading = with_layouts(reading, loaded) if loaded else reading
    with progress(f"Reading {table}") as doing:
        frame = read_table(table, reading, kinds=loaded.applier.kinds if loaded else None)
        doing("Writing the report")
        write_report(loaded, frame, output, target=target, dictionary=dictionary)
    say(f"Saved {output}{f' and {dictionary}' if dictionary else ''}.")
