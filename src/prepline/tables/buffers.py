"""Read a Polars column of numbers as floats, straight from its Arrow buffers.

Polars' own conversion of nulls is eight times slower, and its `fill_null` hands each call to another thread.
"""

from __future__ import annotations

import nanoarrow
import numpy as np
import polars as pl

DTYPES: dict[object, np.dtype[np.generic]] = {
    getattr(pl, name): np.dtype(name.lower())
    for name in "Float64 Float32 Int64 Int32 Int16 Int8 UInt64 UInt32 UInt16 UInt8".split()  # noqa: SIM905
}
# For each byte of a validity bitmap, the bits that turn the floats of its null rows into NaN.
_VALID = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_NAN_BITS = np.where(_VALID, 0.0, np.nan).view(np.int64)
_SHORT = 2048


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
    bits = _NAN_BITS.take(bitmap, axis=0, mode="wrap").ravel()[first % 8 :][:count]
    # The exponent and the quiet bit make a NaN, whatever the slot of a null happens to hold.
    bits |= values.view(np.int64)
    return bits.view(np.float64)


def is_finite(cells: pl.Series | np.ndarray) -> bool:
    """Whether a column is of float64 and surely holds no infinity. The slots of its nulls are tested too."""
    if isinstance(cells, np.ndarray):
        return cells.dtype == np.float64 and cells.flags.contiguous and not np.isinf(cells).any()
    return cells.dtype == pl.Float64 and not any(
        np.isinf(np.frombuffer(array.view().buffer(1))[array.offset :][: array.length]).any()
        for array in nanoarrow.c_array_stream(cells)
    )
