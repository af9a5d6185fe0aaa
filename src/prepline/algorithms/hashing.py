"""Hash text into buckets, with functions that a database can reproduce."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence

import numpy as np

from prepline.algorithms.farmhash import fingerprint, fingerprints


def _md5(data: bytes) -> int:
    return int.from_bytes(hashlib.md5(data, usedforsecurity=False).digest()[:8]) >> 4


def hasher(function: str, buckets: int) -> Callable[[str], int]:
    """The function from a text to its bucket. It reads the digest's 64 bits as a signed integer."""
    digest = fingerprint if function == "farm" else _md5
    return lambda text: (bits if (bits := digest(text.encode())) < 2**63 else 2**64 - bits) % buckets


def digests(texts: Sequence[str], function: str) -> np.ndarray:
    """The signed 64-bit digest of each text, none of which is missing."""
    if function == "md5":
        return np.fromiter(map(_md5, map(str.encode, texts)), np.int64, len(texts))
    joined = "".join(texts)
    lengths = map(len, texts) if joined.isascii() else map(len, map(str.encode, texts))
    return fingerprints(joined.encode(), np.fromiter(lengths, np.int64, len(texts))).view(np.int64)


def buckets_of(signed: np.ndarray, buckets: int) -> np.ndarray:
    """The bucket of each digest."""
    return np.abs(np.fmod(signed, buckets))


def hash_all(texts: Sequence[str], function: str, buckets: int) -> np.ndarray:
    """The bucket of each text, none of which is missing."""
    return buckets_of(digests(texts, function), buckets)
