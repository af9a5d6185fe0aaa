"""A fitted model, apart from its library."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from prepline.errors import PreplineError, quote
from prepline.predictors.features import Features
from prepline.program import Expr, constant, ops

Link = Callable[[list[Expr]], list[Expr]]


class Scores(Protocol):
    """The part of a model that gives one score, or one for each class."""

    def of(self, features: Features) -> list[Expr]:
        """The scores."""

    def probes(self, count: int, width: int, rng: np.random.Generator) -> np.ndarray:
        """Synthetic rows of features, on which a wrong copy of the model would give other scores."""


@dataclass(frozen=True)
class Model:
    """What a reader found in a fitted model.

    Attributes:
        link: From the scores to the prediction or the probabilities. None for a classifier that has none.
        answer: The library's own predictions for a matrix, and its probabilities or None.
        classes: None for a regression.
        takes_missing: Whether the library accepts missing features.
        float32: Whether the library adds the scores up in float32.
        zero_is_positive: Whether a single score of exactly 0 means the second class.
    """

    scores: Scores
    link: Link | None
    answer: Callable[[np.ndarray], tuple[Any, Any]]
    classes: Sequence[Any] | np.ndarray | None = None
    takes_missing: bool = True
    float32: bool = False
    zero_is_positive: bool = False

    def outputs(self, scores: list[Expr]) -> list[Expr]:
        """The prediction; or the place of the predicted class, and then any probabilities."""
        linked = self.link(scores) if self.link else []
        if self.classes is None:
            return linked
        if max(len(scores), 2) != len(self.classes):
            raise PreplineError("it needs two or more classes, and one score for each")
        if len(scores) == 1:
            chosen = scores[0] >= 0 if self.zero_is_positive else scores[0] > 0
            return [chosen, *(1 - p for p in linked), *linked]
        best, chosen = scores[0], constant(0.0)
        for place, score in enumerate(scores[1:], 1):
            best, chosen = ops.maximum(best, score), ops.where(score > best, place, chosen)
        return [chosen, *linked]


def estimator_answer(estimator: Any, matrix: Any) -> tuple[Any, Any]:
    """The predictions and probabilities of a model that has scikit-learn's methods."""
    return estimator.predict(matrix), estimator.predict_proba(matrix) if hasattr(
        estimator, "predict_proba"
    ) else None


def identity(scores: list[Expr]) -> list[Expr]:
    """The scores themselves."""
    return scores


def exponential(scores: list[Expr]) -> list[Expr]:
    """The inverse of a log link."""
    return list(map(ops.exp, scores))


def logistic(scores: list[Expr], slope: float = 1.0) -> list[Expr]:
    """Each score as a probability, by itself."""
    return [1 / (1 + ops.exp(score * -slope)) for score in scores]


def softmax(scores: list[Expr]) -> list[Expr]:
    """The scores as probabilities that add up to 1."""
    best = ops.combine(ops.maximum, scores)
    return normalized([ops.exp(score - best) for score in scores])


def normalized(parts: list[Expr]) -> list[Expr]:
    """Each part's share of their sum."""
    total = ops.total(parts)
    return [part / total for part in parts]


def link_for(objective: str, links: Mapping[str, Link]) -> Link:
    """The link of an objective, if it is one that is supported."""
    if objective not in links:
        raise PreplineError(f"its objective {quote(objective)} is not supported")
    return links[objective]


def foreign_categories() -> PreplineError:
    """The error for a model that turns categories into codes in another way than the program does."""
    return PreplineError(
        "it was trained on a frame whose categorical columns are not those of the features. "
        "Make them with NativeCategories, and train on the adjusted table as it is"
    )


def booster_answer(found: np.ndarray, classes: Sequence[int] | None) -> tuple[Any, Any]:
    """The predictions and probabilities, from what a boosting library's own `predict` gave."""
    if classes is None:
        return found, None
    probabilities = found if found.ndim == 2 else np.column_stack([1 - found, found])
    return probabilities.argmax(axis=1), probabilities
