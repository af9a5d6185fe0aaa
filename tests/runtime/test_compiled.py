"""Compiled loops give exactly what plain NumPy gives, whatever the buffers look like."""

import math
import random
import subprocess
import sys

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import prepline as pp
from prepline.algorithms.factorize import factorize
from prepline.algorithms.native import kernel, machine, over_rows
from prepline.algorithms.reductions import sums
from prepline.program import Field, constant, ops
from prepline.program.primitives.blocks import input_block
from prepline.runtime.batch.chunk import Target
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.plan import Plan
from prepline.tables.frame import as_frame

SPECIAL = [math.nan, math.inf, -math.inf, 0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 1e308, -1e308, 5e-324]
OPERATIONS = [
    lambda a, b: a + b,
    lambda a, b: a - b,
    lambda a, b: a * b,
    lambda a, b: a / b,
    lambda a, b: a % b,
    lambda a, b: a < b,
    lambda a, b: a == b,
    lambda a, b: (a <= b) | (a > 1),
    lambda a, b: (a <= b) & ~ops.is_missing(a),
    lambda a, b: ops.where(a > 0, a, b),
    lambda a, _: ops.floor(a),
    lambda a, _: abs(a),
    lambda a, _: ops.sqrt(a),
    lambda a, _: ops.log(a),
    BUCKET := lambda a, _: ops.bucket(a, edges=[0, 1]),
    ops.fill,
    ops.minimum,
    ops.maximum,
]


@pytest.fixture
def path(monkeypatch):
    """Chooses how even the shortest table is run. It gives the sources that have been compiled."""
    compiled, compile_ = [], machine.compiled
    monkeypatch.setattr(machine, "compiled", lambda *args: compiled.append(args[0]) or compile_(*args))

    def choose(name):
        for threshold in "LONG", "BY_COLUMN":
            monkeypatch.setattr(kernel, threshold, 0 if name == "compiled" else math.inf)
        monkeypatch.setattr(kernel, "LOAD_AFTER", 0.0)
        monkeypatch.setattr(kernel, "COMPILE_AFTER", 0.0)
        monkeypatch.setattr("prepline.algorithms.factorize.FEW", 0)
        monkeypatch.setattr("prepline.runtime.batch.plan.BLOCK", 24)
        return compiled

    return choose


def layouts(table):
    """The same kind of table whole, sliced inside a byte, in chunks, empty, all null, and as arrays."""
    chunked = pl.concat([table[:5], table[5:5], table[5:]], rechunk=False)
    arrays = {column.name: column.to_numpy()[::2] for column in table}
    return [table, table[3:-2], table[8:9], chunked, table[:0], table.clear(19), arrays]


def numbers(rng, height=61):
    def column(values, kind):
        # What lies under a null must not matter.
        return pl.Series(pa.array(rng.choice(values, height).astype(kind), mask=rng.random(height) < 0.2))

    return pl.DataFrame(
        {"a": column(SPECIAL, "f8"), "b": column(SPECIAL[:9], "f4"), "c": column([-3, 0, 7], "i2")}
    )


