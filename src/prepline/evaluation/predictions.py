"""Fit one recipe on one fold, and predict the held-out rows with each model."""

from __future__ import annotations

from typing import Any

import numpy as np

from prepline.errors import PreplineError
from prepline.evaluation.calibration import calibrate, corrected
from prepline.evaluation.estimators import (
    columns_for,
    fit_params,
    goes_sparse,
    in_seconds,
    trained,
    tuned_on_folds,
    with_names,
)
from prepline.fitting.adjusted import Adjusted
from prepline.fitting.fit import Fit
from prepline.fitting.recipe import Recipe
from prepline.preprocessor import Preprocessor
from prepline.tables.frame import Frame, as_frame
from prepline.tables.measurements import Floats, labels


class FoldFit:
    """One recipe on one fold. The models share its matrices.

    Attributes:
        rejected: Whether each held-out row is rejected.
        truth: The held-out target as numbers, or as a column of ones and zeros for each class. NaN is missing.
    """

    def __init__(self, recipe: Recipe, train: Any, test: Frame, classes: list[str] | None) -> None:
        self._fit = fit = Fit(recipe, train)
        self._prep, self._adjusted, self._classes = Preprocessor(fit.program), Adjusted(fit), classes
        self._batch, self._train = self._prep.applier.batch(test), as_frame(train)
        self._params = fit_params(self._train, recipe.roles, self._adjusted.positions, {})
        self._matrices: dict[bool, tuple[Any, Any]] = {}
        self.rejected = self._prep.applier.failed(self._batch)
        self.truth = self._truth(test)

    def _truth(self, table: Frame) -> Floats:
        values = in_seconds(self._prep.truth(table))
        if self._classes is None:
            return np.where(np.isfinite(numbers := values.astype(np.float64)), numbers, np.nan)
        named = labels(values)
        return np.where(np.equal(named, np.array(None))[:, None], np.nan, self._indicators(named))

    def _indicators(self, named: np.ndarray) -> Floats:
        return (named[:, None] == np.array(self._classes, object)).astype(np.float64)

    def average(self) -> Floats:
        """The mean of the training target, or each class's share of it."""
        truth = self._truth(self._train)
        known = np.flatnonzero(~lacking(truth))
        weights = fit_params(self._train, self._fit.recipe.roles, known, {}).get("sample_weight")
        return np.asarray(np.average(truth[known], axis=0, weights=weights))

    def answers(self, model: Any, methods: list[str], built_in: bool) -> dict[str, Floats]:
        """What each prediction method gives, in the shape of `truth`, with NaN for a rejected row."""
        prep, sparse = self._prep, goes_sparse(self._prep.program, model)
        if sparse not in self._matrices:
            held = prep.applier.matrix(self._batch, "float64", sparse, "drop")[0]
            self._matrices[sparse] = self._adjusted.matrix(sparse=sparse), held
        names = columns_for(model, prep.program)
        # A model may work in place, and the next one needs the matrices as they were.
        train, test = (with_names(matrix.copy(), names) for matrix in self._matrices[sparse])
        if built_in:
            model = tuned_on_folds(model, self._train.take(self._adjusted.positions), self._fit.recipe.roles)
        model = trained(model, train, self._adjusted.target(), self._params)
        answers = {method: np.full(self.truth.shape, np.nan) for method in methods}
        for method, out in answers.items() if not self.rejected.all() else ():
            out[~self.rejected] = self._answer(model, method, test)
            if not np.isfinite(out[~self.rejected]).all():
                raise PreplineError("a prediction is not a finite number.")
        return answers

    def _answer(self, model: Any, method: str, test: Any) -> Floats:
        if self._classes is None:
            return self._prep.invert_target(np.ravel(model.predict(test)))
        if method == "predict":
            return self._indicators(labels(np.ravel(model.predict(test))))
        places = self._indicators(labels(model.classes_))
        if method == "predict_proba":
            # Softening only the recipes that resample would pass for a gain from resampling.
            calibration = calibrate(self._fit, model, {}, named=True, soften=False)
            return np.asarray(corrected(self._prep, model, test, calibration) @ places)
        margins = model.decision_function(test)
        margins = margins if margins.ndim == 2 else np.column_stack([-margins, margins])
        return np.where(places.any(axis=0), margins @ places, margins.min())


def lacking(values: Floats) -> Any:
    """Whether each row of a truth or of predictions is missing."""
    return np.isnan(values.reshape(len(values), -1)[:, 0])
