"""Drawing rows and balancing classes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

import prepline as pp
from benchmarks.contests import data, forms
from benchmarks.contests.contest import Contest
from benchmarks.contests.peers import (
    Peer,
    function,
    imblearn,
    imported,
    learner,
)
from benchmarks.workload import TEXTS


def alike(ours: pl.DataFrame, theirs: pl.DataFrame) -> None:
    """The rows are drawn at random, so it is their number, and a column's mean and spread, that must agree."""
    np.testing.assert_allclose(ours.height, theirs.height, rtol=0.05)
    own, other = ours["x0"], theirs.to_series()
    np.testing.assert_allclose(
        [own.mean(), own.std()], [other.mean(), other.std()], atol=10 / len(own) ** 0.5
    )


def mixed(rows: int, numbers: int = 4, texts: int = 4) -> pl.DataFrame:
    return data.imbalanced(rows, numbers).hstack(data.texts(rows).select(TEXTS[:texts]))


def _draws(share: float, replace: bool) -> list[Peer]:
    def resample(x: np.ndarray) -> np.ndarray:
        return imported("sklearn.utils.resample")(
            x, replace=replace, n_samples=int(share * len(x)), random_state=0
        )

    def sample(x: pl.DataFrame) -> pl.DataFrame:
        return imported("polars_ds.sample_and_split.sample")(
            x, int(share * len(x)), replace, 0, return_df=True
        )

    return [function("scikit-learn", resample, forms.ROW_MAJOR), function("polars-ds", sample)]


def _balance(x: pl.DataFrame, y: pl.Series) -> Callable[[pl.DataFrame], pl.DataFrame]:
    neutral = imported("polars_ds.sample_and_split.volume_neutral")
    return lambda table: neutral(table.with_columns(y), pl.col(y.name), seed=0, return_df=True)


def _over(name: str, *args: Any) -> Peer:
    return imblearn(f"over_sampling.{name}", *args, random_state=0)


_contest = partial(Contest, agree=alike, training_only=True)
CATEGORICAL = forms.PANDAS._replace(
    of_polars=lambda table: table.cast({pl.String: pl.Categorical}).to_pandas()
)

CONTESTS = [
    _contest(pp.Sample(share=0.5), data.numbers, _draws(0.5, replace=False)),
    _contest(pp.Bootstrap(), data.numbers, _draws(1, replace=True)),
    _contest(pp.Oversample(), data.imbalanced, [_over("RandomOverSampler")]),
    _contest(
        pp.Undersample(),
        data.imbalanced,
        [
            imblearn("under_sampling.RandomUnderSampler", random_state=0),
            learner("polars-ds", _balance, forms.POLARS),
        ],
    ),
    _contest(pp.Smote(), data.imbalanced, [_over("SMOTE")], cap=100_000),
    _contest(
        pp.Smote(method="borderline"),
        data.imbalanced,
        [_over("BorderlineSMOTE")],
        variant="borderline",
        cap=30_000,
    ),
    _contest(pp.Smote(method="adasyn"), data.imbalanced, [_over("ADASYN")], variant="adasyn", cap=30_000),
    _contest(
        pp.Smote(),
        mixed,
        [_over("SMOTENC", TEXTS[:4]).but(takes=CATEGORICAL)],
        variant="mixed types",
        cap=30_000,
    ),
]
