"""Translate a program to ONNX."""

from __future__ import annotations

from typing import TYPE_CHECKING

from prepline.errors import require
from prepline.program import Program

if TYPE_CHECKING:
    from onnx import ModelProto


def to_onnx(program: Program) -> ModelProto:
    """A model from one vector for each input column to a `features` matrix and a `rejected` flag.

    Numbers, booleans and dates come in as doubles with NaN for missing, and categories as strings with
    empty text for missing. Features that are still text leave in a third output, `categories`.

    Examples:
        >>> import onnxruntime
        >>> prep = pp.Recipe([pp.Standardize()]).fit({"age": [20, 40]})
        >>> session = onnxruntime.InferenceSession(to_onnx(prep.program).SerializeToString())
        >>> session.run(None, {"age": np.array([50.0])})
        [array([[2.]]), array([False])]
    """
    require("onnx", "onnx")
    from prepline.export.onnx.compiler import compile_model

    return compile_model(program)
