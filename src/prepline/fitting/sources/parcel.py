"""Send values that hold expressions to Spark's executors and back. No graph is too deep for it."""

from __future__ import annotations

import io
import pickle
from typing import Any

from prepline.errors import require
from prepline.program import Expr
from prepline.program.graph import walk


class Courier:
    """Pickles an expression as its number in a list that both sides have."""

    def __init__(self, nodes: list[Expr]) -> None:
        self.nodes = nodes
        self._numbers = {node: number for number, node in enumerate(nodes)}

    def dumps(self, value: Any) -> bytes:
        """The bytes of a value. Expressions that the list lacks are added to it."""
        file = io.BytesIO()
        # Unlike pickle, it can send a user's own summary from a notebook.
        pickler = require("cloudpickle", "spark").Pickler(file)
        pickler.persistent_id = self._number
        pickler.dump(value)
        return file.getvalue()

    def loads(self, data: bytes) -> Any:
        """The value that the other side's `dumps` was given."""
        nodes = self.nodes

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, number: int) -> Expr:
                return nodes[number]

        return Unpickler(io.BytesIO(data)).load()

    def _number(self, value: Any) -> int | None:
        if not isinstance(value, Expr):
            return None
        for node in walk([value], stop=self._numbers.__contains__):
            if node not in self._numbers:
                self._numbers[node] = len(self.nodes)
                self.nodes.append(node)
        return self._numbers[value]

    def __reduce__(self) -> tuple[Any, ...]:
        flat = [
            (
                node.op,
                [self._numbers[arg] for arg in node.args],
                node.attrs,
                node.kind,
                node.width,
                node.nullable,
            )
            for node in self.nodes
        ]
        return _rebuilt, (flat,)


def _rebuilt(flat: list[Any]) -> Courier:
    nodes: list[Expr] = []
    for op, args, *rest in flat:
        nodes.append(Expr(op, tuple(nodes[arg] for arg in args), *rest))
    return Courier(nodes)
