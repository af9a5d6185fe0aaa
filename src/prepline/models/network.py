"""Run an ONNX graph that may have come from anywhere."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from prepline.errors import PreplineError, quote, require

_DOMAINS = {"", "ai.onnx", "com.microsoft"}
# The first two load compiled code from a file, and the last need never end.
_REFUSED = {"EPContext", "Snpe", "Loop"}


def _require_self_contained(graph: bytes) -> None:
    onnx = require("onnx", "embed")
    errors = require("google.protobuf.message", "embed")
    try:
        model = onnx.load_model_from_string(graph)
    except errors.DecodeError as error:
        raise PreplineError("the model is not an ONNX graph.") from error
    domains = _DOMAINS | {function.domain for function in model.functions}
    # Every message is visited, since a tensor can also sit in an attribute, a subgraph or a function.
    pending = [model]
    while pending:
        part = pending.pop()
        if isinstance(part, onnx.TensorProto):
            if part.data_location != part.DEFAULT or part.external_data:
                raise PreplineError(
                    "the model keeps weights in other files, which are never read. Save it as one file."
                )
            continue
        if isinstance(part, onnx.NodeProto) and (part.domain not in domains or part.op_type in _REFUSED):
            raise PreplineError(f"the model uses the operator {quote(part.op_type)}, which is not allowed.")
        for field, value in part.ListFields():
            if field.message_type is not None:
                pending += [value] if isinstance(value, errors.Message) else value


class Network:
    """An ONNX Runtime session on one thread, which callers may share and a forked child may use.

    Attributes:
        inputs: Each input's shape, by name.
    """

    def __init__(self, graph: bytes) -> None:
        _require_self_contained(graph)
        runtime = require("onnxruntime", "embed")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        # The bytes must be read as what was checked, and never as the runtime's own format.
        options.add_session_config_entry("session.load_model_format", "ONNX")
        try:
            self._session = runtime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
            self._output = [self._session.get_outputs()[0].name]
        except Exception as error:  # Its errors share no base class.
            raise PreplineError(f"ONNX Runtime cannot load the model: {quote(error, 300)}.") from error
        self.inputs: dict[str, list[Any]] = {given.name: given.shape for given in self._session.get_inputs()}

    def __call__(self, feeds: dict[str, np.ndarray]) -> np.ndarray:
        """The first output."""
        try:
            out = np.asarray(self._session.run(self._output, feeds)[0], np.float32)
        except Exception as error:
            raise PreplineError(f"the model cannot run on its input: {quote(error, 300)}.") from error
        if not np.isfinite(out).all():
            raise PreplineError("the model gives values that are not finite.")
        return out

    def of_image(self, image: np.ndarray) -> np.ndarray:
        """The first output as a flat array, for an image of rows, columns and channels."""
        feed = np.ascontiguousarray(image.transpose(2, 0, 1)[None], np.float32)
        return self(dict.fromkeys(self.inputs, feed)).astype(np.float64).ravel()


# Every plan of a fit, and both runtimes, share one loaded graph.
network = lru_cache(maxsize=4)(Network)
