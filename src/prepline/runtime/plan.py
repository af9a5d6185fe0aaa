"""Compute expressions for a batch.

Text, and whatever depends on one text column alone, is computed for the whole batch on its distinct
values. The arithmetic that remains runs in cache-sized blocks of rows, on the thread pool.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from prepline.program import Expr
from prepline.program.coded import Coded, concatenate
from prepline.program.expr import PRIMITIVES
from prepline.program.graph import walk
from prepline.program.kinds import FLOATS
from prepline.runtime.batch import Batch
from prepline.runtime.distinct import Whole, involves_text
from prepline.runtime.lanes import fetcher, group
from prepline.runtime.rulebook import COLUMN_RULES
from prepline.threads import WORKERS, run_all

# Values in one operation: enough to dwarf the cost of the call, and few enough to stay in cache.
BLOCK = 1 << 16
# Below this many values in all, handing work to threads costs more than it saves.
_THREADED = 1 << 18

# Receives one result for a block of rows: `where` is what `route` made of the roots that it stands for.
Sink = Callable[[Any, slice, Any], None]
_Instruction = tuple[
    Callable[[Batch, slice, list[Any]], Any], list[tuple[Any, Callable[..., Any]]], list[int]
]


class Plan:
    """How to compute some expressions. It holds no data, and threads may share it.

    Args:
        roots: The expressions.
        tags: Roots with different tags never reach the sink together.
        route: Given a tag and the positions of roots that arrive together, what to tell the sink.
    """

    def __init__(
        self,
        roots: Sequence[Expr],
        tags: Sequence[Hashable] | None = None,
        route: Callable[[Any, list[int]], Any] = lambda _, positions: positions,
    ) -> None:
        self.roots, self._tags, self._route = roots, tags or [None] * len(roots), route
        self._order = walk(roots)
        self._whole: dict[Expr, Whole | None] = {}
        self._chains: dict[Expr | None, list[Expr]] = defaultdict(list)
        basis: dict[Expr, Expr | None] = {}
        for node in self._order:
            if node.op == "const" or (node.op == "input" and node.kind in FLOATS):
                continue
            bases = {basis.get(arg) for arg in node.args if arg.op != "const"}
            shared = next(iter(bases)) if len(bases) == 1 else None
            if shared is not None or not bases or PRIMITIVES[node.op].costly or involves_text(node):
                coded = shared is not None or involves_text(node)
                base = basis[node] = (node if shared is None else shared) if coded else None
                self._whole[node] = Whole(node) if node.args else None
                self._chains[base if base is not None and not base.args else None].append(node)
        self._inner: dict[tuple[int, ...], Plan] = {}
        self._compiled: dict[int, list[_Instruction]] = {}
        self._widest = max([1, *(node.width for node in self._order if node.width and not node.sparse)])

    def prepare(self, batch: Batch) -> None:
        """Compute the whole-batch nodes. Those of one text column do not wait for any other."""
        chains = [chain for base, chain in self._chains.items() if base is not None]
        run_all(lambda chain: self._run_chain(chain, batch), chains, batch.height * len(chains) > BLOCK)
        if None in self._chains:
            run_all(lambda chain: self._run_chain(chain, batch), [self._chains[None]])

    def _run_chain(self, chain: list[Expr], batch: Batch) -> None:
        values = batch.values
        for node in chain:
            if node in values:
                continue
            whole = self._whole[node]
            if whole is None:
                values[node] = batch.source(node)
            elif all(arg in self._whole for arg in whole.varying):
                values[node] = whole([values[arg] for arg in whole.varying], batch.height)
            else:
                values[node] = whole(self._plan_for(tuple(whole.varying)).columns(batch), batch.height)

    def run(self, batch: Batch, sink: Sink) -> None:
        """Give every root's value to `sink`, a block of rows at a time and from several threads."""
        self.prepare(batch)
        height = batch.height
        threaded = height * len(self._order) > _THREADED * 4
        size = min(BLOCK, max(256, 64 * BLOCK // self._widest), -(-height // WORKERS) if threaded else height)
        lanes = 4 ** ((BLOCK // max(size, 1)).bit_length() // 2)
        if lanes not in self._compiled:
            self._compiled[lanes] = self._compile(lanes)
        instructions = self._compiled[lanes]

        def run_block(start: int) -> None:
            rows = slice(start, min(start + size, height))
            values: list[Any] = []
            for compute, outlets, spent in instructions:
                values.append(compute(batch, rows, values))
                for where, fetch in outlets:
                    sink(where, rows, fetch(values))
                for index in spent:
                    values[index] = None

        run_all(run_block, range(0, max(height, 1), max(size, 1)), threaded)

    def columns(self, batch: Batch) -> list[Any]:
        """Each root's whole column: floats, a block, or `Coded` for what was computed on distinct values."""
        self.prepare(batch)
        results = {root: batch.values.get(root) for root in self.roots}
        for root in results:
            if root.op == "const" and root.kind not in FLOATS:
                results[root] = Coded(np.zeros(batch.height, np.uint8), [root.value])
            elif root.op == "input" and results[root] is None and batch.height > BLOCK // 4:
                results[root] = batch.source(root)
        wanted = tuple(root for root, value in results.items() if value is None)
        if wanted:
            plan = self if len(wanted) == len(self.roots) else self._plan_for(wanted)
            results.update(zip(wanted, plan._gather(batch), strict=True))
        return [results[root] for root in self.roots]

    def _plan_for(self, roots: tuple[Expr, ...]) -> Plan:
        key = tuple(map(id, roots))
        if key not in self._inner:
            self._inner[key] = Plan(roots)
        return self._inner[key]

    def _gather(self, batch: Batch) -> list[Any]:
        scalars = np.empty((len(self.roots), batch.height))
        blocks: dict[int, dict[int, Any]] = {at: {} for at, root in enumerate(self.roots) if root.width}

        def sink(positions: list[int], rows: slice, value: Any) -> None:
            if positions[0] in blocks:
                blocks[positions[0]][rows.start] = value
            else:
                scalars[positions if len(positions) > 1 else positions[0], rows] = value

        self.run(batch, sink)
        return [
            concatenate([blocks[at][start] for start in sorted(blocks[at])]) if at in blocks else scalars[at]
            for at in range(len(self.roots))
        ]

    def _compile(self, lanes: int) -> list[_Instruction]:
        order = walk(self.roots, stop=self._whole.__contains__) if self._whole else self._order
        groups, places = group(order, self._whole, lanes)
        outlets: dict[tuple[int, Hashable], list[int]] = defaultdict(list)
        for at, (root, tag) in enumerate(zip(self.roots, self._tags, strict=True)):
            alone = root.op == "const" or root.width
            outlets[places[root][0] if root in places else len(groups), (tag, at if alone else None)].append(
                at
            )
        last_use = list(range(len(groups)))
        instructions: list[_Instruction] = []
        for index, nodes in enumerate(groups):
            if nodes[0] not in self._whole:
                for arg in nodes[0].args:
                    if arg.op != "const":
                        last_use[places[arg][0]] = index
            instructions.append((self._operation(nodes, groups, places), [], []))
        instructions.append((lambda *_: None, [], []))
        for (index, (tag, _)), positions in outlets.items():  # type: ignore[misc]
            fetch = fetcher([self.roots[at] for at in positions], groups, places)
            instructions[index][1].append((self._route(tag, positions), fetch))
        for index, last in enumerate(last_use):
            instructions[last][2].append(index)
        return instructions

    def _operation(
        self, nodes: list[Expr], groups: list[list[Expr]], places: dict[Expr, Any]
    ) -> Callable[[Batch, slice, list[Any]], Any]:
        node = nodes[0]
        if node in self._whole:
            return lambda batch, rows, _: _rows(batch.values[node], rows)
        if not node.args:
            fields = [each.attrs["field"] for each in nodes]
            if len(nodes) > 1:
                return lambda batch, rows, _: batch.lanes(fields, rows)
            return lambda batch, rows, _: batch.numbers(fields[0], rows)
        rule = COLUMN_RULES[node.op](node)
        fetches = [fetcher(args, groups, places) for args in zip(*(n.args for n in nodes), strict=True)]
        return lambda _, __, values: rule(*[fetch(values) for fetch in fetches])


def _rows(value: Any, rows: slice) -> Any:
    return value[rows].expand() if isinstance(value, Coded) else value[rows]
