"""`prepline report`."""

from __future__ import annotations

from typing import Annotated, Any

import typer

from prepline.cli.console import progress, say
from prepline.cli.events import EventFiles, event_inputs, load_bound
from prepline.cli.options import Tables
from prepline.cli.outputs import check_outputs
from prepline.cli.reading import reads_tables, with_layouts
from prepline.errors import PreplineError


@reads_tables
def report(
    tables: Tables,
    prep: Annotated[
        str | None, typer.Option(help="A .prep file. Without one, the raw table is profiled.")
    ] = None,
    output: Annotated[str, typer.Option("--output", "-o", help="The page to write.")] = "report.html",
    target: Annotated[str | None, typer.Option(help="The column to predict, if no .prep file says.")] = None,
    dictionary: Annotated[str | None, typer.Option(help="Also save the data dictionary, as CSV.")] = None,
    events: EventFiles = None,
    rejected: Annotated[
        str | None, typer.Option(help="Also save all the rejected rows, with their reasons.")
    ] = None,
    reading: Any = None,
) -> None:
    """Write one self-contained page on a table, and on what a preprocessor does to it."""
    from prepline.report.page import table_name, write_report
    from prepline.tables.files import read_table

    check_outputs([*tables, prep, *event_inputs(events)], [output], [dictionary, rejected])
    if dictionary and not prep:
        raise PreplineError(
            "A data dictionary lists a preprocessor's features. Give a preprocessor with --prep."
        )
    if rejected and not prep:
        raise PreplineError("Only a preprocessor rejects rows. Give one with --prep.")
    loaded = load_bound(prep, events) if prep else None
    reading = with_layouts(reading, loaded) if loaded else reading
    with progress(f"Reading {tables[0]}") as doing:
        frame = read_table(tables, reading, kinds=loaded.applier.kinds if loaded else None, type_all=True)
        doing("Writing the report")
        write_report(
            loaded.program if loaded else None,
            frame,
            output,
            target=target,
            dictionary=dictionary,
            rejected=rejected,
            name=table_name(tables),
            file=prep and table_name(prep),
        )
    say(f"Saved {' and '.join(filter(None, [output, dictionary, rejected]))}.")
