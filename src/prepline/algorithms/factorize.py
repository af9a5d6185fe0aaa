"""Turn columns into codes of their distinct values."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from prepline.algorithms.coded import Coded, gather
from prepline.algorithms.native import Kernel, validity
from prepline.deferred import pl

# Below this many values, Python's dict beats the fixed cost of a call into Polars.
FEW = 1024
# Drawn for each process, so that nobody can prepare many texts that hash alike.
SEED = int.from_bytes(os.urandom(8)) >> 1 | 1
# Dictionary encoding of Arrow's string views, in an open-addressing table. A view is two words. The first holds the
# length and four bytes. The second holds the other bytes of a text of up to 12, or else says where the text is.
# A slot holds a code plus one. An empty slot points to place 0 of `firsts`, which no view equals.
_ENCODE = Kernel("""
def encode(count, views, valid, buffers, seed, bits, slots, most, firsts, seconds, rows, codes):
    found = 0
    i = 0
    while i < count:
        while True:  # Short texts that lie in their own slots, in a loop that fits in the registers.
            first = views[2 * i] if valid[i] else -1 << 32
            second = views[2 * i + 1] if valid[i] else 0
            code = slots[(first * seed + (second ^ second >> 29)) * seed >> 64 - bits]
            if firsts[code] ^ first | seconds[code] ^ second or first & 0xFFFFFFFF > 12:
                break
            codes[i] = code - 1
            i += 1
            if i == count:
                return found
        length = first & 0xFFFFFFFF
        key = second
        if length > 12:
            second = buffers[second & 0xFFFFFFFF] + (second >> 32)
            key = word_at(second + length - 8)
            for at in range(0, length - 8, 8):
                mixed = (word_at(second + at) + at * seed) * seed
                key += mixed ^ mixed >> 29
        slot = (first * seed + (key ^ key >> 29)) * seed >> 64 - bits
        while True:
            code = slots[slot]
            if not code:
                if found == most:
                    return -1
                rows[found] = i
                found += 1
                code = found
                firsts[code] = first
                seconds[code] = second
                slots[slot] = code
                break
            if firsts[code] == first:
                other = seconds[code]
                differs = other ^ second
                if length > 12 and differs:
                    differs = word_at(other + length - 8) ^ word_at(second + length - 8)
                    for at in range(0, length - 8, 8):
                        differs |= word_at(other + at) ^ word_at(second + at)
                if not differs:
                    break
            slot = slot + 1 & (1 << bits) - 1
        codes[i] = code - 1
        i += 1
    return found
