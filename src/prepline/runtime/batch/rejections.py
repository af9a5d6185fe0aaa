"""Find the rows that checks reject, and say why."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from prepline.algorithms.coded import Coded, as_list, gather
from prepline.algorithms.factorize import factorize_numbers
from prepline.program import NUMBER, Check, Expr, Program
from prepline.program.program import CONTRACT
from prepline.runtime.batch.chunk import Target
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.plan import BLOCK, Plan
from prepline.runtime.reasons import verdict

SCHEMA = {"row": pl.Int64, "step": pl.String, "column": pl.String, "value": pl.String, "reason": pl.String}


def rejected(conditions: Sequence[Expr], batch: Batch) -> np.ndarray:
    """Whether any of the conditions holds in each row, for when no features are wanted."""
    tested = list(map(_tested_numbers, conditions))
    if batch.frame.floats:  # Its blocks are tested sooner as they lie than column by column.
        tested = [names if len(names) == 1 else () for names in tested]
    plain = batch.plain([name for names in tested for name in names])
    doubtful = [
        when
        for when, names in zip(conditions, tested, strict=True)
        if not (names and plain.issuperset(names))
    ]
    return Plan([], doubtful, batch.kept).run(batch) if doubtful else np.zeros(batch.height, bool)


def _tested_numbers(when: Expr) -> Sequence[str]:
    """The names of the inputs, if this is the contract's check on numbers."""
    if when.op != "is_invalid" or (x := when.args[0]).kind != NUMBER:
        return ()
    return [x.attrs["field"].name] if x.op == "input" else x.attrs["names"] if x.op == "input_block" else ()


def first_failures(checks: Sequence[Check], refused: Batch) -> np.ndarray:
    """For each of these rejected rows, the position of the first check that it fails."""
    first, size = np.full(refused.height, len(checks) - 1), max(1, 64 * BLOCK // max(refused.height, 1))
    for start in reversed(range(0, len(checks), size)):
        conditions = [check.when for check in checks[start : start + size]]
        holds = [
            np.empty((when.width, refused.height)) if when.width else np.empty(refused.height)
            for when in conditions
        ]
        Plan(conditions).run(refused, list(map(Target, holds)))
        by_check = np.array([(own == 1).any(axis=0) if own.ndim == 2 else own == 1 for own in holds])
        first = np.where(by_check.any(axis=0), start + by_check.argmax(axis=0), first)
    return first


def explain(program: Program, checks: Sequence[Check], refused: Batch, rows: np.ndarray) -> pl.DataFrame:
    """The table of reasons for these rejected rows, which are numbered `rows`."""
    parts = [pl.DataFrame(schema=SCHEMA)]
    first = first_failures(checks, refused) if len(rows) else rows
    for position in np.unique(first).tolist():
        check, at = checks[position], np.flatnonzero(first == position)
        if check.step == CONTRACT:
            values = Coded(np.arange(len(at)), gather(refused.frame.column(check.column), at))
        else:
            values = Plan([check.value]).columns(refused.take(at))[0]
            values = values if isinstance(values, Coded) else factorize_numbers(values)
        used, codes = np.unique(values.codes, return_inverse=True)
        verdicts = [verdict(check, value) for value in as_list(gather(values.levels, used))]
        shown, reasons = (pl.Series(texts, dtype=pl.String)[codes] for texts in zip(*verdicts, strict=True))
        labels = {"step": program.label(check.step), "column": check.column}
        parts.append(pl.DataFrame({"row": rows[at], **labels, "value": shown, "reason": reasons}, SCHEMA))
    return pl.concat(parts).sort("row")
