"""Every step, through every export, on missing, unseen, boundary and rejected rows: faithful, or refused."""

import math
import re
from functools import cache

import polars as pl
import pytest
import sqlglot
from psycopg.errors import NumericValueOutOfRange

import prepline as pp
from prepline.program import Field
from prepline.program.graph import walk
from prepline.runtime.contract.values import reader
from tests.conformance.cases import CASES
from tests.conformance.export_support import PAGE, TITLES, exported, page, support
from tests.export.engines import assert_faithful, engine, postgres  # noqa: F401
from tests.spark_session import spark  # noqa: F401

each_case = pytest.mark.parametrize("number", range(len(CASES)), ids=lambda number: CASES[number].name)


def boundaries(program):
    """For each numeric input, the constants that it is compared with directly, and their neighbours."""
    found = {}
    for node in walk(program.roots):
        if node.op in ("bucket", "less", "at_most"):
            points = node.attrs.get("edges", [arg.value for arg in node.args if arg.op == "const"])[:6]
            for field in [
                arg.attrs["field"] for arg in node.args if (arg.op, arg.kind) == ("input", "number")
            ]:
                near = [
                    math.nextafter(point, to)
                    for point in points
                    if point
                    for to in (-math.inf, point, math.inf)
                ]
                found.setdefault(field.name, set()).update(near)
    return [(name, value) for name, values in found.items() for value in sorted(values)]


def stored(name, field, values):
    """The values in a typed column, as a database would hold them."""
    values = list(map(reader(Field(name, field.kind, zone=field.zone)), values))
    if field.kind == "category":
        return pl.Series(name, [None if value == "\uffff" else value for value in values], pl.String)
    if field.kind == "list":
        return pl.Series(
            name, [None if v in (None, ("\uffff",)) else list(v) for v in values], pl.List(pl.String)
        )
    column = pl.Series(name, values, pl.Float64)
    if field.kind != "date":
        return column.fill_nan(None) if field.kind == "boolean" else column
    moments = column.cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
    return moments.dt.replace_time_zone("UTC").dt.convert_time_zone(field.zone) if field.zone else moments


@cache
def new_rows(number):
    case = CASES[number]
    rows = case.new_rows()
    rows += [rows[0] | {name: value} for name, value in boundaries(case.prep.program)]
    fields = {f.name: f for f in sorted(case.prep.program.contract, key=lambda f: f.kind == "category")}
    return pl.DataFrame([stored(name, field, [row[name] for row in rows]) for name, field in fields.items()])


def ordinary(frame):
    """The rows without a number that is absurdly large."""
    sizes = [
        pl.selectors.float().abs(),
        pl.selectors.list().list.eval(pl.element().cast(float, strict=False).abs()).list.max(),
    ]
    return frame.remove(
        pl.any_horizontal(s.is_between(1e100, math.inf, "left") for s in sizes).fill_null(False)
    )


def unusual(case):
    """Whether a row has a text or a huge number that training lacks, or is one that Python rejects too."""

    def test(row):
        novel = [value for name, value in row.items() if value not in case.columns[name]]
        odd = any(isinstance(v, str) or (isinstance(v, float) and abs(v) > 1e15) for v in novel)
        return odd or case.prep.screen(pl.DataFrame([row]))[1].height > 0

    return test


def refused(number, target):
    """Whether a case is refused, which must be in the name of one of its steps or of a column that none uses."""
    result = exported(number, target)
    if not isinstance(result, pp.PreplineError):
        return False
    labels = "|".join(re.escape(step.label) for step in CASES[number].prep.program.steps)
    assert re.match(f"({labels}): column .* cannot be exported|Column .* holds (lists|bytes)", str(result))
    return True


@each_case
@pytest.mark.parametrize("engine", ["duckdb", "sqlite", "postgres", "onnx"], indirect=True)
def test_an_export_is_faithful_or_refused(number, engine):  # noqa: F811
    case = CASES[number]
    if not refused(number, engine.name):
        try:
            assert_faithful(
                engine, case.prep, new_rows(number), case.tolerance, unusual(case), case.event_tables
            )
        except NumericValueOutOfRange:
            # PostgreSQL fails the query where a sum overflows, which only absurd values may bring about.
            assert_faithful(
                engine,
                case.prep,
                ordinary(new_rows(number)),
                case.tolerance,
                unusual(case),
                case.event_tables,
            )


@pytest.mark.parametrize("engine", ["spark"], indirect=True)
def test_every_step_and_primitive_is_faithful_on_spark(engine, subtests):  # noqa: F811
    """Spark takes long over each query, so it gets few cases, which hold all the steps and primitives."""
    covers = {
        number: {type(step) for step in case.steps} | {node.op for node in walk(case.prep.program.roots)}
        for number, case in enumerate(CASES)
        if not refused(number, "spark")
    }
    left = set().union(*covers.values())
    while left:
        number = max(covers, key=lambda number: len(covers[number] & left))
        left -= covers[number]
        with subtests.test(CASES[number].name):
            case = CASES[number]
            assert_faithful(
                engine, case.prep, new_rows(number), case.tolerance, unusual(case), case.event_tables
            )


@each_case
@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_a_query_that_cannot_be_run_here_is_parsed(number, dialect):
    if not refused(number, dialect):
        (query,) = sqlglot.parse(exported(number, dialect), dialect)
        assert len(query.selects) == len(CASES[number].prep.features) + 1


PORTABLE = """
    Impute MissingIndicator Fill
    Standardize Center MaxAbsScale RobustScale Rescale NormalizeRows StandardizeRows
    Log Power BoxCox YeoJohnson Quantile BestNormal Clip Winsorize Polynomial Interact Spline
    Bin Binarize OneHot Ordinal CountEncode PoolRare TargetEncode WeightOfEvidence Cross Join Aggregate
    Keep Drop DropConstant DropCorrelated DropMissingColumns SelectByScore SelectByModel SelectBySearch Pca Svd
    DateParts Cyclic Elapsed
"""


@pytest.mark.heavy
@pytest.mark.parametrize("name", PORTABLE.split())
def test_the_usual_steps_export_everywhere(name):
    """Only a mode that hashes may be refused, as a random fill or a cross into buckets does."""
    assert "no" not in support()[name].values()
    for number in range(len(CASES)):
        for target in TITLES:
            refusal = exported(number, target)
            if isinstance(refusal, pp.PreplineError) and str(refusal).startswith(f"{name} ("):
                assert "hash" in {node.op for node in walk(CASES[number].prep.program.roots)}, refusal


@pytest.mark.heavy
def test_the_support_page_is_current():
    assert PAGE.read_text() == page(), "Rewrite it with: python -m tests.conformance.export_support"
