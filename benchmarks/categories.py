"""Category encoders, hashing, crosses and lists, beside scikit-learn, gators and polars-ds."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl
from gators import encoders
from gators.feature_generation import GroupStatisticsFeatures
from gators.feature_generation_str import InteractionFeatures, Split
from polars_ds.pipeline import Blueprint
from sklearn.feature_extraction import FeatureHasher
from sklearn.preprocessing import MultiLabelBinarizer, TargetEncoder

import prepline as pp
from benchmarks import workload
from benchmarks.harness import race, rows
from benchmarks.workload import LEVELS, TEXTS

Agree = Callable[[Any, Any], None]


def close(tolerance: float) -> Agree:
    return lambda ours, theirs: np.testing.assert_allclose(
        np.asarray(ours), np.asarray(theirs), atol=tolerance
    )


def same_groups(ours: pl.DataFrame, theirs: pl.DataFrame) -> None:
    """The labels may differ, so long as the last columns part the rows alike."""
    pairs = pl.DataFrame({"ours": ours[:, -1], "theirs": theirs[:, -1]})
    assert pairs.n_unique() == pairs["ours"].n_unique() == pairs["theirs"].n_unique()


def fit_and_apply(
    job: str, recipe: pp.Recipe, table: pl.DataFrame, peers: Mapping[str, Callable[[], Any]], agree: Agree
) -> None:
    """Each peer is a function that fits, and returns an object with `transform`."""
    new = table.drop(recipe.target or [])
    race(
        f"{job}, fit",
        lambda: recipe.fit(table),
        peers,
        2,
        lambda prep, peer: agree(prep.apply(new), peer.transform(new)),
    )
    prep, fitted = recipe.fit(table), {name: fit() for name, fit in peers.items()}
    appliers = {name: lambda peer=peer: peer.transform(new) for name, peer in fitted.items()}
    race(f"{job}, apply", lambda: prep.apply(new), appliers, 2, agree)


def without_target(plan: Blueprint) -> Any:
    return plan.select(*TEXTS).materialize()


def target_statistics(rng: np.random.Generator) -> None:
    height = rows(200_000)
    texts = pl.DataFrame({name: workload.categories(rng, height, count, 0) for name, count in LEVELS.items()})
    y = pl.Series("y", rng.normal(size=height) + (texts["c3"] == "level_00").to_numpy())
    table, frame = texts.with_columns(y), texts.to_pandas()
    recipe = pp.Recipe([pp.TargetEncode()], target="y")

    def same_but_for_folds(ours: pl.DataFrame, theirs: np.ndarray) -> None:
        assert np.abs(ours.drop("y").to_numpy() - theirs).mean() < 10 / height**0.5

    race(
        "Cross-fitted target encoding",
        lambda: recipe.fit_adjust(table)[1],
        {"scikit-learn": lambda: TargetEncoder(target_type="continuous").fit_transform(frame, y.to_numpy())},
        5,
        same_but_for_folds,
    )
    # gators and polars-ds do not cross-fit, so they are compared on fitting and applying plain means.
    plain = {"min_samples_leaf": 0, "smoothing": 1e-3}
    peers = {
        "scikit-learn": lambda: TargetEncoder(target_type="continuous", smooth=0).fit(frame, y.to_numpy()),
        "gators": lambda: encoders.TargetEncoder().fit(texts, y),
        "polars-ds": lambda: without_target(Blueprint(table, target="y").target_encode(TEXTS, **plain)),
    }
    fit_and_apply(
        "TargetEncode", pp.Recipe([pp.TargetEncode(smooth=0)], target="y"), table, peers, close(1e-9)
    )

    flags = texts.with_columns(y=(y > 0).cast(pl.Int64))
    peers = {
        "gators": lambda: encoders.WOEEncoder().fit(texts, flags["y"]),
        "polars-ds": lambda: without_target(Blueprint(flags, target="y").woe_encode(TEXTS)),
    }

    def same_but_for_smoothing(ours: pl.DataFrame, theirs: pl.DataFrame) -> None:
        # The libraries also differ in which class they put on top.
        assert np.median(np.abs(np.abs(ours.to_numpy()) - np.abs(theirs.to_numpy()))) < 50 / height

    recipe = pp.Recipe([pp.WeightOfEvidence()], target="y")
    fit_and_apply("WeightOfEvidence", recipe, flags, peers, same_but_for_smoothing)


def hashing(rng: np.random.Generator) -> None:
    """Each library has its own hash function, so the check is that all spread the values alike."""
    height, buckets = rows(1_000_000), 2**20

    def spread(buckets_of: Callable[[Any], Any]) -> Agree:
        return lambda *both: np.testing.assert_allclose(
            *(len(np.unique(buckets_of(x))) for x in both), rtol=0.02
        )

    for levels in (100, 10_000, 1_000_000):
        table = pl.DataFrame({"c": workload.categories(rng, height, levels, 0)})
        cells = [[text] for text in table["c"]]
        index, indicators = (
            pp.Recipe([pp.Hash(buckets=buckets, output=output)]).fit(table.head(1000))
            for output in ("index", "indicators")
        )
        gators = encoders.HashEncoder(n_features=buckets).fit(table.head(1000))
        hasher = FeatureHasher(buckets, input_type="string", alternate_sign=False)
        race(
            f"Hash {levels:,} levels, to a sparse matrix",
            lambda prep=indicators, table=table: prep.apply_matrix(table, sparse=True),
            {"scikit-learn": lambda hasher=hasher, cells=cells: hasher.transform(cells)},
            2,
            spread(lambda matrix: matrix.indices),
        )
        race(
            f"Hash {levels:,} levels, to an index",
            lambda prep=index, table=table: prep.apply(table),
            {"gators": lambda gators=gators, table=table: gators.transform(table)},
            2,
            spread(lambda frame: frame["c"]),
        )


def counts_and_groups(rng: np.random.Generator) -> None:
    height = rows(1_000_000)
    texts = pl.DataFrame({name: workload.categories(rng, height, count, 0) for name, count in LEVELS.items()})
    peers = {"gators": lambda: encoders.CountEncoder().fit(texts)}
    fit_and_apply("CountEncode", pp.Recipe([pp.CountEncode()]), texts, peers, close(0))

    least = max(height // 50, 2)
    peers = {"gators": lambda: encoders.RareCategoryEncoder(min_count=least).fit(texts)}
    fit_and_apply("PoolRare", pp.Recipe([pp.PoolRare(min_count=least)]), texts, peers, same_groups)

    pair = texts.select("c5", "c7")
    peers = {"gators": lambda: InteractionFeatures(subset=pair.columns).fit(pair)}
    fit_and_apply("Cross", pp.Recipe([pp.Cross(pair.columns, output="category")]), pair, peers, same_groups)

    table, stats = texts.select("c7", x=rng.normal(size=height)), ["mean", "min", "max"]
    peers = {"gators": lambda: GroupStatisticsFeatures(subset=["x"], by=["c7"], func=stats).fit(table)}
    recipe = pp.Recipe([pp.Aggregate("x", by="c7", stats=stats)])
    fit_and_apply("Aggregate", recipe, table, peers, lambda a, b: close(1e-9)(a[:, -3:], b[:, -3:]))


def lists(rng: np.random.Generator) -> None:
    height = rows(200_000)
    items = [workload.categories(rng, height, 50, 0) for _ in range(3)]
    real, cells = pl.select(c=pl.concat_list(items)), pl.select(c=pl.concat_str(items, separator=","))
    plain, recipe = real["c"].to_list(), pp.Recipe([pp.MultiHot()])
    binarizer, prep = MultiLabelBinarizer(sparse_output=True).fit(plain), recipe.fit(real)
    race(
        "MultiHot, fit",
        lambda: recipe.fit(real).features,
        {"scikit-learn": lambda: MultiLabelBinarizer().fit(plain).classes_},
        2,
        lambda ours, theirs: np.testing.assert_array_equal(ours, "c_" + theirs),
    )
    race(
        "MultiHot, apply",
        lambda: prep.apply_matrix(real, sparse=True),
        {"scikit-learn": lambda: binarizer.transform(plain)},
        2,
        lambda ours, theirs: np.testing.assert_equal((ours != theirs).nnz, 0),
    )
    unpack, split = (
        pp.Recipe([pp.Unpack("c")]).fit(cells),
        Split(subset=["c"], by=",", max_splits=3).fit(cells),
    )
    race(
        "Unpack, apply",
        lambda: unpack.apply(cells),
        {"gators": lambda: split.transform(cells)},
        2,
        same_groups,
    )


if __name__ == "__main__":
    for part in (target_statistics, hashing, counts_and_groups, lists):
        part(np.random.default_rng(0))
