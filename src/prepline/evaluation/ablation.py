"""Measure what each step of a recipe adds or costs."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from prepline.errors import PreplineError, counted, quote
from prepline.evaluation.comparison import Comparison
from prepline.evaluation.scoring import Scores
from prepline.evaluation.trial import Trial
from prepline.fitting.recipe import Recipe

_WHOLE = "whole recipe"


@dataclass(frozen=True, eq=False, repr=False)
class Ablation(Comparison):
    """What each step adds. It is a `Comparison` whose `gains` has `step`, `with` and `without` columns.

    Attributes:
        needed: The steps without which the recipe or model fails, each with the error.
    """

    needed: dict[str, str]

    headings: ClassVar[tuple[str, str, str]] = ("step", "with", "without")

    def headline(self) -> str:
        """What was measured, and how."""
        return f"What each step adds to the others, on {counted(self.rows, 'row')}: {self.method}."

    def remarks(self) -> list[str]:
        """What a reader must know besides the table."""
        needed = [f"{quote(step)} cannot be left out: {why}" for step, why in self.needed.items()]
        return [*needed, *super().remarks()]


def ablate(
    recipe: Recipe,
    table: Any,
    model: Any = "lasso",
    *,
    holdout: Any = None,
    folds: int = 5,
    repeats: int = 2,
    cv: Any = None,
    groups: str | Sequence[str] | None = None,
    time: str | None = None,
    gap: str | float | dt.timedelta | None = None,
    weights: str | None = None,
    events: Mapping[str, Any] | None = None,
    scoring: Any = None,
    seed: int = 0,
    progress: Callable[[str], object] | None = None,
) -> Ablation:
    """Score a recipe against itself with each step left out in turn. Steps that define the target stay.

    Args:
        recipe: A recipe with a target.
        table: The rows to cross-validate on or, with `holdout`, to train on.
        model: As `models` in `compare`, whose other options also mean the same here.

    Examples:
        >>> x = np.random.default_rng(0).uniform(-3, 3, 200)
        >>> recipe = pp.Recipe([pp.Derive(square="x * x"), pp.Impute()], target="y")
        >>> pp.ablate(recipe, {"x": x, "y": x**2 + np.sin(50 * x)}).gains["step", "verdict"].rows()[:2]
        [('derive', 'better'), ('impute', 'unclear')]
    """
    try:
        if not isinstance(recipe, Recipe) or recipe.target is None:
            raise PreplineError("give a Recipe with a target.")
        steps = [
            name
            for place, (name, step) in enumerate(recipe.named_steps.items())
            if place < len(recipe.steps) or step.on_target != "define"
        ]
        if not steps:
            raise PreplineError("the recipe has no step to leave out.")
        without = {f"without {step}": _without(recipe, step) for step in steps}
        trial = Trial(
            {_WHOLE: recipe, **without}, table, model,
            holdout=holdout, folds=folds, repeats=repeats, cv=cv, scoring=scoring, seed=seed,
            roles={"groups": groups, "time": time, "gap": gap, "weights": weights}, events=events,
        )  # fmt: skip
        scores = Scores(trial, optional=without, progress=progress)
    except PreplineError as error:
        raise PreplineError(f"ablate: {error}") from error
    pairs = [(name.removeprefix("without "), _WHOLE, name) for name in scores.names[1:]]
    headings = dict(zip(Comparison.headings, Ablation.headings, strict=True))
    return Ablation(
        scores.gains(pairs).rename(headings),
        scores.gains(pairs, overall=True).rename(headings),
        **Comparison.facts(scores),
        needed={name.removeprefix("without "): why for name, why in scores.failed.items()},
    )


def _without(recipe: Recipe, name: str) -> Recipe:
    place, count = list(recipe.named_steps).index(name), len(recipe.steps)
    return recipe.replace(
        steps=[step for at, step in enumerate(recipe.steps) if at != place],
        target_steps=[step for at, step in enumerate(recipe.target_steps, count) if at != place],
    )
