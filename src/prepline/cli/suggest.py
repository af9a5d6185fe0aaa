"""`prepline suggest`."""

from __future__ import annotations

from typing import Annotated, Any

import typer

from prepline.cli.console import progress, say
from prepline.cli.overwriting import refuse_overwrite
from prepline.cli.reading import reads_tables
from prepline.errors import counted

Model = Annotated[str, typer.Option(help="What to choose for: linear, neighbors, tree or neural.")]
Portable = Annotated[bool, typer.Option("--portable", help="Choose only steps that export everywhere.")]


@reads_tables
def suggest(
    table: Annotated[str, typer.Argument(help='The training table, or "-" for standard input.')],
    target: Annotated[str | None, typer.Option(help="The column to predict.")] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", help="A column that names rows. Repeatable.")
    ] = None,
    model: Model = "linear",
    portable: Portable = False,
    output: Annotated[
        str, typer.Option("--output", "-o", help='The recipe, or "-" for standard output.')
    ] = "-",
    reading: Any = None,
) -> None:
    """Write the recipe that `fit` would choose, as TOML to edit, with the reason for each step."""
    from prepline.automatic import auto
    from prepline.fitting import recipe_file
    from prepline.fitting.sources.opening import open_table

    refuse_overwrite([output], [table])
    with progress(f"Reading {table}") as show:
        opened = open_table(
            table, reading, dict.fromkeys([*(ids or ()), *([target] if target else [])], "any")
        )
        show("Choosing a recipe")
        recipe = auto(opened, target, ids or (), model, portable=portable)
    if output == "-":
        typer.echo(recipe_file.dumps(recipe.changed()), nl=False)
    else:
        recipe.save(output)
        say(f"Wrote {counted(len(recipe.steps), 'step')} to {output}.")
