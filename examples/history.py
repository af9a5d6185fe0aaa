"""From a raw log of purchases to a live prediction: will this customer buy in the next 90 days?

The log is CDNOW's, published by Fader and Hardie.

Usage: python examples/history.py DATA_FOLDER
"""

import datetime as dt
import sys
import tempfile
from pathlib import Path

import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

import prepline as pp

HORIZON = dt.timedelta(days=90)
RECIPE = pp.Recipe(
    [
        pp.Window("dollar_value", over=["30d", "90d", "all"], stats=["count", "sum", "mean"]),
        pp.Window(stats=["since_first", "since_last", "decayed_sum"], half_life="60d"),
        pp.Lag({"price": "dollar_value / number_of_cds"}, n=[1, 2]),
        pp.Drop("cutoff"),
    ],
    target="buys",
    ids="customer_id",
    time="cutoff",
)


def labelled(log: pl.DataFrame, cutoff: dt.datetime) -> pl.DataFrame:
    """Each customer who is known by the cutoff, and whether they bought in the 90 days from it."""
    buyers = log.filter(pl.col("date").is_between(cutoff, cutoff + HORIZON, closed="left"))["customer_id"]
    known = log.filter(pl.col("date") < cutoff).select("customer_id").unique().sort("customer_id")
    return known.with_columns(
        cutoff=cutoff, buys=pl.col("customer_id").is_in(buyers.implode()).cast(pl.Int64)
    )


def main(data: Path) -> None:
    log = pl.read_parquet(data / "cdnow" / "purchases.parquet")
    today = dt.datetime(1998, 4, 1)
    past = log.filter(pl.col("date") < today)

    train = pl.concat([labelled(past, today - quarters * HORIZON) for quarters in (2, 1)])
    prep, adjusted = RECIPE.fit_adjust(
        train, events={"purchases": pp.Events(past, by="customer_id", time="date")}
    )
    model = HistGradientBoostingClassifier(max_iter=60, max_depth=4, random_state=0)
    model.fit(adjusted[prep.features].to_numpy(), adjusted["buys"])

    with tempfile.TemporaryDirectory() as folder:
        prep.with_model(model).save(path := Path(folder, "buys.prep"))
        live = pp.load(path).bind({"purchases": past})

    test = labelled(log, today)
    auc = roc_auc_score(test["buys"], live.predict_proba(test)[:, 1])
    print(
        f"AUC {auc:.3f} on {test.height:,} customers in the following quarter, from {len(prep.features)} features."
    )

    # The service is given the next day's purchases, and one of those customers is asked about again.
    new = log.filter(pl.col("date") == today)
    row = {"customer_id": new["customer_id"][0], "cutoff": today}
    before = live.predict_proba_row(row)[1]
    live = live.append({"purchases": new})
    after = live.predict_proba_row(row | {"cutoff": today + dt.timedelta(days=1)})[1]
    print(f"Customer {row['customer_id']}: {before:.0%} before a purchase, and {after:.0%} the day after it.")

    try:
        live.predict_row(row | {"cutoff": today + dt.timedelta(days=30)})
    except pp.Rejected as refusal:
        print(f"A month on, with nothing appended: {refusal}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
