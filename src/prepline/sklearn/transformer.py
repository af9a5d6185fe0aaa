"""A recipe as a transformer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from prepline.automatic import auto
from prepline.automatic.draft import View
from prepline.errors import PreplineError, counted
from prepline.evaluation.estimators import native_levels, with_names
from prepline.fitting.adjusted import Adjusted
from prepline.fitting.recipe import Recipe
from prepline.fitting.roles import Roles
from prepline.sklearn.base import WithRecipe
from prepline.steps.missing_values.marking import DropMissingRows
from prepline.steps.outliers.clipping import Winsorize
from prepline.tables.frame import as_frame


class RecipeTransformer(TransformerMixin, WithRecipe):  # type: ignore[misc]
    """A recipe as a transformer. It never drops or adds a row.

    Args:
        recipe: A `Recipe`, or "auto".
        sparse: Give a SciPy CSR matrix, as a sparse `X` does anyway.
        groups: Column names, like `time` and `weights`. These and `gap` take the place of the recipe's own.
        events: The event tables, as for `Recipe.fit`. They are not split, since a row sees only its past.

    Examples:
        >>> from prepline.sklearn import RecipeTransformer
        >>> RecipeTransformer(pp.Recipe([pp.Standardize()])).fit_transform([[1.0], [3.0]]).ravel()
        array([-1.,  1.])
    """

    def __init__(
        self,
        recipe: Recipe | str = "auto",
        sparse: bool = False,
        *,
        groups: str | Sequence[str] | None = None,
        time: str | None = None,
        gap: str | float | None = None,
        weights: str | None = None,
        events: Mapping[str, Any] | None = None,
    ) -> None:
        self.recipe = recipe
        self.sparse = sparse
        self.groups, self.time, self.gap, self.weights = groups, time, gap, weights
        self.events = events

    def _automatic(self, table: Any, target: str | None, roles: Roles) -> Recipe:
        """Without the choices that a transformer cannot hand on: a changed target, or fewer training rows."""
        recipe = auto(table, target, events=self.events, **roles.given())
        steps = list(recipe.steps)
        if DropMissingRows in (kinds := [type(step) for step in steps]):
            place, frame = kinds.index(DropMissingRows), as_frame(table)
            if View(Recipe(steps[: place + 1], target=target, **roles.given()), frame).height < frame.height:
                del steps[place]
        defining = [step for step in recipe.target_steps if not isinstance(step, Winsorize)]
        return recipe.replace(steps=steps, target_steps=defining)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the recipe."""
        self._fit(self._table(X, reset=True), _flat(y), sample_weight, groups)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Any:
        """The adjusted features, in which cross-fitted steps have their training values."""
        adjusted = Adjusted(self._fit(self._table(X, reset=True), _flat(y), sample_weight, groups))
        if not adjusted.same_rows or self.preprocessor_.program.target_inverse is not None:
            change = f"turns the training rows into {counted(len(adjusted.positions), 'row')}"
            raise PreplineError(
                f"This recipe {'transforms the target' if adjusted.same_rows else change}, which a transformer "
                "cannot pass on. Use RecipeClassifier or RecipeRegressor."
            )
        return self._with_categories(adjusted.matrix(sparse=self.sparse or issparse(X)), X)

    def transform(self, X: Any) -> Any:
        """The features. A rejected row raises `Rejected`."""
        check_is_fitted(self, "preprocessor_")
        table, sparse = self._table(X, reset=False), self.sparse or issparse(X)
        return self._with_categories(self.preprocessor_.apply_matrix(table, sparse=sparse), X)

    def _with_categories(self, matrix: Any, X: Any) -> Any:
        """A table in place of a dense matrix if there are native categories, which a matrix would give as numbers."""
        if not (levels := native_levels(self.preprocessor_.program)):
            return matrix
        table = with_names(matrix, {name: levels.get(name) for name in self.preprocessor_.features})
        return table.set_axis(X.index) if hasattr(X, "iloc") and hasattr(table, "iloc") else table

    def inverse_transform(self, X: Any) -> Any:
        """The inputs that can be recovered. An array gives an array, if the inputs had no names."""
        check_is_fitted(self, "preprocessor_")
        inputs = self.preprocessor_.invert(X)
        return inputs.to_numpy() if self._names is None and isinstance(X, np.ndarray) else inputs


def _flat(y: Any) -> Any:
    """A transformer's `y` as one column. Several targets are no use to any step."""
    y = y if y is None or hasattr(y, "__len__") else np.asarray(y)
    return None if y is None or (np.ndim(y) > 1 and np.shape(y)[1] > 1) else y
