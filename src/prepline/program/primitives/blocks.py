"""Blocks: many columns in one node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from prepline.program.expr import Expr, Primitive, floats
from prepline.program.kinds import BOOLEAN, NUMBER
from prepline.program.primitives.logic import fill


def _without_block(args: Sequence[Expr], attrs: Mapping[str, Any]) -> Expr | None:
    block, index = args[0], attrs["index"]
    if block.op == "indicators":
        return fill(block.args[0], -1) == index
    return block.args[index] if block.op == "stack" else None


# One in the column that the code names. Any other code, or a missing one, gives all zeros.
indicators = Primitive(
    "indicators",
    (NUMBER,),
    BOOLEAN,
    {"width": int},
    missing="never",
    width=lambda _, attrs: attrs["width"],
    sparse=True,
)
stack = Primitive(
    "stack",
    (NUMBER,),
    NUMBER,
    missing=lambda args: any(arg.nullable for arg in args),
    variadic=True,
    width=lambda args, _: len(args),
)
pick = Primitive(
    "pick",
    ("block",),
    lambda args, _: args[0].kind,
    {"index": int},
    missing=lambda args: args[0].nullable,
    valid=lambda args, attrs: 0 <= attrs["index"] < args[0].width,
    simplify=_without_block,
)
# The block times a matrix with a row for each of its columns. One missing value makes all missing.
matmul = Primitive(
    "matmul",
    ("block",),
    NUMBER,
    {"weights": floats},
    missing=lambda args: args[0].nullable,
    width=lambda _, attrs: attrs["weights"].shape[1],
    valid=lambda args, attrs: attrs["weights"].ndim == 2 and len(attrs["weights"]) == args[0].width,
    overflows=True,
)
block_is_invalid = Primitive("block_is_invalid", ("block",), BOOLEAN, missing="never")
