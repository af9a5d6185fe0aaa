"""`prepline fit`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Annotated, Any

import typer

from prepline.cli.console import progress, say
from prepline.cli.events import EventFiles, event_inputs, event_paths
from prepline.cli.options import Effort, Ids, Loss, Model, Portable, PortableTo, Tables, Target
from prepline.cli.outputs import check_outputs, staged
from prepline.cli.reading import reads_tables
from prepline.cli.roles import Gap, Groups, Time, Weight, role_kinds, starting_recipe
from prepline.errors import PreplineError, counted


@reads_tables
def fit(
    tables: Tables,
    output: Annotated[str, typer.Option("--output", "-o", help="The .prep file to write.")],
    target: Target = None,
    ids: Ids = None,
    groups: Groups = None,
    time: Time = None,
    gap: Gap = None,
    weight: Weight = None,
    recipe: Annotated[str | None, typer.Option(help="A TOML recipe. Without one, prepline chooses.")] = None,
    events: EventFiles = None,
    model: Model = "linear",
    loss: Loss = None,
    effort: Effort = 1.0,
    portable: Portable = False,
    portable_to: PortableTo = None,
    adjusted: Annotated[str | None, typer.Option(help="Also write the table to train on.")] = None,
    in_memory: Annotated[
        bool, typer.Option("--in-memory", help="Read a large table whole, and do not stream it.")
    ] = False,
    like: Annotated[
        str | None, typer.Option(help="An earlier .prep file of this recipe, whose features are to be kept.")
    ] = None,
    baseline: Annotated[
        bool | None, typer.Option(help="Keep a baseline for drift. Default: up to 1,000 inputs.")
    ] = None,
    reading: Any = None,
) -> None:
    """Fit a recipe on a table, and save the preprocessor."""
    from prepline.automatic import auto
    from prepline.fitting.adjusted import Adjusted
    from prepline.fitting.fit import Fit
    from prepline.fitting.sources.opening import open_table
    from prepline.preprocessor import Preprocessor, load

    check_outputs([*tables, *event_inputs(events), recipe], [output], [adjusted])
    if like and not recipe:
        raise PreplineError(
            "--like needs the --recipe that it was fitted with. If prepline chose that recipe, "
            "`prepline suggest` on the earlier table writes it again."
        )
    earlier = load(like).program if like else None
    chosen = starting_recipe(recipe, target, ids, groups, time, gap, weight).with_events(event_paths(events))
    with progress(f"Reading {tables[0]}") as show, ExitStack() as written:
        table = open_table(tables, reading, role_kinds(chosen), in_memory)
        if not recipe:
            show("Choosing a recipe")
            chosen = auto(
                table,
                target=chosen.target,
                model=model,
                loss=loss,
                effort=effort,
                progress=show,
                portable=portable_to or portable,
                **chosen.roles.given(),
            )
        fitted = Fit(
            *chosen.bound(table, None),
            progress=lambda label: show(f"Fitting {label}"),
            like=earlier,
            baseline=baseline,
        )
        if adjusted:
            written.enter_context(staged(_shown(Adjusted(fitted).table(), adjusted, show), adjusted))
        prep = Preprocessor(fitted.program)
        prep.save(output)
    say(
        f"Fitted on {counted(fitted.program.facts['rows'], 'row')}: {counted(len(prep.inputs), 'input')} "
        f"make {counted(prep.program.width, 'feature')}. Saved {output}."
    )


def _shown(table: Any, name: str, show: Callable[[str], None]) -> Iterator[Any]:
    """The pieces of a lazy frame, with progress."""
    from prepline.fitting.sources.streamed import pieces_of

    done = 0
    for piece in pieces_of(table):
        show(f"Writing {name}: {counted(done := done + piece.height, 'row')}")
        yield piece
