"""Read scikit-learn's linear models and GLMs."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from prepline.errors import PreplineError
from prepline.predictors.features import Features
from prepline.predictors.model import Link, Model, estimator_answer, exponential, identity, logistic, softmax
from prepline.program import Expr, ops


class Linear(NamedTuple):
    """Weights with a row for each feature, and a column and an intercept for each score."""

    weights: np.ndarray
    intercepts: np.ndarray

    def of(self, features: Features) -> list[Expr]:
        """The scores."""
        return [x + b for x, b in zip(features.times(self.weights), self.intercepts.tolist(), strict=True)]

    def probes(self, count: int, width: int, rng: np.random.Generator) -> np.ndarray:
        """Rows whose scores are near zero, where no link is flat, and in which every weight counts alike."""
        sizes = np.abs(self.weights).max(axis=1)
        rows = rng.normal(size=(count, width)) / np.where(sizes > 1e-30, sizes, 1) / np.sqrt(width)
        return rows - self.intercepts @ np.linalg.pinv(self.weights, 1e-6)


def read(estimator: Any) -> Model:
    """A linear model with `coef_` and `intercept_`."""
    coefficients = estimator.coef_.toarray() if hasattr(estimator.coef_, "toarray") else estimator.coef_
    weights = np.atleast_2d(np.asarray(coefficients, np.float64)).T
    intercepts = np.broadcast_to(np.asarray(estimator.intercept_, np.float64), weights.shape[1])
    if not (np.isfinite(weights).all() and np.isfinite(intercepts).all()):
        raise PreplineError("its coefficients are not finite")
    return Model(
        Linear(weights, intercepts),
        _link(estimator, weights.shape[1]),
        partial(estimator_answer, estimator),
        getattr(estimator, "classes_", None),
        takes_missing=False,
    )


def _link(estimator: Any, scores: int) -> Link | None:
    if not hasattr(estimator, "classes_"):
        is_log = hasattr(estimator, "_base_loss") and type(estimator._base_loss.link).__name__ == "LogLink"
        return exponential if is_log else identity
    if not hasattr(estimator, "predict_proba"):
        return None
    if scores == 1:
        return logistic
    # The classifiers that have a choice of loss fit each class against the rest.
    return _one_against_rest if hasattr(estimator, "loss") else softmax


def _one_against_rest(scores: list[Expr]) -> list[Expr]:
    """Logistic probabilities brought to a sum of 1, by way of their logarithms, so that they cannot all vanish."""
    return softmax([ops.minimum(score, 0) - ops.log1p(ops.exp(-abs(score))) for score in scores])
