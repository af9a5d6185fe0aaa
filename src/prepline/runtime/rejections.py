"""Find the rows that checks reject, and say why."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from prepline.program import DATE, NUMBER, Check, Expr, Program
from prepline.program.coded import Coded, as_list, gather
from prepline.program.domain import sufficient
from prepline.program.kinds import FLOATS, level_text
from prepline.program.primitives.logic import surely
from prepline.program.program import CONTRACT
from prepline.runtime.batch import Batch
from prepline.runtime.contract import MAX_BITS, fault
from prepline.runtime.plan import Plan
from prepline.tables.columns import is_missing

SCHEMA = {"row": pl.Int64, "step": pl.String, "column": pl.String, "value": pl.String, "reason": pl.String}


def mark(failed: np.ndarray, rows: slice, condition: Any) -> None:
    """Mark the rows where any of these conditions is true. A missing one is not."""
    holds = np.asarray(condition)
    if holds.dtype != bool:
        holds = holds == 1
    if holds.any():
        failed[rows] |= holds.any(axis=0) if holds.ndim == 2 else holds


class Screen:
    """Some conditions, of which any rejects a row."""

    def __init__(self, conditions: Sequence[Expr]) -> None:
        conditions = sufficient(list(conditions))
        # A test of a text input is answered on its distinct values, which are nearly always all sound.
        self._textual = Plan([when for when in conditions if _tests_text(when)])
        self.numeric = [_surely(when) for when in conditions if not _tests_text(when)]

    def start(self, batch: Batch) -> np.ndarray:
        """The rows that the conditions on text reject. The caller computes `numeric`, and marks the rest."""
        failed = np.zeros(batch.height, bool)
        self._textual.prepare(batch)
        for root in self._textual.roots:
            if (value := batch.values[root]).levels.any():
                mark(failed, slice(None), value.expand())
        return failed

    def failed(self, batch: Batch) -> np.ndarray:
        """Whether each row is rejected."""
        failed = self.start(batch)
        tested = [_tested_number(when) for when in self.numeric]
        plain = batch.plain([name for name in tested if name is not None])
        if doubtful := [when for when, name in zip(self.numeric, tested, strict=True) if name not in plain]:
            Plan(doubtful, known=batch.kept).run(batch, lambda _, rows, value: mark(failed, rows, value))
        return failed


def _surely(when: Expr) -> Expr:
    """A comparison of numbers that is false where it would be missing, which a check cannot tell apart."""
    if when.op not in ("less", "at_most", "equal") or when.args[0].kind not in FLOATS:
        return when
    return surely[when.op](*when.args)


def _tested_number(when: Expr) -> str | None:
    """The name of the input, if this is the contract's check on a number."""
    if when.op == "is_invalid" and (x := when.args[0]).op == "input" and x.kind == NUMBER:
        return x.attrs["field"].name
    return None


def _tests_text(when: Expr) -> bool:
    return when.op == "is_invalid" and when.args[0].op == "input" and when.args[0].kind == "category"


def first_failures(checks: Sequence[Check], rejected: Batch) -> np.ndarray:
    """For each of these rejected rows, the position of the first check that it fails."""
    first = np.full(rejected.height, len(checks) - 1)

    def sink(positions: list[int], rows: slice, value: Any) -> None:
        found = np.where(np.atleast_2d(value) == 1, np.array(positions)[:, None], len(checks)).min(axis=0)
        first[rows] = np.minimum(first[rows], found)

    Plan([check.when for check in checks]).run(rejected, sink)
    return first


def explain(program: Program, checks: Sequence[Check], rejected: Batch, rows: np.ndarray) -> pl.DataFrame:
    """The table of reasons for these rejected rows, which are numbered `rows`."""
    parts = [pl.DataFrame(schema=SCHEMA)]
    first = first_failures(checks, rejected) if len(rows) else rows
    for position in np.unique(first).tolist():
        check, at = checks[position], np.flatnonzero(first == position)
        if check.step == CONTRACT:
            values = as_list(gather(rejected.frame.column(check.column), at))
        else:
            column = Plan([check.value]).columns(rejected.take(at))[0]
            values = column.to_list() if isinstance(column, Coded) else column.tolist()
        shown, reasons = zip(*(verdict(check, value) for value in values), strict=True)
        labels = {"step": program.label(check.step), "column": check.column}
        parts.append(pl.DataFrame({"row": rows[at], **labels, "value": shown, "reason": reasons}, SCHEMA))
    return pl.concat(parts).sort("row")


def verdict(check: Check, value: Any) -> tuple[str | None, str]:
    """The value as text, and the reason. For the contract, `value` is as the user gave it."""
    reason = fault(check.value.attrs["field"], value) if check.step == CONTRACT else check.reason
    if is_missing(value):
        return None, reason
    if check.step != CONTRACT and check.value.kind == DATE and abs(value) < 2**62:
        value = np.datetime_as_string(np.datetime64(int(value), "us"), unit="auto")
    elif isinstance(value, bytes):
        value = f"{len(value):,} bytes"
    elif isinstance(value, int) and value.bit_length() > MAX_BITS:
        value = f"a number of {value.bit_length():,} bits"
    return level_text(value)[:1000].encode(errors="replace").decode(), reason
