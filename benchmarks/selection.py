"""Selection and extraction, beside scikit-learn, gators and feature-engine."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl
from feature_engine.selection import DropCorrelatedFeatures
from gators.data_cleaning import CorrelationFilter, DropConstantColumns
from sklearn import feature_selection as peer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LassoCV, LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import prepline as pp
from benchmarks import workload
from benchmarks.harness import race, rows

NAMES = [f"n{index:02}" for index in range(40)]


def frame(x: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame(x, schema=NAMES, orient="row")


def same_count(ours: pp.Preprocessor, theirs: int) -> None:
    """Which of two twins is kept differs between libraries."""
    assert len(ours.features) == theirs


def same_choice(ours: pp.Preprocessor, theirs: Any) -> None:
    assert ours.features == [NAMES[at] for at in theirs.get_support(indices=True)]


def redundancy(rng: np.random.Generator) -> None:
    x = rng.normal(size=(rows(200_000), 40))
    flat = np.where(np.arange(40) < 5, 1.0, x)
    twins = np.hstack([x[:, :30], x[:, :10] + x[:, 30:] / 10])
    table, twin_table = frame(flat), frame(twins)
    peers = {
        "scikit-learn": lambda: peer.VarianceThreshold().fit(flat).get_support().sum(),
        "gators": lambda: DropConstantColumns().fit(table).transform(table.head(1)).width,
    }
    race("DropConstant, fit", lambda: pp.Recipe([pp.DropConstant()]).fit(table), peers, 2, same_count)
    pandas = twin_table.to_pandas()
    peers = {
        "feature-engine": lambda: (
            40 - len(DropCorrelatedFeatures(threshold=0.9).fit(pandas).features_to_drop_)
        ),
        "gators": lambda: CorrelationFilter(max_corr=0.9).fit(twin_table).transform(twin_table.head(1)).width,
    }
    race(
        "DropCorrelated, fit", lambda: pp.Recipe([pp.DropCorrelated()]).fit(twin_table), peers, 2, same_count
    )


def selection(rng: np.random.Generator) -> None:
    def run(
        job: str, height: int, step: pp.Step, selector: Any, classes: bool = False, goal: float = 2
    ) -> None:
        x = rng.random((max(rows(height), 1000), 40))
        y = x[:, 3:6].sum(axis=1) + rng.normal(size=len(x)) / 20
        y = (y > 1.5).astype(np.int64) if classes else y
        table, recipe = frame(x).with_columns(y=y), pp.Recipe([step], target="y")
        race(
            f"{job}, fit",
            lambda: recipe.fit(table),
            {"scikit-learn": lambda: selector.fit(x, y)},
            goal,
            same_choice,
        )

    for score, function, height, classes in (
        ("f", peer.f_classif, 200_000, True),
        ("chi2", peer.chi2, 200_000, True),
        ("correlation", peer.r_regression, 200_000, False),
        ("mutual_information", peer.mutual_info_classif, 20_000, True),
    ):
        step = pp.SelectByScore(score=score, top=3)
        run(f"SelectByScore {score}", height, step, peer.SelectKBest(function, k=3), classes)
    # Here both spend their time in scikit-learn's models.
    lasso = LassoCV(alphas=30, eps=5e-3)
    forest = RandomForestRegressor(min_samples_leaf=5, max_features=1 / 3, random_state=0)
    for name, model, height in (("lasso", lasso, 50_000), ("forest", forest, 2000)):
        step = pp.SelectByModel(model=name, top=3)
        run(f"SelectByModel {name}", height, step, peer.SelectFromModel(model, max_features=3), goal=1)
    forward = peer.SequentialFeatureSelector(LinearRegression(), n_features_to_select=3)
    run("SelectBySearch forward", 20_000, pp.SelectBySearch(top=3), forward)
    recursive = peer.RFE(LinearRegression(), n_features_to_select=3, step=2)
    run("SelectBySearch recursive", 20_000, pp.SelectBySearch(top=3, direction="recursive"), recursive)


def extraction(rng: np.random.Generator) -> None:
    x = rng.normal(size=(rows(200_000), 40)) @ rng.normal(size=(40, 40))
    table, recipe = frame(x), pp.Recipe([pp.Pca(components=10)])
    race(
        "Pca, fit",
        lambda: recipe.fit(table),
        {"scikit-learn": lambda: PCA(10).fit(x)},
        1,
        lambda ours, theirs: np.testing.assert_allclose(
            ours.apply_matrix(table), theirs.transform(x), atol=1e-6
        ),
    )
    prep, pca = recipe.fit(table), PCA(10).fit(x)
    race(
        "Pca, apply",
        lambda: prep.apply_matrix(table),
        {"scikit-learn": lambda: pca.transform(x)},
        1,
        lambda ours, theirs: np.testing.assert_allclose(ours, theirs, atol=1e-6),
    )

    texts = pl.DataFrame({name: workload.categories(rng, len(x), 5000, 0) for name in "abcd"})
    pandas, recipe = texts.to_pandas(), pp.Recipe([pp.OneHot(), pp.Svd(components=20)])
    pipeline = make_pipeline(OneHotEncoder(), TruncatedSVD(20, random_state=0))

    def same_size(ours: np.ndarray, theirs: np.ndarray) -> None:
        """Both are randomized, and agree on how much each direction holds."""
        np.testing.assert_allclose(np.linalg.norm(ours, axis=0), np.linalg.norm(theirs, axis=0), rtol=0.03)

    race(
        "OneHot and Svd, fit",
        lambda: recipe.fit(texts),
        {"scikit-learn": lambda: pipeline.fit(pandas)},
        1,
        lambda ours, theirs: same_size(ours.apply_matrix(texts), theirs.transform(pandas)),
    )
    svd, fitted = recipe.fit(texts), pipeline.fit(pandas)
    peers = {"scikit-learn": lambda: fitted.transform(pandas)}
    race("OneHot and Svd, apply", lambda: svd.apply_matrix(texts), peers, 2, same_size)


if __name__ == "__main__":
    for part in (redundancy, selection, extraction):
        part(np.random.default_rng(0))
