"""Decision trees: compiled loops for a column. One row runs generated Python, until a loop is worth compiling."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from prepline.algorithms.forest import LEAF, Forest
from prepline.program import Expr
from prepline.runtime.rules.registry import for_column, for_value
from prepline.runtime.rules.source import Source

# Python's parser nests only so far, and takes about a second for this many nodes. Other trees are walked by a loop.
_MAX_DEPTH, _MAX_NODES = 40, 100_000


@for_column("forest")
def _totals(node: Expr) -> Callable[..., np.ndarray]:
    forest = Forest(**node.attrs)
    return lambda *columns: forest.totals(columns)


@for_value("forest")
def _total(node: Expr) -> Callable[..., np.ndarray]:
    """A scorer has several functions that hold the same trees, and more after each `append`, so they are remembered."""
    arrays = tuple((key, array.shape, array.tobytes()) for key, array in node.attrs.items())
    small = max(node.attrs["values"].size, node.attrs["members"].size) <= _MAX_NODES // 2
    return (_generated if small else _generated.__wrapped__)(len(node.args), arrays)


@lru_cache(maxsize=16)
def _generated(
    count: int, arrays: tuple[tuple[str, tuple[int, ...], bytes], ...]
) -> Callable[..., np.ndarray]:
    """Thresholds and leaves are finite floats, so they can be written into the source, where they load fastest."""
    forest = Forest(**{key: np.frombuffer(data).reshape(shape) for key, shape, data in arrays})
    source, names, single = Source(), [f"x{place}" for place in range(count)], forest.values.shape[1] == 1
    columns, thresholds = forest.columns.tolist(), forest.thresholds.tolist()
    rights, missing_right = forest.children[:, 1].tolist(), forest.missing_right.tolist()
    members = {at: frozenset(own.tolist()) for at, own in forest.members.items()}
    # With several values in a leaf, a tree gives the leaf's number, and NumPy adds the rows up.
    leaves = (forest.values[forest.before[:-1], 0] if single else forest.before).tolist()

    def walk(at: int, row: tuple[float, ...]) -> Any:
        while (column := columns[at]) != LEAF:
            x = row[column]
            right = missing_right[at] if x != x else x in members[at] if at in members else x > thresholds[at]
            at = rights[at] if right else at + 1
        return leaves[at]

    def written(at: int, depth: int) -> str:
        if columns[at] == LEAF:
            return repr(leaves[at])
        if depth == _MAX_DEPTH or at >= _MAX_NODES:
            return f"walk({at}, row)"
        x, left, right = names[columns[at]], written(at + 1, depth + 1), written(rights[at], depth + 1)
        if at in members:
            test = f"{x} in {source.bind(members[at])}" + f" or {x} != {x}" * missing_right[at]
        elif missing_right[at]:
            return f"({left} if {x} <= {thresholds[at]!r} else {right})"
        else:
            test = f"{x} > {thresholds[at]!r}"
        return f"({right} if {test} else {left})"

    trees = [written(root, 0) for root in forest.roots[:-1].tolist()]
    if any("walk" in tree for tree in trees):
        source.lines.append(f"walk, row = {source.bind(walk)}, ({', '.join(names)},)")
    if single:
        source.lines += ["total = 0.0", *(f"total += {tree}" for tree in trees)]
        source.lines.append(f"return {source.bind(np.array)}((total,))")
    else:
        source.lines.append(f"return {source.bind(forest.values)}.take([{', '.join(trees)}], 0).sum(0)")
    return forest.for_one_row(source.function(names))
