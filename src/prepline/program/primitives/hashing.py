"""The primitive that hashes text into buckets."""

from __future__ import annotations

from typing import Literal, get_args

from prepline.algorithms.values import EXACT
from prepline.program.expr import Primitive
from prepline.program.kinds import CATEGORY, NUMBER

HashFunction = Literal["farm", "md5"]
# Up to here, a float holds every bucket's number exactly.
MAX_BUCKETS = EXACT

# The bucket of a text's UTF-8 bytes. "farm": ABS(MOD(FARM_FINGERPRINT(text), buckets)), as in BigQuery.
# "md5": the digest's first 15 hexadecimal digits, which fit a signed 64-bit integer, modulo `buckets`.
hash_bucket = Primitive(
    "hash",
    (CATEGORY,),
    NUMBER,
    {"buckets": int, "function": str},
    valid=lambda _, attrs: (
        0 < attrs["buckets"] <= MAX_BUCKETS and attrs["function"] in get_args(HashFunction)
    ),
    code=True,
)
