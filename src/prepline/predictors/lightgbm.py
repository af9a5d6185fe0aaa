"""Read LightGBM's models from their JSON dump."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from prepline.errors import PreplineError
from prepline.predictors.model import (
    Link,
    Model,
    booster_answer,
    estimator_answer,
    exponential,
    foreign_categories,
    identity,
    link_for,
    logistic,
    softmax,
)
from prepline.predictors.trees import Ensemble, Split, Trees
from prepline.program import Expr, ops

# LightGBM reads any value this small as zero.
_ZERO = float(np.float32(1e-35))
_PLAIN = [
    "custom",
    "regression",
    "regression_l1",
    "huber",
    "fair",
    "quantile",
    "mape",
    "lambdarank",
    "rank_xendcg",
]
_CLASSIFYING = ("binary", "multiclass", "multiclassova")


def read(model: Any, levels: Mapping[int, Sequence[str]]) -> Model:
    """A `Booster` or an estimator, up to its best iteration. `levels` are those of the native categories."""
    booster = getattr(model, "booster_", model)
    dump = booster.dump_model()
    if booster.pandas_categorical and booster.pandas_categorical != list(map(list, levels.values())):
        raise foreign_categories()
    parts = [Trees() for _ in range(dump["num_tree_per_iteration"])]
    for at, tree in enumerate(dump["tree_info"]):
        parts[at % len(parts)].add(tree["tree_structure"], _describe)
    scores = Ensemble(parts, len(dump["tree_info"]) // len(parts) if dump["average_output"] else 1)
    objective, *options = dump.get("objective", "custom").split()
    link = _link(objective, dict(option.partition(":")[::2] for option in options))
    if model is not booster:
        return Model(scores, link, partial(estimator_answer, model), getattr(model, "classes_", None))
    classes = range(max(len(parts), 2)) if objective in _CLASSIFYING else None
    return Model(scores, link, lambda matrix: booster_answer(booster.predict(matrix), classes), classes)


def _link(objective: str, options: Mapping[str, str]) -> Link:
    sigmoid = partial(logistic, slope=float(options.get("sigmoid", 1)))
    links: dict[str, Link] = {
        **dict.fromkeys(_PLAIN, _signed_square if "sqrt" in options else identity),
        **dict.fromkeys(["poisson", "gamma", "tweedie"], exponential),
        **dict.fromkeys(["binary", "cross_entropy", "multiclassova"], sigmoid),
        "multiclass": softmax,
    }
    return link_for(objective, links)


def _signed_square(scores: list[Expr]) -> list[Expr]:
    return [score * abs(score) for score in scores]


def _describe(node: Mapping[str, Any]) -> Split | list[float]:
    if "leaf_coeff" in node:
        raise PreplineError("it has linear models in its leaves")
    if "leaf_value" in node:
        return [node["leaf_value"]]
    feature, left, right, cut = (
        node[key] for key in ("split_feature", "left_child", "right_child", "threshold")
    )
    if node["decision_type"] == "==":
        # The listed categories go left, and all else goes right, so the children change places.
        return Split(
            feature, right, left, False, members=list(map(int, str(cut).split("||"))), reading=_truncated
        )
    if -_ZERO <= cut < _ZERO:
        cut = _ZERO if cut >= 0 else math.nextafter(-_ZERO, -1)
    # Where training had no missing value, one is read as zero.
    missing_right = cut < 0 if node["missing_type"] == "None" else not node["default_left"]
    return Split(
        feature, left, right, missing_right, cut, reading=_no_zero if node["missing_type"] == "Zero" else None
    )


def _truncated(x: Expr) -> Expr:
    return x if x.primitive.code else ops.where((x < 0) & (x > -1), 0, ops.floor(x))


def _no_zero(x: Expr) -> Expr:
    return ops.where(abs(x) <= _ZERO, None, x)
