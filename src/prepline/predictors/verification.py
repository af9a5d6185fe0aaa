"""Hold the copy of a model to the model itself, on synthetic rows of features."""

from __future__ import annotations

import warnings

import numpy as np

from prepline.errors import PreplineError
from prepline.predictors.features import Features
from prepline.predictors.model import Model
from prepline.program import Column
from prepline.program.primitives.blocks import input_block
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.outputs import Outputs
from prepline.tables.frame import as_frame

# How many rows are tried, and the most values that they may hold together.
_ROWS, _VALUES = 1000, 2**23
# Rounding to float32 after each of thousands of trees stays below the second.
_TOLERANCE, _FLOAT32_TOLERANCE = 1e-9, 1e-4


def verify(model: Model, width: int) -> None:
    """Refuse a copy whose predictions, classes or probabilities differ from the library's."""
    rng = np.random.default_rng(0)
    rows = model.scores.probes(max(8, min(_ROWS, _VALUES // width)), width, rng)
    if model.takes_missing:
        rows[1::4][rng.random(rows[1::4].shape) < 0.3] = np.nan
    frame = as_frame(rows)
    scores = model.scores.of(Features([Column("", input_block(names=frame.names))], range(width)))
    outputs = model.outputs(scores)
    found = Outputs([Column("", x) for x in outputs + scores], []).matrix(Batch(frame), np.float64)[0]
    # The rows have no names, and lie far from the training rows, of which libraries warn.
    with warnings.catch_warnings(action="ignore"):
        predictions, probabilities = model.answer(rows)
    if np.size(predictions) != len(rows):
        raise PreplineError("it predicts several targets at once")
    tolerance = _FLOAT32_TOLERANCE if model.float32 else _TOLERANCE
    if model.classes is None:
        return _require_close("predicts", found[:, 0], np.ravel(predictions), tolerance)
    if probabilities is not None:
        _require_close("gives the probability", found[:, 1 : len(outputs)], probabilities, tolerance)
    # Rounding may decide between two classes whose scores all but tie.
    ranked = np.sort(found[:, len(outputs) :], axis=1)
    clear = np.abs(ranked[:, -1] - (ranked[:, -2] if len(scores) > 1 else 0)) > tolerance
    places = (np.ravel(predictions)[:, None] == np.asarray(model.classes)).argmax(axis=1)
    return _require_close("chooses class number", found[clear, 0], places[clear], 0)


def _require_close(deed: str, found: np.ndarray, expected: np.ndarray, tolerance: float) -> None:
    if found.shape != expected.shape:
        raise PreplineError("its predictions have an unexpected shape")
    finite = np.abs(expected[np.isfinite(expected)])
    floor = tolerance * (1.0 if expected.ndim == 2 else np.median(finite) if finite.size else 0.0)
    # A prediction too large for float32 is infinite in the library alone.
    wrong = ~np.isclose(found, expected, tolerance, floor) & ~(np.isinf(expected) & (np.abs(found) > 1e38))
    if wrong.any():
        raise PreplineError(
            f"on a synthetic row it {deed} {expected[wrong][0]:.10g}, and its copy {found[wrong][0]:.10g}. "
            "It has an option or a method of its own that is not supported"
        )
