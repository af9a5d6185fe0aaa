"""Time a balanced split of the standard workload, and see how its memory grows with the rows.

The goal is 1,000,000 x 28 in 10 s, with linear memory.
"""

import argparse
import time
import tracemalloc

import numpy as np
import polars as pl

import prepline as pp


def make_table(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    columns = []
    for index in range(20):
        values = rng.normal(size=rows) if index % 2 else rng.lognormal(size=rows)
        columns.append(pl.Series(f"x{index}", values).scatter(np.flatnonzero(rng.random(rows) < 0.1), None))
    for index, count in enumerate((3, 5, 8, 12, 12, 20, 20, 40)):
        weights = 1 / np.arange(1, count + 1)
        names = pl.Series(f"c{index}", [f"level {level}" for level in range(count)])
        drawn = names.gather(rng.choice(count, rows, p=weights / weights.sum()))
        columns.append(drawn.scatter(np.flatnonzero(rng.random(rows) < 0.05), None))
    return pl.DataFrame(columns)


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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    table = make_table(options.rows)
    print(f"{table.height:,} rows x {table.width} columns, 70/30, median of {options.repeats}")
    for method in ("balanced", "random"):
        seconds, worst = [], []
        for seed in range(options.repeats):
            start = time.perf_counter()
            parts = pp.split(table, method=method, seed=seed)
            seconds.append(time.perf_counter() - start)
            worst.append(worst_difference(table, parts))
        print(f"{method:>9}: {np.median(seconds):.2f} s, worst difference {np.median(worst):.5f}")
    for rows in (table.height // 4, table.height // 2, table.height):
        peak = peak_bytes(table.head(rows))
        print(f"{rows:>9,} rows: the search peaks at {peak / 1e6:.0f} MB, {peak / rows:.0f} bytes a row")


if __name__ == "__main__":
    main()
