"""Fuse the arithmetic of a column or a block into a loop that reads its inputs in place, checks, and writes the result.

A loop's body is the Python that the row runtime would run. Constants are its arguments, so all the columns
that have one shape of expression share one compiled loop. A block's loop goes through its lanes in turn.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from prepline.algorithms.native import Bits, Kernel, over_rows
from prepline.algorithms.transposition import column_major, strided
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
    looped: Callable[[Expr], bool],
    places: Mapping[Expr, list[int]],
    conditions: Container[Expr],
    readers: Mapping[Expr, list[Instruction]],
) -> list[Instruction]:
    """The instructions that compute some nodes, with a loop for as many of them as can share one.

    Args:
        order: The nodes, arguments first. The batch already holds those in `whole`.
        looped: Whether a node has enough values to be worth a loop.
        places: The targets of the roots that are `looped`.
        conditions: The checks that are.
        readers: Other instructions, by the node whose array they read.
    """
    fusing = {node for node in order if node.op in FUSED and node not in whole and looped(node)}
    in_place = {node for node in order if node.op == "input" and node not in whole and looped(node)}
    stored = _stored(order, whole, fusing, in_place, readers)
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
        returns = node in stored and node in fusing
        if node in stored and not returns:
            turns[node].append(computing(node, whole))
        if returns or node in places:
            add_loop(node, returns, places.get(node, []))
    for when in filter(conditions.__contains__, order):
        tree = walk([when], stored.__contains__, adjusting=True)
        leaves = [x for x in tree if x in stored or x in in_place]
        # A check joins a loop that already has its values at hand.
        near = holders[leaves[0]] if leaves else []
        hosts = (x for x in near if x.width == when.width and all(leaf in x.nodes for leaf in leaves))
        loop = next(hosts, None) or add_loop(when, False, [])
        loop.nodes.update(dict.fromkeys(tree))
        loop.conditions.append(when)
    return [instruction for node in order for instruction in (*turns[node], *readers.get(node, ()))]


def _stored(
    order: Sequence[Expr],
    whole: Container[Expr],
    fusing: set[Expr],
    in_place: set[Expr],
    read: Iterable[Expr],
) -> set[Expr]:
    """The nodes whose values for a chunk are held in an array. Constants never are."""
    users = Counter(arg for node in order if node not in whole for arg in set(node.uses))
    stored = set(read)
    sizes: dict[Expr, int] = {}
    for node in order:
        if node in fusing:
            stored.update([arg for arg in node.uses if arg.width != node.width])
            size = sizes[node] = 1 + sum([sizes.get(arg, 0) for arg in node.uses if arg not in stored])
            if size > _LARGEST or (size > _REPEATED and users[node] > 2):
                stored.add(node)
        elif node not in in_place:
            stored.update([node, *(() if node in whole else node.uses)])
    return stored.intersection(order)


class _Loop:
    """Computes the last node of a tree and some checks, from inputs and from the stored values in `given`."""

    def __init__(self, tree: list[Expr], places: list[int], given: list[Expr], returns: bool) -> None:
        self._root, self._places, self.given = tree[-1], places, given
        self.result, self.width = self._root if returns else None, self._root.width
        self.nodes = dict.fromkeys(tree)
        self.conditions: list[Expr] = []

    def __call__(self, chunk: Chunk, *given: Any) -> Any:
        rows, lanes = chunk.rows, self.width or 1
        count = rows.stop - rows.start
        buffers = [chunk.batch.buffers(node.attrs["field"], rows) for node in self._inputs]
        shape = (lanes, count) if self.width else (count,)
        result = np.empty(shape if self.result is not None else 0).T
        args: list[Any] = [lanes, Bits(chunk.failed), Bits(chunk.too_large), result.T, *self._constants]
        for node, value in zip(self.given, given, strict=True):
            args += strided(
                column_major(value if value.shape == shape[::-1] else np.broadcast_to(value, shape[::-1])).T
                if node.width
                else np.ascontiguousarray(value, np.float64)
            )
        args += [buffer for own in buffers for buffer in own]
        for out, present in map(chunk.targets.__getitem__, self._places):
            if type(out) is dict:
                out[rows.start] = (own := np.empty(shape)).T
            else:
                own = out[..., rows]
            bits, step = strided(
                np.empty_like(chunk.failed) if present is None else present[..., rows.start // 8 :]
            )
            args += [*strided(own), Bits(bits), 8 * step, FLOAT32_LIMIT if own.itemsize == 4 else math.nan]

        def plain() -> None:
            nonlocal result
            inputs = zip(self._inputs, map(with_nans, buffers), strict=True)
            values = self._schedule.run(chunk, [*zip(self.given, given, strict=True), *inputs])
            result = values.get(self._root, result)

        self._kernel.run(count, args, plain, count * lanes)
        return result

    @cached_property
    def _inputs(self) -> list[Expr]:
        given = set(self.given)
        return [node for node in self.nodes if node.op == "input" and node not in given]

    @cached_property
    def _computed(self) -> list[Expr]:
        given = set(self.given)
        return [node for node in self.nodes if node.args and node not in given]

    @cached_property
    def _constants(self) -> list[Any]:
        return [node.fixed for node in self.nodes if node.op in ("const", "vector")]

    @cached_property
    def _schedule(self) -> Schedule:
        written = [writing(self._root, place) for place in self._places]
        return Schedule(
            [*map(computing, self._computed), *written, *map(checking, self.conditions)], self.result
        )

    @cached_property
    def _kernel(self) -> Kernel:
        source, parameters = Source(), ["lanes", "failed", "too_large", "result"]
        for node in self.nodes:
            if node.op == "const":
                parameters.append(source.name(node))
            elif node.op == "vector":
                parameters.append(f"{source.name(node)}_values")
                source.lines.append(f"{source.name(node)} = {parameters[-1]}[lane]")
        for name in map(source.name, self.given):
            parameters += [f"{name}_values", f"{name}_step"]
            source.lines.append(f"{name} = {name}_values[lane * {name}_step + i]")
        for name in map(source.name, self._inputs):
            parameters += [f"{name}_values", f"{name}_valid"]
            source.lines.append(f"{name} = float({name}_values[i]) if {name}_valid[i] else nan")
        source.compute(self._computed)
        root = source.name(self._root)
        source.lines += [f"failed[i] = failed[i] or {source.name(when)} == 1.0" for when in self.conditions]
        source.lines += [f"result[lane * count + i] = {root}"] * (self.result is not None)
        for at in range(len(self._places)):
            parameters += [f"{name}{at}" for name in ("out", "out_step", "present", "present_step", "limit")]
            source.lines += [
                f"out{at}[lane * out_step{at} + i] = {root}",
                f"present{at}[lane * present_step{at} + i] = {root} == {root}",
                f"too_large[i] = too_large[i] or abs({root}) >= limit{at}",
            ]
        return over_rows(", ".join(parameters), *source.lines, lanes="lanes")
