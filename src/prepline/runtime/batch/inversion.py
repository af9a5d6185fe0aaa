"""Run a program's side expressions: the way back to the inputs, and the target both ways."""

from __future__ import annotations

from typing import Any

import numpy as np

from prepline.algorithms.coded import Coded, as_list
from prepline.errors import PreplineError, Rejected, quote
from prepline.program import Check, Expr, Program, ops
from prepline.program.graph import fields, walk
from prepline.program.kinds import FLOATS
from prepline.program.program import CONTRACT
from prepline.runtime.batch.applier import Applier
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.plan import Plan
from prepline.tables.columns import from_sequence, to_series
from prepline.tables.frame import Frame, as_frame


def invert(program: Program, features: Any) -> Any:
    """The recoverable inputs, as the kind of table that came in."""
    if not program.inverse:
        raise PreplineError("No input can be recovered: each went through a step that has no inverse.")
    frame = as_frame(features)
    if isinstance(features, np.ndarray):
        if len(frame.names) != program.width:
            raise PreplineError(f"The matrix has {len(frame.names)} columns, and not {program.width}.")
        frame = Frame(program.names, frame.height, lambda at: features[:, at], features)
    inputs = [node for node in walk(column.expr for column in program.inverse) if node.op == "input"]
    checks = tuple(Check(CONTRACT, x.attrs["field"].name, x, ops.is_invalid(x), "") for x in inputs)
    applier = Applier(Program(program.inverse, checks))
    try:
        return applier.table(applier.batch(frame), "raise")[0]
    except Rejected as bad:
        raise PreplineError(
            f"Cannot invert row {bad.row}: feature {quote(bad.column)} {bad.reason} ({quote(bad.value)}). "
            "Mend the value, or make it missing."
        ) from None


def invert_target(program: Program, predictions: Any) -> np.ndarray:
    """Predictions in the target's own units, in the same shape."""
    values = np.array(predictions)
    if program.target_inverse is None:
        return values
    name = str(program.target)
    result = column_values(program.target_inverse, Batch(as_frame({name: values.ravel()})))
    lost = np.flatnonzero(~np.isfinite(result) & (values.ravel() == values.ravel()))
    if len(lost):
        raise PreplineError(
            f"Prediction {lost[0]} ({values.ravel()[lost[0]]}) has no value in the units of {quote(name)}. "
            "Clip the predictions to the range of the adjusted target first."
        )
    return result.reshape(values.shape)


def truth(program: Program, table: Any) -> np.ndarray:
    """The defined target of a table, or of a bare column."""
    name = program.target
    if name is None:
        raise PreplineError("This preprocessor has no target. Fit a Recipe(target=…).")
    is_column = getattr(table, "ndim", None) == 1 or hasattr(table, "dtype") or isinstance(table, list)
    frame = as_frame({name: from_sequence(table, name)} if is_column else table)
    needed = [name] if program.truth is None else [field.name for field in fields([program.truth])]
    if absent := [column for column in needed if column not in frame.places]:
        raise PreplineError(f"The table has no column {quote(absent[0])}, which the target is made from.")
    if program.truth is None:
        return to_series(frame.column(name)).to_numpy().copy()
    values = column_values(program.truth, Batch(frame))
    return np.where(np.isinf(values), np.nan, values) if program.truth.kind in FLOATS else values


def column_values(expr: Expr, batch: Batch) -> np.ndarray:
    """One expression as an array of floats or of Python objects."""
    value = Plan([expr]).columns(batch)[0]
    if expr.kind not in FLOATS:
        return np.array(as_list(value.levels), object)[value.codes]
    return np.asarray(value.expand() if isinstance(value, Coded) else value, np.float64)
