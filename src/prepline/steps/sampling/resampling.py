"""Change how many training rows there are. Applying ignores these steps."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field

from prepline.algorithms.values import level_text
from prepline.errors import PreplineError, counted, listed, quote
from prepline.program import CATEGORY, ops
from prepline.steps.base import Count, Level, Step
from prepline.steps.table import Table
from prepline.summaries.ranks import Ranked

MAX_GROWTH = 100_000_000
_AT_ONCE = 1 << 16
# The number of rows that are held so many times, by that number of times.
Copies = Mapping[int, int]


def apportion(total: int, weights: Any, rng: np.random.Generator) -> np.ndarray:
    """Whole numbers in proportion to whole weights, which sum to `total`. The largest remainders round up."""
    weights = np.asarray(weights, np.int64)
    whole = int(weights.sum())
    # With billions of rows the products need Python's own integers.
    products = weights.astype(np.int64 if whole * total < 2**63 else object) * total
    shares, remainders = (products // whole).astype(np.int64), (products % whole).astype(np.int64)
    shares[np.argsort(rng.random(len(shares)) / 2 - remainders)[: total - shares.sum()]] += 1
    return shares


def _classes(table: Table) -> dict[str, int]:
    if table.target.task == "regression":
        raise PreplineError(
            f"it needs classes, and the target {quote(table.target.name)} is a number. If its values are "
            'classes, say Recipe(task="classification").'
        )
    return table.target.classes()


def _bounded(before: int, after: int) -> None:
    if after - before > MAX_GROWTH:
        raise PreplineError(f"it would add {after - before:,} rows, and can add at most {MAX_GROWTH:,}.")


def _evenly(size: int, wanted: int) -> Copies:
    each, extra = divmod(wanted, size)
    return {each + 1: extra, each: size - extra}


def _hold(table: Table, groups: Mapping[str, Copies]) -> None:
    """Repeat rows as each class's counts say, or as the one group "" says of all. Draws decide which rows.

    A row's key is its group's number plus its draw. Cutting the keys at exact ranks gives exact counts.
    """
    key = table.training.draw()
    if "" not in groups:
        key = key + ops.position(table.target.category, keys=groups)
    times, cuts, before = [], [], 0
    for place, copies in enumerate(groups.values()):
        size, rank = sum(copies.values()), 0
        for each, count in sorted(copies.items(), reverse=True):
            if count:
                # By Hoeffding's bound, a draw is further from its rank's share with a chance below 1e-20.
                share, margin = rank / size, 5 / math.sqrt(size)
                low, high = max(share - margin, 0), min(share + margin, 1)
                cuts.append((before + rank, place + low, place + high))
                times.append(each)
                rank += count
        before += size
    if set(times) != {1}:
        table.learn(seen := Ranked(key, cuts))
        edges, last = np.unique(seen.values[::-1], return_index=True)
        table.training.repeat_rows(
            ops.element(ops.bucket(key, edges=edges) - 1, values=np.array(times[::-1])[last])
        )


class _Draw(Step):
    """Draws a number of rows, from the whole table or from each class."""

    rows: Count | None = None
    share: Annotated[float, Field(gt=0, le=1e12)] | None = None
    stratify: bool = False

    on_target = "training"

    def check(self) -> None:
        if self.rows is not None and self.share is not None:
            raise PreplineError("give rows or share, and not both.")

    def total(self, table: Table, height: int) -> int:
        """How many rows to draw."""
        return self.rows or max(1, round((self.share or 1) * height))

    def copies(self, size: int, wanted: int, rng: np.random.Generator) -> Copies:
        """How often the rows of one group are drawn."""
        raise NotImplementedError

    def fit(self, table: Table) -> None:
        sizes = _classes(table) if self.stratify else {"": table.height()}
        if height := sum(sizes.values()):
            total, rng = self.total(table, height), table.training.random()
            _bounded(height, total)
            counts = apportion(total, list(sizes.values()), rng).tolist()
            _hold(table, {c: self.copies(sizes[c], n, rng) for c, n in zip(sizes, counts, strict=True)})
            table.note(f"Drew {total:,} of {counted(height, 'row')}.")


class Sample(_Draw):
    """Train on an exact number of rows, drawn without replacement. A smaller table is kept whole.

    Args:
        rows: How many rows to keep.
        share: Or what share of them.
        stratify: Keep the classes' shares, to the nearest row.

    Examples:
        >>> len(pp.Recipe([pp.Sample(share=0.3)]).fit_adjust({"x": list(range(10))})[1])
        3
    """

    def check(self) -> None:
        super().check()
        if self.rows is None and self.share is None:
            raise PreplineError("give rows or share.")
        if (self.share or 0) > 1:
            raise PreplineError("share is at most 1. Bootstrap can draw more rows than there are.")

    def total(self, table: Table, height: int) -> int:
        return min(super().total(table, height), height)

    def copies(self, size: int, wanted: int, rng: np.random.Generator) -> Copies:
        return _evenly(size, wanted)


class Bootstrap(_Draw):
    """Train on rows drawn with replacement: by default, as many as there are. Copies of a row share a fold.

    Args:
        rows: How many rows to draw.
        share: Or how many for each row that there is.
        stratify: Keep the classes' shares, to the nearest row.

    Examples:
        >>> len(pp.Recipe([pp.Bootstrap(rows=25)]).fit_adjust({"x": list(range(10))})[1])
        25
    """

    def copies(self, size: int, wanted: int, rng: np.random.Generator) -> Copies:
        # Rows are exchangeable, so it is enough to know how many are drawn once, twice and so on.
        copies: Counter[int] = Counter()
        for left in range(size, 0, -_AT_ONCE):
            some = min(left, _AT_ONCE)
            drawn = int(rng.binomial(wanted, some / left))
            if drawn <= 16 * _AT_ONCE:
                each = np.bincount(rng.integers(some, size=drawn), minlength=some)
            else:
                each = rng.multinomial(
                    drawn, np.full(some, 1 / some)
                )  # Slower, but needs no memory for the draws.
            times, counts = np.unique(each, return_counts=True)
            copies.update(dict(zip(times.tolist(), counts.tolist(), strict=True)))
            wanted -= drawn
        return copies


def _by_text(counts: Mapping[Level, int]) -> dict[str, int]:
    return {level_text(level): count for level, count in counts.items()}


def _record_shift(table: Table, sizes: Mapping[str, int], wanted: Mapping[str, int]) -> None:
    """Save the factor by which this step and earlier ones have changed each class's size."""
    earlier = table.training.facts.get("class_shift", {"classes": [], "factors": []})
    factors = dict(zip(earlier["classes"], earlier["factors"], strict=True))
    # In the order of a model's probabilities, which sorts text as text even if it spells numbers.
    classes = sorted(sizes) if table.target.expr.kind == CATEGORY else list(sizes)
    table.training.facts["class_shift"] = {
        "classes": classes,
        "factors": [factors.get(c, 1.0) * wanted[c] / sizes[c] for c in classes],
    }


