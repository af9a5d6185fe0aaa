"""Recognize expressions and summaries that were built twice, so that each is computed once."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from hashlib import blake2b
from typing import Any

import numpy as np

from prepline.program import Expr
from prepline.program.graph import walk
from prepline.summaries import Summary


class Canonical:
    """Maps equal expressions to one node.

    Args:
        nodes: The nodes so far, by content. Several of these objects may share it.
    """

    def __init__(self, nodes: dict[Hashable, Expr]) -> None:
        self._nodes = nodes
        self._seen: dict[Expr, Expr] = {}

    def expr(self, root: Expr) -> Expr:
        """The node that stands for all that equal this one."""
        seen = self._seen
        for node in walk([root], stop=seen.__contains__):
            if node not in seen:
                args = tuple(seen[arg] for arg in node.args)
                key = (node.op, node.kind, node.nullable, self._content(node.attrs), *map(id, args))
                shared = Expr(node.op, args, node.attrs, node.kind, node.width, node.nullable)
                seen[node] = self._nodes.setdefault(key, shared)
        return seen[root]

    def summary(self, summary: Summary) -> tuple[Hashable, Summary]:
        """A key for all that an empty summary holds, and a copy that reads the shared nodes."""
        shared = summary.copy()
        shared.exprs = tuple(map(self.expr, summary.exprs))
        return self._content(summary), shared

    def _content(self, value: Any) -> Hashable:
        if isinstance(value, Expr):
            return Expr, id(self.expr(value))
        if isinstance(value, Summary):
            key = _without(value.key, set(map(id, value.exprs)))
            return self._content([type(value), {**vars(value), "key": key}])
        if isinstance(value, float):
            return float, value.hex()  # NaN equals NaN here, and the zeros differ.
        if isinstance(value, np.ndarray) and value.dtype != object:
            return value.dtype.str, value.shape, blake2b(value.tobytes()).digest()
        if isinstance(value, Mapping):
            return tuple((name, self._content(item)) for name, item in value.items())
        if isinstance(value, Sequence) and not isinstance(value, str | bytes):
            plain = set(map(type, value)) <= {str, int, type(None)}
            return tuple(value if plain else map(self._content, value))
        # What cannot be compared equals nothing else.
        return value if isinstance(value, Hashable) else object()


def _without(key: Any, identities: set[int]) -> Any:
    """A summary's key without the identities of its expressions, which are not content."""
    if not isinstance(key, tuple):
        return key
    return [_without(part, identities) for part in key if not (type(part) is int and part in identities)]
