"""Time a balanced split of the standard workload, and see how its memory grows with the rows.

The goal is 1,000,000 x 28 in 10 s, with linear memory.
"""

import time
import tracemalloc

import numpy as np
import polars as pl

import prepline as pp
from benchmarks import workload
from benchmarks.harness import rows


def worst_difference(table: pl.DataFrame, parts: tuple[pl.DataFrame, ...]) -> float:
    """The largest standardized difference of any number or level."""
    measures = [pl.col(pl.Float64)]
    for column in table.select(pl.col(pl.String)):
        measures += [
            pl.col(column.name).eq_missing(level).alias(f"{column.name}={level}") for level in column.unique()
        ]
    means, variances = (
        np.array([part.select(summary(measure) for measure in measures).row(0) for part in parts])
        for summary in (pl.Expr.mean, pl.Expr.var)
    )
    return float(np.max(np.abs(means[0] - means[1]) / np.sqrt(variances.mean(axis=0))))


def peak_bytes(table: pl.DataFrame) -> int:
    """The peak of NumPy and Python allocations, which is where the search lives. Polars' are not traced."""
    tracemalloc.start()
    pp.split(table)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def main() -> None:
    table = workload.table(rows(1_000_000))
    print(f"{table.height:,} rows x {table.width} columns, 70/30, median of 3")
    for method in ("balanced", "random"):
        seconds, worst = [], []
        for seed in range(3):
            start = time.perf_counter()
            parts = pp.split(table, method=method, seed=seed)
            seconds.append(time.perf_counter() - start)
            worst.append(worst_difference(table, parts))
        print(f"{method:>9}: {np.median(seconds):.2f} s, worst difference {np.median(worst):.5f}")
    for height in (table.height // 4, table.height // 2, table.height):
        peak = peak_bytes(table.head(height))
        print(f"{height:>9,} rows: the search peaks at {peak / 1e6:.0f} MB, {peak / height:.0f} bytes a row")


if __name__ == "__main__":
    main()
