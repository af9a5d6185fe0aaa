"""Code the short columns of one call after another against the same levels, so that work on those is done once."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from prepline.algorithms.coded import Coded
from prepline.algorithms.factorize import FEW
from prepline.program import CATEGORY, Expr
from prepline.program.expr import PRIMITIVES
from prepline.program.graph import under
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.contract.columns import TEXT, unmarked

# A column with more distinct texts than this, or a longer one, is not remembered from then on.
MOST_LEVELS, _LONGEST = 64, 200


class Remembered:
    """The texts that the category inputs among some nodes have held. Threads may share it."""

    def __init__(self, nodes: Iterable[Expr]) -> None:
        nodes = list(nodes)
        # A costly node must not be computed for the texts of other calls.
        costly = under(node for node in nodes if node.args and PRIMITIVES[node.op].costly)
        self._columns: dict[Expr, tuple[dict[str | None, int], list[str | None]] | None] = {
            node: ({}, [])
            for node in nodes
            if node.op == "input" and node.kind == CATEGORY and node not in costly
        }

    def code(self, batch: Batch) -> None:
        """Give a short batch those of its text columns that have few levels."""
        frame = batch.frame
        for node, state in self._columns.items() if 0 < batch.height <= FEW else ():
            name = node.attrs["field"].name
            if state is None or name not in frame.places:
                continue
            cells = frame.column(name)
            if type(cells.dtype) not in TEXT:
                continue
            texts = cells.to_list()  # type: ignore[union-attr]
            if not state[0].keys() >= set(texts):
                state = self._columns[node] = _widened(node, [*state[0], *texts])
            if state is not None:
                codes = np.fromiter(map(state[0].__getitem__, texts), np.intp, len(texts))
                batch.values[node] = Coded(codes, state[1])


def _widened(node: Expr, texts: list[str | None]) -> tuple[dict[str | None, int], list[str | None]] | None:
    codes = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    if len(codes) > MOST_LEVELS or any(len(text) > _LONGEST for text in codes if text):
        return None
    return codes, unmarked(list(codes), node.attrs["field"])
