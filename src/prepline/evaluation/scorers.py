"""Score stored predictions with scikit-learn's scorers, which expect a fitted estimator."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import check_scoring, get_scorer_names
from sklearn.utils.metaestimators import available_if

from prepline.errors import PreplineError, near_miss, quote
from prepline.evaluation.metrics import Score
from prepline.tables.frame import as_frame, take_rows
from prepline.tables.measurements import Floats, Integers

# The jackknife leaves out this many blocks of rows in turn, or each row or group if there are fewer.
_BLOCKS = 50


def named_scorers(scoring: Any) -> dict[str, Any]:
    """Scorers by name, from a name, a scorer, or a list or mapping of those."""
    if not isinstance(scoring, Mapping):
        items = sorted(scoring, key=str) if isinstance(scoring, set) else scoring
        items = items if isinstance(items, list | tuple) else [items]
        scoring = {
            item if isinstance(item, str) else "score" if len(items) == 1 else f"score {number}": item
            for number, item in enumerate(items, 1)
        }
    if not scoring:
        raise PreplineError('scoring is empty. Give a scorer, or the name of one such as "r2".')
    for scorer in scoring.values():
        if not callable(scorer) and scorer not in get_scorer_names():
            hint = near_miss(str(scorer), get_scorer_names()) or " See sklearn.metrics.get_scorer_names()."
            raise PreplineError(f"scikit-learn has no scorer {quote(scorer)}.{hint}")
    try:
        return {str(name): check_scoring(scoring=scorer) for name, scorer in scoring.items()}
    except ValueError as error:
        raise PreplineError(str(error)) from error


class _Replay(BaseEstimator):  # type: ignore[misc]
    """An estimator that answers with predictions that were already made."""

    def __init__(self, answers: Mapping[str, Floats], classes_: np.ndarray | None) -> None:
        self.answers, self.classes_ = answers, classes_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.classes_ is None else "classifier"
        return tags

    def _answer(self, method: str, X: Any) -> Floats:
        if len(X) != len(self.answers[method]):
            raise PreplineError("it must ask for the predictions of all the rows that it is given.")
        return self.answers[method]

    def predict(self, X: Any) -> np.ndarray:
        answer = self._answer("predict", X)
        return answer if self.classes_ is None else self.classes_[answer.argmax(axis=1)]

    @available_if(lambda self: "predict_proba" in self.answers)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        return self._answer("predict_proba", X)

    @available_if(lambda self: "decision_function" in self.answers)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        answer = self._answer("decision_function", X)
        return answer[:, 1] if answer.shape[1] == 2 else answer


class HeldOut:
    """The rows that a scorer is given.

    Args:
        truth: Numbers, or a true-or-false matrix with a column for each class.
        classes: The classes as the table holds them; None for regression.
        units: A code for each row's group, if the score is to be tested on these rows alone.
    """

    def __init__(
        self,
        table: Any,
        truth: Any,
        classes: np.ndarray | None,
        weights: Floats | None,
        units: Integers | None,
    ) -> None:
        self._table = table if hasattr(table, "shape") else as_frame(table).to_polars()
        self._y = truth if classes is None else classes[truth.argmax(axis=1)]
        self._classes, self._weights, self._units = classes, weights, units

    def score(self, name: str, scorer: Any, answers: Mapping[str, Floats]) -> Score:
        """A scorer's value for the answers of each prediction method. The influence is from a jackknife."""
        try:
            value = self._value(scorer, answers, np.arange(len(self._y)))
            if self._units is None:
                return Score(value, np.empty(0), np.empty(0))
            blocks = self._units % _BLOCKS
            left = np.array(
                [self._value(scorer, answers, np.flatnonzero(blocks != at)) for at in range(blocks.max() + 1)]
            )
        except (ValueError, TypeError, AttributeError) as error:
            raise PreplineError(f"scorer {quote(name)} failed: {str(error).partition(chr(10))[0]}") from error
        influence = (len(left) - 1) * (left.mean() - left)
        return Score(value, value + influence, influence)

    def _value(self, scorer: Any, answers: Mapping[str, Floats], rows: Integers) -> float:
        replay = _Replay({method: answer[rows] for method, answer in answers.items()}, self._classes)
        weights = {} if self._weights is None else {"sample_weight": self._weights[rows]}
        value = float(scorer(replay, take_rows(self._table, rows), self._y[rows], **weights))
        if not np.isfinite(value):
            raise PreplineError("it has no value on some held-out part, as when that holds one class.")
        return value
