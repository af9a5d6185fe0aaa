"""SQL has no blocks, so each column of one becomes an expression."""

from __future__ import annotations

import numpy as np

from prepline.export.lookups import lookup
from prepline.export.lowering import Rewrite
from prepline.program import Expr, constant, ops
from prepline.program.primitives.blocks import shrunk


def _code(block: Expr) -> Expr:
    return ops.fill(ops.floor(block.args[0]), -1)


def _indicators(node: Expr) -> Expr:
    code = _code(node)
    return ops.stack(*(code == index for index in range(node.width)))


def _matmul(node: Expr) -> Expr | None:
    block, weights = node.args[0], node.attrs["weights"]
    if block.op == "indicators":
        code, used = _code(block), np.flatnonzero(weights.any(axis=1))
        return ops.stack(*(lookup(code, map(float, used), row, 0.0) for row in weights[used].T.tolist()))
    if block.op != "stack":
        return None
    # A weight of zero still passes a missing value on.
    small, gain = shrunk(weights)
    rows = small.T.tolist()
    terms = ([x * w for x, w in zip(block.args, row, strict=True) if w or x.nullable] for row in rows)
    return ops.stack(*(ops.total(row or [constant(0.0)]) * gain for row in terms))


def _block_is_invalid(node: Expr) -> Expr | None:
    block = node.args[0]
    if block.op == "stack":
        return ops.combine(ops.either, map(ops.is_invalid, block.args))
    return constant(False) if block.op == "indicators" else None


def _pick(node: Expr) -> Expr | None:
    return ops.pick(*node.args, **node.attrs) if node.args[0].op in ("stack", "indicators") else None


REWRITES: dict[str, Rewrite] = {"matmul": _matmul, "pick": _pick, "block_is_invalid": _block_is_invalid}
# A later pass, so that those above see a block of indicators whole and need not read all its columns.
SPREAD: dict[str, Rewrite] = {"indicators": _indicators}
