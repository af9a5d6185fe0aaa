"""How each primitive is computed: one rule for a single value, and one for a column.

A single value is a float (a bool counts as one), a str, a tuple of texts, or bytes. A dense block is a
1-D array, and a sparse one a dict from index to value.

A column is a float64 array (or a bool one, for a boolean with nothing missing), a Polars series of text,
or a block as a 2-D array or CSR matrix with one row per row. A constant argument comes as a single value.

A primitive that takes or gives text needs no column rule: its value rule is then run once for each
distinct value. If it has one, that is used when there are many distinct values: how many is for it to say.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar

from prepline.program import Expr

Factory = Callable[[Expr], Callable[..., Any]]
F = TypeVar("F", bound=Factory)

TEMPLATES: dict[str, str | Callable[[Expr], str]] = {}
VALUE_RULES: dict[str, Factory] = {}
COLUMN_RULES: dict[str, Factory] = {}
# Up to how many distinct values the value rule is quicker than the column rule, where that is not the usual number.
FEW_VALUES: dict[str, int] = {}
# Templates in which NaN flows through by itself, so that no test for missing is put before them.
NAN_SAFE: set[str] = set()
# Templates that a compiled loop may hold. NumPy's own loops are quicker for the others, such as logarithms.
FUSED: set[str] = set()
# What templates may refer to.
NAMES: dict[str, Any] = {"nan": math.nan, "inf": math.inf, "math": math}


def inline(
    op: str,
    template: str | Callable[[Expr], str],
    column: Callable[..., Any] | None = None,
    nan_safe: bool = False,
    fused: bool = True,
) -> None:
    """Declare a value rule as Python source in which {0}, {1}… stand for the arguments.

    Unless `fused` is false, long tables compile the same source, which must be in the subset of `algorithms.native`.
    """
    TEMPLATES[op] = template
    if column:
        COLUMN_RULES[op] = lambda _: column
    if nan_safe:
        NAN_SAFE.add(op)
    if fused:
        FUSED.add(op)


def for_value(op: str) -> Callable[[F], F]:
    """Declare a value rule: given the node, it returns a function of the arguments.

    Where the primitive passes missing through, the function is never called with a missing argument.
    """
    return lambda factory: VALUE_RULES.setdefault(op, factory)  # type: ignore[return-value]


def for_column(op: str, beyond: int | None = None) -> Callable[[F], F]:
    """Declare a column rule: given the node, it returns a function of the arguments, which it must not change.

    It deals with missing values itself. A slow value rule for text gives way to it `beyond` a few values.
    """
    if beyond is not None:
        FEW_VALUES[op] = beyond
    return lambda factory: COLUMN_RULES.setdefault(op, factory)  # type: ignore[return-value]
