"""What the estimators share."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from prepline.errors import PreplineError, counted, listed, quote
from prepline.fitting.fit import Fit
from prepline.fitting.folds import row_weights
from prepline.fitting.recipe import Recipe
from prepline.fitting.roles import Roles
from prepline.preprocessor import Preprocessor
from prepline.program.graph import fields
from prepline.steps.target import Task
from prepline.tables.columns import from_sequence
from prepline.tables.frame import as_frame


class WithRecipe(BaseEstimator):  # type: ignore[misc]
    """An estimator that fits a recipe, and offers the parameters of its steps as its own."""

    recipe: Recipe | str
    groups: str | Sequence[str] | None
    time: str | None
    gap: str | float | None
    weights: str | None
    events: Mapping[str, Any] | None
    _task: Task | None = None
    # To ignore either would give a wrong model silently, so metadata routing brings them unless told not to.
    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep)
        for name, step in self.recipe.named_steps.items() if deep and isinstance(self.recipe, Recipe) else ():
            params[f"recipe__{name}"] = step
            params.update({f"recipe__{name}__{key}": value for key, value in step.params().items()})
        return params

    def set_params(self, **params: Any) -> Self:
        nested = {
            key.removeprefix("recipe__"): params.pop(key)
            for key in list(params)
            if key.startswith("recipe__")
        }
        super().set_params(**params)
        if nested:
            if not isinstance(self.recipe, Recipe):
                raise PreplineError('The recipe "auto" has no steps to set. Give a Recipe.')
            self.recipe = self.recipe.set_params(**nested)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _table(self, X: Any, reset: bool) -> Any:
        """Tables match by name, as everywhere in prepline. Arrays are checked as scikit-learn does."""
        if isinstance(X, list) and not X and not reset:
            return X
        if isinstance(X, list) and X and isinstance(X[0], dict):
            X = as_frame(X).to_polars()
        if hasattr(X, "columns") or hasattr(X, "column_names") or type(X) is dict:
            if reset:
                self._names: list[str] | None = as_frame(X).names
                self.n_features_in_ = len(self._names)
                self.__dict__.pop("feature_names_in_", None)
                if not hasattr(X, "iloc") or all(isinstance(label, str) for label in X.columns):
                    self.feature_names_in_ = np.array(self._names, object)
            if self._names is not None or all(re.fullmatch(r"x\d+", name) for name in as_frame(X).names):
                return X
        X = np.array(X, object) if isinstance(X, list) and np.asarray(X).dtype.kind == "U" else X
        # A sparse matrix has no names, so it cannot stand for a table that had them.
        sparse = "csr" if reset or self._names is None else False
        array = check_array(
            X,
            accept_sparse=sparse,
            dtype=None,
            ensure_all_finite=False,
            ensure_min_samples=int(reset),
            estimator=self,
        )
        if reset:
            self._names = None
        elif self._names is not None:
            inputs = [name for name in self._names if name not in self._training_only()]
            if len(inputs) == array.shape[1] < len(self._names):
                warnings.warn(
                    f"X has no column names, so its columns are taken as {listed(inputs)}.", stacklevel=4
                )
                return dict(zip(inputs, array.T, strict=True))
        validate_data(self, X if hasattr(X, "columns") else array, reset=reset, skip_check_array=True)
        return array if self._names is None else dict(zip(self._names, array.T, strict=True))

    def _training_only(self) -> list[str]:
        """The columns that are not known when a prediction is made."""
        return [name for name in (self.recipe_.target, self.recipe_.weights) if name is not None]

    def _automatic(self, table: Any, target: str | None, roles: Roles) -> Recipe:
        """The recipe that "auto" stands for."""
        raise NotImplementedError

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Fit:
        given = self.recipe
        if not isinstance(given, Recipe) and given != "auto":
            raise PreplineError('recipe must be a Recipe, or "auto".')
        # As a column, a pandas category is text. Labels must come back as they were given.
        y = y.astype(object) if str(getattr(y, "dtype", "")) == "category" else y
        roles = {name: getattr(self, name) for name in ("groups", "time", "gap", "weights")}
        recipe = given if isinstance(given, Recipe) else Recipe()
        recipe = recipe.replace(**{name: role for name, role in roles.items() if role is not None})
        recipe = recipe.with_events(self.events)
        recipe, table = _with_arrays(*recipe.bound(X, y), sample_weight, groups)
        if self._task and recipe.target is None:
            raise PreplineError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if sample_weight is not None:
            row_weights(as_frame(table), recipe.roles)  # Refuses bad weights, even if no step reads them.
        if given == "auto":
            recipe = self._automatic(table, recipe.target, recipe.roles)
        self.recipe_ = recipe.replace(task=recipe.task or self._task)
        fit = Fit(self.recipe_, table, baseline=None)
        self.preprocessor_ = Preprocessor(fit.program, fit.stages.until)
        return fit

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The features' names. After a fit on an array, `input_features` gives the names of its columns."""
        check_is_fitted(self, "preprocessor_")
        if input_features is not None:
            if len(input_features) != self.n_features_in_:
                raise PreplineError(
                    f"input_features should have length equal to number of features ({self.n_features_in_}), "
                    f"got {len(input_features)}."
                )
            if list(input_features) != list(getattr(self, "feature_names_in_", input_features)):
                raise PreplineError("input_features is not equal to feature_names_in_.")
        if input_features is None or hasattr(self, "feature_names_in_"):
            return np.array(self.preprocessor_.features, object)
        old = self._names or [f"x{place}" for place in range(self.n_features_in_)]
        new, names = dict(zip(old, map(str, input_features), strict=True)), []
        for column in self.preprocessor_.program.features:
            own = {field.name: new[field.name] for field in fields([column.expr]) if field.name in new}
            names += [_renamed(name, dict(own)) for name in column.names]
        return np.array(names, object)


def _renamed(feature: str, inputs: dict[str, str]) -> str:
    """A feature's name with the first mention of each of its inputs replaced. A later one is a level."""
    return "_".join(inputs.pop(word, word) for word in feature.split("_"))


def _with_arrays(recipe: Recipe, table: Any, sample_weight: Any, groups: Any) -> tuple[Recipe, Any]:
    """The recipe and its table, with the weights and groups that came as arrays made columns with those roles."""
    for role, name, values in (("weights", "sample_weight", sample_weight), ("groups", "groups", groups)):
        if values is None:
            continue
        frame, values = as_frame(table), values if hasattr(values, "iloc") else np.asarray(values)
        if values.shape != (frame.height,):
            raise PreplineError(
                f"{name} has shape {values.shape}. Give one for each of {counted(frame.height, 'row')}."
            )
        if not getattr(recipe, role):
            while name in frame.places:
                name += "_"
            change: dict[str, Any] = {role: name}
            recipe, table = recipe.replace(**change), frame.with_column(name, from_sequence(values, name))
        elif role == "weights" and not np.array_equal(values, np.asarray(row_weights(frame, recipe.roles))):
            raise PreplineError(
                f"sample_weight differs from the weights in column {quote(recipe.weights)}. Give one of them."
            )
    return recipe, table
