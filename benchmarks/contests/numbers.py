"""Scales, transforms, bins and expansions."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

import prepline as pp
from benchmarks.contests import data, forms
from benchmarks.contests.agreement import correlated, same
from benchmarks.contests.contest import Contest
from benchmarks.contests.data import NAMES
from benchmarks.contests.peers import (
    EVERY,
    Peer,
    feature_engine,
    function,
    gators,
    imported,
    learner,
    polars_ds,
    sklearn,
)

# gators and polars-ds divide the variance by n - 1, and some peers take the nearest rank as a quantile.
_NEARLY = same(2e-2)


def _power(step: pp.Step, table: Callable[[int], pl.DataFrame], method: str, engine: str) -> Contest:
    # gators must be given the powers, so it has no fit to compare. feature-engine does not standardize.
    peers = [
        sklearn("preprocessing.PowerTransformer", method),
        feature_engine(f"transformation.{engine}").but(agree=correlated()),
    ]
    return Contest(step, table, peers, same(1e-4), cap=100_000)


def _bins(by: str, strategy: str, gator: str, engine: Peer) -> Contest:
    peers = [
        sklearn("preprocessing.KBinsDiscretizer", 10, encode="ordinal", strategy=strategy),
        gators(f"discretizers.{gator}", num_bins=10, as_numerics=True, rounding=9),
        engine,
    ]
    return Contest(pp.Bin(bins=10, by=by), data.numbers, peers, same(0, 0.97), variant=f"by {by}")


def _with_signal(rows: int) -> pl.DataFrame:
    table = data.numbers(rows, width=4)
    return table.with_columns(y=np.tanh(table.to_numpy()).sum(axis=1))


def _tree_bins(x: np.ndarray, y: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    tree = partial(imported("sklearn.tree.DecisionTreeRegressor"), max_leaf_nodes=5, min_samples_leaf=0.05)
    grown = [tree().fit(column[:, None], y).tree_ for column in x.T]
    edges = [np.sort(nodes.threshold[nodes.feature == 0]) for nodes in grown]
    return lambda new: np.column_stack([np.searchsorted(*pair) for pair in zip(edges, new.T, strict=True)])


def _products(step: pp.Step, only: bool) -> Contest:
    peers = [
        sklearn("preprocessing.PolynomialFeatures", interaction_only=only, include_bias=False, order="F"),
        gators("feature_generation.PolynomialFeatures", interaction_only=only),
        polars_ds("polynomial_features", EVERY, 2, only),
    ]
    return Contest(step, partial(data.numbers, width=4), peers, learns=False)


CONTESTS = [
    Contest(
        pp.Standardize(),
        data.gappy,
        [
            sklearn("preprocessing.StandardScaler"),
            gators("scalers.StandardScaler"),
            polars_ds("scale", EVERY, "standard"),
        ],
        _NEARLY,
    ),
    Contest(
        pp.Center(),
        data.gappy,
        [sklearn("preprocessing.StandardScaler", with_std=False), polars_ds("center", EVERY)],
    ),
    Contest(
        pp.Rescale(),
        data.gappy,
        [
            sklearn("preprocessing.MinMaxScaler"),
            gators("scalers.MinmaxScaler"),
            polars_ds("scale", EVERY, "min_max"),
        ],
    ),
    Contest(
        pp.MaxAbsScale(),
        data.gappy,
        [sklearn("preprocessing.MaxAbsScaler"), polars_ds("scale", EVERY, "abs_max")],
    ),
    Contest(
        pp.RobustScale(),
        data.gappy,
        [
            sklearn("preprocessing.RobustScaler"),
            gators("scalers.RobustScaler"),
            # It subtracts the first quartile.
            polars_ds("robust_scale", EVERY, 0.25, 0.75).but(agree=correlated()),
        ],
        _NEARLY,
    ),
    Contest(pp.NormalizeRows(), data.numbers, [sklearn("preprocessing.Normalizer")], learns=False),
    Contest(
        pp.StandardizeRows(),
        data.numbers,
        [function("scikit-learn", lambda x: imported("sklearn.preprocessing.scale")(x, axis=1), forms.ARRAY)],
        learns=False,
    ),
    Contest(
        pp.Binarize(threshold=0.5),
        data.numbers,
        [
            sklearn("preprocessing.Binarizer", threshold=0.5),
            gators("discretizers.CustomDiscretizer", bins={name: [0.5] for name in NAMES}, as_numerics=True),
        ],
        learns=False,
    ),
    Contest(
        pp.CheckRange(low=-1000, high=1000),
        data.numbers,
        [polars_ds("filter", pl.all_horizontal(pl.col(NAMES).is_between(-1000, 1000)))],
        learns=False,
    ),
    Contest(
        pp.Log(offset=1),
        data.positive,
        [
            gators("scalers.Log1pScaler"),
            sklearn("preprocessing.FunctionTransformer", np.log1p),
            feature_engine("transformation.LogCpTransformer", C=1),
        ],
        learns=False,
    ),
    Contest(
        pp.Power(exponent=1 / 3),
        data.positive,
        [
            gators("scalers.PowerScaler", power=1 / 3),
            sklearn("preprocessing.FunctionTransformer", np.cbrt),
            feature_engine("transformation.PowerTransformer", exp=1 / 3),
        ],
        learns=False,
    ),
    _power(pp.BoxCox(), data.positive, "box-cox", "BoxCoxTransformer"),
    _power(pp.YeoJohnson(), data.numbers, "yeo-johnson", "YeoJohnsonTransformer"),
    Contest(pp.BestNormal(), data.gappy, "No peer chooses among transforms.", cap=100_000),
    *(
        # By default the peer fits on 10,000 rows, however many there are.
        Contest(
            pp.Quantile(to=to),
            data.gappy,
            [sklearn("preprocessing.QuantileTransformer", output_distribution=to)],
            same(1e-2, 0.99),
            variant=f"to {to}",
            cap=100_000,
        )
        for to in ("uniform", "normal")
    ),
    _bins(
        "frequency",
        "quantile",
        "EqualSizeDiscretizer",
        feature_engine("discretisation.EqualFrequencyDiscretiser"),
    ),
    _bins(
        "width", "uniform", "EqualLengthDiscretizer", feature_engine("discretisation.EqualWidthDiscretiser")
    ),
    # The tree of gators needs LightGBM, and that of feature-engine is a grid search over scikit-learn's.
    Contest(
        pp.Bin(by="tree", significance=1),
        _with_signal,
        [learner("scikit-learn", _tree_bins, forms.ARRAY)],
        same(0, 0.97),
        variant="by tree",
        cap=50_000,
    ),
    _products(pp.Polynomial(), only=False),
    _products(pp.Interact(), only=True),
    Contest(
        pp.Spline(),
        partial(data.numbers, width=4),
        [sklearn("preprocessing.SplineTransformer", knots="quantile", order="F")],
        cap=100_000,
    ),
]
