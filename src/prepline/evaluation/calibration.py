"""Measure how far balancing the classes shifts one model's probabilities.

Dividing out the factors by which the classes were resampled is exact only for a model that follows the class
shares. One that tells copied or made-up rows from real ones is shifted less, so the rest is fitted on
training rows that neither the recipe nor the model has seen.
"""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from prepline.errors import PreplineError
from prepline.evaluation.estimators import columns_for, fit_params, goes_sparse, trained, with_names
from prepline.fitting.adjusted import Adjusted
from prepline.fitting.fit import Fit
from prepline.fitting.folds import make_folds, row_weights, with_groups
from prepline.fitting.sources.memory import MemoryRows
from prepline.fitting.specification import Specification
from prepline.preprocessor import Preprocessor
from prepline.tables.frame import Frame
from prepline.tables.measurements import Floats, Integers, labels

_FOLDS = 3
# No factor moves a probability of 0 or 1, as trees and neighbours give. So one of these is added to each.
_FLOORS = (1e-9, 1e-2, 1e-1)
# Above zero, so that the rows keep their order.
_LEAST_POWER = 0.01
# A weak pull towards the recorded factors, which decides only where there are few rows.
_PULL = 0.01


class Calibration(NamedTuple):
    """Corrected probabilities are raised to `power`, and each class's is multiplied by exp of its offset."""

    floor: float
    power: float
    offsets: Floats

    def apply(self, prep: Preprocessor, raw: Floats, classes: np.ndarray) -> Floats:
        """A model's probabilities at the true class shares."""
        from scipy.special import softmax

        return np.asarray(softmax(self.power * _logs(prep, raw, classes, self.floor) + self.offsets, axis=1))


class _HeldOut(NamedTuple):
    """One fold's predictions. `truth` has a column for each class, which holds the weights of its rows."""

    prep: Preprocessor
    raw: Floats
    truth: Floats


def corrected(prep: Preprocessor, model: Any, features: Any, calibration: Calibration | None) -> Floats:
    """A fitted model's probabilities at the true class shares."""
    raw = model.predict_proba(features)
    if calibration is None:
        return prep.correct_probabilities(raw, model.classes_)
    return calibration.apply(prep, raw, model.classes_)


def calibrate(
    fit: Fit, model: Any, params: Mapping[str, Any], *, named: bool, soften: bool
) -> Calibration | None:
    """Fit the recipe and model again in each fold, and find what makes the held-out rows likeliest.

    Gives None if no step shifted the classes, or if no fold has the rows to fit them.

    Args:
        model: The model that was trained on this fit.
        params: Its fit parameters, for the rows of the training table.
        named: Whether it is given the names of the features.
        soften: Also temper a model that is too sure. Otherwise only the classes' shares move.
    """
    if "class_shift" not in fit.program.facts:
        return None
    assert isinstance(fit.rows, MemoryRows)
    table, folds = fit.rows.frame, []
    truth = labels(Preprocessor(fit.program).truth(table))[:, None] == labels(model.classes_)
    roles = with_groups(table, fit.recipe.roles)
    weights, known = row_weights(table, roles), np.flatnonzero(truth.any(axis=1))
    weights = np.ones(table.height) if weights is None else weights / weights.mean()
    try:
        parts = make_folds(table.take(known), roles, _FOLDS, fit.recipe.seed, truth[known].argmax(axis=1))
    except PreplineError:
        return None
    # The fit on all the rows has given these warnings already.
    with warnings.catch_warnings(action="ignore"):
        for train, held in parts:
            # A part of the rows may be too few for a step's counts, or for the model.
            with suppress(ValueError):
                prep, raw, rows = _predicted(
                    fit.recipe, table, known[train], known[held], model, params, named
                )
                folds.append(_HeldOut(prep, raw, truth[rows] * weights[rows, None]))
    if not any(fold.truth.any() for fold in folds):
        return None
    # A class of one row cannot be both learned and held out. Every row stands in for its share.
    absent = ~np.any([fold.truth.any(axis=0) for fold in folds], axis=0)
    stand_in = absent * np.average(truth, axis=0, weights=weights)
    folds = [fold._replace(truth=fold.truth + stand_in) for fold in folds]
    fits = [_likeliest(folds, model.classes_, floor, soften) for floor in _FLOORS[: None if soften else 1]]
    return min(fits, key=lambda found: found[0])[1]


def _predicted(
    recipe: Specification,
    table: Frame,
    train: Integers,
    held: Integers,
    model: Any,
    params: Mapping[str, Any],
    named: bool,
) -> tuple[Preprocessor, Floats, Integers]:
    """One fold's preprocessor, and its model's probabilities for the held-out rows that pass, with those rows."""
    fit = Fit(recipe, table.take(train))
    prep, adjusted, sparse = Preprocessor(fit.program), Adjusted(fit), goes_sparse(fit.program, model)
    names = columns_for(model, fit.program, named)
    own_params = fit_params(table, recipe.roles, train[adjusted.positions], params)
    own = trained(model, with_names(adjusted.matrix(sparse=sparse), names), adjusted.target(), own_params)
    if not np.array_equal(own.classes_, model.classes_):
        raise PreplineError("This fold lacks a class.")
    features, failed = prep.applier.matrix(prep.applier.batch(table.take(held)), "float64", sparse, "drop")
    return prep, own.predict_proba(with_names(features, names)), held[~failed]


def _logs(prep: Preprocessor, raw: Floats, classes: np.ndarray, floor: float) -> Floats:
    lifted = (np.asarray(raw, np.float64) + floor) / (1 + floor * len(classes))
    return np.log(prep.correct_probabilities(lifted, classes))


def _likeliest(
    folds: list[_HeldOut], classes: np.ndarray, floor: float, soften: bool
) -> tuple[float, Calibration]:
    """The least loss, and what gives it. There, each class's mean probability is its share of the rows."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    logs = np.vstack([_logs(fold.prep, fold.raw, classes, floor) for fold in folds])
    truth = np.vstack([fold.truth for fold in folds])
    weights, start = truth.sum(axis=1, keepdims=True), np.append(1.0, np.zeros(len(classes)))

    def loss(at: Floats) -> tuple[float, Floats]:
        fitted, moved = log_softmax(at[0] * logs + at[1:], axis=1), at - start
        excess = weights * np.exp(fitted) - truth
        gradient = np.append((excess * logs).sum(), excess.sum(axis=0))
        return _PULL * (moved @ moved) / 2 - (truth * fitted).sum(), _PULL * moved + gradient

    bounds = [(_LEAST_POWER if soften else 1.0, 1.0), *[(None, None)] * len(classes)]
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds)
    return float(best.fun), Calibration(floor, float(best.x[0]), best.x[1:])
