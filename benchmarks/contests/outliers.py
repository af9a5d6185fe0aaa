"""Clipping and finding outliers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

import prepline as pp
from benchmarks.contests import data, forms
from benchmarks.contests.agreement import same
from benchmarks.contests.contest import Contest
from benchmarks.contests.data import NAMES
from benchmarks.contests.peers import (
    EVERY,
    Peer,
    feature_engine,
    gators,
    imported,
    learner,
    polars_ds,
)

_LOW, _HIGH = dict.fromkeys(NAMES, -1.0), dict.fromkeys(NAMES, 2.0)
# Some peers take the nearest rank as a quantile, or divide the variance by n - 1.
_NEARLY = same(2e-2, 0.97)


def _winsorizer(method: str, fold: float) -> Peer:
    return feature_engine("outliers.Winsorizer", method, "both", fold, missing_values="ignore")


def _standard(rows: int) -> pl.DataFrame:
    """Standardized already, since the peers do not do it."""
    values = np.random.default_rng(0).normal(size=(rows, len(NAMES)))
    return pl.DataFrame(values / values.std(axis=0), schema=NAMES, orient="row")


def _forest(x: np.ndarray, y: None) -> Callable[[np.ndarray], np.ndarray]:
    forest = imported("sklearn.ensemble.IsolationForest")(random_state=0).fit(x)
    return lambda new: forest.predict(new) < 0


def _dbscan(x: np.ndarray, y: None) -> Callable[[np.ndarray], np.ndarray]:
    """DBSCAN cannot judge new rows, so a search of its core points does."""
    cores = imported("sklearn.cluster.DBSCAN")(2.0, n_jobs=-1).fit(x).components_
    search = imported("sklearn.neighbors.NearestNeighbors")(n_neighbors=1, algorithm="brute").fit(cores)
    return lambda new: search.kneighbors(new)[0][:, 0] > 2.0


def _same_flags(share: float, ours: pl.DataFrame, theirs: pl.DataFrame) -> None:
    same(0, share)(ours.select("outlier"), theirs)


CONTESTS = [
    Contest(
        pp.Clip(low=-1, high=2),
        data.gappy,
        [
            gators("clippers.CustomClipper", lower_bounds=_LOW, upper_bounds=_HIGH),
            feature_engine("outliers.ArbitraryOutlierCapper", _HIGH, _LOW, "ignore"),
        ],
        learns=False,
    ),
    Contest(
        pp.Winsorize(),
        data.gappy,
        [
            gators("clippers.QuantileClipper"),
            polars_ds("winsorize", EVERY, 0.01, 0.99, "linear"),
            _winsorizer("quantiles", 0.01),
        ],
        _NEARLY,
    ),
    Contest(
        pp.Outliers(),
        data.gappy,
        [gators("clippers.IQRClipper"), _winsorizer("iqr", 1.5)],
        _NEARLY,
        variant="iqr",
    ),
    Contest(
        pp.Outliers(method="zscore"),
        data.gappy,
        [gators("clippers.GaussianClipper"), _winsorizer("gaussian", 3)],
        _NEARLY,
        variant="zscore",
    ),
    # gators does not scale the deviation.
    Contest(
        pp.Outliers(method="mad"),
        data.gappy,
        [gators("clippers.MADClipper", n_mads=3.5 * 1.4826), _winsorizer("mad", 3.5)],
        _NEARLY,
        variant="mad",
    ),
    Contest(
        pp.Outliers(method="dbscan", threshold=2.0, action="flag"),
        _standard,
        [learner("scikit-learn", _dbscan, forms.ROW_MAJOR)],
        partial(_same_flags, 1),
        variant="dbscan",
        cap=5000,
    ),
    # The forests are grown from different draws.
    Contest(
        pp.Outliers(method="isolation_forest", threshold=0.5, action="flag"),
        _standard,
        [learner("scikit-learn", _forest, forms.ROW_MAJOR)],
        partial(_same_flags, 0.8),
        variant="isolation forest",
        cap=10_000,
    ),
]
