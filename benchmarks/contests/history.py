"""Features from events. The peers sort their events once, as prepline does when it is bound."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np
import polars as pl

import prepline as pp
from benchmarks.contests.contest import Contest
from benchmarks.contests.forms import POLARS
from benchmarks.contests.peers import Peer, learner

_KEYS, _EVENTS, _SPAN = 5000, 100_000, 100.0


def _rows(rows: int, seed: int = 0) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    return pl.DataFrame({"key": rng.integers(_KEYS, size=rows), "t": rng.random(rows) * 1000})


@cache
def _log() -> pl.DataFrame:
    return _rows(_EVENTS, 1).with_columns(x=np.random.default_rng(2).lognormal(size=_EVENTS))


def _events() -> dict[str, pp.Events]:
    return {"log": pp.Events(_log(), by="key", time="t", stale="never")}


def _as_of(rows: pl.DataFrame, log: pl.DataFrame, ago: float = 0.0) -> pl.DataFrame:
    """The last event of each row's key before its time less `ago`, in the order of the rows."""
    wanted = rows.select("key", pl.col("t") - ago).with_row_index().sort("t")
    found = wanted.join_asof(log, on="t", by="key", allow_exact_matches=False, check_sortedness=False)
    return found.sort("index")


def _by_hand(column: pl.Expr, feature: Callable[[pl.DataFrame, pl.DataFrame], pl.Series]) -> list[Peer]:
    def learn(x: pl.DataFrame, y: pl.Series | None) -> Callable[[pl.DataFrame], pl.DataFrame]:
        log = _log().sort("t").with_columns(x=column.over("key"))
        return lambda rows: rows.with_columns(feature(rows, log))

    return [learner("Polars", learn, POLARS)]


def _sum(rows: pl.DataFrame, log: pl.DataFrame) -> pl.Series:
    return _as_of(rows, log)["x"].fill_null(0) - _as_of(rows, log, _SPAN)["x"].fill_null(0)


def _last(rows: pl.DataFrame, log: pl.DataFrame) -> pl.Series:
    return _as_of(rows, log)["x"]


CONTESTS = [
    Contest(step, _rows, _by_hand(column, feature), learns=False, time="t", events=_events)
    for step, column, feature in [
        (pp.Window("x", over=_SPAN, stats="sum"), pl.col("x").cum_sum(), _sum),
        (pp.Lag("x", n=2), pl.col("x").shift(), _last),
        (pp.Latest("x"), pl.col("x"), _last),
    ]
]
