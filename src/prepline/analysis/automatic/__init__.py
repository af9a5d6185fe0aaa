"""Choose a recipe for a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from prepline.fitting.recipe import Recipe
from prepline.program.kinds import SPELLINGS
from prepline.steps.encoding import OneHot
from prepline.steps.imputation import Impute
from prepline.steps.missing import MarkMissing
from prepline.steps.scaling import Standardize
from prepline.steps.selectors import categorical, indicators, numeric
from prepline.steps.target import Task


def auto(
    table: Any,
    target: str | None = None,
    ids: Sequence[str] = (),
    model: str = "linear",
    task: Task | None = None,
) -> Recipe:
    """A recipe that imputes and standardizes numbers, and one-hot encodes categories."""
    steps = [MarkMissing(categorical(), SPELLINGS), Impute(numeric() | indicators()), Standardize(), OneHot()]
    return Recipe(steps, target=target, ids=ids, task=task)
