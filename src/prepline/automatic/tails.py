"""Tame long tails, unless a linear model then fits the target clearly worse."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from prepline.algorithms.evidence import skewness
from prepline.automatic.draft import Draft, View
from prepline.automatic.numbers import present, short
from prepline.automatic.ridge import Ridge
from prepline.automatic.tuning import design
from prepline.program import CATEGORY, NUMBER
from prepline.steps.cleaning.shaping import Derive
from prepline.steps.formulas.formula import Formula, col, where
from prepline.steps.outliers.clipping import Winsorize

_TAILS = (0.02, 0.01, 0.002)
_FEWEST = 20  # Rows.
_CLEARLY = 1.5  # Standard errors.


@dataclass
class _Shape:
    """A column's values after its logarithm, if it takes one, and with its tails held, if they are."""

    values: np.ndarray
    log: Formula | None = None
    tail: float = 0.0


def add_shapes(draft: Draft, view: View) -> None:
    """Add has-none indicators, logarithms and winsorizing."""
    if draft.table.hash_rows().n_unique() < _FEWEST:
        return  # Copies of a row say no more about a tail than the row does.
    zeros, forms = {}, {}
    for name in view.of(NUMBER):
        x = present(view, name)
        if len(x) >= _FEWEST and len(np.unique(x)) >= 4:
            forms[name] = _forms(view, name, x)
            if x.min() == 0 and 0.1 <= _share_of_zeros(view, name) <= 0.99:
                zeros[draft.name(f"{name}_any")] = col(name) > 0
    shapes = _beside_the_others(view, forms)
    draft.add(Derive, zeros, "Often 0, which means having none.")
    logs = {name: shape.log for name, shape in shapes.items() if shape.log is not None}
    draft.add(Derive, logs, "Skewed: their logarithms suit the model better.")
    for tail in _TAILS:
        held = [name for name, shape in shapes.items() if shape.tail == tail]
        draft.add(
            Winsorize, held, "Their extremes say little, and would sway the model.", low=tail, high=1 - tail
        )


def _share_of_zeros(view: View, name: str) -> float:
    x = view.numbers(name)
    return view.share(x == 0) / view.share(~np.isnan(x))


def _forms(view: View, name: str, x: np.ndarray) -> list[_Shape]:
    """The column as it is, and then ever tamer, as far as the column by itself allows."""
    forms = [_Shape(view.numbers(name))]
    weights = None if view.weights is None else view.weights[~np.isnan(forms[0].values)]
    skew = abs(skewness(x, weights))
    log = _logarithm(view, name, x) if skew >= 0.75 else None
    if log and abs(skewness(log[1](x), weights)) < skew - 0.3:
        logged = _Shape(log[1](forms[0].values), log[0])
        if _no_worse(view, logged.values, forms[0].values):
            forms, x = [*forms, logged], log[1](x)
    last = forms[-1]
    for tail in _TAILS:
        low, high = view.quantiles(last.values, [tail, 1 - tail])
        # An even spread, as of years, has no tail to hold, and new values may rightly go beyond it.
        has_tail = max(x.max() - high, low - x.min()) > (high - low) * 4 * tail
        if low < high and has_tail and _no_worse(view, np.clip(last.values, low, high), last.values):
            return [*forms, _Shape(np.clip(last.values, low, high), last.log, tail)]
    return forms


def _beside_the_others(view: View, forms: dict[str, list[_Shape]]) -> dict[str, _Shape]:
    """The tamest forms, but for those that fit clearly worse in a model of all the columns.

    By itself a column may explain too little for the harm to show.
    """
    shapes = {name: own[-1] for name, own in forms.items()}
    names, matrix = design(view)
    places = {name: at for at, name in enumerate(names) if view.kinds.get(name, CATEGORY) != CATEGORY}
    if view.target is None or not any(len(forms.get(name, ())) > 1 for name in places):
        return shapes
    for name, at in places.items():
        matrix[:, at] = _standard(view, shapes[name].values if name in shapes else matrix[:, at])
    model = Ridge(matrix, view.evidence, logistic=view.classes == 2)
    for name in places.keys() & forms.keys():
        gains = [
            model.gain_in_place_of(places[name], _standard(view, form.values)) for form in forms[name][:-1]
        ]
        if gains and max(gains) > _CLEARLY:
            shapes[name] = forms[name][int(np.argmax(gains))]
    return shapes


def _standard(view: View, x: np.ndarray) -> np.ndarray:
    known = x[~np.isnan(x)]
    x = np.where(np.isnan(x), view.quantiles(x, [0.5])[0] if len(known) else 0.0, x) / (
        np.abs(known).max(initial=0) or 1.0
    )
    x = x - np.average(x, weights=view.weights)
    return x / (np.sqrt(np.average(x * x, weights=view.weights)) or 1.0)


def _no_worse(view: View, tamed: np.ndarray, x: np.ndarray) -> bool:
    """Whether a line fits as well on the tamed values, but for what chance explains."""
    if view.target is None:
        return True
    before, after = view.evidence.correlation(x), view.evidence.correlation(tamed)
    return before - after < max(0.02 * (1 - before) * before**0.5, 5 / view.evidence.observations(x))


def _logarithm(view: View, name: str, x: np.ndarray) -> tuple[Formula, Callable[[np.ndarray], np.ndarray]]:
    """A logarithm that is defined for any new value, as a formula and as a function."""
    if x.min() > 0:
        floor = short(x.min() / 2)
        return col(name).clip(floor, None).log(), np.log
    sizes = np.abs(view.numbers(name))
    unit = short(float(view.quantiles(np.where(sizes > 0, sizes, np.nan), [0.25])[0]))
    if x.min() == 0:
        return (col(name).clip(0, None) / unit).log1p(), lambda values: np.log1p(values / unit)
    signed = where(col(name) < 0, -1, 1) * (abs(col(name)) / unit).log1p()
    return signed, lambda values: np.sign(values) * np.log1p(np.abs(values) / unit)
