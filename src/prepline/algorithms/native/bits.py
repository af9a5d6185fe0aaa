"""Bitmaps, as compiled loops take them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np


class Bits(NamedTuple):
    """Booleans packed eight to a byte, least significant first, as in Arrow's validity bitmaps."""

    packed: np.ndarray


def validity(array: Any) -> Bits:
    """The bits that say which values of a nanoarrow array are not null, moved to start at a whole byte."""
    if not array.null_count:
        return Bits(np.full((array.length + 7) // 8, 255, np.uint8))
    packed, skipped = np.frombuffer(array.view().buffer(0), np.uint8)[array.offset // 8 :], array.offset % 8
    if skipped:
        flags = np.unpackbits(packed, count=skipped + array.length, bitorder="little")
        packed = np.packbits(flags[skipped:], bitorder="little")
    return Bits(packed)
