"""Turn columns into codes of their distinct values."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from prepline.algorithms.coded import Coded, gather

# Below this many values, Python's dict beats the fixed cost of a call into Polars.
FEW = 1024
_BLOCK = 1 << 16
# Drawn for each process, so that nobody can prepare two texts that hash alike.
_SEED = int.from_bytes(os.urandom(8))


def hashes_of(texts: pl.Series) -> np.ndarray:
    """A 64-bit hash of each text, which holds for this process only."""
    return texts.hash(_SEED).to_numpy()


def factorize(texts: pl.Series) -> Coded:
    """Code a column of text. One whose values hardly repeat is left as its own levels.

    A long column is matched by 64-bit hash, several times as fast as by Polars' own encoding. Two different
    texts share a code with probability 2^-64.
    """
    if len(texts) <= FEW:
        return Coded.of(texts.to_list())
    if isinstance(dtype := texts.dtype, pl.Enum) and len(levels := dtype.categories) <= len(texts):
        codes = texts.to_physical().cast(pl.UInt32).fill_null(len(levels)).to_numpy()
        return Coded(codes.astype(np.min_scalar_type(len(levels))), levels.extend_constant(None, 1))
    hashes = hashes_of(texts)
    step = max(1, int(len(texts) ** 0.5) // 4)
    sample = np.sort(hashes[::step])
    repeats = int(np.count_nonzero(sample[1:] == sample[:-1]))
    if repeats < 3:
        return Coded(np.arange(len(texts)), texts.cast(pl.String))
    few = len(sample) - repeats < len(sample) // 4
    codes, rows = _by_sample(hashes, step) if few else _by_table(hashes, len(sample) ** 2 // repeats)
    levels = texts[rows].cast(pl.String)
    return Coded(codes, levels.to_list() if len(rows) <= FEW else levels)


def _by_sample(hashes: np.ndarray, step: int) -> tuple[np.ndarray, np.ndarray]:
    """Each hash's code, and a row for each code, where every `step`th row shows nearly all the values."""
    known, rows = np.unique(hashes[::step], return_index=True)
    size = 1 << min(16, max(len(known) ** 2 * 8, 256).bit_length())
    # A slot holds its value's hash XOR its code. XOR with a row's hash leaves the code only if the hashes agree.
    table = ~np.arange(size, dtype=np.uint64)
    table[known.view(np.int64) & (size - 1)] = known ^ np.arange(len(known), dtype=np.uint64)
    codes = np.empty(len(hashes), np.min_scalar_type(len(known)))
    strays = []
    for start in range(0, len(hashes), _BLOCK):
        block = hashes[start : start + _BLOCK]
        found = table.take(block.view(np.int64) & (size - 1), mode="clip")
        found ^= block
        codes[start : start + _BLOCK] = found
        if found.max() >= len(known):
            strays.append(start + np.flatnonzero(found >= len(known)))
    if not strays:
        return codes, rows * step
    others = np.concatenate(strays)
    more, more_rows = _by_table(hashes[others], len(others))
    codes = codes.astype(np.min_scalar_type(len(known) + len(more_rows)), copy=False)
    codes[others] = more + len(known)
    return codes, np.concatenate([rows * step, others[more_rows]])


def _by_table(hashes: np.ndarray, expected: int) -> tuple[np.ndarray, np.ndarray]:
    """The same for many values. Each slot keeps one, and the rows of the others try again in a new table."""
    bits = min(4 * expected, 2 * len(hashes)).bit_length()
    slots = (hashes >> np.uint64(64 - bits)).view(np.int64)
    owner = np.full(1 << bits, -1)
    owner[slots] = np.arange(len(hashes))
    used = np.flatnonzero(owner >= 0)
    rows = owner[used]
    owner[used] = np.arange(len(used))
    codes = owner.take(slots, mode="clip")
    others = np.flatnonzero(hashes.take(rows).take(codes, mode="clip") != hashes)
    if len(others):
        # An odd factor reshuffles the slots, and keeps different hashes different.
        more, more_rows = _by_table(hashes[others] * np.uint64(0x9E3779B97F4A7C15), len(others))
        codes[others] = more + len(rows)
        rows = np.concatenate([rows, others[more_rows]])
    return codes, rows


def factorize_numbers(values: np.ndarray) -> Coded:
    """Code an array of numbers."""
    if values.dtype == bool:
        return Coded(values.view(np.uint8), np.array([False, True]))
    if len(values) > FEW:
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        if abs(low) < 2**52 and high - low < len(values):
            span = int(high - low) + 1
            offsets = np.where(values != values, span, values - low)
            codes = offsets.astype(np.intp)
            if low == np.floor(low) and (np.floor(values) == values).sum() == (codes < span).sum():
                return _used(codes, np.append(low + np.arange(span), np.nan))
    levels, codes = np.unique(values, return_inverse=True)
    return Coded(codes, levels)


def _used(codes: np.ndarray, levels: np.ndarray) -> Coded:
    present = np.bincount(codes, minlength=len(levels)) > 0
    return Coded((np.cumsum(present) - 1).take(codes), levels[present])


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
