"""The arithmetic of a plan as a list of NumPy operations, run on one block of rows after another."""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from prepline.algorithms.coded import Coded
from prepline.program import NUMBER, Expr
from prepline.program.graph import walk
from prepline.runtime.batch.inputs import Batch, plain_names
from prepline.runtime.batch.lanes import Fetch, Place, fetcher, group
from prepline.runtime.rules.registry import COLUMN_RULES, IN_PLACE

# Given a tag and the positions of the roots that arrive together, what to tell the sink.
Route = Callable[[Any, list[int]], Any]
# Receives what the route gave, some rows, and the roots' values for them.
Sink = Callable[[Any, slice, Any], None]
# Given what the route gave and some rows, the float64 array that the sink would copy their values to, if any.
Target = Callable[[Any, slice], Any]
# From the batch, some rows, the groups' values so far, and an array for the result or None.
_Operation = Callable[[Batch, slice, list[Any], Any], Any]


@dataclass(slots=True)
class _Instruction:
    """Compute one group, hand the roots in it to the sink, and let go of the groups that are now spent.

    Attributes:
        over: The group whose array takes the result, if any.
        into: The route of the outlet in whose target the result is computed, if any.
    """

    compute: _Operation
    outlets: list[tuple[Any, Fetch]]
    spent: list[int]
    over: int | None = None
    into: Any = None


class Kernel:
    """The operations for groups of at most `lanes` nodes. The batch already holds the nodes in `whole`.

    Args:
        order: All the nodes under the roots, arguments first.
    """

    def __init__(
        self,
        roots: Sequence[Expr],
        tags: Sequence[Hashable],
        route: Route,
        coded: Container[Expr],
        whole: Container[Expr],
        order: list[Expr],
        lanes: int,
    ) -> None:
        direct = {at for at, root in enumerate(roots) if root in coded and root in whole}
        self._direct = [(route(tags[at], [at]), roots[at]) for at in sorted(direct)]
        rest = [at for at in range(len(roots)) if at not in direct]
        if whole:
            order = walk([roots[at] for at in rest], whole.__contains__, adjusting=True)
        groups, places = group(order, whole, lanes)
        self._instructions = [
            _Instruction(_operation(nodes, whole, groups, places), [], []) for nodes in groups
        ]
        self._instructions.append(_Instruction(lambda *_: None, [], []))  # For the roots that are constants.

        outlets: dict[tuple[int, Hashable, int | None], list[int]] = defaultdict(list)
        for at in rest:
            root = roots[at]
            if root.op == "const":
                outlets[len(groups), tags[at], at].append(at)
            else:
                outlets[places[root][0], tags[at], at if root.width else None].append(at)
        for (index, tag, _), positions in outlets.items():
            nodes, where = [roots[at] for at in positions], route(tag, positions)
            self._instructions[index].outlets.append((where, fetcher(nodes, groups, places)))
            if _writes(nodes[0], whole) and _same(nodes, groups[index]):
                self._instructions[index].into = where
        self._share_arrays(whole, groups, places)

    def _share_arrays(
        self, whole: Container[Expr], groups: list[list[Expr]], places: dict[Expr, Place]
    ) -> None:
        """Let a chain of operations work in one array: if it ends in a root, the very one that the sink fills."""
        instructions, last_use = self._instructions, list(range(len(groups)))
        for index, nodes in enumerate(groups):
            for arg in () if nodes[0] in whole else nodes[0].uses:
                if arg.op != "const":
                    last_use[places[arg][0]] = index
        for index, last in enumerate(last_use):
            instructions[last].spent.append(index)
        # A cross-fitted node is its argument's array under another name, so that must never be written over.
        kept = {places.get(nodes[0].args[0], (None,))[0] for nodes in groups if nodes[0].op == "cross_fitted"}
        kept.update(index for index, instruction in enumerate(instructions) if instruction.into is not None)
        for index, nodes in reversed(list(enumerate(groups))):
            if not _writes(nodes[0], whole) or not _writes(first := nodes[0].args[0], whole):
                continue
            source, own = places[first][0], instructions[index]
            if (
                last_use[source] == index
                and source not in kept
                and _same([n.args[0] for n in nodes], groups[source])
            ):
                own.over, instructions[source].into, own.into = source, own.into, None

    def run(self, batch: Batch, stretch: range, sink: Sink, target: Target) -> None:
        """Compute a stretch of rows, whose step is the size of a block."""
        # In one go, each page of the output is filled while it is still in cache from being zeroed.
        rows = slice(stretch.start, stretch.stop)
        for where, node in self._direct:
            sink(where, rows, batch.values[node][rows])
        for start in stretch or [0]:
            rows = slice(start, min(start + stretch.step, stretch.stop))
            values: list[Any] = []
            for step in self._instructions:
                if step.over is not None:
                    out = values[step.over]
                else:
                    out = None if step.into is None else target(step.into, rows)
                values.append(step.compute(batch, rows, values, out))
                for where, fetch in step.outlets:
                    sink(where, rows, fetch(values))
                for index in step.spent:
                    values[index] = None


def _writes(node: Expr, whole: Container[Expr]) -> bool:
    """Whether a node's rule makes a float64 array of its own, or fills the one that it is given."""
    return (node.op in IN_PLACE or (node.op == "fill" and node.kind == NUMBER)) and node not in whole


def _same(nodes: list[Expr], others: list[Expr]) -> bool:
    return len(nodes) == len(others) and all(map(operator.is_, nodes, others))


def _operation(
    nodes: list[Expr], whole: Container[Expr], groups: list[list[Expr]], places: dict[Expr, Place]
) -> _Operation:
    node = nodes[0]
    if node in whole:
        return lambda batch, rows, *_: _rows(batch.values[node], rows)
    if not node.args:
        fields = [each.attrs["field"] for each in nodes]
        if len(nodes) == 1:
            return lambda batch, rows, *_: batch.numbers(fields[0], rows)
        plain = plain_names(fields)
        return lambda batch, rows, *_: batch.lanes(fields, plain, rows)
    rule = COLUMN_RULES[node.op](node)
    fetches = [fetcher(args, groups, places) for args in zip(*[each.uses for each in nodes], strict=True)]
    if _writes(node, whole):
        return lambda _, __, values, out: rule(*[fetch(values) for fetch in fetches], out=out)
    return lambda _, __, values, ___: rule(*[fetch(values) for fetch in fetches])


def _rows(value: Any, rows: slice) -> Any:
    return value[rows].expand() if isinstance(value, Coded) else value[rows]
