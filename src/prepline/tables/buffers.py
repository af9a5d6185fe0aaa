"""Between Polars columns of numbers and arrays of floats, straight through their Arrow buffers.

Polars' own conversion of nulls is eight times slower, and its `fill_null` hands each call to another thread.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import nanoarrow
import numpy as np
import polars as pl

from prepline.algorithms.native import Bits, over_rows, validity
from prepline.algorithms.values import EXACT

DTYPES: dict[object, np.dtype[np.generic]] = {
    getattr(pl, name): np.dtype(name.lower())
    for name in "Float64 Float32 Int64 Int32 Int16 Int8 UInt64 UInt32 UInt16 UInt8".split()  # noqa: SIM905
}
# For each byte of a validity bitmap, the bits that turn the floats of its null rows into NaN.
_VALID = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_NAN_BITS = np.where(_VALID, 0.0, np.nan).view(np.int64)
_WITH_NANS = over_rows("values, valid, out", "out[i] = float(values[i]) if valid[i] else nan")
_SHORT = 2048


class Buffers(NamedTuple):
    """A column of numbers as Arrow holds it. Where a value is not valid, its slot may hold anything."""

    values: np.ndarray
    valid: Bits


def buffers_of(cells: pl.Series | np.ndarray) -> Buffers:
    """An array, or a series of one of `DTYPES`, without a copy where it is in one piece."""
    if isinstance(cells, np.ndarray) or not cells.has_nulls():
        values = cells if isinstance(cells, np.ndarray) else cells.to_numpy()
        return Buffers(values, Bits(np.full((len(cells) + 7) // 8, 255, np.uint8)))
    (array,) = nanoarrow.c_array_stream(cells.rechunk())
    values = np.frombuffer(array.view().buffer(1), DTYPES[type(cells.dtype)])
    return Buffers(values[array.offset : array.offset + array.length], validity(array))


def as_floats(series: pl.Series) -> np.ndarray:
    """A series of one of `DTYPES` as float64, with NaN for null. It may share the series' memory."""
    if len(series) < _SHORT or not series.has_nulls():
        # With nulls, Polars gives narrow integers as float32, which holds them exactly.
        return series.to_numpy().astype(np.float64, copy=False)
    buffers, out = buffers_of(series), np.empty(len(series))
    _WITH_NANS.run(len(out), [*buffers, out], lambda: with_nans(buffers, out))
    return out


def with_nans(buffers: Buffers, out: np.ndarray | None = None) -> np.ndarray:
    """The values as float64, with NaN for those that are not valid."""
    values = buffers.values.astype(np.float64, copy=False)
    bitmap = buffers.valid.packed[: (len(values) + 7) // 8]
    if out is None and bitmap.min(initial=255) == 255:
        return values
    bits = _NAN_BITS.take(bitmap, axis=0, mode="wrap").ravel()[: len(values)]
    # The exponent and the quiet bit make a NaN, whatever the slot of a null happens to hold.
    return np.bitwise_or(bits, values.view(np.int64), out=bits if out is None else out.view(np.int64)).view(
        np.float64
    )


def with_nulls(values: np.ndarray, present: np.ndarray) -> pl.Series:
    """Floats as a series that shares their memory, given a bit for each that is not null."""
    return pl.Series(nanoarrow.c_array_from_buffers(nanoarrow.float64(), len(values), [present, values]))


def is_plain(cells: pl.Series | np.ndarray) -> bool:
    """Whether a column surely holds only finite numbers that a float holds exactly, and missing ones.

    A Polars column that passes has no NaN either.
    """
    if isinstance(cells, np.ndarray):
        kind = cells.dtype.kind
        if kind == "f" and cells.itemsize <= 8:
            return not np.isinf(cells).any()
        return kind in "iu" and -EXACT < int(cells.min(initial=0)) <= int(cells.max(initial=0)) < EXACT
    dtype = type(cells.dtype)
    if dtype in (pl.Float64, pl.Float32):
        return math.isfinite(cells.sum())
    ends: list[Any] = [cells.min(), cells.max()] if dtype in (pl.Int64, pl.UInt64) else []
    return dtype in DTYPES and all(abs(end or 0) < EXACT for end in ends)
