"""How good the features are that `auto` takes from event tables. This measures error, and not time.

LightGBM is trained on the earlier rows, stops early on the last fifth of them, and is scored on the later rows.
Every contender has the same columns of the row itself.
"""

from __future__ import annotations

import argparse
import datetime as dt
import os
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

import prepline as pp

DATA = Path(os.environ.get("PREPLINE_DATA", "../shared/data"))


class Task(NamedTuple):
    """Rows with `cutoff` and `y`, their events, and the windows and numbers of the plain sweep."""

    rows: pl.DataFrame
    ids: list[str]
    events: dict[str, pp.Events]
    windows: list[str]
    numbers: dict[str, list[str]]
    test_from: dt.datetime


def cdnow() -> Task:
    purchases = pp.Events(pl.read_parquet(DATA / "cdnow/purchases.parquet"), by="customer_id", time="date")
    rows, numbers = pl.read_parquet(DATA / "cdnow/labels.parquet"), ["number_of_cds", "dollar_value"]
    return Task(
        rows,
        ["customer_id"],
        {"purchases": purchases},
        ["30d", "90d", "365d"],
        {"purchases": numbers},
        dt.datetime(1998, 4, 1),
    )


def complete_journey() -> Task:
    read = lambda name: pl.read_parquet(DATA / f"complete_journey/{name}.parquet")  # noqa: E731
    events = {
        "bought": pp.Events(read("transactions"), by="household_id", time="transaction_timestamp"),
        "redeemed": pp.Events(
            read("coupon_redemptions"), by="household_id", time="redemption_date", stale="never"
        ),
    }
    numbers = {
        "bought": ["quantity", "sales_value", "retail_disc", "coupon_disc", "coupon_match_disc"],
        "redeemed": [],
    }
    return Task(
        read("labels").drop("campaign_id"),
        ["household_id"],
        events,
        ["7d", "30d", "90d"],
        numbers,
        dt.datetime(2017, 10, 1),
    )


def flights() -> Task:
    """Will a flight leave over 15 minutes late, judged two hours before? A delay is known once the flight has left."""
    with zipfile.ZipFile(DATA / "nycflights13/flights.csv.zip") as archive:
        table = pl.read_csv(archive.read("flights.csv"), null_values="NA").drop_nulls("dep_delay")
    planned = pl.col("time_hour").str.to_datetime(time_zone="UTC") + pl.duration(minutes="minute")
    table = table.with_columns(
        cutoff=planned - pl.duration(hours=2), left=planned + pl.duration(minutes="dep_delay")
    )
    left = table.with_columns(late=pl.col("dep_delay") > 15)
    weather = pl.read_parquet(DATA / "nycflights13/weather.parquet").drop("year", "month", "day", "hour")
    keys = {"airport": "origin", "airline": "carrier", "plane": "tailnum"}
    events = {
        name: pp.Events(left.select(by, "left", "dep_delay", "late"), by=by, time="left")
        for name, by in keys.items()
    }
    events["weather"] = pp.Events(weather, by="origin", time="time_hour", delay="1h", stale="never")
    numbers = {key: ["dep_delay", "late"] for key in keys} | {
        "weather": weather.drop("origin", "time_hour").columns
    }
    rows = table.select(
        "tailnum", "origin", "carrier", "dest", "distance", "hour", "cutoff", y=pl.col("dep_delay") > 15
    )
    return Task(
        rows.sample(60_000, seed=0),
        ["tailnum"],
        events,
        ["3h", "1d", "7d"],
        numbers,
        dt.datetime(2013, 10, 1, tzinfo=dt.UTC),
    )


def own_columns(task: Task) -> np.ndarray:
    own = task.rows.drop(*task.ids, "cutoff", "y").with_columns(weekday=task.rows["cutoff"].dt.weekday())
    return (
        own.with_columns((~pl.selectors.numeric()).cast(pl.String).rank("dense")).cast(pl.Float64).to_numpy()
    )


