"""Filling gaps and finding outliers, beside scikit-learn, feature-engine, gators and Polars by hand."""

from __future__ import annotations

import subprocess
import sys
from typing import Any

import numpy as np
import polars as pl
from feature_engine.imputation import AddMissingIndicator, RandomSampleImputer
from feature_engine.outliers import Winsorizer
from gators.imputers import GroupByImputer
from sklearn.cluster import DBSCAN
from sklearn.ensemble import IsolationForest
from sklearn.impute import KNNImputer

import prepline as pp
from benchmarks import workload
from benchmarks.harness import race, rows, wanted
from benchmarks.workload import NUMBERS

_MEMORY = """
import re, sys, numpy as np, prepline as pp
rng, shape = np.random.default_rng(0), (int(sys.argv[1]), 10)
table = np.where(rng.random(shape) < 0.1, np.nan, rng.normal(size=shape))
filled = pp.Recipe([pp.ImputeNeighbors()]).fit(table).apply_matrix(table)
assert not np.isnan(filled).any()
print(int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1000)
"""


def same(ours: Any, theirs: Any) -> None:
    np.testing.assert_allclose(np.asarray(ours, float), np.asarray(theirs, float), atol=1e-9)


def same_columns(ours: pl.DataFrame, theirs: Any) -> None:
    for name in NUMBERS:
        same(ours[name], theirs[name])


def fit_and_apply(step: pp.Step, table: Any) -> Any:
    return pp.Recipe([step]).fit(table).apply(table)


def neighbors() -> None:
    rng, shape = np.random.default_rng(0), (rows(20_000), 10)
    table = np.where(rng.random(shape) < 0.1, np.nan, rng.normal(size=shape))
    race(
        "5-nearest-neighbour impute, 20,000 x 10, 10% missing",
        lambda: pp.Recipe([pp.ImputeNeighbors(scale=False)]).fit(table).apply_matrix(table),
        {"scikit-learn": lambda: KNNImputer().fit_transform(table)},
        goal=15,
        agree=same,
    )


def columns() -> None:
    table = workload.table(rows(200_000)).select(*NUMBERS, pl.col("c2").fill_null("none"))
    frame = table.to_pandas()
    by_group = GroupByImputer(group_by_column="c2", strategy="median", subset=NUMBERS)
    race(
        "Median by group, fit and apply, 200,000 x 20",
        lambda: fit_and_apply(pp.Impute(NUMBERS, by="c2"), table),
        {"gators": lambda: by_group.fit_transform(table)},
        goal=2,
        agree=same_columns,
    )

    def same_medians(ours: pl.DataFrame, theirs: Any) -> None:
        assert not np.isnan(ours[NUMBERS].to_numpy()).any()
        np.testing.assert_allclose(ours[NUMBERS].median().row(0), theirs[NUMBERS].median(), atol=0.15)

    race(
        "Random fill, fit and apply, 200,000 x 20",
        lambda: fit_and_apply(pp.Impute(NUMBERS, strategy="random"), table),
        {
            "feature-engine": lambda: RandomSampleImputer(variables=NUMBERS, random_state=0).fit_transform(
                frame
            )
        },
        goal=2,
        agree=same_medians,
    )
    race(
        "Missing indicators, fit and apply, 200,000 x 20",
        lambda: fit_and_apply(pp.MissingIndicator(), table),
        {"feature-engine": lambda: AddMissingIndicator().fit_transform(frame)},
        goal=2,
        agree=lambda ours, theirs: same(ours.select("^.*_missing$"), theirs.filter(like="_na")),
    )
    capper = Winsorizer(
        capping_method="iqr", tail="both", fold=1.5, variables=NUMBERS, missing_values="ignore"
    )
    race(
        "Clip at 1.5 IQR, fit and apply, 200,000 x 20",
        lambda: fit_and_apply(pp.Outliers(), table),
        {"feature-engine": lambda: capper.fit_transform(frame)},
        goal=2,
        agree=same_columns,
    )


def whole_rows() -> None:
    table = np.random.default_rng(0).normal(size=(rows(20_000), 10))
    table /= table.std(axis=0)

    def flags(**given: Any) -> np.ndarray:
        return pp.Recipe([pp.Outliers(action="flag", **given)]).fit(table).apply_matrix(table)[:, -1]

    race(
        "DBSCAN outliers, fit and apply, 20,000 x 10",
        lambda: flags(method="dbscan", threshold=2.5),
        {"scikit-learn": lambda: DBSCAN(2.5, n_jobs=-1).fit_predict(table) < 0},
        goal=2,
        agree=same,
    )

    def mostly_same(ours: np.ndarray, theirs: np.ndarray) -> None:
        assert (ours == theirs).mean() > 0.8  # The forests are grown from different draws.

    race(
        "Isolation forest, fit and apply, 20,000 x 10",
        lambda: flags(method="isolation_forest", threshold=0.5),
        {"scikit-learn": lambda: IsolationForest(random_state=0).fit_predict(table) < 0},
        goal=1,
        agree=mostly_same,
    )


def memory() -> None:
    if wanted(job := "Peak memory of the whole process, neighbour impute, 200,000 x 10"):
        megabytes = float(subprocess.check_output([sys.executable, "-c", _MEMORY, str(rows(200_000))]))
        print(f"| {job} | {megabytes:.0f} MB | | | under 1,000 MB{', short' * (megabytes >= 1000)} |")


if __name__ == "__main__":
    neighbors()
    columns()
    whole_rows()
    memory()
