"""Hand features to a scikit-learn model."""

from __future__ import annotations

from typing import Any

import numpy as np

from prepline.errors import PreplineError
from prepline.program import Program

# Wider than this, features with sparse blocks go to a model as a sparse matrix if it takes one.
_WIDE = 2000


def goes_sparse(program: Program, model: Any) -> bool:
    """Whether this model should be given the program's features as a sparse matrix."""
    from sklearn.utils import get_tags

    wide = program.width > _WIDE and any(column.expr.sparse for column in program.features)
    return bool(wide and hasattr(model, "__sklearn_tags__") and get_tags(model).input_tags.sparse)


def trained(model: Any, features: Any, target: np.ndarray, weights: np.ndarray | None = None) -> Any:
    """A fitted copy of the model."""
    from sklearn.base import clone
    from sklearn.utils.validation import has_fit_parameter

    if weights is None:
        return clone(model).fit(features, target)
    if not has_fit_parameter(model, "sample_weight"):
        raise PreplineError(
            f"{type(model).__name__} takes no sample_weight. Leave it out, or use another model."
        )
    return clone(model).fit(features, target, sample_weight=weights)
