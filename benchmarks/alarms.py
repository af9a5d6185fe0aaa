"""Count the false alarms of drift on real tables, and see whether planted faults are named, and nothing else.

Each trial shuffles a table, fits on some of its rows, and takes a batch from the others.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

import polars as pl

import prepline as pp
from benchmarks.tables import DATA

TRAINING_ROWS, SIZES = 8000, (200, 20_000)


class Real(NamedTuple):
    """A table, with the number and the category in which faults are planted."""

    read: Callable[[], pl.DataFrame]
    number: str
    category: str


TABLES = {
    "adult": Real(
        lambda: pp.read_table(DATA / "adult/adult-train.csv", header=False), "column_13", "column_7"
    ),
    "flights": Real(lambda: pp.read_table(DATA / "nycflights13/flights.csv.zip"), "distance", "carrier"),
    "diamonds": Real(lambda: pp.read_table(DATA / "tabular/diamonds.parquet"), "carat", "cut"),
    "weather": Real(lambda: pp.read_table(DATA / "nycflights13/weather.parquet"), "wind_speed", "origin"),
    "groceries": Real(
        lambda: pp.read_table(DATA / "complete_journey/transactions.parquet").cast({"store_id": pl.String}),
        "sales_value",
        "store_id",
    ),
}


def trials(table: pl.DataFrame, size: int, count: int) -> Iterator[tuple[pp.Preprocessor, pl.DataFrame]]:
    """Fits, each with a clean batch of rows that it did not see."""
    recipe = pp.Recipe([pp.Impute(), pp.Standardize(), pp.OneHot()])
    for seed in range(count):
        drawn = table.sample(min(TRAINING_ROWS + size, table.height), shuffle=True, seed=seed)
        with warnings.catch_warnings(action="ignore", category=pp.PreplineWarning):
            prep = recipe.fit(drawn[size:])
        yield prep, drawn[:size]


def faults(batch: pl.DataFrame, real: Real) -> Iterator[tuple[str, str, pl.DataFrame]]:
    """For each fault, the column that it is in, the change that should be named, and the batch with it."""
    number, category, row = pl.col(real.number), pl.col(real.category).cast(pl.String), pl.int_range(pl.len())
    yield real.number, "rescaled", batch.with_columns(number * 2.54)
    yield real.number, "newly missing", batch.with_columns(pl.when(row % 4 > 0).then(number))
    yield real.number, "stuck", batch.with_columns(number * 0 + number.median())
    renamed = pl.when(row % 8 > 0).then(category).otherwise(pl.lit("something new"))
    yield real.category, "new levels", batch.with_columns(renamed)


def study(real: Real, table: pl.DataFrame, size: int, count: int) -> tuple[int, dict[str, int]]:
    """How many clean batches raised an alarm, and how often each fault was named alone."""
    alarms, named = 0, dict[str, int]()
    for prep, batch in trials(table, size, count):
        alarms += bool(prep.drift(batch).drifted)
        for column, change, faulty in faults(batch, real):
            named[change] = named.get(change, 0) + (prep.drift(faulty).changes == {column: [change]})
    return alarms, named


def main(count: int = 40) -> None:
    print(f"Of {count} batches each:\n")
    print(
        "| Table | Rows | False alarms | Unit | A quarter missing | Stuck | New level |\n"
        + "| --- " * 7
        + "|"
    )
    for name, real in TABLES.items():
        table = real.read()
        for size in SIZES:
            alarms, named = study(real, table, size, count)
            print("|", " | ".join(map(str, [name, f"{size:,}", alarms, *named.values()])), "|", flush=True)


if __name__ == "__main__":
    main()
