"""Recipes and preprocessors as a notebook shows them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from prepline.program import Program
from prepline.report.dictionary import entries
from prepline.report.rendering import render
from prepline.steps.base import Step


class Plan(Protocol):
    """What a page needs of a recipe: its steps, followed by the target's, and its settings."""

    @property
    def steps(self) -> Sequence[Step]: ...
    @property
    def named_steps(self) -> Mapping[str, Step]: ...
    def changed(self) -> dict[str, Any]: ...


def recipe_html(recipe: Plan) -> str:
    """The steps in the order in which they run, with their parameters."""
    named, count = list(recipe.named_steps.items()), len(recipe.steps)
    rows = [
        (f"{prefix}{number}", name, type(step).__name__, _parameters(step), step.why)
        for prefix, part in (("target ", named[count:]), ("", named[:count]))
        for number, (name, step) in enumerate(part, 1)
    ]
    settings = {
        name: ", ".join(map(str, value)) if isinstance(value, tuple) else value
        for name, value in recipe.changed().items()
        if name not in ("steps", "target_steps")
    }
    return render("recipe.html", settings=settings, rows=rows)


def _parameters(step: Step) -> str:
    return repr(step.replace(why=None, name=None)).partition("(")[2][:-1]


def program_html(program: Program) -> str:
    """What each step learned, and which inputs make each feature."""
    return render("preprocessor.html", program=program, entries=entries(program))
