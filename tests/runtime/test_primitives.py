"""One table of what each primitive gives for missing, infinite and out-of-domain input, in both runtimes."""

import itertools
import math

import numpy as np
import pytest

from prepline.program import Field, constant, ops
from prepline.program.expr import PRIMITIVES
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.plan import Plan
from prepline.runtime.rules.source import Source
from prepline.tables.frame import as_frame

nan, inf = math.nan, math.inf
TABLE = [
    ("add", (nan, 1), nan), ("add", (inf, 1), inf), ("add", (1e308, 1e308), inf),
    ("subtract", (inf, inf), nan), ("multiply", (nan, 0), nan),
    ("divide", (1, 0), nan), ("divide", (0, 0), nan), ("divide", (1, inf), 0),
    ("modulo", (-1, 3), 2), ("modulo", (1, 0), nan), ("modulo", (inf, 2), nan),
    ("power", (nan, 0), nan), ("power", (1, nan), nan), ("power", (0, -1), nan), ("power", (-8, 0.5), nan),
    ("power", (-2, 3), -8), ("power", (0, 0), 1), ("power", (10, 400), inf), ("power", (-10, 401), -inf),
    ("sqrt", (-1,), nan), ("log", (0,), nan), ("log", (-1,), nan), ("log", (inf,), inf), ("log1p", (-1,), nan),
    ("exp", (710,), inf), ("exp", (-inf,), 0), ("expm1", (710,), inf), ("sin", (inf,), nan), ("cos", (nan,), nan),
    ("floor", (-0.5,), -1), ("floor", (inf,), inf), ("absolute", (-inf,), inf),
    ("minimum", (nan, 1), nan), ("maximum", (1, nan), nan), ("minimum", (inf, 1), 1),
    ("less", (nan, 1), nan), ("less", (1, nan), nan), ("at_most", (inf, inf), 1), ("equal", (nan, nan), nan),
    ("negate", (nan,), nan), ("both", (0, nan), 0), ("both", (1, nan), nan), ("either", (nan, 1), 1),
    ("either", (0, nan), nan), ("is_missing", (inf,), 0), ("is_missing", (nan,), 1), ("is_invalid", (nan,), 0),
    ("is_invalid", (-inf,), 1), ("where", (nan, 1, 2), nan), ("where", (0, nan, 2), 2), ("fill", (nan, 3), 3),
    ("fill", (inf, 3), inf), ("arcsin", (1.5,), nan), ("arcsin", (-1,), -math.pi / 2), ("arccos", (-inf,), nan),
    ("arccos", (1,), 0), ("arctan2", (0, -0.0), 0), ("arctan2", (-0.0, -1), math.pi), ("arctan2", (nan, 0), nan),
    ("arctan2", (inf, 1), math.pi / 2), ("latitude", (-90,), -90), ("latitude", (90.5,), nan),
]  # fmt: skip
SPECIAL = [nan, inf, -inf, 0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 1e308, -1e308, 5e-324, 709.78, 2.0**53]
TABLES = {
    "element": {"values": [5, nan, 7]},
    "bucket": {"edges": [-1, 0.5, 3]},
    "interpolate": {"xs": [-1, 0.5, 3], "ys": [4, 2, 8]},
}


def both_runtimes(op, rows, attrs=None, fixed=None):
    """A primitive's results for rows of arguments. `fixed` makes one argument a constant."""
    kinds = ["boolean" if kind == "boolean" else "number" for kind in PRIMITIVES[op].takes]
    args = [
        constant(rows[0][at], kind) if at == fixed else ops.read(Field(str(at), kind))
        for at, kind in enumerate(kinds)
    ]
    node = PRIMITIVES[op](*args, **attrs or {})
    table = {str(at): np.array(column, float) for at, column in enumerate(zip(*rows, strict=True))}
    source = Source()
    names = [f"unused{at}" if at == fixed else source.name(arg) for at, arg in enumerate(args)]
    source.compute([node])
    source.lines.append(f"return {source.name(node)}")
    single = source.function(names)
    return Plan([node]).columns(Batch(as_frame(table)))[0], [float(single(*map(float, row))) for row in rows]


@pytest.mark.parametrize(("op", "args", "wanted"), TABLE)
def test_stated_results(op, args, wanted):
    for found in both_runtimes(op, [args]):
        np.testing.assert_array_equal(found, [wanted])


@pytest.mark.parametrize("op", sorted({op for op, _, _ in TABLE} | set(TABLES)))
def test_the_runtimes_agree_on_all_special_values(op):
    pools = [[0.0, 1.0, nan] if kind == "boolean" else SPECIAL for kind in PRIMITIVES[op].takes]
    np.testing.assert_allclose(
        *both_runtimes(op, list(itertools.product(*pools)), TABLES.get(op)), rtol=1e-14
    )
    for fixed in range(len(pools)) if len(pools) == 2 else ():
        for value in pools[fixed]:
            rows = list(itertools.product(*pools[:fixed], [value], *pools[fixed + 1 :]))
            np.testing.assert_allclose(*both_runtimes(op, rows, fixed=fixed), rtol=1e-14, err_msg=str(rows))
