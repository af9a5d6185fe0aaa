"""The tables that several families of contests share. A column named `y` is the target."""

from __future__ import annotations

import numpy as np
import polars as pl

from benchmarks import workload

NAMES = [f"x{index}" for index in range(8)]


def numbers(rows: int, missing: float = 0.0, width: int = len(NAMES)) -> pl.DataFrame:
    """Half the columns normal and half log-normal."""
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {f"x{at}": workload.numbers(rng, rows, at >= width // 2, missing) for at in range(width)}
    )


def gappy(rows: int) -> pl.DataFrame:
    return numbers(rows, missing=0.1)


def positive(rows: int, width: int = len(NAMES)) -> pl.DataFrame:
    table = numbers(rows, width=width)
    return table.with_columns(pl.col(table.columns[: width // 2]) + 10)


def texts(rows: int, missing: float = 0.0) -> pl.DataFrame:
    """The text columns of the standard workload."""
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {name: workload.categories(rng, rows, count, missing) for name, count in workload.LEVELS.items()}
    )


def texts_and_amount(rows: int) -> pl.DataFrame:
    table = texts(rows)
    return table.with_columns(
        y=np.random.default_rng(1).normal(size=rows) + (table["c3"] == "level_00").to_numpy()
    )


def imbalanced(rows: int, width: int = len(NAMES)) -> pl.DataFrame:
    """A 10% minority that overlaps the majority."""
    rng = np.random.default_rng(0)
    y = rng.permutation(np.arange(rows) % 10 == 0).astype(int)
    return pl.DataFrame({f"x{at}": rng.normal(size=rows) + 0.5 * y for at in range(width)} | {"y": y})


def moments(rows: int) -> pl.DataFrame:
    seconds = np.random.default_rng(0).integers(10**9, 2 * 10**9, size=rows)
    return pl.DataFrame({"d": seconds * 10**6}).cast(pl.Datetime("us"))
