"""Arithmetic. Where Python would raise and NumPy would give an infinity, both give what the primitive says."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from prepline.program import Expr
from prepline.runtime.rulebook import IN_PLACE, NAMES, TEMPLATES, inline

_LARGEST_EXPONENT = math.log(1.7976931348623157e308)


def _float(ufunc: Any) -> Callable[..., Any]:
    """Booleans may come as bool arrays, which NumPy would add as bools."""
    return partial(ufunc, dtype=np.float64)


def _unless(ufunc: Any, undefined: Callable[..., Any]) -> Callable[..., Any]:
    def compute(*args: Any, out: np.ndarray | None = None) -> Any:
        bad = undefined(*args)
        result = ufunc(*args, dtype=np.float64, out=out)
        if bad is True or (bad is not False and bad.any()):
            result[np.broadcast_to(bad, result.shape)] = np.nan
        return result

    return compute


def _by_divisor(symbol: str) -> Callable[[Expr], str]:
    plain = f"{{0}} {symbol} {{1}}"
    return lambda node: plain if node.args[1].value else plain + " if {1} else nan"


def _power(base: float, exponent: float) -> float:
    if base == 0 and exponent < 0:
        return math.nan
    if base == -math.inf and exponent % 1 > 0:
        return math.nan
    try:
        return math.pow(base, exponent)
    except ValueError:
        return math.nan
    except OverflowError:
        return -math.inf if base < 0 and exponent % 2 else math.inf


def _no_power(base: Any, exponent: Any) -> Any:
    undefined = (base != base) | (exponent != exponent) | ((base == 0) & (exponent < 0))
    return undefined | ((base == -math.inf) & (np.floor(exponent) != exponent))


_before = set(TEMPLATES)
NAMES.update(power=_power, largest_exponent=_LARGEST_EXPONENT)

inline("add", "{0} + {1}", _float(np.add), nan_safe=True)
inline("subtract", "{0} - {1}", _float(np.subtract), nan_safe=True)
inline("multiply", "{0} * {1}", _float(np.multiply), nan_safe=True)
inline("divide", _by_divisor("/"), _unless(np.divide, lambda _, b: b == 0), nan_safe=True)
inline("modulo", _by_divisor("%"), _float(np.remainder), nan_safe=True)
inline("power", "power({0}, {1})", _unless(np.power, _no_power))
inline("sqrt", "math.sqrt({0}) if {0} >= 0.0 else nan", _float(np.sqrt), nan_safe=True)
inline("log", "math.log({0}) if {0} > 0.0 else nan", _unless(np.log, lambda a: a == 0), nan_safe=True)
inline("log1p", "math.log1p({0}) if {0} > -1.0 else nan", _unless(np.log1p, lambda a: a == -1), nan_safe=True)
inline("exp", "inf if {0} > largest_exponent else math.exp({0})", _float(np.exp), nan_safe=True)
inline("expm1", "inf if {0} > largest_exponent else math.expm1({0})", _float(np.expm1), nan_safe=True)
inline("sin", "math.sin({0}) if -inf < {0} < inf else nan", _float(np.sin), nan_safe=True)
inline("cos", "math.cos({0}) if -inf < {0} < inf else nan", _float(np.cos), nan_safe=True)
inline("floor", "{0} // 1.0 if -inf < {0} < inf else {0}", _float(np.floor), nan_safe=True)
inline("absolute", "abs({0})", _float(np.absolute), nan_safe=True)
inline("minimum", "{0} if {0} < {1} else {1}", _float(np.minimum))
inline("maximum", "{0} if {0} > {1} else {1}", _float(np.maximum))
IN_PLACE.update(TEMPLATES.keys() - _before)
