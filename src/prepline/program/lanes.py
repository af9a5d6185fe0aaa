"""Restate blocks of alike columns as one expression for each column.

A block keeps a wide table's graph small. Whatever works column by column, such as an export, takes its lanes.
"""

from __future__ import annotations

from collections.abc import Iterable

from prepline.program import ops
from prepline.program.expr import Expr
from prepline.program.graph import assign_step, walk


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
        assign_step(made, node.step)
        return made


def lane_names(block: Expr) -> tuple[str, ...]:
    """The names of the inputs that the lanes of a block were computed from; none if they have no such input."""
    inputs = [node for node in walk([block], lambda node: not node.lanewise) if node.op == "input_block"]
    return inputs[0].attrs["names"] if inputs else ()
