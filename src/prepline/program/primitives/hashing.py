"""Hash text into buckets, with functions that a database can reproduce."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from typing import Literal

import farmhash
import numpy as np

from prepline.algorithms.values import EXACT
from prepline.program.expr import Primitive
from prepline.program.kinds import CATEGORY, NUMBER

HashFunction = Literal["farm", "md5"]
# Up to here, a float holds every bucket's number exactly.
MAX_BUCKETS = EXACT


def _md5(text: str) -> int:
    return int.from_bytes(hashlib.md5(text.encode(), usedforsecurity=False).digest()[:8]) >> 4


# Each gives 64 bits, which are read as a signed integer.
_DIGESTS: dict[str, Callable[[str], int]] = {"farm": farmhash.fingerprint64, "md5": _md5}


def hasher(function: str, buckets: int) -> Callable[[str], int]:
    """The function from a text to its bucket."""
    digest = _DIGESTS[function]
    return lambda text: (bits if (bits := digest(text)) < 2**63 else 2**64 - bits) % buckets


def digests(texts: Sequence[str], function: str) -> np.ndarray:
    """The signed 64-bit digest of each text, none of which is missing."""
    return np.fromiter(map(_DIGESTS[function], texts), np.uint64, len(texts)).view(np.int64)


def buckets_of(signed: np.ndarray, buckets: int) -> np.ndarray:
    """The bucket of each digest."""
    return np.abs(np.fmod(signed, buckets))


def hash_all(texts: Sequence[str], function: str, buckets: int) -> np.ndarray:
    """The bucket of each text, none of which is missing."""
    return buckets_of(digests(texts, function), buckets)


# The bucket of a text's UTF-8 bytes. "farm": ABS(MOD(FARM_FINGERPRINT(text), buckets)), as in BigQuery.
# "md5": the digest's first 15 hexadecimal digits, which fit a signed 64-bit integer, modulo `buckets`.
hash_bucket = Primitive(
    "hash",
    (CATEGORY,),
    NUMBER,
    {"buckets": int, "function": str},
    valid=lambda _, attrs: 0 < attrs["buckets"] <= MAX_BUCKETS and attrs["function"] in _DIGESTS,
)
