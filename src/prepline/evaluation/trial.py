"""The terms on which recipes are tried: the target, the models, and which rows are held out."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from prepline.automatic import auto
from prepline.errors import PreplineError, PreplineWarning, counted, listed, near_miss, quote
from prepline.evaluation.columns import Integers, labels, plain
from prepline.evaluation.judges import named_models
from prepline.evaluation.splitting import split
from prepline.fitting.recipe import Recipe
from prepline.steps.base import Step
from prepline.steps.target import MAX_CLASSES, Task
from prepline.tables.columns import to_series
from prepline.tables.frame import Frame, as_frame, take_rows

Entrant = Recipe | str | Callable[[Any], Recipe]
_MOST_FITS = 1000
_PROBED = 2000


class Trial:
    """What every recipe of one comparison shares.

    Attributes:
        classes: The target's classes; None for regression.
        groups: The columns whose equal rows are held out together.
    """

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
        groups: str | Sequence[str] | None,
        seed: int,
    ) -> None:
        for name, value, least in (("folds", folds, 2), ("repeats", repeats, 1), ("seed", seed, 0)):
            if not isinstance(value, Integral) or value < least:
                raise PreplineError(f"{name} must be a whole number from {least} up, not {quote(value)}.")
        if folds * repeats > _MOST_FITS:
            raise PreplineError(f"folds times repeats can be at most {_MOST_FITS:,}. Ask for fewer.")
        for name, entrant in entrants.items():
            if not (isinstance(entrant, Recipe) or callable(entrant) or str(entrant) == "auto"):
                raise PreplineError(
                    f'{quote(name)} must be a Recipe, "auto", or a function that gives a Recipe for a table.'
                )
        self.entrants, self.folds, self.repeats, self.seed = entrants, folds, repeats, seed
        self.table, self.holdout = as_frame(table), None if holdout is None else as_frame(holdout)
        if not self.table.height:
            raise PreplineError("the table has no rows.")
        self.target, self.task = target, task
        self.ids: Sequence[str] = ()
        self._defining: list[Step] | None = None
        self._strata = self._settle_target()
        self.groups = [groups] if isinstance(groups, str) else list(self.ids if groups is None else groups)
        if groups is None and self.holdout is not None:
            self.groups = [name for name in self.groups if name in self.holdout.places]
        self.models = named_models(models, self.classes is not None, self.table.height, seed)

    def _settle_target(self) -> pl.Series:
        """Find the target, the task and the classes, and give what to stratify folds on."""
        fixed = [entrant for entrant in self.entrants.values() if isinstance(entrant, Recipe)]
        if self.target is None:
            self.target = next((recipe.target for recipe in fixed if recipe.target), None)
        if self.target is not None:
            self._columns(self.table, [self.target])
        if not fixed and (self.target is not None or "auto" not in self.entrants.values()):
            # Only how it defines the target is used. The recipes that are scored are chosen in the folds.
            rows = np.random.default_rng(self.seed).permutation(self.table.height)[:_PROBED]
            fixed = [self.choose(next(iter(self.entrants)), take_rows(self.table, np.sort(rows)), "linear")]
        if self.target is None:
            raise PreplineError("there is no target. Name it in a recipe, or with target=.")
        self.ids = next((recipe.ids for recipe in fixed if recipe.ids), ())
        self.task = self.task or next((recipe.task for recipe in fixed if recipe.task), None)
        self._defining = [step for step in fixed[0].target_steps if step.on_target == "define"]
        truth = self._defined(self.table)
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
        return pl.Series(named.tolist(), dtype=pl.String)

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
        recipe = auto(train, self.target, ids=self.ids, model=model, task=self.task)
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
        return recipe.replace(target=self.target, task=self.task or recipe.task)

    def parts(self) -> Iterator[tuple[Any, Frame]]:
        """Each fold's training table, of the kind that came in, and its held-out rows."""
        every = np.arange(self.table.height)
        if self.holdout is not None:
            yield take_rows(self.table, every), self.holdout
            return
        if self.table.height < 2 * self.folds:
            raise PreplineError(f"{counted(self.table.height, 'row')} cannot fill {self.folds} folds.")
        units = self.units(self.table)
        if units.max() + 1 < self.folds:
            raise PreplineError(
                f"{counted(units.max() + 1, 'group')} in {listed(self.groups)} cannot fill {self.folds} folds. "
                "Ask for fewer folds, or name other groups=."
            )
        rows = pl.DataFrame({"row": every, "class": self._strata, "unit": units})
        # Folds made alike in a continuous target would hide some of the variance that the test needs.
        target, method = ("class", "stratified") if self.classes else (None, "random")
        groups = "unit" if units.max() + 1 < len(units) else None
        for repeat in range(self.repeats):
            seed = self.seed * _MOST_FITS + repeat
            for part in split(rows, [1 / self.folds] * self.folds, target, groups, seed, method=method):  # type: ignore[arg-type]
                held = part["row"].to_numpy()
                yield take_rows(self.table, np.delete(every, held)), self.table.take(held)

    def units(self, table: Frame) -> Integers:
        """A code from 0 for each row's group."""
        if not self.groups:
            return np.arange(table.height)
        keys = {str(place): plain(column) for place, column in enumerate(self._columns(table, self.groups))}
        return pl.DataFrame(keys).to_struct().rank("dense").cast(pl.Int64).to_numpy() - 1

    @staticmethod
    def _columns(table: Frame, names: Sequence[str]) -> list[pl.Series]:
        for name in names:
            if name not in table.places:
                raise PreplineError(
                    f"the table has no column {quote(name)}.{near_miss(str(name), table.names)}"
                )
        return [to_series(table.column(name)) for name in names]
