"""Hand features, their names and fit parameters to a scikit-learn model."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
import polars as pl

from prepline.errors import PreplineError
from prepline.fitting.folds import group_codes, make_folds, row_weights, with_groups
from prepline.fitting.roles import Roles
from prepline.program import Program
from prepline.program.primitives.categories import levels_of
from prepline.tables.assembly import from_codes, pandas_categories
from prepline.tables.frame import Frame

# Wider than this, features with sparse blocks go to a model as a sparse matrix if it takes one.
_WIDE = 2000
_TUNING_FOLDS = 3
# The characters that each library refuses in a feature's name. LightGBM reads a space as an underscore.
_REFUSED = {"lightgbm": r'[\[\]{}":,\s]', "xgboost": r"[\[\]<]"}
# The name of each feature as a model is given it, with its levels if it goes as a category.
Columns = dict[str, tuple[str, ...] | None]


def goes_sparse(program: Program, model: Any) -> bool:
    """Whether this model should be given the program's features as a sparse matrix."""
    from sklearn.utils import get_tags

    if _splits_categories(model) and native_levels(program):
        return False
    wide = program.width > _WIDE and (
        "sparse" in program.facts or any(c.expr.sparse for c in program.features)
    )
    return bool(wide and hasattr(model, "__sklearn_tags__") and get_tags(model).input_tags.sparse)


def names_for(model: Any, features: Sequence[str]) -> list[str]:
    """The features' names, with an underscore for each character that the model's library refuses."""
    libraries = _libraries(model, *model.get_params().values())
    refused = "|".join(pattern for library, pattern in _REFUSED.items() if library in libraries)
    names, taken = list(features), set(features)
    for place, name in enumerate(features if refused else ()):
        if (mended := re.sub(refused, "_", name)) != name:
            while mended in taken:
                mended += "_"
            names[place] = mended
            taken.add(mended)
    return names


def columns_for(model: Any, program: Program, named: bool = True) -> Columns | None:
    """The table that a model should be given; None for a bare matrix, if it need not be `named`."""
    levels = native_levels(program) if _splits_categories(model) else {}
    if not (named or levels):
        return None
    names = names_for(model, program.names)
    return {new: levels.get(old) for old, new in zip(program.names, names, strict=True)}


def native_levels(program: Program) -> dict[str, tuple[str, ...]]:
    """The levels of each feature that is a native category."""
    return {column.name: levels for column in program.features if (levels := levels_of(column.expr))}


def _libraries(*parts: Any) -> set[str]:
    return {cls.__module__.partition(".")[0] for part in parts for cls in type(part).__mro__}


def _is_search(model: Any) -> bool:
    return hasattr(model, "refit") and hasattr(model, "estimator")


def _splits_categories(model: Any) -> bool:
    """Whether a model, or the one that it tunes, takes categorical columns. Any other gets their codes."""
    if _is_search(model):
        return _splits_categories(model.estimator)
    return hasattr(model, "categorical_features") or bool(
        _libraries(model) & {"lightgbm", "xgboost", "catboost"}
    )


def _expect_categories(model: Any, features: Any) -> None:
    """Tell a model of a table's categorical columns, if its library does not go by their type alone."""
    if _is_search(model):
        return _expect_categories(model.estimator, features)
    libraries = _libraries(model) & {"xgboost", "catboost"}
    types = (
        zip(features.columns, features.dtypes, strict=True)
        if libraries and hasattr(features, "dtypes")
        else ()
    )
    if names := tuple(name for name, kind in types if isinstance(kind, pl.Enum) or str(kind) == "category"):
        model.set_params(
            **({"enable_categorical": True} if "xgboost" in libraries else {"cat_features": names})
        )


def with_names(matrix: Any, columns: Columns | None) -> Any:
    """A dense matrix as a table with these columns. More models take pandas than Polars."""
    if columns is None or not isinstance(matrix, np.ndarray):
        return matrix
    categories = [
        from_codes(pl.Series(matrix[:, at]), levels).alias(name)
        for at, (name, levels) in enumerate(columns.items())
        if levels
    ]
    if find_spec("pandas") is None:
        return pl.DataFrame(matrix, list(columns), orient="row").with_columns(categories)
    import pandas

    table = pandas.DataFrame(matrix, columns=list(columns), copy=False)
    for series in categories:
        table[series.name] = pandas_categories(pandas, series)
    return table


