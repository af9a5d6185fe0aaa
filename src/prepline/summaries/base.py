"""What every summary is."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Hashable, Sequence
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np

from prepline.algorithms.coded import gather
from prepline.errors import PreplineError
from prepline.program import Expr

CHANGED = "The table changed between two passes over it. Write it to a Parquet file first, and fit on that."


class Summary:
    """A statistic of some expressions. A step makes it empty, and gets it back filled in.

    Each piece of the table is scanned by its own copy, the copies are merged in any order, and the
    result is finished once. A subclass keeps its parameters in `options`, and its results as attributes.

    A summary honours `Recipe(weights=…)` if its `scan` takes the keyword `weights`. Its counts are then sums of
    weights. Any other summary is refused when the rows have weights, unless it is `by_row`.

    Attributes:
        by_lane: The results that it gives as arrays, with a value for each lane, when it summarizes an input block.
        accumulates: Whether `scan` may be called for one piece after another.
        by_row: Whether it looks at the rows as they stand, whatever they weigh.
        weighted: Whether the last of `exprs` is the rows' weight.
        unit: The weight of one observation, for estimates that need one: 1, or the mean weight if that is less.
        caveat: A sentence for `describe`, if the result is not exact.
    """

    by_lane: ClassVar[tuple[str, ...]] = ()
    accumulates = False
    caveat = ""
    by_row = False
    weighted = False
    unit = 1.0

    def __init__(self, *exprs: Expr, options: Hashable = ()) -> None:
        self.exprs = exprs
        self.key: Hashable = (type(self), options, *map(id, exprs))

    @property
    def small(self) -> bool:
        """Whether, once finished, it holds so little that it may outlive the fit."""
        return False

    def unweighted(self) -> Self:
        """This summary, set to count every row once."""
        self.by_row = True
        return self

    def weigh(self, weight: Expr, unit: float) -> None:
        """Have it scan the rows with their weights, or refuse if it cannot."""
        if self.by_row or self.weighted:
            return
        if not _takes_weights(type(self)):  # type: ignore[arg-type]
            raise PreplineError(
                f"it cannot honour weights, since it learns from {type(self).__name__}, which takes none. "
                "Leave out the step, or weights=."
            )
        self.exprs, self.key = (*self.exprs, weight), (self.key, id(weight))
        self.weighted, self.unit = True, unit

    def scan(self, *columns: Any) -> None:
        """Take in one piece, which may have no rows. It must not change the columns or a shared attribute.

        Numbers, booleans and dates come as float64 arrays with NaN for missing and no infinity; text and
        lists as `Coded`; blocks as 2-D arrays or CSR matrices. Weights are above zero: a row that weighs
        nothing is left out.
        """
        raise NotImplementedError

    @classmethod
    def scan_all(cls, summaries: Sequence[Self], columns: Sequence[Sequence[Any]]) -> None:
        """Scan for several summaries of this class, where that is faster than one by one."""
        for summary, own in zip(summaries, columns, strict=True):
            summary.scan(*own)

    def measure_lanes(self, block: Any) -> Sequence[np.ndarray]:
        """The results in `by_lane`, for all the rows of a 2-D array or CSR matrix."""
        if isinstance(block, np.ndarray):
            return self._measure_rows(block.T)
        lanes = block.T.tocsr()
        found = [self._measure_rows(lanes[at : at + 64].toarray()) for at in range(0, lanes.shape[0], 64)]
        return [np.concatenate(own, axis=-1) for own in zip(*found, strict=True)]

    def _measure_rows(self, lanes: np.ndarray) -> Sequence[np.ndarray]:
        """The same for an array with one row for each lane."""
        raise NotImplementedError

    def shrink(self) -> None:
        """Let go of the piece that was scanned, and keep a bounded amount. A table in memory skips this."""

    def merge(self, other: Self) -> None:
        """Take in a copy that scanned another piece."""
        raise NotImplementedError

    def refine(self) -> bool:
        """Whether shrinking lost something that it needs. If so, copies of it scan every piece again."""
        return False

    def finish(self) -> None:
        """Turn what was gathered into results."""

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        other.__dict__ = self.__dict__.copy()
        return other

    def copy(self) -> Self:
        """A copy that shares its expressions, and nothing that either could change."""
        other = copy.copy(self)
        vars(other).update({name: _unshared(value) for name, value in vars(self).items()})
        return other


def scan_together(summaries: Sequence[Summary], columns: Sequence[Sequence[Any]]) -> None:
    """Scan one piece into summaries of one class, given the columns for the `exprs` of each."""
    if not any(summary.weighted for summary in summaries):
        type(summaries[0]).scan_all(summaries, columns)
        return
    for summary, own in zip(summaries, columns, strict=True):
        if not summary.weighted:
            summary.scan(*own)
            continue
        if not own[-1].all():
            rows = np.flatnonzero(own[-1])
            own = [gather(column, rows) for column in own]
        summary.scan(*own[:-1], weights=own[-1])  # type: ignore[call-arg]


@cache
def _takes_weights(cls: type[Summary]) -> bool:
    return "weights" in inspect.signature(cls.scan).parameters


def _unshared(value: Any) -> Any:
    if isinstance(value, list) and value and isinstance(value[0], Summary | np.ndarray | list | dict | set):
        return list(map(_unshared, value))
    if isinstance(value, np.ndarray):
        return value.copy("K") if value.flags.writeable else value
    return value.copy() if isinstance(value, Summary | list | dict | set) else value
