"""`prepline apply`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from prepline.cli.console import progress, say
from prepline.cli.overwriting import refuse_overwrite
from prepline.cli.reading import reads_tables, with_layouts
from prepline.errors import PreplineError, counted, listed, quote

REJECTED_STATUS = 3
_REASONS = ["row", "step", "column", "value", "reason"]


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
    from prepline.runtime.batch.unseen import Unseen
    from prepline.runtime.contract.respelling import Respeller
    from prepline.tables.files import read_pieces, write_table

    if rejected is None and output != "-":
        rejected = os.path.splitext(output.removesuffix(".gz"))[0] + ".rejected.csv"
    refuse_overwrite([output, rejected], [prep, table])
    loaded = load(prep)
    applier, unseen, respelled = loaded.applier, Unseen(loaded.program), Respeller(loaded.program)
    reading = with_layouts(reading, loaded)
    parts: list[Path] = []  # Every row may be rejected, so the reasons wait on disk.
    done = refused = 0

    def pieces(scratch: str) -> Iterator[pl.DataFrame]:
        nonlocal done, refused
        size = max(1, min(250_000, 50_000_000 // loaded.program.width))
        for piece in read_pieces(table, reading, kinds=applier.kinds, rows=size):
            if not done and reading.layouts and reading.header == 0 and reading.names is None:
                say(f"Took the columns to be, in order: {listed(piece.columns, 30)}.")
            batch = applier.batch(respelled(piece))
            features, failed = applier.table(batch, "null")
            if failed.any():
                reasons = applier.reasons(batch, np.flatnonzero(failed))
                parts.append(Path(scratch, str(len(parts))))
                reasons.with_columns(pl.col("row") + done).write_parquet(parts[-1])
                refused += reasons.height
            unseen.add(batch, ~failed)
            done += piece.height
            show(f"Applied to {counted(done, 'row')}")
            yield features

    with TemporaryDirectory(prefix="prepline-") as scratch, progress(f"Reading {table}") as show:
        write_table(pieces(scratch), output, format=to)
        earliest = pl.read_parquet(parts[0], glob=False).row(0) if parts else None
        if parts and rejected:
            write_table((pl.read_parquet(part, glob=False) for part in parts), rejected)
    say(f"Wrote {counted(done, 'row')} of {counted(loaded.program.width, 'feature')} to {output}.")
    if unseen.counts:
        worst = ", ".join(f"{count:,} in {quote(name)}" for name, count in unseen.counts.most_common(5))
        say(f"{counted(unseen.counts.total(), 'value')} of categories that training did not have: {worst}.")
    if earliest is None:
        _remove_stale(rejected)
        return
    row, step, column, value, reason = earliest
    first = f"{step}: column {quote(column)} {reason} ({'missing' if value is None else quote(value)} in row {row})"
    where = f"The reasons are in {rejected}" if rejected else "Save the reasons with --rejected FILE"
    say(f"{counted(refused, 'row')} rejected, with empty features. {where}. First: {first}.")
    raise typer.Exit(REJECTED_STATUS)


def _remove_stale(path: str | None) -> None:
    """The reasons of an earlier run would now mislead. Any other file of that name is left alone."""
    from prepline.tables.files import read_pieces

    if path and path != "-" and (file := Path(os.path.expanduser(path))).is_file():
        with suppress(PreplineError, OSError):
            if next(read_pieces(file)).columns == _REASONS:
                file.unlink()
