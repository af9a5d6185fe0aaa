"""Prepare the target, so that predictions estimate what the model's loss asks for."""

from __future__ import annotations

import re
import warnings
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np

from prepline.automatic.draft import Draft, View
from prepline.automatic.ridge import Ridge
from prepline.automatic.tuning import design
from prepline.errors import PreplineError, PreplineWarning, quote
from prepline.steps.cleaning.spelling import CleanCategories
from prepline.steps.numbers.powers import Log
from prepline.steps.outliers.clipping import Winsorize
from prepline.tables.frame import Frame

Loss = Literal["squared", "absolute", "log", "poisson", "gamma", "tweedie"]
_LINKED = re.compile("poisson|gamma|tweedie|logerror|transformedtarget", re.IGNORECASE)
_TAIL = 0.005
# Holding the target's tails may move its mean, and so every predicted total, by this share at most.
_BIAS = 0.01


def has_link(model: Any, loss: Loss | None) -> bool:
    """Whether the model puts the target on a scale of its own, by its loss, its class or a part of it."""
    if loss not in (None, *get_args(Loss)):
        raise PreplineError(f"loss must be one of {', '.join(get_args(Loss))}, not {quote(loss)}.")
    parts = [loss, model, *(model.get_params().values() if hasattr(model, "get_params") else ())]
    return any(_LINKED.search(part if isinstance(part, str) else type(part).__name__) for part in parts)


def join_labels(draft: Draft, source: object) -> None:
    """Make text of a target that mixes text and numbers. Passed through as it is, 3 and "3" would be two classes."""
    name = draft.recipe.target
    if name is None or not isinstance(source, Frame) or draft.recipe.target_steps:
        return
    cells = source.column(name)
    if isinstance(cells, np.ndarray) and cells.dtype == np.dtype(object):
        texts = {isinstance(cell, str) for cell in cells if isinstance(cell, str | Real) and cell == cell}
        if len(texts) == 2:
            why = "Its labels are written both as text and as numbers."
            draft.add_to_target([CleanCategories(case=False, accents=False, why=why)])


def add_logarithm(draft: Draft, view: View, linked: bool) -> None:
    """Train on the target's logarithm, for a loss that is measured on that scale."""
    y = view.target
    if y is None or view.classes or y.min() < 0:
        raise PreplineError('loss="log" needs a target of amounts, of which none is negative.')
    if linked:
        why = 'The model has a link of its own, so loss="log" leaves the target as it is.'
        warnings.warn(why, PreplineWarning, stacklevel=3)
    else:
        why = "The loss is on a logged scale. Predictions are typical values in its own units, and not means."
        draft.add_to_target([Log(offset=0.0 if y.min() > 0 else 1.0, why=why)])


def add_limits(draft: Draft, view: View) -> None:
    """Train on a target without its extremes, if that keeps its mean and predicts the true one better."""
    if view.target is None or view.classes or view.height < 400:
        return
    y, weights = view.target, view.evidence.weights
    held = np.clip(y, *view.quantiles(y[:, 0], [_TAIL, 1 - _TAIL]))
    if abs(weights @ (held - y)) > _BIAS * abs(weights @ y):
        return
    matrix = design(view)[1]
    plain, tamed = (
        np.nansum(weights[:, None] * np.square(Ridge(matrix, view.evidence, target=each).left_out - y))
        for each in (y, held)
    )
    if tamed < plain:
        why = "Its extremes sway the model. Only training sees this."
        draft.add_to_target([Winsorize(low=_TAIL, high=1 - _TAIL, why=why)])