def fit_params(table: Frame, roles: Roles, rows: np.ndarray, given: Mapping[str, Any]) -> dict[str, Any]:
    """The fit parameters for these rows of a table: its weights and groups, and those that were given.

    As in scikit-learn, a parameter with one value for each row of the table follows its rows.
    """
    from sklearn.utils import _safe_indexing

    def by_row(value: Any) -> bool:
        shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
        return shape[:1] == (table.height,)

    roles = with_groups(table, roles)
    own = {
        "sample_weight": row_weights(table, roles),
        "groups": group_codes(table, roles) if roles.groups else None,
    }
    return {
        name: _safe_indexing(value, rows) if by_row(value) else value
        for name, value in {**own, **given}.items()
        if value is not None
    }


def tuned_on_folds(model: Any, rows: Frame, roles: Roles) -> Any:
    """A default model that tunes itself by `cv`, with folds that keep to the groups or time of these rows."""
    from sklearn import clone

    if "cv" not in model.get_params() or (roles.time is None and not with_groups(rows, roles).groups):
        return model
    try:
        return clone(model).set_params(cv=make_folds(rows, roles, _TUNING_FOLDS))
    except PreplineError:
        return model  # There are too few groups or times, and the folds choose only a penalty.


def tuned_on_weights(model: Any, features: Any, target: np.ndarray, weights: np.ndarray | None) -> Any:
    """The default `RidgeCV`, held to the penalty that it would choose if each weight were repeats of its row.

    By itself it leaves out a row's whole weight, and of repeated rows it leaves out one copy.
    """
    from sklearn import clone

    if (
        weights is None
        or getattr(model, "cv", True) is not None
        or (rows := np.flatnonzero(weights)).size < 2
    ):
        return model
    x = features[rows] if hasattr(features, "tocsr") else np.asarray(features)[rows]
    y, weights = np.asarray(in_seconds(target), float)[rows], weights[rows]

    def error(alpha: float) -> float:
        one = clone(model).set_params(alphas=[alpha], scoring="neg_mean_squared_error", store_cv_results=True)
        one.fit(x, y, sample_weight=weights)
        inside, outside = y - one.predict(x), y - one.cv_results_.ravel()
        leverage = 1 - np.divide(inside, outside, out=np.ones(len(y)), where=outside != 0)
        return float(weights @ np.square(inside / np.maximum(1 - leverage / np.maximum(weights, 1), 1e-12)))

    return clone(model).set_params(alphas=[min(model.alphas, key=error)])


def in_seconds(target: np.ndarray) -> np.ndarray:
    """A target of durations as seconds, which is how steps read them. Any other is unchanged."""
    return target / np.timedelta64(1, "s") if target.dtype.kind == "m" else target


def trained(model: Any, features: Any, target: np.ndarray, params: Mapping[str, Any]) -> Any:
    """A fitted copy of the model. It must take `sample_weight`, and gets `groups` only if it asks for them."""
    from sklearn import clone, config_context, get_config

    routed = get_config()["enable_metadata_routing"]
    params = dict(params)
    for name in [name for name in ("sample_weight", "groups") if name in params]:
        value, keys = params.pop(name), _keys(model, name)
        # Some ensembles take weights only by routing, after `set_fit_request` on their parts.
        if not keys and not hasattr(model, "steps") and _requests(model, name):
            routed, keys = True, [name]
        if not keys and name == "sample_weight":
            last = model[-1] if hasattr(model, "steps") else model
            raise PreplineError(
                f"{type(last).__name__} takes no sample_weight. Leave the weights out, or use another model."
            )
        params |= dict.fromkeys([name] if routed and keys else keys, value)
    _expect_categories(model := clone(model), features)
    with config_context(enable_metadata_routing=routed):
        return model.fit(features, in_seconds(target), **params)


def _requests(model: Any, name: str) -> bool:
    """Whether scikit-learn's metadata routing would bring this fit parameter to a part of the model."""
    from sklearn import config_context
    from sklearn.utils.metadata_routing import get_routing_for_object

    try:
        with config_context(enable_metadata_routing=True):
            return bool(get_routing_for_object(model).consumes("fit", [name]))
    except NotImplementedError:
        return False


def _keys(model: Any, name: str) -> list[str]:
    """The keywords that bring a parameter to each part that takes it. A pipeline's last step must take weights."""
    from sklearn.utils.validation import has_fit_parameter

    if hasattr(model, "steps"):
        keys = [[f"{step}__{key}" for key in _keys(part, name)] for step, part in model.steps]
        return [key for own in keys for key in own] if keys[-1] or name == "groups" else []
    if has_fit_parameter(model, name):
        return [name]
    if not _is_search(model):
        return []
    # A search gives groups to its splitter, and all else to the model that it tunes.
    return [name] * _requests(model, name) if name == "groups" else _keys(model.estimator, name)
