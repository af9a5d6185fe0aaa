"""Formulas over columns, as users write them: `pp.col("a") / pp.col("b")`, or the text `"a / b"`."""

from __future__ import annotations

import keyword
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from prepline.errors import PreplineError, quote
from prepline.steps.formulas import functions
from prepline.steps.formulas.syntax import parse

_ATOM = 9
_BINDING = {"or": 1, "and": 2, "not": 3, "+": 5, "-": 5, "*": 6, "/": 6, "//": 6, "%": 6, "**": 8}
_COMPARISON = 4


def _infix(symbol: str, swapped: bool = False) -> Callable[[Formula, Any], Formula]:
    binding = _BINDING.get(symbol, _COMPARISON)

    def join(self: Formula, other: Any) -> Formula:
        left, right = (_literal(other), self) if swapped else (self, _literal(other))
        chains = symbol in _BINDING and symbol != "**"
        return Formula(
            f"{left._within(binding + (not chains))} {symbol} {right._within(binding + 1)}", binding
        )

    return join


def _method(function: str) -> Callable[..., Formula]:
    return lambda self, *args: _call(function, self, *args)


class Formula:
    """An expression over columns. `str` gives the text that stands for it in a recipe file.

    It has the operators `+ - * / // % **`, the comparisons, and `&`, `|`, `~` for conditions.

    Examples:
        >>> str((pp.col("price") / pp.col("floor area")).log() > 2)
        "log(price / col('floor area')) > 2"
    """

    __array_ufunc__ = None

    def __init__(self, text: str, binding: int = 0) -> None:
        self._text, self._binding = text, binding

    __add__, __radd__ = _infix("+"), _infix("+", True)
    __sub__, __rsub__ = _infix("-"), _infix("-", True)
    __mul__, __rmul__ = _infix("*"), _infix("*", True)
    __truediv__, __rtruediv__ = _infix("/"), _infix("/", True)
    __floordiv__, __rfloordiv__ = _infix("//"), _infix("//", True)
    __mod__, __rmod__ = _infix("%"), _infix("%", True)
    __pow__, __rpow__ = _infix("**"), _infix("**", True)
    __lt__, __le__, __gt__, __ge__ = _infix("<"), _infix("<="), _infix(">"), _infix(">=")
    __eq__, __ne__ = _infix("=="), _infix("!=")  # type: ignore[assignment]
    __and__, __rand__ = _infix("and"), _infix("and", True)
    __or__, __ror__ = _infix("or"), _infix("or", True)
    abs = __abs__ = _method("abs")
    log, log1p, exp, sqrt = _method("log"), _method("log1p"), _method("exp"), _method("sqrt")
    sin, cos, floor, ceil = _method("sin"), _method("cos"), _method("floor"), _method("ceil")
    tan, asin, acos, atan = _method("tan"), _method("asin"), _method("acos"), _method("atan")
    atan2, radians, degrees = _method("atan2"), _method("radians"), _method("degrees")
    trunc, sign, haversine = _method("trunc"), _method("sign"), _method("haversine")
    contains, matches = _method("contains"), _method("matches")
    starts_with, ends_with = _method("starts_with"), _method("ends_with")
    is_missing = _method("is_missing")

    def round(self, digits: int = 0) -> Formula:
        """The nearest number with so many decimals. A half goes to the even neighbour."""
        return _call("round", self, digits)

    __round__ = round

    def __neg__(self) -> Formula:
        return Formula(f"-{self._within(8)}", 7)

    def __invert__(self) -> Formula:
        return Formula(f"not {self._within(3)}", 3)

    def clip(self, low: Any = None, high: Any = None) -> Formula:
        """The value held between bounds, of which either may be absent."""
        return _call("clip", self, low, high)

    def fill(self, value: Any) -> Formula:
        """The value, or this one where it is missing."""
        return _call("fill", self, value)

    def is_in(self, values: Iterable[Any]) -> Formula:
        """Whether the value is one of these."""
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise PreplineError(f"is_in takes a list of values, and not {quote(values)}. Put it in brackets.")
        return Formula(f"{self._within(5)} in [{', '.join(str(_literal(v)) for v in values)}]", _COMPARISON)

    def between(self, low: Any, high: Any) -> Formula:
        """Whether the value is from `low` to `high`, both included."""
        return (self >= low) & (self <= high)

    def __bool__(self) -> bool:
        raise PreplineError(
            "A formula has no truth value: join conditions with &, | and ~, each in brackets."
        )

    def __hash__(self) -> int:
        return hash(self._text)

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return repr(self._text)

    def _within(self, binding: int) -> str:
        return self._text if self._binding >= binding else f"({self._text})"


def col(name: str) -> Formula:
    """A column, to write a formula with."""
    if not isinstance(name, str):
        raise PreplineError(f"col takes a column's name as text, such as {quote(name)}.")
    plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
    return Formula(name if plain else f"col({str(name)!r})", _ATOM)


def where(condition: Formula, then: Any, otherwise: Any) -> Formula:
    """`then` where the condition holds, `otherwise` where it does not, and missing where it is missing."""
    return _call("where", condition, then, otherwise)


def as_formula(value: Any) -> Formula:
    """A formula, or its text, once the syntax has been checked."""
    formula = Formula(value) if isinstance(value, str) else _literal(value)
    functions.check(parse(str(formula)))
    return formula


def _call(function: str, *args: Any) -> Formula:
    return Formula(f"{function}({', '.join(str(_literal(arg)) for arg in args)})", _ATOM)


def _literal(value: Any) -> Formula:
    if isinstance(value, Formula):
        return value
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")  # Any finer unit would come out as a whole number.
    value = value.item() if isinstance(value, np.generic) else value
    if hasattr(value, "isoformat"):
        value = value.isoformat()
    if isinstance(value, float) and not math.isfinite(value):
        return Formula("None" if value != value else "1e999" if value > 0 else "(-1e999)", _ATOM)
    if isinstance(value, int) and value.bit_length() > 1024:
        raise PreplineError("A formula cannot hold so large a whole number. Write it as text.")
    if not isinstance(value, str | int | float | None):
        raise PreplineError(f"A formula cannot hold {quote(value)}: use columns, numbers and text.")
    return Formula(repr(value), 7 if repr(value).startswith("-") else _ATOM)
