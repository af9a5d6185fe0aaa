"""Tell whether two expressions compute the same thing, whichever fit or file they came from."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from prepline.program.expr import Expr
from prepline.program.graph import walk


class Fingerprints:
    """Numbers expressions, so that those with the same primitives, attributes and arguments share a number."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._known: dict[Expr, int] = {}

    def of(self, roots: Iterable[Expr]) -> list[int]:
        """The number of each expression."""
        roots, known = list(roots), self._known
        for node in walk(roots, known.__contains__):
            if node not in known:
                attrs = tuple((name, _hashable(value)) for name, value in sorted(node.attrs.items()))
                content = node.op, node.kind, attrs, *map(known.__getitem__, node.args)
                known[node] = self._numbers.setdefault(content, len(self._numbers))
        return [known[root] for root in roots]


def _hashable(value: Any) -> Hashable:
    if isinstance(value, np.ndarray):
        return value.shape, value.tobytes()
    return repr(value) if isinstance(value, float) else value
