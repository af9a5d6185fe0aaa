"""Between Polars columns of numbers and arrays of floats, straight through their Arrow buffers.

Polars' own conversion of nulls is eight times slower, and its `fill_null` hands each call to another thread.
"""

from __future__ import annotations

import math
from typing import Any

import nanoarrow
import numpy as np
import polars as pl

from prepline.algorithms.values import EXACT

DTYPES: dict[object, np.dtype[np.generic]] = {
    getattr(pl, name): np.dtype(name.lower())
    for name in "Float64 Float32 Int64 Int32 Int16 Int8 UInt64 UInt32 UInt16 UInt8".split()  # noqa: SIM905
}
# For each byte of a validity bitmap, the bits that turn the floats of its null rows into NaN.
_VALID = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_NAN_BITS = np.where(_VALID, 0.0, np.nan).view(np.int64)
_SHORT, _LONG = 2048, 1 << 15


def as_floats(series: pl.Series) -> np.ndarray:
    """A series of one of `DTYPES` as float64, with NaN for null. It may share the series' memory."""
    if len(series) < _SHORT or not series.has_nulls():
        # With nulls, Polars gives narrow integers as float32, which holds them exactly.
        return series.to_numpy().astype(np.float64, copy=False)
    (array,) = nanoarrow.c_array_stream(series.rechunk())
    validity, data = array.view().buffers
    first, count = array.offset, array.length
    values = np.frombuffer(data, DTYPES[type(series.dtype)])[first : first + count].astype(
        np.float64, copy=False
    )
    bitmap = np.frombuffer(validity, np.uint8)[first // 8 : (first + count + 7) // 8]
    if count >= _LONG and not first % 8 and _nan_under_nulls(values, bitmap):
        return values
    bits = _NAN_BITS.take(bitmap, axis=0, mode="wrap").ravel()[first % 8 :][:count]
    # The exponent and the quiet bit make a NaN, whatever the slot of a null happens to hold.
    bits |= values.view(np.int64)
    return bits.view(np.float64)


def _nan_under_nulls(values: np.ndarray, bitmap: np.ndarray) -> bool:
    """Whether the slots of the nulls hold NaN already, as in a column that came from NumPy or pandas."""
    parts = values[:256], values
    return not any(
        (np.packbits(x == x, bitorder="little") & ~bitmap[: (len(x) + 7) // 8]).any() for x in parts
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
