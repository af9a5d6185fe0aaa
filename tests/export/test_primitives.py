"""Each engine gives what Python gives for missing, infinite and out-of-domain input."""

import itertools
import math

import numpy as np
import polars as pl
import pytest

from prepline.algorithms.coded import Coded
from prepline.algorithms.values import number_text
from prepline.program import Column, Field, Program, ops
from prepline.program.expr import PRIMITIVES
from prepline.program.primitives.parsing import written_date
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.plan import Plan
from prepline.tables.frame import as_frame
from tests.export.engines import engine, postgres  # noqa: F401
from tests.runtime.test_primitives import SPECIAL, TABLE, TABLES
from tests.spark_session import spark  # noqa: F401

A, B = ops.read(Field("a", "number")), ops.read(Field("b", "number"))
TEXT = ops.read(Field("t", "category"))
VALUES = [*SPECIAL, 0.1, 1e-9, -1e-12, -8.0, 10.0, 401.0, 710.0, -800.0, 1e6 + 0.25]


def assert_same(engine, exprs, frame, tolerance=1e-13):  # noqa: F811
    program = Program(tuple(Column(name, expr) for name, expr in exprs.items()))
    found = np.array(engine.run(program, frame)[0], float)
    for name, values, wanted in zip(
        exprs, found.T, Plan(list(exprs.values())).columns(Batch(as_frame(frame))), strict=True
    ):
        wanted = wanted.expand() if isinstance(wanted, Coded) else wanted
        wrong = ~np.isclose(values, np.asarray(wanted, float), tolerance, 1e-300, equal_nan=True)
        assert not wrong.any(), (name, frame.filter(wrong).rows()[:5], values[wrong][:5], wanted[wrong][:5])


def test_special_values(engine):  # noqa: F811
    # PostgreSQL fails the query for the others.
    values = [
        v
        for v in VALUES
        if engine.name != "postgres" or not (0 < abs(v) < 1e-100 or 1e15 < abs(v) < math.inf)
    ]
    pairs = pl.DataFrame(list(itertools.product(values, values)), ["a", "b"], orient="row")
    exprs = {}
    for op in sorted({op for op, _, _ in TABLE} | set(TABLES)):
        args = [
            x > 0 if kind == "boolean" else x
            for kind, x in zip(PRIMITIVES[op].takes, [A, B, A], strict=False)
        ]
        exprs[op] = PRIMITIVES[op](*args, **TABLES.get(op, {}))
    remainders = {"modulo": exprs.pop("modulo"), "by three": A % 3, "by a fraction": A % -0.1}
    assert_same(engine, exprs, pairs)
    if engine.name == "postgres":
        pairs = pairs.remove(
            pl.col("b").is_infinite() | (pl.col("a") / pl.col("b")).abs().is_between(2**53, 1e300)
        )
    assert_same(engine, remainders, pairs, 0)


def test_constants_keep_every_bit(engine):  # noqa: F811
    rng = np.random.default_rng(0)
    values = rng.normal(size=3000) * 10.0 ** rng.integers(-12, 12, 3000)
    places = pl.DataFrame({"a": np.arange(-1, 3001.0)})
    exprs = {
        "table": ops.element(A, values=values),
        "near one": A * 1.00000001,
        "near zero": (A + 1e-60) * 1e60,
    }
    assert_same(engine, exprs, places, 0)


@pytest.mark.parametrize("size", [0, 1, 7, 8, 9, 63, 64, 700])
@pytest.mark.parametrize("engine", ["duckdb", "sqlite", "onnx"], indirect=True)
def test_searches_of_every_size(engine, size):  # noqa: F811
    edges = np.arange(size) * 0.1
    points = [*edges, *np.nextafter(edges, -1), *(edges + 0.05), math.nan, math.inf, -math.inf]
    exprs = {"bucket": ops.bucket(A, edges=edges)}
    exprs |= {"line": ops.interpolate(A, xs=edges, ys=np.sin(edges))} if size else {}
    assert_same(engine, exprs, pl.DataFrame({"a": points}))


