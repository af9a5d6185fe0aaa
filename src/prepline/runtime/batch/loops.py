"""Fuse the arithmetic of one column into a loop that reads its inputs in place, checks, and writes the result.

A loop's body is the Python that the row runtime would run. Constants are its arguments, so all the columns
that have one shape of expression share one compiled loop.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from prepline.algorithms.native import Bits, Kernel, over_rows
from prepline.program import Expr
from prepline.program.graph import walk
from prepline.runtime.batch.chunk import Chunk
from prepline.runtime.batch.instructions import Instruction, Schedule, checking, computing, writing
from prepline.runtime.reasons import FLOAT32_LIMIT
from prepline.runtime.rules.registry import FUSED
from prepline.runtime.rules.source import Source
from prepline.tables.buffers import with_nans

# The most nodes in one loop; and the most in a part that several loops would each compute again.
_LARGEST, _REPEATED = 48, 8


def fused(
    order: Sequence[Expr],
    whole: Container[Expr],
    places: Mapping[Expr, list[int]],
    conditions: Container[Expr],
    readers: Mapping[Expr, list[Instruction]],
) -> list[Instruction]:
    """The instructions for a long table.

    Args:
        order: The nodes to compute, arguments first. The batch already holds those in `whole`.
        places: The targets of each root that is no block.
        conditions: The checks that are no blocks.
        readers: Other instructions, by the node whose array they read.
    """
    stored = _stored(order, whole, readers)
    # The loops that hold each node, and the instructions that run when each node's turn comes.
    holders: dict[Expr, list[_Loop]] = defaultdict(list)
    turns: dict[Expr, list[Instruction]] = {node: [] for node in order}

    def add_loop(node: Expr, returns: bool, own_places: list[int]) -> _Loop:
        def is_given(x: Expr) -> bool:
            return x in stored and not (returns and x is node)

        tree = walk([node], is_given, adjusting=True)
        loop = _Loop(tree, own_places, list(filter(is_given, tree)), returns)
        turns[node].append(Instruction(loop, loop.given, loop.result))
        for x in tree:
            holders[x].append(loop)
        return loop

    for node in order:
        returns = node in stored and _fuses(node, whole)
        if node in stored and not returns:
            turns[node].append(computing(node, whole))
        if returns or node in places:
            add_loop(node, returns, places.get(node, []))
    for when in filter(conditions.__contains__, order):
        tree = walk([when], stored.__contains__, adjusting=True)
        leaves = [x for x in tree if x in stored or x.op == "input"]
        # A check joins a loop that already has its values at hand.
        hosts = (loop for loop in holders[leaves[0]] if all(leaf in loop.nodes for leaf in leaves))
        loop = next(hosts, None) or add_loop(when, False, [])
        loop.nodes.update(dict.fromkeys(tree))
        loop.conditions.append(when)
    return [instruction for node in order for instruction in (*turns[node], *readers.get(node, ()))]


def _fuses(node: Expr, whole: Container[Expr]) -> bool:
    return node.op in FUSED and not node.width and node not in whole


def _stored(order: Sequence[Expr], whole: Container[Expr], read: Iterable[Expr]) -> set[Expr]:
    """The nodes whose values for a chunk are held in an array."""
    users = Counter(arg for node in order if node not in whole for arg in set(node.uses))
    stored = set(read)
    sizes: dict[Expr, int] = {}
    for node in order:
        if _fuses(node, whole):
            size = sizes[node] = 1 + sum(sizes.get(arg, 0) for arg in node.uses if arg not in stored)
            if size > _LARGEST or (size > _REPEATED and users[node] > 2):
                stored.add(node)
        elif node in whole:
            stored.add(node)
        elif node.op != "input":
            stored.update([node, *node.uses])
    return stored


class _Loop:
    """Computes the last node of a tree and some checks, from inputs and from the stored values in `given`."""

    def __init__(self, tree: list[Expr], places: list[int], given: list[Expr], returns: bool) -> None:
        self._root, self._places, self.given = tree[-1], places, given
        self.result = self._root if returns else None
        self.nodes = dict.fromkeys(tree)
        self.conditions: list[Expr] = []

    def __call__(self, chunk: Chunk, *given: Any) -> Any:
        rows = chunk.rows
        count = rows.stop - rows.start
        buffers = [chunk.batch.buffers(node.attrs["field"], rows) for node in self._inputs]
        result = np.empty(count if self.result is not None else 0)
        args: list[Any] = [Bits(chunk.failed), Bits(chunk.too_large), result, *self._constants]
        args += [np.ascontiguousarray(value, np.float64) for value in given]
        args += [buffer for own in buffers for buffer in own]
        for out, present in map(chunk.targets.__getitem__, self._places):
            bits = np.empty_like(chunk.failed) if present is None else present[rows.start // 8 :]
            args += [out[rows], Bits(bits), FLOAT32_LIMIT if out.itemsize == 4 else math.nan]

        def plain() -> None:
            nonlocal result
            inputs = zip(self._inputs, map(with_nans, buffers), strict=True)
            result = self._schedule.run(chunk, [*zip(self.given, given, strict=True), *inputs]).get(
                self._root, result
            )

        self._kernel.run(count, args, plain)
        return result

    @cached_property
    def _inputs(self) -> list[Expr]:
        return [node for node in self.nodes if node.op == "input" and node not in set(self.given)]

    @cached_property
    def _computed(self) -> list[Expr]:
        return [node for node in self.nodes if node.args and node not in set(self.given)]

    @cached_property
    def _constants(self) -> list[float]:
        return [node.value for node in self.nodes if node.op == "const"]

    @cached_property
    def _schedule(self) -> Schedule:
        written = [writing(self._root, place) for place in self._places]
        return Schedule(
            [*map(computing, self._computed), *written, *map(checking, self.conditions)], self.result
        )

    @cached_property
    def _kernel(self) -> Kernel:
        source = Source()
        parameters = [
            "failed",
            "too_large",
            "result",
            *(source.name(x) for x in self.nodes if x.op == "const"),
        ]
        for name in map(source.name, self.given):
            parameters.append(f"{name}_values")
            source.lines.append(f"{name} = {name}_values[i]")
        for name in map(source.name, self._inputs):
            parameters += [f"{name}_values", f"{name}_valid"]
            source.lines.append(f"{name} = float({name}_values[i]) if {name}_valid[i] else nan")
        source.compute(self._computed)
        root = source.name(self._root)
        source.lines += [f"failed[i] = failed[i] or {source.name(when)} == 1.0" for when in self.conditions]
        source.lines += [f"result[i] = {root}"] * (self.result is not None)
        for at in range(len(self._places)):
            parameters += [f"out{at}", f"present{at}", f"limit{at}"]
            source.lines += [f"out{at}[i] = {root}", f"present{at}[i] = {root} == {root}"]
            source.lines.append(f"too_large[i] = too_large[i] or abs({root}) >= limit{at}")
        return over_rows(", ".join(parameters), *source.lines)
