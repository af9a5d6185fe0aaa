"""The parameters of a recipe, which are all that a fit needs of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

from prepline.fitting.roles import Roles
from prepline.steps.base import Step
from prepline.steps.history.events import Events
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
    events: Mapping[str, Events] | None = field(default=None, hash=False)

    @property
    def roles(self) -> Roles:
        """Its ids, groups, time, gap and weights as one value."""
        return Roles(ids=self.ids, groups=self.groups, time=self.time, weights=self.weights, gap=self.gap)

    @property
    def named_steps(self) -> dict[str, Step]:
        """The steps, then the target steps, by name. Those without one are called `impute`, `impute_2`…"""
        every = (*self.steps, *self.target_steps)
        named: dict[str, Step] = {}
        for place, step in enumerate(every):
            stem = ("target_" if place >= len(self.steps) else "") + type(step).__name__.lower()
            name, copy = step.name or stem, 1
            while not step.name and (name in named or any(other.name == name for other in every)):
                copy += 1
                name = f"{stem}_{copy}"
            named[name] = step
        return named
