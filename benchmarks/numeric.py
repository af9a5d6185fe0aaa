"""Numeric transforms, bins, expansions and date features, beside scikit-learn, gators, polars-ds and skrub."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl
from feature_engine.creation import CyclicalFeatures
from gators import clippers, discretizers, feature_generation, feature_generation_dt, scalers
from polars_ds.pipeline import Blueprint
from sklearn import preprocessing
from sklearn.tree import DecisionTreeRegressor
from skrub import DatetimeEncoder

import prepline as pp
from benchmarks.harness import Job, race, rows, wanted

Agree = Callable[[Any, Any], None]


def close(tolerance: float, share: float = 1.0) -> Agree:
    """That share of the values must agree: a peer may put an edge on the other side of one row."""

    def agree(ours: Any, theirs: Any) -> None:
        a, b = (np.asarray(x.cast(pl.Float64) if isinstance(x, pl.DataFrame) else x) for x in (ours, theirs))
        assert a.shape == b.shape, (a.shape, b.shape)
        assert np.isclose(a, b, rtol=tolerance, atol=tolerance).mean() >= share

    return agree


def fit_and_apply(name: str, step: Any, table: pl.DataFrame, peers: Mapping[str, Job], agree: Agree) -> None:
    """Each peer is a function that fits it. scikit-learn gets an array, feature-engine pandas, the rest Polars."""
    if not wanted(name + ": fit and apply") and not wanted(name + ": apply"):
        return
    recipe = pp.Recipe([step])
    inputs = {"scikit-learn": table.to_numpy(), "feature-engine": table.to_pandas()}
    both = {n: lambda n=n, fit=fit: fit().transform(inputs.get(n, table)) for n, fit in peers.items()}
    race(f"{name}: fit and apply", lambda: recipe.fit(table).apply(table), both, 2, agree)
    prep, fitted = recipe.fit(table), {n: fit() for n, fit in peers.items()}
    applied = {n: lambda n=n, peer=peer: peer.transform(inputs.get(n, table)) for n, peer in fitted.items()}
    race(f"{name}: apply", lambda: prep.apply(table), applied, 2, agree)


def columns(width: int, positive: bool = False) -> pl.DataFrame:
    """200,000 rows, half the columns normal and half log-normal."""
    values = np.random.default_rng(0).normal(size=(width, rows(200_000)))
    values[width // 2 :] = np.exp(values[width // 2 :])
    values[: width // 2] += 10 * positive
    return pl.DataFrame({f"x{index:02}": column for index, column in enumerate(values)})


def powers() -> None:
    for name, step, method, goal in [
        ("Yeo-Johnson", pp.YeoJohnson(), "yeo-johnson", 10),
        ("Box-Cox", pp.BoxCox(), "box-cox", 2),
    ]:
        if wanted(f"{name} fit, 200,000 x 20") or wanted(f"{name} apply"):
            power(name, pp.Recipe([step]), method, goal)
    table = columns(20, positive=True)
    log = {
        "gators": lambda: scalers.Log1pScaler().fit(table),
        "scikit-learn": lambda: preprocessing.FunctionTransformer(np.log1p),
    }
    fit_and_apply("Log", pp.Log(offset=1), table, log, close(1e-12))
    cube_root = {"gators": lambda: scalers.PowerScaler(power=1 / 3).fit(table)}
    fit_and_apply("Power", pp.Power(exponent=1 / 3), table, cube_root, close(1e-12))


def power(name: str, recipe: pp.Recipe, method: str, goal: float) -> None:
    table = columns(20, positive=method == "box-cox")
    array = table.to_numpy()
    peer = {"scikit-learn": lambda: preprocessing.PowerTransformer(method).fit(array)}
    race(f"{name} fit, 200,000 x 20", lambda: recipe.fit(table), peer, goal)
    prep, fitted = recipe.fit(table), peer["scikit-learn"]()
    peer = {"scikit-learn": lambda: fitted.transform(array)}
    race(f"{name} apply", lambda: prep.apply_matrix(table), peer, 2, close(1e-5))


def quantiles() -> None:
    table, recipe = columns(20), pp.Recipe([pp.Quantile(to="normal")])
    array, job = table.to_numpy(), "Quantile-to-normal, fit and apply, 200,000 x 20"

    def ours() -> np.ndarray:
        return recipe.fit(table).apply_matrix(table)

    def theirs(**options: Any) -> np.ndarray:
        return preprocessing.QuantileTransformer(output_distribution="normal", **options).fit_transform(array)

    # Its default fits on 10,000 rows. That is timed, and the exact form is what must agree.
    if wanted(job):
        close(1e-4)(ours(), theirs(subsample=None))
    race(job, ours, {"scikit-learn": theirs}, 3)


def bounds_and_bins() -> None:
    table = columns(20)
    array, names = table.to_numpy(), table.columns
    limits = {"lower_bounds": dict.fromkeys(names, -1.0), "upper_bounds": dict.fromkeys(names, 2.0)}
    clip = {"gators": lambda: clippers.CustomClipper(**limits).fit(table)}
    fit_and_apply("Clip", pp.Clip(low=-1, high=2), table, clip, close(0))
    winsorize = {
        "gators": lambda: clippers.QuantileClipper().fit(table),
        "polars-ds": lambda: Blueprint(table).winsorize(names, 0.01, 0.99, "linear").materialize(),
    }
    fit_and_apply("Winsorize", pp.Winsorize(), table, winsorize, close(1e-3, 0.97))
    for by, strategy, gator in [
        ("frequency", "quantile", discretizers.EqualSizeDiscretizer),
        ("width", "uniform", discretizers.EqualLengthDiscretizer),
    ]:
        binner = preprocessing.KBinsDiscretizer(10, encode="ordinal", strategy=strategy)
        peers = {
            "scikit-learn": lambda binner=binner: binner.fit(array),
            "gators": lambda gator=gator: gator(num_bins=10, as_numerics=True, rounding=9).fit(table),
        }
        fit_and_apply(f"Bin by {by}", pp.Bin(bins=10, by=by), table, peers, close(0, 0.99))


def tree() -> None:
    table = columns(4)
    array, recipe = table.to_numpy(), pp.Recipe([pp.Bin(by="tree", significance=1)], target="y")
    y = np.tanh(array).sum(axis=1)
    table = table.with_columns(y=y)

    def ours() -> list[list[float]]:
        return [learned["edges"] for learned in recipe.fit(table).program.steps[0].learned.values()]

    def theirs() -> list[np.ndarray]:
        trees = [
            DecisionTreeRegressor(max_leaf_nodes=5, min_samples_leaf=0.05).fit(x[:, None], y) for x in array.T
        ]
        return [np.sort(fitted.tree_.threshold[fitted.tree_.feature == 0]) for fitted in trees]

    race("Bin by tree: fit, 200,000 x 4", ours, {"scikit-learn": theirs}, 2, close(1e-3))


def expansions() -> None:
    table = columns(8)
    array = table.to_numpy()
    for name, step, only in [("Polynomial", pp.Polynomial(), False), ("Interact", pp.Interact(), True)]:
        products = preprocessing.PolynomialFeatures(interaction_only=only, include_bias=False, order="F")
        peers = {
            "scikit-learn": lambda products=products: products.fit(array),
            "gators": lambda only=only: feature_generation.PolynomialFeatures(interaction_only=only).fit(
                table
            ),
        }
        fit_and_apply(name, step, table, peers, close(1e-12))
    spline = {"scikit-learn": lambda: preprocessing.SplineTransformer(knots="quantile").fit(array)}
    fit_and_apply("Spline", pp.Spline(), table, spline, close(1e-9))


def dates() -> None:
    seconds = np.random.default_rng(0).integers(1e9, 2e9, size=rows(1_000_000))
    local = pl.DataFrame({"d": seconds * 10**6}).cast(pl.Datetime("us"))
    zoned = local.select(pl.col("d").dt.replace_time_zone("UTC").dt.convert_time_zone("America/New_York"))
    parts = ["year", "month", "day_of_month", "hour", "day_of_week"]
    for name, table in [("DateParts", local), ("DateParts in a time zone", zoned)]:
        prep = pp.Recipe([pp.DateParts(parts=["year", "month", "day", "hour", "weekday"])]).fit(table)
        gator = feature_generation_dt.OrdinalFeatures(components=parts, drop_columns=True).fit(table)
        skrub = DatetimeEncoder(add_weekday=True, add_total_seconds=False).fit(table["d"])
        peers = {
            "gators": lambda gator=gator, table=table: gator.transform(table),
            "skrub": lambda skrub=skrub, table=table: skrub.transform(table["d"]),
        }
        race(f"{name}: apply", lambda prep=prep, table=table: prep.apply(table), peers, 2, close(0))
    pair = local.with_columns(e=pl.col("d").reverse())
    steps = [pp.Elapsed("d", since="e", unit="seconds"), pp.Drop("e")]
    elapsed = pp.Recipe(steps).fit(pair)
    gator = feature_generation_dt.DiffFeatures(column_pairs=[("d", "e")], units=["s"], drop_columns=True).fit(
        pair
    )
    race(
        "Elapsed: apply", lambda: elapsed.apply(pair), {"gators": lambda: gator.transform(pair)}, 2, close(0)
    )
    hours = pl.DataFrame({"h": seconds % 86_400 / 3600})
    frame, cycle = hours.to_pandas(), CyclicalFeatures(max_values={"h": 24}, drop_original=True)
    fit_and_apply(
        "Cyclic", pp.Cyclic(period=24), hours, {"feature-engine": lambda: cycle.fit(frame)}, close(1e-9)
    )


if __name__ == "__main__":
    for family in (powers, quantiles, bounds_and_bins, tree, expansions, dates):
        family()
