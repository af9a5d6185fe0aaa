"""Filling, marking and dropping gaps."""

from __future__ import annotations

from functools import partial

import numpy as np
import polars as pl

import prepline as pp
from benchmarks import workload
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
    polars_ds,
    sklearn,
    skrub,
)


def _impute(strategy: str) -> Contest:
    peers = [
        sklearn("impute.SimpleImputer", strategy=strategy),
        gators("imputers.NumericImputer", strategy=strategy),
        polars_ds("impute", EVERY, strategy),
        feature_engine("imputation.MeanMedianImputer", strategy),
    ]
    return Contest(pp.Impute(strategy=strategy), data.gappy, peers, variant=strategy)


def _grouped(rows: int) -> pl.DataFrame:
    return data.gappy(rows).with_columns(g=workload.categories(np.random.default_rng(1), rows, 8, 0))


def _coded(rows: int) -> pl.DataFrame:
    return data.texts(rows, 0.05).fill_null("not given")


def _half_empty(rows: int) -> pl.DataFrame:
    return data.gappy(rows).with_columns(data.numbers(rows, missing=0.8, width=2))


CONTESTS = [
    _impute("mean"),
    _impute("median"),
    # polars-ds cannot impute a mode on Polars 2.
    Contest(
        pp.Impute(),
        partial(data.texts, missing=0.05),
        [
            sklearn("impute.SimpleImputer", strategy="most_frequent", missing_values=None).but(
                takes=forms.ARRAY._replace(of_pandas=lambda frame: frame.to_numpy(object, na_value=None))
            ),
            gators("imputers.StringImputer", strategy="most_frequent"),
            feature_engine("imputation.CategoricalImputer", "frequent"),
        ],
        variant="mode",
    ),
    Contest(
        pp.Impute(NAMES, by="g"),
        _grouped,
        [gators("imputers.GroupByImputer", group_by_column="g", strategy="median", subset=NAMES)],
        variant="by group",
    ),
    # The draws differ, so only the values that were there agree.
    Contest(
        pp.Impute(strategy="random"),
        data.gappy,
        [feature_engine("imputation.RandomSampleImputer", random_state=0)],
        same(share=0.8),
        variant="random",
        cap=200_000,
    ),
    Contest(
        pp.ImputeNeighbors(scale=False),
        data.gappy,
        [
            sklearn("impute.KNNImputer").but(takes=forms.ROW_MAJOR),
            # It draws neighbours from the complete rows alone.
            gators("imputers.KNNImputer").but(agree=same(share=0.8)),
        ],
        cap=2000,
    ),
    Contest(
        pp.MissingIndicator(),
        data.gappy,
        [
            gators("feature_generation.IsNull"),
            feature_engine("imputation.AddMissingIndicator"),
            sklearn("impute.MissingIndicator").but(
                agree=lambda ours, theirs: same()(ours.drop(NAMES), theirs)
            ),
        ],
        learns=False,
    ),
    Contest(
        pp.MarkMissing(values="not given"),
        _coded,
        [skrub("Cleaner", null_strings=["not given"])],
        learns=False,
    ),
    Contest(
        pp.DropMissingColumns(),
        _half_empty,
        [
            gators("data_cleaning.DropHighNaNRatio", max_ratio=0.5),
            Peer(
                "skrub",
                lambda: imported("skrub.ApplyToCols")(
                    imported("skrub.DropUninformative")(drop_null_fraction=0.5)
                ),
            ),
        ],
    ),
    Contest(
        pp.DropMissingRows(),
        partial(data.numbers, missing=0.01),
        [
            feature_engine("imputation.DropMissingData", missing_only=False),
            polars_ds("filter", pl.all_horizontal(pl.col(NAMES).is_not_null())),
        ],
        learns=False,
        drops=True,
    ),
]
