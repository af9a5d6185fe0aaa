"""`prepline split` and `prepline balance`."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Annotated, Any, Literal

import typer

from prepline.cli.console import printable, progress, say
from prepline.cli.options import AsJson, Html, Ids, Seed, Tables
from prepline.cli.outputs import check_outputs, staged
from prepline.cli.reading import read_pair, reads_tables
from prepline.cli.results import echo_json, show
from prepline.cli.roles import Gap, Groups, Time, Weight, given_roles
from prepline.errors import PreplineError, counted, quote


@reads_tables
def split(
    tables: Tables,
    outputs: Annotated[
        list[str], typer.Option("--output", "-o", help="A file for one part. Give two or more.")
    ],
    sizes: Annotated[str, typer.Option(help="A share or row count for each part.")] = "0.7,0.3",
    target: Annotated[str | None, typer.Option(help="The column to stratify on.")] = None,
    ids: Ids = None,
    groups: Groups = None,
    time: Time = None,
    gap: Gap = None,
    weight: Weight = None,
    method: Annotated[
        Literal["balanced", "stratified", "random", "time", "dissimilar"] | None,
        typer.Option(help="Default: time if there is a --time, and otherwise balanced."),
    ] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    reading: Any = None,
) -> None:
    """Split a table into parts that each resemble the whole.

    From CSV or TSV to either, each cell is copied as it came.
    """
    from prepline.evaluation import splitting
    from prepline.evaluation.differences import measure, pool
    from prepline.fitting.roles import Roles
    from prepline.tables.files import read_verbatim
    from prepline.tables.files.formulas import unguard
    from prepline.tables.files.write import output_format

    try:
        shares = [float(size) for size in sizes.split(",")]
    except ValueError:
        raise PreplineError(f"--sizes must be numbers with commas between, not {quote(sizes)}.") from None
    if len(shares) != len(outputs) or "-" in outputs:
        raise PreplineError(f"--sizes has {counted(len(shares), 'part')}. Give a file for each, with -o.")
    check_outputs(tables, tables=outputs)
    roles = given_roles(groups, time, gap, weight)
    with progress(f"Reading {tables[0]}") as doing, ExitStack() as written:
        frame, cells, dialect = read_verbatim(tables, reading)
        Roles(ids=ids or ()).require(frame.columns)
        # Typed formats get typed values, but an id such as 1.10 or +4917 is not a number.
        typed = (
            frame
            if cells is frame
            else frame.with_columns(unguard(cells[name].cast(str)) for name in ids or ())
        )
        # The file's own separator keeps the meaning of its decimal marks.
        separator = (
            dialect.separator if dialect.separator in ",;|" else ";" if dialect.decimal == "," else ","
        )
        doing("Splitting")
        chosen = splitting.assign_parts(frame, shares, target, seed=seed, method=method, **roles)
        parts = [frame.filter(chosen == place) for place in range(len(outputs))]
        found = []
        for place, (path, part) in enumerate(zip(outputs, parts, strict=True)):
            doing(f"Writing {path}")
            if cells is not frame and output_format(path) in ("csv", "tsv"):
                written.enter_context(staged(cells.filter(chosen == place), path, verbatim=separator))
            else:
                written.enter_context(staged(typed.filter(chosen == place), path))
            worst = measure(pool(parts[0], part), parts[0].height).row(0, named=True) if place else {}
            column, gap = worst.get("column"), worst.get("difference")
            found.append({"file": path, "rows": part.height, "worst_column": column, "difference": gap})
    if left_out := int((chosen < 0).sum()):
        say(f"Left out {counted(left_out, 'row')} in the gap before a later part.")
    if as_json:
        echo_json({"parts": found})
    else:
        typer.echo(printable(_listing(found, frame.height)))


def _listing(parts: list[dict[str, Any]], rows: int) -> str:
    from prepline.algorithms.printing import aligned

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
    from prepline.evaluation.balance import balance

    check_outputs([a, b], [html])
    with progress("Comparing the tables"):
        result = balance(*read_pair(a, b, reading), seed)
    show(result, result.text(None) if everything else result.text(), as_json, html)
