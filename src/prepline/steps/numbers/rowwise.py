"""Scale each row by its own values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from prepline.program import Column, Expr, ops
from prepline.program.lanes import lane_names
from prepline.program.primitives.blocks import block_maximum, block_total
from prepline.steps.column import SelectingStep
from prepline.steps.table import Table


def _across(reduce: Any, xs: Iterable[Expr]) -> Expr:
    """Combine the values of columns and of blocks' lanes, leaving out the missing ones."""
    filled = [ops.fill(x, 0.0) for x in xs]
    return ops.combine(reduce.reduces, [reduce(x) if x.width else x for x in filled])


def _by_largest(xs: Sequence[Expr]) -> list[Expr]:
    """Values divided by the largest of them, so that no square or sum overflows or vanishes."""
    return _divided(xs, _across(block_maximum, map(abs, xs)))


def _divided(xs: Sequence[Expr], size: Expr) -> list[Expr]:
    divisor = ops.where(size > 0, size, 1.0)
    return [x / divisor for x in xs]


def _sum(xs: Sequence[Expr]) -> Expr:
    return _across(block_total, xs)


class _AcrossColumns(SelectingStep):
    on_target = "transform"

    def scale(self, xs: list[Expr]) -> list[Expr]:
        raise NotImplementedError

    def fit(self, table: Table) -> None:
        # Sorted, so that the order of the columns cannot change a sum's last digit.
        if inputs := dict(sorted(self.chosen(table).items(), key=lambda item: item[0])):
            scaled = zip(inputs, self.scale(list(inputs.values())), strict=True)
            table.replace({name: [Column(name, y, lane_names(y))] for name, y in scaled}, checked=False)


class NormalizeRows(_AcrossColumns):
    """Divide each row by its length. Missing values are left out of it, and a row of zeros stays so.

    Args:
        norm: "l2", "l1" or "max".

    Examples:
        >>> pp.Recipe([pp.NormalizeRows()]).fit({"a": [1], "b": [2]}).apply_row({"a": 3, "b": 4})
        array([0.6, 0.8])
    """

    norm: Literal["l1", "l2", "max"] = "l2"

    blockwise = True

    def scale(self, xs: list[Expr]) -> list[Expr]:
        xs = _by_largest(xs)
        if self.norm == "max":
            return xs
        return _divided(
            xs, _sum([abs(x) for x in xs]) if self.norm == "l1" else ops.sqrt(_sum([x * x for x in xs]))
        )


class StandardizeRows(_AcrossColumns):
    """Give each row mean 0 and population deviation 1. Missing values are left out; a constant row gives zeros.

    Examples:
        >>> pp.Recipe([pp.StandardizeRows()]).fit({"a": [1], "b": [2]}).apply_row({"a": 30, "b": 10})
        array([ 1., -1.])
    """

    def scale(self, xs: list[Expr]) -> list[Expr]:
        # Differences from one of the row's own values are exact far from zero, and halves cannot overflow.
        origin = ops.combine(ops.fill, xs) / 2
        xs = _by_largest([x / 2 - origin for x in xs])
        count = ops.maximum(ops.total(~ops.is_missing(x) for x in xs), 1.0)
        mean = _sum(xs) / count
        centred = [x - mean for x in xs]
        return _divided(centred, ops.sqrt(_sum([x * x for x in centred]) / count))
