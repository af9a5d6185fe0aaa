"""Balancing classes, beside imbalanced-learn."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from imblearn.over_sampling import ADASYN, SMOTE, SMOTENC, BorderlineSMOTE, RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler

import prepline as pp
from benchmarks import workload
from benchmarks.harness import race, rows
from benchmarks.workload import NUMBERS, TEXTS


def labelled(count: int) -> tuple[pl.DataFrame, np.ndarray, np.ndarray]:
    """20 numbers and a 10% minority that overlaps the majority: as a frame, and as arrays."""
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(count) % 10 == 0).astype(int)
    x = rng.normal(size=(count, 20)) + 0.5 * y[:, None]
    return pl.DataFrame(x, schema=NUMBERS).with_columns(y=y).rechunk(), x, y


def adjusting(step: pp.Step, table: pl.DataFrame) -> Callable[[], pl.DataFrame]:
    return lambda: pp.Recipe([step], target="y").fit_adjust(table)[1]


def alike(ours: pl.DataFrame, theirs: tuple[Any, Any]) -> None:
    """The rows are drawn at random, so it is their number, and the minority's mean and spread, that must agree."""
    x, y = theirs
    np.testing.assert_allclose(np.bincount(ours["y"]), np.bincount(y), rtol=0.05)
    own, other = (
        ours.filter(y=1)["n0"].to_numpy(),
        np.asarray(x["n0"] if hasattr(x, "columns") else x[:, 0])[y == 1],
    )
    np.testing.assert_allclose(
        [own.mean(), own.std()], [other.mean(), other.std()], atol=20 / len(own) ** 0.5
    )


def main() -> None:
    for job, count, step, peer, goal in [
        ("SMOTE", 200_000, pp.Smote(), SMOTE, 2),
        ("Borderline SMOTE", 50_000, pp.Smote(method="borderline"), BorderlineSMOTE, 2),
        ("ADASYN", 50_000, pp.Smote(method="adasyn"), ADASYN, 2),
        ("Oversample", 200_000, pp.Oversample(), RandomOverSampler, 2),
        ("Undersample", 200_000, pp.Undersample(), RandomUnderSampler, 2),
    ]:
        table, x, y = labelled(rows(count))
        peers = {"imbalanced-learn": lambda peer=peer, x=x, y=y: peer(random_state=0).fit_resample(x, y)}
        race(f"{job}, {count:,} x 20, 10% minority", adjusting(step, table), peers, goal, alike)

    table, _, y = labelled(rows(50_000))
    table = table.hstack(workload.table(len(table)).select(pl.col(TEXTS).fill_null("none")))
    frame = table.drop("y").to_pandas().astype(dict.fromkeys(TEXTS, "category"))
    race(
        "SMOTE on mixed types, 50,000 x 28",
        adjusting(pp.Smote(), table),
        {"imbalanced-learn": lambda: SMOTENC(TEXTS, random_state=0).fit_resample(frame, y)},
        goal=5,
        agree=alike,
    )


if __name__ == "__main__":
    main()
