"""What feature discovery gains for LightGBM on public tables, what it costs, and what it finds in noise.

Run it as `python -m benchmarks.discovery [development | reserved | speed | noise | TABLE ...]`.
"""

from __future__ import annotations

import sys
import time
import warnings
from typing import Any

import lightgbm
import numpy as np
import polars as pl
import polars.selectors as cs
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.model_selection import KFold, StratifiedKFold

import prepline as pp
from benchmarks.tables import DATA

ROWS, FOLDS = 12_000, 3
NAMES = sorted(path.stem for path in (DATA / "tabular").glob("*.parquet"))
# The search was developed on every other table, and the rest were kept for judging it.
HALVES = {"development": NAMES[::2], "reserved": NAMES[1::2]}


def load(name: str) -> pl.DataFrame:
    """A table with its target last. Two classes become a boolean, and any other target is a regression's."""
    table = pl.read_parquet(DATA / "tabular" / f"{name}.parquet")
    table = table.sample(min(ROWS, table.height), shuffle=True, seed=0)
    y = table[:, -1]
    return table.with_columns(y == y.max() if y.n_unique() == 2 else y.cast(pl.Float64))


def predictions(train: Any, y: np.ndarray, test: Any) -> np.ndarray:
    """LightGBM's predictions, stopped early on every fifth training row."""
    stop = np.arange(len(y)) % 5 == 0
    settings = {"objective": "binary" if y.dtype == bool else "l2", "learning_rate": 0.05, "verbose": -1}
    model = lightgbm.train(
        settings,
        lightgbm.Dataset(train[~stop], y[~stop]),
        3000,
        valid_sets=[lightgbm.Dataset(train[stop], y[stop])],
        callbacks=[lightgbm.early_stopping(50, verbose=False)],
    )
    return np.asarray(model.predict(test))


def error(table: pl.DataFrame, effort: float | None) -> float:
    """The mean RMSE or 1 - AUC over the folds: with `auto` at this effort, or for None on the raw table."""
    target, y = table.columns[-1], table[:, -1].to_numpy()
    raw = table.drop(target).to_pandas()
    raw = raw.astype(
        dict.fromkeys(table.drop(target).select(cs.string(include_categorical=True)).columns, "category")
    )
    folds = (StratifiedKFold if y.dtype == bool else KFold)(FOLDS, shuffle=True, random_state=0)
    errors = []
    for train, test in folds.split(y, y):
        if effort is None:
            found = predictions(raw.iloc[train], y[train], raw.iloc[test])
        else:
            prep, adjusted = pp.auto(table[train], target, model="tree", effort=effort).fit_adjust(
                table[train]
            )
            features = adjusted.select(prep.features).cast(pl.Float64).to_numpy()
            outcome = adjusted[target].to_numpy().astype(y.dtype)
            found = predictions(features, outcome, prep.apply_matrix(table[test], dtype="float64"))
            found = found if y.dtype == bool else prep.invert_target(found)
        errors.append(
            1 - roc_auc_score(y[test], found) if y.dtype == bool else root_mean_squared_error(y[test], found)
        )
    return float(np.mean(errors))


def accuracy(names: list[str]) -> None:
    print("| Table | Raw | `effort=0` | `auto` | Change from raw |\n| --- | --- | --- | --- | --- |")
    changes = []
    for name in names:
        raw, plain, found = (error(load(name), effort) for effort in (None, 0, 1))
        changes.append(found / raw - 1)
        print(f"| {name} | {raw:.5g} | {plain:.5g} | {found:.5g} | {changes[-1]:+.1%} |", flush=True)
    print(f"Mean {np.mean(changes):+.1%} (goal -7%), worst {max(changes):+.1%} (goal +1.5%)")


def generated(rows: int, seed: int, signal: bool) -> pl.DataFrame:
    """24 numbers, 6 categories and a target `y`."""
    rng = np.random.default_rng(seed)
    x, codes = rng.lognormal(0, 0.5, (24, rows)), rng.integers(12, size=(6, rows))
    truth = x[0] / x[1] + x[2] * x[3] + np.sin(x[4:12].sum(axis=0)) + np.sin(codes[0] * codes[1])
    columns = {f"x{at}": own for at, own in enumerate(x)}
    columns |= {f"c{at}": np.char.add("level", own.astype(str)) for at, own in enumerate(codes)}
    return pl.DataFrame({**columns, "y": signal * truth + rng.normal(0, 0.3, rows)})


def speed() -> None:
    for rows in (10_000, 2_000_000):
        table, seconds = generated(rows, 0, signal=True), []
        for effort in (0, 1):
            start = time.process_time()
            pp.auto(table, "y", model="tree", effort=effort)
            seconds.append(time.process_time() - start)
        print(f"The search on {rows:,} x 30: {seconds[1] - seconds[0]:.1f} s of CPU (goal 10 s on 10,000)")


def noise() -> None:
    added = 0
    for seed in range(20):
        table = generated(2000, seed, signal=False)
        table = table.with_columns(pl.col("y") > 0.1) if seed % 2 else table
        added += pp.auto(table, "y", model="tree").steps != pp.auto(table, "y", model="tree", effort=0).steps
    print(f"Features were added to pure noise in {added} of 20 runs (goal at most 1)")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for word in sys.argv[1:] or [*HALVES, "speed", "noise"]:
        if word in ("speed", "noise"):
            speed() if word == "speed" else noise()
        else:
            accuracy(HALVES.get(word, [word]))
