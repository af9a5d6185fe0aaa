"""`prepline apply` and `prepline predict`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from prepline.cli import rejections
from prepline.cli.console import progress, say
from prepline.cli.events import EventFiles, event_inputs, load_bound
from prepline.cli.outputs import check_outputs, shown, staged
from prepline.cli.reading import reads_tables, with_layouts
from prepline.errors import counted, listed, quote

if TYPE_CHECKING:
    import polars as pl

REJECTED_STATUS = 3
_Prep = Annotated[str, typer.Argument(help="A .prep file.")]
_Tables = Annotated[
    list[str] | None,
    typer.Argument(help="The new rows, as files, folders or globs. Default: standard input."),
]
_Output = Annotated[
    str, typer.Option("--output", "-o", help='The file to write, or "-" for standard output.')
]
_Format = Annotated[
    Literal["csv", "tsv", "parquet", "arrow", "json", "jsonl"] | None,
    typer.Option(help="The output's format, if its name does not say."),
]
_Rejected = Annotated[
    str | None, typer.Option(help="Where the reasons go. Default: NAME.rejected.csv, beside the output.")
]


@reads_tables
def apply(
    prep: _Prep,
    tables: _Tables = None,
    output: _Output = "-",
    to: _Format = None,
    rejected: _Rejected = None,
    events: EventFiles = None,
    reading: Any = None,
) -> None:
    """Turn new rows into features.

    A rejected row stays in place with empty features, its reason goes to a file, and the exit status is 3.
    """
    _run(prep, tables, output, to, rejected, events, reading, predicting=False)


@reads_tables
def predict(
    prep: _Prep,
    tables: _Tables = None,
    output: _Output = "-",
    to: _Format = None,
    rejected: _Rejected = None,
    events: EventFiles = None,
    reading: Any = None,
) -> None:
    """Turn new rows into predictions, with a .prep file that holds a model.

    A rejected row gets the fallback or stays empty, its reason goes to a file, and the exit status is 3.
    """
    _run(prep, tables, output, to, rejected, events, reading, predicting=True)


def _run(
    prep: str,
    tables: list[str] | None,
    output: str,
    to: Any,
    rejected: str | None,
    events: EventFiles,
    reading: Any,
    predicting: bool,
) -> None:
    import numpy as np
    import polars as pl

    from prepline.predictors.predictions import Predictions
    from prepline.runtime.batch.unseen import Unseen
    from prepline.tables.files import read_pieces
    from prepline.tables.files.write import output_format

    tables = tables or ["-"]
    if rejected is None and output != "-":
        rejected = rejections.default_path(output)
    output_format(output, to)
    check_outputs([prep, *tables, *event_inputs(events)], [output], [rejected])
    loaded = load_bound(prep, events)
    predictions = Predictions(loaded.program) if predicting else None
    applier, unseen = loaded.applier, Unseen(loaded.program)
    reading = with_layouts(reading, loaded)
    parts: list[Path] = []  # Every row may be rejected, so the reasons wait on disk.
    done = refused = 0

    def pieces(scratch: str) -> Iterator[pl.DataFrame]:
        nonlocal done, refused
        size = max(1, min(250_000, 50_000_000 // loaded.program.width))
        for piece in _read_ahead(read_pieces(tables, reading, kinds=applier.kinds, rows=size)):
            if not done and reading.layouts and reading.header == 0 and reading.names is None:
                say(f"Took the columns to be, in order: {listed(piece.columns, 30)}.")
            batch = applier.batch(piece)
            features, failed = applier.table(batch, "null")
            if failed.any():
                reasons = applier.reasons(batch, np.flatnonzero(failed))
                parts.append(Path(scratch, str(len(parts))))
                reasons.with_columns(pl.col("row") + done).write_parquet(parts[-1])
                refused += reasons.height
            unseen.add(batch, ~failed)
            done += piece.height
            show(f"Applied to {counted(done, 'row')}")
            yield predictions.finished(features, fill=True) if predictions else features

    with TemporaryDirectory(prefix="prepline-") as scratch, ExitStack() as written:
        with progress(f"Reading {tables[0]}") as show:
            written.enter_context(staged(pieces(scratch), output, to))
        earliest = pl.read_parquet(parts[0], glob=False).row(0) if parts else None
        if parts and rejected:
            label = pl.lit(rejections.output_label(rejected, output))
            reasons = (pl.read_parquet(part, glob=False).with_columns(output=label) for part in parts)
            written.enter_context(staged(reasons, rejected))
    made = "predictions" if predicting else counted(loaded.program.width, "feature")
    say(f"Wrote {counted(done, 'row')} of {made} to {shown(output)}.")
    if news := unseen.message():
        say(news)
    if earliest is None:
        if rejected and rejections.explains(rejected, output):
            os.remove(
                os.path.expanduser(rejected)
            )  # They are those of an earlier run, and would now mislead.
        return
    row, step, column, value, reason = earliest
    first = f"{step}: column {quote(column)} {reason} ({'missing' if value is None else quote(value)} in row {row})"
    where = f"The reasons are in {rejected}" if rejected else "Save the reasons with --rejected FILE"
    left = (
        "empty features"
        if not predictions
        else "no prediction"
        if predictions.model.fallback is None
        else "the fallback"
    )
    say(f"{counted(refused, 'row')} rejected, with {left}. {where}. First: {first}.")
    raise typer.Exit(REJECTED_STATUS)


def _read_ahead(pieces: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The same pieces, each read in a second thread while the one before is applied."""
    from concurrent.futures import ThreadPoolExecutor

    # The first may wait on a pipe for any length of time, and only this thread can be interrupted.
    piece: pl.DataFrame | None = next(pieces)
    with ThreadPoolExecutor(1, "prepline-reader") as pool:
        while piece is not None:
            following = pool.submit(next, pieces, None)
            yield piece
            piece = following.result()
