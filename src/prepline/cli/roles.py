"""The options that say how rows relate to one another: --group, --time, --gap and --weight."""

from __future__ import annotations

from collections import ChainMap
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from prepline.fitting.recipe import Recipe

Groups = Annotated[
    list[str] | None, typer.Option("--group", help="A column whose equal rows stay together. Repeatable.")
]
Time = Annotated[str | None, typer.Option(help="The column that says when each prediction is made.")]
Gap = Annotated[
    str | None,
    typer.Option(help="How much later a target is known: such as 30d, or a number for numeric times."),
]
Weight = Annotated[str | None, typer.Option(help="The column that says how many rows each row stands for.")]


def given_roles(
    groups: list[str] | None, time: str | None, gap: str | None, weight: str | None, *recipes: Recipe
) -> dict[str, Any]:
    """The options that were given, as the library's keyword arguments, checked beside the recipes' own roles."""
    from prepline.fitting.roles import Roles

    given: dict[str, Any] = {"groups": groups, "time": time, "gap": gap, "weights": weight}
    with suppress(ValueError):
        given["gap"] = float(gap or "")
    given = {name: value for name, value in given.items() if value is not None}
    Roles(**ChainMap(given, *(recipe.roles.given() for recipe in recipes)))
    return given


def starting_recipe(
    path: str | None,
    target: str | None,
    ids: list[str] | None,
    groups: Groups,
    time: Time,
    gap: Gap,
    weight: Weight,
) -> Recipe:
    """A file's recipe, or an empty one, with the options that were given."""
    from prepline.fitting.recipe import Recipe

    recipe = Recipe.load(path) if path else Recipe()
    given = given_roles(groups, time, gap, weight, recipe)
    return recipe.replace(target=target or recipe.target, ids=ids or recipe.ids, **given)


def role_kinds(recipe: Recipe) -> dict[str, str]:
    """How to read the columns that have a role. Ids and groups stay the text in the file."""
    named = filter(None, [recipe.target, recipe.time, recipe.weights])
    return dict.fromkeys(named, "any") | dict.fromkeys([*recipe.ids, *recipe.groups], "id")
