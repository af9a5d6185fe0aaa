"""Cut numbers into bins."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from prepline.algorithms.values import level_text
from prepline.errors import PreplineError, counted
from prepline.program import Expr, ops
from prepline.steps.base import Finite, Level, Share
from prepline.steps.column import Block, Built, ColumnStep
from prepline.steps.evidence import group_numbers
from prepline.steps.numbers.edges import frequency_edges, tree_edges, width_edges
from prepline.summaries import Distribution, Extent, Summary
from prepline.summaries.quantiles import between
from prepline.summaries.sample import WeightedSample

_TREE_ROWS = 200_000


class _TreeCuts(WeightedSample):
    """The edges of a tree that is grown on a sample of a number and its targets."""

    def __init__(
        self, exprs: Sequence[Expr], key: list[Expr], draw: Expr, bins: int, significance: float
    ) -> None:
        super().__init__([*exprs, *key], draw, _TREE_ROWS)
        self.key = (self.key, bins, significance)
        self._bins, self._significance, self._width = bins, significance, len(exprs)

    def finish(self) -> None:
        super().finish()
        (x, *targets), groups = self.columns[: self._width], group_numbers(self.columns[self._width :])
        self.edges = tree_edges(x, np.array(targets), self._bins, self._significance, self.weights, groups)
        self.columns, self.weights = [], None


class _EvenCuts(Distribution):
    """Finds the edges as it finishes, which columns do side by side, and lets go of the values."""

    def __init__(self, x: Expr, bins: int) -> None:
        super().__init__(x)
        self.key, self._wanted = (self.key, bins), bins

    def finish(self) -> None:
        super().finish()
        self.edges = frequency_edges(self, self._wanted)
        self.min, self.max = map(float, self.values[[0, -1]] if self.count else (0, 0))
        del self.values, self.counts


class Bin(ColumnStep):
    """Number the bins that a value falls in, from 0. Missing stays missing.

    Equal values share a bin, as do fractions that differ only by rounding, so there may be fewer bins than
    asked for; a constant column has one. The first and last bins have no outer bound. The inverse of a bin's
    number is its centre. As a target step it defines classes.

    Args:
        bins: The most bins to make.
        by: "frequency" for equally full bins, "width" for equally wide ones, or "tree" for the cuts that best
            predict the target. A tree's bins hold at least 5% of the rows, or less for over 10 bins.
        edges: Declared edges, rising, in place of learned ones. N edges make N + 1 bins.
        closed: "left" puts a value equal to a declared edge in the bin above it, and "right" in that below.
        labels: A name for each declared bin. The result is then a category.
        output: "index", or "indicators" for a feature a bin, all 0 where the value is missing.
        significance: A tree makes a cut only if chance would give as good a one less often than this. The rows
            of a group count as one piece of evidence.

    Example:
        >>> step = pp.Bin("age", edges=[18, 65], labels=["child", "adult", "senior"])
        >>> pp.Recipe([step]).fit({"age": [30]}).apply({"age": [17, 18, 70]})["age"].to_list()
        ['child', 'adult', 'senior']
    """

    bins: Annotated[int, Field(ge=2, le=100_000)] = 5
    by: Literal["frequency", "width", "tree"] = "frequency"
    edges: Sequence[Finite] | None = None
    closed: Literal["left", "right"] = "left"
    labels: Sequence[Level] | None = None
    output: Literal["index", "indicators"] = "index"
    significance: Share = 0.01

    on_target = "define"
    total = True

    def check(self) -> None:
        if self.edges is None:
            if self.labels is not None or self.closed != "left":
                raise PreplineError("labels and closed go with declared edges. Give edges.")
            return
        if {"bins", "by"} & self.changed().keys():
            raise PreplineError("give edges, or bins and by, and not both.")
        if not self.edges or any(low >= high for low, high in pairwise(self.edges)):
            raise PreplineError("edges must be one or more rising numbers.")
        wanted = len(self.edges) + 1
        if self.labels is not None and not len(self.labels) == len(set(self._names) - {""}) == wanted:
            raise PreplineError(f"these edges make {wanted} bins, so give {wanted} different labels.")

    @property
    def _names(self) -> list[str]:
        return [level_text(label) for label in self.labels or ()]

    def needs(self, x: Expr) -> Summary | tuple[Summary, ...]:
        if self.by == "tree":
            exprs, training = [x, *self.table.target.numbers.values()], self.table.training
            return Extent(x), _TreeCuts(
                exprs, training.group_key(), training.draw(), self.bins, self.significance
            )
        return _EvenCuts(x, self.bins) if self.by == "frequency" and self.edges is None else Extent(x)

    def _edges(self, seen: Any) -> np.ndarray:
        if self.edges is not None:
            return np.nextafter(self.edges, np.inf) if self.closed == "right" else np.array(self.edges)
        if self.by == "width":
            return self.choices.cuts(width_edges(seen.min, seen.max, self.bins))
        return self.choices.cuts((seen[1] if self.by == "tree" else seen).edges)

    def build(self, x: Expr, seen: Any) -> Built:
        edges = self._edges(seen)
        self.learned(bins=len(edges) + 1, edges=list(self.edges or edges.tolist())[:50])
        if self.edges is None and len(edges) + 1 < self.bins:
            why = "no further cut predicts the target" if self.by == "tree" else "equal values stay together"
            self.note(f"has {counted(len(edges) + 1, 'bin')}, since {why}.")
        if self.by == "tree" and seen[1].rows > _TREE_ROWS:
            self.note(f"was cut on a seeded sample of {_TREE_ROWS:,} rows.")
        index = ops.bucket(x, edges=edges)
        if self.output == "indicators":
            return Block(ops.indicators(index, width=len(edges) + 1), self._names)
        return ops.text_element(index, values=self._names) if self.labels else index

    def invert(self, y: Any, seen: Any) -> Expr | None:
        if self.labels or self.output != "index":
            return None
        edges, whole = self._edges(seen), seen[0] if self.by == "tree" else seen
        if not whole.count:
            return None
        bounds = np.concatenate([[min([whole.min, *edges[:1]])], edges, [max([whole.max, *edges[-1:]])]])
        return ops.element(ops.clip(y + 0.5, 0, len(edges)), values=between(bounds[:-1], bounds[1:], 0.5))
