"""Keep the features that score highest against the target, one at a time."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from prepline.errors import PreplineError, quote
from prepline.program import Expr, ops
from prepline.steps.base import Count, Finite
from prepline.steps.evidence import effective_rows, group_numbers
from prepline.steps.numbers.edges import frequency_edges
from prepline.steps.selection.feature_set import FeatureSet
from prepline.steps.selection.supervised import Selection, outcome, ranked
from prepline.steps.table import Table
from prepline.summaries import Distribution, Moments
from prepline.summaries.covariance import Covariance, Side
from prepline.summaries.weights import divisor

_MAX_BINS = 16


class SelectByScore(Selection):
    """Keep the numbers and indicators that score highest against the target, each taken alone.

    Constants are dropped, and ties go to the first by name. A row in which a feature is missing is left
    out of that feature's score, except that mutual information counts missing as a value. The statistics F and
    chi-square count a group as one observation, and so a weighted row.

    Args:
        top: How many to keep at most; or, as a fraction, the share. With no `min_score` either, half.
        score: "f" is the F statistic of an analysis of variance, or of a regression on a numeric target.
            "chi2" is for counts and indicators against classes. "correlation" is Pearson's, without its
            sign; against classes, the correlation ratio. "mutual_information" also finds curved relations:
            it is in nats, on up to 16 bins of equal frequency (zero or not, in a sparse block), less the
            amount that chance alone would give.
        min_score: Drop the features that score less.
        max_rows: Mutual information sees a seeded sample of at most this many rows.

    Examples:
        >>> table = {"size": [1, 2, 3, 4], "noise": [5, 1, 4, 2], "price": [10, 21, 29, 40]}
        >>> pp.Recipe([pp.SelectByScore(top=1)], target="price").fit(table).inputs
        ['size']
    """

    score: Literal["f", "chi2", "correlation", "mutual_information"] = "f"
    min_score: Finite | None = None
    max_rows: Count = 200_000

    def choose(self, table: Table, features: FeatureSet, top: int | None) -> np.ndarray:
        y, classes = outcome(table)
        if self.score == "mutual_information":
            columns, (values, *key), weights = features.sample(
                self.max_rows, [y, *table.training.group_key()]
            )
            scores = _information(columns, values, classes, weights, group_numbers(key))
        elif self.score == "chi2":
            scores = _chi_square(table, features, y, classes) * _evidence(table, features)
        else:
            explained, rows = _explained(table, features, y, classes)
            groups, rows = classes or 2, rows * _evidence(table, features)
            f = explained / np.maximum(1 - explained, 1e-16) * np.maximum(rows - groups, 0) / (groups - 1)
            # With no more rows than groups every fit is perfect, and F is left at 0.
            scores = f if self.score == "f" else np.sqrt(explained)
        order = ranked(scores, features.varies)
        features.record(order, score=scores[order])
        if self.min_score is None:
            return order[: top or (len(order) + 1) // 2]
        return order[scores[order] >= self.min_score][:top]


def _evidence(table: Table, features: FeatureSet) -> float:
    """How many independent observations there are for each row that was counted."""
    training = table.training
    return (
        training.observations() / features.rows if training.groups() or training.weight is not None else 1.0
    )


def _against_classes(table: Table, side: Side, y: Expr, classes: int) -> Covariance:
    members = Side(
        [ops.indicators(y, width=classes)], np.zeros(classes), np.ones(classes), np.zeros(classes, bool)
    )
    table.learn(seen := Covariance(side, members))
    return seen


def _explained(table: Table, features: FeatureSet, y: Expr, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The share of variance that each feature and the target have in common, and on how many rows."""
    if not classes:
        table.learn(target := Moments(y))
        right = Side.around([y], *np.array([[target.mean], [target.min], [target.max], [0]]))
        table.learn(seen := Covariance(features.side(), right))
        return seen.correlations()[:, 0] ** 2, seen.count[:, 0]
    seen = _against_classes(table, features.side(), y, classes)
    between, spread = (seen.centred() ** 2 / divisor(seen.right)).sum(axis=1), seen.spreads()[0][:, 0]
    return np.minimum(between / np.where(spread > 0, spread, np.inf), 1), seen.count[:, 0]


def _chi_square(table: Table, features: FeatureSet, y: Expr, classes: int) -> np.ndarray:
    if not classes:
        raise PreplineError(
            f'"chi2" needs classes, and the target {quote(table.target.name)} is a number. Use "f".'
        )
    if (negative := features.min < 0).any():
        name = features.name(int(np.argmax(negative)))
        raise PreplineError(f'"chi2" is for counts, and column {quote(name)} has negative values. Use "f".')
    side = features.side()
    seen = _against_classes(table, side, y, classes)
    # A class's sum less what its size would give is the same for the shifted feature.
    expected = seen.right * (features.mean / side.unit)[:, None]
    return (seen.centred() ** 2 / np.where(expected > 0, expected, np.inf)).sum(axis=1) * side.unit


def _binned(x: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Codes of bins of equal frequency, in which ties stay together and missing is alone."""
    seen = Distribution()
    seen.unit = 1.0 if weights is None else min(float(weights.mean()), 1.0)
    seen.scan(x, weights=weights)
    seen.finish()
    bins = _MAX_BINS if len(seen.values) <= _MAX_BINS else min(round(seen.observations ** (1 / 3)), _MAX_BINS)
    edges = frequency_edges(seen, bins)
    return np.where(x == x, (x >= edges[:, None]).sum(axis=0, dtype=np.uint8), len(edges) + 1).astype(np.intp)


def _information(
    columns: list[Any],
    target: np.ndarray,
    classes: int,
    weights: np.ndarray | None,
    groups: np.ndarray | None,
) -> np.ndarray:
    from scipy import sparse

    y = target.astype(np.intp) if classes else _binned(target, weights)
    sizes, alike = np.bincount(y, weights), weights is None and groups is None
    members = sparse.csr_matrix((np.ones(len(y)) if weights is None else weights, y, np.arange(len(y) + 1)))
    # A sparse block's columns are too many to try each, so they count a group's rows as one: Kish's effective size.
    totals = np.bincount(np.arange(len(y)) if groups is None else groups, weights)
    fewest = totals.sum() ** 2 / np.square(totals).sum()
    scores = []
    for column in columns:
        if sparse.issparse(column):
            present = ((column != 0).T @ members).toarray()
            scores.append(_from_counts(np.stack([present, np.maximum(sizes - present, 0)], axis=1), fewest))
            continue
        for x in np.atleast_2d(column.T):
            codes = _binned(x, weights)
            counts = np.bincount(codes * len(sizes) + y, weights, (codes.max() + 1) * len(sizes))
            rows = len(y) if alike else effective_rows(codes, y[None], weights, groups) or fewest
            scores.append(_from_counts(counts.reshape(1, -1, len(sizes)), rows))
    return np.concatenate(scores)


def _from_counts(tables: np.ndarray, observations: float) -> np.ndarray:
    """The mutual information in each table of counts, with the Miller-Madow correction for its size."""
    total = tables[0].sum()
    rows, columns = tables.sum(axis=2, keepdims=True), tables.sum(axis=1, keepdims=True)
    ratio = np.divide(tables * total, rows * columns, out=np.ones(tables.shape), where=tables > 0)
    freedom = ((rows > 0).sum(axis=(1, 2)) - 1) * ((columns > 0).sum(axis=(1, 2)) - 1)
    return ((tables * np.log(ratio)).sum(axis=(1, 2)) - freedom / 2 * (total / observations)) / total