def test_numbers_inside_categories(engine):  # noqa: F811
    numbers = [20.0, -0.0, 0.1, 0.1 + 0.2, -2.5, 1e-7, 1e20, 1e22, 2.0**60, 0.25, 7.0, 1e300, math.nan]
    frame = pl.DataFrame(list(itertools.product(numbers, ["1", "#", None])), ["a", "t"], orient="row")
    keys, text = list(map(number_text, numbers[:9])), ops.to_text(A)
    exprs = {
        "alone": ops.position(text, keys=[*keys, "7.0", "oak"]),
        "filled": ops.position(ops.fill(text, TEXT), keys=[*keys, "#"]),
        "joined": ops.position(ops.concat(TEXT, text), keys=[*("1" + key for key in keys), "##"]),
        "equal": text == "0.1",
        "missing": ops.is_missing(ops.concat(text, TEXT)),
    }
    assert_same(engine, exprs, frame)


@pytest.mark.parametrize("engine", ["duckdb", "postgres"], indirect=True)
def test_numbers_are_written_as_python_writes_them(engine):  # noqa: F811
    rng = np.random.default_rng(0)
    numbers = [
        *(rng.normal(size=500) * 10.0 ** rng.integers(-9, 21, 500)),
        0.0,
        -0.0,
        20.0,
        1e15 + 0.5,
        1e21,
        1e-4,
    ]
    found, _ = engine.run(Program((Column("text", ops.to_text(A)),)), pl.DataFrame({"a": numbers}))
    assert found == [[number_text(number)] for number in numbers]


DATES = [
    "2024-02-29", "2023-02-29", "1900-02-29", "2000-2-29", "0000-01-01", "9999-12-31", " 2024-1-5\t", "2024-13-01",
    "2024-00-10", "2024-04-31", "2024-01-31T14:30", "2024-01-31 24:00", "2024-01-31 23:59:60", "2024-01-31 junk",
    "2024-01-31t14:30:05,123456789Z", "1969-12-31 23:59:59.000057-05:30", "2024-01-31 1:05 +25", "2024-01-31 9:00 utc",
    "31/01/2024", "1/2/2024 12:00 AM", "1/2/2024 12:30p.m.", "1/2/2024 0:30 pm", "1/2/2024, at 7:15 PM", "13/13/2024",
    "Tues., 31st-JUL-18", "1-sept.-68", "1-May-69", "2024366", "2023366", "2023000", "20240131", "5", "N/A", " ",
    "20240131T1430", "20240131T143005.5-0130", "2024-01-31 14Z", "20240230T10", "2024-01-31T25", "2024-01-31T14+05",
    "yesterday", "٢٠٢٤-01-31", "2024-01-31" + " " * 100, None,
]  # fmt: skip


@pytest.mark.parametrize("engine", ["duckdb", "postgres", "spark"], indirect=True)
def test_dates_are_read_from_text(engine):  # noqa: F811
    readings = {"": ["%d/%m/%Y", "%d-%b-%y"], "Etc/GMT+5": ["%Y%j", "%Y%m%d"]}
    exprs = {
        f"in {z}": written_date(TEXT, formats=f, zone=z, earliest_year=1969) for z, f in readings.items()
    }
    assert_same(engine, exprs, pl.DataFrame({"t": DATES}), 0)


@pytest.mark.parametrize("engine", ["duckdb", "postgres", "spark"], indirect=True)
def test_a_rare_iso_form_rejects_its_row(engine):  # noqa: F811
    program = Program((Column("d", written_date(TEXT, formats=[], zone="", earliest_year=1969)),))
    found, reasons = engine.run(program, pl.DataFrame({"t": ["2024-W05-3T10", "1970-01-01"]}))
    assert found == [[None], [0.0]]
    assert reasons[0].endswith('column "t" is in a rare ISO form, which only Python can handle')
