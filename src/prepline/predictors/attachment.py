"""Make the program that goes from a raw row to a model's prediction."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from prepline.algorithms.values import EXACT, level_text
from prepline.drift.measuring import with_monitored
from prepline.errors import PreplineError, counted, listed, quote
from prepline.predictors import libraries
from prepline.predictors.features import Features, matched
from prepline.predictors.model import Model, normalized, softmax
from prepline.predictors.priors import correct_probabilities
from prepline.predictors.trees import Ensemble
from prepline.predictors.verification import verify
from prepline.program import BOOLEAN, Check, Column, Expr, Program, StepRecord, ops
from prepline.program.graph import assign_step
from prepline.program.predictions import PREDICTION, Label, Predicts, finite, in_target_units, predicts
from prepline.program.primitives.categories import levels_of
from prepline.runtime.batch.inversion import invert_target
from prepline.runtime.reasons import require_numbers

# As `evaluation.calibration.Calibration`: a floor, a power, and an offset for each class.
Calibration = tuple[float, float, np.ndarray]


def attach(
    program: Program,
    fitted: Any,
    fallback: Any = None,
    classes: Sequence[Any] | None = None,
    correct: bool | Calibration = True,
    sparse: bool = False,
    rows: Any = None,
) -> Program:
    """A program with the same contract and checks, whose features are the prediction and the probabilities."""
    if predicts(program):
        raise PreplineError("This already ends in a model. Attach the new one to the preprocessor itself.")
    require_numbers(program.features)
    fitted = getattr(fitted, "best_estimator_", fitted)
    name, step = type(fitted).__name__, len(program.steps)
    try:
        features, model = _read(program, fitted, sparse)
        labels = _labels(program, model, classes)
        fallback = _fallback(fallback, labels)
    except PreplineError as error:
        raise PreplineError(f"Cannot attach {name}: {error}.") from error
    scores = model.scores.of(features)
    first, *probabilities = model.outputs(scores)
    checks = [] if model.takes_missing else _require_values(features, step)
    if labels:
        if probabilities and correct and "class_shift" in program.facts:
            probabilities = _corrected(
                program, probabilities, model.classes if classes is None else classes, correct
            )
        columns = [Column(PREDICTION, _label(first, labels))]
        columns += map(Column, (f"probability_{level_text(label)}" for label in labels), probabilities)
        if not isinstance(model.scores, Ensemble):
            checks += [finite(step, PREDICTION, x, x, "has a score too large for a number") for x in scores]
    else:
        columns = [Column(PREDICTION, in_target_units(program, first))]
        checks.append(
            finite(step, PREDICTION, first, columns[0].expr, "has no finite value in the target's units")
        )
    if taken := {column.name for column in columns}.intersection([*program.ids, program.target]):
        raise PreplineError(
            f"The column {listed(taken)} has the name of an output. Rename it, and fit again."
        )
    assign_step([*(column.expr for column in columns), *(check.when for check in checks)], step)
    scoring = replace(
        program,
        features=tuple(columns),
        checks=(*program.checks, *checks),
        steps=(*program.steps, StepRecord(f"{name} (the model)")),
        target_inverse=None,
        recover=tuple,
        facts={**program.facts, "model": msgspec.to_builtins(Predicts(name, labels, fallback))},
    )
    if rows is None:
        return scoring
    # Of two probabilities, one says all.
    watched = columns[1:] if len(columns) > 3 else columns[-1:]
    return with_monitored(scoring, {column.name: column.expr for column in watched}, rows)


def _read(program: Program, fitted: Any, sparse: bool) -> tuple[Features, Model]:
    width, names = libraries.columns_of(fitted)
    features = Features(program.features, matched(program.names, width, names))
    native = {c.name: own for c in program.features if (own := levels_of(c.expr))}
    levels = {
        at: native[name]
        for at, place in enumerate(features.places)
        if (name := program.names[place]) in native
    }
    model = libraries.read(fitted, levels, sparse)
    verify(model, width)
    if model.float32 and not sparse:
        _require_dense_training(model, features)
    return features, model


def _require_dense_training(model: Model, features: Features) -> None:
    """A split that sends both values of an indicator the same way was learned where its zeros were missing."""
    for part in model.scores.parts if isinstance(model.scores, Ensemble) else ():
        flags = [features[at].kind == BOOLEAN and not features[at].nullable for at, _ in part.arguments]
        columns, cuts, sizes = (part.arrays[key] for key in ("columns", "thresholds", "sizes"))
        if (np.array(flags, bool)[columns[columns >= 0]] & (sizes == 0) & ((cuts < 0) | (cuts >= 1))).any():
            raise PreplineError(
                "it takes zeros as missing, as after training on a sparse matrix. Give sparse=True"
            )


def _require_values(features: Features, step: int) -> list[Check]:
    """The checks that reject a row with a missing feature, as the model's library does."""
    checks = []
    for name, x, _ in features.columns:
        if x.nullable:
            value = ops.pick(ops.matmul(x, weights=np.zeros((x.width, 1))), index=0) if x.width else x
            checks.append(
                Check(step, name, value, ops.is_missing(value), "is missing, which the model does not take")
            )
    return sorted(checks, key=lambda check: check.column)


def _labels(program: Program, model: Model, given: Sequence[Any] | None) -> tuple[Label, ...]:
    if model.classes is None:
        if given is not None:
            raise PreplineError("it is not a classifier, so it takes no classes")
        return ()
    labels = tuple(map(_plain, invert_target(program, model.classes) if given is None else given))
    if len(set(labels)) != len(model.classes) or len(labels) != len(model.classes):
        raise PreplineError(
            f"it needs {counted(len(model.classes), 'distinct label')}, and has {listed(labels)}"
        )
    if len(set(map(type, labels))) > 1 or not all(map(_is_label, labels)):
        raise PreplineError("its classes must be all texts, all booleans, or all numbers that float64 holds")
    return labels


def _fallback(given: Any, labels: Sequence[Label]) -> Label | None:
    if (value := _plain(given)) is None:
        return None
    kind = type(labels[0]) if labels else float
    if not _is_label(value) or isinstance(value, str) != (kind is str) or kind(value) != value:
        raise PreplineError(
            f"the fallback must be one value of the predictions' own type, and is {quote(given)}"
        )
    return kind(value)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _is_label(value: Any) -> bool:
    if isinstance(value, int):
        return abs(value) <= EXACT
    return bool(value) if isinstance(value, str) else isinstance(value, float) and math.isfinite(value)


def _label(place: Expr, labels: Sequence[Label]) -> Expr:
    if isinstance(labels[0], str):
        return ops.text_element(place, values=labels)
    label = ops.element(place, values=labels)
    return label == 1 if isinstance(labels[0], bool) else label


def _corrected(
    program: Program, probabilities: list[Expr], classes: Any, how: bool | Calibration
) -> list[Expr]:
    """The probabilities at the true class shares, as `correct_probabilities` or a calibration gives them."""
    weights = correct_probabilities(program, [np.full(len(classes), 1 / len(classes))], classes)[0].tolist()
    if not isinstance(how, tuple):
        return normalized([p * weight for p, weight in zip(probabilities, weights, strict=True)])
    floor, power, offsets = how
    logs = [ops.log((p + floor) * weight) for p, weight in zip(probabilities, weights, strict=True)]
    return softmax([x * power + offset for x, offset in zip(logs, offsets.tolist(), strict=True)])