class Balancer(Step, abstract=True):
    """A step that gives each class a new size, and records the shift for `correct_probabilities`."""

    ratio: Annotated[float, Field(gt=0, le=1)] = 1.0
    counts: Annotated[Mapping[Level, Count], AfterValidator(_by_text)] | None = None

    def check(self) -> None:
        if self.counts is not None and self.ratio != 1:
            raise PreplineError("give ratio or counts, and not both.")

    def plan(self, table: Table, grows: bool) -> dict[str, tuple[int, int]]:
        """Each class's size, now and afterwards."""
        sizes = _classes(table)
        smallest, largest = min(sizes.values(), default=0), max(sizes.values(), default=0)
        if self.counts is not None:
            wanted = sizes | self._declared(sizes, grows)
        elif grows:
            wanted = {c: max(size, round(self.ratio * largest)) for c, size in sizes.items()}
        else:
            wanted = {c: round(min(size, smallest / self.ratio)) for c, size in sizes.items()}
        _bounded(sum(sizes.values()), sum(wanted.values()))
        table.learned(table.target.name, before=sizes, after=wanted)
        if wanted != sizes:
            table.training.copies_classes |= grows
            _record_shift(table, sizes, wanted)
        return {c: (sizes[c], wanted[c]) for c in sizes}

    def _declared(self, sizes: Mapping[str, int], grows: bool) -> dict[str, int]:
        declared = _by_text(self.counts or {})
        for level, count in declared.items():
            if level not in sizes:
                raise PreplineError(f"there is no class {quote(level)}. The classes: {listed(sizes)}.")
            if count < sizes[level] if grows else count > sizes[level]:
                raise PreplineError(
                    f"class {quote(level)} has {counted(sizes[level], 'row')}, and counts asks for {count:,}. "
                    f"Use {'Undersample' if grows else 'Oversample'} for that class."
                )
        return declared


class Oversample(Balancer):
    """Copy rows of the smaller classes, each as often as any other to within one.

    Args:
        ratio: The size that each class is brought up to, as a share of the largest, to the nearest row.
        counts: Or the size for each of some classes.

    Examples:
        >>> table = {"x": [1, 2, 3, 4], "y": ["a", "a", "a", "b"]}
        >>> pp.Recipe([pp.Oversample()], target="y").fit_adjust(table)[1]["y"].to_list()
        ['a', 'a', 'a', 'b', 'b', 'b']
    """

    def fit(self, table: Table) -> None:
        if plan := self.plan(table, grows=True):
            _hold(table, {level: _evenly(*sizes) for level, sizes in plan.items()})


class Undersample(Balancer):
    """Drop rows of the larger classes at random.

    Args:
        ratio: The smallest class's size, as a share of the size that the others are brought down to.
        counts: Or the size for each of some classes.

    Examples:
        >>> table = {"x": [1, 2, 3, 4], "y": ["a", "a", "a", "b"]}
        >>> pp.Recipe([pp.Undersample()], target="y").fit_adjust(table)[1]["y"].to_list()
        ['a', 'b']
    """

    def fit(self, table: Table) -> None:
        if plan := self.plan(table, grows=False):
            _hold(table, {level: _evenly(*sizes) for level, sizes in plan.items()})
