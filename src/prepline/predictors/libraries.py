"""Recognise a fitted model by its classes, so that no library is imported."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from prepline.errors import PreplineError
from prepline.predictors import lightgbm, linear, sklearn_trees, xgboost
from prepline.predictors.model import Model

_FORESTS = {"BaseDecisionTree", "ForestRegressor", "ForestClassifier"}
_LINEAR = {"LinearModel", "LinearClassifierMixin", "_GeneralizedLinearRegressor", "BaseSGDRegressor"}


def _lineage(model: Any) -> set[str]:
    """The names of a model's classes, and of their libraries."""
    return {name for cls in type(model).__mro__ for name in (cls.__name__, cls.__module__.partition(".")[0])}


def columns_of(model: Any) -> tuple[int, list[str] | None]:
    """How many columns a model was trained on, and their names if it was given any."""
    lineage = _lineage(model)
    if "Booster" in lineage and "xgboost" in lineage:
        width, names = model.num_features(), model.feature_names
    elif "Booster" in lineage and "lightgbm" in lineage:
        width, names = model.num_feature(), model.feature_name()
    elif hasattr(model, "n_features_in_"):
        width, names = model.n_features_in_, getattr(model, "feature_names_in_", None)
    else:
        raise PreplineError("it is not a fitted model of scikit-learn, LightGBM or XGBoost")
    # Libraries and frames number the columns that have no names.
    stems = ("", "Column_", "column_", "f", "x")
    if names is None or any(list(names) == [f"{stem}{at}" for at in range(width)] for stem in stems):
        return width, None
    return width, list(names)


def read(model: Any, levels: Mapping[int, Sequence[str]], sparse: bool) -> Model:
    """A copy of the model. `levels` are those of its columns that are native categories."""
    lineage = _lineage(model)
    if "lightgbm" in lineage:
        return lightgbm.read(model, levels)
    if "xgboost" in lineage:
        return xgboost.read(model, levels, sparse)
    if getattr(model, "n_outputs_", 1) > 1:
        raise PreplineError("it predicts several targets at once")
    if lineage & _FORESTS:
        return sklearn_trees.read_forest(model)
    if "BaseGradientBoosting" in lineage:
        return sklearn_trees.read_boosting(model)
    if "BaseHistGradientBoosting" in lineage:
        return sklearn_trees.read_histogram_boosting(model, levels)
    if lineage & _LINEAR:
        return linear.read(model)
    raise PreplineError(
        "its kind is not supported. The supported models are scikit-learn's linear models, GLMs, trees, forests "
        "and gradient boosting, LightGBM and XGBoost. Give any other the result of apply_matrix"
    )
