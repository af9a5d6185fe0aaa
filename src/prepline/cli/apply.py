"""`prepline apply`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from prepline.cli.console import progress, say
from prepline.cli.paths import reads_tables, refuse_overwrite
from prepline.errors import counted, quote

if TYPE_CHECKING:
    from prepline.program import Program

REJECTED_STATUS = 3
_HEADER = b"row,step,column,value,reason"


@reads_tables
def apply(
    prep: Annotated[str, typer.Argument(help="A .prep file.")],
    table: Annotated[str, typer.Argument(help='The new rows, or "-" for standard input.')] = "-",
    output: Annotated[
        str, typer.Option("--output", "-o", help='The features, or "-" for standard output.')
    ] = "-",
    to: Annotated[str | None, typer.Option(help="The output's format, if its name does not say.")] = None,
    rejected: Annotated[
        str | None, typer.Option(help="Where the reasons go. Default: OUTPUT.rejected.csv.")
    ] = None,
    reading: Any = None,
) -> None:
    """Turn new rows into features.

    A rejected row stays in place with empty features, its reason goes to a file, and the exit status is 3.
    """
    import numpy as np
    import polars as pl

    from prepline.preprocessor import load
    from prepline.runtime.unseen import Unseen
    from prepline.tables.files import read_pieces, write_table

    if rejected is None and output != "-":
        rejected = str(
            Path(output).with_name(Path(output).name.removesuffix(".gz")).with_suffix(".rejected.csv")
        )
    refuse_overwrite([output, rejected], [prep, table])
    loaded = load(prep)
    applier, unseen = loaded.applier, Unseen(loaded.program)
    reasons: list[pl.DataFrame] = []
    done = 0

    def pieces() -> Iterator[pl.DataFrame]:
        nonlocal done
        size = max(1, min(250_000, 50_000_000 // loaded.program.width))
        for piece in read_pieces(table, reading, kinds=expected_kinds(loaded.program), rows=size):
            batch = applier.batch(piece)
            features, failed = applier.table(batch, "null")
            if failed.any():
                reasons.append(
                    applier.reasons(batch, np.flatnonzero(failed)).with_columns(pl.col("row") + done)
                )
            unseen.add(batch, ~failed)
            done += piece.height
            show(f"Applied to {counted(done, 'row')}")
            yield features

    with progress(f"Reading {table}") as show:
        write_table(pieces(), output, format=to)
    say(f"Wrote {counted(done, 'row')} of {counted(loaded.program.width, 'feature')} to {output}.")
    if unseen.counts:
        worst = ", ".join(f"{count:,} in {quote(name)}" for name, count in unseen.counts.most_common(5))
        say(f"{counted(unseen.counts.total(), 'value')} of categories that training did not have: {worst}.")
    if not reasons:
        _remove_stale(rejected)
        return
    row, step, column, value, reason = reasons[0].row(0)
    first = f"{step}: column {quote(column)} {reason} ({'missing' if value is None else quote(value)} in row {row})"
    if rejected:
        write_table(reasons, rejected)
    where = f"The reasons are in {rejected}" if rejected else "Save the reasons with --rejected FILE"
    say(f"{counted(sum(map(len, reasons)), 'row')} rejected, with empty features. {where}. First: {first}.")
    raise typer.Exit(REJECTED_STATUS)


def expected_kinds(program: Program) -> dict[str, str]:
    """How to read each column of a file, by the trained contract. One read as two kinds stays text."""
    kinds = dict.fromkeys([*program.ids, *([program.target] if program.target else [])], "any")
    for field in program.contract:
        kinds[field.name] = (
            "category" if field.name in kinds else "any" if field.kind == "bytes" else field.kind
        )
    return kinds


def _remove_stale(path: str | None) -> None:
    """The reasons of an earlier run would now mislead. Any other file of that name is left alone."""
    if path and Path(path).is_file():
        with open(path, "rb") as file:
            ours = file.readline(100).strip() == _HEADER
        if ours:
            Path(path).unlink()
