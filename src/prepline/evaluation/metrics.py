"""Score predictions in the target's own units, with each row's part in the score."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from prepline.evaluation.columns import Floats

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


class Metric(NamedTuple):
    """One way to score. The truth is numbers, or a true-or-false matrix with a column for each class.

    Attributes:
        sign: 1 if higher is better, and -1 if lower is.
        loss: How wrong each row's prediction is.
    """

    title: str
    sign: int
    loss: Callable[[Any, Floats], Floats]
    total: Callable[[Any, Floats, Floats], Score]

    def score(self, truth: Any, predicted: Floats) -> Score:
        """Score these predictions."""
        return self.total(truth, predicted, self.loss(truth, predicted))


def _mean(_: Any, __: Floats, losses: Floats) -> Score:
    return Score(float(losses.mean()), losses, losses - losses.mean())


def _root_mean(_: Any, __: Floats, losses: Floats) -> Score:
    root = float(np.sqrt(losses.mean()))
    return Score(root, losses, (losses - losses.mean()) / (2 * root or 1))


def _auc(truth: Any, predicted: Floats, _: Floats) -> Score:
    """The mean over classes of one against the rest. The influence is DeLong's."""
    from scipy.stats import rankdata

    parts = []
    for inside, chance in zip(truth.T, predicted.T, strict=True):
        if 0 < (share := inside.mean()) < 1:
            below = rankdata(chance)
            for side in (inside, ~inside):
                below[side] -= rankdata(chance[side])
            right = np.where(inside, below / (~inside).sum(), 1 - below / inside.sum())
            auc = right[inside].mean()
            parts.append((auc, right, (right - auc) / np.where(inside, share, 1 - share)))
    if not parts:
        return Score(np.nan, np.zeros(len(truth)), np.zeros(len(truth)))
    value, rows, influence = (np.mean(part, axis=0) for part in zip(*parts, strict=True))
    return Score(float(value), rows, influence)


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
