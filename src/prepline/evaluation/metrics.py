"""Score predictions in the target's own units, with each row's part in the score."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from prepline.tables.measurements import Floats, Integers

# Nearest neighbours give probabilities of exactly zero, and one of those would be the whole log loss.
_LEAST_PROBABILITY = 1e-6


class Score(NamedTuple):
    """A metric on some rows.

    Attributes:
        rows: Each row's loss; for AUC, the share of its pairs that are ranked rightly.
        influence: Each row's first-order effect on `value`, whose variance is that of the mean of these.
    """

    value: float
    rows: Floats
    influence: Floats

    def by_unit(self, units: Integers) -> Score:
        """This score with one value for each group of rows, in place of one for each row."""
        influence = np.bincount(units, self.influence) * (units.max() + 1) / len(units)
        return Score(self.value, self.value + influence, influence)


class Metric(NamedTuple):
    """One way to score. The truth is numbers, or a true-or-false matrix with a column for each class.

    Attributes:
        sign: 1 if higher is better, and -1 if lower is.
        loss: How wrong each row's prediction is.
    """

    title: str
    sign: int
    loss: Callable[[Any, Floats], Floats]
    total: Callable[[Any, Floats, Floats, Floats], Score]

    def score(self, truth: Any, predicted: Floats, weights: Floats | None = None) -> Score:
        """Score these predictions."""
        weights = np.ones(len(truth)) if weights is None else weights / weights.mean()
        return self.total(truth, predicted, self.loss(truth, predicted), weights)


def _mean(_: Any, __: Floats, losses: Floats, weights: Floats) -> Score:
    mean = float(np.mean(weights * losses))
    return Score(mean, losses, weights * (losses - mean))


def _root_mean(truth: Any, predicted: Floats, losses: Floats, weights: Floats) -> Score:
    mean = _mean(truth, predicted, losses, weights)
    root = float(np.sqrt(mean.value))
    return Score(root, losses, mean.influence / (2 * root or 1))


def _auc(truth: Any, predicted: Floats, _: Floats, weights: Floats) -> Score:
    """The mean over classes of one against the rest. The influence is DeLong's."""
    parts = []
    for inside, chance in zip(truth.T, predicted.T, strict=True):
        own, others = weights * inside, weights * ~inside
        if own.any() and others.any():
            ranks = np.unique(chance, return_inverse=True)[1]
            right = np.where(inside, _share_below(ranks, others), 1 - _share_below(ranks, own))
            auc = np.average(right, weights=own)
            parts.append((auc, right, weights * (right - auc) / np.where(inside, own.mean(), others.mean())))
    if not parts:
        return Score(np.nan, np.zeros(len(truth)), np.zeros(len(truth)))
    value, rows, influence = (np.mean(part, axis=0) for part in zip(*parts, strict=True))
    return Score(float(value), rows, influence)


def _share_below(ranks: Integers, weights: Floats) -> Floats:
    """For each row, the share of the weight that ranks below it. A tie counts half."""
    shares = np.bincount(ranks, weights) / weights.sum()
    return (np.cumsum(shares) - shares / 2)[ranks]


def _log_error(truth: Floats, predicted: Floats) -> Floats:
    # A prediction with no logarithm counts as half the smallest true value.
    return np.square(np.log(np.where(predicted > 0, predicted, truth.min() / 2) / truth))


def _surprise(truth: Any, predicted: Floats) -> Floats:
    return -np.log(np.maximum((truth * predicted).sum(axis=1), _LEAST_PROBABILITY))


def _brier(truth: Any, predicted: Floats) -> Floats:
    return np.square(truth - predicted).sum(axis=1) / (2 if truth.shape[1] == 2 else 1)


METRICS = {
    "rmse": Metric("RMSE", -1, lambda truth, predicted: np.square(predicted - truth), _root_mean),
    "log_rmse": Metric("Log RMSE", -1, _log_error, _root_mean),
    "percentage_error": Metric(
        "Percentage error", -1, lambda truth, predicted: 100 * np.abs(predicted / truth - 1), _mean
    ),
    "auc": Metric("AUC", 1, _brier, _auc),
    "log_loss": Metric("Log loss", -1, _surprise, _mean),
    "brier": Metric("Brier score", -1, _brier, _mean),
}


def metrics_for(truth: Any) -> list[str]:
    """The metrics that are defined for this truth."""
    if truth.ndim == 2:
        return ["auc", "log_loss", "brier"]
    defined = {"rmse": True, "log_rmse": (truth > 0).all(), "percentage_error": (truth != 0).all()}
    return [name for name, holds in defined.items() if holds]
