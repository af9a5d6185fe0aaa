"""The paths that only large tables take, run on small ones by shrinking the limits that choose them."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import prepline as pp
from prepline import threads
from prepline.algorithms.native import kernel
from prepline.tables.frame import as_frame
from tests.conformance.test_rules import assert_close, assert_same, columns_of, each_case, is_numeric, outcome

LIMITS = {
    "algorithms.native.kernel": {"LONG": 2, "BY_COLUMN": 2},
    "algorithms.factorize": {"FEW": 4},
    "algorithms.search": {"_FEW_EDGES": 2, "_FEW_VALUES": 2},
    "runtime.batch.plan": {"WORKERS": 3},
    "runtime.batch.columns": {"BLOCK": 2},
    "runtime.batch.distinct": {"FEW": 4},
    "runtime.contract.columns": {"FEW": 4},
    "algorithms.notation.columns": {"_BLOCK": 50},
    "runtime.rules.words": {"_PIECE": 7},
    "runtime.rules.neighbors": {"_MANY": 2, "_TOGETHER": 0},
    "runtime.rules.isolation": {"_PATHS": 2000},
    "fitting.passes": {"BLOCK": 16, "_KEPT_AFTER": 0},
    "tables.buffers": {"_SHORT": 1},
    "tables.assembly": {"_SHORT": 2},
    "threads": {"WORKERS": 3},
}


@pytest.fixture
def shrink(monkeypatch):
    """Given the size of a block, makes every table a large one, and its result's memory a used one."""

    def used(width, height, dtype, zeroed):
        return np.full((width, height), 0 if zeroed else 7, dtype)

    def apply(block, compiled=False):
        for name in ("LOAD_AFTER", "COMPILE_AFTER"):
            monkeypatch.setattr(kernel, name, 0.0 if compiled else math.inf)
        monkeypatch.setattr("prepline.runtime.batch.plan.BLOCK", block)
        monkeypatch.setattr("prepline.runtime.batch.outputs.allocate", used)
        monkeypatch.setattr("prepline.runtime.batch.columns.allocate", used)
        monkeypatch.setattr(threads, "_pool", pool)
        for module, limits in LIMITS.items():
            for name, value in limits.items():
                monkeypatch.setattr(f"prepline.{module}.{name}", value)

    with ThreadPoolExecutor(3) as pool:
        yield apply


def in_chunks(table):
    """The same rows, in chunks that start inside a byte of their bitmaps. One is empty."""
    padded = pl.concat([table.head(3), table], rechunk=True)
    return pl.concat([padded[3:40], padded[40:40], padded[40:]], rechunk=False)


def read_only(table):
    """Columns of floats as arrays that refuse to be written to."""
    columns = {c.name: c.to_numpy().copy() if c.dtype == pl.Float64 else c for c in table}
    for column in columns.values():
        if isinstance(column, np.ndarray):
            column.flags.writeable = False
    return columns


@each_case
def test_applying_at_size_gives_the_plain_result(case, shrink):
    typed = as_frame(case.training()).to_polars().drop(case.target or [])
    mixed = columns_of(case.new_rows())
    coded = typed.cast({pl.String: pl.Categorical})
    plain = {"typed": outcome(case.prep, typed), "mixed": outcome(case.prep, mixed)}
    for block, table, wanted in [
        (16, in_chunks(typed), plain["typed"]),
        (1024, in_chunks(coded), plain["typed"]),
        (64, read_only(typed), plain["typed"]),
        (32, mixed, plain["mixed"]),
    ]:
        shrink(block, compiled=block > 16)
        prep = pp.Preprocessor(case.prep.program)
        assert_same(outcome(prep, table), wanted, case.tolerance)
        if is_numeric(prep) and block >= 64:
            matrix = prep.apply_matrix(table, on_reject="drop", dtype="float32", sparse=block > 64)
            assert_close(matrix.toarray() if block > 64 else matrix, wanted[0], max(case.tolerance, 1e-6))


@each_case
def test_fitting_at_size_gives_the_plain_result(case, shrink):
    table = as_frame(case.training()).to_polars()
    prep, adjusted = case.fit(table)
    shrink(64)
    found, large = case.fit(read_only(table))
    close = dict.fromkeys(["rel_tol", "abs_tol"], max(case.tolerance, 1e-7))
    assert_frame_equal(large, adjusted, **close)
    assert_frame_equal(found.apply(table, on_reject="null"), prep.apply(table, on_reject="null"), **close)
    assert found.program.facts == prep.program.facts
