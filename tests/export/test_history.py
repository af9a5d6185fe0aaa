import numpy as np
import polars as pl
import pytest

import prepline as pp
from tests.export.engines import engine, postgres  # noqa: F401
from tests.history_oracle import LOGS, assert_close, expected, fitted, generated

on_databases = pytest.mark.parametrize("engine", ["duckdb", "postgres"], indirect=True)


@on_databases
@pytest.mark.parametrize("kind", LOGS)
def test_a_query_equals_the_oracle(kind, engine):  # noqa: F811
    log, rows, events = generated(kind, seed=3)
    prep = fitted(events, rows)
    found, reasons = engine.run(prep.program, rows, {"orders": log})
    assert not any(reasons)
    assert_close(found, expected(kind, log, rows, prep.features))


@on_databases
def test_a_query_keeps_the_digits_of_a_recent_window(engine):  # noqa: F811
    log = pl.DataFrame({"t": np.arange(100.0), "x": [1e150, *[1e9 + 0.25, 1e9 + 0.75] * 49, 1e9 + 0.25]})
    rows, step = pl.DataFrame({"t": [100.0]}), pp.Window("x", over=4, stats=["sum", "std", "trend"])
    prep = pp.Recipe([step, pp.Drop("t")], time="t").fit(rows, events={"log": pp.Events(log, time="t")})
    assert_close(engine.run(prep.program, rows, {"log": log})[0], [[4e9 + 2, 0.25 * (4 / 3) ** 0.5, -0.1]])


@on_databases
def test_stale_empty_or_unreadable_events_reject_the_rows(engine):  # noqa: F811
    log, rows = pl.DataFrame({"t": [1, 2], "x": [5, 6]}), pl.DataFrame({"t": [3, 9]})
    recipe = pp.Recipe([pp.Window("x", stats="sum"), pp.Drop("t")], time="t")
    program = recipe.fit(rows[:1], events={"log": pp.Events(log, time="t")}).program
    found, reasons = engine.run(program, rows, {"log": log})
    assert found == [[11], [None]] and reasons[0] is None and "stale" in reasons[1]
    assert all("stale" in reason for reason in engine.run(program, rows, {"log": log.clear()})[1])
    broken = log.with_columns(x=pl.Series(["5", "six"]))
    assert all("cannot be read" in reason for reason in engine.run(program, rows, {"log": broken})[1])
