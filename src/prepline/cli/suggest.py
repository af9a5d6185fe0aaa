"""`prepline suggest`."""

from __future__ import annotations

from typing import Annotated, Any

import typer

from prepline.cli.console import progress, say
from prepline.cli.options import Effort, Ids, Loss, Model, Portable, PortableTo, Tables, Target
from prepline.cli.outputs import check_outputs
from prepline.cli.reading import reads_tables
from prepline.cli.roles import Gap, Groups, Time, Weight, given_roles, role_kinds
from prepline.errors import counted


@reads_tables
def suggest(
    tables: Tables,
    target: Target = None,
    ids: Ids = None,
    groups: Groups = None,
    time: Time = None,
    gap: Gap = None,
    weight: Weight = None,
    model: Model = "linear",
    loss: Loss = None,
    effort: Effort = 1.0,
    portable: Portable = False,
    portable_to: PortableTo = None,
    output: Annotated[
        str, typer.Option("--output", "-o", help='The recipe, or "-" for standard output.')
    ] = "-",
    reading: Any = None,
) -> None:
    """Write the recipe that `fit` would choose, as TOML to edit, with the reason for each step."""
    from prepline.automatic import auto
    from prepline.fitting import recipe_file
    from prepline.fitting.recipe import Recipe
    from prepline.fitting.sources.opening import open_table

    check_outputs(tables, [output])
    named = Recipe(target=target, ids=ids or (), **given_roles(groups, time, gap, weight))
    with progress(f"Reading {tables[0]}") as show:
        opened = open_table(tables, reading, role_kinds(named))
        show("Choosing a recipe")
        recipe = auto(
            opened,
            target,
            model=model,
            loss=loss,
            effort=effort,
            progress=show,
            portable=portable_to or portable,
            **named.roles.given(),
        )
    if output == "-":
        typer.echo(recipe_file.dumps(recipe.changed()), nl=False)
    else:
        recipe.save(output)
        say(f"Wrote {counted(len(recipe.steps), 'step')} to {output}.")
