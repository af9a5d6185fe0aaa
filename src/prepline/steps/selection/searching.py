"""Keep the features that a model finds useful together."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PlainValidator

from prepline.errors import PreplineError
from prepline.steps.base import Count
from prepline.steps.selection.feature_set import FeatureSet
from prepline.steps.selection.judges import Estimator, Judge, LeastSquares, ModelSample, lasso_weights
from prepline.steps.selection.supervised import Selection, ranked
from prepline.steps.table import Table

# The most features that a search takes on: with the linear model, and with one that is fitted for each trial.
MAX_SEARCHED = {"forward": (3000, 500), "backward": (500, 100), "recursive": (3000, 3000)}
# A feature must lower the cross-validated loss by this share to earn its place.
_GAIN = 1e-3
_TIE = 1e-6


def _model(names: tuple[str, ...], value: Any) -> Any:
    if isinstance(value, str) and value in names:
        return value
    if isinstance(value, type) or not all(
        hasattr(value, method) for method in ("fit", "predict", "get_params")
    ):
        raise ValueError(f"give {', '.join(map(repr, names))} or a scikit-learn estimator that predicts")
    from sklearn.base import clone

    return clone(value)


class SelectByModel(Selection):
    """Keep the numbers and indicators that one fitted model leans on most.

    The model sees standardized features with gaps at the mean; the features that are kept do not change.
    Constants, and features with no importance at all, are dropped.

    Args:
        top: How many to keep at most; or, as a fraction, the share. By default, all that a model with an L1
            penalty gives a weight, and for any other model those of at least mean importance.
        model: "lasso", with a cross-validated penalty and a fit for each class's indicator; "forest"; or a
            scikit-learn estimator, of which a seeded clone is fitted. One with neither `coef_` nor
            `feature_importances_` is judged by shuffling each feature in held-out rows.
        max_rows: The model sees a seeded sample of at most this many rows.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> table = {name: rng.normal(size=100) for name in "abc"}
        >>> pp.Recipe([pp.SelectByModel()], target="y").fit(table | {"y": 3 * table["b"]}).inputs
        ['b']
    """

    model: Annotated[Any, PlainValidator(partial(_model, ("lasso", "forest")))] = "lasso"
    max_rows: Count = 50_000

    def choose(self, table: Table, features: FeatureSet, top: int | None) -> np.ndarray:
        sample = ModelSample(table, features, self.max_rows, 5)
        if self.model == "lasso":
            importance, penalized = lasso_weights(sample), True
        else:
            importance = Estimator(sample, self.model).importance(np.arange(len(sample.features)))
            penalized = _is_penalized(self.model)
        order = ranked(importance, importance > 1e-12 * importance.max())
        features.record(sample.features[order], importance=importance[order])
        if top is None and not penalized:
            order = order[importance[order] >= importance.mean() * (1 - 1e-9)]
        return sample.features[order[:top]]


def _is_penalized(model: Any) -> bool:
    """Whether a model has an L1 penalty, and so selects by itself."""
    settings = {} if isinstance(model, str) else model.get_params(deep=False)
    if "penalty" in settings and settings["penalty"] != "deprecated":
        return settings["penalty"] in ("l1", "elasticnet")
    # A default that scikit-learn is about to change is a word, in place of a number.
    ratios = settings.get("l1_ratio", settings.get("l1_ratios"))
    return "Lasso" in type(model).__name__ or (not isinstance(ratios, str) and bool(np.any(ratios)))


class SelectBySearch(Selection):
    """Keep the numbers and indicators that a cross-validated search finds best together.

    The loss is the squared error: for classes that of the probabilities, or the error rate if the model
    gives none. The model sees standardized features with gaps at the mean. Constants are dropped.

    Args:
        top: How many to keep; or, as a fraction, the share. By default, a feature must lower the loss by 0.1%.
        direction: "forward" adds the best feature at each turn, and "backward" removes the worst.
            "recursive" removes those that the model leans on least, a tenth at a time.
        model: "linear" (least squares, on each class's indicator), "forest", or a scikit-learn estimator,
            of which seeded clones are fitted.
        folds: The number of folds. A group shares one, as do the copies of a row, and under a time they look
            only backward. Synthetic rows are refused.
        max_rows: The search sees a seeded sample of at most this many rows.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> table = {name: rng.normal(size=100) for name in "abcd"}
        >>> pp.Recipe([pp.SelectBySearch(top=2)], target="y").fit(table | {"y": table["a"] - table["c"]}).inputs
        ['a', 'c']
    """

    direction: Literal["forward", "backward", "recursive"] = "forward"
    model: Annotated[Any, PlainValidator(partial(_model, ("linear", "forest")))] = "linear"
    folds: Annotated[int, Field(ge=2, le=20)] = 5
    max_rows: Count = 50_000

    def choose(self, table: Table, features: FeatureSet, top: int | None) -> np.ndarray:
        if table.training.synthetic:
            raise PreplineError(
                "synthetic rows would carry the target across its folds. Move it before the step that makes them."
            )
        features.require_at_most(
            MAX_SEARCHED[self.direction][self.model != "linear"], "Add SelectByScore before it."
        )
        sample = ModelSample(table, features, self.max_rows, self.folds)
        judge = LeastSquares(sample) if self.model == "linear" else Estimator(sample, self.model)
        search = {"forward": _forward, "backward": _backward, "recursive": _recursive}[self.direction]
        chosen = search(judge, np.arange(len(sample.features)), top)
        features.record(sample.features[chosen], kept=[True] * len(chosen))
        return sample.features[chosen]


def _least(judge: Judge, losses: np.ndarray) -> np.ndarray:
    """The trials that tie for the least loss."""
    return np.flatnonzero(losses <= losses.min() + _TIE * abs(losses.min()) + judge.rounding)


def _forward(judge: Judge, every: np.ndarray, top: int | None) -> np.ndarray:
    chosen, loss = every[:0], np.inf
    while len(chosen) < min(top or len(every), len(every)):
        others = np.setdiff1d(every, chosen)
        best = _least(judge, losses := judge.adding(chosen, others))[0]
        if top is None and losses[best] >= loss * (1 - _GAIN) - judge.rounding:
            break
        chosen, loss = np.append(chosen, others[best]), losses[best]
    return chosen


def _backward(judge: Judge, every: np.ndarray, top: int | None) -> np.ndarray:
    chosen, loss = every, judge.loss(every)
    while len(chosen) > (top or 1):
        tied = _least(judge, losses := judge.removing(chosen))
        # Any one level of a full one-hot set goes at no cost, so the one that tells least alone is taken.
        worst = tied[_least(judge, -judge.adding(chosen[:0], chosen[tied]))[-1]] if tied[1:].size else tied[0]
        if top is None and losses[worst] * (1 - _GAIN) > loss + judge.rounding:
            break
        chosen, loss = np.delete(chosen, worst), losses[worst]
    return chosen


def _eliminations(judge: Judge, chosen: np.ndarray, least: int, fold: int | None) -> Iterator[np.ndarray]:
    yield chosen
    while len(chosen) > least:
        order = ranked(judge.importance(chosen, fold), np.ones(len(chosen), bool))
        yield (chosen := np.sort(chosen[order[: max(len(chosen) - max(len(chosen) // 10, 1), least)]]))


def _recursive(judge: Judge, every: np.ndarray, top: int | None) -> np.ndarray:
    if top is None:
        # Each fold eliminates by itself, so that the rows which choose the size had no say in the ranking.
        losses: dict[int, float] = {}
        for fold in range(len(judge.sample.splits)):
            for chosen in _eliminations(judge, every, 1, fold):
                losses[len(chosen)] = losses.get(len(chosen), 0.0) + judge.fold_loss(chosen, fold)
        enough = min(losses.values()) + judge.rounding * len(judge.sample.y)
        top = min(size for size, loss in losses.items() if loss * (1 - _GAIN) <= enough)
    return list(_eliminations(judge, every, top, None))[-1]
