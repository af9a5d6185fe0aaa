"""The arithmetic of a plan as a list of NumPy calls, which is run on one chunk of rows after another."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from prepline.algorithms.coded import Coded
from prepline.program import Expr
from prepline.runtime.batch.chunk import Chunk
from prepline.runtime.rules.registry import COLUMN_RULES


class Instruction(NamedTuple):
    """`run` is given the chunk and the values of `reads`. It returns the value of `result`, if there is one."""

    run: Callable[..., Any]
    reads: Sequence[Expr] = ()
    result: Expr | None = None


class Schedule:
    """Instructions in order. Each value is let go of after its last use, so that a chunk stays in cache."""

    def __init__(self, instructions: Sequence[Instruction], keep: Expr | None = None) -> None:
        last_use = {node: at for at, instruction in enumerate(instructions) for node in instruction.reads}
        self._constants = {node: node.fixed for node in last_use if node.fixed is not None}
        spent: list[list[Expr]] = [[] for _ in instructions]
        for node, at in last_use.items():
            if node is not keep:
                spent[at].append(node)
        self._steps = [(*instruction, own) for instruction, own in zip(instructions, spent, strict=True)]

    def run(self, chunk: Chunk, given: Iterable[tuple[Expr, Any]] = ()) -> dict[Any, Any]:
        """Run them all, starting from some values. Returns the values that are left."""
        values: dict[Any, Any] = self._constants.copy()
        values.update(given)
        for run, reads, result, spent in self._steps:
            values[result] = run(chunk, *map(values.__getitem__, reads))
            for node in spent:
                del values[node]
        return values


def computing(node: Expr, whole: Container[Expr] = ()) -> Instruction:
    """The instruction that gives a node's value for a chunk. The batch already holds the nodes in `whole`."""
    if node in whole:
        return Instruction(lambda chunk: _rows_of(chunk.batch.values[node], chunk.rows), (), node)
    if node.op == "input":
        return Instruction(lambda chunk: chunk.batch.numbers(node.attrs["field"], chunk.rows), (), node)
    if node.op == "input_block":
        return Instruction(lambda chunk: chunk.batch.block(node.attrs["names"], chunk.rows), (), node)
    rule = COLUMN_RULES[node.op](node)
    if node.lanewise:
        return Instruction(lambda _, *args: _by_lane(rule, node, args), node.uses, node)
    return Instruction(lambda _, *args: rule(*args), node.uses, node)


def writing(root: Expr, place: int, whole: Container[Expr] = ()) -> Instruction:
    """The instruction that stores a root in its target. Indicators are stored straight from their codes."""
    if root.op != "indicators":
        return Instruction(lambda chunk, value: chunk.write(place, value), (root,))
    if (codes := root.args[0]) in whole:
        return Instruction(
            lambda chunk: chunk.write_indicators(place, root, chunk.batch.values[codes][chunk.rows])
        )
    return Instruction(lambda chunk, value: chunk.write_indicators(place, root, value), (codes,))


def checking(condition: Expr) -> Instruction:
    """The instruction that rejects the rows where a condition holds."""
    return Instruction(Chunk.reject, (condition,))


def _rows_of(value: Any, rows: slice) -> Any:
    return value[rows].expand() if isinstance(value, Coded) else value[rows]


def _by_lane(rule: Callable[..., Any], node: Expr, args: Sequence[Any]) -> Any:
    """Apply a column rule to blocks. A sparse block stays sparse where the rule keeps its zeros."""
    spread = [
        value[:, None] if not arg.width and np.ndim(value) else value
        for arg, value in zip(node.uses, args, strict=True)
    ]
    sparse = [value for value in spread if hasattr(value, "indptr")]
    if not sparse:
        return rule(*spread)
    first = sparse[0]
    alike = all(
        np.array_equal(x.indptr, first.indptr) and np.array_equal(x.indices, first.indices)
        for x in sparse[1:]
    )
    at_zero = [np.zeros((1, 1)) if hasattr(value, "indptr") else value for value in spread]
    if (
        not alike
        or any(np.ndim(value) == 2 and value.shape[1] > 1 for value in at_zero)
        or np.any(rule(*at_zero))
    ):
        return rule(*[value.toarray() if hasattr(value, "indptr") else value for value in spread])

    def entries(value: Any) -> Any:
        if hasattr(value, "indptr"):
            return value.data
        return (
            value
            if not np.ndim(value)
            else value[first.indices]
            if value.ndim == 1
            else value.repeat(np.diff(first.indptr))
        )

    return type(first)((rule(*map(entries, spread)), first.indices, first.indptr), first.shape)
