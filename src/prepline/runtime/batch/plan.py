"""Compute expressions for a batch.

Text, and whatever depends on one text column alone, is computed for the whole batch on its distinct
values. The arithmetic that remains runs in cache-sized blocks of rows, on the thread pool.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Hashable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from prepline.algorithms.coded import Coded, concatenate
from prepline.program import Expr
from prepline.program.expr import PRIMITIVES
from prepline.program.graph import building, walk
from prepline.program.kinds import FLOATS
from prepline.runtime.batch.distinct import Whole, involves_text
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.kernel import Kernel, Route, Sink, Target
from prepline.runtime.batch.lanes import compact
from prepline.runtime.rules.registry import IN_PLACE
from prepline.threads import WORKERS, run_all

# Values in one operation: enough to dwarf the cost of the call, and few enough to stay in cache.
BLOCK = 1 << 17
# Beyond this many rows, sparing a copy or a pass is worth a few more calls.
LONG = 1 << 14
# A block of rows keeps at least this many, and otherwise shrinks until its widest node fills this many BLOCKs.
_LEAST_ROWS, _WIDE_BLOCKS = 256, 8
# Below this many values in all, handing work to threads costs more than it saves.
_THREADED = 1 << 22


class Plan:
    """How to compute some expressions. It holds no rows, and threads may share it.

    Args:
        roots: The expressions.
        tags: Roots with different tags never reach the sink together.
        route: Given a tag and the positions of roots that arrive together, what to tell the sink.
        coded: Roots that the sink takes as `Coded`, and in long stretches, if they were computed so.
        known: Nodes whose columns the batch already holds.
    """

    def __init__(
        self,
        roots: Sequence[Expr],
        tags: Sequence[Hashable] | None = None,
        route: Route = lambda _, positions: positions,
        coded: Container[Expr] = (),
        known: Container[Expr] = (),
    ) -> None:
        self.roots, self._tags, self._route, self._coded = roots, tags or [None] * len(roots), route, coded
        self._known = known
        self._order = walk(roots, known.__contains__ if known else None, adjusting=True)
        self._whole: dict[Expr, Whole | None] = {}
        self._chains: dict[Expr | None, list[Expr]] = defaultdict(list)
        self._widest = 1
        basis: dict[Expr, Expr | None] = {}
        for node in self._order:
            if node.width > self._widest and not node.sparse:
                self._widest = node.width
            if node in known:
                self._whole[node] = None
            elif node.op == "const" or (node.op == "input" and node.kind in FLOATS):
                continue
            elif basis or not _is_plain(node):
                self._place(node, basis)
        self._inner: dict[tuple[int, ...], Plan] = {}
        self._kernels: dict[int, Kernel] = {}

    @cached_property
    def _inputs(self) -> list[str]:
        return list(
            {node.attrs["field"].name for node in self._order if node.op == "input" and node.kind in FLOATS}
        )

    @property
    def size(self) -> int:
        """How many nodes it has."""
        return len(self._order)

    def _place(self, node: Expr, basis: dict[Expr, Expr | None]) -> None:
        """Decide whether a node is computed for the whole batch, and on the distinct values of which other."""
        bases = {basis.get(arg) for arg in node.uses if arg.op != "const"}
        shared = next(iter(bases)) if len(bases) == 1 else None
        coded = shared is not None or involves_text(node)
        if coded or not bases or PRIMITIVES[node.op].costly:
            base = basis[node] = (node if shared is None else shared) if coded else None
            self._whole[node] = Whole(node) if node.args else None
            self._chains[base if base is not None and self._is_free(base) else None].append(node)

    def _is_free(self, node: Expr) -> bool:
        """Whether a node waits for no other, so that its chain can run beside the rest."""
        return all(
            arg in self._known or arg.op == "const" or (arg.op == "input" and arg.kind in FLOATS)
            for arg in node.uses
        )

    def prepare(self, batch: Batch) -> None:
        """Compute the whole-batch nodes. Those of one text column do not wait for any other."""
        chains = [chain for base, chain in self._chains.items() if base is not None]
        if chains:
            run_all(
                lambda chain: self._run_chain(chain, batch), chains, batch.height * len(chains) > 2 * BLOCK
            )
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

    def run(self, batch: Batch, sink: Sink, target: Target = lambda *_: None) -> None:
        """Give every root's value to `sink`, from several threads, in blocks of rows that start at multiples of 8."""
        self.prepare(batch)
        height, floats = batch.height, batch.frame.floats
        shares = WORKERS if height * len(self._order) > _THREADED else 1
        most = _WIDE_BLOCKS * BLOCK // self._widest
        if floats and floats.array.strides[0] > floats.array.strides[1]:
            most = min(most, BLOCK // 16)  # Each row's memory is then fetched once, for many lanes.
        size = min(BLOCK, max(_LEAST_ROWS, most), max(1, -(-height // shares)))
        # As many lanes as fill a block, rounded down to a power of 4 so that few kernels are built.
        kernel = self._kernel(4 ** (((BLOCK // size).bit_length() - 1) // 2))
        if shares > 1 and not floats:
            # Fetching a column may copy it, which each thread would otherwise do for itself.
            present = [name for name in self._inputs if name in batch.frame.places]
            run_all(batch.frame.column, present, height > BLOCK)
        # Each thread has its own stretch of rows, so that two seldom fault in the same page of the output.
        ends = [*dict.fromkeys((height * at // shares) & ~7 for at in range(shares)), height]
        # Rounding the ends down can add 7 rows to a stretch. The blocks allow for that, to leave none over.
        stretches = [range(start, end, (size + 15) & ~7) for start, end in pairwise(ends)]
        run_all(lambda rows: kernel.run(batch, rows, sink, target), stretches)

    def _kernel(self, lanes: int) -> Kernel:
        if lanes not in self._kernels:
            with building(len(self.roots)):
                self._kernels[lanes] = Kernel(
                    self.roots, self._tags, self._route, self._coded, self._whole, self._order, lanes
                )
        return self._kernels[lanes]

    def columns(self, batch: Batch) -> list[Any]:
        """Each root's whole column: floats, a block, or `Coded` for what was computed on distinct values."""
        self.prepare(batch)
        results = {root: batch.values.get(root) for root in self.roots}
        for root in results:
            if root.op == "const" and root.kind not in FLOATS:
                results[root] = Coded(np.zeros(batch.height, np.uint8), [root.value])
            elif root.op == "input" and results[root] is None and batch.height > LONG:
                results[root] = batch.source(root)
        wanted = tuple(root for root, value in results.items() if value is None)
        if wanted:
            plan = self if len(wanted) == len(self.roots) else self._plan_for(wanted)
            results.update(zip(wanted, plan._gather(batch), strict=True))
        return [results[root] for root in self.roots]

    def _plan_for(self, roots: tuple[Expr, ...]) -> Plan:
        key = tuple(map(id, roots))
        if key not in self._inner:
            self._inner[key] = Plan(roots, known=self._known)
        return self._inner[key]

    def _gather(self, batch: Batch) -> list[Any]:
        scalars = np.empty((len(self.roots), batch.height))
        blocks: dict[int, dict[int, Any]] = {at: {} for at, root in enumerate(self.roots) if root.width}

        def lanes_of(positions: list[int]) -> Any:
            return compact(positions) if len(positions) > 1 else positions[0]

        def sink(positions: list[int], rows: slice, value: Any) -> None:
            if positions[0] in blocks:
                blocks[positions[0]][rows.start] = value
            else:
                scalars[lanes_of(positions), rows] = value

        def target(positions: list[int], rows: slice) -> np.ndarray | None:
            lanes = lanes_of(positions)
            return None if isinstance(lanes, list) else scalars[lanes, rows]

        self.run(batch, sink, target)
        return [
            concatenate([blocks[at][start] for start in sorted(blocks[at])]) if at in blocks else scalars[at]
            for at in range(len(self.roots))
        ]


def _is_plain(node: Expr) -> bool:
    """Whether a node is common arithmetic on a column. Before any text, that needs no closer look."""
    return (node.op in IN_PLACE or node.op == "is_invalid") and node.args[0].op != "const"
