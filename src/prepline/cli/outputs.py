"""The files that a command writes: checked before work starts, and replaced only when all are complete."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from prepline.atomic import require_writable
from prepline.cli.console import say
from prepline.errors import PreplineError, counted


def check_outputs(
    inputs: Sequence[str | None], files: Sequence[str | None] = (), tables: Sequence[str | None] = ()
) -> None:
    """Refuse an output that cannot be written, or that is an input or another output under whatever name.

    Args:
        inputs: Paths, folders and globs.
        files: Outputs that may have any name.
        tables: Outputs whose extension must name a table format.
    """
    from prepline.tables.files import files_of
    from prepline.tables.files.write import output_format

    outputs = [path for path in (*files, *tables) if path is not None]
    if outputs.count("-") > 1:
        raise PreplineError("Only one output can go to standard output. Name a file for the other.")
    taken = [
        (path, "an input") for path in files_of([path for path in inputs if path and path != "-"] or "-")
    ]
    for output in [path for path in outputs if path != "-"]:
        for path, role in taken:
            if _same_file(path, output):
                raise PreplineError(f"{output} is {role} too. Choose another name for the output.")
        require_writable(output)
        taken.append((output, "another output"))
    for table in filter(None, tables):
        output_format(table)


def _same_file(one: str, other: str) -> bool:
    # A shell leaves the ~ in --output=~/a.csv, and reading and writing expand it.
    one, other = (os.path.realpath(os.path.expanduser(path)) for path in (one, other))
    return one == other or (os.path.exists(one) and os.path.exists(other) and os.path.samefile(one, other))


@contextmanager
def staged(table: Any, path: str, format: str | None = None, verbatim: str | None = None) -> Iterator[None]:
    """As `staged_table`, and tell the user if any cell was guarded."""
    from prepline.tables.files.write import staged_table

    with staged_table(table, path, format, verbatim) as guarded:
        yield
    if guarded:
        say(
            f"{counted(guarded, 'cell')} in {shown(path)} got a leading apostrophe, so that a spreadsheet "
            "does not run the text as a formula. prepline takes it off when it reads, and Parquet needs none."
        )


def shown(path: str) -> str:
    """What messages call an output."""
    return "standard output" if path == "-" else path
