"""What the estimators share."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from prepline.errors import PreplineError
from prepline.fitting.fit import Fit
from prepline.fitting.recipe import Recipe
from prepline.preprocessor import Preprocessor
from prepline.steps.target import Task
from prepline.tables.frame import as_frame


class WithRecipe(BaseEstimator):  # type: ignore[misc]
    """An estimator that fits a recipe, and offers the parameters of its steps as its own."""

    recipe: Recipe | str
    _task: Task | None = None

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
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _table(self, X: Any, reset: bool) -> Any:
        """Tables match by name, as everywhere in prepline. Arrays are checked as scikit-learn does."""
        if hasattr(X, "columns") or hasattr(X, "column_names") or type(X) is dict:
            if reset:
                self.feature_names_in_ = np.array(as_frame(X).names, object)
                self.n_features_in_ = len(self.feature_names_in_)
            return X
        if isinstance(X, list) and X and isinstance(X[0], dict):
            return self._table(as_frame(X).to_polars(), reset)
        X = np.array(X, object) if isinstance(X, list) and np.asarray(X).dtype.kind == "U" else X
        array = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, array, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", None)
        return array if names is None else dict(zip(names, array.T, strict=True))

    def _automatic(self, table: Any, target: str | None) -> Recipe:
        """The recipe that "auto" stands for."""
        raise NotImplementedError

    def _fit(self, X: Any, y: Any) -> Fit:
        given = self.recipe
        if not isinstance(given, Recipe) and given != "auto":
            raise PreplineError('recipe must be a Recipe, or "auto".')
        # As a column, a pandas category is text. Labels must come back as they were given.
        y = y.astype(object) if str(getattr(y, "dtype", "")) == "category" else y
        recipe, table = (given if isinstance(given, Recipe) else Recipe()).bound(X, y)
        if self._task and recipe.target is None:
            raise PreplineError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if given == "auto":
            recipe = self._automatic(table, recipe.target)
        self.recipe_ = recipe.replace(task=recipe.task or self._task)
        fit = Fit(self.recipe_, table)
        self.preprocessor_ = Preprocessor(fit.program)
        return fit

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The features' names."""
        check_is_fitted(self, "preprocessor_")
        return np.array(self.preprocessor_.features, object)
