"""Hashing text."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from prepline.algorithms.hashing import hash_all, hasher
from prepline.deferred import pl
from prepline.program import Expr
from prepline.runtime.rules.registry import for_column, for_value


@for_value("hash")
def _hash(node: Expr) -> Callable[[str], float]:
    bucket = hasher(**node.attrs)
    return lambda text: float(bucket(text))


@for_column("hash")
def _hashes(node: Expr) -> Callable[[pl.Series], np.ndarray]:
    def compute(texts: pl.Series) -> np.ndarray:
        if not texts.has_nulls():
            return hash_all(texts.to_list(), **node.attrs).astype(np.float64)
        buckets = hash_all(texts.fill_null("").to_list(), **node.attrs)
        return np.where(texts.is_null().to_numpy(), np.nan, buckets)

    return compute
