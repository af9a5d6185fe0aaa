"""Recipes and preprocessors as a notebook shows them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from prepline.program import Program
from prepline.report.dictionary import entries
from prepline.report.rendering import render

if TYPE_CHECKING:
    from prepline.fitting.recipe import Recipe
    from prepline.preprocessor import Preprocessor
    from prepline.steps.base import Step


def recipe_html(recipe: Recipe) -> str:
    """The steps in the order in which they run, with their parameters."""
    named, count = list(recipe.named_steps.items()), len(recipe.steps)
    rows = [
        (f"{prefix}{number}", name, type(step).__name__, _parameters(step), step.why)
        for prefix, part in (("target ", named[count:]), ("", named[:count]))
        for number, (name, step) in enumerate(part, 1)
    ]
    return render("recipe.html", recipe=recipe, rows=rows)


def _parameters(step: Step) -> str:
    return repr(step.replace(why=None, name=None)).partition("(")[2][:-1]


def preprocessor_html(prep: Preprocessor) -> str:
    """What each step learned, and which inputs make each feature."""
    return program_html(prep.program)


def program_html(program: Program) -> str:
    """The same, for a program."""
    return render("preprocessor.html", program=program, entries=entries(program))
