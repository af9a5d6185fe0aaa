"""Turn columns into codes of their distinct values."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from prepline.program.coded import Coded, gather

# Below this many values, Python's dict beats the fixed cost of a call into Polars.
FEW = 1024
_SLOTS = 1 << 16
_BLOCK = 1 << 16
# Drawn for each process, so that nobody can prepare two texts that hash alike.
_SEED = int.from_bytes(os.urandom(8))


def factorize(texts: pl.Series) -> Coded:
    """Code a column of text."""
    if len(texts) <= FEW:
        return Coded.of(texts.to_list())
    if texts.dtype == pl.String and len(texts) > 8 * FEW:
        common = texts.gather_every(len(texts) // (2 * FEW)).unique()
        if len(common) <= FEW // 2:
            return _by_hash(texts, common)
    return _by_polars(texts)


def _by_polars(texts: pl.Series) -> Coded:
    if isinstance(texts.dtype, pl.Enum):
        levels = texts.dtype.categories
    else:
        categories = pl.Categories.random()
        texts = texts.cast(pl.String).cast(pl.Categorical(categories))
        levels = categories.to_series()
    codes = texts.to_physical().cast(pl.UInt32).fill_null(len(levels)).to_numpy()
    return Coded(codes, levels.extend_constant(None, 1))


def _by_hash(texts: pl.Series, common: pl.Series) -> Coded:
    """Match rows to the common values by 64-bit hash, three times as fast as Polars' own encoding.

    A different text takes a common value's code with probability 2^-64. Other rows go to Polars.
    """
    known = common.hash(_SEED).to_numpy()
    # A slot holds its value's hash XOR its code. XOR with a row's hash leaves the code only if the hashes agree.
    table = ~np.arange(_SLOTS, dtype=np.uint64)
    table[known.astype(np.uint16)] = known ^ np.arange(len(known), dtype=np.uint64)
    hashes = texts.hash(_SEED).to_numpy()
    codes = np.empty(len(texts), np.min_scalar_type(len(known)))
    strays = []
    for start in range(0, len(texts), _BLOCK):
        block = hashes[start : start + _BLOCK]
        found = table.take(block.view(np.int64) & (_SLOTS - 1), mode="clip")
        found ^= block
        codes[start : start + _BLOCK] = found
        if found.max() >= len(known):
            strays.append(start + np.flatnonzero(found >= len(known)))
    if not strays:
        return Coded(codes, common.to_list())
    others = np.concatenate(strays)
    rest = _by_polars(texts.gather(others))
    wide = codes.astype(np.min_scalar_type(len(common) + len(rest.levels)))
    wide[others] = rest.codes + len(common)
    return Coded(wide, pl.concat([common, rest.levels]))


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
