"""The real supervised tables, each with its known leaks removed."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import polars as pl

import prepline as pp

DATA = Path(os.environ.get("PREPLINE_DATA", Path(__file__).parent.parent.parent / "shared" / "data"))


class Supervised(NamedTuple):
    table: pl.DataFrame
    target: str


def ames() -> Supervised:
    table = pp.read_table(DATA / "ames/train.csv").drop("Id")
    return Supervised(table.with_columns(pl.col("SalePrice").log()), "SalePrice")


def bank() -> Supervised:
    return Supervised(pp.read_table(DATA / "bank/DataTraining.csv").drop("profit", "id"), "responded")


def adult() -> Supervised:
    return Supervised(pp.read_table(DATA / "adult/adult-train.csv", header=False), "column_15")


def flights() -> Supervised:
    table = pp.read_table(DATA / "nycflights13/flights.csv.zip").drop("arr_time", "air_time")
    return Supervised(table.drop_nulls("arr_delay").sample(50_000, seed=0), "arr_delay")


def reviews() -> Supervised:
    # Repeated reviews would be in both a training and a test fold.
    table = pp.read_table(DATA / "amazon_alexa.tsv").drop("rating")
    return Supervised(table.unique("verified_reviews", maintain_order=True, keep="first"), "feedback")


def movies() -> Supervised:
    return Supervised(pp.read_table(DATA / "IMDB-Movie-Data.csv"), "Rating")


def salaries() -> Supervised:
    table = pp.read_table(DATA / "Employee_Salaries_2016.csv").drop("2016 Gross Pay Received")
    target = "Current Annual Salary"
    return Supervised(table.with_columns(pl.col(target).str.strip_prefix("$").cast(pl.Float64)), target)


def midwest() -> Supervised:
    # The region is spread over one column for each answer, and the ZIP code gives it away.
    table = pp.read_table(DATA / "MIDWEST.csv", header=2)
    regions = table.columns[-9:]
    leaks = [name for name in table.columns if "ZIP" in name or name.startswith("RespondentID")]
    leaks += [
        series.name for series in table if series.null_count() > table.height - 20
    ]  # Empty in some fold.
    return Supervised(
        table.with_columns(region=pl.coalesce(regions)).drop(*regions, *leaks).drop_nulls("region"), "region"
    )


TABLES: dict[str, Callable[[], Supervised]] = {
    load.__name__: load for load in (ames, bank, adult, flights, reviews, movies, salaries, midwest)
}
