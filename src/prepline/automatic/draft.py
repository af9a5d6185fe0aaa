"""A recipe in the making, and the table that it gives so far."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from prepline.algorithms.evidence import Evidence, Folds, is_period
from prepline.automatic.engines import Engines
from prepline.errors import PreplineError, PreplineWarning
from prepline.fitting.adjusted import Adjusted
from prepline.fitting.fit import Fit
from prepline.fitting.folds import group_codes, make_folds, row_times, with_groups
from prepline.fitting.recipe import Recipe
from prepline.program import Kind
from prepline.steps.base import Step
from prepline.tables.frame import Frame, as_frame

# Beyond this many classes, only the commonest are used as evidence.
MAX_CLASSES = 20
_FOLDS = 5
# The rows on which a step is tried for export.
_TRIED = 200


class View:
    """A table as a recipe adjusts it."""

    def __init__(self, recipe: Recipe, table: pl.DataFrame | Frame) -> None:
        with warnings.catch_warnings(action="ignore", category=PreplineWarning):
            fit = Fit(recipe, table)
        self._recipe, self._adjusted = recipe, Adjusted(fit)
        self._raw = as_frame(table).take(self._adjusted.positions)
        self.kinds = {name: column.expr.kind for column in fit.features for name in column.names}
        self.orders = {f.name: f.order for f in fit.program.contract if f.order}
        self.positions = self._adjusted.positions
        self.height = len(self.positions)

    @cached_property
    def _columns(self) -> dict[str, pl.Series]:
        return {series.name: series.alias("") for series in self._adjusted.table()}

    def __getitem__(self, name: str) -> pl.Series:
        return self._columns[name]

    def of(self, *kinds: Kind) -> list[str]:
        """The names of the columns of these kinds."""
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def without(self, names: Iterable[str]) -> View:
        """This view, with some columns no longer listed."""
        view, hidden = copy.copy(self), set(names)
        view.kinds = {name: kind for name, kind in self.kinds.items() if name not in hidden}
        return view

    def numbers(self, name: str) -> np.ndarray:
        """A number, indicator or date as floats."""
        return self[name].to_physical().cast(pl.Float64).to_numpy()

    def matrix(self) -> np.ndarray:
        """All the features, which must be numbers."""
        return self._adjusted.matrix()

    def quantiles(self, x: np.ndarray, shares: Sequence[float]) -> np.ndarray:
        """The quantiles of one value for each row, without the missing ones."""
        known = ~np.isnan(x)
        if self.weights is None:
            return np.quantile(x[known], shares)
        return np.quantile(x[known], shares, weights=self.weights[known], method="inverted_cdf")

    def share(self, holds: np.ndarray) -> float:
        """The weighted share of the rows in which something holds."""
        return float(np.average(holds, weights=self.weights))

    def weight_of(self, rows: int) -> int:
        """What this many rows weigh, for a step that counts by weight. The weights' unit must not matter."""
        weights = self._adjusted.weights()
        return rows if weights is None or rows == 1 else max(1, round(rows * float(weights.mean())))

    @cached_property
    def weights(self) -> np.ndarray | None:
        """Each row's weight, if the rows have weights. None is exactly zero, so that any rows have a mean."""
        weights = self._adjusted.weights()
        return None if weights is None else np.maximum(weights / weights.max(), 1e-12)

    @cached_property
    def groups(self) -> np.ndarray | None:
        """A code for each row's group, if the rows have groups."""
        roles = with_groups(self._raw, self._recipe.roles)
        return group_codes(self._raw, roles) if roles.groups else None

    @cached_property
    def times(self) -> np.ndarray:
        """Each row's time."""
        return row_times(self._raw, self._recipe.roles)[0]

    def is_time(self, name: str) -> bool:
        """Whether a column is the recipe's time."""
        return name == self._recipe.time

    def is_period(self, codes: np.ndarray) -> bool:
        """Whether these levels are stretches of the recipe's time, which later rows will not have."""
        return self._recipe.time is not None and is_period(codes, self.times)

    @cached_property
    def evidence(self) -> Evidence:
        """The target, with the weights, groups and folds by which every choice is judged."""
        assert self.target is not None
        return Evidence(self.target, self.weights, self.groups, self._folds(), self._recipe.time is not None)

    def folds(self, count: int, seed: int) -> Folds:
        """Folds of all the rows, which keep to the roles."""
        return make_folds(self._raw, self._recipe.roles, count, seed)

    def _folds(self) -> Folds:
        """As many folds as the groups or times can fill, and none for independent rows."""
        recipe = self._recipe
        if recipe.time is not None or self.groups is not None:
            for count in range(_FOLDS, 0 if recipe.time else 1, -1):
                with suppress(PreplineError):
                    return self.folds(count, recipe.seed)
        return ()

    @cached_property
    def target(self) -> np.ndarray | None:
        """The target as columns of numbers: itself, the indicator of one of two classes, or one for each class."""
        if self._recipe.target is None:
            return None
        values = self[self._recipe.target]
        if not self.classes:
            if values.dtype == pl.Duration:
                values = values.dt.total_seconds(fractional=True)
            return values.cast(pl.Float64).to_numpy()[:, None]
        texts = values.cast(pl.String)
        counts = texts.alias("class").value_counts().sort("count", "class", descending=True)
        chosen = counts["class"][1:] if counts.height == 2 else counts["class"][:MAX_CLASSES]
        return np.column_stack([(texts == label).to_numpy() for label in chosen]).astype(float)

    @cached_property
    def classes(self) -> int:
        """The number of classes; 0 for regression or no target."""
        recipe = self._recipe
        if recipe.target is None or recipe.task == "regression":
            return 0
        values = self[recipe.target]
        if values.dtype == pl.Duration:
            return 0
        count = values.n_unique()
        return count if recipe.task or count == 2 or not values.dtype.is_numeric() else 0


