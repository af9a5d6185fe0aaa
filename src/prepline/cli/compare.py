"""`prepline compare` and `prepline ablate`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from prepline.cli.console import progress
from prepline.cli.overwriting import refuse_overwrite
from prepline.cli.reading import read_pair, reads_tables
from prepline.cli.results import AsJson, Groups, Html, Seed, show

Table = Annotated[str, typer.Argument(help='The rows, with their target, or "-" for standard input.')]
Target = Annotated[str | None, typer.Option(help="The column to predict, if no recipe names it.")]
Models = Annotated[list[str] | None, typer.Option("--model", help="forest, neighbors or lasso. Repeatable.")]
Holdout = Annotated[str | None, typer.Option(help="Score on this table, and do not cross-validate.")]
Folds = Annotated[int, typer.Option(help="The number of folds.")]
Repeats = Annotated[int, typer.Option(help="How many times the folds are drawn.")]


@reads_tables
def compare(
    table: Table,
    recipes: Annotated[list[str], typer.Argument(help='TOML recipes, or "auto". The first is the control.')],
    target: Target = None,
    task: Annotated[str | None, typer.Option(help="classification or regression.")] = None,
    models: Models = None,
    holdout: Holdout = None,
    folds: Folds = 5,
    repeats: Repeats = 2,
    groups: Groups = None,
    test: Annotated[str, typer.Option(help="paired, or the unpaired student or rank-sum.")] = "paired",
    seed: Seed = 0,
    as_json: AsJson = False,
    html: Html = None,
    reading: Any = None,
) -> None:
    """Test whether recipes predict better than a control."""
    from prepline.evaluation import comparison
    from prepline.fitting.recipe import Recipe

    if len(set(recipes)) < max(len(recipes), 2):
        raise typer.BadParameter("Give two or more different recipes, as in: raw.toml auto")
    refuse_overwrite([html], [table, holdout, *recipes])
    stems = [Path(path).stem for path in recipes]
    names = stems if len(set(stems)) == len(stems) else recipes
    entrants = {n: p if p == "auto" else Recipe.load(p) for n, p in zip(names, recipes, strict=True)}
    with progress(f"Reading {table}") as doing:
        train, held = _read(table, holdout, reading)
        result = comparison.compare(
            entrants, train, models, target=target, task=task, holdout=held, folds=folds, repeats=repeats,  # type: ignore[arg-type]
            groups=groups, test=test, seed=seed, progress=doing,  # type: ignore[arg-type]
        )  # fmt: skip
    show(result, repr(result), as_json, html)


@reads_tables
def ablate(
    table: Table,
    recipe: Annotated[str, typer.Argument(help="A TOML recipe.")],
    target: Target = None,
    models: Models = None,
    holdout: Holdout = None,
    folds: Folds = 5,
    repeats: Repeats = 2,
    groups: Groups = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    html: Html = None,
    reading: Any = None,
) -> None:
    """Show what each step of a recipe adds or costs."""
    from prepline.evaluation import ablation
    from prepline.fitting.recipe import Recipe

    refuse_overwrite([html], [table, holdout, recipe])
    loaded = Recipe.load(recipe)
    with progress(f"Reading {table}") as doing:
        train, held = _read(table, holdout, reading)
        result = ablation.ablate(
            loaded.replace(target=target or loaded.target), train, models or "lasso", holdout=held,
            folds=folds, repeats=repeats, groups=groups, seed=seed, progress=doing,
        )  # fmt: skip
    show(result, repr(result), as_json, html)


def _read(table: str, holdout: str | None, reading: Any) -> tuple[Any, Any]:
    from prepline.tables.files import read_table

    return read_pair(table, holdout, reading) if holdout else (read_table(table, reading), None)
