"""`prepline suggest`."""

from __future__ import annotations

from typing import Annotated, Any

import typer

from prepline.cli.console import progress, say
from prepline.cli.events import EventFiles, event_inputs, event_paths
from prepline.cli.options import Effort, Ids, Loss, Model, Portable, PortableTo, Tables, Target
from prepline.cli.outputs import check_outputs
from prepline.cli.reading import reads_tables
from prepline.cli.roles import Gap, Groups, Time, Weight, role_kinds, starting_recipe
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
    recipe: Annotated[
        str | None,
        typer.Option(help="A TOML recipe whose target, roles and events are kept, but not its steps."),
    ] = None,
    events: EventFiles = None,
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
    from prepline.fitting.sources.opening import open_table

    check_outputs([*tables, *event_inputs(events), recipe], [output])
    named = starting_recipe(recipe, target, ids, groups, time, gap, weight).with_events(event_paths(events))
    with progress(f"Reading {tables[0]}") as show:
        opened = open_table(tables, reading, role_kinds(named))
        show("Choosing a recipe")
        chosen = auto(
            opened,
            named.target,
            events=named.events,
            model=model,
            loss=loss,
            effort=effort,
            progress=show,
            portable=portable_to or portable,
            **named.roles.given(),
        )
    if output == "-":
        typer.echo(recipe_file.dumps(chosen.changed()), nl=False)
    else:
        chosen.save(output)
        say(f"Wrote {counted(len(chosen.steps), 'step')} to {output}.")
