"""`prepline split` and `prepline balance`."""

from __future__ import annotations

from typing import Annotated, Any

import typer

from prepline.cli.console import printable, progress
from prepline.cli.overwriting import refuse_overwrite
from prepline.cli.reading import read_pair, reads_tables
from prepline.cli.results import AsJson, Groups, Html, Seed, echo_json, show
from prepline.errors import PreplineError, counted, quote


@reads_tables
def split(
    table: Annotated[str, typer.Argument(help='The table, or "-" for standard input.')],
    outputs: Annotated[
        list[str], typer.Option("--output", "-o", help="A file for one part. Give two or more.")
    ],
    sizes: Annotated[str, typer.Option(help="A share or row count for each part.")] = "0.7,0.3",
    target: Annotated[str | None, typer.Option(help="The column to stratify on.")] = None,
    groups: Groups = None,
    method: Annotated[
        str, typer.Option(help="balanced, stratified, random, time or dissimilar.")
    ] = "balanced",
    time: Annotated[str | None, typer.Option(help="The column that orders rows, for --method time.")] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    reading: Any = None,
) -> None:
    """Split a table into parts that each resemble the whole."""
    from prepline.evaluation import splitting
    from prepline.evaluation.differences import measure, pool
    from prepline.tables.files import read_table, write_table

    try:
        shares = [float(size) for size in sizes.split(",")]
    except ValueError:
        raise PreplineError(f"--sizes must be numbers with commas between, not {quote(sizes)}.") from None
    if len(shares) != len(outputs) or "-" in outputs:
        raise PreplineError(f"--sizes has {counted(len(shares), 'part')}. Give a file for each, with -o.")
    refuse_overwrite(outputs, [table])
    with progress(f"Reading {table}") as doing:
        frame = read_table(table, reading)
        doing("Splitting")
        parts = splitting.split(frame, shares, target, groups, seed, method=method, time=time)  # type: ignore[arg-type]
        found = []
        for place, (path, part) in enumerate(zip(outputs, parts, strict=True)):
            doing(f"Writing {path}")
            write_table(part, path)
            worst = measure(pool(parts[0], part), parts[0].height).row(0, named=True) if place else {}
            column, gap = worst.get("column"), worst.get("difference")
            found.append({"file": path, "rows": part.height, "worst_column": column, "difference": gap})
    if as_json:
        echo_json({"parts": found})
    else:
        typer.echo(printable(_listing(found, frame.height)))


def _listing(parts: list[dict[str, Any]], rows: int) -> str:
    from prepline.evaluation.printing import aligned

    cells = [["file", "most unlike the first in", "rows", "share", "standardized difference"]]
    for part in parts:
        column = "" if part["worst_column"] is None else quote(part["worst_column"], 30)
        gap = "" if part["difference"] is None else f"{part['difference']:+.3f}"
        cells.append([part["file"], column, f"{part['rows']:,}", f"{part['rows'] / rows:.1%}", gap])
    return "\n".join(aligned(cells, left=2))


@reads_tables
def balance(
    a: Annotated[str, typer.Argument(help="The reference table, such as the training rows.")],
    b: Annotated[str, typer.Argument(help="The table to compare with it.")],
    everything: Annotated[bool, typer.Option("--all", help="List every column.")] = False,
    seed: Seed = 0,
    as_json: AsJson = False,
    html: Html = None,
    reading: Any = None,
) -> None:
    """Show how two tables differ: the parts of a split, or training data and new data."""
    from prepline.evaluation import drift

    refuse_overwrite([html], [a, b])
    with progress("Comparing the tables"):
        result = drift.balance(*read_pair(a, b, reading), seed)
    show(result, result.text(None) if everything else result.text(), as_json, html)
