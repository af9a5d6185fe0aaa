"""How well `auto` serves a model, beside a plain recipe and skrub, on the real tables; and how long it takes."""

from __future__ import annotations

import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import skrub
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import prepline as pp
from benchmarks.harness import duration, medians, wanted
from benchmarks.tables import DATA, TABLES
from prepline.sklearn import RecipeClassifier, RecipeRegressor

FOLDS = 5


def plain(model: Any) -> Any:
    """Median, z-score and one-hot. The cap on levels keeps the dense matrix in memory."""
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=500)
    is_number, is_other = (
        make_column_selector(dtype_include="number"),
        make_column_selector(dtype_exclude="number"),
    )
    return make_pipeline(make_column_transformer((numbers, is_number), (levels, is_other)), model)


def models(classes: bool) -> dict[str, Callable[[], Any]]:
    if classes:
        trees = lambda: HistGradientBoostingClassifier(random_state=0)  # noqa: E731
        return {"linear": lambda: LogisticRegression(max_iter=1000), "boosted": trees}
    return {"linear": RidgeCV, "boosted": lambda: HistGradientBoostingRegressor(random_state=0)}


def quality() -> None:
    print("| Table | Model | Score | auto | plain | skrub | Gain over the better peer | Verdict |")
    print("| --- | --- | --- | --- | --- | --- | --- | --- |")
    for name, load in TABLES.items():
        table, target = load()
        X, y = table.drop(target).to_pandas(), table[target].to_numpy()
        count = table[target].n_unique() if y.dtype == object or table[target].n_unique() == 2 else 0
        scoring = "neg_root_mean_squared_error" if not count else "roc_auc" if count == 2 else "roc_auc_ovr"
        folds = (StratifiedKFold if count else KFold)(FOLDS, shuffle=True, random_state=0)
        kinds = models(count > 0) | ({"neighbors": KNeighborsRegressor} if name == "ames" else {})
        for kind, make in kinds.items():
            if not wanted(f"{name} {kind}"):
                continue
            ours = (RecipeClassifier if count else RecipeRegressor)("auto", make())
            auto, *peers = (
                cross_val_score(estimator, X, y, cv=folds, scoring=scoring, error_score="raise")
                for estimator in (ours, plain(make()), skrub.tabular_pipeline(make()))
            )
            gains = auto - max(peers, key=np.mean)
            # Fold noise is two standard errors of the paired difference, with the Nadeau-Bengio correction.
            noise = 2 * gains.std(ddof=1) * np.sqrt(1 / FOLDS + 1 / (FOLDS - 1))
            verdict = "tie" if abs(gains.mean()) <= noise else "better" if gains.mean() > 0 else "worse"
            scores = " | ".join(f"{abs(each.mean()):.4g}" for each in (auto, *peers))
            gain = f"{gains.mean():+.2g} ± {noise:.2g}"
            print(
                f"| {name} | {kind} | {'AUC' if count else 'RMSE'} | {scores} | {gain} | {verdict} |",
                flush=True,
            )


def speed() -> None:
    ames, flights = (
        pp.read_table(DATA / "ames/train.csv"),
        pp.read_table(DATA / "nycflights13/flights.csv.zip"),
    )
    flights, prep = flights.drop("arr_time", "air_time"), pp.auto(ames, "SalePrice").fit(ames)
    with tempfile.TemporaryDirectory() as folder:
        jobs = {
            "auto and fit, Ames (goal 2 s)": lambda: pp.auto(ames, "SalePrice").fit(ames),
            "auto and fit, all flights (goal 10 s)": lambda: pp.auto(flights, "arr_delay").fit(flights),
            "Report, Ames (goal 10 s)": lambda: prep.report(ames, Path(folder) / "report.html"),
        }
        for job, seconds in medians(jobs).items():
            print(f"{job}: {duration(seconds)}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    quality()
    if wanted("speed"):
        speed()
