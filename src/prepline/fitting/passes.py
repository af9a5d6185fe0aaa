"""What one pass does with one piece of the training rows, wherever that piece is."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from prepline.algorithms.coded import Coded
from prepline.fitting.keys import TrainingBatch
from prepline.program import NUMBER, Check, Expr
from prepline.program.kinds import FLOATS
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.plan import BLOCK, Plan
from prepline.runtime.batch.rejections import first_failures, rejected
from prepline.summaries import Summary
from prepline.summaries.base import scan_together
from prepline.threads import run_all

# Columns that took this many nodes each are kept for the next pass, so that a long recipe takes linear time.
_KEPT_AFTER = 12


def survivors(batch: TrainingBatch, checks: Sequence[Check]) -> tuple[TrainingBatch, list[int]]:
    """The rows that pass the checks, and how many each check was the first to drop."""
    failed = rejected([check.when for check in checks], batch)
    if not failed.any():
        return batch, [0] * len(checks)
    first = first_failures(checks, batch.take(np.flatnonzero(failed)))
    return batch.take(np.flatnonzero(~failed)), np.bincount(first, minlength=len(checks)).tolist()


def repeated(batch: TrainingBatch, times: Expr) -> TrainingBatch:
    """Each row as many times as an expression says."""
    counts = whole_columns([times], batch)[0]
    rows = np.flatnonzero(counts >= 1)
    repeats = np.fmax.reduce(counts, initial=0) >= 2
    return batch.copies(np.repeat(rows, counts.take(rows).astype(np.intp)) if repeats else rows)


def whole_columns(exprs: Sequence[Expr], batch: Batch) -> list[Any]:
    """Columns in the forms that summaries scan."""
    if all(expr.op == "input" and expr.kind in FLOATS for expr in exprs):
        return list(map(batch.source, exprs))
    columns = Plan(exprs, known=batch.kept).columns(batch)
    return [_scannable(expr, value) for expr, value in zip(exprs, columns, strict=True)]


def _scannable(expr: Expr, value: Any) -> Any:
    if expr.kind not in FLOATS:
        return value
    value = value.expand() if isinstance(value, Coded) else value
    return value if expr.width else np.asarray(value, np.float64)


def scan(summaries: Sequence[Summary], batch: Batch, then: Callable[[Summary], object]) -> bool:
    """Scan a piece into distinct summaries, on the thread pool. False if a column held an infinity.

    Args:
        then: Is given each summary as soon as it has scanned, while its columns are still in cache.
    """
    uses = Counter([expr for summary in summaries for expr in summary.exprs])
    if derived := [expr for expr in uses if expr.op != "input" or expr.kind not in FLOATS]:
        plan = Plan(derived, known=batch.kept)
        plan.prepare(batch)
    keeps = bool(derived) and plan.size > _KEPT_AFTER * len(derived)
    kept: dict[Expr, np.ndarray] = {}
    shared = [expr for expr, count in uses.items() if count > 1]
    ready = dict(zip(shared, whole_columns(shared, batch), strict=True)) if shared else {}
    if any(_has_infinity(x, column) for x, column in ready.items()):
        return False
    by_class: dict[type[Summary], list[Summary]] = defaultdict(list)
    for summary in summaries:
        by_class[type(summary)].append(summary)
    size = max(1, BLOCK // max(batch.height, 1))
    bundles = [alike[at : at + size] for alike in by_class.values() for at in range(0, len(alike), size)]

    def run_in_chunks(summary: Summary) -> bool:
        (x,) = summary.exprs
        for values in Plan([x], known=batch.kept).chunks(batch):
            if _has_infinity(x, values):
                return False
            summary.scan(values)
        then(summary)
        return True

    def run(bundle: list[Summary]) -> bool:
        exprs = bundle[0].exprs
        alone = len(exprs) == 1 and exprs[0].op != "const" and exprs[0] not in ready
        if batch.height > BLOCK and bundle[0].accumulates and alone and not keeps:
            return run_in_chunks(bundle[0])
        own = [expr for summary in bundle for expr in summary.exprs if expr not in ready]
        columns = {**ready, **dict(zip(own, whole_columns(own, batch), strict=True))}
        if any(_has_infinity(x, columns[x]) for x in own):
            return False
        if keeps:
            kept.update({x: columns[x] for x in own if x.kind == NUMBER and x.args and not x.width})
        scan_together(bundle, [[columns[expr] for expr in summary.exprs] for summary in bundle])
        for summary in bundle:
            then(summary)
        return True

    finite = all(run_all(run, bundles, parallel=batch.height * len(summaries) > BLOCK))
    if kept:
        batch.keep(kept)
    return finite


def _has_infinity(expr: Expr, column: Any) -> bool:
    """An input has none, even when filled: its contract has been checked."""
    if not expr.args or (expr.op == "fill" and not any(arg.args for arg in expr.args)):
        return False
    return expr.kind == NUMBER and bool(
        np.isinf(column if isinstance(column, np.ndarray) else column.data).any()
    )
