"""Numbers that look random, but follow from a row's content, and so are the same in every batch and runtime."""

from __future__ import annotations

import zlib
from collections.abc import Iterable

import numpy as np

from prepline.program import CATEGORY, Expr, constant, ops
from prepline.program.graph import walk
from prepline.program.kinds import FLOATS
from prepline.program.primitives.hashing import hash_bucket


def content_key(columns: Iterable[Expr], seed: int) -> Expr:
    """A number in [0, 1) from the inputs behind these columns.

    It reads inputs, since computed values may differ between runtimes in their last bit. For the same reason it
    uses only operations that every runtime rounds alike.
    """
    inputs = {(node.attrs["field"].name, node.kind): node for node in walk(columns) if node.op == "input"}
    terms = []
    for (name, kind), x in sorted(inputs.items(), key=lambda item: item[0]):
        fine, coarse, gap = _constants(seed, name, 0)
        if kind == CATEGORY:
            terms.append(ops.fill(hash_bucket(x, buckets=2**31, function="md5") * (fine * 1e-6), gap))
        elif kind in FLOATS:
            # A large number has no fraction left after the first product, and a small one hardly moves the second.
            held = ops.clip(x * 1.0, -1e18, 1e18)
            terms.append(ops.fill(_fraction(held * (fine * 1e3)) + _fraction(held * (coarse * 1e-7)), gap))
    return _fraction(ops.total(terms)) if terms else constant(0.0)


def content_draw(key: Expr, seed: int, name: str) -> Expr:
    """A uniform number in [0, 1) from a content key, unrelated to that for any other name."""
    shift, factor, _ = _constants(seed, name, 1)
    shifted = key + shift
    return _fraction(shifted * shifted * (factor * 1e6))


def _constants(seed: int, name: str, use: int) -> list[float]:
    return np.random.default_rng([seed, use, zlib.crc32(name.encode())]).uniform(1, 2, 3).tolist()


def _fraction(x: Expr) -> Expr:
    return x - ops.floor(x)
