"""The single steps that have a speed goal of their own, each at the size that its goal names."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from imblearn.over_sampling import SMOTE, SMOTENC
from sklearn.impute import KNNImputer
from sklearn.preprocessing import PowerTransformer, QuantileTransformer, StandardScaler, TargetEncoder

import prepline as pp
from benchmarks.contests import data, forms, sampling
from benchmarks.harness import race, rows, wanted
from benchmarks.workload import TEXTS

_MEMORY = """
import re, sys, numpy as np, prepline as pp
rng, shape = np.random.default_rng(0), (int(sys.argv[1]), 10)
table = np.where(rng.random(shape) < 0.1, np.nan, rng.normal(size=shape))
filled = pp.Recipe([pp.ImputeNeighbors()]).fit(table).apply_matrix(table)
assert not np.isnan(filled).any()
print(int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1000)
"""


def close(tolerance: float) -> Callable[[Any, Any], None]:
    return lambda ours, theirs: np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


def yeo_johnson() -> None:
    table, recipe = data.numbers(rows(200_000), width=20), pp.Recipe([pp.YeoJohnson()])
    array = table.to_numpy()
    race(
        "Yeo-Johnson fit, 200,000 x 20",
        lambda: recipe.fit(table),
        {"scikit-learn": lambda: PowerTransformer().fit(array)},
        10,
        # A power whose likelihood equals that of 1 to seven digits is taken as 1.
        lambda ours, theirs: close(3e-3)(ours.apply_matrix(table), theirs.transform(array)),
    )


def neighbors() -> None:
    rng, shape = np.random.default_rng(0), (rows(20_000), 10)
    table = np.where(rng.random(shape) < 0.1, np.nan, rng.normal(size=shape))
    race(
        "5-nearest-neighbour impute, 20,000 x 10, 10% missing",
        lambda: pp.Recipe([pp.ImputeNeighbors(scale=False)]).fit(table).apply_matrix(table),
        {"scikit-learn": lambda: KNNImputer().fit_transform(table)},
        15,
        close(1e-9),
    )
    if wanted(job := "Peak memory of the whole process, neighbour impute, 200,000 x 10"):
        megabytes = float(subprocess.check_output([sys.executable, "-c", _MEMORY, str(rows(200_000))]))
        print(f"| {job} | {megabytes:.0f} MB | | | under 1,000 MB{', short' * (megabytes >= 1000)} |")


def quantiles() -> None:
    table, recipe = data.numbers(rows(200_000), width=20), pp.Recipe([pp.Quantile(to="normal")])
    array, job = table.to_numpy(), "Quantile-to-normal, fit and apply, 200,000 x 20"

    def ours() -> np.ndarray:
        return recipe.fit(table).apply_matrix(table)

    def theirs(**options: Any) -> np.ndarray:
        return QuantileTransformer(output_distribution="normal", **options).fit_transform(array)

    # Its default fits on 10,000 rows. That is timed, and the exact form is what must agree.
    if wanted(job):
        close(1e-4)(ours(), theirs(subsample=None))
    race(job, ours, {"scikit-learn": theirs}, 3)


def target_encoding() -> None:
    table, recipe = data.texts_and_amount(rows(200_000)), pp.Recipe([pp.TargetEncode()], target="y")
    frame, y = table.drop("y").to_pandas(), table["y"].to_numpy()

    def same_but_for_folds(ours: pl.DataFrame, theirs: np.ndarray) -> None:
        assert np.abs(ours.drop("y").to_numpy() - theirs).mean() < 10 / len(y) ** 0.5

    race(
        "Cross-fitted target encoding, 200,000 x 8",
        lambda: recipe.fit_adjust(table)[1],
        {"scikit-learn": lambda: TargetEncoder(target_type="continuous").fit_transform(frame, y)},
        5,
        same_but_for_folds,
    )


def smote(job: str, table: pl.DataFrame, peer: Any, form: forms.Form, goal: float) -> None:
    x, y = form.of_polars(table.drop("y")), table["y"].to_numpy()
    race(
        job,
        lambda: pp.Recipe([pp.Smote()], target="y").fit_adjust(table)[1],
        {"imbalanced-learn": lambda: peer.fit_resample(x, y)[0]},
        goal,
        lambda ours, theirs: sampling.alike(ours, forms.as_polars(theirs)),
    )


def smotes() -> None:
    plain, mixed = data.imbalanced(rows(200_000), 20), sampling.mixed(rows(50_000), 20, len(TEXTS))
    smote("SMOTE, 200,000 x 20, 10% minority", plain, SMOTE(random_state=0), forms.ROW_MAJOR, 2)
    smote("SMOTE on mixed types, 50,000 x 28", mixed, SMOTENC(TEXTS, random_state=0), sampling.CATEGORICAL, 5)


def wide() -> None:
    array, recipe = np.random.default_rng(0).normal(size=(2000, rows(5000))), pp.Recipe([pp.Standardize()])
    race(
        "Wide table, 2,000 x 5,000: fit and apply",
        lambda: recipe.fit(array).apply_matrix(array),
        {"scikit-learn": lambda: StandardScaler().fit_transform(array)},
        1,
        close(1e-12),
    )


if __name__ == "__main__":
    for part in (yeo_johnson, neighbors, quantiles, target_encoding, smotes, wide):
        part()
