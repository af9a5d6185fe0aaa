"""Blocks: many columns in one node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from prepline.program.expr import Expr, Primitive, always, constant, floats, texts
from prepline.program.kinds import BOOLEAN, NUMBER, Field
from prepline.program.primitives.arithmetic import add, maximum
from prepline.program.primitives.logic import fill
from prepline.program.primitives.sources import read


def _without_block(args: Sequence[Expr], attrs: Mapping[str, Any]) -> Expr | None:
    block, index = args[0], attrs["index"]
    if block.op == "indicators":
        return fill(block.args[0], -1) == index
    return block.args[index] if block.op == "stack" else None


def shrunk(weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Weights so small that no partial sum of a product with them overflows, and the power of two that undoes this.

    Every runtime multiplies so. Otherwise opposite infinities would add up to NaN, and pass for missing.
    """
    largest = np.abs(weights * 2.0**-32).sum(axis=0).max()
    gain = 2.0 ** min(int(np.frexp(largest)[1]) + 32, 1023) if largest > 2.0**-32 else 1.0
    return weights / gain, gain


# Input columns of numbers, side by side.
input_block = Primitive(
    "input_block",
    (),
    NUMBER,
    {"names": texts},
    missing="adds",
    width=lambda _, attrs: len(attrs["names"]),
    valid=lambda _, attrs: None not in attrs["names"],
    lanes=lambda node: [read(Field(name, NUMBER)) for name in node.attrs["names"]],
)
# A constant for each lane.
vector = Primitive(
    "vector",
    (),
    NUMBER,
    {"values": floats},
    missing="never",
    width=lambda _, attrs: attrs["values"].size,
    valid=lambda _, attrs: attrs["values"].ndim == 1 and bool(np.isfinite(attrs["values"]).all()),
    lanes=lambda node: list(map(constant, node.attrs["values"].tolist())),
)
# The sum of a block's lanes, and the greatest. One missing lane makes the result missing.
block_total, block_maximum = (
    Primitive(
        name,
        ("block",),
        NUMBER,
        valid=lambda args, _: args[0].lanewise,
        reduces=join,
        overflows=join is add,
        inexact=join is add,
    )
    for name, join in [("block_total", add), ("block_maximum", maximum)]
)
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
    hides_overflow=always,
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
    inexact=True,
)
block_is_invalid = Primitive("block_is_invalid", ("block",), BOOLEAN, missing="never")
