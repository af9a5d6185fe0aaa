"""Some of the columns of blocks."""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate
from typing import Any

import numpy as np

from prepline.program import Expr
from prepline.runtime.rules.registry import for_column, for_value


@for_value("take_columns")
def _take(node: Expr) -> Callable[..., dict[int, float]]:
    places = {int(index): place for place, index in enumerate(node.attrs["indices"].tolist())}
    starts = [0, *accumulate(arg.width for arg in node.args[:-1])]

    def compute(*blocks: Any) -> dict[int, float]:
        return {
            places[start + index]: value
            for start, block in zip(starts, blocks, strict=True)
            for index, value in (block.items() if isinstance(block, dict) else enumerate(block.tolist()))
            if start + index in places
        }

    return compute


@for_column("take_columns")
def _takes(node: Expr) -> Callable[..., Any]:
    from scipy import sparse

    # Counting from 1 leaves the table's gaps as untouched zeros, which take no memory.
    places = np.zeros(sum(arg.width for arg in node.args), np.int32)
    places[node.attrs["indices"].astype(np.intp)] = np.arange(1, node.width + 1)

    def compute(*blocks: Any) -> Any:
        whole = sparse.hstack(list(map(sparse.csr_matrix, blocks)), "csr") if blocks[1:] else blocks[0]
        whole = sparse.csr_matrix(whole)
        found = places.take(whole.indices)
        kept = np.flatnonzero(found)
        entries = whole.data.take(kept), found.take(kept) - 1, kept.searchsorted(whole.indptr)
        return sparse.csr_matrix(entries, shape=(whole.shape[0], node.width))

    return compute
