"""`prepline fit`."""

from __future__ import annotations

from typing import Annotated, Any

import typer

from prepline.cli.console import progress, say
from prepline.cli.paths import reads_tables, refuse_overwrite
from prepline.errors import counted


@reads_tables
def fit(
    table: Annotated[str, typer.Argument(help='The training table, or "-" for standard input.')],
    output: Annotated[str, typer.Option("--output", "-o", help="The .prep file to write.")],
    target: Annotated[str | None, typer.Option(help="The column to predict.")] = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", help="A column that names rows. Repeatable.")
    ] = None,
    recipe: Annotated[str | None, typer.Option(help="A TOML recipe. Without one, prepline chooses.")] = None,
    model: Annotated[
        str, typer.Option(help="What to choose for: linear, neighbors, tree or neural.")
    ] = "linear",
    adjusted: Annotated[str | None, typer.Option(help="Also write the table to train on.")] = None,
    reading: Any = None,
) -> None:
    """Fit a recipe on a table, and save the preprocessor."""
    from prepline.analysis.automatic import auto
    from prepline.fitting.adjusted import Adjusted
    from prepline.fitting.fit import Fit
    from prepline.fitting.recipe import Recipe
    from prepline.preprocessor import Preprocessor
    from prepline.tables.files import read_table, write_table

    refuse_overwrite([output, adjusted], [table, recipe])
    chosen = Recipe.load(recipe) if recipe else Recipe()
    chosen = chosen.replace(target=target or chosen.target, ids=ids or chosen.ids)
    with progress(f"Reading {table}") as show:
        named = [*chosen.ids, *([chosen.target] if chosen.target else [])]
        frame = read_table(table, reading, kinds=dict.fromkeys(named, "any"))
        if not recipe:
            show("Choosing a recipe")
            chosen = auto(frame, target=chosen.target, ids=chosen.ids, model=model)
        fitted = Fit(*chosen.bound(frame, None), progress=lambda label: show(f"Fitting {label}"))
        if adjusted:
            show(f"Writing {adjusted}")
            write_table(Adjusted(fitted).table(), adjusted)
        prep = Preprocessor(fitted.program)
        prep.save(output)
    say(
        f"Fitted on {counted(fitted.program.facts['rows'], 'row')}: {counted(len(prep.inputs), 'input')} "
        f"make {counted(prep.program.width, 'feature')}. Saved {output}."
    )
