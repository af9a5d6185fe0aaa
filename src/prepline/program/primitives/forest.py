"""Decision trees, whichever library trained them."""

from __future__ import annotations

from prepline.algorithms.forest import is_forest
from prepline.program.expr import Primitive, floats
from prepline.program.kinds import NUMBER

# The sum of the leaves that a row reaches, with a column for each of a leaf's values. `algorithms.forest.Forest`
# describes the attributes.
forest = Primitive(
    "forest",
    (NUMBER,),
    NUMBER,
    dict.fromkeys(["columns", "thresholds", "missing_right", "sizes", "members", "values"], floats),
    missing="never",
    variadic=True,
    width=lambda _, attrs: attrs["values"].shape[1],
    valid=lambda args, attrs: is_forest(len(args), **attrs),
    discrete=True,
)
