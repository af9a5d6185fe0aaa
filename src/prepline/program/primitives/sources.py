"""Where values come from: input columns, and what only training rows have."""

from __future__ import annotations

from collections.abc import Sequence

import msgspec

from prepline.program.expr import Expr, Primitive, common_kind, constant
from prepline.program.kinds import BOOLEAN, NUMBER, Field
from prepline.program.primitives.parsing import is_zone

_input = Primitive(
    "input",
    (),
    lambda _, attrs: attrs["field"].kind,
    {"field": lambda value: value if isinstance(value, Field) else msgspec.convert(value, Field)},
    missing="adds",
    valid=lambda _, attrs: attrs["field"].zone is None or is_zone(attrs["field"].zone),
)


def read(field: Field) -> Expr:
    """An input column, converted by its contract."""
    return Expr(_input.name, (), {"field": field}, field.kind, 0, True)


# A uniform number in [0, 1) from the row's key and `salt`. Copies of a row, and rows with the same ids,
# share it unless `distinct`.
draw = Primitive("draw", (), NUMBER, {"salt": int, "distinct": bool}, missing="never", training_only=True)


def row_draw(salt: int) -> Expr:
    """A draw that a row shares with its copies alone, even where other rows have the same ids."""
    return Expr(draw.name, (), {"salt": salt, "distinct": True, "shared_by_copies": True}, NUMBER, 0, False)


def group_draw(by: Sequence[str], salt: int) -> Expr:
    """A draw that is shared by the rows which agree in these columns. It is missing where they all are."""
    return Expr(draw.name, (), {"salt": salt, "distinct": False, "by": tuple(by)}, NUMBER, 0, True)


# Whether the row is a copy of an earlier training row, or was made up from one.
is_copy = Primitive("is_copy", (), BOOLEAN, missing="never", training_only=True)

# The first argument while adjusting, and the second in the saved program.
cross_fitted: Primitive = Primitive(
    "cross_fitted",
    ("same", "same"),
    lambda args, _: common_kind(args),
    missing=lambda args: args[0].nullable or args[1].nullable,
    training_only=True,
    branch=lambda _, place, when: cross_fitted(*[constant(False), when][:: 1 if place else -1]),
    bound=lambda _, bounds: max(bounds),
)

# Values that a step attached to the training rows, such as synthetic ones.
stored = Primitive(
    "stored",
    (),
    lambda _, attrs: attrs["kind"],
    {"name": str, "kind": str},
    missing="adds",
    training_only=True,
)
