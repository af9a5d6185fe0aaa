"""Logarithms, powers, and the power transforms that are fitted by likelihood."""

from __future__ import annotations

import math
from typing import Annotated, ClassVar

from pydantic import Field

from prepline.errors import PreplineError
from prepline.program import Expr, ops
from prepline.steps.base import Finite
from prepline.steps.column import ColumnStep
from prepline.summaries import Extent
from prepline.summaries.curves import MAX_POWER, Curve, PowerFit

# How many training ranges beyond its own an inverted feature may lie, where the curve flattens out.
_REACH = 1000


class Log(ColumnStep):
    """The logarithm of `x + offset`. A row in which that sum is not positive is rejected.

    Args:
        base: By default, e.
        offset: 1 suits counts and amounts that can be 0, and is exact for small values.

    Examples:
        >>> pp.Recipe([pp.Log(base=10, offset=1)]).fit({"views": [0, 5]}).apply_row({"views": 99})
        array([2.])
    """

    base: Annotated[Finite, Field(gt=0)] = math.e
    offset: Finite = 0.0

    def check(self) -> None:
        if self.base == 1:
            raise PreplineError("base must not be 1.")

    def build(self, x: Expr, seen: None) -> Expr:
        return (ops.log1p(x) if self.offset == 1 else ops.log(x + self.offset)) / math.log(self.base)

    def invert(self, y: Expr, seen: None) -> Expr:
        y = y * math.log(self.base)
        return ops.expm1(y) if self.offset == 1 else ops.exp(y) - self.offset


class Power(ColumnStep):
    """Raise to a power, or take a root. A row with no real result, such as the square root of -1, is rejected.

    Inverting holds a value that the power cannot give at 0, or for a negative exponent at the greatest
    training value. An even power of a column with negative values has no inverse.

    Args:
        exponent: Any number but 0.
        root: In place of an exponent: 2 for the square root, which is the default. An odd root keeps the sign.

    Examples:
        >>> pp.Recipe([pp.Power(root=3)]).fit({"x": [1, 8]}).apply_row({"x": -27})
        array([-3.])
    """

    exponent: Finite | None = None
    root: Annotated[int, Field(ge=2, le=1000)] | None = None

    def check(self) -> None:
        if self.exponent == 0:
            raise PreplineError("exponent 0 would make every value 1. Use Log.")
        if self.exponent is not None and self.root is not None:
            raise PreplineError("give exponent or root, and not both.")

    @property
    def _exponent(self) -> float:
        return self.exponent or 1 / (self.root or 2)

    @property
    def _odd(self) -> bool:
        return (self.root or self._exponent) % 2 == 1

    def needs(self, x: Expr) -> Extent | None:
        return Extent(x) if self._exponent < 0 or self._exponent % 2 == 0 else None

    def build(self, x: Expr, seen: Extent | None) -> Expr:
        return _raised(x, self._exponent, keep_sign=self._odd and self.root is not None)

    def invert(self, y: Expr, seen: Extent | None) -> Expr | None:
        if self._odd and (seen is None or seen.min < 0):
            return _raised(y, 1 / self._exponent, keep_sign=True)
        if seen is not None and seen.min < 0 and self._exponent % 2 == 0:
            return None
        if seen is None or self._exponent > 0:
            return _raised(ops.maximum(y, 0.0), 1 / self._exponent)
        return ops.minimum(ops.where(y > 0, _raised(y, 1 / self._exponent), seen.max), seen.max)


def _raised(x: Expr, exponent: float, keep_sign: bool = False) -> Expr:
    if keep_sign:
        return abs(x) ** exponent * ops.where(x < 0, -1.0, 1.0)
    return ops.sqrt(x) if exponent == 0.5 else x * x if exponent == 2 else x**exponent


def _bend(log: Expr, power: float) -> Expr:
    return ops.expm1(log * power) / power if power else log


def _unbend(y: Expr, power: float) -> Expr:
    return ops.log1p(ops.maximum(y * power, 2.0**-52 - 1)) / power if power else y


def _sides(curve: Curve) -> tuple[float, float, float]:
    """Of a Yeo-Johnson curve: the sign of the unit's side of zero, the power there, and the other's weight."""
    sign = math.copysign(1, curve.unit)
    power = curve.power if sign > 0 else 2 - curve.power
    return sign, power, math.exp(min(max(-power * math.log(abs(curve.unit) or 1), -600), 600))


