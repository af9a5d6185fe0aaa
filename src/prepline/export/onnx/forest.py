"""Decision trees as ONNX's `TreeEnsemble`, the only form of it that adds doubles."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from onnx import TensorProto, numpy_helper

from prepline.algorithms.forest import LEAF, Forest
from prepline.export.onnx.graph import Graph
from prepline.program import Expr

# The version of `ai.onnx.ml` that has it.
TREES_OPSET = 5


def trees(g: Graph, node: Expr, args: Sequence[str], place: Callable[[Graph, str, list[float]], str]) -> str:
    """The sum of the trees. `place` gives a number's place among some keys, from 1; or 0."""
    forest: Forest = node.attrs["forest"]
    columns, thresholds = forest.columns.clip(0), forest.thresholds.copy()
    inputs = {x: at for at, x in enumerate(dict.fromkeys(args))}
    columns = np.array([inputs[x] for x in args])[columns]
    # Each set of categories becomes a column, which is positive for its members.
    for at, members in forest.members.items():
        x = args[forest.columns.item(at)]
        found = g("Cast", place(g, x, np.unique(members).tolist()), to=TensorProto.DOUBLE)
        columns[at], thresholds[at] = inputs.setdefault(g("Where", g("IsNaN", x), x, found), len(inputs)), 0
    # The operator numbers splits and leaves apart. A tree of one leaf needs a split that leads there both ways.
    is_leaf, roots = forest.columns == LEAF, forest.roots[:-1]
    splits = np.union1d(forest.splits, roots)
    numbers = np.where(is_leaf, forest.before[:-1], splits.searchsorted(np.arange(len(is_leaf))))
    left, right = forest.children[splits].T
    total = g(
        "TreeEnsemble",
        g("Concat", *map(g.column, inputs), axis=1),
        domain="ai.onnx.ml",
        n_targets=1,
        tree_roots=splits.searchsorted(roots).tolist(),
        nodes_featureids=columns[splits].tolist(),
        nodes_splits=numpy_helper.from_array(thresholds[splits]),
        nodes_modes=numpy_helper.from_array(np.zeros(len(splits), np.uint8)),  # True is "at most".
        nodes_missing_value_tracks_true=(1 - forest.missing_right[splits]).tolist(),
        nodes_truenodeids=numbers[left].tolist(),
        nodes_trueleafs=is_leaf[left].astype(int).tolist(),
        nodes_falsenodeids=numbers[right].tolist(),
        nodes_falseleafs=is_leaf[right].astype(int).tolist(),
        leaf_targetids=[0] * len(forest.values),
        leaf_weights=numpy_helper.from_array(np.ascontiguousarray(node.attrs["leaves"])),
    )
    return g("Squeeze", total, g.constant([1], np.int64))
