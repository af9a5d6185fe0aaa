"""The terms on which recipes are tried: the target, the roles, the models, and which rows are held out."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from prepline.automatic import auto
from prepline.errors import PreplineError, PreplineWarning, counted, near_miss, quote
from prepline.evaluation.design import Design
from prepline.evaluation.estimators import in_seconds
from prepline.evaluation.judges import named_models
from prepline.evaluation.scorers import named_scorers
from prepline.fitting.folds import row_weights, with_groups
from prepline.fitting.recipe import Recipe
from prepline.fitting.roles import Roles
from prepline.steps.base import Step
from prepline.steps.history.events import Events, completed
from prepline.steps.target import MAX_CLASSES, Task
from prepline.tables.frame import Frame, as_frame, take_rows
from prepline.tables.measurements import labels

Entrant = Recipe | str | Callable[[Any], Recipe]
_PROBED = 2000


class Trial:
    """What every recipe of one comparison shares.

    Attributes:
        classes: The target's classes; None for regression.
        class_values: Those classes as the table holds them.
        roles: Those that were given, or else that the recipes have. Every recipe gets them.
        events: The event tables that were given, or that a recipe has.
        scorers: scikit-learn's scorers by name, which take the place of the built-in metrics.
    """

    classes: list[str] | None
    roles: Roles

    def __init__(
        self,
        entrants: Mapping[str, Entrant],
        table: Any,
        models: Any,
        *,
        target: str | None = None,
        task: Task | None = None,
        holdout: Any,
        folds: int,
        repeats: int,
        cv: Any,
        roles: Mapping[str, Any],
        scoring: Any,
        seed: int,
        events: Mapping[str, Any] | None = None,
    ) -> None:
        if not hasattr(seed, "__index__") or seed < 0:
            raise PreplineError(f"seed must be a whole number from 0 up, not {quote(seed)}.")
        for name, entrant in entrants.items():
            if not (isinstance(entrant, Recipe) or callable(entrant) or str(entrant) == "auto"):
                raise PreplineError(
                    f'{quote(name)} must be a Recipe, "auto", or a function that gives a Recipe for a table.'
                )
        self.entrants, self.seed, self.table = entrants, seed, as_frame(table)
        recipes = [entrant for entrant in entrants.values() if isinstance(entrant, Recipe)]
        declared = {name: own for recipe in recipes for name, own in (recipe.events or {}).items()}
        self._given_events, self.events = events or {}, completed(declared, events or {})
        self.scorers = {} if scoring is None else named_scorers(scoring)
        if not self.table.height:
            raise PreplineError("the table has no rows.")
        self.target, self.task = target, task
        self._given = {name: role for name, role in roles.items() if role is not None}
        self._defining: list[Step] | None = None
        y = self._settle_target()
        self.roles = with_groups(self.table, self.roles)
        held = None if holdout is None else as_frame(holdout)
        if held is not None:
            # Groups that only the recipes name need not be known for new rows.
            replace(self.roles, ids=(), groups=self._given.get("groups", ())).require(held.names)
        weighted, classify = row_weights(self.table, self.roles) is not None, self.classes is not None
        self.models, self.built_in = named_models(
            models, classify, self.table.height, seed, weighted=weighted, probabilities=not self.scorers
        )
        self.design = Design(
            self.table, self.roles, y, classify, holdout=held, folds=folds, repeats=repeats, cv=cv, seed=seed
        )

    def _shared_roles(self, recipes: list[Recipe]) -> Roles:
        """The roles that were given, and for each of the others the one that the recipes agree on."""
        shared = dict(self._given)
        for name in sorted({"groups", "time", "gap", "weights"} - shared.keys()):
            own = {recipe.roles.given().get(name) for recipe in recipes} - {None}
            if len(own) > 1:
                raise PreplineError(f"the recipes differ in their {name}. Give {name}= for all of them.")
            shared |= dict.fromkeys([name] if own else [], next(iter(own), None))
        return Roles(ids=list(dict.fromkeys(name for recipe in recipes for name in recipe.ids)), **shared)

    def _settle_target(self) -> np.ndarray:
        """Find the target, the task, the classes and the roles. Returns the target, or its classes' codes."""
        fixed = [entrant for entrant in self.entrants.values() if isinstance(entrant, Recipe)]
        if self.target is None:
            self.target = next((recipe.target for recipe in fixed if recipe.target), None)
        if self.target is not None and self.target not in self.table.places:
            hint = near_miss(str(self.target), self.table.names)
            raise PreplineError(f"the table has no column {quote(self.target)}.{hint}")
        self.roles = self._shared_roles(fixed)
        if not fixed and (self.target is not None or "auto" not in self.entrants.values()):
            # Only how it defines the target is used. The recipes that are scored are chosen in the folds.
            rows = np.random.default_rng(self.seed).permutation(self.table.height)[:_PROBED]
            fixed = [self.choose(next(iter(self.entrants)), take_rows(self.table, np.sort(rows)), "linear")]
        if self.target is None:
            raise PreplineError("there is no target. Name it in a recipe, or with target=.")
        self.roles = self._shared_roles(fixed)
        self.task = self.task or next((recipe.task for recipe in fixed if recipe.task), None)
        self._defining = [step for step in fixed[0].target_steps if step.on_target == "define"]
        truth = in_seconds(self._defined(self.table))
        named = labels(truth)
        found = sorted(set(named) - {None})
        if self.task is None:
            is_text = any(isinstance(value, str) for value in truth)
            self.task = "classification" if is_text or len(found) == 2 else "regression"
        self.classes = found if self.task == "classification" else None
        if len(found) < 2 or len(self.classes or ()) > MAX_CLASSES:
            raise PreplineError(
                f"the target {quote(self.target)} has {counted(len(found), 'distinct value')}. It needs two or "
                f"more, and at most {MAX_CLASSES:,} if they are classes. Parse numbers in target_steps."
            )
        self.class_values: np.ndarray | None = None
        if self.classes is None:
            return truth
        # scikit-learn's scorers expect the classes in the order of their values.
        values = dict(zip(named.tolist(), truth.tolist(), strict=True))
        self.classes.sort(key=values.__getitem__)
        self.class_values = np.array([values[name] for name in self.classes])
        codes = {name: code for code, name in enumerate([*self.classes, None])}
        return np.array([codes[name] for name in named])

    def _defined(self, table: Frame) -> np.ndarray:
        """The target as the first recipe defines it."""
        name = str(self.target)
        alone = {name: table.column(name), name + "_": np.zeros(table.height)}
        # The fits in the folds warn of the same rows, and the result lists that.
        with warnings.catch_warnings(action="ignore", category=PreplineWarning):
            return (
                Recipe(target=name, target_steps=self._defining or (), task=self.task).fit(alone).truth(alone)
            )

    def _automatic(self, train: Any, model: Any) -> Recipe:
        """The automatic recipe. Once the target is defined, it chooses for that target and keeps to it."""
        if self._defining:
            train = as_frame(train)
            train = train.with_column(str(self.target), pl.Series(self._defined(train).tolist())).to_polars()
        recipe = auto(
            train, self.target, model=model, task=self.task, events=self.events, **self.roles.given()
        )
        if self._defining is None:
            return recipe
        own = [step for step in recipe.target_steps if step.on_target != "define"]
        return recipe.replace(target_steps=[*self._defining, *own])

    def choose(self, name: str, train: Any, model: Any) -> Recipe:
        """The recipe that an entrant gives for these training rows."""
        entrant = self.entrants[name]
        if isinstance(entrant, str):
            recipe = self._automatic(train, model)
        else:
            recipe = entrant if isinstance(entrant, Recipe) else entrant(train)
        if not isinstance(recipe, Recipe):
            raise PreplineError(f"{quote(name)} gave a {type(recipe).__name__}, and must give a Recipe.")
        self.target = recipe.target if self.target is None else self.target
        if recipe.target not in (None, self.target):
            raise PreplineError(
                f"{quote(name)} predicts {quote(recipe.target)}, not {quote(self.target)}. Give all one target."
            )
        own = recipe.events or {}
        recipe = recipe.with_events(
            {n: t for n, t in self._given_events.items() if n in own or isinstance(t, Events)}
        )
        roles = replace(self.roles, ids=()).given()
        return recipe.replace(target=self.target, task=self.task or recipe.task, **roles)
