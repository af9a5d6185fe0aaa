"""Gather any library's trees into the arrays of the `forest` primitive."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from prepline.algorithms.forest import LEAF, Forest
from prepline.predictors.features import Features
from prepline.program import Expr, constant, ops
from prepline.program.graph import inexact_source
from prepline.program.primitives.forest import forest

Reading = Callable[[Expr], Expr]
_LARGEST = sys.float_info.max
# Some libraries refuse a feature that float32 cannot hold.
_LARGEST_PROBE = 1e38
# Well above the rounding of a logarithm or a power, as a share of a feature's scale.
_MARGIN = 1e-13


class Split(NamedTuple):
    """A node that is not a leaf. `left` and `right` are its children, in the library's own form.

    Attributes:
        threshold: A value above it goes right.
        members: For a split by category, the values that go right.
        reading: What the library does to the feature before it tests it.
    """

    feature: int
    left: Any
    right: Any
    missing_right: bool
    threshold: float = _LARGEST
    members: Sequence[float] = ()
    reading: Reading | None = None


def float32_cuts(thresholds: np.ndarray) -> list[float]:
    """For each threshold, the largest float64 that is still at most that threshold once rounded to float32."""
    with np.errstate(over="ignore"):
        below = thresholds.astype(np.float32)
        below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
        middle = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
        return np.where(middle.astype(np.float32) > below, np.nextafter(middle, -np.inf), middle).tolist()


class Trees:
    """Trees whose leaves are added up. `start` is the value before the first tree, if there is one."""

    def __init__(self, start: float | None = None) -> None:
        self._columns: list[int] = [] if start is None else [LEAF]
        self._leaves: list[Sequence[float]] = [] if start is None else [[start]]
        self._splits: list[Split] = []
        self.arguments: dict[tuple[int, Reading | None], int] = {}

    def add(self, root: Any, describe: Callable[[Any], Split | list[float]]) -> None:
        """Add a tree, given a function from each of its nodes to a split or to a leaf's values."""
        waiting = [root]
        while waiting:
            node = describe(waiting.pop())
            if isinstance(node, Split):
                self._columns.append(
                    self.arguments.setdefault((node.feature, node.reading), len(self.arguments))
                )
                self._splits.append(node)
                waiting += node.right, node.left
            else:
                self._columns.append(LEAF)
                self._leaves.append(node)

    @cached_property
    def arrays(self) -> dict[str, np.ndarray]:
        """The primitive's attributes."""
        splits = self._splits
        return {
            "columns": np.array(self._columns),
            "thresholds": np.clip([split.threshold for split in splits], -_LARGEST, _LARGEST),
            "missing_right": np.array([split.missing_right for split in splits], bool),
            "sizes": np.array([len(split.members) for split in splits], int),
            "members": np.array([member for split in splits for member in split.members], float),
            "values": np.array(self._leaves),
        }

    def arrays_for(self, args: Sequence[Expr]) -> dict[str, np.ndarray]:
        """The same, with a margin above the thresholds of each argument whose last digits differ between runtimes.

        A threshold is often a value of training, which must still go left where a runtime rounds it upwards.
        Sines get none: a model may have split two that differ by rounding alone, and must keep them apart.
        """
        sources = map(inexact_source, args)
        inexact = np.array([x is not None and x.primitive not in (ops.sin, ops.cos) for x in sources], bool)
        columns, thresholds = self.arrays["columns"], self.arrays["thresholds"]
        columns, sizes = (
            columns[columns != LEAF],
            np.where(np.abs(thresholds) < _LARGEST_PROBE, np.abs(thresholds), 0),
        )
        scales = np.zeros(len(args))
        np.maximum.at(scales, columns, sizes.clip(max=1))
        margins = _MARGIN * np.maximum(sizes, scales[columns]) * inexact[columns]
        return {**self.arrays, "thresholds": thresholds + margins}

    def straddle(self, rows: np.ndarray, rng: np.random.Generator) -> None:
        """Send each row down a random path of a random tree, by the narrowest margin at each split."""
        trees, features = Forest(**self.arrays), [feature for feature, _ in self.arguments]
        for row, at in zip(rows, rng.choice(trees.roots[:-1], len(rows)).tolist(), strict=True):
            while (column := trees.columns[at]) != LEAF:
                right, cut = int(rng.random() < 0.5), min(trees.thresholds[at], _LARGEST_PROBE)
                if at not in trees.members:
                    row[features[column]] = np.nextafter(cut, np.inf) if right else cut
                else:
                    row[features[column]] = rng.choice(trees.members[at]) + (
                        0 if right else rng.choice([-1, 0.5, 1])
                    )
                at = trees.children[at, right]


class Ensemble(NamedTuple):
    """The scores of one `Trees`, or of one for each class. An average has the number of trees as its `divisor`."""

    parts: Sequence[Trees]
    divisor: int = 1

    def of(self, features: Features) -> list[Expr]:
        """The scores."""
        keys = dict.fromkeys(key for part in self.parts for key in part.arguments)
        read = {(at, how): how(features[at]) if how else features[at] for at, how in keys}
        ignored, scores = features.besides([at for at, _ in keys]), []
        for part in self.parts:
            args = [read[key] for key in part.arguments]
            total = forest(*[*args, *ignored] or [constant(0.0)], **part.arrays_for(args))
            scores += [ops.pick(total, index=lane) / self.divisor for lane in range(total.width)]
            ignored = []
        return scores

    def probes(self, count: int, width: int, rng: np.random.Generator) -> np.ndarray:
        """Rows on either side of the thresholds, with some zeros, which some libraries take as missing."""
        rows = rng.integers(0, 2, (count, width)).astype(np.float64)
        for part, own in zip(self.parts, np.array_split(rows, len(self.parts)), strict=True):
            # The first paths leave values near the thresholds of other trees too.
            for _ in range(3):
                part.straddle(own, rng)
        rows[::4][rng.random(rows[::4].shape) < 0.2] = 0
        return rows
