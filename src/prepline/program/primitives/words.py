"""Free text: its measures, its words, and blocks made from those."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from prepline.algorithms.terms import MAX_GRAM
from prepline.algorithms.words import MAX_SHORTEST, MEASURES
from prepline.program.expr import Expr, Primitive, floats, texts
from prepline.program.kinds import BOOLEAN, CATEGORY, LIST, NUMBER

MAX_SEQUENCE = 20_000


def _has_vocabulary(args: Sequence[Expr], attrs: Mapping[str, Any]) -> bool:
    """Whether the argument is words, which unlike other lists hold no gap, and the keys are distinct."""
    keys = set(attrs["keys"])
    return args[0].op == "words" and None not in keys and len(keys) == len(attrs["keys"])


def _bag_width(_: Sequence[Expr], attrs: Mapping[str, Any]) -> int:
    return len(attrs["keys"]) + attrs["buckets"]


def _valid_bag(args: Sequence[Expr], attrs: Mapping[str, Any]) -> bool:
    weights = attrs["weights"]
    return (
        _has_vocabulary(args, attrs)
        and attrs["unit"] in ("words", "characters")
        and 1 <= attrs["low"] <= attrs["high"] <= MAX_GRAM
        and attrs["buckets"] >= 0
        and attrs["scale"] in ("count", "presence", "log")
        and attrs["norm"] in (0, 1, 2)
        and weights.shape in ((0,), (_bag_width(args, attrs),))
        and bool(np.all((weights > 1e-6) & (weights < 1e6)))
    )


text_measure = Primitive(
    "text_measure",
    (CATEGORY,),
    lambda _, attrs: BOOLEAN if attrs["measure"] in ("question", "exclamation") else NUMBER,
    {"measure": str},
    valid=lambda _, attrs: attrs["measure"] in MEASURES,
)
words = Primitive(
    "words",
    (CATEGORY,),
    LIST,
    {"shortest": int, "lowercase": bool, "strip_accents": bool, "stop": texts},
    valid=lambda _, attrs: 1 <= attrs["shortest"] <= MAX_SHORTEST and None not in attrs["stop"],
    costly=True,
)
# A column for each key, and then `buckets` into which the other terms are hashed; with none, they are left out.
# Counts are put on a `scale`, multiplied by the `weights` if any, and divided by the row's L1 or L2 `norm`.
bag_of_terms = Primitive(
    "bag_of_terms",
    (LIST,),
    NUMBER,
    {
        "unit": str,
        "low": int,
        "high": int,
        "keys": texts,
        "buckets": int,
        "scale": str,
        "weights": floats,
        "norm": int,
    },
    missing="never",
    width=_bag_width,
    sparse=True,
    valid=_valid_bag,
    costly=True,
)
# The first words as 2 + their place among the keys, or 1 if unknown; then zeros.
token_ids = Primitive(
    "token_ids",
    (LIST,),
    NUMBER,
    {"keys": texts, "length": int},
    missing="never",
    width=lambda _, attrs: attrs["length"],
    valid=lambda args, attrs: _has_vocabulary(args, attrs) and attrs["length"] <= MAX_SEQUENCE,
)


def word_shares(split: Expr, keys: Sequence[str], unknown: bool) -> Expr:
    """Each known word's share of a text, which times a table of vectors is their mean.

    With `unknown`, all other words share one more column; without, they do not count.
    """
    return bag_of_terms(
        split, unit="words", low=1, high=1, keys=keys, buckets=int(unknown), scale="count", weights=(), norm=1
    )
