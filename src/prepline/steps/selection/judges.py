"""Judge sets of features by how well a model does with them, on a sample of the training rows."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from prepline.errors import PreplineError
from prepline.program import ops
from prepline.steps.folding import forward_splits
from prepline.steps.selection.feature_set import FeatureSet
from prepline.steps.selection.supervised import outcome
from prepline.steps.table import Table

# Up to this many values, sparse features are made dense, since not every estimator takes them otherwise.
_DENSE_CELLS = 2**22


class ModelSample:
    """Training rows for models: the features that vary, in units of their deviation, with gaps at the mean.

    Attributes:
        features: Which features of the set the columns of `x` are.
        y: Numbers, or the place of each row's class.
        classes: How many there are; 0 for a numeric target.
        weights: The rows' weights, scaled to a mean of 1; None if they have none.
        splits: For each fold, the rows to fit on and those held out. A group stays together, as do the copies of
            a row. Under a time, the rows to fit on are the earlier ones.
    """

    def __init__(self, table: Table, features: FeatureSet, size: int, folds: int) -> None:
        y, self.classes = outcome(table)
        training = table.training
        if (time := training.folding.time) is not None:
            key, gap = training.folding.timeline()
        else:
            key = ops.floor(
                (training.draw() if training.synthetic and not training.groups() else training.key()) * 2**40
            )
        columns, (values, keys), weights = features.sample(size, [y, key])
        self.weights = None if weights is None else weights / weights.mean()
        self.features = np.flatnonzero(features.varies)
        self.x = _standardized(features, columns, self.weights)[:, self.features]
        self.y = values.astype(np.intp) if self.classes else values
        self.seed = int(training.random().integers(2**31))
        self.splits = self._dealt(keys, folds) if time is None else forward_splits(keys, gap, folds, time)

    def _dealt(self, keys: np.ndarray, folds: int) -> list[tuple[np.ndarray, np.ndarray]]:
        _, first, groups = np.unique(keys, return_index=True, return_inverse=True)
        if len(first) < 2:
            raise PreplineError("it needs two or more distinct rows or groups to cross-validate on.")
        # Dealt out in order of class, so that each fold gets its share of each.
        turn = np.argsort(np.argsort(self.y[first], kind="stable")) if self.classes else np.arange(len(first))
        fold = (turn % folds)[groups]
        return [(np.flatnonzero(fold != at), np.flatnonzero(fold == at)) for at in np.unique(fold)]

    def weighing(self, rows: Any = slice(None)) -> dict[str, np.ndarray]:
        """The keyword that gives scikit-learn these rows' weights, if they have any."""
        return {} if self.weights is None else {"sample_weight": self.weights[rows]}

    @cached_property
    def numbers(self) -> np.ndarray:
        """The target as columns to fit by least squares: itself, or an indicator for each class."""
        if self.classes:
            return (self.y[:, None] == np.arange(self.classes == 2, self.classes)).astype(np.float64)
        scaled = self.y / (np.abs(self.y).max() or 1.0)
        scaled = scaled - np.average(scaled, weights=self.weights)
        return (scaled / (np.sqrt(np.average(scaled * scaled, weights=self.weights)) or 1.0))[:, None]


def _standardized(features: FeatureSet, columns: list[Any], weights: np.ndarray | None) -> Any:
    from scipy import sparse

    parts, _ = features.side().values(columns, slice(None))
    scaled = []
    for part in parts:
        squares, mean = (
            p.mean(axis=1) if weights is None else p @ weights / len(weights) for p in (part * part, part)
        )
        deviation = np.sqrt(np.maximum(squares - mean**2, 0))
        scaled.append((sparse.diags_array(1 / np.where(deviation > 1e-12, deviation, 1)) @ part).T)
    if features.dense < len(features) and len(features) * scaled[0].shape[0] > _DENSE_CELLS:
        return sparse.hstack(list(map(sparse.csr_matrix, scaled)), "csc")
    return np.hstack([_dense(part) for part in scaled])


def _dense(matrix: Any) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


