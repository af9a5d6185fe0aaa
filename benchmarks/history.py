"""The goals for history: windows over a large log, one row, appending, and growth. `python -m benchmarks.history`.

The log is generated: 3,000,000 unsorted events of 100,000 keys over two years. Each job on a table starts from the raw
events, so it includes sorting them.
"""

from __future__ import annotations

import tracemalloc
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any

import duckdb
import numpy as np
import polars as pl

import prepline as pp
from benchmarks.harness import duration, in_turn, medians, race, rows, wanted

DAYS = (7, 30, 365)
RECIPE = pp.Recipe(
    [pp.Window("amount", over=[f"{days}d" for days in DAYS], stats=["count", "sum", "mean"]), pp.Drop("at")],
    ids="key",
    time="at",
)


def table(
    count: int, keys: int, seed: int, heavy: bool = False, days: tuple[int, int] = (0, 730)
) -> pl.DataFrame:
    """Keys, times and amounts. With `heavy`, one key has half of the rows."""
    rng = np.random.default_rng(seed)
    seconds = rng.integers(days[0] * 86_400, days[1] * 86_400, count).astype("m8[s]")
    return pl.DataFrame(
        {
            "key": rng.integers(keys, size=count) * (rng.random(count) < 0.5 if heavy else 1),
            "at": np.datetime64("2022-01-01", "us") + seconds,
            "amount": rng.lognormal(3, 1, count).round(2),
        }
    )


def problem(share: float = 1.0, heavy: bool = False) -> tuple[pl.DataFrame, pl.DataFrame, int]:
    """Events, the rows to make features for, and the number of keys."""
    keys = rows(int(100_000 * share))
    asked = table(rows(int(400_000 * share)), keys, 1, heavy).drop("amount")
    return table(rows(int(3_000_000 * share)), keys, 0, heavy), asked, keys


def fitted(log: pl.DataFrame, asked: pl.DataFrame) -> pp.Preprocessor:
    return RECIPE.fit(asked[:100], events={"log": pp.Events(log[:1000], by="key", time="at", stale="never")})


def bind_and_apply(prep: pp.Preprocessor, log: pl.DataFrame, asked: pl.DataFrame) -> np.ndarray:
    return prep.bind({"log": log}).apply_matrix(asked)


def fit_and_adjust(log: pl.DataFrame, asked: pl.DataFrame) -> np.ndarray:
    return (
        RECIPE.fit_adjust(asked, events={"log": pp.Events(log, by="key", time="at")})[1]
        .drop("key")
        .to_numpy()
    )


def with_polars(log: pl.DataFrame, asked: pl.DataFrame) -> np.ndarray:
    """Running totals for each key, read by an as-of join at each end of each window."""
    running = {"n": pl.col("amount").cum_count().over("key"), "s": pl.col("amount").cum_sum().over("key")}
    totals = log.sort("at").select("key", "at", **running)
    ordered = asked.with_row_index().sort("at")

    def before(days: int) -> pl.DataFrame:
        ends = ordered.select("key", pl.col("at") - timedelta(days))
        found = ends.join_asof(totals, on="at", by="key", allow_exact_matches=False, check_sortedness=False)
        return found.select("n", "s").fill_null(0)

    now, columns = before(0), {"index": ordered["index"]}
    for days in DAYS:
        count, total = (now - before(days)).get_columns()
        columns |= {f"n{days}": count, f"s{days}": total, f"m{days}": total / count}
    return pl.DataFrame(columns).sort("index").drop("index").to_numpy()


