"""The parameters of a recipe, which are all that a fit needs of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from prepline.fitting.roles import Roles
from prepline.steps.base import Step
from prepline.steps.target import Task


@dataclass(frozen=True, repr=False)
class Specification:
    """Steps, and the roles of the columns. `Recipe` documents and checks them."""

    steps: Sequence[Step] = ()
    _: KW_ONLY
    target: str | None = None
    ids: Sequence[str] = ()
    groups: Sequence[str] = ()
    time: str | None = None
    gap: str | float | None = None
    weights: str | None = None
    seed: int = 0
    target_steps: Sequence[Step] = ()
    optional: Sequence[str] = ()
    task: Task | None = None

    @property
    def roles(self) -> Roles:
        """Its ids, groups, time, gap and weights as one value."""
        return Roles(ids=self.ids, groups=self.groups, time=self.time, weights=self.weights, gap=self.gap)
