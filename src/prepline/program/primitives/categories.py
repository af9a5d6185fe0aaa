"""Categories that reach a model as categories: as codes in a matrix, and as levels in a table."""

from __future__ import annotations

from prepline.program.expr import Expr, Primitive, texts
from prepline.program.kinds import NUMBER
from prepline.program.primitives.sources import cross_fitted

# Its argument, which is a place among `levels`.
category_code = Primitive(
    "category_code",
    (NUMBER,),
    NUMBER,
    {"levels": texts},
    valid=lambda _, a: all(a["levels"]) and 0 < len(set(a["levels"])) == len(a["levels"]),
    code=True,
)


def levels_of(x: Expr) -> tuple[str, ...] | None:
    """The levels that a native category's codes stand for; None for any other feature."""
    while x.primitive is cross_fitted:  # As after a step that made synthetic rows.
        x = x.args[-1]
    return x.attrs["levels"] if x.primitive is category_code else None
