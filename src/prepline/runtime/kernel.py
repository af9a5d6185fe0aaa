"""The arithmetic of a plan as a list of NumPy operations, run on one block of rows after another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Sequence
from typing import Any, NamedTuple

from prepline.program import NUMBER, Expr
from prepline.program.coded import Coded
from prepline.program.graph import walk
from prepline.runtime.batch import Batch
from prepline.runtime.lanes import Fetch, Place, fetcher, group
from prepline.runtime.rulebook import COLUMN_RULES, IN_PLACE

# Given a tag and the positions of the roots that arrive together, what to tell the sink.
Route = Callable[[Any, list[int]], Any]
# Receives what the route gave, some rows, and the roots' values for them.
Sink = Callable[[Any, slice, Any], None]
_Operation = Callable[[Batch, slice, list[Any]], Any]


class _Instruction(NamedTuple):
    """Compute one group, hand the roots in it to the sink, and let go of the groups that are now spent."""

    compute: _Operation
    outlets: list[tuple[Any, Fetch]]
    spent: list[int]


class Kernel:
    """The operations for groups of at most `lanes` nodes. The batch already holds the nodes in `whole`."""

    def __init__(
        self,
        roots: Sequence[Expr],
        tags: Sequence[Hashable],
        route: Route,
        coded: Container[Expr],
        whole: Container[Expr],
        lanes: int,
    ) -> None:
        direct = {at for at, root in enumerate(roots) if root in whole and root in coded}
        self._direct = [(route(tags[at], [at]), roots[at]) for at in sorted(direct)]
        rest = [at for at in range(len(roots)) if at not in direct]
        order = walk([roots[at] for at in rest], whole.__contains__ if whole else None, adjusting=True)
        groups, places = group(order, whole, lanes)
        last_use = list(range(len(groups)))
        for index, nodes in enumerate(groups):
            for arg in () if nodes[0] in whole else nodes[0].uses:
                if arg.op != "const":
                    last_use[places[arg][0]] = index
        # A cross-fitted node is its argument's array under another name, so that must never be written over.
        aliased = {
            places.get(nodes[0].args[0], (None,))[0] for nodes in groups if nodes[0].op == "cross_fitted"
        }
        self._instructions = []
        for index, nodes in enumerate(groups):
            source = _reusable(nodes, whole, groups, places)
            reuses = source is not None and last_use[source] == index and source not in aliased
            self._instructions.append(_Instruction(_operation(nodes, whole, groups, places, reuses), [], []))
        self._instructions.append(_Instruction(lambda *_: None, [], []))  # For the roots that are constants.

        outlets: dict[tuple[int, Hashable, int | None], list[int]] = defaultdict(list)
        for at in rest:
            root = roots[at]
            alone = root.op == "const" or root.width
            outlets[
                places[root][0] if root in places else len(groups), tags[at], at if alone else None
            ].append(at)
        for (index, tag, _), positions in outlets.items():
            fetch = fetcher([roots[at] for at in positions], groups, places)
            self._instructions[index].outlets.append((route(tag, positions), fetch))

        for index, last in enumerate(last_use):
            self._instructions[last].spent.append(index)

    def run(self, batch: Batch, stretch: range, sink: Sink) -> None:
        """Compute a stretch of rows, whose step is the size of a block."""
        # In one go, each page of the output is filled while it is still in cache from being zeroed.
        rows = slice(stretch.start, stretch.stop)
        for where, node in self._direct:
            sink(where, rows, batch.values[node][rows])
        for start in stretch or [0]:
            rows = slice(start, min(start + stretch.step, stretch.stop))
            values: list[Any] = []
            for compute, outlets, spent in self._instructions:
                values.append(compute(batch, rows, values))
                for where, fetch in outlets:
                    sink(where, rows, fetch(values))
                for index in spent:
                    values[index] = None


def _reusable(
    nodes: list[Expr], whole: Container[Expr], groups: list[list[Expr]], places: dict[Expr, Place]
) -> int | None:
    """The group of these nodes' first arguments, if its array is our own and could take their results."""
    if nodes[0].op not in IN_PLACE or nodes[0] in whole:
        return None
    first = nodes[0].args[0]
    if first in whole or not (first.op in IN_PLACE or (first.op == "fill" and first.kind == NUMBER)):
        return None
    source = groups[places[first][0]]
    alike = len(source) == len(nodes) and all(n.args[0] is arg for n, arg in zip(nodes, source, strict=True))
    return places[first][0] if alike else None


def _operation(
    nodes: list[Expr],
    whole: Container[Expr],
    groups: list[list[Expr]],
    places: dict[Expr, Place],
    reuses: bool,
) -> _Operation:
    node = nodes[0]
    if node in whole:
        return lambda batch, rows, _: _rows(batch.values[node], rows)
    if not node.args:
        fields = [each.attrs["field"] for each in nodes]
        if len(nodes) > 1:
            return lambda batch, rows, _: batch.lanes(fields, rows)
        return lambda batch, rows, _: batch.numbers(fields[0], rows)
    rule = COLUMN_RULES[node.op](node)
    fetches = [fetcher(args, groups, places) for args in zip(*(each.uses for each in nodes), strict=True)]
    if reuses:
        return lambda _, __, values: rule(*[fetch(values) for fetch in fetches], out=fetches[0](values))
    return lambda _, __, values: rule(*[fetch(values) for fetch in fetches])


def _rows(value: Any, rows: slice) -> Any:
    return value[rows].expand() if isinstance(value, Coded) else value[rows]
