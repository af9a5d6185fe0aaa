"""Cut numbers into bins."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from prepline.algorithms.values import level_text, number_text
from prepline.errors import PreplineError, counted, quote
from prepline.program import Expr, ops
from prepline.steps.base import Finite, Level, Share
from prepline.steps.column import Block, Built, ColumnStep
from prepline.steps.evidence import group_numbers
from prepline.steps.numbers.edges import frequency_edges, roundest, tree_edges, width_edges, written_edges
from prepline.steps.numbers.monotone import PROPOSED, monotone_edges
from prepline.summaries import Distribution, Extent, Summary
from prepline.summaries.quantiles import between
from prepline.summaries.sample import WeightedSample

_TREE_ROWS = 200_000
# More edges than these are not shown.
_SHOWN = 100


class _TreeCuts(WeightedSample):
    """The edges of a tree that is grown on a sample of a number and its targets.

    Args:
        task: The kind of target, if the tree's bins are to be merged into monotone ones.
    """

    def __init__(
        self,
        exprs: Sequence[Expr],
        key: list[Expr],
        draw: Expr,
        bins: int,
        significance: float,
        task: str | None,
    ) -> None:
        super().__init__([*exprs, *key], draw, _TREE_ROWS)
        self.key = (self.key, bins, significance, task)
        self._task = task
        self._bins, self._significance, self._width = bins, significance, len(exprs)

    def finish(self) -> None:
        super().finish()
        (x, *targets), groups = self.columns[: self._width], group_numbers(self.columns[self._width :])
        limits = self._bins, self._significance, self.weights, groups
        if self._task is None:
            self.edges = tree_edges(x, np.array(targets), *limits)
        else:
            self.edges = monotone_edges(x, targets[0], self._task == "binary", *limits)
        self.written = written_edges(self.edges[:_SHOWN], np.sort(x))
        if self._task is not None:
            self.edges, self.written = np.array([*self.written.values()]), {}
        self.columns, self.weights = [], None


class _EvenCuts(Distribution):
    """Finds the edges as it finishes, which columns do side by side, and lets go of the values."""

    def __init__(self, x: Expr, bins: int) -> None:
        super().__init__(x)
        self.key, self._wanted = (self.key, bins), bins

    def finish(self) -> None:
        super().finish()
        self.edges = frequency_edges(self, self._wanted)
        self.written = written_edges(self.edges[:_SHOWN], self.values)
        self.min, self.max = map(float, self.values[[0, -1]] if self.count else (0, 0))
        del self.values, self.counts


class Bin(ColumnStep):
    """Number the bins that a value falls in, from 0. Missing stays missing.

    Equal values share a bin, as do fractions that differ only by rounding, so there may be fewer bins than
    asked for; a constant column has one. The first and last bins have no outer bound. The inverse of a bin's
    number is its centre. As a target step it defines classes.

    Args:
        bins: The most bins to make: by default 5, or 20 monotone ones.
        by: "frequency" for equally full bins, "width" for equally wide ones, or "tree" for the cuts that best
            predict the target. A tree's bins hold at least 5% of the rows, or less for over 10 bins. "monotone"
            merges a tree's bins of at least 5% into those with the greatest information value over which the
            target only rises or only falls. For a numeric target they explain most of its variance.
        special: Codes, such as -1 for "no record", that have no say in the edges. Each gets a bin of its own, after
            the others.
        edges: Declared edges, rising, in place of learned ones. N edges make N + 1 bins.
        closed: "left" puts a value equal to a declared edge in the bin above it, and "right" in that below.
        labels: A name for each declared bin. The result is then a category.
        output: "index", or "indicators" for a feature a bin, all 0 where the value is missing.
        significance: A cut is made only if chance would give as good a one less often than this: by default 0.01
            for a tree, and 1 for monotone bins, which tests nothing. The rows of a group count as one piece of
            evidence.

    Examples:
        >>> step = pp.Bin("age", edges=[18, 65], labels=["child", "adult", "senior"])
        >>> pp.Recipe([step]).fit({"age": [30]}).apply({"age": [17, 18, 70]})["age"].to_list()
        ['child', 'adult', 'senior']
    """

    bins: Annotated[int, Field(ge=2, le=100_000)] | None = None
    by: Literal["frequency", "width", "tree", "monotone"] = "frequency"
    special: Sequence[Finite] = ()
    edges: Sequence[Finite] | None = None
    closed: Literal["left", "right"] = "left"
    labels: Sequence[Level] | None = None
    output: Literal["index", "indicators"] = "index"
    significance: Share | None = None

    on_target = "define"
    total = True

    def check(self) -> None:
        if len(set(self.special)) < len(self.special):
            raise PreplineError("special lists a code twice.")
        if self.edges is None:
            if self.labels is not None or self.closed != "left":
                raise PreplineError("labels and closed go with declared edges. Give edges.")
            return
        if self.by != "frequency" or self._most != 5:
            raise PreplineError("give edges, or bins and by, and not both.")
        if not self.edges or any(low >= high for low, high in pairwise(self.edges)):
            raise PreplineError("edges must be one or more rising numbers.")
        wanted = len(self.edges) + 1 + len(self.special)
        if self.labels is not None and not len(self.labels) == len(set(self._names) - {""}) == wanted:
            raise PreplineError(f"these edges make {wanted} bins, so give {wanted} different labels.")

    @property
    def _names(self) -> list[str]:
        return [level_text(label) for label in self.labels or ()]

    @property
    def _most(self) -> int:
        return self.bins or (PROPOSED if self.by == "monotone" else 5)

    @property
    def _supervised(self) -> bool:
        return self.by in ("tree", "monotone")

    def needs(self, x: Expr) -> Summary | tuple[Summary, ...]:
        x = ops.where(ops.is_in(x, self.special), None, x) if self.special else x
        if not self._supervised:
            return _EvenCuts(x, self._most) if self.by == "frequency" and self.edges is None else Extent(x)
        target, training = self.table.target, self.table.training
        task = target.task if self.by == "monotone" else None
        if task == "multiclass":
            raise PreplineError(
                f'monotone bins need two classes or a number, and {quote(target.name)} has more. Use by="tree".'
            )
        significance = self.significance if self.significance is not None else 1.0 if task else 0.01
        exprs = [x, *target.numbers.values()]
        return Extent(x), _TreeCuts(
            exprs, training.group_key(), training.draw(), self._most, significance, task
        )

    def _edges(self, seen: Any) -> np.ndarray:
        if self.edges is not None:
            return np.nextafter(self.edges, np.inf) if self.closed == "right" else np.array(self.edges)
        if self.by == "width":
            return self.choices.cuts(width_edges(seen.min, seen.max, self._most))
        return self.choices.cuts((seen[1] if self._supervised else seen).edges)

    def _written(self, edges: np.ndarray, seen: Any) -> list[float]:
        """The first edges as people would write them."""
        if self.edges is not None:
            return list(self.edges[:_SHOWN])
        if self.by == "width":
            within = (seen.max * 1e-6 - seen.min * 1e-6) / self._most
            return [roundest(edge, within) for edge in edges[:_SHOWN].tolist()]
        written = (seen[1] if self._supervised else seen).written
        return [written.get(edge, edge) for edge in edges[:_SHOWN].tolist()]

    def _ranges(self, written: list[float]) -> list[str]:
        """Each bin as text."""
        edges = list(map(number_text, written))
        first, middle, last = (
            ("< {}", "[{}, {})", ">= {}") if self.closed == "left" else ("<= {}", "({}, {}]", "> {}")
        )
        inner = [middle.format(*pair) for pair in pairwise(edges)]
        ranges = [first.format(edges[0]), *inner, last.format(edges[-1])] if edges else ["any"]
        return [*ranges, *(f"= {number_text(code)}" for code in self.special)]

    def build(self, x: Expr, seen: Any) -> Built:
        edges = self._edges(seen)
        written, count = self._written(edges, seen), len(edges) + 1
        self.learned(bins=count + len(self.special), edges=written)
        if self.edges is None and self.by != "monotone" and count < self._most:
            why = "no further cut predicts the target" if self.by == "tree" else "equal values stay together"
            self.note(f"has {counted(count, 'bin')}, since {why}.")
        if self._supervised and seen[1].rows > _TREE_ROWS:
            self.note(f"was cut on a seeded sample of {_TREE_ROWS:,} rows.")
        index = ops.bucket(x, edges=edges)
        for place, code in enumerate(self.special, count):
            index = ops.where(x == code, place, index)
        ranges = self._ranges(written) if len(edges) <= _SHOWN else []
        self.table.bin_labels[index] = {str(place): text for place, text in enumerate(ranges)}
        if self.output == "indicators":
            return Block(ops.indicators(index, width=count + len(self.special)), self._names)
        return ops.text_element(index, values=self._names) if self.labels else index

    def invert(self, y: Any, seen: Any) -> Expr | None:
        if self.labels or self.output != "index":
            return None
        edges, whole = self._edges(seen), seen[0] if self._supervised else seen
        if not whole.count:
            return None
        bounds = np.concatenate([[min([whole.min, *edges[:1]])], edges, [max([whole.max, *edges[-1:]])]])
        values = [*between(bounds[:-1], bounds[1:], 0.5), *self.special]
        return ops.element(ops.clip(y + 0.5, 0, len(values) - 1), values=values)
