"""What every summary is."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, Self

from prepline.program import Expr


class Summary:
    """A statistic of some expressions. A step makes it empty, and gets it back filled in.

    Each piece of the table is scanned by its own copy, the copies are merged in any order, and the
    result is finished once. A subclass keeps its parameters in `options`, and its results as attributes.
    """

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

    def merge(self, other: Self) -> None:
        """Take in a copy that scanned another piece."""
        raise NotImplementedError

    def finish(self) -> None:
        """Turn what was gathered into results."""