def assert_paths_agree(path, roots, conditions, tables, lanes=()):
    """Both paths give the same values and rejections, and validity bits that match the values."""

    def results(rows):
        frame, shape = as_frame(rows), (len(roots), *lanes)
        out, present = (
            np.full((*shape, frame.height), 7.0),
            np.zeros((*shape, (frame.height + 7) // 8), np.uint8),
        )
        failed = Plan(roots, conditions).run(Batch(frame), list(map(Target, out, present)))
        assert (np.unpackbits(present, axis=-1, count=frame.height, bitorder="little") == (out == out)).all()
        return np.vstack([*out, failed])

    path("plain")
    wanted = list(map(results, tables))
    path("compiled")
    for rows, own in zip(tables, wanted, strict=True):
        np.testing.assert_array_equal(results(rows), own)


@pytest.mark.parametrize("seed", range(30))
def test_random_programs_agree(seed, path):
    rng, table = random.Random(seed), numbers(np.random.default_rng(seed))
    nodes = [ops.read(Field(name, "number")) for name in table.columns]
    for _ in range(rng.randint(2, 25)):
        nodes.append(rng.choice(OPERATIONS)(rng.choice(nodes[-4:]), rng.choice([*nodes, 2.0, -0.5, 0.0])))
    roots = [nodes[-1], rng.choice(nodes), rng.choice(nodes)]
    conditions = [ops.is_invalid(rng.choice(nodes)), rng.choice(nodes) > 2]
    assert_paths_agree(path, roots, conditions, layouts(table))


def matrices(values):
    """By rows, by columns, narrow, with gaps between the values, backwards, and with one row or none."""
    narrow = np.where(abs(values) == 1e308, 3, values).astype("f4")
    spread = values.repeat(2, axis=1)[:, ::2]
    return [values, np.asfortranarray(values)[3:], narrow, spread, values[::-1, ::-1], values[:1], values[:0]]


@pytest.mark.parametrize("seed", range(20))
def test_random_programs_on_blocks_agree(seed, path):
    rng, values = random.Random(seed), np.random.default_rng(seed).choice(SPECIAL, (61, 6))
    nodes = [input_block(names=[f"x{at}" for at in range(5)])]
    others = [ops.read(Field("x5", "number")) * 2, constant(np.arange(5.0) - 1), constant(2.0), -0.5]
    elementwise = [operation for operation in OPERATIONS if operation is not BUCKET]
    for _ in range(rng.randint(2, 25)):
        nodes.append(rng.choice(elementwise)(rng.choice(nodes[-4:]), rng.choice([*nodes[-4:], *others])))
    roots = [nodes[-1], rng.choice(nodes)]
    conditions = [ops.is_invalid(rng.choice(nodes)), ops.is_invalid(others[0])]
    assert_paths_agree(path, roots, conditions, matrices(values), lanes=(5,))


def test_a_loop_and_a_numpy_call_may_share_a_constant(path):
    x, three = ops.read(Field("x", "number")), constant(3.0)
    path("compiled")
    (found,) = Plan([x % three + x * three]).columns(Batch(as_frame({"x": np.arange(20.0)})))
    assert found.tolist() == [at % 3 + at * 3 for at in range(20)]


@pytest.mark.parametrize("height", [1, 31, 32, 1000])
def test_sums_have_the_same_bits(height, path):
    rng = np.random.default_rng(height)
    lanes = np.where(rng.random((5, height)) < 0.2, np.nan, rng.lognormal(0, 5, (5, height)))
    lanes[3], lanes[4] = np.nan, -0.0
    path("plain")
    wanted = sums(lanes, True)
    path("compiled")
    np.testing.assert_array_equal(sums(lanes, True), wanted)
    np.testing.assert_array_equal(sums(lanes, False)[:3], wanted[:3])
    assert wanted[0].tolist() == np.count_nonzero(lanes == lanes, axis=1).tolist()
    np.testing.assert_allclose(wanted[3] * wanted[0], np.nansum(lanes, axis=1), rtol=1e-13)


@pytest.mark.parametrize("levels", [5, 700])
def test_texts_share_a_code_only_if_they_are_equal(levels, path, monkeypatch):
    # With this seed every text has the same hash, so only comparing them tells them apart.
    monkeypatch.setattr("prepline.algorithms.factorize.SEED", 0)
    stems = ["", "é", "12 bytes.", "the same long start "]
    names = [
        None,
        "",
        *(f"{stems[at % 4]}{at:03}{' and the same end' * (at % 8 > 3)}" for at in range(levels)),
    ]
    texts = pl.DataFrame(
        {"t": pl.Series(names)[np.random.default_rng(0).integers(0, len(names), 3000) ** 2 // len(names)]}
    )
    path("compiled")
    for table in layouts(texts)[:-1]:
        coded = factorize(table["t"])
        assert coded.to_list() == table["t"].to_list()
        assert table.height < 100 or len(coded.levels) == table["t"].n_unique()


def test_a_recipe_agrees_and_its_columns_share_one_loop(path):
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(203, 5)), list("abcde")).with_columns(
        pl.all().map_batches(lambda x: x.scatter(rng.choice(203, 20), None), pl.Float64),
        t=pl.Series(rng.choice(["x", "y", "a level of many bytes"], 203)),
    )
    prep = pp.Recipe([pp.Impute(), pp.Standardize(), pp.Clip(low=-1.25), pp.OneHot()]).fit(table)
    path("plain")
    wanted = [(prep.apply_matrix(rows, dtype="float32"), prep.apply(rows)) for rows in layouts(table)]
    over_rows.cache_clear()
    compiled = path("compiled")
    for rows, (matrix, frame) in zip(layouts(table), wanted, strict=True):
        np.testing.assert_array_equal(prep.apply_matrix(rows, dtype="float32"), matrix)
        assert prep.apply(rows).equals(frame)
    assert len({source for source in compiled if "failed" in source}) == 1


def test_a_float32_overflow_is_refused_unless_its_row_is_rejected(path):
    prep = pp.Recipe([pp.CheckRange("x", low=0, outside="reject")]).fit({"x": [1.0, 2.0]})
    path("compiled")
    assert np.isnan(prep.apply_matrix({"x": [-1e300] * 9}, dtype="float32", on_reject="null")).all()
    with pytest.raises(pp.PreplineError, match="too large for float32"):
        prep.apply_matrix({"x": [1.0] * 8 + [1e300]}, dtype="float32")


def test_plain_code_serves_where_memory_cannot_be_made_executable(path, monkeypatch):
    def refuse():
        raise PermissionError("cannot allocate executable memory")

    monkeypatch.setattr(machine.llvm, "check_jit_execution", refuse)
    over_rows.cache_clear()
    compiled = path("compiled")
    prep = pp.Recipe([pp.Center()]).fit({"x": [1.0, 3.0]})
    assert prep.apply_matrix({"x": [5.0] * 9}).ravel().tolist() == [3.0] * 9
    assert compiled
    over_rows.cache_clear()


def test_a_short_table_never_loads_the_compiler():
    script = """
import sys, numpy as np, prepline as pp
from prepline.algorithms.native import kernel
kernel.LOAD_AFTER = kernel.COMPILE_AFTER = 0
table = {"x": np.arange(2000.0), "t": ["a", "b"] * 1000}
pp.Recipe([pp.Standardize(), pp.OneHot()]).fit(table).apply(table)
assert "llvmlite" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
