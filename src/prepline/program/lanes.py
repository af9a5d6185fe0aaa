"""Restate blocks of alike columns as one expression for each column.

A block keeps a wide table's graph small. Whatever works column by column, such as an export, takes its lanes.
"""

from __future__ import annotations

from collections.abc import Iterable

from prepline.program import ops
from prepline.program.expr import Expr
from prepline.program.graph import walk
from prepline.program.program import Column


class Lanes:
    """Splits blocks into their lanes. A node that several expressions share is split once."""

    def __init__(self) -> None:
        self._split: dict[Expr, list[Expr]] = {}

    def of(self, root: Expr) -> list[Expr]:
        """One expression for each lane of a lanewise block; for anything else, one that holds no such block."""
        for node in walk([root], stop=self._split.__contains__):
            if node not in self._split:
                self._split[node] = self._restated(node)
        return self._split[root]

    def of_all(self, roots: Iterable[Expr]) -> list[Expr]:
        """The lanes of several expressions, in order."""
        return [lane for root in roots for lane in self.of(root)]

    def of_columns(self, columns: Iterable[Column]) -> list[Column]:
        """The same features, with a column for each lane."""
        split: list[Column] = []
        for column in columns:
            lanes = self.of(column.expr)
            split += (
                map(Column, column.names, lanes) if column.expr.lanewise else [column._replace(expr=lanes[0])]
            )
        return split

    def _restated(self, node: Expr) -> list[Expr]:
        primitive, split = node.primitive, [self._split[arg] for arg in node.args]
        if primitive.lanes:
            return primitive.lanes(node)
        if primitive.reduces:
            made = [ops.combine(primitive.reduces, split[0])]
        elif node.lanewise:
            rows = zip(*(lanes * (node.width // len(lanes)) for lanes in split), strict=True)
            made = [primitive(*args, **node.attrs) for args in rows]
        elif all(lanes[0] is arg for lanes, arg in zip(split, node.args, strict=True)):
            return [node]
        else:
            whole = [
                ops.stack(*lanes) if arg.lanewise else lanes[0]
                for lanes, arg in zip(split, node.args, strict=True)
            ]
            made = [primitive(*whole, **node.attrs)]
        return made
