"""A recipe and a model as one estimator."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from prepline.automatic import auto
from prepline.automatic.target import Loss
from prepline.errors import PreplineError
from prepline.evaluation.calibration import calibrate, corrected
from prepline.evaluation.estimators import (
    columns_for,
    fit_params,
    goes_sparse,
    in_seconds,
    trained,
    tuned_on_folds,
    tuned_on_weights,
    with_names,
)
from prepline.fitting.adjusted import Adjusted
from prepline.fitting.fit import Fit
from prepline.fitting.folds import row_weights
from prepline.fitting.recipe import Recipe
from prepline.fitting.roles import Roles
from prepline.fitting.sources.memory import MemoryRows
from prepline.predictors.attachment import attach
from prepline.preprocessor import Preprocessor, Scorer
from prepline.program.archive import Place
from prepline.runtime.batch.applier import Applier
from prepline.sklearn.base import WithRecipe
from prepline.tables.frame import Frame, as_frame, take_rows


def _present(values: np.ndarray) -> np.ndarray:
    return np.equal(values, values) & np.not_equal(values, np.array(None))


def _frame(fit: Fit) -> Frame:
    assert isinstance(fit.rows, MemoryRows)
    return fit.rows.frame


def _model_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(self.model_ if hasattr(self, "model_") else self._model(), method)


class _WithModel(WithRecipe):
    loss: Loss | None = None

    def __init__(
        self,
        recipe: Recipe | str = "auto",
        model: Any = None,
        fallback: Any = None,
        *,
        groups: str | Sequence[str] | None = None,
        time: str | None = None,
        gap: str | float | None = None,
        weights: str | None = None,
        effort: float = 1.0,
        events: Mapping[str, Any] | None = None,
    ) -> None:
        self.recipe = recipe
        self.model = model
        self.fallback = fallback
        self.effort = effort
        self.groups, self.time, self.gap, self.weights = groups, time, gap, weights
        self.events = events

    def _model(self) -> Any:
        if self.model is not None:
            return self.model
        return RidgeCV() if self._task == "regression" else LogisticRegression(max_iter=1000)

    def set_params(self, **params: Any) -> Self:
        if params.get("model", self.model) is None and any(key.startswith("model__") for key in params):
            self.model = None
            params["model"] = self._model()
        return super().set_params(**params)

    def get_metadata_routing(self) -> MetadataRouter:
        """Metadata that the model requests is passed on to it."""
        mapping = MethodMapping().add(caller="fit", callee="fit")
        return (
            MetadataRouter(owner=self).add_self_request(self).add(model=self._model(), method_mapping=mapping)
        )

    def _automatic(self, table: Any, target: str | None, roles: Roles) -> Recipe:
        return auto(
            table,
            target,
            model=self._model(),
            task=self._task,
            loss=self.loss,
            events=self.events,
            effort=self.effort,
            **roles.given(),
        )

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, **params: Any
    ) -> Self:
        """Fit the recipe, and train the model on the adjusted table.

        Args:
            X: The raw table.
            y: The target, unless the table holds the one that the recipe names.
            sample_weight: For the steps, the model and the fallback.
            groups: Each row's group, if no column is named as the groups.
            params: For the model's `fit`. One that has a value for each row follows the rows that steps
                drop or copy, and a synthetic row has its parent's value.
        """
        X = self._table(X, reset=True)
        y = y if y is None or getattr(y, "ndim", None) == 1 else column_or_1d(y, warn=True)
        if params and get_config()["enable_metadata_routing"]:
            params = process_routing(self, "fit", **params)["model"]["fit"]
        fit = self._fit(X, y, sample_weight, groups)
        self._train(fit, params)
        self.fallback_ = self.fallback
        if hasattr(self.fallback, "fit"):
            truth = self.preprocessor_.truth(X if y is None else y)
            known = np.flatnonzero(_present(truth))
            raw = take_rows(self._inputs(X), known)
            own = fit_params(_frame(fit), self.recipe_.roles, known, {})
            self.fallback_ = trained(self.fallback, raw, truth[known], own)
        return self

    def _train(self, fit: Fit, params: Mapping[str, Any]) -> None:
        adjusted, model = Adjusted(fit), self._model()
        self.sparse_ = goes_sparse(fit.program, model)
        target = adjusted.target()
        if self._task == "classification":
            check_classification_targets(target)
        self._model_names = columns_for(model, fit.program, named=self._names is not None)
        features = with_names(adjusted.matrix(sparse=self.sparse_), self._model_names)
        own = fit_params(_frame(fit), self.recipe_.roles, adjusted.positions, params)
        if self.model is None:
            model = tuned_on_folds(model, _frame(fit).take(adjusted.positions), self.recipe_.roles)
            model = tuned_on_weights(model, features, target, own.get("sample_weight"))
        self.model_ = trained(model, features, target, own)

    def to_scorer(self, rows: Any = None) -> Scorer:
        """The recipe and the model as one preprocessor that predicts the same. See `Preprocessor.with_model`."""
        check_is_fitted(self, "model_")
        if hasattr(self.fallback_, "predict"):
            raise PreplineError(
                "A .prep file cannot hold an estimator as its fallback. Give a value, or none."
            )
        correct = getattr(self, "correct", False) and (getattr(self, "calibration_", None) or True)
        program = self.preprocessor_.program
        return Scorer(attach(program, self.model_, self.fallback_, None, correct, self.sparse_, rows))

    def save(self, path: Place, rows: Any = None) -> None:
        """Write `to_scorer` as a `.prep` file, which predicts without the model's library."""
        self.to_scorer(rows).save(path)

    def _inputs(self, X: Any) -> Any:
        """The table without its target and weights, which a fallback must not see."""
        hidden = [name for name in self._training_only() if name in as_frame(X).places]
        if not hidden:
            return X
        return X.drop(columns=hidden) if hasattr(X, "iloc") else as_frame(X).to_polars().drop(hidden)

    def _answer(self, X: Any, answer: Callable[[Any], Any], otherwise: Callable[[Any], Any]) -> np.ndarray:
        """The model's answer for each row, and the fallback's for those that are rejected."""
        check_is_fitted(self, "model_")
        X = self._table(X, reset=False)
        applier: Applier = self.preprocessor_.applier
        on_reject = "raise" if self.fallback_ is None else "drop"
        features, failed = applier.matrix(applier.batch(X), "float64", self.sparse_, on_reject)  # type: ignore[arg-type]
        if not len(
            failed
        ):  # Most models refuse no rows, so one row gives the shape and the type of the answer.
            return np.asarray(answer(with_names(np.zeros((1, features.shape[1])), self._model_names)))[:0]
        features = with_names(features, self._model_names)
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
    recipe_: Recipe
    _names: list[str] | None
    __metadata_request__score: ClassVar = {"sample_weight": True}

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Accuracy or R², against the target as its defining steps make it. Rows without one are left out.

        If the table has the column of weights, it is the default `sample_weight`.
        """
        check_is_fitted(self, "model_")
        weights = self.recipe_.weights
        if sample_weight is None and weights in (self._names or ()) and weights in as_frame(X).places:
            sample_weight = row_weights(as_frame(X), Roles(weights=weights))
        truth = self.preprocessor_.truth(X if y is None else np.asarray(y).ravel())
        known = np.flatnonzero(_present(truth))
        if len(known) < len(truth):
            X, truth = take_rows(X, known), truth[known]
            sample_weight = None if sample_weight is None else np.asarray(sample_weight)[known]
        return super().score(X, in_seconds(truth), sample_weight)  # type: ignore[misc]


class RecipeRegressor(_Scored, RegressorMixin, _WithModel):  # type: ignore[misc]
    """A recipe and a regressor. Predictions are in the target's own units.

    Args:
        recipe: A `Recipe`, or "auto".
        model: Any regressor; `RidgeCV()` by default.
        fallback: For rejected rows: a value, or an estimator that is fitted on the raw table.
            Without one, they raise `Rejected`.
        groups: Column names, like `time` and `weights`. These and `gap` take the place of the recipe's own.
        effort: For "auto" with a model of trees, scales the search for new features. 0 skips it.
        events: The event tables, as for `Recipe.fit`. They are not split, since a row sees only its past.
        loss: For "auto", what the predictions are scored by, as in `pp.auto`.
    """

    _task = "regression"

    def __init__(
        self,
        recipe: Recipe | str = "auto",
        model: Any = None,
        fallback: Any = None,
        *,
        groups: str | Sequence[str] | None = None,
        time: str | None = None,
        gap: str | float | None = None,
        weights: str | None = None,
        effort: float = 1.0,
        events: Mapping[str, Any] | None = None,
        loss: Loss | None = None,
    ) -> None:
        super().__init__(
            recipe,
            model,
            fallback,
            groups=groups,
            time=time,
            gap=gap,
            weights=weights,
            effort=effort,
            events=events,
        )
        self.loss = loss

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
        groups: Column names, like `time` and `weights`. These and `gap` take the place of the recipe's own.
        effort: For "auto" with a model of trees, scales the search for new features. 0 skips it.
        events: The event tables, as for `Recipe.fit`. They are not split, since a row sees only its past.
    """

    _task = "classification"

    def __init__(
        self,
        recipe: Recipe | str = "auto",
        model: Any = None,
        fallback: Any = None,
        correct: bool = True,
        *,
        groups: str | Sequence[str] | None = None,
        time: str | None = None,
        gap: str | float | None = None,
        weights: str | None = None,
        effort: float = 1.0,
        events: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(
            recipe,
            model,
            fallback,
            groups=groups,
            time=time,
            gap=gap,
            weights=weights,
            effort=effort,
            events=events,
        )
        self.correct = correct

    def _train(self, fit: Fit, params: Mapping[str, Any]) -> None:
        super()._train(fit, params)
        wanted = self.correct and hasattr(self.model_, "predict_proba")
        self.calibration_ = (
            calibrate(fit, self.model_, params, named=self._names is not None, soften=True)
            if wanted
            else None
        )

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