def with_duckdb(log: pl.DataFrame, asked: pl.DataFrame) -> np.ndarray:
    """The same running totals and as-of joins."""
    joins = " ".join(
        f'ASOF LEFT JOIN totals t{d} ON r.key = t{d}.key AND r."at" - INTERVAL {d} DAY > t{d}."at"'
        for d in (0, *DAYS)
    )
    counts, sums = ([f"(COALESCE(t0.{c}, 0) - COALESCE(t{d}.{c}, 0))" for d in DAYS] for c in "ns")
    features = ", ".join(f"{n}, {s}, {s} / NULLIF({n}, 0)" for n, s in zip(counts, sums, strict=True))
    with duckdb.connect() as connection:
        connection.register("log", log.to_arrow())
        connection.register("asked", asked.with_row_index("place").to_arrow())
        found = connection.sql(
            'WITH totals AS MATERIALIZED (SELECT key, "at", COUNT(*) OVER w AS n, SUM(amount) OVER w AS s FROM log '
            f'WINDOW w AS (PARTITION BY key ORDER BY "at")) SELECT {features} FROM asked r {joins} ORDER BY place'
        )
        return found.pl().to_numpy()


def agree(ours: np.ndarray, theirs: np.ndarray) -> None:
    """The peers subtract running totals, which costs them some digits."""
    np.testing.assert_allclose(ours, theirs.astype(float), rtol=1e-6, atol=1e-6)


def windows() -> None:
    log, asked, _ = problem()
    peers = {"Polars": partial(with_polars, log, asked), "DuckDB": partial(with_duckdb, log, asked)}
    race("Windows: bind and apply", partial(bind_and_apply, fitted(log, asked), log, asked), peers, 2, agree)
    race("Windows: fit and adjust", partial(fit_and_adjust, log, asked), peers, 2, agree)


def against_limit(job: str, run: Callable[[], Any], limit: float) -> None:
    took = medians({job: run})[job]
    print(f"| {job} | {duration(took)} | | | {duration(limit)}{', short' * (took > limit)} |", flush=True)


def serving(label: str, share: float, heavy: bool) -> None:
    log, asked, keys = problem(share, heavy)
    prep, asked = fitted(log, asked).bind({"log": log}), asked[:20_000]
    batches = [table(1000, keys, seed, heavy, (730, 731)) for seed in range(2, 42)]
    live = prep
    for new in batches:
        live = live.append({"log": new})
    np.testing.assert_allclose(
        live.apply_matrix(asked), bind_and_apply(prep, pl.concat([log, *batches]), asked), 1e-9
    )
    for state, own in [("", prep), (", after 40 appends", live)]:
        np.testing.assert_allclose(
            [own.apply_row(row) for row in asked[:300].to_dicts()], own.apply_matrix(asked[:300]), 1e-9
        )
        against_limit(
            f"One row{label}{state}", in_turn(partial(own.apply_row, row) for row in asked.to_dicts()), 20e-6
        )
    appends = in_turn(partial(live.append, {"log": new}) for new in batches)
    against_limit(f"Appending 1,000 events{label}", appends, 10e-3)


def growth() -> None:
    """n log n is a ratio of 11.8 from 300,000 events to 3,000,000. Memory is the peak that NumPy and Python hold."""
    print(
        "\n| Log | Time at a tenth | Time | Ratio | Memory at a tenth | Memory | Ratio |\n"
        + "| --- " * 7
        + "|"
    )
    for label, heavy in [("Even", False), ("One key has half", True)]:
        jobs, peaks = {}, []
        for share in (0.1, 1.0):
            log, asked, _ = problem(share, heavy)
            job = jobs[str(share)] = partial(bind_and_apply, fitted(log, asked), log, asked)
            agree(job(), with_polars(log, asked))
            tracemalloc.start()
            job()
            peaks.append(tracemalloc.get_traced_memory()[1] / 2**20)
            tracemalloc.stop()
        small, large = medians(jobs).values()
        times = f"{duration(small)} | {duration(large)} | {large / small:.1f}"
        print(f"| {label} | {times} | {peaks[0]:.0f} MiB | {peaks[1]:.0f} MiB | {peaks[1] / peaks[0]:.1f} |")


if __name__ == "__main__":
    windows()
    if wanted("serving"):
        serving("", 1.0, False)
        serving(", a tenth of the history", 0.1, False)
        serving(", one key with half", 1.0, True)
    if wanted("growth"):
        growth()
