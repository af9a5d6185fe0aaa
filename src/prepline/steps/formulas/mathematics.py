"""The functions of a formula that are composed of primitives, and so need no rule in any runtime or export."""

from __future__ import annotations

import math

from prepline.errors import PreplineError
from prepline.program import Expr, ops
from prepline.program.primitives.arithmetic import arctan2, latitude

# The Earth's mean radius in kilometres, as the International Union of Geodesy and Geophysics gives it.
EARTH_RADIUS = 6371.0088
RADIAN = math.pi / 180
# Up to here, a double holds a power of ten exactly.
_MAX_DIGITS = 22


def ceil(x: Expr) -> Expr:
    """The least whole number that is not below `x`."""
    return 0 - ops.floor(-x)


def trunc(x: Expr) -> Expr:
    """The whole part."""
    return ops.where(x < 0, ceil(x), ops.floor(x))


def sign(x: Expr) -> Expr:
    """-1, 0 or 1."""
    return (x > 0) - (x < 0)


def rounded(x: Expr, digits: Expr | None = None) -> Expr:
    """The nearest number with so many decimals. A half goes to the even neighbour, as in NumPy and pandas."""
    places = 0.0 if digits is None else digits.value
    if not (isinstance(places, float) and places.is_integer() and abs(places) <= _MAX_DIGITS):
        raise PreplineError(f"round takes its digits as a whole number from -{_MAX_DIGITS} to {_MAX_DIGITS}.")
    scale = float(10 ** abs(int(places)))
    if places <= 0:
        return _nearest_whole(x / scale) * scale
    # A larger number has no digit in that place, and scaling it could overflow.
    limit = 2.0**53 / scale
    return ops.where(abs(x) < limit, _nearest_whole(ops.clip(x, -limit, limit) * scale) / scale, x)


def _nearest_whole(x: Expr) -> Expr:
    below = ops.floor(x)
    rest, is_odd = x - below, ops.floor(below * 0.5) < below * 0.5
    return below + ((rest > 0.5) | ((rest == 0.5) & is_odd))


def haversine(lat1: Expr, lon1: Expr, lat2: Expr, lon2: Expr) -> Expr:
    """The great-circle distance in kilometres between two points that are given in degrees."""
    lat1, lat2, half = latitude(lat1), latitude(lat2), RADIAN / 2
    north, middle, east = (lat2 - lat1) * half, (lat2 + lat1) * half, (lon2 - lon1) * half
    across, along = ops.sin(east), ops.cos(east)
    # The chords to the second point and to its antipode. With both, no distance loses digits.
    near = _length(ops.sin(north) * along, ops.cos(middle) * across)
    far = _length(ops.cos(north) * along, ops.sin(middle) * across)
    return arctan2(near, far) * (2 * EARTH_RADIUS)


def _length(a: Expr, b: Expr) -> Expr:
    return ops.sqrt(a * a + b * b)
