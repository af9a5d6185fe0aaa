"""The choices that need a model: curves and interactions, and weights for distances."""

from __future__ import annotations

from collections import defaultdict
from itertools import combinations

import numpy as np

from prepline.algorithms.evidence import Evidence, bins_of
from prepline.automatic.draft import Draft, View
from prepline.automatic.numbers import short
from prepline.automatic.ridge import Ridge
from prepline.program import BOOLEAN, CATEGORY, NUMBER
from prepline.steps.cleaning.shaping import Derive
from prepline.steps.formulas.formula import Formula, col
from prepline.steps.outliers.clipping import Clip

_KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9, 0.97)
_STRONGEST = 14
_MAX_FEATURES = 700


def add_bounds(draft: Draft, view: View) -> None:
    """Hold standardized numbers a little beyond the training range, so that no new value is absurd."""
    by_bound = defaultdict(list)
    for name in view.of(NUMBER):
        reach = np.abs(view.numbers(name)).max() * (1.2 if draft.rows <= view.height else 2)
        by_bound[6 * 2 ** int(np.ceil(np.log2(max(reach / 6, 1))))].append(name)
    for bound, names in sorted(by_bound.items()):
        draft.add(
            Clip, names, "One absurd new value must not give an absurd feature.", low=-bound, high=bound
        )


def design(view: View) -> tuple[dict[str, Formula], np.ndarray]:
    """A stand-in for the final features: the numbers, the indicators and the common levels of each category."""
    terms = {name: (col(name), view.numbers(name)) for name in view.of(NUMBER, BOOLEAN)}
    for name in view.of(CATEGORY):
        counts = view[name].drop_nulls().alias("level").value_counts().sort("count", "level", descending=True)
        for level, count in counts.head(1 if counts.height == 2 else 30).iter_rows():
            if count >= 3 and len(level) < 60:
                held = view[name].eq_missing(level).to_numpy().astype(float)
                terms.setdefault(f"{name}_{level}", ((col(name) == level).fill(False), held))
    if len(terms) > _MAX_FEATURES and view.target is not None:
        strength = {name: view.evidence.correlation(values) for name, (_, values) in terms.items()}
        terms = {
            name: terms[name] for name in sorted(terms, key=lambda name: -strength[name])[:_MAX_FEATURES]
        }
    matrix = np.array([values for _, values in terms.values()]).reshape(len(terms), view.height).T
    return {name: formula for name, (formula, _) in terms.items()}, matrix


def add_curves(draft: Draft, view: View, stable: set[str]) -> None:
    """Add the few bends and products that a linear model clearly gains from.

    Args:
        stable: The indicators that every fit of the recipe has. Others depend on the rows.
    """
    formulas, matrix = design(view)
    if view.target is None or view.height < 100 or not formulas:
        return
    model = Ridge(matrix, view.evidence, logistic=view.classes == 2)
    columns = dict(zip(formulas, matrix.T, strict=True))
    strength = dict(
        zip(formulas, np.linalg.norm(model.coefficients[:-1], axis=1) * _spread(view, matrix), strict=True)
    )
    usable = [name for name in formulas if view.kinds.get(name) != BOOLEAN or name in stable]
    ranked = sorted(usable, key=lambda name: -strength[name])
    numbers = [name for name in ranked if view.kinds.get(name) == NUMBER]
    options: list[tuple[str, Formula, np.ndarray]] = []
    for name in numbers[:40]:
        x = columns[name]
        for knot in sorted({round(float(value), 2) for value in view.quantiles(x, _KNOTS)}):
            if x.min() + 0.01 < knot < x.max() - 0.01:
                options.append((f"{name}_bend", (col(name) - knot).clip(0, None), np.maximum(x - knot, 0)))
    for a, b in combinations(dict.fromkeys([*ranked[:_STRONGEST], *numbers[:_STRONGEST]]), 2):
        product = (formulas[a] * formulas[b]).clip(-10, 10)
        options.append((f"{a}_x_{b}", product, np.clip(columns[a] * columns[b], -10, 10)))
    if options:
        chosen = model.choose(np.array([values for *_, values in options]).T, min(40, view.height // 50))
        made = {draft.name(options[at][0]): options[at][1] for at in chosen}
        draft.add(Derive, made, "Bends and products that clearly helped on training rows that were left out.")


def _spread(view: View, matrix: np.ndarray) -> np.ndarray:
    """Each column's weighted standard deviation."""
    centred = matrix - np.average(matrix, axis=0, weights=view.weights)
    return np.sqrt(np.average(np.square(centred), axis=0, weights=view.weights))


def add_weights(draft: Draft, view: View, stable: set[str]) -> None:
    """Stretch each feature by its relevance, so that distances are about the target."""
    names = [name for name in view.of(NUMBER, BOOLEAN) if view.kinds[name] == NUMBER or name in stable]
    if view.target is None or view.height < 50 or not 1 < len(names) <= 2 * _MAX_FEATURES:
        return
    matrix = np.array([view.numbers(name) for name in names]).T
    spread = np.maximum(_spread(view, matrix), 0.1)
    weights = relevance(matrix / spread, view.evidence, view.classes == 2) / spread
    made = {name: col(name) * short(weight) for name, weight in zip(names, weights.tolist(), strict=True)}
    draft.add(Derive, made, "Weighted by relevance, so that near rows have near targets.")


def relevance(matrix: np.ndarray, evidence: Evidence, binary: bool) -> np.ndarray:
    """Each feature's weight, up to 1: from what it says alone, in any shape, and what it adds to the others."""
    alone = [max(evidence.correlation(x), evidence.explained(bins_of(x, 8))) for x in matrix.T]
    beside = np.linalg.norm(Ridge(matrix, evidence, binary).coefficients[:-1], axis=1)
    weights = sum(part / (part.max() or 1.0) for part in (np.sqrt(alone), beside, beside))
    return np.maximum(weights / (np.max(weights) or 1.0), 0.05)
