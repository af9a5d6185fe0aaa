"""What a program that ends in a model says of that model. Its features are the prediction and the probabilities."""

from __future__ import annotations

from dataclasses import replace

import msgspec

from prepline.errors import PreplineError, quote
from prepline.program import ops
from prepline.program.expr import Expr
from prepline.program.graph import assign_step, rewrite
from prepline.program.kinds import FLOATS, NUMBER, Field
from prepline.program.program import CONTRACT, Check, Column, Program, StepRecord

PREDICTION = "prediction"
ADJUSTED_TARGET = (
    "These features were fitted with a transformed target, so a model of them does not predict in the target's own "
    "units. Export prep.with_model(model), or pass the predictions through the export of prep.target_inverse() "
    "(prepline export --target-inverse)."
)
Label = bool | int | float | str


class Predicts(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The fact `model` of a program.

    Attributes:
        classes: In the order of the probabilities. A regression has none.
        fallback: The prediction for a rejected row, if there is one.
    """

    name: str
    classes: tuple[Label, ...] = ()
    fallback: Label | None = None


def predicts(program: Program) -> Predicts | None:
    """What the program's model predicts; None if it has no model."""
    if "model" not in program.facts:
        return None
    try:
        model = msgspec.convert(program.facts["model"], Predicts)
    except msgspec.ValidationError as error:
        raise PreplineError(f"its model is malformed ({error})") from error
    exprs = [column.expr for column in program.features]
    is_text = bool(exprs) and exprs[0].op == "text_element" and exprs[0].attrs["values"] == model.classes
    labels = [label for label in (*model.classes, model.fallback) if label is not None]
    if (
        len(exprs) not in (1, 1 + len(model.classes))
        or any(x.width for x in exprs)
        or any(isinstance(label, str) != is_text for label in labels)
        or any(x.kind not in FLOATS for x in exprs[is_text:])
    ):
        raise PreplineError("its model does not fit its outputs")
    return model


def fallbacks(program: Program) -> list[float | str | None]:
    """Each feature's value in a rejected row. A fallback that is one of the classes has probability 1."""
    model = predicts(program)
    if model is None or model.fallback is None:
        return [None] * program.width
    shares = [
        float(label == model.fallback) if model.fallback in model.classes else None for label in model.classes
    ]
    return [model.fallback if isinstance(model.fallback, str) else float(model.fallback), *shares][
        : program.width
    ]


def in_target_units(program: Program, prediction: Expr) -> Expr:
    """A prediction of the adjusted target, with the target's steps undone."""
    if (inverse := program.target_inverse) is None:
        return prediction
    return rewrite([inverse], lambda node, _: prediction if node.op == "input" else None)[inverse]


def finite(step: int, column: str, value: Expr, result: Expr, reason: str) -> Check:
    """The check that rejects the rows for which `result` is infinite or missing."""
    assign_step([when := ops.is_invalid(result) | ops.is_missing(result)], step)
    return Check(step, column, value, when, reason)


def inverse_program(program: Program) -> Program:
    """The program from a column `prediction` of the adjusted target to one in the target's own units."""
    if program.target_inverse is None:
        raise PreplineError("No step transforms the target, so predictions are in its own units already.")
    x, step = ops.read(Field(PREDICTION, NUMBER)), len(program.steps)
    result, reason = in_target_units(program, x), f"has no value in the units of {quote(program.target)}"
    check = finite(step, PREDICTION, x, result, reason)
    assign_step([when := check.when & ~ops.is_missing(x)], step)
    return Program(
        (Column(PREDICTION, result),),
        (Check(CONTRACT, PREDICTION, x, ops.is_invalid(x), ""), replace(check, when=when)),
        (*(StepRecord(record.label) for record in program.steps), StepRecord("The target's inverse")),
        program.ids,
        facts={"columns": [PREDICTION], "rows": program.facts["rows"], "dropped": []},
    )
