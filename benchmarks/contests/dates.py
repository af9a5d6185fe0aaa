"""Features of dates."""

from __future__ import annotations

import numpy as np
import polars as pl

import prepline as pp
from benchmarks.contests import data, forms
from benchmarks.contests.agreement import correlated, same
from benchmarks.contests.contest import Contest
from benchmarks.contests.peers import (
    feature_engine,
    gators,
    skrub,
)


def _zoned(rows: int) -> pl.DataFrame:
    return data.moments(rows).select(
        pl.col("d").dt.replace_time_zone("UTC").dt.convert_time_zone("America/New_York")
    )


def _pair(rows: int) -> pl.DataFrame:
    return data.moments(rows).with_columns(e=pl.col("d").reverse())


def _hours(rows: int) -> pl.DataFrame:
    return pl.DataFrame({"h": np.random.default_rng(0).random(rows) * 24})


def _same_seconds(ours: pl.DataFrame, theirs: pl.DataFrame) -> None:
    same(extra=True)(ours.drop("e"), theirs)


_PARTS = ["year", "month", "day_of_month", "hour", "day_of_week"]
_PART_PEERS = [
    gators("feature_generation_dt.OrdinalFeatures", components=_PARTS, drop_columns=True),
    skrub("DatetimeEncoder", add_weekday=True, add_total_seconds=False).but(takes=forms.SERIES),
    # Its weekdays start at 0.
    feature_engine("datetime.DatetimeFeatures", features_to_extract=_PARTS).but(agree=correlated()),
]

CONTESTS = [
    *(
        Contest(
            pp.DateParts(parts=["year", "month", "day", "hour", "weekday"]),
            table,
            _PART_PEERS,
            variant=variant,
            learns=False,
        )
        for variant, table in [("", data.moments), ("in a time zone", _zoned)]
    ),
    Contest(
        pp.Cyclic(period=24),
        _hours,
        [
            feature_engine("creation.CyclicalFeatures", max_values={"h": 24}, drop_original=True),
            gators("feature_generation.FourierFeatures", subset=["h"], periods=[24], drop_columns=True),
        ],
        learns=False,
    ),
    Contest(
        pp.Elapsed("d", since="e", unit="seconds"),
        _pair,
        [
            gators("feature_generation_dt.DiffFeatures", column_pairs=[("d", "e")], units=["s"]),
            feature_engine("datetime.DatetimeSubtraction", "d", "e", output_unit="s"),
        ],
        _same_seconds,
        learns=False,
    ),
]
