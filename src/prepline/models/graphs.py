"""Write small convolutional networks as ONNX graphs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from prepline.errors import require

# An operator, its constant inputs, and its attributes.
Layer = tuple[str, Sequence[np.ndarray], Mapping[str, Any]]
# The side of one tile, in pixels.
TILE = 16
_DIRECTIONS = ("e", "se", "s", "sw", "w", "nw", "n", "ne")
TILE_FILTERS = ("red", "green", "blue", *_DIRECTIONS)


def chain(shape: Sequence[int], layers: Sequence[Layer]) -> bytes:
    """The graph that passes one image of this shape, channels first, through the layers in turn."""
    onnx = require("onnx", "embed")
    make, nodes = onnx.helper, []
    constants: list[Any] = []
    for at, (operator, arrays, attributes) in enumerate(layers):
        names = [f"w{at}_{index}" for index in range(len(arrays))]
        constants += map(onnx.numpy_helper.from_array, (np.float32(array) for array in arrays), names)
        nodes.append(make.make_node(operator, [f"x{at}", *names], [f"x{at + 1}"], **attributes))
    first = make.make_tensor_value_info("x0", onnx.TensorProto.FLOAT, [1, *shape])
    last = make.make_tensor_value_info(f"x{len(layers)}", onnx.TensorProto.FLOAT, None)
    graph = make.make_graph(nodes, "image", [first], [last], constants)
    return make.make_model(graph, opset_imports=[make.make_opsetid("", 18)], ir_version=9).SerializeToString()


def tiles(grid: int, pool: str) -> bytes:
    """Colours and edges, pooled in each tile. The image has a border of one pixel around the tiles."""
    filters = np.zeros((len(TILE_FILTERS), 3, 3, 3))
    filters[range(3), range(3), 1, 1] = 1
    east = np.outer([1, 2, 1], [-1, 0, 1]) / 4
    luma = np.array([0.299, 0.587, 0.114])[:, None, None]
    for turn in range(len(_DIRECTIONS)):
        angle = turn * np.pi / 4
        filters[3 + turn] = luma * (np.cos(angle) * east + np.sin(angle) * east.T)
    window = {"kernel_shape": [TILE, TILE], "strides": [TILE, TILE]}
    pooling = "AveragePool" if pool == "mean" else "MaxPool"
    size = grid * TILE + 2
    return chain((3, size, size), [("Conv", [filters], {}), ("Relu", [], {}), (pooling, [], window)])
