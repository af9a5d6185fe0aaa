"""Events that stay in a working copy on disk, or on Spark."""

import pickle

import numpy as np
import polars as pl
import pytest

import prepline as pp
from prepline.events import archives, binding
from tests.history_oracle import assert_close, expected, fitted, generated
from tests.spark_session import spark  # noqa: F401
from tests.streaming import stream  # noqa: F401


def test_streamed_events_equal_the_oracle(stream, monkeypatch, tmp_path):  # noqa: F811
    log, rows, events = generated("zones", seed=4)
    in_memory = fitted(events, rows)
    stream(150)
    monkeypatch.setattr(binding, "MEMORY_LIMIT", 0)
    monkeypatch.setattr(archives, "FETCHED", 2000)
    log[:300].write_parquet(tmp_path / "orders.parquet")
    prep = fitted(events.replace(table=log.lazy()), rows)
    assert prep == in_memory
    wanted = expected("zones", log, rows, prep.features)
    assert_close(prep.apply_matrix(rows), wanted)
    live = in_memory.bind({"orders": tmp_path / "orders.parquet"}).append({"orders": log[300:]})
    assert_close(live.apply_matrix(rows), wanted)
    assert_close([live.apply_row(row) for row in rows[:3].to_dicts()], wanted[:3])
    with pytest.raises(pp.PreplineError, match="too large for memory"):
        pickle.dumps(live)
    with pytest.warns(pp.PreplineWarning, match="2 events with no key or no time"):
        prep.bind({"orders": pl.concat([log, log[:2].select("who")], how="diagonal").lazy()})


def test_events_and_rows_on_spark(spark):  # noqa: F811
    from pyspark.sql import functions

    log, rows, events = generated("delayed", seed=5, rows=20)
    steps = [
        pp.Window("amount", over=["9d", "all"], stats=["count", "mean", "std"]),
        pp.Drop(["who", "shop", "at"]),
    ]
    rows = rows.with_columns(row=pl.int_range(pl.len()))
    far_log, far_rows = (
        spark.createDataFrame(t.to_arrow(compat_level=pl.CompatLevel.oldest())) for t in (log, rows)
    )
    far_log, far_rows = (t.withColumn("at", t["at"].cast("timestamp_ntz")) for t in (far_log, far_rows))
    recipe = pp.Recipe(steps, ids="row", time="at")
    near, far = (recipe.fit(rows, events={"orders": events.replace(table=t)}) for t in (log, far_log))
    assert far == near
    wanted = expected("delayed", log, rows, near.features)
    assert_close(far.apply_matrix(rows), wanted)
    for prep in (near, far):
        assert_close(pl.DataFrame(prep.apply(far_rows).toArrow()).sort("row").drop("row").to_numpy(), wanted)
    with pytest.raises(pp.PreplineError, match="are on Spark"):
        far.screen(far_rows)

    timeless = far_rows.withColumn("at", functions.when(far_rows["row"] != 3, far_rows["at"]))
    kept = pl.DataFrame(far.apply(timeless, on_reject="drop").toArrow()).sort("row")
    assert_close(kept.drop("row").to_numpy(), np.delete(wanted, 3, axis=0))
    blanked = pl.DataFrame(far.apply(timeless, on_reject="null").toArrow()).sort("row")
    assert (blanked.height, set(blanked.row(3))) == (len(wanted), {3, None})
    with pytest.raises(Exception, match='column "at" is missing'):
        far.apply(timeless).collect()
