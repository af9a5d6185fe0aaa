"""`prepline describe`."""

from __future__ import annotations

from typing import Annotated

import typer

from prepline.cli.console import printable


def describe(
    prep: Annotated[str, typer.Argument(help="A .prep file.")],
    everything: Annotated[bool, typer.Option("--all", help="List every column.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON.")] = False,
) -> None:
    """Show what each step learned and noticed, and which inputs make each feature."""
    import msgspec

    from prepline.preprocessor import load

    description = load(prep).describe()
    if as_json:
        typer.echo(msgspec.json.format(msgspec.json.encode(description.to_dict())).decode())
    else:
        typer.echo(printable(description.text(None) if everything else description.text()))
