"""Adversarial validation: how well a model can tell the rows of two tables apart, and by which columns."""

from __future__ import annotations

import numpy as np
import polars as pl

from prepline.tables.measurements import Floats, Integers, is_ordered, levels, ranks

FEWEST_ROWS = 10
_MOST_ROWS = 5_000
_MOST_PROBED = 1_000
_FOLDS = 3
_ROUNDS = 4
_TELLING_DROP = 0.02


def tell_apart(columns: dict[str, pl.Series], rows_a: int, seed: int) -> tuple[float | None, tuple[str, ...]]:
    """The AUC for the first `rows_a` rows against the rest, and the columns behind a high one."""
    rng = np.random.default_rng(seed)
    sides = np.split(np.arange(len(next(iter(columns.values())))), [rows_a])
    if min(map(len, sides)) < FEWEST_ROWS:
        return None, ()
    rows = np.concatenate([rng.permutation(side)[:_MOST_ROWS] for side in sides])
    labels = (rows >= rows_a).astype(np.int64)
    features = {name: _encode(column.gather(rows)) for name, column in columns.items()}
    categories = {name for name, column in columns.items() if not is_ordered(column)}

    scores: list[float] = []
    giveaways: list[str] = []
    # Trees use only one of two columns that say the same, so the rest are tried without those found.
    while features and len(scores) < _ROUNDS:
        matrix = np.column_stack(list(features.values()))
        auc, drops = _attempt(matrix, [name in categories for name in features], labels, rng)
        scores.append(auc)
        ranked = sorted(zip(-drops, features, strict=True))
        found = [name for drop, name in ranked if -drop >= max(_TELLING_DROP, drops.max() / 5)]
        if not found:
            break
        giveaways += found
        features = {name: values for name, values in features.items() if name not in found}
    return scores[0], tuple(giveaways)


def is_high(auc: float, rows_a: int, rows_b: int) -> bool:
    """Whether an AUC is at least 0.55, and further above 0.5 than chance takes it."""
    a, b = min(rows_a, _MOST_ROWS), min(rows_b, _MOST_ROWS)
    return bool(auc >= 0.5 + max(0.05, 3.5 * np.sqrt((a + b + 1) / (12 * a * b))))


def _encode(column: pl.Series) -> Floats:
    return np.nan_to_num(ranks(column)) if is_ordered(column) else levels(column)[0].astype(np.float64)


def _attempt(
    matrix: Floats, categorical: list[bool], labels: Integers, rng: np.random.Generator
) -> tuple[float, Floats]:
    """The AUC and, if it is high, how far it falls when each column is shuffled."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.inspection import permutation_importance
    from sklearn.model_selection import StratifiedKFold, cross_validate
    from threadpoolctl import threadpool_limits

    rows_a, rows_b = np.bincount(labels)
    seed = int(rng.integers(2**31))
    model = HistGradientBoostingClassifier(
        max_iter=30,
        learning_rate=0.2,
        max_leaf_nodes=12,
        min_samples_leaf=min(20, min(rows_a, rows_b) // 3),
        categorical_features=categorical,
        early_stopping=False,
        random_state=seed,
    )
    # The samples are small, and threads that wait for a busy core cost more than they save.
    with threadpool_limits(1, user_api="openmp"):
        folds = cross_validate(
            model, matrix, labels, cv=StratifiedKFold(_FOLDS), scoring="roc_auc",
            return_estimator=True, return_indices=True, error_score="raise",
        )  # fmt: skip
        auc = float(folds["test_score"].mean())
        if not is_high(auc, rows_a, rows_b):
            return auc, np.zeros(matrix.shape[1])
        held = folds["indices"]["test"][0]
        held = np.concatenate([held[labels[held] == side][:_MOST_PROBED] for side in (0, 1)])
        shuffled = permutation_importance(
            folds["estimator"][0],
            matrix[held],
            labels[held],
            scoring="roc_auc",
            n_repeats=2,
            random_state=seed,
        )
    return auc, shuffled.importances_mean
