"""Read XGBoost's models from their JSON form."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping, Sequence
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
from prepline.predictors.trees import Ensemble, Reading, Split, Trees, float32_cuts
from prepline.program import Expr, ops

_PLAIN = [
    "reg:squarederror", "reg:squaredlogerror", "reg:pseudohubererror", "reg:absoluteerror", "reg:quantileerror",
    "rank:pairwise", "rank:ndcg", "rank:map",
]  # fmt: skip
_LINKS: dict[str, Link] = {
    **dict.fromkeys(_PLAIN, identity),
    **dict.fromkeys(["reg:logistic", "binary:logistic"], logistic),
    **dict.fromkeys(
        ["count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"], exponential
    ),
    **dict.fromkeys(["multi:softprob", "multi:softmax"], softmax),
}
# The starting value is saved as a prediction, and the trees add to its score. A constant target makes it 0 or 1.
_LEAST = 1e-6
_TO_SCORE: dict[Link, Callable[[float], float]] = {
    exponential: lambda mean: math.log(mean or _LEAST),
    logistic: lambda p: math.log(max(p, _LEAST) / max(1 - p, _LEAST)),
}


def read(model: Any, levels: Mapping[int, Sequence[str]], sparse: bool) -> Model:
    """A `Booster` with all its trees, or an estimator up to its best iteration, as each predicts by default.

    Args:
        levels: Those of the features that are native categories.
        sparse: Whether it was trained on a sparse matrix, whose absent zeros XGBoost takes as missing.
    """
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    learner = json.loads(booster.save_raw("json"))["learner"]
    outer, objective = learner["gradient_booster"], learner["objective"]["name"]
    if outer["name"] == "gblinear":
        raise PreplineError('its booster is "gblinear", and only trees are supported')
    dump, link = outer.get("gbtree", outer)["model"], link_for(objective, _LINKS)
    _require_levels(dump.get("cats", {}).get("enc", []), levels)
    count = len(dump["trees"])
    if model is not booster and "best_iteration" in learner["attributes"]:
        count = dump["iteration_indptr"][int(learner["attributes"]["best_iteration"]) + 1]
    starts = np.float32(json.loads(learner["learner_model_param"]["base_score"]))
    outputs = max(int(learner["learner_model_param"][key]) for key in ("num_class", "num_target"))
    parts = [Trees(_TO_SCORE.get(link, float)(start)) for start in np.broadcast_to(starts, outputs).tolist()]
    numbers, categories = _readings([0.0] * sparse + [getattr(model, "missing", None)])
    weights = outer.get("weight_drop", dump.get("weight_drop")) or [1.0] * count
    for tree, output, weight in zip(dump["trees"][:count], dump["tree_info"], weights, strict=False):
        _add(parts[output], tree, weight, numbers, categories)
    is_classifier = objective.startswith(("binary", "multi"))
    classes = getattr(
        model, "classes_", range(max(outputs, 2)) if model is booster and is_classifier else None
    )

    def answer(matrix: np.ndarray) -> tuple[Any, Any]:
        matrix = np.where(matrix == 0, np.nan, matrix) if sparse else matrix
        if model is not booster:
            return estimator_answer(model, matrix)
        found = booster.inplace_predict(matrix, validate_features=False)
        return (found, None) if objective == "multi:softmax" else booster_answer(found, classes)

    return Model(Ensemble(parts), link, answer, classes, float32=True)


def _add(trees: Trees, tree: Mapping[str, Any], weight: float, numbers: Reading, categories: Reading) -> None:
    if int(tree["tree_param"]["size_leaf_vector"]) > 1:
        raise PreplineError('its multi_strategy is "multi_output_tree"')
    # This holds a split's threshold, and a leaf's value. A value goes left if it is strictly below the threshold.
    values = np.array(tree["split_conditions"], np.float32)
    cuts, leaves = float32_cuts(np.nextafter(values, np.float32(-np.inf))), values.tolist()
    spans = zip(tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True)
    members = {at: tree["categories"][start : start + size] for at, start, size in spans}

    def describe(at: int) -> Split | list[float]:
        if (left := tree["left_children"][at]) < 0:
            return [leaves[at] * weight]
        split = Split(
            tree["split_indices"][at], left, tree["right_children"][at], not tree["default_left"][at]
        )
        if at in members:
            return split._replace(members=members[at], reading=categories)
        return split._replace(threshold=cuts[at], reading=numbers)

    trees.add(0, describe)


def _readings(markers: Sequence[float | None]) -> tuple[Reading, Reading]:
    """How a number is read, and how a category is. Whatever equals a marker in float32 is missing."""

    def number(x: Expr) -> Expr:
        for marker in np.array([m for m in markers if m is not None and math.isfinite(m)], np.float32):
            low, high = float32_cuts(np.array([np.nextafter(marker, np.float32(-np.inf)), marker]))
            x = ops.where((x > low) & (x <= high), None, x)
        return x

    return number, lambda x: number(x) if x.primitive.code else ops.floor(number(x))


def _require_levels(encoders: Sequence[Mapping[str, Any]], levels: Mapping[int, Sequence[str]]) -> None:
    """After training on a frame, the model holds each column's levels as one run of UTF-8 bytes."""
    for place, encoder in enumerate(encoders):
        if encoder["values"] and (
            len(encoder.get("offsets", ())) != len(levels.get(place, ())) + 1
            or not "".join(levels[place]).encode().startswith(bytes(byte & 255 for byte in encoder["values"]))
        ):
            raise foreign_categories()
