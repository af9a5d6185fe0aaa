"""Compute one node for a whole batch, on distinct values wherever text is involved."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from prepline.algorithms.coded import Coded, as_list, as_series
from prepline.algorithms.factorize import FEW, combinations
from prepline.program import Expr
from prepline.program.kinds import FLOATS
from prepline.runtime.rules.registry import COLUMN_RULES, FEW_VALUES
from prepline.runtime.rules.source import Source


def involves_text(node: Expr) -> bool:
    """Whether a node takes or gives anything but floats."""
    return node.kind not in FLOATS or any(arg.kind not in FLOATS for arg in node.args)


class WholeRule:
    """Computes one node by its value rule where there are few distinct values, and else by its column rule."""

    def __init__(self, node: Expr) -> None:
        self.node = node
        self.textual = involves_text(node)
        self.varying = list(dict.fromkeys(arg for arg in node.uses if arg.op != "const"))
        # Up to this many distinct values, the value rule runs.
        self._few = -1.0
        if self.textual and node.op not in COLUMN_RULES:
            self._few = math.inf
        elif self.textual and self.varying and not node.primitive.costly and not self.varying[0].width:
            self._few = min(FEW, FEW_VALUES.get(node.op, FEW))

    def __call__(self, columns: Sequence[Any], height: int) -> Any:
        """The node's column, from those of its varying arguments."""
        if not columns:
            return Coded(np.zeros(height, np.uint8), self._each([None]))
        first = columns[0]
        if type(first) is Coded and (
            len(columns) == 1 or all(type(c) is Coded and c.codes is first.codes for c in columns)
        ):
            return first.mapped(self._all([column.levels for column in columns]))
        if self.textual and not any(arg.width for arg in self.varying):
            codes, levels = combinations(columns)
            return Coded(codes, self._all(levels))
        result = self._all([column.expand() if isinstance(column, Coded) else column for column in columns])
        return result if self.node.kind in FLOATS else Coded(np.arange(height), result)

    def _all(self, columns: list[Any]) -> Any:
        node = self.node
        if self._few == math.inf or (self._few > 0 and len(columns[0]) <= self._few):
            return self._each(*map(as_list, columns))
        given = {
            arg: column if arg.kind in FLOATS else as_series(column, arg.kind)
            for arg, column in zip(self.varying, columns, strict=True)
        }
        return self._column_rule(*(given.get(arg, arg.value) for arg in node.uses))

    def _each(self, *columns: list[Any]) -> Any:
        node = self.node
        values = self._value_rule(*columns)
        if node.kind not in FLOATS:
            return values
        if not node.sparse:
            floats = np.array(values, np.float64)
            return floats.reshape(-1, node.width) if node.width else floats
        from scipy import sparse

        starts = np.cumsum([0, *map(len, values)])
        indices = np.fromiter((index for row in values for index in row), np.int32, starts[-1])
        data = np.fromiter((value for row in values for value in row.values()), np.float64, starts[-1])
        return sparse.csr_matrix((data, indices, starts), shape=(len(values), node.width))

    @cached_property
    def _column_rule(self) -> Callable[..., Any]:
        return COLUMN_RULES[self.node.op](self.node)

    @cached_property
    def _value_rule(self) -> Callable[..., list[Any]]:
        source = Source()
        names = ", ".join(source.name(arg) for arg in self.varying) or "_"
        rows = "zip(*columns)" if len(self.varying) > 1 else "columns[0]"
        source.lines.append(f"return [{source.expression(self.node)} for {names} in {rows}]")
        return source.function(["*columns"])
