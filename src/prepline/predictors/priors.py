"""Undo what balancing the classes does to a model's probabilities."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from prepline.algorithms.values import level_text
from prepline.errors import PreplineError, counted, listed
from prepline.program import Program


def correct_probabilities(
    program: Program, probabilities: Any, classes: Sequence[Any] | np.ndarray | None = None
) -> np.ndarray:
    """Turn probabilities from a model of the adjusted table into probabilities at the true class shares.

    Each is divided by the factor by which its class was resampled, and each row is brought back to a sum of 1.
    Where no step shifted the classes, they come back as they are.

    Args:
        probabilities: A column for each class, or one dimension for the last of two classes.
        classes: The class of each column. By default, sorted as scikit-learn's `classes_` is.
    """
    try:
        given = np.asarray(probabilities, np.float64)
    except (TypeError, ValueError):
        raise PreplineError("Probabilities must be numbers. Give those of predict_proba.") from None
    if not (shift := program.facts.get("class_shift")):
        return given
    factors = dict(zip(shift["classes"], shift["factors"], strict=True))
    labels = list(factors)
    if classes is not None:
        labels = [level_text(label.item() if isinstance(label, np.generic) else label) for label in classes]
        # A boolean target that a step made reaches the model as 0 and 1.
        if factors.keys() <= {"false", "true"}:
            labels = [{"0": "false", "1": "true"}.get(label, label) for label in labels]
    if unknown := [label for label in labels if label not in factors]:
        raise PreplineError(f"Training had no class {listed(unknown)}. Its classes: {listed(factors)}.")
    table = np.stack([1 - given, given], axis=-1) if given.ndim < 2 else given
    if given.ndim > 2 or table.shape[-1] != len(labels):
        raise PreplineError(
            f"The probabilities have shape {given.shape}, and need {counted(len(labels), 'column')}, "
            f"for {listed(labels)}. Give those of predict_proba, with classes=model.classes_."
        )
    if ((table < -1e-6) | (table > 1 + 1e-6)).any():
        raise PreplineError(
            "Probabilities lie between 0 and 1, and these do not. Give those of predict_proba."
        )
    weighted = table / [factors[label] for label in labels]
    corrected = weighted / weighted.sum(axis=-1, keepdims=True)
    return corrected[..., 1] if given.ndim < 2 else corrected
