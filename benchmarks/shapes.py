"""Inputs of unusual shape and storage beside the peers, growth at ten times the size, and start-up."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from gators import encoders, imputers, scalers
from polars_ds.pipeline import Blueprint
from sklearn import impute, preprocessing

import prepline as pp
from benchmarks import workload
from benchmarks.harness import duration, medians, race, rows, wanted
from benchmarks.standard import fit_polars_ds, fit_sklearn, matrix, same_features
from benchmarks.workload import NUMBERS, TEXTS


def close(ours: Any, theirs: Any) -> None:
    np.testing.assert_allclose(
        np.asarray(ours[:500], float), np.asarray(theirs[:500], float), rtol=1e-3, atol=1e-3
    )


def storages() -> None:
    table = workload.table(rows(1_000_000))
    train = table.head(50_000)
    prep, peer, sklearn = workload.recipe().fit(train), fit_polars_ds(train), fit_sklearn(train.to_pandas())
    chunked = pl.concat(table.iter_slices(1000), rechunk=False)
    for name, part in {"1 row": table[:1], "10,000 rows": table[:10_000], "1,000 chunks": chunked}.items():
        race(
            f"{name}, to a frame",
            lambda p=part: prep.apply(p),
            {"polars-ds": lambda p=part: peer.transform(p)},
            2,
        )
    part = table.head(100)
    race("100 rows, to a frame", lambda: prep.apply(part), {"polars-ds": lambda: peer.transform(part)}, 2)
    for dtype, count in [
        ("str", 100),
        ("str", table.height),
        (object, table.height),
        ("category", table.height),
    ]:
        frame = table.head(count).to_pandas().astype(dict.fromkeys(TEXTS, dtype))
        peers = {
            "polars-ds": lambda f=frame: matrix(
                peer.transform(pl.from_pandas(f).cast(dict.fromkeys(TEXTS, pl.String)))
            )
        }
        peers |= {"scikit-learn": lambda f=frame: sklearn.transform(f)} if count == 100 else {}
        job = f"pandas {getattr(dtype, '__name__', dtype)}, {count:,} rows, to a matrix"
        race(job, lambda f=frame: prep.apply_matrix(f, dtype="float32"), peers, 2, same_features)


def basic_steps() -> None:
    table = workload.table(rows(1_000_000))
    numbers, names = table.select(NUMBERS), NUMBERS
    array = numbers.to_numpy()
    for step, gator, method, sklearn in [
        (pp.Impute(strategy="mean"), imputers.NumericImputer(strategy="mean"), None, impute.SimpleImputer()),
        (pp.Standardize(), scalers.StandardScaler(), "standard", preprocessing.StandardScaler()),
        (pp.Rescale(), scalers.MinmaxScaler(), "min_max", preprocessing.MinMaxScaler()),
        (pp.MaxAbsScale(), None, "abs_max", preprocessing.MaxAbsScaler()),
        (pp.RobustScale(), None, None, preprocessing.RobustScaler()),
    ]:
        peers: dict[str, Callable[[], Any]] = {"scikit-learn": lambda s=sklearn: s.fit_transform(array)}
        peers |= {"gators": lambda g=gator: g.fit(numbers).transform(numbers)} if gator else {}
        if method:
            peers["polars-ds"] = lambda m=method: (
                Blueprint(numbers).scale(names, m).materialize().transform(numbers)
            )
        job = f"{type(step).__name__}: fit and apply, 1,000,000 x 20"
        race(job, lambda s=step: pp.Recipe([s]).fit(numbers).apply(numbers), peers, 2, close)
    full = np.nan_to_num(array)
    for step, peer in [
        (pp.NormalizeRows(), preprocessing.Normalizer()),
        (pp.Binarize(), preprocessing.Binarizer()),
    ]:
        prep, job = pp.Recipe([step]).fit(full[:9]), f"{type(step).__name__}: apply, 1,000,000 x 20"
        race(
            job,
            lambda p=prep: p.apply_matrix(full),
            {"scikit-learn": lambda p=peer: p.transform(full)},
            2,
            close,
        )


def texts() -> None:
    rng, count = np.random.default_rng(0), rows(1_000_000)
    for name, levels, length in [("100,000 levels", 100_000, 12), ("300-character strings", 50, 300)]:
        names = pl.Series([f"{level:0{length}}" for level in range(levels)])
        table = pl.DataFrame({"c": names.gather(rng.integers(levels, size=count))}).rechunk()
        recipe, array = pp.Recipe([pp.Ordinal()]), table.to_numpy()
        peers = {
            "scikit-learn": lambda a=array: preprocessing.OrdinalEncoder().fit_transform(a),
            "gators": lambda t=table: encoders.OrdinalEncoder().fit(t).transform(t),
        }
        race(f"Ordinal, {name}: fit and apply", lambda t=table, r=recipe: r.fit(t).apply(t), peers, 2)


def long_recipe() -> None:
    table = workload.table(rows(200_000)).select(NUMBERS)
    recipe = pp.Recipe([pp.Standardize(), pp.Rescale()] * 20)

    def peer() -> Any:
        plan = Blueprint(table)
        for method in ["standard", "min_max"] * 20:
            plan = plan.scale(NUMBERS, method)
        return plan.materialize()

    race("40 steps: fit", lambda: recipe.fit(table), {"polars-ds": peer}, 2)
    if wanted("40 steps: apply"):
        prep, fitted = recipe.fit(table), peer()
        race(
            "40 steps: apply",
            lambda: prep.apply(table),
            {"polars-ds": lambda: fitted.transform(table)},
            2,
            close,
        )


def reading() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        if wanted("Read a clean CSV"):
            workload.table(rows(300_000)).write_csv(path)
        peers = {"Polars": lambda: pl.read_csv(path)}
        race("Read a clean CSV, 300,000 x 28", lambda: pp.read_table(path), peers, 1)


def growth() -> None:
    rng = np.random.default_rng(0)

    def job(height: int = 20_000, width: int = 20, levels: int = 10, steps: int = 1) -> Callable[[], Any]:
        table = pl.DataFrame(rng.normal(size=(height, width))).with_columns(
            c=workload.categories(rng, height, levels)
        )
        recipe = pp.Recipe([pp.Impute(), *[pp.Standardize()] * steps, pp.OneHot()])
        return lambda: recipe.fit(table).apply_matrix(table, sparse=levels > 10)

    sizes = {"height": 200_000, "width": 200, "levels": 2000, "steps": 10}
    for name, size in sizes.items() if wanted("Growth") else ():
        small, large = medians({"small": job(**{name: size}), "large": job(**{name: 10 * size})}).values()
        print(
            f"Growth, {name} {size:,} to {10 * size:,}: {duration(small)} to {duration(large)}, {large / small:.1f}x"
        )


def start_up() -> None:
    def python(code: str, *args: Any) -> Callable[[], Any]:
        return lambda: subprocess.run(
            [sys.executable, "-c", code, *map(str, args)], check=True, capture_output=True
        )

    with tempfile.TemporaryDirectory() as folder:
        table, path = workload.table(1000), Path(folder) / "a.prep"
        workload.recipe().fit(table).save(path)
        serve = f"import sys, prepline; prepline.load(sys.argv[1]).apply_row({table.row(0, named=True)})"
        peer = {"importing Polars and NumPy": python("import polars, numpy")}
        race("Start-up: import, load and one row", python(serve, path), peer, round(1 / 1.5, 2))
        race(
            "Start-up: prepline --help",
            python("from prepline.cli.main import main; main()", "--help"),
            peer,
            1,
        )


if __name__ == "__main__":
    for part in (storages, basic_steps, texts, long_recipe, reading, growth, start_up):
        part()
