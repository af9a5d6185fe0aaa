"""`prepline fit`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Annotated, Any

import typer

from prepline.cli.console import progress, say
from prepline.cli.overwriting import refuse_overwrite
from prepline.cli.reading import reads_tables
from prepline.cli.suggest import Model, Portable
from prepline.errors import counted


@reads_tables
def fit(
    tables: Annotated[
        list[str],
        typer.Argument(help='The training table, in one file or several, or "-" for standard input.'),
    ],
    output: Annotated[str, typer.Option("--output", "-o", help="The .prep file to write.")],
    target: Annotated[str | None, typer.Option(help="The column to predict.")] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", help="A column that names rows. Repeatable.")
    ] = None,
    recipe: Annotated[str | None, typer.Option(help="A TOML recipe. Without one, prepline chooses.")] = None,
    model: Model = "linear",
    portable: Portable = False,
    adjusted: Annotated[str | None, typer.Option(help="Also write the table to train on.")] = None,
    in_memory: Annotated[
        bool, typer.Option("--in-memory", help="Read a large table whole, and do not stream it.")
    ] = False,
    reading: Any = None,
) -> None:
    """Fit a recipe on a table, and save the preprocessor."""
    from prepline.automatic import auto
    from prepline.fitting.adjusted import Adjusted
    from prepline.fitting.fit import Fit
    from prepline.fitting.recipe import Recipe
    from prepline.fitting.sources.opening import open_table
    from prepline.preprocessor import Preprocessor
    from prepline.tables.files import write_table

    refuse_overwrite([output, adjusted], [*tables, recipe])
    chosen = Recipe.load(recipe) if recipe else Recipe()
    chosen = chosen.replace(target=target or chosen.target, ids=ids or chosen.ids)
    with progress(f"Reading {tables[0]}") as show:
        named = [*chosen.ids, *([chosen.target] if chosen.target else [])]
        table = open_table(tables, reading, dict.fromkeys(named, "any"), in_memory)
        if not recipe:
            show("Choosing a recipe")
            chosen = auto(table, target=chosen.target, ids=chosen.ids, model=model, portable=portable)
        fitted = Fit(*chosen.bound(table, None), progress=lambda label: show(f"Fitting {label}"))
        if adjusted:
            write_table(_shown(Adjusted(fitted).table(), adjusted, show), adjusted)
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
