"""The models that recipes are judged with."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from prepline.errors import PreplineError, listed, quote

DEFAULTS = ("forest", "neighbors", "lasso")


def named_models(
    models: Any, classify: bool, rows: int, seed: int, *, weighted: bool, probabilities: bool
) -> tuple[dict[str, Any], set[str]]:
    """Unfitted, seeded estimators by name, from a name, an estimator, or a list or mapping of those.

    With them come the names of the built-in ones.

    Args:
        weighted: Whether the rows have weights, which nearest neighbours cannot take.
        probabilities: Whether a classifier must give probabilities.
    """
    given = [name for name in DEFAULTS if not weighted or name != "neighbors"] if models is None else models
    if not isinstance(given, Mapping):
        items, given = given if isinstance(given, list | tuple) else [given], {}
        for model in items:
            name = model if isinstance(model, str) else type(model).__name__
            given[f"{name} {len(given) + 1}" if name in given else name] = model
    if not given:
        raise PreplineError(f"models is empty. Give an estimator, or some of {listed(DEFAULTS)}.")
    ready = {
        str(name): _ready(
            _built_in(m, classify, rows) if isinstance(m, str) else m, name, classify, probabilities, seed
        )
        for name, m in given.items()
    }
    return ready, {str(name) for name, model in given.items() if isinstance(model, str)}


def _built_in(name: str, classify: bool, rows: int) -> Any:
    """None of these scales its input, since that would hide what a recipe does for it."""
    from sklearn import config_context, ensemble, linear_model, multiclass, neighbors

    if name == "forest":
        if classify:
            return ensemble.RandomForestClassifier(min_samples_leaf=5)
        return ensemble.RandomForestRegressor(min_samples_leaf=2, max_features=1 / 3)
    if name == "neighbors":
        kind, most = (neighbors.KNeighborsClassifier, 25) if classify else (neighbors.KNeighborsRegressor, 5)
        return kind(max(1, min(most, rows // 4)))
    if name == "lasso":
        if classify:
            each = linear_model.LogisticRegression(l1_ratio=1, solver="liblinear")
            with config_context(enable_metadata_routing=True):
                return multiclass.OneVsRestClassifier(each.set_fit_request(sample_weight=True))
        return linear_model.LassoCV(alphas=30, cv=3)
    raise PreplineError(f"there is no model {quote(name)}. Use {listed(DEFAULTS)}, or an estimator.")


def _ready(model: Any, name: str, classify: bool, probabilities: bool, seed: int) -> Any:
    from sklearn.base import clone, is_classifier

    if isinstance(model, type) or not all(hasattr(model, method) for method in ("fit", "get_params")):
        raise PreplineError(f"model {quote(name)} is not an estimator. Give one such as Ridge().")
    if classify and probabilities and not hasattr(model, "predict_proba"):
        raise PreplineError(
            f"the target has classes, and model {quote(name)} gives no probabilities. Use a classifier that "
            'does, wrap it in CalibratedClassifierCV, or say task="regression".'
        )
    if not classify and hasattr(model, "__sklearn_tags__") and is_classifier(model):
        raise PreplineError(
            f'the target is numbers, and model {quote(name)} is a classifier. Say task="classification".'
        )
    unseeded = [k for k, v in model.get_params().items() if k.endswith("random_state") and v is None]
    return clone(model).set_params(**dict.fromkeys(unseeded, seed))
