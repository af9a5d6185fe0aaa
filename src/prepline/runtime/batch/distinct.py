"""Compute one node for a whole batch, on distinct values wherever text is involved."""

from __future__ import annotations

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

    def __call__(self, columns: Sequence[Any], height: int) -> Any:
        """The node's column, from those of its varying arguments."""
        if not columns:
            return Coded(np.zeros(height, np.uint8), self._each([[None]]))
        first = columns[0]
        if isinstance(first, Coded) and all(isinstance(c, Coded) and c.codes is first.codes for c in columns):
            return first.mapped(self._all([column.levels for column in columns]))
        if self.textual and not any(arg.width for arg in self.varying):
            codes, levels = combinations(columns)
            return Coded(codes, self._all(levels))
        result = self._all([column.expand() if isinstance(column, Coded) else column for column in columns])
        return result if self.node.kind in FLOATS else Coded(np.arange(height), result)

    def _all(self, columns: list[Any]) -> Any:
        node = self.node
        if self.textual:
            few = not node.primitive.costly and not self.varying[0].width
            if node.op not in COLUMN_RULES or (
                few and len(columns[0]) <= min(FEW, FEW_VALUES.get(node.op, FEW))
            ):
                return self._each([as_list(column) for column in columns])
        given = {
            arg: column if arg.kind in FLOATS else as_series(column, arg.kind)
            for arg, column in zip(self.varying, columns, strict=True)
        }
        return self._column_rule(*(given.get(arg, arg.value) for arg in node.uses))

    def _each(self, columns: list[list[Any]]) -> Any:
        node = self.node
        values = self._value_rule(*columns)
        if node.kind not in FLOATS:
            return values
        if not node.sparse:
            return np.array(values, np.float64).reshape((-1, node.width) if node.width else -1)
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
