"""Derived checks reject every row that would overflow, and are left out only where none can."""

import itertools
import random
import sys

import numpy as np
import pytest

from prepline.program import Field, ops
from prepline.program.domain import OVERFLOW, Failures
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.plan import Plan
from prepline.tables.frame import as_frame

LARGEST = sys.float_info.max
EXTREMES = [LARGEST, -LARGEST, 1e300, 1e154, -3.5, 1.0, 5e-324, 0.0]
X, Y = ops.read(Field("x", "number")), ops.read(Field("y", "number"))
OPERATIONS = [
    lambda a, b: a + b,
    lambda a, b: a - b,
    lambda a, b: a * b,
    lambda a, b: a / b,
    lambda a, b: a % b,
    lambda a, _: ops.clip(a, -1e10, 1e200),
    lambda a, _: ops.floor(a),
    lambda a, _: ops.sin(a),
    lambda a, _: ops.exp(a),
    ops.fill,
    ops.maximum,
]


def test_no_row_that_passes_is_infinite_or_lost():
    rng = random.Random(0)
    table = dict(zip("xy", np.array(list(itertools.product(EXTREMES, repeat=2))).T, strict=True))
    unchecked = 0
    for _ in range(1500):
        nodes = [X, Y]
        for _ in range(rng.randint(1, 4)):
            other = rng.choice([*nodes, 1e292, 1e-10, 0.5, -2.0, 1e110, LARGEST])
            nodes.append(rng.choice(OPERATIONS)(nodes[-1], other))
        conditions = list(Failures(0).of(nodes[-1]).values())
        values, *failed = Plan([nodes[-1], *conditions]).columns(Batch(as_frame(table)))
        passes = ~np.any([np.zeros(len(values), bool), *(when == 1 for when in failed)], axis=0)
        assert np.isfinite(values[passes]).all(), nodes
        unchecked += not conditions
    assert 100 < unchecked < 1400


@pytest.mark.parametrize(
    ("make", "checked"),
    [
        (lambda: (abs(X) - 40.0) / 12.0, False),
        (lambda: (abs(X) - 40.0) / 0.5, True),
        (lambda: abs(X) + 1e300, True),
        (lambda: ops.clip(X, 0.0, 9.0) * 1e300, False),
        (lambda: ops.clip(X, 0.0, 9.0) * 1e308, True),
        (lambda: X * Y, True),
    ],
)
def test_only_what_can_overflow_is_checked(make, checked):
    assert (OVERFLOW in Failures(0).of(make())) == checked
