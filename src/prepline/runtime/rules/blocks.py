"""Blocks, dense and sparse."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from prepline.program import Expr
from prepline.program.primitives.blocks import shrunk
from prepline.runtime.rules.registry import for_column, for_value


@for_value("indicators")
def _indicator(node: Expr) -> Callable[[float], dict[int, float]]:
    width = node.width
    return lambda code: {int(code): 1.0} if 0 <= code < width else {}


@for_column("indicators")
def _indicators(node: Expr) -> Callable[[np.ndarray], Any]:
    from scipy import sparse

    def compute(codes: np.ndarray) -> Any:
        hot = (codes >= 0) & (codes < node.width)
        starts = np.concatenate([[0], np.cumsum(hot)])
        entries = np.ones(starts[-1]), codes[hot].astype(np.int32), starts
        return sparse.csr_matrix(entries, shape=(len(codes), node.width))

    return compute


@for_value("stack")
def _stack(_: Expr) -> Callable[..., np.ndarray]:
    return lambda *values: np.array(values, np.float64)


@for_column("stack")
def _stacks(_: Expr) -> Callable[..., np.ndarray]:
    def compute(*columns: Any) -> np.ndarray:
        if any(isinstance(column, float) for column in columns):
            columns = tuple(np.broadcast_arrays(*columns))
        return np.array(columns, np.float64).T

    return compute


@for_value("pick")
def _pick(node: Expr) -> Callable[[Any], float]:
    index = node.attrs["index"]
    return (lambda block: block.get(index, 0.0)) if node.args[0].sparse else (lambda block: block.item(index))


@for_column("pick")
def _picks(node: Expr) -> Callable[[Any], np.ndarray]:
    index = node.attrs["index"]
    return lambda block: (
        block[:, index] if isinstance(block, np.ndarray) else block[:, [index]].toarray().ravel()
    )


@for_value("matmul")
def _product(node: Expr) -> Callable[[Any], np.ndarray]:
    weights, gain = shrunk(node.attrs["weights"])

    def compute(block: Any) -> np.ndarray:
        with np.errstate(all="ignore"):
            if isinstance(block, dict):
                return np.array(list(block.values())) @ weights[list(block)] * gain
            return block @ weights * gain

    return compute


@for_column("matmul")
def _products(node: Expr) -> Callable[[Any], np.ndarray]:
    weights, gain = shrunk(node.attrs["weights"])

    def compute(block: Any) -> np.ndarray:
        # Transposed, the product comes out column by column, as the output matrix is laid out.
        product = (weights.T @ block.T).T if isinstance(block, np.ndarray) else block @ weights
        return np.multiply(product, gain, out=product)

    return compute


@for_column("block_total")
def _totals(_: Expr) -> Callable[[Any], np.ndarray]:
    return lambda block: np.asarray(block.sum(axis=1), np.float64).ravel()


@for_column("block_maximum")
def _maxima(_: Expr) -> Callable[[Any], np.ndarray]:
    return lambda block: (
        block.max(axis=1) if isinstance(block, np.ndarray) else block.max(axis=1).toarray().ravel()
    )


@for_value("block_is_invalid")
def _invalid(node: Expr) -> Callable[[Any], bool]:
    if node.args[0].sparse:
        return lambda block: any(map(math.isinf, block.values()))
    return lambda block: bool(np.isinf(block).any())


@for_column("block_is_invalid")
def _invalids(_: Expr) -> Callable[[Any], Any]:
    def in_sparse(block: Any) -> np.ndarray:
        rows = block.indptr.searchsorted(np.flatnonzero(np.isinf(block.data)), side="right") - 1
        return np.bincount(rows, minlength=block.shape[0]) > 0

    return lambda block: np.isinf(block).any(axis=1) if isinstance(block, np.ndarray) else in_sparse(block)
