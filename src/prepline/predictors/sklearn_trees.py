"""Read scikit-learn's trees, forests and gradient boosting."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from prepline.predictors.model import (
    Link,
    Model,
    estimator_answer,
    exponential,
    foreign_categories,
    identity,
    link_for,
    logistic,
    softmax,
)
from prepline.predictors.trees import Ensemble, Split, Trees, float32_cuts

_LINKS: dict[str, Link] = {
    "IdentityLink": identity,
    "LogLink": exponential,
    "LogitLink": logistic,
    "HalfLogitLink": partial(logistic, slope=2.0),
    "MultinomialLogit": softmax,
}


def read_forest(estimator: Any) -> Model:
    """A single tree, a random forest or extremely randomized trees."""
    members, trees = getattr(estimator, "estimators_", [estimator]), Trees()
    for member in members:
        _add(trees, member.tree_)
    return _model(estimator, Ensemble([trees], len(members)), identity)


def read_boosting(estimator: Any) -> Model:
    """`GradientBoostingRegressor` or `GradientBoostingClassifier`."""
    starts = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_)))[0]
    parts = [Trees(start) for start in starts]
    for trees, members in zip(parts, estimator.estimators_.T, strict=True):
        for member in members:
            _add(trees, member.tree_, estimator.learning_rate)
    return _model(estimator, Ensemble(parts), _link(estimator), zero_is_positive=True)


def read_histogram_boosting(estimator: Any, levels: Mapping[int, Sequence[str]]) -> Model:
    """The `HistGradientBoosting` estimators. `levels` are those of the features that are native categories."""
    order, categories = list(range(estimator.n_features_in_)), []
    if estimator.is_categorical_ is not None:
        # The estimator moves its categorical columns to the front, and numbers their values in sorted order.
        order = np.argsort(~estimator.is_categorical_, kind="stable").tolist()
        found = estimator._preprocessor.named_transformers_["encoder"].categories_
        categories = [[value for value in own.tolist() if value == value] for own in found]
    named = [at for at, own in zip(order, categories, strict=False) if any(isinstance(x, str) for x in own)]
    for place, (at, own) in enumerate(zip(order, categories, strict=False)):
        if at in named:
            if not set(own) <= set(levels.get(at, ())):
                raise foreign_categories()
            categories[place] = list(map(levels[at].index, own))

    def describe(predictor: Any, at: int) -> Split | list[float]:
        node = predictor.nodes[at]
        if node["is_leaf"]:
            return [node["value"]]
        place, left, right, missing_left = (
            node[key] for key in ("feature_idx", "left", "right", "missing_go_to_left")
        )
        if not node["is_categorical"]:
            return Split(order[place], left, right, not missing_left, node["num_threshold"])
        # An unknown category goes where a missing one does, so the members are those that go the other way.
        words = predictor.raw_left_cat_bitsets[node["bitset_idx"]].tolist()
        members = [
            x
            for code, x in enumerate(categories[place])
            if (words[code // 32] >> code % 32 & 1) != missing_left
        ]
        return Split(
            order[place], *((left, right) if missing_left else (right, left)), False, members=members
        )

    def answer(matrix: np.ndarray) -> tuple[Any, Any]:
        table = matrix.astype(object) if named else matrix
        for at in named:
            texts = dict(enumerate(levels[at]))
            table[:, at] = [texts.get(code, np.nan) for code in matrix[:, at]]
        return estimator_answer(estimator, table)

    parts = [Trees(start) for start in estimator._baseline_prediction.ravel()]
    for predictors in estimator._predictors:
        for trees, predictor in zip(parts, predictors, strict=True):
            trees.add(0, partial(describe, predictor))
    return Model(Ensemble(parts), _link(estimator), answer, getattr(estimator, "classes_", None))


def _add(trees: Trees, tree: Any, scale: float = 1.0) -> None:
    lefts, rights, features = tree.children_left.tolist(), tree.children_right.tolist(), tree.feature.tolist()
    cuts, missing_left = float32_cuts(tree.threshold), tree.missing_go_to_left.tolist()
    values = tree.value.reshape(len(lefts), -1) * scale
    trees.add(
        0,
        lambda at: (
            values[at].tolist()
            if lefts[at] < 0
            else Split(features[at], lefts[at], rights[at], not missing_left[at], cuts[at])
        ),
    )


def _link(estimator: Any) -> Link:
    return link_for(type(estimator._loss.link).__name__, _LINKS)


def _model(estimator: Any, scores: Ensemble, link: Link, zero_is_positive: bool = False) -> Model:
    return Model(
        scores,
        link,
        partial(estimator_answer, estimator),
        getattr(estimator, "classes_", None),
        takes_missing=estimator.__sklearn_tags__().input_tags.allow_nan,
        zero_is_positive=zero_is_positive,
    )