class Judge:
    """Fits on the rows outside a fold, or on all. A set of features is an array of columns of the sample."""

    # Mean losses that differ by less are the same. It matters when a fit is perfect.
    rounding = 1e-10

    def __init__(self, sample: ModelSample) -> None:
        self.sample = sample

    def fold_loss(self, chosen: np.ndarray, fold: int) -> float:
        """The sum of squared errors in a fold; for classes, those of the probabilities."""
        raise NotImplementedError

    def importance(self, chosen: np.ndarray, fold: int | None = None) -> np.ndarray:
        """How much the model leans on each."""
        raise NotImplementedError

    def loss(self, chosen: np.ndarray) -> float:
        """The cross-validated mean loss."""
        total = sum(self.fold_loss(chosen, fold) for fold in range(len(self.sample.splits)))
        return total / len(self.sample.y)

    def adding(self, chosen: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The loss with each of the others added."""
        return np.array([self.loss(np.append(chosen, other)) for other in others])

    def removing(self, chosen: np.ndarray) -> np.ndarray:
        """The loss with each taken out."""
        return np.array([self.loss(np.delete(chosen, at)) for at in range(len(chosen))])


class LeastSquares(Judge):
    """A linear model, solved from each fold's products so that no trial reads the rows again.

    The products are those of the features, then a constant, then the target's columns.
    """

    def __init__(self, sample: ModelSample) -> None:
        super().__init__(sample)
        every = np.arange(len(sample.y))
        self._folds = [self._of_rows(held) for _, held in sample.splits]
        # Under a time, a fold is fitted without the later rows too.
        self._unused = [
            own if len(fitted) + len(held) == len(every) else self._of_rows(np.delete(every, fitted))
            for own, (fitted, held) in zip(self._folds, sample.splits, strict=True)
        ]
        never_held = np.delete(every, np.concatenate([held for _, held in sample.splits]))
        self._all, self._constant = sum(self._folds, self._of_rows(never_held)), sample.x.shape[1]
        self._targets = np.arange(self._constant + 1, len(self._all))
        # A trace of ridge shares the weight between duplicates, where plain least squares has no answer.
        self._all[np.diag_indices(self._constant)] += 1e-6 * len(sample.y)

    def _of_rows(self, rows: np.ndarray) -> np.ndarray:
        x, y = self.sample.x[rows], np.column_stack([np.ones(len(rows)), self.sample.numbers[rows]])
        if self.sample.weights is not None:
            roots = np.sqrt(self.sample.weights[rows])[:, None]
            x, y = x * roots if isinstance(x, np.ndarray) else x.multiply(roots).tocsc(), y * roots
        cross = x.T @ y
        return np.block([[_dense(x.T @ x), cross], [cross.T, y.T @ y]])

    def _products(self, fold: int | None, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, Any]:
        """Those of the rows that a fold is fitted on, and those of the rows in it."""
        cells = rows[:, None], columns
        if fold is None:
            return self._all[cells], 0.0
        inside = self._folds[fold][cells]
        unused = inside if self._unused[fold] is self._folds[fold] else self._unused[fold][cells]
        return self._all[cells] - unused, inside

    def _fit(self, chosen: np.ndarray, fold: int | None) -> _Fit:
        used = np.append(chosen, self._constant)
        (outside, inside), (to_target, held) = (self._products(fold, used, c) for c in (used, self._targets))
        inverse = np.linalg.inv(outside)
        weights = np.linalg.solve(outside, to_target)
        if fold is None:
            return _Fit(used, inverse, weights, inside, held, 0.0)
        left = held - inside @ weights
        loss = self._folds[fold][self._targets, self._targets].sum() - np.sum(weights * (held + left))
        return _Fit(used, inverse, weights, inside, left, max(float(loss), 0.0))

    def fold_loss(self, chosen: np.ndarray, fold: int) -> float:
        return self._fit(chosen, fold).loss

    def importance(self, chosen: np.ndarray, fold: int | None = None) -> np.ndarray:
        return np.abs(self._fit(chosen, fold).weights[:-1]).max(axis=1)

    def adding(self, chosen: np.ndarray, others: np.ndarray) -> np.ndarray:
        # A new feature adds only its part that the chosen ones do not explain, so all are tried at once.
        losses = np.zeros(len(others))
        for fold, products in enumerate(self._folds):
            fit = self._fit(chosen, fold)
            outside, inside = self._products(fold, fit.used, others)
            to_target, held = self._products(fold, others, self._targets)
            explained, squares = fit.inverse @ outside, products[others, others]
            rest = (
                self._all[others, others]
                - self._unused[fold][others, others]
                - np.sum(outside * explained, axis=0)
            )
            weight = (to_target - outside.T @ fit.weights) / rest[:, None]
            along = held - inside.T @ fit.weights - explained.T @ fit.left
            size = squares + np.sum(explained * (fit.inside @ explained - 2 * inside), axis=0)
            losses += fit.loss + np.sum(weight * (weight * size[:, None] - 2 * along), axis=1)
        return losses / len(self.sample.y)

    def removing(self, chosen: np.ndarray) -> np.ndarray:
        # Without a feature, the weights move along its column of the inverse until its own is zero.
        losses = np.zeros(len(chosen) + 1)
        for fold in range(len(self._folds)):
            fit = self._fit(chosen, fold)
            move = fit.weights / np.diag(fit.inverse)[:, None]
            size = np.sum(fit.inverse * (fit.inside @ fit.inverse), axis=0)
            losses += fit.loss + np.sum(move * (move * size[:, None] + 2 * fit.inverse @ fit.left), axis=1)
        return losses[:-1] / len(self.sample.y)


class _Fit(NamedTuple):
    """A least-squares fit outside a fold.

    Attributes:
        inverse: Of the products of the `used` columns outside the fold; `inside` holds those within it.
        left: The products of those columns with the errors in the fold.
    """

    used: np.ndarray
    inverse: np.ndarray
    weights: np.ndarray
    inside: np.ndarray
    left: np.ndarray
    loss: float


class Estimator(Judge):
    """A scikit-learn estimator, or "forest". Only seeded clones are fitted."""

    def __init__(self, sample: ModelSample, model: Any) -> None:
        from sklearn.base import clone, is_classifier, is_regressor
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
        from sklearn.utils.validation import has_fit_parameter

        super().__init__(sample)
        if isinstance(model, str):
            forest = RandomForestClassifier if sample.classes else RandomForestRegressor
            model = forest(min_samples_leaf=5, max_features="sqrt" if sample.classes else 1 / 3)
        if is_classifier(model) and not sample.classes:
            raise PreplineError(
                'the model is a classifier, and the target is a number. Give task="classification".'
            )
        if is_regressor(model) and sample.classes > 2:
            raise PreplineError("the model is a regressor, and the target has classes. Give a classifier.")
        if sample.weights is not None and not has_fit_parameter(model, "sample_weight"):
            raise PreplineError(
                f"it cannot honour weights, since {type(model).__name__} takes no sample_weight."
            )
        self.rounding *= 1.0 if sample.classes else float(np.var(sample.y))
        self._model = clone(model)
        settings = self._model.get_params().items()
        unseeded = [name for name, value in settings if name.endswith("random_state") and value is None]
        self._model.set_params(**dict.fromkeys(unseeded, sample.seed))

    def _fitted(self, chosen: np.ndarray, fold: int | None) -> Any:
        from sklearn.base import clone

        rows = slice(None) if fold is None else self.sample.splits[fold][0]
        with _reported():
            return clone(self._model).fit(
                self.sample.x[:, chosen][rows], self.sample.y[rows], **self.sample.weighing(rows)
            )

    def _errors(self, model: Any, x: Any, y: np.ndarray, rows: np.ndarray) -> float:
        weights = 1.0 if self.sample.weights is None else self.sample.weights[rows]
        with _reported():
            if not hasattr(model, "classes_"):
                return float(np.sum(weights * (model.predict(x) - y) ** 2))
            if not hasattr(model, "predict_proba"):
                return float(np.sum(weights * (model.predict(x) != y)))
            shares = model.predict_proba(x)
        return float(
            np.sum(weights * (np.sum(shares * (shares - 2 * (y[:, None] == model.classes_)), axis=1) + 1))
        )

    def fold_loss(self, chosen: np.ndarray, fold: int) -> float:
        rows = self.sample.splits[fold][1]
        return self._errors(
            self._fitted(chosen, fold), self.sample.x[:, chosen][rows], self.sample.y[rows], rows
        )

    def importance(self, chosen: np.ndarray, fold: int | None = None) -> np.ndarray:
        model = self._fitted(chosen, fold)
        if hasattr(model, "feature_importances_"):
            return model.feature_importances_
        if hasattr(model, "coef_"):
            return np.abs(np.atleast_2d(_dense(model.coef_))).max(axis=0)
        return self._by_shuffling(model if fold is not None else self._fitted(chosen, 0), chosen, fold or 0)

    def _by_shuffling(self, model: Any, chosen: np.ndarray, fold: int) -> np.ndarray:
        from sklearn.inspection import permutation_importance

        rows = self.sample.splits[fold][1]
        found = permutation_importance(
            model,
            _dense(self.sample.x[:, chosen][rows]),
            self.sample.y[rows],
            scoring=lambda fitted, x, y: -self._errors(fitted, x, y, rows),
            n_repeats=3,
            random_state=self.sample.seed,
        )
        return np.maximum(found.importances_mean, 0) / len(rows)


def lasso_weights(sample: ModelSample) -> np.ndarray:
    """Each feature's largest weight in a Lasso whose penalty is cross-validated."""
    from sklearn.linear_model import LassoCV

    # The path stops short of the weakest penalties, which are slow to fit and select nothing.
    # With few rows for each feature, that point comes sooner.
    rows, width = sample.x.shape
    path = {"alphas": 30, "eps": 5e-3} if rows > 5 * width else {"alphas": 12, "eps": 5e-2, "tol": 1e-3}
    lasso = LassoCV(cv=sample.splits, **path)
    with _reported():
        return np.abs([lasso.fit(sample.x, y, **sample.weighing()).coef_ for y in sample.numbers.T]).max(
            axis=0
        )


@contextmanager
def _reported() -> Iterator[None]:
    """Turn a model's refusal into an error of ours."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise PreplineError(f"the model failed: {error}") from error
