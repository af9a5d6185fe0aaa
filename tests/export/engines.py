"""Run an exported program for real, and hold it to what Python gives.

Import the `engine` fixture where it is needed, with the `postgres` and `spark` that it asks for.
"""

import dataclasses
import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
import warnings
from pathlib import Path

import duckdb
import numpy as np
import onnx
import onnxruntime
import polars as pl
import psycopg
import pytest

import prepline as pp
from prepline.errors import quote
from prepline.export.limits import ONLY_PYTHON
from prepline.export.onnx import to_onnx
from prepline.export.sql import to_sql
from prepline.program.kinds import FLOATS
from prepline.runtime.contract.values import reader

ROW = "row number"
NO_EVENTS = {}
DATABASES = ["duckdb", "sqlite", "postgres", "spark"]


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    """Gives, for each row of a frame, its features and its reason."""

    def run(self, program, frame, events=NO_EVENTS):
        with warnings.catch_warnings(action="ignore", category=pp.PreplineWarning):
            query = to_sql(dataclasses.replace(program, ids=(ROW,)), "new rows", self.name)
        rows = sorted(self.select(query, frame.with_columns(pl.int_range(pl.len()).alias(ROW)), events))
        assert [row[0] for row in rows] == list(range(frame.height))
        return [list(row[1:-1]) for row in rows], [row[-1] for row in rows]


class DuckDB(Database):
    name = "duckdb"

    def __init__(self):
        self.connection = duckdb.connect(config={"threads": 1})

    def select(self, query, frame, events=NO_EVENTS):
        for name, table in {"new rows": frame, **events}.items():
            self.connection.register(name, table.to_arrow())
        return self.connection.execute(query).fetchall()


class SQLite(Database):
    name = "sqlite"

    def select(self, query, frame, events=NO_EVENTS):
        connection = sqlite3.connect(":memory:")
        for name, table in {"new rows": frame, **events}.items():
            connection.execute(f"CREATE TABLE {quoted(name)} ({', '.join(map(quoted, table.columns))})")
            rows = table.with_columns(pl.selectors.temporal().cast(pl.String)).rows()
            connection.executemany(
                f"INSERT INTO {quoted(name)} VALUES ({', '.join('?' * table.width)})", rows
            )
        try:
            return connection.execute(query).fetchall()
        finally:
            connection.close()


class Postgres(Database):
    name = "postgres"

    def __init__(self, connection):
        self.connection = connection

    def select(self, query, frame, events=NO_EVENTS):
        with self.connection.transaction(force_rollback=True), self.connection.cursor() as cursor:
            for name, table in {"new rows": frame, **events}.items():
                self.create(cursor, quoted(name), table)
            return cursor.execute(query).fetchall()

    def create(self, cursor, table, frame):
        types = {
            "Float64": "float8",
            "Float32": "float4",
            "Int64": "int8",
            "String": "text",
            "Boolean": "bool",
        }
        types |= {"Int32": "int4", "Date": "date", "Datetime": "timestamp", "List": "text[]"}
        columns = [
            f"{quoted(name)} {types[kind.base_type().__name__]}{'tz' if getattr(kind, 'time_zone', None) else ''}"
            for name, kind in frame.schema.items()
        ]
        cursor.execute(f"CREATE TEMPORARY TABLE {table} ({', '.join(columns)})")
        with cursor.copy(f"COPY {table} FROM STDIN") as copy:
            for row in frame.rows():
                copy.write_row(row)


class Spark(Database):
    name = "spark"

    def __init__(self, session):
        self.session = session.newSession()
        self.session.conf.set("spark.sql.timestampType", "TIMESTAMP_LTZ")
        # For so few rows, compiling each query to Java would take most of the time.
        self.session.conf.set("spark.sql.codegen.wholeStage", "false")
        self.session.conf.set("spark.sql.codegen.factoryMode", "NO_CODEGEN")

    def select(self, query, frame, events=NO_EVENTS):
        for name, table in {"new rows": frame, **events}.items():
            arrow = table.to_arrow(compat_level=pl.CompatLevel.oldest())
            self.session.createDataFrame(arrow).createOrReplaceTempView(f"`{name}`")
        return [tuple(row) for row in self.session.sql(query).collect()]


