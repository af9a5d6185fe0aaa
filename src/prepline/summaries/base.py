"""What every summary is."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np

from prepline.program import Expr

CHANGED = "The table changed between two passes over it. Write it to a Parquet file first, and fit on that."


class Summary:
    """A statistic of some expressions. A step makes it empty, and gets it back filled in.

    Each piece of the table is scanned by its own copy, the copies are merged in any order, and the
    result is finished once. A subclass keeps its parameters in `options`, and its results as attributes.

    Attributes:
        caveat: A sentence for `describe`, if the result is not exact.
        small: Whether, once finished, it holds only a few numbers.
    """

    caveat = ""
    small = False

    def __init__(self, *exprs: Expr, options: Hashable = ()) -> None:
        self.exprs = exprs
        self.key: Hashable = (type(self), options, *map(id, exprs))

    def scan(self, *columns: Any) -> None:
        """Take in one piece, which may have no rows. It must not change the columns or a shared attribute.

        Numbers, booleans and dates come as float64 arrays with NaN for missing and no infinity; text and
        lists as `Coded`; blocks as 2-D arrays or CSR matrices.
        """
        raise NotImplementedError

    @classmethod
    def scan_all(cls, summaries: Sequence[Self], columns: Sequence[Sequence[Any]]) -> None:
        """Scan for several summaries of this class, where that is faster than one by one."""
        for summary, own in zip(summaries, columns, strict=True):
            summary.scan(*own)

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


def _unshared(value: Any) -> Any:
    if isinstance(value, list) and value and isinstance(value[0], Summary | np.ndarray | list | dict | set):
        return list(map(_unshared, value))
    if isinstance(value, np.ndarray):
        return value.copy("K") if value.flags.writeable else value
    return value.copy() if isinstance(value, Summary | list | dict | set) else value
