"""Hand categories to boosted trees as categories."""

from __future__ import annotations

from prepline.program import Expr, ops
from prepline.program.primitives.categories import category_code
from prepline.steps.base import Count
from prepline.steps.categories.encoding import CategoryStep, common_levels
from prepline.steps.column import Built
from prepline.summaries import Counts


class NativeCategories(CategoryStep):
    """Freeze a column's levels, for LightGBM, XGBoost, CatBoost or scikit-learn's boosting to split on.

    In a table the feature is a pandas `Categorical` or a Polars `Enum`, with the same levels in every batch. In a
    matrix, a row, Spark and the exports it is the level's place among them, from 0. The last two levels are always
    `other`, for rare and unseen values, and `missing`. `pp.numeric()` passes over the feature.

    Args:
        min_count: Levels in fewer rows join `other`.
        max_levels: And so do all but this many of the commonest. With the last two, the default makes 255, which is
            the most that scikit-learn's boosting takes.

    Examples:
        >>> prep = pp.Recipe([pp.NativeCategories()]).fit({"tree": ["oak", "elm"]})
        >>> prep.apply({"tree": ["oak", "ash", None]})["tree"].to_list()
        ['oak', 'other', 'missing']
        >>> prep.apply_row({"tree": "oak"})
        array([1.])
    """

    min_count: Count = 1
    max_levels: Count | None = 253

    total = True

    @property
    def counts_rows(self) -> bool:
        return True

    def build(self, x: Expr, seen: Counts) -> Built:
        trained, common = self.ordered(x, seen), common_levels(seen, self.min_count, 0, self.max_levels)
        kept = self.choices.levels(level for level in trained if level in common)
        own, trained = {level: at for at, level in enumerate(kept)}, list(dict.fromkeys([*kept, *trained]))
        self.learned(levels=len(own), pooled=len(trained) - len(own))
        levels = list(own)
        for label in "other", "missing":
            while label in own:
                label += "_"
            levels.append(label)
        codes = [len(own), *(own.get(level, len(own)) for level in trained)]
        code = ops.element(self.place(x, trained) + 1, values=codes)
        return category_code(ops.fill(code, len(own) + 1), levels=levels)
