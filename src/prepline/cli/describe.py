"""`prepline describe`."""

from __future__ import annotations

from typing import Annotated

import typer

from prepline.cli.console import printable
from prepline.cli.options import AsJson
from prepline.cli.results import echo_json


def describe(
    prep: Annotated[str, typer.Argument(help="A .prep file.")],
    everything: Annotated[bool, typer.Option("--all", help="List every column.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what each step learned and noticed, and which inputs make each feature."""
    from prepline.preprocessor import load

    description = load(prep).describe()
    if as_json:
        echo_json(description.to_dict())
    else:
        typer.echo(printable(description.text(None) if everything else description.text()))
