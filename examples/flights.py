"""Learned vectors for planes and airports, beside other encodings: `python examples/flights.py DATA_FOLDER`."""

import sys
from pathlib import Path

import polars as pl
from sklearn.linear_model import Ridge

import prepline as pp

MANY_LEVELS = ["tailnum", "dest"]


def main(data: Path) -> None:
    # Only what is known before a flight leaves.
    flights = pp.read_table(data / "nycflights13" / "flights.csv.zip")
    flights = flights.select("month", "hour", "origin", *MANY_LEVELS, "arr_delay").drop_nulls("arr_delay")
    train, test = (flights.filter((pl.row_index() % 5 > 0) == kept) for kept in (True, False))

    encodings = {
        "neither column": pp.Drop(MANY_LEVELS),
        "hashing": pp.Hash(MANY_LEVELS, buckets=64),
        "target encoding": pp.TargetEncode(MANY_LEVELS),
        "learned vectors": pp.EmbedCategory(MANY_LEVELS),
    }
    recipes = {
        name: pp.Recipe([step, pp.OneHot(["month", "hour", "origin"])], target="arr_delay")
        for name, step in encodings.items()
    }
    print(pp.compare(recipes, train, {"ridge": Ridge()}, holdout=test))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
