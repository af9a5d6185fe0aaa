"""Find the rows that checks reject, and say why."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from prepline.algorithms.coded import Coded, as_list, gather
from prepline.algorithms.factorize import factorize_numbers
from prepline.algorithms.values import level_text
from prepline.program import CATEGORY, DATE, NUMBER, Check, Expr, Program
from prepline.program.domain import sufficient
from prepline.program.kinds import FLOATS
from prepline.program.primitives.logic import surely
from prepline.program.program import CONTRACT
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.plan import Plan
from prepline.runtime.contract.values import MAX_BITS, fault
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
        textual: list[Expr] = []
        self.numeric: list[Expr] = []
        for when in sufficient(conditions):
            # A test of a text input is answered on its distinct values, which are nearly always all sound.
            if when.op == "is_invalid" and (x := when.args[0]).op == "input" and x.kind == CATEGORY:
                textual.append(when)
            else:
                self.numeric.append(_surely(when) if when.op in surely else when)
        self._textual = Plan(textual)

    def start(self, batch: Batch) -> np.ndarray:
        """The rows that the conditions on text reject. The caller computes `numeric`, and marks the rest."""
        failed = np.zeros(batch.height, bool)
        self._textual.prepare(batch)
        for root in self._textual.roots:
            if (value := batch.values[root]).levels.any():
                mark(failed, slice(None), value.expand())
        return failed


def rejected(conditions: Sequence[Expr], batch: Batch) -> np.ndarray:
    """Whether any of the conditions holds in each row, for when no features are wanted."""
    tested = list(map(_tested_number, conditions))
    plain = batch.plain([name for name in tested if name is not None])
    if not (doubtful := [when for when, name in zip(conditions, tested, strict=True) if name not in plain]):
        return np.zeros(batch.height, bool)
    screen = Screen(doubtful)
    failed = screen.start(batch)
    if screen.numeric:
        Plan(screen.numeric, known=batch.kept).run(batch, lambda _, rows, value: mark(failed, rows, value))
    return failed


def _surely(when: Expr) -> Expr:
    """A comparison of numbers that is false where it would be missing, which a check cannot tell apart."""
    return surely[when.op](*when.args) if when.args[0].kind in FLOATS else when


def _tested_number(when: Expr) -> str | None:
    """The name of the input, if this is the contract's check on a number."""
    if when.op == "is_invalid" and (x := when.args[0]).op == "input" and x.kind == NUMBER:
        return x.attrs["field"].name
    return None


def first_failures(checks: Sequence[Check], refused: Batch) -> np.ndarray:
    """For each of these rejected rows, the position of the first check that it fails."""
    first = np.full(refused.height, len(checks) - 1)

    def sink(positions: list[int], rows: slice, value: Any) -> None:
        found = np.where(np.atleast_2d(value) == 1, np.array(positions)[:, None], len(checks)).min(axis=0)
        first[rows] = np.minimum(first[rows], found)

    Plan([check.when for check in checks]).run(refused, sink)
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
