"""Taking a part out of a text. Spaces around it are dropped, and a part that is absent or empty is missing."""

from __future__ import annotations

from prepline.algorithms.notation.patterns import compiled
from prepline.program.expr import Primitive
from prepline.program.kinds import CATEGORY

MAX_PARTS = 100

# A group of the pattern's first match; 0 is the whole match.
match_group = Primitive(
    "match_group",
    (CATEGORY,),
    CATEGORY,
    {"pattern": str, "group": int},
    missing="adds",
    valid=lambda _, a: 0 <= a["group"] <= compiled(a["pattern"]).groups <= MAX_PARTS,
)
# One of at most `parts` parts, counted from 0. The last holds all the rest.
split_part = Primitive(
    "split_part",
    (CATEGORY,),
    CATEGORY,
    {"separator": str, "parts": int, "index": int},
    missing="adds",
    valid=lambda _, a: a["separator"] != "" and 0 <= a["index"] < a["parts"] <= MAX_PARTS,
)
