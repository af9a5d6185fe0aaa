"""Comparison and choice. A column of booleans stays a bool array for as long as none is missing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from prepline.deferred import pl
from prepline.program import Expr
from prepline.program.kinds import FLOATS
from prepline.runtime.contract.values import UNREADABLE
from prepline.runtime.rules.registry import NAMES, for_column, inline

NAMES["unreadable"] = UNREADABLE


def _is_text(node: Expr) -> bool:
    return node.args[-1].kind not in FLOATS


def _is_flags(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == bool


def _missing_where(result: np.ndarray, unknown: Any) -> np.ndarray:
    return np.where(unknown, np.nan, result) if np.count_nonzero(unknown) else result


def _comparison(ufunc: Any) -> Callable[[Expr], Callable[..., Any]]:
    def rule(node: Expr) -> Callable[..., Any]:
        if _is_text(node):
            return lambda a, b: _truth(pl.select(pl.lit(a) == pl.lit(b)).to_series())
        return lambda a, b: _missing_where(ufunc(a, b), _either_missing(a, b))

    return rule


def _either_missing(a: Any, b: Any) -> Any:
    if isinstance(b, float) and b == b:
        return a != a
    return b != b if isinstance(a, float) and a == a else (a != a) | (b != b)


def _truth(flags: pl.Series) -> np.ndarray:
    return flags.cast(pl.Float64).to_numpy() if flags.has_nulls() else flags.to_numpy()


def _both(a: Any, b: Any) -> np.ndarray:
    if _is_flags(a) and _is_flags(b):
        return a & b
    return np.where((a == 0) | (b == 0), 0.0, np.minimum(a, b, dtype=np.float64))


def _either(a: Any, b: Any) -> np.ndarray:
    if _is_flags(a) and _is_flags(b):
        return a | b
    return np.where((a == 1) | (b == 1), 1.0, np.maximum(a, b, dtype=np.float64))


def _missing_test(node: Expr) -> str:
    return "{0} is None" if _is_text(node) else "{0} != {0}"


inline("less", "{0} < {1}")
inline("at_most", "{0} <= {1}")
inline("equal", "{0} == {1}")
for_column("less")(_comparison(np.less))
for_column("at_most")(_comparison(np.less_equal))
for_column("equal")(_comparison(np.equal))
inline("negate", "1.0 - {0}", lambda a: ~a if _is_flags(a) else 1.0 - a, nan_safe=True)
inline("both", "{0} * {1} if {0} and {1} else 0.0", _both)
inline("either", "1.0 if {0} == 1.0 or {1} == 1.0 else {0} + {1}", _either)
inline("is_missing", _missing_test)
inline("fill", lambda node: "{1} if " + _missing_test(node) + " else {0}")
inline(
    "is_invalid",
    lambda node: {
        "category": "{0} == unreadable['category']",
        "list": "{0} == unreadable['list']",
        "bytes": "{0} == unreadable['bytes']",
    }.get(node.args[0].kind, "abs({0}) == inf"),
)
inline(
    "where",
    lambda node: (
        "({1} if {0} else {2})"
        + (f" if {{0}} == {{0}} else {'None' if _is_text(node) else 'nan'}" if node.args[0].nullable else "")
    ),
)


@for_column("is_missing")
def _is_missing(node: Expr) -> Callable[..., Any]:
    return (lambda a: a.is_null().to_numpy()) if _is_text(node) else (lambda a: a != a)


@for_column("is_invalid")
def _is_invalid(node: Expr) -> Callable[..., Any]:
    kind = node.args[0].kind
    if kind == "list":
        return lambda a: a.list.first().eq_missing(UNREADABLE["category"]).to_numpy()
    return np.isinf if kind in FLOATS else lambda a: a.eq_missing(UNREADABLE[kind]).to_numpy()


@for_column("where")
def _where(node: Expr) -> Callable[..., Any]:
    def numbers(condition: Any, a: Any, b: Any) -> np.ndarray:
        if _is_flags(condition):
            return np.where(condition, a, b)
        return _missing_where(np.where(condition == 1, a, b), condition != condition)

    def texts(condition: Any, a: Any, b: Any) -> pl.Series:
        chosen = pl.when(pl.lit(np.asarray(condition == 1))).then(pl.lit(a))
        return pl.select(chosen.when(pl.lit(np.asarray(condition == 0))).then(pl.lit(b))).to_series()

    return texts if _is_text(node) else numbers


@for_column("fill")
def _fill(node: Expr) -> Callable[..., Any]:
    if _is_text(node):
        return lambda a, b: pl.select(pl.lit(a).fill_null(pl.lit(b))).to_series()
    return lambda a, b: np.where(a != a, b, a)
