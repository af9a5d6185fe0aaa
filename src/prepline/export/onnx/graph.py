"""An ONNX graph as it is being written. A value is the name of a tensor."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

# An operand is a tensor's name, or a constant double.
Operand = str | float


class Graph:
    """Nodes and constants, each made once.

    Args:
        inputs: Vectors of one length.
    """

    def __init__(self, inputs: Sequence[ValueInfoProto]) -> None:
        self._inputs = inputs
        self._stem = "prepline/"
        while any(value.name.startswith(self._stem) for value in inputs):
            self._stem += "_"
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._made: dict[Any, str] = {}
        self._conditions: dict[str, str] = {}
        self.rows = self("Shape", inputs[0].name)

    def __call__(self, op: str, *operands: Operand, **attrs: Any) -> str:
        """The result of an operator."""
        names = [x if isinstance(x, str) else self.constant(float(x)) for x in operands]
        key = op, *names, repr(attrs)
        if key not in self._made:
            name = self._made[key] = f"{self._stem}{len(self._made)}"
            self._nodes.append(helper.make_node(op, names, [name], name, **attrs))
        return self._made[key]

    def constant(self, values: Any, dtype: Any = np.float64) -> str:
        """A tensor of constants. Texts have the type `object`."""
        array = np.asarray(values, dtype)
        key = array.shape, array.dtype, tuple(array.flat) if dtype is object else array.tobytes()
        if key not in self._made:
            self._made[key] = f"{self._stem}{len(self._made)}"
            self._constants.append(numpy_helper.from_array(array, self._made[key]))
        return self._made[key]

    def missing(self, textual: bool) -> str:
        """A missing text or number."""
        return self.constant("", object) if textual else self.constant(math.nan)

    def is_missing(self, x: str, textual: bool) -> str:
        """Whether a text or number is missing, as booleans."""
        return self("Equal", x, self.missing(True)) if textual else self("IsNaN", x)

    def number(self, condition: str) -> str:
        """Booleans as 0 and 1."""
        number = self("Cast", condition, to=TensorProto.DOUBLE)
        self._conditions[number] = condition
        return number

    def truth(self, x: str) -> str:
        """Whether a number is 1, as booleans."""
        return self._conditions.get(x) or self("Equal", x, 1.0)

    def any(self, conditions: Iterable[str]) -> str:
        """Whether any of one or more conditions holds."""
        result, *others = conditions
        for other in others:
            result = self("Or", result, other)
        return result

    def column(self, x: str) -> str:
        """A vector or a constant as a matrix of one column."""
        return self("Unsqueeze", self("Expand", x, self.rows), self.constant([1], np.int64))

    def finish(self, outputs: Sequence[tuple[str, ValueInfoProto]]) -> GraphProto:
        """The graph that gives these values as these outputs, without what they do not need."""
        nodes = [
            helper.make_node("Identity", [x], [output.name], f"{self._stem}{output.name}")
            for x, output in outputs
        ]
        needed = {x for x, _ in outputs}
        for node in reversed(self._nodes):
            if node.output[0] in needed:
                needed.update(node.input)
                nodes.append(node)
        constants = [tensor for tensor in self._constants if tensor.name in needed]
        return helper.make_graph(
            nodes[::-1], "prepline", self._inputs, [info for _, info in outputs], constants
        )
