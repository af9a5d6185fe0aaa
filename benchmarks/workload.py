"""The standard workload: 20 numbers and 8 text columns with gaps, which make 140 features."""

from __future__ import annotations

import numpy as np
import polars as pl

import prepline as pp

NUMBERS = [f"n{index}" for index in range(20)]
LEVELS = {f"c{index}": count for index, count in enumerate([3, 5, 8, 12, 12, 20, 20, 40])}
TEXTS = list(LEVELS)


def recipe() -> pp.Recipe:
    """Median impute and standardize the numbers; mode impute and one-hot the text."""
    return pp.Recipe([pp.Impute(), pp.Standardize(), pp.OneHot()])


def categories(rng: np.random.Generator, rows: int, levels: int, missing: float = 0.05) -> pl.Series:
    """Text whose frequencies fall as 1/rank."""
    shares = 1 / np.arange(1, levels + 1)
    names = pl.Series([f"level_{index:02}" for index in range(levels)])
    drawn = names.gather(rng.choice(levels, rows, p=shares / shares.sum()))
    return drawn.scatter(np.flatnonzero(rng.random(rows) < missing), None)


def numbers(rng: np.random.Generator, rows: int, skewed: bool, missing: float = 0.1) -> pl.Series:
    """Normal or log-normal values."""
    values = rng.lognormal(size=rows) if skewed else rng.normal(size=rows)
    return pl.Series(np.where(rng.random(rows) < missing, np.nan, values), nan_to_null=True)


def table(rows: int, seed: int = 0) -> pl.DataFrame:
    """The table itself."""
    rng = np.random.default_rng(seed)
    columns = {name: numbers(rng, rows, skewed=index >= 10) for index, name in enumerate(NUMBERS)}
    return pl.DataFrame(columns | {name: categories(rng, rows, count) for name, count in LEVELS.items()})
