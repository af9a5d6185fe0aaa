"""Tidying names, and matching them to known ones."""

from __future__ import annotations

from prepline.program.expr import Primitive, texts
from prepline.program.kinds import CATEGORY, NUMBER

MAX_NAMES = 20_000

tidy_text = Primitive(
    "tidy_text", (CATEGORY,), CATEGORY, {"case": bool, "accents": bool, "special": bool}, missing="adds"
)
# The place of the closest of `names`, or -1.
closest_name = Primitive(
    "closest_name",
    (CATEGORY,),
    NUMBER,
    {"names": texts, "similarity": float},
    valid=lambda _, a: (
        0 < a["similarity"] <= 1 and len(set(a["names"]) - {None}) == len(a["names"]) <= MAX_NAMES
    ),
)
