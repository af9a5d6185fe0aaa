"""Judge sets of features by how well a model does with them, on a sample of the training rows."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from prepline.errors import PreplineError
from prepline.program import ops
from prepline.steps.feature_set import FeatureSet
from prepline.steps.scoring import outcome
from prepline.steps.table import Table

# Up to this many values, sparse features are made dense, since not every estimator takes them otherwise.
_DENSE_CELLS = 2**22


class Sample:
    """Training rows for models: the features that vary, in units of their deviation, with gaps at the mean.

    Attributes:
        features: Which features of the set the columns of `x` are.
        y: Numbers, or the place of each row's class.
        classes: How many there are; 0 for a numeric target.
        splits: For each fold, the rows outside it and those in it. Copies of a row stay together.
    """

    def __init__(self, table: Table, features: FeatureSet, size: int, folds: int) -> None:
        y, self.classes = outcome(table)
        training = table.training
        key = ops.floor(training.draw() * 2**40) if training.synthetic else training.fold(2**40)
        columns, (values, keys) = features.sample(size, [y, key])
        self.features = np.flatnonzero(features.varies)
        self.x = _standardized(features, columns)[:, self.features]
        self.y = values.astype(np.intp) if self.classes else values
        self.seed = int(training.random().integers(2**31))
        _, first, groups = np.unique(keys, return_index=True, return_inverse=True)
        if len(first) < 2:
            raise PreplineError("it needs two or more distinct rows to cross-validate on.")
        # Dealt out in order of class, so that each fold gets its share of each.
        turn = np.argsort(np.argsort(self.y[first], kind="stable")) if self.classes else np.arange(len(first))
        fold = (turn % folds)[groups]
        self.splits = [(np.flatnonzero(fold != at), np.flatnonzero(fold == at)) for at in np.unique(fold)]

    @cached_property
    def numbers(self) -> np.ndarray:
        """The target as columns to fit by least squares: itself, or an indicator for each class."""
        if self.classes:
            return (self.y[:, None] == np.arange(self.classes == 2, self.classes)).astype(np.float64)
        scaled = self.y / (np.abs(self.y).max() or 1.0)
        return ((scaled - scaled.mean()) / (scaled.std() or 1.0))[:, None]


def _standardized(features: FeatureSet, columns: list[Any]) -> Any:
    from scipy import sparse

    parts, _ = features.side().values(columns, slice(None))
    scaled = []
    for part in parts:
        deviation = np.sqrt(np.maximum((part * part).mean(axis=1) - part.mean(axis=1) ** 2, 0))
        scaled.append((sparse.diags_array(1 / np.where(deviation > 1e-12, deviation, 1)) @ part).T)
    if features.dense < len(features) and len(features) * scaled[0].shape[0] > _DENSE_CELLS:
        return sparse.hstack(list(map(sparse.csr_matrix, scaled)), "csc")
    return np.hstack([_dense(part) for part in scaled])


def _dense(matrix: Any) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


class Judge:
    """Fits on the rows outside a fold, or on all. A set of features is an array of columns of the sample."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample

    def fold_loss(self, chosen: np.ndarray, fold: int) -> float:
        """The sum of squared errors in a fold; for classes, those of the probabilities."""
        raise NotImplementedError

    def importance(self, chosen: np.ndarray, fold: int | None = None) -> np.ndarray:
        """How much the model leans on each."""
        raise NotImplementedError

    def loss(self, chosen: np.ndarray) -> float:
        """The cross-validated mean loss."""
        return sum(self.fold_loss(chosen, fold) for fold in range(len(self.sample.splits))) / len(
            self.sample.y
        )


class LeastSquares(Judge):
    """A linear model, solved from each fold's products so that no trial reads the rows again."""

    def __init__(self, sample: Sample) -> None:
        super().__init__(sample)
        self._folds = []
        for _, rows in sample.splits:
            x, y = sample.x[rows], np.column_stack([np.ones(len(rows)), sample.numbers[rows]])
            cross = x.T @ y
            self._folds.append(np.block([[_dense(x.T @ x), cross], [cross.T, y.T @ y]]))
        self._all = np.sum(self._folds, axis=0)
        self._constant = sample.x.shape[1]

    def _solve(self, chosen: np.ndarray, fold: int | None) -> tuple[np.ndarray, Any]:
        used = np.concatenate([chosen, np.arange(self._constant, len(self._all))])
        inside = 0.0 if fold is None else self._folds[fold][used[:, None], used]
        products, size = self._all[used[:, None], used] - inside, len(chosen) + 1
        # A trace of ridge shares the weight between duplicates, where plain least squares has no answer.
        ridge = np.diag(np.append(np.full(len(chosen), 1e-6 * len(self.sample.y)), 0.0))
        return np.linalg.solve(products[:size, :size] + ridge, products[:size, size:]), inside

    def fold_loss(self, chosen: np.ndarray, fold: int) -> float:
        weights, inside = self._solve(chosen, fold)
        errors = np.vstack([weights, -np.eye(weights.shape[1])])
        return float(np.sum(errors * (inside @ errors)))

    def importance(self, chosen: np.ndarray, fold: int | None = None) -> np.ndarray:
        return np.abs(self._solve(chosen, fold)[0][:-1]).max(axis=1)


class Estimator(Judge):
    """A scikit-learn estimator, or "forest". Only seeded clones are fitted."""

    def __init__(self, sample: Sample, model: Any) -> None:
        from sklearn.base import clone, is_classifier, is_regressor
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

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
        self._model = clone(model)
        settings = self._model.get_params().items()
        unseeded = [name for name, value in settings if name.endswith("random_state") and value is None]
        self._model.set_params(**dict.fromkeys(unseeded, sample.seed))

    def _fitted(self, chosen: np.ndarray, fold: int | None) -> Any:
        from sklearn.base import clone

        rows = slice(None) if fold is None else self.sample.splits[fold][0]
        with reported():
            return clone(self._model).fit(self.sample.x[:, chosen][rows], self.sample.y[rows])

    def _errors(self, model: Any, x: Any, y: np.ndarray) -> float:
        with reported():
            if not hasattr(model, "classes_"):
                return float(np.sum((model.predict(x) - y) ** 2))
            if not hasattr(model, "predict_proba"):
                return float(np.sum(model.predict(x) != y))
            shares = model.predict_proba(x)
        return float(np.sum(shares**2) - 2 * shares[y[:, None] == model.classes_].sum() + len(y))

    def fold_loss(self, chosen: np.ndarray, fold: int) -> float:
        rows = self.sample.splits[fold][1]
        return self._errors(self._fitted(chosen, fold), self.sample.x[:, chosen][rows], self.sample.y[rows])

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
            scoring=lambda *trial: -self._errors(*trial),
            n_repeats=3,
            random_state=self.sample.seed,
        )
        return np.maximum(found.importances_mean, 0) / len(rows)


def lasso_weights(sample: Sample) -> np.ndarray:
    """Each feature's largest weight in a Lasso whose penalty is cross-validated."""
    from sklearn.linear_model import LassoCV

    # The path stops short of the weakest penalties, which are slow to fit and select nothing.
    lasso = LassoCV(alphas=30, eps=5e-3, cv=sample.splits)
    with reported():
        return np.abs([lasso.fit(sample.x, y).coef_ for y in sample.numbers.T]).max(axis=0)


@contextmanager
def reported() -> Iterator[None]:
    """Turn a model's refusal into an error of ours."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise PreplineError(f"the model failed: {error}") from error
