"""Which features still predict a late flight on days that are yet to come?

A storm delays a whole day's flights, so shuffled folds reward a feature that only remembers the date. A backtest
trains on the past and scores on what follows, as production does.

Usage: python examples/backtest.py DATA_FOLDER
"""

import sys
from pathlib import Path

import polars as pl
from sklearn.linear_model import LogisticRegression

import prepline as pp

SHARED = [pp.Drop("date"), pp.Standardize(), pp.OneHot()]
RECIPES = {
    "hour and airport": [pp.Drop(["carrier", "day"]), *SHARED],
    "with the carrier": [pp.Drop("day"), pp.TargetEncode("carrier"), *SHARED],
    "with the day": [pp.Drop("carrier"), pp.TargetEncode("day"), *SHARED],
}


def gains(title: str, flights: pl.DataFrame, **roles: str) -> dict[str, float]:
    recipes = {name: pp.Recipe(steps, target="late") for name, steps in RECIPES.items()}
    found = pp.compare(
        recipes, flights, {"logistic": LogisticRegression()}, scoring="roc_auc", repeats=1, **roles
    )
    print(title, found, "", sep="\n")
    return dict(found.gains.select("recipe", "gain").rows())


def main(data: Path) -> None:
    flights = pp.read_table(data / "nycflights13" / "flights.csv.zip").drop_nulls("dep_delay").gather_every(4)
    date = pl.date("year", "month", "day")
    flights = flights.select(
        "hour", "origin", "carrier", date=date, day=date.cast(pl.String), late=pl.col("dep_delay") > 15
    )

    shuffled = gains("Shuffled folds.", flights)
    # A day's last delays are known only after midnight, so each prediction leaves out the day before it too.
    backtest = gains("Backtest.", flights, time="date", gap="1d")
    assert shuffled["with the day"] > 0.05 and abs(backtest["with the day"]) < 0.005
    assert shuffled["with the carrier"] > 0.005 and backtest["with the carrier"] > 0.005


if __name__ == "__main__":
    main(Path(sys.argv[1]))
