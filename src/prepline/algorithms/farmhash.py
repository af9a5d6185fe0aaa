"""FarmHash's Fingerprint64 (Geoff Pike, Google), which is BigQuery's FARM_FINGERPRINT.

No library has it in wheels for every platform and Python that prepline supports. It is written once, on words
that are either Python integers, for one text, or `uint64` arrays, for many texts of similar length. Arrays wrap
around by themselves. Python integers do not, so a word is cut to 64 bits before it is shifted right.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any

import numpy as np

Word = Any
# Gives the little-endian word at an offset. Past the end of a text, its bytes are arbitrary.
Fetch = Callable[[Word], Word]

_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_ALL = 2**64 - 1
_PADDING = bytes(8)
_unpack = struct.Struct("<Q").unpack_from
# Below this many texts, NumPy's cost for each call outweighs Python's for each text.
_FEW = 16
# This many words stay in the processor's cache between operations.
_CHUNK = 8192


def fingerprint(data: bytes) -> int:
    """The fingerprint of some bytes, as an unsigned integer.

    Examples:
        >>> fingerprint(b"2applefalse")
        2794438866806483259
    """
    padded = data + _PADDING
    return _hash(lambda at: _unpack(padded, at)[0], len(data), len(data)) & _ALL


def fingerprints(data: bytes, lengths: np.ndarray) -> np.ndarray:
    """The fingerprint of each of many byte strings, which lie end to end in `data`."""
    lengths = lengths.astype(np.int64)
    starts, found = np.cumsum(lengths) - lengths, np.empty(len(lengths), np.uint64)
    words = np.ndarray(len(data) + 1, "<u8", data + _PADDING, strides=(1,))
    branches = np.where(lengths > 64, 5 + (lengths - 1) // 64, _SHORT_BRANCHES.take(lengths, mode="clip"))
    order = branches.astype(np.min_scalar_type(branches.max(initial=0))).argsort(kind="stable")
    for alike in np.split(order, np.flatnonzero(np.diff(branches.take(order))) + 1):
        if len(alike) < _FEW:
            spans = zip(starts[alike].tolist(), lengths[alike].tolist(), strict=True)
            found[alike] = [fingerprint(data[start : start + length]) for start, length in spans]
            continue
        for first in range(0, len(alike), _CHUNK):
            rows = alike[first : first + _CHUNK]
            own = lengths.take(rows).view(np.uint64)
            found[rows] = _hash(_fetcher(words, starts.take(rows).view(np.uint64)), own, int(own[0]))
    return found


# Which branch of `_hash` each length up to 64 takes. Longer texts are alike if they have as many blocks.
_SHORT_BRANCHES = np.searchsorted([0, 3, 7, 16, 32], np.arange(65))


def _fetcher(words: np.ndarray, starts: np.ndarray) -> Fetch:
    return lambda at: words[(starts + at).view(np.int64)]


def _hash(fetch: Fetch, length: Word, typical: int) -> Word:
    """`typical` is the length of any one of the texts, all of which take the same branch."""
    if typical > 64:
        return _hash_blocks(fetch, length, (typical - 1) // 64)
    if not typical:
        return _K2
    first, factor = fetch(0), _K2 + 2 * length
    if typical < 4:
        y = (first & 0xFF) + ((fetch(length >> 1) & 0xFF) << 8)
        z = length + ((fetch(length - 1) & 0xFF) << 2)
        return _spread(y * _K2 ^ z * _K0) * _K2
    if typical < 8:
        return _join(length + ((first & 0xFFFFFFFF) << 3), fetch(length - 4) & 0xFFFFFFFF, factor)
    last = fetch(length - 8)
    if typical <= 16:
        first = first + _K2
        return _join(_rotate(last, 37) * factor + first, (_rotate(first, 25) + last) * factor, factor)
    a, b, c = first * (_K1 if typical <= 32 else _K2), fetch(8), last * factor
    y = _rotate(a + b, 43) + _rotate(c, 30) + fetch(length - 16) * _K2
    z = _join(y, a + _rotate(b + _K2, 18) + c, factor)
    if typical <= 32:
        return z
    e, f = fetch(16) * factor, fetch(24)
    g, h = (y + fetch(length - 32)) * factor, (z + fetch(length - 24)) * factor
    return _join(_rotate(e + f, 43) + _rotate(g, 30) + h, e + _rotate(f + a, 18) + g, factor)


def _hash_blocks(fetch: Fetch, length: Word, blocks: int) -> Word:
    """Mix in this many blocks of 64 bytes, and then the last 64 bytes, which may overlap them."""
    v0 = v1 = w0 = w1 = zero = length * 0
    x, y = (zero + 81) * _K2 + fetch(0), (zero + 81) * _K1 + 113
    z = _spread(y * _K2 + 113) * _K2
    at, factor, weight = 0, _K1, 1
    for block in range(blocks + 1):
        if block == blocks:
            at, factor, weight = length - 64, _K1 + ((z & 0xFF) << 1), 9
            w0 = w0 + ((length - 1) & 63)
            v0 = v0 + w0
            w0 = w0 + v0
        words = [fetch(at + offset) for offset in range(0, 64, 8)]
        x = _rotate(x + y + v0 + words[1], 37) * factor ^ w1 * weight
        y = _rotate(y + v1 + words[6], 42) * factor + v0 * weight + words[5]
        z = _rotate(z + w0, 33) * factor
        v0, v1 = _absorb(words[:4], v1 * factor, x + w0)
        w0, w1 = _absorb(words[4:], z + w1, y + words[2])
        x, z, at = z, x, at + 64
    return _join(_join(v0, w0, factor) + _spread(y) * _K0 + z, _join(v1, w1, factor) + x, factor)


def _absorb(words: list[Word], a: Word, b: Word) -> tuple[Word, Word]:
    a = a + words[0]
    total = a + words[1] + words[2]
    return (total + words[3]) & _ALL, (_rotate(b + a + words[3], 21) + _rotate(total, 44) + a) & _ALL


def _join(u: Word, v: Word, factor: Word) -> Word:
    return _spread((v ^ _spread((u ^ v) * factor)) * factor) * factor


def _spread(word: Word) -> Word:
    word = word & _ALL
    return word ^ (word >> 47)


def _rotate(word: Word, bits: int) -> Word:
    word = word & _ALL
    return (word >> bits) | (word << (64 - bits))
