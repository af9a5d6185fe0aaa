"""Arithmetic. Where Python would raise and NumPy would give an infinity, both give what the primitive says."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from prepline.program import Expr
from prepline.runtime.rules.registry import NAMES, inline

_LARGEST_EXPONENT = math.log(sys.float_info.max)


def _float(ufunc: Any) -> Callable[..., Any]:
    """Booleans may come as bool arrays, which NumPy would add as bools."""
    return partial(ufunc, dtype=np.float64)


def _unless(ufunc: Any, undefined: Callable[..., Any]) -> Callable[..., Any]:
    def compute(*args: Any) -> Any:
        bad = undefined(*args)
        result = ufunc(*args, dtype=np.float64)
        if np.count_nonzero(bad):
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
    if np.size(exponent) < np.size(base) and np.all(exponent > 0):  # Under these, NaN stays NaN by itself.
        lowest = base == -math.inf
        return bool(np.count_nonzero(lowest)) and lowest & (np.floor(exponent) != exponent)
    undefined = (base != base) | (exponent != exponent) | ((base == 0) & (exponent < 0))
    return undefined | ((base == -math.inf) & (np.floor(exponent) != exponent))


_rule = partial(inline, nan_safe=True)
_stage = partial(_rule, fused=False)
NAMES.update(power=_power, largest_exponent=_LARGEST_EXPONENT)

_rule("add", "{0} + {1}", _float(np.add))
_rule("subtract", "{0} - {1}", _float(np.subtract))
_rule("multiply", "{0} * {1}", _float(np.multiply))
_rule("divide", _by_divisor("/"), _unless(np.divide, lambda _, b: b == 0))
_stage("modulo", _by_divisor("%"), _float(np.remainder))
_stage("power", "power({0}, {1})", _unless(np.power, _no_power), nan_safe=False)
_rule("sqrt", "math.sqrt({0}) if {0} >= 0.0 else nan", _float(np.sqrt))
_stage("log", "math.log({0}) if {0} > 0.0 else nan", _unless(np.log, lambda a: a == 0))
_stage("log1p", "math.log1p({0}) if {0} > -1.0 else nan", _unless(np.log1p, lambda a: a == -1))
_stage("exp", "inf if {0} > largest_exponent else math.exp({0})", _float(np.exp))
_stage("expm1", "inf if {0} > largest_exponent else math.expm1({0})", _float(np.expm1))
_stage("sin", "math.sin({0}) if -inf < {0} < inf else nan", _float(np.sin))
_stage("cos", "math.cos({0}) if -inf < {0} < inf else nan", _float(np.cos))
_stage("arcsin", "math.asin({0}) if abs({0}) <= 1.0 else nan", _float(np.arcsin))
_stage("arccos", "math.acos({0}) if abs({0}) <= 1.0 else nan", _float(np.arccos))
_stage("arctan2", "math.atan2({0} + 0.0, {1} + 0.0)", lambda y, x: np.arctan2(y + 0.0, x + 0.0))
_rule("latitude", "{0} if abs({0}) <= 90.0 else nan", _unless(np.positive, lambda a: abs(a) > 90))
_rule("floor", "{0} // 1.0 if -inf < {0} < inf else {0}", _float(np.floor))
_rule("absolute", "abs({0})", _float(np.absolute))
_rule("minimum", "{0} if {0} < {1} else {1}", _float(np.minimum), nan_safe=False)
_rule("maximum", "{0} if {0} > {1} else {1}", _float(np.maximum), nan_safe=False)
