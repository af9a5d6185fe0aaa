"""`prepline compare` and `prepline ablate`."""

from __future__ import annotations

from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from prepline.cli.console import progress
from prepline.cli.events import EventFiles, event_inputs, event_paths
from prepline.cli.options import AsJson, Html, Seed, Tables, Target
from prepline.cli.outputs import check_outputs
from prepline.cli.reading import read_pair, reads_tables
from prepline.cli.results import show
from prepline.cli.roles import Gap, Groups, Time, Weight, given_roles

Models = Annotated[list[str] | None, typer.Option("--model", help="forest, neighbors or lasso. Repeatable.")]
Holdout = Annotated[
    list[str] | None, typer.Option(help="Score on this table, and do not cross-validate. Repeatable.")
]
Scoring = Annotated[
    list[str] | None, typer.Option(help="A scikit-learn scorer, such as roc_auc. Repeatable.")
]
Folds = Annotated[int, typer.Option(min=2, help="The number of folds.")]
Repeats = Annotated[int, typer.Option(min=1, help="How many times the folds are drawn.")]


@reads_tables
def compare(
    table: Annotated[
        str, typer.Argument(help='One table, as files, folders or globs, or "-" for standard input.')
    ],
    recipes: Annotated[list[str], typer.Argument(help='TOML recipes, or "auto". The first is the control.')],
    target: Target = None,
    task: Annotated[
        Literal["classification", "regression"] | None, typer.Option(help="By default the target tells.")
    ] = None,
    models: Models = None,
    holdout: Holdout = None,
    folds: Folds = 5,
    repeats: Repeats = 2,
    groups: Groups = None,
    time: Time = None,
    gap: Gap = None,
    weight: Weight = None,
    events: EventFiles = None,
    scoring: Scoring = None,
    test: Annotated[
        Literal["paired", "student", "rank-sum"], typer.Option(help="The last two are unpaired.")
    ] = "paired",
    seed: Seed = 0,
    as_json: AsJson = False,
    html: Html = None,
    reading: Any = None,
) -> None:
    """Test whether recipes predict better than a control."""
    from prepline.evaluation import comparison
    from prepline.fitting.recipe import Recipe

    # A shell turns a glob into several arguments, so the recipes may start with more of the table.
    more = list(takewhile(_is_table, recipes))
    tables, recipes = [table, *more], recipes[len(more) :]
    if len(set(recipes)) < max(len(recipes), 2):
        raise typer.BadParameter("Give two or more different recipes, as in: raw.toml auto")
    check_outputs([*tables, *(holdout or ()), *recipes, *event_inputs(events)], [html])
    stems = [Path(path).stem for path in recipes]
    names = stems if len(set(stems)) == len(stems) else recipes
    entrants = {n: p if p == "auto" else Recipe.load(p) for n, p in zip(names, recipes, strict=True)}
    roles = given_roles(
        groups, time, gap, weight, *(one for one in entrants.values() if isinstance(one, Recipe))
    )
    with progress(f"Reading {tables[0]}") as doing:
        train, held = _read(tables, holdout, reading)
        result = comparison.compare(
            entrants, train, models, target=target, task=task, holdout=held, folds=folds, repeats=repeats,
            scoring=scoring, test=test, seed=seed, progress=doing, events=event_paths(events), **roles,
        )  # fmt: skip
    show(result, repr(result), as_json, html)


@reads_tables
def ablate(
    tables: Tables,
    recipe: Annotated[str, typer.Argument(help="A TOML recipe.")],
    target: Target = None,
    models: Models = None,
    holdout: Holdout = None,
    folds: Folds = 5,
    repeats: Repeats = 2,
    groups: Groups = None,
    time: Time = None,
    gap: Gap = None,
    weight: Weight = None,
    events: EventFiles = None,
    scoring: Scoring = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    html: Html = None,
    reading: Any = None,
) -> None:
    """Show what each step of a recipe adds or costs."""
    from prepline.evaluation import ablation
    from prepline.fitting.recipe import Recipe

    check_outputs([*tables, *(holdout or ()), recipe, *event_inputs(events)], [html])
    loaded = Recipe.load(recipe)
    roles = given_roles(groups, time, gap, weight, loaded)
    with progress(f"Reading {tables[0]}") as doing:
        train, held = _read(tables, holdout, reading)
        result = ablation.ablate(
            loaded.replace(target=target or loaded.target), train, models or "lasso", holdout=held,
            folds=folds, repeats=repeats, scoring=scoring, seed=seed, progress=doing,
            events=event_paths(events), **roles,
        )  # fmt: skip
    show(result, repr(result), as_json, html)


def _is_table(path: str) -> bool:
    from prepline.tables.files.options import FORMATS

    suffixes = Path(path.lower()).suffixes[-2:]
    return (
        path != "auto"
        and ".toml" not in suffixes
        and (Path(path).is_dir() or any(map(FORMATS.get, suffixes)))
    )


def _read(tables: Any, holdout: Any, reading: Any) -> tuple[Any, Any]:
    from prepline.tables.files import read_table

    return read_pair(tables, holdout, reading) if holdout else (read_table(tables, reading), None)