def on_curve(x: Expr, curve: Curve, negatives: bool = True) -> Expr:
    """A number on a power curve, standardized. Without `negatives`, the number is known to have none."""
    if not curve.signed:
        return (_bend(ops.log(x / (curve.unit or 1.0)), curve.power) - curve.mean) / curve.scale
    sign, power, weight = _sides(curve)
    near = ops.maximum(x * sign, 0.0) if negatives else x
    y = _bend(ops.log((near + 1) / abs(curve.unit)) if curve.unit else ops.log1p(near), power)
    if negatives:
        y = y - _bend(ops.log1p(ops.maximum(x * -sign, 0.0)), 2 - power) * weight
    return (y * sign - curve.mean) / curve.scale


def off_curve(y: Expr, curve: Curve) -> Expr:
    """The inverse of `on_curve`. Past a level that the curve never reaches, it is flat."""
    y = y * curve.scale + curve.mean
    if not curve.signed:
        return ops.exp(_unbend(y, curve.power)) * (curve.unit or 1.0)
    sign, power, weight = _sides(curve)
    y = y * sign
    at_zero = (weight - 1) / power if power else -math.log(abs(curve.unit) or 1)
    log = _unbend(y, power)
    near = ops.exp(log) * abs(curve.unit) - 1 if curve.unit else ops.expm1(log)
    return ops.where(y >= at_zero, near, -ops.expm1(_unbend((at_zero - y) / weight, 2 - power))) * sign


class _Likeliest(ColumnStep):
    standardize: bool = True
    max_power: Annotated[Finite, Field(ge=1)] = MAX_POWER

    signed: ClassVar[bool]

    def needs(self, x: Expr) -> PowerFit:
        return PowerFit(x, self.signed, self.standardize, self.max_power)

    def build(self, x: Expr, seen: PowerFit) -> Expr:
        self.learned(power=seen.curve.power)
        if seen.distinct < 2:
            self.note(f"{'is constant' if seen.distinct else 'has no usable values'}, so its power is 1.")
        elif abs(seen.curve.power) > self.max_power * 0.9999:
            self.note(f"would take a power beyond max_power, {self.max_power:g}.")
        return on_curve(x, seen.curve)

    def invert(self, y: Expr, seen: PowerFit) -> Expr:
        # Toward the level that the curve never reaches, a slight error in a prediction becomes a vast one.
        on_target, power = self.table.training.on_target, seen.curve.power
        reach = 0 if on_target else _REACH * (seen.max - seen.min)
        floored = power > 2 if self.signed else power > 0 and on_target
        low = max(seen.min - reach, -1e308) if floored else None
        return ops.clip(off_curve(y, seen.curve), low, min(seen.max + reach, 1e308) if power < 0 else None)


class BoxCox(_Likeliest):
    """The Box-Cox transform, with the power that makes the column most likely normal.

    A row whose value is not positive is rejected; `YeoJohnson` takes any. A constant column gets power 1, and
    becomes 0. The search leaves out powers under which training values would overflow or become equal.

    Where the curve flattens toward a level that it never reaches, the inverse is held: a target at its
    training extreme, and a feature above 0 and within 1,000 training ranges of it.

    Args:
        standardize: Give the result mean 0 and deviation 1.
        max_power: The bound on the power, of either sign. Years can ask for hundreds, which would send a
            value just outside the training range far away.

    Examples:
        >>> pp.Recipe([pp.BoxCox()]).fit({"x": [1, 10, 100]}).apply_row({"x": 1000}).round(3)
        array([2.449])
    """

    signed = False


class YeoJohnson(_Likeliest):
    """The Yeo-Johnson transform, with the power that makes the column most likely normal.

    It is like `BoxCox`, and takes any number. A constant column gets power 1, and becomes 0. On a side where
    the curve flattens out, an inverted target is held at its training extreme, and an inverted feature within
    1,000 training ranges of it.

    Args:
        standardize: False gives the textbook formula.
        max_power: The bound on the power, of either sign, as for `BoxCox`.

    Examples:
        >>> pp.Recipe([pp.YeoJohnson()]).fit({"x": [0, 9, 99]}).apply_row({"x": 999}).round(3)
        array([2.449])
    """

    signed = True