""")


def factorize(texts: pl.Series) -> Coded:
    """Dictionary-encode a column of text. One whose values hardly repeat is left as its own levels."""
    if len(texts) <= FEW:
        return Coded.of(texts.to_list())
    if isinstance(dtype := texts.dtype, pl.Enum) and len(levels := dtype.categories) <= len(texts):
        return _by_physical_code(texts, levels)
    if isinstance(dtype, pl.Categorical) and (top := _last_code(texts)) < FEW:
        # Other columns may share the categories, and may have added any number of later ones.
        levels = pl.Series([dtype.categories[code] for code in range(top + 1)], dtype=pl.String)
        return _by_physical_code(texts, levels)
    texts = texts.cast(pl.String).rechunk()
    # A table that is no larger than it must be stays in cache, and a small one fills up at once.
    coded = _encoded(texts, 255)
    if coded is None and _repeats(texts):
        coded = _encoded(texts, 65535) or _encoded(texts, len(texts))
    return Coded(np.arange(len(texts)), texts) if coded is None else coded


def _last_code(texts: pl.Series) -> int:
    return cast(int, texts.to_physical().max()) if texts.count() else -1


def _by_physical_code(texts: pl.Series, levels: pl.Series) -> Coded:
    codes = texts.to_physical().cast(pl.UInt32)
    if texts.has_nulls():
        codes, levels = codes.fill_null(len(levels)), levels.extend_constant(None, 1)
    return Coded(codes.to_numpy().astype(np.min_scalar_type(len(levels))), levels)


def _repeats(texts: pl.Series) -> bool:
    """Whether a sample shows that encoding would pay."""
    sample = texts[np.arange(0, len(texts), max(1, int(len(texts) ** 0.5) // 4))].to_list()
    return len(sample) - len(set(sample)) >= 3


def _encoded(texts: pl.Series, most: int) -> Coded | None:
    """The column by its distinct values, or None if there may be more than `most`."""
    import nanoarrow

    (array,) = nanoarrow.c_array_stream(texts)
    views = np.frombuffer(array.view().buffer(1), np.int64)[2 * array.offset :]
    # A roomy table spares the commonest texts a second probe.
    bits, dtype = max(min(most.bit_length() + 8, 19), most.bit_length() + 1), np.min_scalar_type(most)
    firsts, seconds, rows = np.empty((3, most + 1), np.int64)
    firsts[0], seconds[0] = -1, 0
    codes, slots = np.empty(len(texts), dtype), np.zeros(1 << bits, dtype)
    buffers = np.array(array.buffers[2:], np.int64)

    def plain() -> int:
        if most == 255 and not _repeats(texts):
            return -1
        # New categories are numbered from 0 without a gap. Polars would list them with a Python call for each.
        physical = texts.cast(pl.Categorical(pl.Categories.random())).to_physical()
        nonlocal codes, rows
        wide = (physical.fill_null(_last_code(physical) + 1) if texts.has_nulls() else physical).to_numpy()
        rows = np.empty(int(wide.max()) + 1, np.int64)
        rows[wide] = np.arange(len(wide))
        codes = wide.astype(np.min_scalar_type(len(rows)), copy=False)
        return len(rows)

    args = [views, validity(array), buffers, SEED, bits, slots, most, firsts, seconds, rows, codes]
    if (found := _ENCODE.run(len(texts), args, plain)) < 0:
        return None
    return Coded(codes, list(map(texts.item, rows[:found].tolist())) if found <= FEW else texts[rows[:found]])


def factorize_numbers(values: np.ndarray) -> Coded:
    """Code an array of numbers."""
    if values.dtype == bool:
        return Coded(values.view(np.uint8), np.array([False, True]))
    if len(values) > FEW:
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        if abs(low) < 2**52 and high - low < len(values):
            span = int(high - low) + 1
            if not ((offsets := np.floor(values)) < values).any():
                offsets -= low
                codes = np.fmin(offsets, span, out=offsets).astype(np.intp)
                return _used(codes, np.append(low + np.arange(span), np.nan))
    levels, codes = np.unique(values, return_inverse=True)
    return Coded(codes, levels)


def _used(codes: np.ndarray, levels: np.ndarray) -> Coded:
    present = np.zeros(len(levels), bool)
    present[codes] = True
    count = np.count_nonzero(present)
    return Coded(codes if present[:count].all() else (np.cumsum(present) - 1).take(codes), levels[present])


def combinations(columns: Sequence[Any]) -> tuple[np.ndarray, list[Any]]:
    """Code rows by their values in several columns: the codes, and each column's value for each code."""
    coded = [column if isinstance(column, Coded) else factorize_numbers(column) for column in columns]
    codes, places = coded[0].codes, [np.arange(len(coded[0].levels))]
    for column in coded[1:]:
        size = len(column.levels)
        joint = codes.astype(np.int64) * size + column.codes
        if len(places[0]) * size <= 4 * len(joint):
            pairs = _used(joint, np.arange(len(places[0]) * size))
        else:
            pairs = Coded(*np.unique(joint, return_inverse=True)[::-1])
        codes = pairs.codes
        places = [*(place[pairs.levels // size] for place in places), pairs.levels % size]
    return codes, [gather(column.levels, place) for column, place in zip(coded, places, strict=True)]
