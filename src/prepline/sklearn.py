"""Recipes as scikit-learn estimators. A grid reaches a step's parameter as `recipe__impute__strategy`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin, clone
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from prepline.analysis.automatic import auto
from prepline.errors import PreplineError, counted
from prepline.fitting.adjusted import Adjusted
from prepline.fitting.fit import Fit
from prepline.fitting.recipe import Recipe
from prepline.preprocessor import Preprocessor
from prepline.program import Program
from prepline.runtime.applier import Applier
from prepline.steps.target import Task
from prepline.tables.frame import as_frame, take_rows

__all__ = ["RecipeClassifier", "RecipeRegressor", "RecipeTransformer"]

# Wider than this, features with sparse blocks go to a model as a sparse matrix if it takes one.
_WIDE = 2000


class _WithRecipe(BaseEstimator):  # type: ignore[misc]
    recipe: Recipe | str
    _task: Task | None = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep)
        for name, step in self.recipe.named_steps.items() if deep and isinstance(self.recipe, Recipe) else ():
            params[f"recipe__{name}"] = step
            params.update({f"recipe__{name}__{key}": value for key, value in step.params().items()})
        return params

    def set_params(self, **params: Any) -> Self:
        nested = {key[8:]: params.pop(key) for key in list(params) if key.startswith("recipe__")}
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

    def _fit(self, X: Any, y: Any, model: Any = None) -> Adjusted:
        given = self.recipe
        if not isinstance(given, Recipe) and given != "auto":
            raise PreplineError('recipe must be a Recipe, or "auto".')
        recipe, table = (given if isinstance(given, Recipe) else Recipe()).bound(X, y)
        if self._task and recipe.target is None:
            raise PreplineError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if given == "auto":
            recipe = auto(table, recipe.target, model=model or "linear", task=self._task)
        self.recipe_ = recipe.replace(task=recipe.task or self._task)
        fit = Fit(self.recipe_, table)
        self.preprocessor_ = Preprocessor(fit.program)
        return Adjusted(fit)


class RecipeTransformer(TransformerMixin, _WithRecipe):  # type: ignore[misc]
    """A recipe as a transformer. It never drops or adds a row.

    Args:
        recipe: A `Recipe`, or "auto".
        sparse: Give a SciPy CSR matrix.

    Example:
        >>> from prepline.sklearn import RecipeTransformer
        >>> RecipeTransformer(pp.Recipe([pp.Standardize()])).fit_transform([[1.0], [3.0]]).ravel()
        array([-1.,  1.])
    """

    def __init__(self, recipe: Recipe | str = "auto", sparse: bool = False) -> None:
        self.recipe = recipe
        self.sparse = sparse

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the recipe."""
        self._fit(self._table(X, reset=True), _flat(y))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """The adjusted features, in which cross-fitted steps have their training values."""
        adjusted = self._fit(self._table(X, reset=True), _flat(y))
        if not adjusted.same_rows or self.preprocessor_.program.target_inverse is not None:
            change = f"turns the training rows into {counted(len(adjusted.positions), 'row')}"
            raise PreplineError(
                f"This recipe {'transforms the target' if adjusted.same_rows else change}, which a transformer "
                "cannot pass on. Use RecipeClassifier or RecipeRegressor."
            )
        return adjusted.matrix(sparse=self.sparse)

    def transform(self, X: Any) -> Any:
        """The features. A rejected row raises `Rejected`."""
        check_is_fitted(self, "preprocessor_")
        return self.preprocessor_.apply_matrix(self._table(X, reset=False), sparse=self.sparse)

    def inverse_transform(self, X: Any) -> Any:
        """The inputs that can be recovered."""
        check_is_fitted(self, "preprocessor_")
        return self.preprocessor_.invert(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The features' names."""
        check_is_fitted(self, "preprocessor_")
        return np.array(self.preprocessor_.features, object)


def _flat(y: Any) -> Any:
    """A transformer's `y` as one column. Several targets are no use to any step."""
    y = y if y is None or hasattr(y, "__len__") else np.asarray(y)
    return None if y is None or (np.ndim(y) > 1 and np.shape(y)[1] > 1) else y


def _present(values: np.ndarray) -> np.ndarray:
    return np.equal(values, values) & np.not_equal(values, np.array(None))


def goes_sparse(program: Program, model: Any) -> bool:
    """Whether this model should be given the program's features as a sparse matrix."""
    wide = program.width > _WIDE and any(column.expr.sparse for column in program.features)
    return bool(wide and hasattr(model, "__sklearn_tags__") and get_tags(model).input_tags.sparse)


def _model_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(self.model_ if hasattr(self, "model_") else self._model(), method)


class _WithModel(_WithRecipe):
    def __init__(self, recipe: Recipe | str = "auto", model: Any = None, fallback: Any = None) -> None:
        self.recipe = recipe
        self.model = model
        self.fallback = fallback

    def _model(self) -> Any:
        if self.model is not None:
            return self.model
        return RidgeCV() if self._task == "regression" else LogisticRegression(max_iter=1000)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the recipe, and train the model on the adjusted table. `y` may be the recipe's target column."""
        X = self._table(X, reset=True)
        y = y if y is None or getattr(y, "ndim", None) == 1 else column_or_1d(y, warn=True)
        model = clone(self._model())
        adjusted = self._fit(X, y, model)
        self.sparse_ = goes_sparse(self.preprocessor_.program, model)
        target = adjusted.target()
        if self._task == "classification":
            check_classification_targets(target)
        self.model_ = model.fit(adjusted.matrix(sparse=self.sparse_), target)
        self.fallback_ = self.fallback
        if hasattr(self.fallback, "fit"):
            truth = self.preprocessor_.truth(X if y is None else y)
            known = np.flatnonzero(_present(truth))
            self.fallback_ = clone(self.fallback).fit(take_rows(self._inputs(X), known), truth[known])
        return self

    def _inputs(self, X: Any) -> Any:
        """The table without its target, which a fallback must not see."""
        target = self.recipe_.target
        if target not in as_frame(X).places:
            return X
        return X.drop(columns=target) if hasattr(X, "iloc") else as_frame(X).to_polars().drop(target)

    def _answer(self, X: Any, answer: Callable[[Any], Any], otherwise: Callable[[Any], Any]) -> np.ndarray:
        """The model's answer for each row, and the fallback's for those that are rejected."""
        check_is_fitted(self, "model_")
        X = self._table(X, reset=False)
        applier: Applier = self.preprocessor_.applier
        on_reject = "raise" if self.fallback_ is None else "drop"
        features, failed = applier.matrix(applier.batch(X), "float64", self.sparse_, on_reject)  # type: ignore[arg-type]
        if not failed.any():
            return np.asarray(answer(features))
        spare = np.asarray(otherwise(take_rows(self._inputs(X), np.flatnonzero(failed))))
        if failed.all():
            return spare
        main = np.asarray(answer(features))
        alike = (main.dtype.kind in "biuf") == (spare.dtype.kind in "biuf")
        out = np.empty((len(failed), *main.shape[1:]), np.result_type(main, spare) if alike else object)
        out[~failed], out[failed] = main, spare
        return out

    def _spare_predictions(self, rejected: Any) -> Any:
        if hasattr(self.fallback_, "predict"):
            return self.fallback_.predict(rejected)
        return np.full(as_frame(rejected).height, self.fallback_)


class _Scored:
    preprocessor_: Preprocessor

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Accuracy or R², against the target as its defining steps make it. Rows without one are left out."""
        check_is_fitted(self, "model_")
        truth = self.preprocessor_.truth(X if y is None else np.asarray(y).ravel())
        known = np.flatnonzero(_present(truth))
        if len(known) < len(truth):
            X, truth = take_rows(X, known), truth[known]
            sample_weight = None if sample_weight is None else np.asarray(sample_weight)[known]
        return super().score(X, truth, sample_weight)  # type: ignore[misc]


class RecipeRegressor(_Scored, RegressorMixin, _WithModel):  # type: ignore[misc]
    """A recipe and a regressor. Predictions are in the target's own units.

    Args:
        recipe: A `Recipe`, or "auto".
        model: Any regressor; `RidgeCV()` by default.
        fallback: For rejected rows: a value, or an estimator that is fitted on the raw table.
            Without one, they raise `Rejected`.
    """

    _task = "regression"

    def predict(self, X: Any) -> np.ndarray:
        """A prediction for each row."""
        return self._answer(
            X,
            lambda features: self.preprocessor_.invert_target(self.model_.predict(features)),
            self._spare_predictions,
        )


class RecipeClassifier(_Scored, ClassifierMixin, _WithModel):  # type: ignore[misc]
    """A recipe and a classifier.

    Args:
        recipe: A `Recipe`, or "auto".
        model: Any classifier; logistic regression by default.
        fallback: For rejected rows: a class, or an estimator that is fitted on the raw table.
            Without one, they raise `Rejected`.
        correct: Undo the shift that balancing the classes gives to probabilities.
    """

    _task = "classification"

    def __init__(
        self, recipe: Recipe | str = "auto", model: Any = None, fallback: Any = None, correct: bool = True
    ) -> None:
        super().__init__(recipe, model, fallback)
        self.correct = correct

    @property
    def classes_(self) -> np.ndarray:
        """The classes, in the order of `predict_proba`'s columns."""
        return self.model_.classes_

    def predict(self, X: Any) -> np.ndarray:
        """A class for each row, as the model decides it: balancing is meant to move these."""
        return self._answer(X, lambda features: self.model_.predict(features), self._spare_predictions)

    @available_if(_model_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability for each row, at the true class shares unless `correct` is off."""
        return self._answer(X, self._probabilities, self._spare_probabilities)

    def _probabilities(self, features: Any) -> np.ndarray:
        raw = self.model_.predict_proba(features)
        return self.preprocessor_.correct_probabilities(raw, self.classes_) if self.correct else raw

    def _spare_probabilities(self, rejected: Any) -> np.ndarray:
        if hasattr(self.fallback_, "predict_proba"):
            own = np.asarray(self.fallback_.classes_, object)[:, None] == self.classes_.astype(object)
            return self.fallback_.predict_proba(rejected) @ own
        chosen = np.asarray(self._spare_predictions(rejected), object)[:, None] == self.classes_.astype(
            object
        )
        return np.where(chosen.any(axis=1, keepdims=True), chosen, np.nan)
