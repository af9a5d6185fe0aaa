"""How good the features are that `auto` takes from event tables. This measures error, and not time.

LightGBM is trained on the earlier rows, stops early on the last fifth of them, and is scored on the later rows.
Every contender has the same columns of the row itself. The error is 1 - AUC for two classes, and else the RMSE.
"""

from __future__ import annotations

import argparse
import pickle
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score, root_mean_squared_error

import prepline as pp
from benchmarks.event_tasks import TASKS, Task
from prepline.algorithms.notation.durations import in_units

_SEEDS, _DRAWS = 5, 100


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
    chosen = [history_of(task, [recipe.steps[at] for at in places], train)] if places else []
    return np.hstack([own_columns(task), *chosen])


def whole_recipe(task: Task, train: pl.DataFrame) -> np.ndarray:
    prep, adjusted = pp.auto(train, "y", task.ids, "tree", time="cutoff", events=task.events).fit_adjust(
        train
    )
    return np.vstack(
        [adjusted.select(prep.features).to_numpy(), prep.apply_matrix(task.rows[train.height :])]
    )


def with_featuretools(python: str, task: Task, train: pl.DataFrame) -> np.ndarray:
    """Its default aggregations and the recency, over the same windows as the sweep."""

    def plain(table: pl.DataFrame, key: str, when: str, others: list[str]) -> dict[str, Any]:
        numbers = {name: table[name].cast(pl.Float64).to_numpy() for name in others}
        return numbers | {
            "key": ("key " + table[key].cast(pl.String)).to_list(),
            "time": table[when].dt.epoch("us").to_numpy(),
        }

    def features(name: str) -> np.ndarray:
        events = task.events[name]
        ((ours, theirs),) = events.keys.items()
        log = plain(events.table.drop_nulls(theirs), theirs, events.time, task.numbers[name])
        log["time"] = log["time"] + (in_units(events.delay or 0, True) or 0)
        job = pickle.dumps((log, plain(task.rows, ours, "cutoff", []), task.windows))
        command = [python, str(Path(__file__).with_name("featuretools_peer.py"))]
        return pickle.loads(subprocess.check_output(command, input=job))

    with ThreadPoolExecutor() as pool:
        return np.hstack([own_columns(task), *pool.map(features, task.events)])


def predictions(y: np.ndarray, features: np.ndarray, train: int) -> list[np.ndarray]:
    """For the later rows, from each seed."""
    stop, found = train * 4 // 5, []
    settings = {"learning_rate": 0.05, "feature_fraction": 0.7, "bagging_fraction": 0.8, "bagging_freq": 1}
    settings |= {"objective": "binary" if len(np.unique(y)) == 2 else "l2", "num_threads": 1, "verbose": -1}
    for seed in range(_SEEDS):
        model = lightgbm.train(
            settings | {"seed": seed},
            lightgbm.Dataset(features[:stop], y[:stop]),
            1000,
            [lightgbm.Dataset(features[stop:train], y[stop:train])],
            callbacks=[lightgbm.early_stopping(30, verbose=False)],
        )
        found.append(model.predict(features[train:]))
    return found


def errors(y: np.ndarray, predicted: list[np.ndarray]) -> np.ndarray:
    """The mean error over the seeds: on all the rows, and then on each bootstrap sample of them."""
    error = (lambda *pair: 1 - roc_auc_score(*pair)) if len(np.unique(y)) == 2 else root_mean_squared_error
    draws = [np.arange(len(y)), *np.random.default_rng(0).integers(len(y), size=(_DRAWS, len(y)))]
    return np.array([np.mean([error(y[rows], own[rows]) for own in predicted]) for rows in draws])


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    parser.add_argument(
        "--featuretools", nargs="?", const=sys.executable, help="a Python that has it; it is slow"
    )
    parser.add_argument("--rows", type=int, help="use a sample of this many rows, with all the events")
    options = parser.parse_args()
    contenders: dict[str, Callable[[Task, pl.DataFrame], np.ndarray]] = {"plain sweep": plain_sweep}
    if options.featuretools:
        contenders["Featuretools"] = partial(with_featuretools, options.featuretools)
    contenders |= {"auto's history": automatic, "auto's whole recipe": whole_recipe}
    print(
        "| Task | Contender | Features | Seconds | Error | Change, and its standard error |\n"
        + "| --- " * 6
        + "|"
    )
    for name in options.tasks:
        task = TASKS[name]()
        rows = task.rows.sample(options.rows, seed=0) if options.rows else task.rows
        task = task._replace(rows=rows.sort("cutoff", maintain_order=True))
        train, y = (
            task.rows.filter(pl.col("cutoff") < task.test_from),
            task.rows["y"].cast(pl.Float64).to_numpy(),
        )
        found = {}
        for contender, make in contenders.items():
            start = time.perf_counter()
            features = make(task, train)
            made = f"{features.shape[1]} | {time.perf_counter() - start:.1f}"
            own = found[contender] = errors(y[train.height :], predictions(y, features, train.height))
            change = own / found["plain sweep"] - 1
            print(
                f"| {name} | {contender} | {made} | {own[0]:.4f} | {change[0]:+.1%} ± {change[1:].std():.1%} |",
                flush=True,
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