class Onnx:
    name = "onnx"

    def run(self, program, frame, events=NO_EVENTS):
        model = to_onnx(program)
        onnx.checker.check_model(model, full_check=True)
        about = {entry.key: json.loads(entry.value) for entry in model.metadata_props}
        feed = {name: vector(frame[it["column"]], it["kind"]) for name, it in about["inputs"].items()}
        session = session_of(model)
        outputs = dict(zip([out.name for out in session.get_outputs()], session.run(None, feed), strict=True))
        columns = {
            name: [None if value == "" or value != value else value for value in column]
            for output, names in about["outputs"].items()
            for name, column in zip(names, outputs[output].T.tolist(), strict=True)
        }
        rows = [list(row) for row in zip(*(columns[name] for name in program.names), strict=True)]
        return rows, outputs[model.graph.output[1].name].tolist()


def session_of(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def vector(column, kind):
    if kind == "category":
        return column.cast(pl.String).fill_null("").to_numpy()
    if column.dtype == pl.String:
        return np.array(list(map(reader(pp.program.Field("", kind)), column)))
    return (column.dt.epoch("us") if column.dtype.is_temporal() else column).cast(pl.Float64).to_numpy()


@pytest.fixture(scope="session")
def postgres():
    """A connection to a server of our own, which listens only on a socket in a private folder."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if programs is None:
        pytest.skip("PostgreSQL is not in /usr/lib/postgresql; install Debian's package postgresql")
    folder = tempfile.mkdtemp(prefix="prepline-postgres-")
    user = "nobody" if os.geteuid() == 0 else None  # The server will not run as root.
    if user:
        shutil.chown(folder, user)

    def call(program, *arguments):
        command = [programs / program, "-D", f"{folder}/data", *arguments]
        subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    try:
        call("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--locale=C")
        call("pg_ctl", "-l", f"{folder}/log", "-o", f"-F -k {folder} -c listen_addresses=", "start")
        try:
            with psycopg.connect(host=folder, user="test", dbname="postgres", autocommit=True) as connection:
                yield connection
        finally:
            call("pg_ctl", "-m", "immediate", "stop")
    finally:
        shutil.rmtree(folder)


@pytest.fixture(scope="session", params=[*DATABASES, "onnx"])
def engine(request):
    if request.param in ("postgres", "spark"):
        return {"postgres": Postgres, "spark": Spark}[request.param](request.getfixturevalue(request.param))
    return {"duckdb": DuckDB, "sqlite": SQLite, "onnx": Onnx}[request.param]()


def assert_faithful(engine, prep, frame, tolerance=1e-9, may_decline=lambda row: False, events=NO_EVENTS):
    """The engine gives Python's features for each row of the frame, and rejects the same rows for the same reason.

    A row that `may_decline` may instead be rejected as one that only Python can handle.
    """
    found, reasons = engine.run(prep.program, frame, events)
    declined = [str(reason).endswith(ONLY_PYTHON) for reason in reasons]
    if engine.name == "onnx":  # A model gives no reasons.
        declined = [
            flag and may_decline(row) for flag, row in zip(reasons, frame.rows(named=True), strict=True)
        ]
    for at in np.flatnonzero(declined).tolist():
        assert may_decline(frame.row(at, named=True)), (frame.row(at), reasons[at])
        assert set(found[at]) == {None}
    frame = frame.remove(pl.Series(declined))
    found, reasons = (
        [each for each, gone in zip(part, declined, strict=True) if not gone] for part in (found, reasons)
    )
    failures = {row: rest for row, *rest in prep.screen(frame)[1].rows()}
    assert [bool(reason) for reason in reasons] == [row in failures for row in range(frame.height)]
    for row, (step, column, _, reason) in failures.items() if engine.name != "onnx" else ():
        # A query has one wording for all the ways in which a value can break its contract.
        assert reasons[row].startswith(
            f"{step}: column {quote(column)} {'is not' if step == 'contract' else reason}"
        )
    wanted = prep.apply(frame, on_reject="null").with_columns(pl.selectors.temporal().dt.epoch("us"))
    wanted = wanted.with_columns(pl.selectors.enum().to_physical())
    kinds = [column.expr.kind for column in prep.program.features for _ in column.names]
    for name, kind, values in zip(prep.features, kinds, zip(*found, strict=True), strict=True):
        if kind not in FLOATS:
            assert list(values) == wanted[name].to_list(), name
            continue
        assert all(value is None or (type(value) is float and value == value) for value in values), name
        np.testing.assert_allclose(
            np.array(values, float), wanted[name].cast(pl.Float64), tolerance / 2, tolerance / 2, err_msg=name
        )
