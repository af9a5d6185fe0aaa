"""Replace many features with a few combinations of them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from prepline.errors import PreplineError, counted
from prepline.program import Column, Expr, ops
from prepline.program.primitives.subsets import take_columns
from prepline.steps.base import Count
from prepline.steps.column import SelectingStep
from prepline.steps.selection.feature_set import NUMBERS_AND_INDICATORS, CountOrShare, FeatureSet
from prepline.steps.table import Table
from prepline.summaries.covariance import Covariance

MAX_PCA = 5000
MAX_WEIGHTS = 2**27
# Up to this many features, Svd is exact and sees every row.
_EXACT = 1000
_EPSILON = 2.0**-52

Prefix = Annotated[str, Field(min_length=1)]


def _axes(
    products: np.ndarray, unit: np.ndarray, most: int, noise: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """The leading singular values and axes of a matrix, from the products of its columns over their `unit`.

    Directions that hold nothing but rounding, or `noise` as a share of a column's squares, are left out.
    """
    size = np.sqrt(np.maximum(np.diag(products), 0))
    if not size.any():
        return np.zeros(0), np.zeros((len(size), 0))
    top = unit[size > 0].max()
    scale = np.where(size > 0, unit / top, 0.0)
    scaled = products * scale * scale[:, None]
    if len(size) > max(500, 10 * most):
        from scipy.linalg import eigh

        values, vectors = eigh(scaled, subset_by_index=(len(size) - most, len(size) - 1))
    else:
        values, vectors = np.linalg.eigh(scaled)
    if values[-min(most, len(values))] > max(1e-6, noise) * values[-1]:
        return np.sqrt(values[::-1][:most]) * top, vectors[:, ::-1][:, :most]
    # A small value may be rounding, or a column in small units. Columns of equal size tell them apart.
    divisor = np.where(size > 0, size, np.inf)
    values, vectors = np.linalg.eigh(products / divisor / divisor[:, None])
    real = values > min(noise, 1e-3) + 1000 * _EPSILON * values[-1]
    root = vectors[:, real] * np.sqrt(values[real]) * (size * scale)[:, None]
    vectors, values, _ = np.linalg.svd(root, full_matrices=False)
    most = min(most, int(np.count_nonzero(values > 1e-150)))
    return values[:most] * top, vectors[:, :most]


def _signed(table: Table, features: FeatureSet, axes: np.ndarray) -> np.ndarray:
    """Turn each axis so that its largest weight is positive; of weights that tie, the first.

    Under `like=` it is the weight of the feature that had the largest before, so that no component turns round.
    """
    sizes = np.abs(axes)
    first = np.argmax(sizes >= sizes.max(axis=0) * (1 - 1e-9), axis=0)
    fresh = list(map(features.name, first))
    if (leading := table.choices().quietly("leading features", fresh)) != fresh:
        places = {features.name(at): at for at in range(len(features))}
        for axis, name in enumerate(leading[: len(first)]):
            first[axis] = places.get(name, first[axis])
    return axes * np.where(axes[first, np.arange(axes.shape[1])] < 0, -1.0, 1.0)


def _put(table: Table, names: Sequence[str], column: Column, wanted: object) -> Column:
    """Put the components in the place of the columns that they are made from."""
    if isinstance(wanted, int) and column.expr.width < wanted:
        table.note(
            f"The features span only {counted(column.expr.width, 'direction')}, so that many are given."
        )
    table.replace(dict.fromkeys(names, ()), added=[column])
    return next(reversed(table.layout.columns.values()))


def _require_directions(count: int) -> None:
    if not count:
        raise PreplineError("its features are constant in training, so there is no component. Leave it out.")


class Pca(SelectingStep):
    """Replace numbers with their principal components, `pca_0`, `pca_1` and so on.

    Each component's largest weight is positive. A direction in which the training rows do not vary is
    never given, so there may be fewer components than asked for. Training rows must have no gaps; a new
    row with one gets missing components. `invert` gives the nearest point that the components can express.

    Args:
        components: How many; or, as a fraction, the share of the variance to keep. By default, all.
        whiten: Give each component a variance of 1.
        prefix: The start of the components' names.

    Examples:
        >>> prep = pp.Recipe([pp.Pca()]).fit({"a": [-3, 0, 3], "b": [-4, 0, 4]})
        >>> prep.features, prep.apply_row({"a": 6, "b": 8})
        (['pca_0'], array([10.]))
    """

    components: CountOrShare | None = None
    whiten: bool = False
    prefix: Prefix = "pca"

    def fit(self, table: Table) -> None:
        if not (names := table.select(self.columns, self.natural, blocks=True)):
            return
        features = FeatureSet(table, names)
        features.require_at_most(MAX_PCA, "Use Svd.")
        features.require_complete()
        _require_directions(int(features.varies.sum()))
        side = features.side()
        table.learn(seen := Covariance(side))
        products = seen.centred() * features.varies * features.varies[:, None]
        deviation = np.sqrt(np.maximum(np.diag(products), 0) / features.rows) * side.unit
        noise = np.sum((_EPSILON * features.mean[deviation > 0] / deviation[deviation > 0]) ** 2)
        most = self.components if isinstance(self.components, int) else len(features)
        deviations, axes = _axes(products / (features.rows - table.training.unit), side.unit, most, noise)
        _require_directions(len(deviations))
        shares = (deviations / np.hypot.reduce(deviation)) ** 2 * (1 - table.training.unit / features.rows)
        if isinstance(self.components, float) and self.components < 1:
            most = int(np.cumsum(shares).searchsorted(self.components - 1e-12)) + 1
        most = table.choices().value("components", min(most, len(deviations)))
        deviations, axes = deviations[:most], _signed(table, features, axes[:, :most])
        weights, back = (axes / deviations, axes * deviations) if self.whiten else (axes, axes)
        centred = [features.expr(at) - mean for at, mean in enumerate(features.mean)]
        made = Column(self.prefix, ops.matmul(ops.stack(*centred), weights=weights))
        made = _put(table, names, made, self.components)
        table.learned(made.name, deviation=deviations.tolist(), share=shares[:most].tolist())
        undo = _Restore(back.T, features.mean)
        for at in range(len(features)):
            table.undo(features.name(at), [made], partial(undo, at))


class _Restore:
    """Gives each feature back from the components, with one product for all of them."""

    def __init__(self, weights: np.ndarray, means: np.ndarray) -> None:
        self._weights, self._means = weights, means
        self._product: Expr | None = None

    def __call__(self, at: int, features: Sequence[Any]) -> Expr:
        if self._product is None:
            self._product = ops.matmul(ops.stack(*features[0]), weights=self._weights)
        return ops.pick(self._product, index=at) + self._means[at]


class Svd(SelectingStep):
    """Replace numbers and indicators with their leading singular directions, `svd_0`, `svd_1` and so on.

    Nothing is centred, so wide sparse blocks stay sparse, and weights are stored only for the columns that
    training used. Up to 1,000 such columns the result is exact; beyond, it is a seeded randomized one.
    Each component's largest weight is positive, and there are fewer than asked for if the rows span fewer.
    Training rows must have no gaps; a new row with one gets missing components.

    Args:
        components: How many.
        max_rows: The randomized method sees a seeded sample of at most this many rows.
        prefix: The start of the components' names.

    Examples:
        >>> recipe = pp.Recipe([pp.OneHot(), pp.Svd(components=1)])
        >>> recipe.fit({"tree": ["oak", "oak", "elm"]}).apply_row({"tree": "oak"})
        array([1.])
    """

    components: Count = 50
    max_rows: Count = 200_000
    prefix: Prefix = "svd"

    natural = NUMBERS_AND_INDICATORS

    def fit(self, table: Table) -> None:
        if not (names := table.select(self.columns, self.natural, blocks=True)):
            return
        features = FeatureSet(table, names)
        features.require_complete()
        _require_directions(len(features))
        features.require_at_most(
            MAX_WEIGHTS // max(min(self.components, len(features)), 1), "Ask for fewer components."
        )
        values, axes = (
            self._exact(table, features) if len(features) <= _EXACT else self._sampled(table, features)
        )
        _require_directions(len(values))
        most = table.choices().value("components", len(values))
        values, axes = values[:most], _signed(table, features, axes[:, :most])
        whole, order = _as_one_block(features)
        product = ops.matmul(whole, weights=axes[order])
        made = _put(table, names, Column(self.prefix, product), self.components)
        table.learned(made.name, singular_values=values.tolist(), features_used=len(features))

    def _exact(self, table: Table, features: FeatureSet) -> tuple[np.ndarray, np.ndarray]:
        side = features.side()
        table.learn(seen := Covariance(side))
        # A constant has no spread to set its unit by, and the means come back in here.
        unit = np.maximum(side.unit * features.varies, np.abs(features.mean))
        unit[unit == 0] = 1.0
        scale, mean = side.unit * features.varies / unit, features.mean / unit
        products = seen.centred() * scale * scale[:, None] + features.rows * mean * mean[:, None]
        return _axes(products, unit, self.components)

    def _sampled(self, table: Table, features: FeatureSet) -> tuple[np.ndarray, np.ndarray]:
        from scipy import sparse
        from sklearn.utils.extmath import randomized_svd

        columns, _, weights = features.sample(self.max_rows)
        if features.dense == len(features):
            matrix = np.column_stack(columns)
        else:
            matrix = sparse.hstack(
                [sparse.csr_matrix(c if c.ndim == 2 else c[:, None]) for c in columns], "csr"
            )
        matrix = matrix if weights is None else sparse.diags(np.sqrt(weights)) @ matrix
        seed = int(table.training.random().integers(2**32))
        _, values, axes = randomized_svd(
            matrix, min(self.components, *matrix.shape), n_iter=5, random_state=seed
        )
        real = values > 1e-10 * values[0]
        return values[real], axes[real].T


def _as_one_block(features: FeatureSet) -> tuple[Expr, np.ndarray]:
    """The single columns and then the blocks, side by side; and which feature each column of that is."""
    singles = [expr for expr in features.exprs if not expr.width]
    blocks = [expr for expr in features.exprs if expr.width]
    if singles:
        blocks.insert(0, ops.stack(*singles))
    in_block = np.concatenate([np.full(len(part.indices), part.expr.width > 0) for part in features.parts])
    whole = take_columns(*blocks, indices=np.arange(len(features))) if len(blocks) > 1 else blocks[0]
    return whole, np.argsort(in_block, kind="stable")
