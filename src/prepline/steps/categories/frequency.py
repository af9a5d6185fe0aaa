"""Steps that go by how often a category occurs."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from prepline.errors import quote
from prepline.program import Expr, ops
from prepline.steps.base import Count, Share
from prepline.steps.categories.encoding import CategoryStep, common_levels
from prepline.summaries import Counts


class CountEncode(CategoryStep):
    """Replace each category with the number of training rows that hold it.

    Missing is a category of its own, and an unseen category gets 0. The rows that `Oversample` or `Smote`
    added are not counted, since that would give the target away.

    Args:
        share: Give the share of the training rows instead.

    Examples:
        >>> prep = pp.Recipe([pp.CountEncode()]).fit({"tree": ["oak", "oak", "elm"]})
        >>> prep.apply_matrix({"tree": ["oak", "ash"]}).ravel()
        array([2., 0.])
    """

    share: bool = False

    on_target = "transform"
    total = True
    counts_rows = True

    def build(self, x: Expr, seen: Counts) -> Expr:
        levels, rows = sorted(seen.counts), (seen.count + seen.missing or 1) if self.share else 1
        self.learned(levels=len(levels))
        counts = [0, *(seen.counts[level] / rows for level in levels)]
        return ops.fill(ops.element(self.place(x, levels) + 1, values=counts), seen.missing / rows)


class PoolRare(CategoryStep):
    """Replace rare categories, and unseen ones, with one label. Missing stays missing.

    With no limit given, a category is rare in less than 1% of the rows.

    Args:
        min_count: Levels in fewer rows are pooled.
        min_share: So are levels in a smaller share of the rows.
        max_levels: And all but this many of the commonest.
        label: What they become. If a common level is called that, underscores are added to tell them apart.

    Examples:
        >>> prep = pp.Recipe([pp.PoolRare(min_count=2)]).fit({"tree": ["oak", "oak", "elm"]})
        >>> prep.apply({"tree": ["oak", "elm", "ash"]})["tree"].to_list()
        ['oak', 'other', 'other']
    """

    min_count: Count | None = None
    min_share: Share | None = None
    max_levels: Count | None = None
    label: Annotated[str, Field(min_length=1)] = "other"

    total = True
    counts_rows = True

    def build(self, x: Expr, seen: Counts) -> Expr:
        share = (
            (0.0 if self.min_count or self.max_levels else 0.01) if self.min_share is None else self.min_share
        )
        fresh = sorted(common_levels(seen, self.min_count or 1, share, self.max_levels))
        common = set(self.choices.levels(fresh, "common level"))
        rare = sorted(seen.counts.keys() - common)
        self.learned(kept=len(common), pooled=len(rare), pooled_rows=sum(map(seen.counts.__getitem__, rare)))
        label = self.label
        while label in common:
            label += "_"
        if label != self.label:
            self.note(f"has a common level {quote(self.label)}, so the rare ones are called {quote(label)}.")
        return ops.where(self.place(x, [*rare, *sorted(common)]) >= len(rare), x, label)
