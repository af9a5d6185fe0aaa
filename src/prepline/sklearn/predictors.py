"""A recipe and a model as one estimator."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from prepline.automatic import auto
from prepline.errors import PreplineError, counted
from prepline.evaluation.calibration import calibrate, corrected
from prepline.evaluation.estimators import goes_sparse, trained
from prepline.fitting.adjusted import Adjusted
from prepline.fitting.fit import Fit
from prepline.fitting.recipe import Recipe
from prepline.preprocessor import Preprocessor
from prepline.runtime.batch.applier import Applier
from prepline.sklearn.base import WithRecipe
from prepline.tables.frame import as_frame, take_rows


def _present(values: np.ndarray) -> np.ndarray:
    return np.equal(values, values) & np.not_equal(values, np.array(None))


def _weights(given: Any, rows: int) -> np.ndarray:
    weights = np.asarray(given, np.float64)
    if weights.shape != (rows,):
        raise PreplineError(
            f"sample_weight has shape {weights.shape}. Give one for each of {counted(rows, 'row')}."
        )
    return weights


def _of_rows(weights: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    return None if weights is None else weights[rows]


def _model_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(self.model_ if hasattr(self, "model_") else self._model(), method)


class _WithModel(WithRecipe):
    def __init__(self, recipe: Recipe | str = "auto", model: Any = None, fallback: Any = None) -> None:
        self.recipe = recipe
        self.model = model
        self.fallback = fallback

    def _model(self) -> Any:
        if self.model is not None:
            return self.model
        return RidgeCV() if self._task == "regression" else LogisticRegression(max_iter=1000)

    def _automatic(self, table: Any, target: str | None) -> Recipe:
        return auto(table, target, model=self._model(), task=self._task)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the recipe, and train the model on the adjusted table.

        Args:
            X: The raw table.
            y: The target, unless the table holds the one that the recipe names.
            sample_weight: For the model and the fallback; steps count each row once. A copy or a
                synthetic row has the weight of its parent.
        """
        X = self._table(X, reset=True)
        y = y if y is None or getattr(y, "ndim", None) == 1 else column_or_1d(y, warn=True)
        weights = None if sample_weight is None else _weights(sample_weight, as_frame(X).height)
        self._train(self._fit(X, y), weights)
        self.fallback_ = self.fallback
        if hasattr(self.fallback, "fit"):
            truth = self.preprocessor_.truth(X if y is None else y)
            known = np.flatnonzero(_present(truth))
            raw = take_rows(self._inputs(X), known)
            self.fallback_ = trained(self.fallback, raw, truth[known], _of_rows(weights, known))
        return self

    def _train(self, fit: Fit, weights: np.ndarray | None) -> None:
        adjusted, model = Adjusted(fit), self._model()
        self.sparse_ = goes_sparse(fit.program, model)
        target = adjusted.target()
        if self._task == "classification":
            check_classification_targets(target)
        features = adjusted.matrix(sparse=self.sparse_)
        self.model_ = trained(model, features, target, _of_rows(weights, adjusted.positions))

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
        correct: Undo the shift that balancing the classes gives to probabilities. The shift depends on the
            model, so it is measured on held-out training rows: a recipe that balances is fitted three more
            times with the model, each time on two thirds of the rows. Other recipes cost nothing more.
    """

    _task = "classification"

    def __init__(
        self, recipe: Recipe | str = "auto", model: Any = None, fallback: Any = None, correct: bool = True
    ) -> None:
        super().__init__(recipe, model, fallback)
        self.correct = correct

    def _train(self, fit: Fit, weights: np.ndarray | None) -> None:
        super()._train(fit, weights)
        wanted = self.correct and hasattr(self.model_, "predict_proba")
        self.calibration_ = calibrate(fit, self.model_, weights, soften=True) if wanted else None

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

    @available_if(lambda self: self.fallback is None and _model_has("decision_function")(self))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> np.ndarray:
        """The scores that `predict` decides by. There are none with a fallback, which has another scale."""
        return self._answer(
            X, lambda features: self.model_.decision_function(features), self._spare_predictions
        )

    def _probabilities(self, features: Any) -> np.ndarray:
        if not self.correct:
            return self.model_.predict_proba(features)
        return corrected(self.preprocessor_, self.model_, features, self.calibration_)

    def _spare_probabilities(self, rejected: Any) -> np.ndarray:
        classes = self.classes_.astype(object)
        if hasattr(self.fallback_, "predict_proba"):
            own = np.asarray(self.fallback_.classes_, object)[:, None] == classes
            return self.fallback_.predict_proba(rejected) @ own
        chosen = np.asarray(self._spare_predictions(rejected), object)[:, None] == classes
        return np.where(chosen.any(axis=1, keepdims=True), chosen, np.nan)