class Draft:
    """Steps are added in the order in which they will run.

    Attributes:
        table: The rows that choices are made from.
        rows: How many rows the whole table has, at least.
        engines: Those that must be able to run every step.
        cross_fits: Whether rows can be dealt into folds.
        declared: The columns whose type says that they are categories.
        made: The names that were given to new columns.
    """

    def __init__(
        self, recipe: Recipe, table: pl.DataFrame, model: str, engines: Engines, cross_fits: bool
    ) -> None:
        self.recipe, self.table, self.model, self.engines = recipe, table, model, engines
        self.rows, self.cross_fits = table.height, cross_fits
        self.made: set[str] = set()
        self.portable = bool(engines.names)
        self.declared = {name for name, dtype in table.schema.items() if dtype in (pl.Enum, pl.Categorical)}
        self._inputs = set(table.columns)

    def can_average(self, view: View) -> bool:
        """Whether levels can be replaced by their mean target."""
        return self.cross_fits and view.target is not None and view.classes <= MAX_CLASSES

    def add(self, step: type[Step], columns: Any, why: str, **parameters: Any) -> None:
        """Add a step, if it has any columns to work on."""
        if columns:
            columns = columns[0] if isinstance(columns, list) and len(columns) == 1 else columns
            self.extend([step(columns, why=why, **parameters)])  # type: ignore[call-arg]

    def extend(self, steps: Iterable[Step]) -> None:
        """Add steps. Neighbours that differ only in their columns become one."""
        every = list(self.recipe.steps)
        for step in steps:
            last = every[-1] if every else None
            if last is not None and last.why == step.why and named(last) and named(step):
                joined = step.replace(columns=[*named(last), *named(step)])
                if joined == last.replace(columns=joined.columns):  # type: ignore[attr-defined]
                    every[-1] = joined
                    continue
            every.append(step)
        self.recipe = self.recipe.replace(steps=every)

    def add_to_target(self, steps: Iterable[Step]) -> None:
        """Add steps for the target."""
        self.recipe = self.recipe.replace(target_steps=[*self.recipe.target_steps, *steps])

    def runs(self, view: View, name: str, steps: Sequence[Step], lost: str = "") -> bool:
        """Whether the engines can run these steps on one column of a view. `lost` is as in `Engines.run`."""
        return self.engines.run(steps, view[name].drop_nulls().head(_TRIED).alias(name), lost)

    def name(self, wanted: str) -> str:
        """A name for a new column, which no other has."""
        while wanted in self.made or wanted in self._inputs:
            wanted += "_"
        self.made.add(wanted)
        return wanted

    def view(self) -> View:
        """The table as the steps so far leave it."""
        return View(self.recipe, self.table)


def named(step: Any) -> list[str]:
    """The columns that a step lists by name."""
    columns = getattr(step, "columns", None)
    return [columns] if isinstance(columns, str) else list(columns) if isinstance(columns, tuple) else []
