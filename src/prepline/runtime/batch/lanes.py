"""Group nodes that differ only in their constants, so that each group is one 2-D NumPy operation."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from prepline.program import Expr

Place = tuple[int, int]
Fetch = Callable[[list[Any]], Any]
_NOWHERE = (-1, -1)


def group(
    order: Iterable[Expr], whole: Container[Expr], lanes: int
) -> tuple[list[list[Expr]], dict[Expr, Place]]:
    """The groups, arguments first, with at most `lanes` nodes each; and each node's group and lane.

    A group of one node has a 1-D value, and a larger one has a row for each node.
    """
    groups: list[list[Expr]] = []
    places: dict[Expr, Place] = {}
    filling: dict[Hashable, int] = {}
    for node in order:
        op, args = node.op, node.uses
        if op == "const":
            continue
        key: Hashable = None
        if lanes > 1 and node not in whole:
            if not args:
                key = op
            elif not node.attrs and not node.width and not args[0].width:
                # A constant has no place, so nodes that differ only in their constants share a key.
                key = op, places.get(args[0], _NOWHERE)[0], places.get(args[-1], _NOWHERE)[0]
                if len(args) > 2:
                    key = key, *[places.get(arg, _NOWHERE)[0] for arg in args[1:-1]]
        index = filling.get(key)
        if index is None or len(members := groups[index]) == lanes:
            index, members = len(groups), []
            groups.append(members)
            if key is not None:
                filling[key] = index
        places[node] = index, len(members)
        members.append(node)
    return groups, places


def compact(indices: list[int]) -> Any:
    """Indices in the form that NumPy takes fastest."""
    first = indices[0]
    return slice(first, first + len(indices)) if indices == [*range(first, first + len(indices))] else indices


def fetcher(nodes: Sequence[Expr], groups: list[list[Expr]], places: dict[Expr, Place]) -> Fetch:
    """A function from the groups' values to those of `nodes`: all constants, or all in one group."""
    if nodes[0].op == "const":
        constants = nodes[0].value if len(nodes) == 1 else np.array([n.value for n in nodes])[:, None]
        return lambda _: constants
    index, lane = places[nodes[0]]
    size = len(groups[index])
    if len(nodes) == 1:
        return (lambda values: values[index]) if size == 1 else (lambda values: values[index][lane])
    if size == 1:
        return lambda values: np.broadcast_to(values[index], (len(nodes), len(values[index])))
    chosen = compact([places[node][1] for node in nodes])
    return (
        (lambda values: values[index]) if chosen == slice(0, size) else (lambda values: values[index][chosen])
    )