def history_of(task: Task, steps: list[Any], train: pl.DataFrame) -> np.ndarray:
    """The features that these steps add."""
    recipe = pp.Recipe(
        [*steps, pp.Keep(pp.matches(f"^({'|'.join(task.events)})_"))], target="y", ids=task.ids, time="cutoff"
    )
    return recipe.fit(train, events=task.events).apply_matrix(task.rows)


def plain_sweep(task: Task, train: pl.DataFrame) -> np.ndarray:
    over, steps = [*task.windows, "all"], []
    for name, numbers in task.numbers.items():
        steps += [pp.Window(of=name, over=over), pp.Window(of=name, stats="since_last")]
        steps += (
            [
                pp.Window(numbers, of=name, over=over, stats=["sum", "mean", "std"]),
                pp.Lag(numbers, of=name, n=[1, 2, 3]),
            ]
            if numbers
            else []
        )
    return np.hstack([own_columns(task), history_of(task, steps, train)])


def automatic(task: Task, train: pl.DataFrame) -> np.ndarray:
    recipe = pp.auto(train, "y", task.ids, "tree", time="cutoff", events=task.events, effort=0)
    places = [
        at
        for at, step in enumerate(recipe.steps)
        if isinstance(step, pp.Window | pp.Lag)
        or "formulas" in (step.why or "")
        or "history" in (step.why or "")
    ]
    return np.hstack([own_columns(task), history_of(task, [recipe.steps[at] for at in places], train)])


def whole_recipe(task: Task, train: pl.DataFrame) -> np.ndarray:
    prep, adjusted = pp.auto(train, "y", task.ids, "tree", time="cutoff", events=task.events).fit_adjust(
        train
    )
    return np.vstack(
        [adjusted.select(prep.features).to_numpy(), prep.apply_matrix(task.rows[train.height :])]
    )


def error(task: Task, features: np.ndarray, train: int) -> tuple[float, float]:
    """1 - AUC as a mean over three seeds, and its standard error over the test rows."""
    y, stop = task.rows["y"].to_numpy().astype(int), train * 4 // 5
    scores = []
    for seed in range(3):
        settings = {"learning_rate": 0.05, "colsample_bytree": 0.7, "subsample": 0.8, "subsample_freq": 1}
        model = lightgbm.LGBMClassifier(
            n_estimators=1000, random_state=seed, n_jobs=1, verbose=-1, **settings
        )
        stopping = [lightgbm.early_stopping(30, verbose=False)]
        model.fit(
            features[:stop], y[:stop], eval_set=[(features[stop:train], y[stop:train])], callbacks=stopping
        )
        scores.append(model.predict_proba(features[train:])[:, 1])
    draws = np.random.default_rng(0).integers(len(y) - train, size=(30, len(y) - train))
    spread = np.std([roc_auc_score(y[train:][rows], scores[0][rows]) for rows in draws])
    return float(np.mean([1 - roc_auc_score(y[train:], own) for own in scores])), float(spread)


TASKS = {task.__name__: task for task in (cdnow, complete_journey, flights)}
CONTENDERS: dict[str, Callable[[Task, pl.DataFrame], np.ndarray]] = {
    "plain sweep": plain_sweep,
    "auto's history": automatic,
    "auto's whole recipe": whole_recipe,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parser = argparse.ArgumentParser()
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    print("| Task | Contender | Features | 1 - AUC | Standard error |\n| --- | --- | --- | --- | --- |")
    for name in parser.parse_args().tasks:
        task = TASKS[name]()
        task = task._replace(rows=task.rows.sort("cutoff", maintain_order=True))
        train = task.rows.filter(pl.col("cutoff") < task.test_from)
        for contender, make in CONTENDERS.items():
            features = make(task, train)
            found, spread = error(task, features, train.height)
            print(f"| {name} | {contender} | {features.shape[1]} | {found:.4f} | {spread:.4f} |", flush=True)
