"""Selection and extraction."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import chi2, f_classif, mutual_info_classif, r_regression
from sklearn.linear_model import LassoCV, LinearRegression

import prepline as pp
from benchmarks.contests import data
from benchmarks.contests.agreement import correlated, same
from benchmarks.contests.contest import Contest
from benchmarks.contests.data import NAMES
from benchmarks.contests.peers import (
    Peer,
    feature_engine,
    gators,
    imported,
    polars_ds,
    sklearn,
)


def _flat(rows: int) -> pl.DataFrame:
    return data.numbers(rows).with_columns(x0=1.0, x5=1.0)


def _twins(rows: int) -> pl.DataFrame:
    return data.numbers(rows).with_columns(
        x2=pl.col("x0") + pl.col("x2") / 10, x3=pl.col("x1") + pl.col("x3") / 10
    )


def _mixtures(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    return pl.DataFrame(rng.normal(size=(rows, 8)) @ rng.normal(size=(8, 8)), schema=NAMES, orient="row")


def _amount(rows: int) -> pl.DataFrame:
    """Three of the columns decide the target."""
    rng = np.random.default_rng(0)
    table = pl.DataFrame({name: rng.random(rows) for name in NAMES})
    return table.with_columns(y=pl.sum_horizontal(NAMES[3:6]) + pl.Series(rng.normal(size=rows) / 20))


def _classes(rows: int) -> pl.DataFrame:
    return _amount(rows).with_columns(y=(pl.col("y") > 1.5).cast(pl.Int64))


def _score(
    score: str, scorer: Any, table: Callable[[int], pl.DataFrame], *others: Peer, cap: int = 200_000
) -> Contest:
    """Beyond 200,000 rows the step would score a sample."""
    peers = [sklearn("feature_selection.SelectKBest", scorer, k=3), *others]
    return Contest(pp.SelectByScore(score=score, top=3), table, peers, variant=score, cap=cap)


def _model(name: str, model: Any, cap: int) -> Contest:
    peer = sklearn("feature_selection.SelectFromModel", model, max_features=3)
    return Contest(pp.SelectByModel(model=name, top=3), _amount, [peer], variant=name, cap=cap)


def _search(direction: str, selector: str) -> Contest:
    peer = sklearn(f"feature_selection.{selector}", LinearRegression(), n_features_to_select=3)
    return Contest(
        pp.SelectBySearch(top=3, direction=direction), _amount, [peer], variant=direction, cap=20_000
    )


CONTESTS = [
    Contest(
        pp.DropConstant(),
        _flat,
        [
            sklearn("feature_selection.VarianceThreshold"),
            gators("data_cleaning.DropConstantColumns"),
            gators("data_cleaning.VarianceFilter", min_std_dev=1e-12).but(name="gators by variance"),
            polars_ds("select_by_std", 1e-12, 1e300),
            feature_engine("selection.DropConstantFeatures"),
            Peer(
                "skrub",
                lambda: imported("skrub.ApplyToCols")(
                    imported("skrub.DropUninformative")(drop_if_constant=True)
                ),
            ),
        ],
    ),
    # Which of two twins is kept differs between libraries.
    Contest(
        pp.DropCorrelated(),
        _twins,
        [
            gators("data_cleaning.CorrelationFilter", max_corr=0.9),
            feature_engine("selection.DropCorrelatedFeatures", threshold=0.9),
        ],
        correlated(0.9),
    ),
    _score("f", f_classif, _classes),
    _score("chi2", chi2, _classes),
    _score("correlation", r_regression, _amount),
    _score(
        "mutual_information",
        mutual_info_classif,
        _classes,
        gators("feature_selection.MutualInformationSelector", threshold=0.05),
        cap=10_000,
    ),
    _model("lasso", LassoCV(alphas=30, eps=5e-3), 50_000),
    _model("forest", RandomForestRegressor(min_samples_leaf=5, max_features=1 / 3, random_state=0), 2000),
    _search("forward", "SequentialFeatureSelector"),
    _search("recursive", "RFE"),
    # polars-ds has principal components, but cannot apply them to new rows.
    Contest(pp.Pca(components=4), _mixtures, [sklearn("decomposition.PCA", 4)], same(1e-6)),
    Contest(
        pp.Svd(components=4),
        _mixtures,
        [sklearn("decomposition.TruncatedSVD", 4, random_state=0)],
        correlated(),
        cap=200_000,
    ),
]
