"""Encoders, hashing, crosses and lists."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

import prepline as pp
from benchmarks import workload
from benchmarks.contests import data, forms
from benchmarks.contests.agreement import correlated, same, same_groups
from benchmarks.contests.contest import Contest
from benchmarks.contests.peers import (
    EVERY,
    feature_engine,
    gators,
    imported,
    learner,
    polars_ds,
    sklearn,
)
from benchmarks.workload import TEXTS

_HASHES = "Each library has its own hash function."
_STATS = ["mean", "min", "max"]


def _few(rows: int) -> pl.DataFrame:
    """Four columns, which make 28 indicators."""
    return data.texts(rows).select(TEXTS[:4])


def _many_levels(rows: int) -> pl.DataFrame:
    return pl.DataFrame({"c": workload.categories(np.random.default_rng(0), rows, 10_000, 0)})


def _texts_and_flag(rows: int) -> pl.DataFrame:
    return data.texts_and_amount(rows).with_columns(y=(pl.col("y") > 0).cast(pl.Int64))


def _grouped(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    return pl.DataFrame({"c": workload.categories(rng, rows, 40, 0), "x": rng.normal(size=rows)})


def _lists(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    return pl.select(c=pl.concat_list([workload.categories(rng, rows, 50, 0) for _ in range(3)]))


def _joined(rows: int) -> pl.DataFrame:
    return _lists(rows).select(pl.col("c").list.join(","))


def _binarizer(lists: list[Any], y: None) -> Callable[[Any], Any]:
    return imported("sklearn.preprocessing.MultiLabelBinarizer")(sparse_output=True).fit(lists).transform


# Of the peers, only scikit-learn cross-fits in `fit_transform`.
_MEANS = [
    sklearn("preprocessing.TargetEncoder", target_type="continuous", smooth=0),
    gators("encoders.TargetEncoder").but(adapts=False),
    polars_ds("target_encode", EVERY, min_samples_leaf=0, smoothing=1e-3).but(adapts=False),
    feature_engine("encoding.MeanEncoder").but(adapts=False),
]
_WEIGHTS = [
    gators("encoders.WOEEncoder"),
    polars_ds("woe_encode", EVERY),
    feature_engine("encoding.WoEEncoder", fill_value=0.5),
]

CONTESTS = [
    Contest(
        pp.OneHot(),
        _few,
        [
            sklearn(
                "preprocessing.OneHotEncoder", handle_unknown="ignore", sparse_output=False, dtype=np.uint8
            ),
            gators("encoders.OneHotEncoder"),
            polars_ds("one_hot_encode", EVERY),
            feature_engine("encoding.OneHotEncoder"),
        ],
    ),
    Contest(
        pp.Ordinal(),
        data.texts,
        [
            sklearn("preprocessing.OrdinalEncoder"),
            gators("encoders.OrdinalEncoder"),
            polars_ds("ordinal_encode", EVERY),
            feature_engine("encoding.OrdinalEncoder", "arbitrary"),
        ],
        same_groups,
    ),
    Contest(
        pp.NativeCategories(),
        data.texts,
        [
            sklearn("preprocessing.OrdinalEncoder"),
            gators("encoders.OrdinalEncoder"),
            polars_ds("ordinal_encode", EVERY),
        ],
        same_groups,
    ),
    Contest(
        pp.Hash(buckets=64),
        _many_levels,
        [
            sklearn("feature_extraction.FeatureHasher", 64, input_type="string", alternate_sign=False).but(
                takes=forms.ARRAY._replace(of_polars=pl.DataFrame.rows)
            )
        ],
        _HASHES,
        variant="to indicators",
        learns=False,
        sparse=True,
        cap=200_000,
    ),
    Contest(
        pp.Hash(buckets=2**20, output="index"),
        _many_levels,
        [gators("encoders.HashEncoder", n_features=2**20)],
        _HASHES,
        variant="to an index",
        learns=False,
    ),
    Contest(
        pp.Cross(["c5", "c7"], output="category"),
        lambda rows: data.texts(rows).select("c5", "c7"),
        [gators("feature_generation_str.InteractionFeatures", subset=["c5", "c7"])],
        same_groups,
        learns=False,
    ),
    Contest(
        pp.Aggregate("x", by="c", stats=_STATS),
        _grouped,
        [
            gators("feature_generation.GroupStatisticsFeatures", subset=["x"], by=["c"], func=_STATS),
            learner(
                "skrub",
                lambda x, y: imported("skrub.AggJoiner")(x, _STATS, key="c", cols="x").fit(x).transform,
                forms.POLARS,
            ),
        ],
        same(extra=True),  # gators leaves a key column.
    ),
    Contest(
        pp.CountEncode(),
        data.texts,
        [gators("encoders.CountEncoder"), feature_engine("encoding.CountFrequencyEncoder")],
    ),
    Contest(
        pp.PoolRare(min_share=0.0205),
        data.texts,
        [
            gators("encoders.RareCategoryEncoder", min_count=0.0205),
            feature_engine("encoding.RareLabelEncoder", tol=0.0205, n_categories=1),
        ],
        same_groups,
    ),
    Contest(pp.TargetEncode(smooth=0), data.texts_and_amount, _MEANS),
    # The libraries differ in smoothing, and in which class they put on top.
    Contest(
        pp.WeightOfEvidence(), _texts_and_flag, [peer.but(adapts=False) for peer in _WEIGHTS], correlated(0.7)
    ),
    Contest(
        pp.MultiHot(), _lists, [learner("scikit-learn", _binarizer, forms.LIST)], sparse=True, cap=200_000
    ),
    Contest(pp.ListStats(), _lists, "No peer takes statistics of lists."),
    Contest(
        pp.Unpack("c"),
        _joined,
        [gators("feature_generation_str.Split", subset=["c"], by=",", max_splits=3)],
        learns=False,
    ),
]
