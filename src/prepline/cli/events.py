"""The option that gives event tables: --events NAME=PATH."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from prepline.preprocessor import Preprocessor

EventFiles = Annotated[
    list[str] | None,
    typer.Option("--events", metavar="NAME=PATH", help="An event table: a file, folder or glob. Repeatable."),
]


def event_paths(given: list[str] | None) -> dict[str, list[str]]:
    """The files of each event table. A name that is repeated has several."""
    paths: dict[str, list[str]] = {}
    for each in given or ():
        name, _, path = each.partition("=")
        if not name or path in ("", "-"):
            raise typer.BadParameter("Give a name and a path, as in --events orders=orders.parquet")
        paths.setdefault(name, []).append(path)
    return paths


def event_inputs(given: list[str] | None) -> list[str]:
    """All those files, which no output may overwrite."""
    return [path for own in event_paths(given).values() for path in own]


def load_bound(path: str, given: list[str] | None) -> Preprocessor:
    """A saved preprocessor, bound to the events that were given."""
    from prepline.preprocessor import load

    return load(path).bind(event_paths(given)) if given else load(path)
