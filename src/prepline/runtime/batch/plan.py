"""Compute expressions for a batch.

Text, and whatever depends on one text column alone, is computed for the whole batch on its distinct
values. The arithmetic that remains runs on chunks of rows that fit in cache, on the thread pool.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from prepline.algorithms.coded import Coded, concatenate
from prepline.algorithms.native import kernel
from prepline.program import Expr
from prepline.program.domain import sufficient
from prepline.program.graph import dictionary_sources, walk
from prepline.program.kinds import FLOATS
from prepline.runtime.batch.chunk import Chunk, Target
from prepline.runtime.batch.distinct import WholeRule, involves_text
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.instructions import Instruction, Schedule, checking, computing, writing
from prepline.runtime.batch.loops import fused
from prepline.runtime.reasons import too_large_for_float32
from prepline.threads import WORKERS, run_all

# Values in one operation: enough to dwarf the cost of the call, and few enough to stay in cache.
BLOCK = 1 << 17


class Plan:
    """How to compute some expressions. It holds no rows, and threads may share it.

    Args:
        roots: The expressions.
        conditions: Any one of these rejects a row.
        known: Nodes whose columns the batch already holds.
    """

    def __init__(
        self, roots: Sequence[Expr], conditions: Sequence[Expr] = (), known: Container[Expr] = ()
    ) -> None:
        self.roots, self._conditions, self._known = roots, sufficient(conditions), known
        sources = [root.args[0] if root.op == "indicators" else root for root in roots]
        order = walk([*sources, *self._conditions], known.__contains__ if known else None, adjusting=True)
        self.size = len(order)
        self._widest = max([node.width for node in order if not node.sparse], default=0) or 1
        self._fetched = list({x.attrs["field"].name for x in order if x.op == "input" and x.kind in FLOATS})
        # The nodes that are computed for the whole batch, in chains that do not wait for one another.
        self._whole: dict[Expr, WholeRule | None] = {node: None for node in order if node in known}
        self._chains: dict[Expr | None, list[Expr]] = defaultdict(list)
        order = [node for node in order if not _is_constant(node) and node not in known]
        categories = dictionary_sources(order, involves_text)
        for node in order:
            if (
                node in categories
                or node.primitive.costly
                or not (_is_read(node) or node.lanewise or _varies(node))
            ):
                self._whole[node] = WholeRule(node) if node.args else None
                source = categories.get(node)
                free = source is not None and all(
                    x in known or x.op == "const" or _is_read(x) for x in source.uses
                )
                self._chains[source if free else None].append(node)
        self._inner: dict[tuple[int, ...], Plan] = {}
        self._schedules: dict[tuple[bool, bool], Schedule] = {}

    def prepare(self, batch: Batch) -> None:
        """Compute the whole-batch nodes."""
        chains = [chain for source, chain in self._chains.items() if source is not None]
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
            rule = self._whole[node]
            if rule is None:
                values[node] = batch.source(node)
            elif all(map(self._whole.__contains__, rule.varying)):
                values[node] = rule([values[arg] for arg in rule.varying], batch.height)
            else:
                values[node] = rule(self._plan_for(tuple(rule.varying)).columns(batch), batch.height)

    def run(self, batch: Batch, targets: Sequence[Target] = ()) -> np.ndarray:
        """Store each root's values in its target. Returns whether each row is rejected."""
        self.prepare(batch)
        height, schedule = batch.height, self._schedule(batch)
        failed, too_large = np.zeros((2, (height + 7) // 8), np.uint8)

        width = 16 if batch.frame.is_sparse else self._widest
        size = _chunk_rows(width)

        def run_stretch(ends: tuple[int, int]) -> None:
            for start in range(*ends, size) or [0]:
                stop = min(start + size, ends[1])
                bits = slice(start // 8, (stop + 7) // 8)
                schedule.run(Chunk(batch, slice(start, stop), targets, failed[bits], too_large[bits]))

        shares = WORKERS if height * self.size * self._widest > 32 * BLOCK else 1
        if shares > 1 and not batch.frame.floats:
            # Fetching a column may copy it, which each thread would otherwise do for itself.
            run_all(batch.frame.column, [name for name in self._fetched if name in batch.frame.places])
        # Each thread has its own stretch of rows, so that two seldom fault in the same page of the output.
        ends = [*dict.fromkeys((height * at // shares) & ~7 for at in range(shares)), height]
        run_all(run_stretch, list(pairwise(ends)))
        rejected = np.unpackbits(failed, count=height, bitorder="little").view(bool)
        for when in self._conditions:
            # A condition on distinct values nearly always holds for none of them.
            if when in self._whole and np.count_nonzero(_levels(value := batch.values[when]) == 1):
                rejected |= (value.expand() if isinstance(value, Coded) else value) == 1
        if too_large.any() and (np.unpackbits(too_large, count=height, bitorder="little") > rejected).any():
            raise too_large_for_float32()
        return rejected

    def _schedule(self, batch: Batch) -> Schedule:
        """Columns and dense blocks each run in loops if they have many values."""
        cells = 0 if batch.frame.is_sparse or self._widest == 1 else batch.height * self._widest
        sizes = batch.height >= kernel.BY_COLUMN, cells >= max(kernel.BY_COLUMN, 1)
        if sizes not in self._schedules:
            self._schedules[sizes] = Schedule(self._instructions(*sizes))
        return self._schedules[sizes]

    def _instructions(self, long: bool, wide: bool) -> list[Instruction]:
        def looped(node: Expr) -> bool:
            return wide and node.lanewise if node.width else long

        whole = self._whole
        conditions = dict.fromkeys(when for when in self._conditions if when not in whole)
        ends = [(writing(root, place, whole), root, place) for place, root in enumerate(self.roots)]
        ends += [(checking(when), when, -1) for when in conditions]
        first: list[Instruction] = []
        readers: dict[Expr, list[Instruction]] = defaultdict(list)
        places: dict[Expr, list[int]] = defaultdict(list)
        for instruction, node, place in ends:
            if not instruction.reads or _is_constant(instruction.reads[0]):
                first.append(instruction)
            elif not looped(node):
                readers[instruction.reads[0]].append(instruction)
            elif place >= 0:
                places[node].append(place)
        read = [node for instruction, _, place in ends if place >= 0 for node in instruction.reads]
        order = _checks_first(read, list(conditions), whole)
        if long or wide:
            return first + fused(order, whole, looped, places, set(filter(looped, conditions)), readers)
        return first + [each for node in order for each in (computing(node, whole), *readers.get(node, ()))]

    def columns(self, batch: Batch) -> list[Any]:
        """Each root's whole column: floats, a block, or `Coded` for what was computed on distinct values."""
        self.prepare(batch)
        results = {root: batch.values.get(root) for root in self.roots}
        for root in results:
            if root.op == "const" and root.kind not in FLOATS:
                results[root] = Coded(np.zeros(batch.height, np.uint8), [root.value])
            elif root.op == "input" and results[root] is None:
                results[root] = batch.source(root)
            elif root.op == "input_block":
                results[root] = batch.block(root.attrs["names"], slice(0, batch.height))
        wanted = tuple(root for root, value in results.items() if value is None)
        if wanted:
            outs = [_column_for(root, batch) for root in wanted]
            (self if len(wanted) == len(self.roots) else self._plan_for(wanted)).run(
                batch, list(map(Target, outs))
            )
            for root, out in zip(wanted, outs, strict=True):
                results[root] = concatenate([out[at] for at in sorted(out)]) if type(out) is dict else out.T
        return [results[root] for root in self.roots]

    def chunks(self, batch: Batch) -> Iterator[np.ndarray]:
        """The values of its one root, a number, a chunk at a time. No whole column is made, so they stay in cache."""
        self.prepare(batch)
        (root,), whole = self.roots, self._whole
        schedule = Schedule(fused(_checks_first([root], [], whole), whole, _is_column, {}, (), {root: []}))
        unused = np.empty((size := _chunk_rows(1)) // 8, np.uint8)
        for start in range(0, batch.height, size):
            chunk = Chunk(batch, slice(start, min(start + size, batch.height)), (), unused, unused)
            yield np.ascontiguousarray(schedule.run(chunk)[root], np.float64)

    def _plan_for(self, roots: tuple[Expr, ...]) -> Plan:
        key = tuple(map(id, roots))
        if key not in self._inner:
            self._inner[key] = Plan(roots, known=self._known)
        return self._inner[key]


def _chunk_rows(width: int) -> int:
    """A multiple of 8. Single columns run in fused loops, which leave few intermediate values to keep in cache."""
    return (4 * BLOCK if width == 1 else max(BLOCK // 512, 2 * BLOCK // width)) + 7 & ~7


def _column_for(root: Expr, batch: Batch) -> Any:
    """Where a whole column goes. A block that may be sparse is collected chunk by chunk."""
    if not root.width:
        return np.empty(batch.height)
    return np.empty((root.width, batch.height)) if root.lanewise and not batch.frame.is_sparse else {}


def _is_column(node: Expr) -> bool:
    return not node.width


def _is_read(node: Expr) -> bool:
    """Whether a node is an input that is read a chunk at a time."""
    return node.op == "input" and node.kind in FLOATS


def _is_constant(node: Expr) -> bool:
    return node.op == "const" or node.fixed is not None


def _varies(node: Expr) -> bool:
    return any(arg.op != "const" for arg in node.uses)


def _levels(value: Any) -> np.ndarray:
    return value.levels if isinstance(value, Coded) else value


def _checks_first(roots: list[Expr], conditions: list[Expr], whole: Container[Expr]) -> list[Expr]:
    """The nodes to compute, arguments first. A check comes as soon as it can, while its values are still in cache."""
    places = {node: at for at, node in enumerate(walk(roots, whole.__contains__, adjusting=True))}
    for node in walk(conditions, lambda node: node in places or node in whole, adjusting=True):
        if node not in places:
            waits = [] if node in whole else [places[arg] for arg in node.uses if not _is_constant(arg)]
            places[node] = max(waits, default=len(places))
    return sorted((node for node in places if not _is_constant(node)), key=places.__getitem__)
