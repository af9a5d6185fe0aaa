"""Time raw rows to the predictions of 200 boosted trees, beside prepline's features followed by LightGBM."""

from __future__ import annotations

from functools import partial
from typing import Any

import lightgbm
import numpy as np
import polars as pl

import prepline as pp
from benchmarks import workload
from benchmarks.harness import in_turn, race, rows
from prepline.threads import WORKERS


def target(table: pl.DataFrame) -> np.ndarray:
    """A noisy function of every column, so that the trees grow to their full size."""
    rng = np.random.default_rng(0)
    features = workload.recipe().fit(table).apply_matrix(table)
    hidden = np.tanh(features @ rng.normal(size=(features.shape[1], 8)) / 4)
    return hidden @ rng.normal(size=8) + rng.normal(size=len(table)) / 4


def same(ours: Any, theirs: Any) -> None:
    np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9)


def main() -> None:
    train, new = workload.table(max(rows(50_000), 1000)), workload.table(rows(800_000), seed=1)
    prep = workload.recipe().fit(train)
    params = {"objective": "regression", "num_leaves": 31, "num_threads": WORKERS, "verbose": -1}
    booster = lightgbm.train(params, lightgbm.Dataset(prep.apply_matrix(train), target(train)), 200)
    scorer: pp.Scorer = prep.with_model(booster)

    race(
        f"Raw rows to predictions, 200 trees: {len(new):,} rows",
        partial(scorer.predict, new),
        {"apply_matrix, then LightGBM": lambda: booster.predict(prep.apply_matrix(new), num_threads=WORKERS)},
        2,
        same,
    )

    def peer_row(row: dict[str, Any]) -> Any:
        # One thread is LightGBM's quickest setting for one row.
        return booster.predict(prep.apply_row(row)[None], num_threads=1)[0]

    dicts = new.head(1000).to_dicts()
    race(
        "Raw rows to predictions, 200 trees: one row",
        in_turn(partial(scorer.predict_row, row) for row in dicts),
        {"apply_row, then LightGBM": in_turn(partial(peer_row, row) for row in dicts)},
        2,
        same,
    )


if __name__ == "__main__":
    main()
