"""Unusual shapes and storage, and real tables, beside the peers; growth at ten times the size; start-up."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from gators import imputers, scalers
from polars_ds.pipeline import Blueprint
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from skrub import TableVectorizer

import prepline as pp
from benchmarks import workload
from benchmarks.contests import CONTESTS, forms
from benchmarks.contests.agreement import Agree, same, same_groups
from benchmarks.contests.peers import Peer
from benchmarks.harness import (
    Job,
    compile_bytecode,
    duration,
    in_turn,
    medians,
    on_slices,
    race,
    rows,
    wanted,
)
from benchmarks.standard import fit_polars_ds, fit_sklearn, matrix, same_features
from benchmarks.tables import TABLES, Supervised
from benchmarks.workload import NUMBERS, TEXTS


def storages() -> None:
    table = workload.table(rows(1_000_000))
    train = table.head(50_000)
    prep, peer, sklearn = workload.recipe().fit(train), fit_polars_ds(train), fit_sklearn(train.to_pandas())
    chunked = pl.concat(table.iter_slices(1000), rechunk=False)
    for name, count in {"1 row": 1, "100 rows": 100, "10,000 rows": rows(10_000)}.items():
        peers = {"polars-ds": on_slices(peer.transform, table, count)}
        race(f"{name}, to a frame", on_slices(prep.apply, table, count), peers, 2)
    parts = {"1,000 chunks": chunked, "Polars Categorical": table.cast({pl.String: pl.Categorical})}
    for name, part in parts.items():
        peers = {"polars-ds": partial(peer.transform, part)}
        race(f"{name}, to a frame", partial(prep.apply, part), peers, 2, same_features)
    for dtype, count in [
        ("str", 100),
        ("str", table.height),
        ("string[python]", table.height),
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


def one_step(job: str, contest: str, table: pl.DataFrame, given: Any, agree: Agree) -> None:
    """A contest's step and peers on another table. `given` is that table as an array, or in Polars or pandas."""
    chosen = next(each for each in CONTESTS if each.name == contest)
    recipe, peers = chosen.recipe(table), {peer.name: peer for peer in chosen.peers}
    if not wanted(f"{job}: fit and apply") and not wanted(f"{job}: apply"):
        return
    in_pandas = isinstance(given, pd.DataFrame)
    apply = pp.Preprocessor.apply_matrix if isinstance(given, np.ndarray) else pp.Preprocessor.apply

    def theirs(peer: Peer, method: Callable[[Any], Any]) -> Job:
        if in_pandas:
            return lambda: forms.as_pandas(method(peer.takes.of_pandas(given)))
        own = (
            given
            if isinstance(given, np.ndarray) and peer.takes is forms.ARRAY
            else peer.takes.of_polars(table)
        )
        return partial(method, own)

    def check(ours: Any, other: Any) -> None:
        agree(forms.as_polars(ours), forms.as_polars(other))

    fitted = {name: peer.make() for name, peer in peers.items()}
    fits = {name: theirs(peers[name], made.fit_transform) for name, made in fitted.items()}
    race(f"{job}: fit and apply", lambda: apply(recipe.fit(given), given), fits, 2, check)
    for fit in fits.values():
        fit()
    applies = {name: theirs(peers[name], made.transform) for name, made in fitted.items()}
    race(f"{job}: apply", partial(apply, recipe.fit(given), given), applies, 2, check)


def wide() -> None:
    array = np.random.default_rng(0).normal(size=(2000, rows(5000)))
    table = pl.from_numpy(array, orient="row")
    for name, given in {"an array": array, "Polars": table, "pandas": table.to_pandas()}.items():
        one_step(f"Standardize 5,000 columns in {name}", "Standardize", table, given, same(1e-3))


def single_steps() -> None:
    rng = np.random.default_rng(1)
    table = pl.DataFrame({f"n{at}": workload.numbers(rng, rows(800_000), at % 2 > 0) for at in range(11)})
    names = table.columns
    contests = {
        "Standardize": (
            pp.Standardize(),
            scalers.StandardScaler,
            lambda b: b.scale(names, method="standard"),
        ),
        "Rescale": (pp.Rescale(), scalers.MinmaxScaler, lambda b: b.scale(names, method="min_max")),
        **{
            f"Impute the {how}": (
                pp.Impute(strategy=how),
                partial(imputers.NumericImputer, strategy=how),
                lambda b, how=how: b.impute(names, method=how),
            )
            for how in ("mean", "median")
        },
    }
    for name, (step, gators, polars_ds) in contests.items():
        job, recipe = f"{name}, 800,000 x 11", pp.Recipe([step])
        fits = {
            "gators": lambda make=gators: make(subset=names).fit(table),
            "polars-ds": lambda add=polars_ds: add(Blueprint(table)).materialize(),
        }
        race(f"{job}: fit", partial(recipe.fit, table), fits, 1)
        if wanted(f"{job}: apply"):
            applies = {peer: partial(fit().transform, table) for peer, fit in fits.items()}
            race(f"{job}: apply", partial(recipe.fit(table).apply, table), applies, 1, same(1e-3))


def very_wide() -> None:
    rng, shape = np.random.default_rng(2), (600, rows(18_000))
    array = np.where(rng.random(shape) < 0.05, np.nan, rng.lognormal(size=shape))
    for how in ("mean", "median"):
        recipe = pp.Recipe([pp.Impute(strategy=how), pp.Standardize()])
        peer = make_pipeline(SimpleImputer(strategy=how), StandardScaler())
        for name, given in {"an array": array, "pandas": pd.DataFrame(array).add_prefix("gene")}.items():
            race(
                f"Impute the {how} and standardize 600 x 18,000 in {name}",
                lambda r=recipe, given=given: r.fit(given).apply_matrix(given),
                {"scikit-learn": partial(peer.fit_transform, given)},
                2,
                partial(np.testing.assert_allclose, atol=1e-9),
            )


def texts() -> None:
    rng, count = np.random.default_rng(0), rows(1_000_000)

    def table(levels: int, length: int) -> pl.DataFrame:
        names = pl.Series([f"{level:0{length}}" for level in range(levels)])
        return pl.DataFrame({"c": names.gather(rng.integers(levels, size=count))}).rechunk()

    for name, odd in {"100,000 levels": table(100_000, 12), "300-character strings": table(50, 300)}.items():
        one_step(f"Ordinal, {name}", "Ordinal", odd, odd, same_groups)


def long_recipe() -> None:
    """Steps that polars-ds has too, each with its method there."""
    table, steps = workload.table(rows(200_000)), []
    for turn in range(5):
        made = f"made{turn}"
        steps += [
            (pp.Impute(NUMBERS, strategy="mean"), "impute", NUMBERS, "mean"),
            (pp.Winsorize(NUMBERS), "winsorize", NUMBERS, 0.01, 0.99, "linear"),
            (pp.Center(NUMBERS), "center", NUMBERS),
            (pp.MaxAbsScale(NUMBERS), "scale", NUMBERS, "abs_max"),
            (
                pp.Derive({made: "n0 * n1 + n2"}),
                "with_columns",
                (pl.col.n0 * pl.col.n1 + pl.col.n2).alias(made),
            ),
            (pp.Standardize(NUMBERS), "scale", NUMBERS, "standard"),
            (pp.Rescale(NUMBERS), "scale", NUMBERS, "min_max"),
            (pp.OneHot(TEXTS[turn]), "one_hot_encode", [TEXTS[turn]]),
        ]
    table = table.select(*NUMBERS, pl.col(TEXTS[:5]).fill_null("none"))
    recipe = pp.Recipe([step for step, *_ in steps])

    def peer() -> Any:
        plan = Blueprint(table)
        for _, method, *args in steps:
            plan = getattr(plan, method)(*args)
        return plan.materialize()

    race("40 steps: fit", lambda: recipe.fit(table), {"polars-ds": peer}, 2)
    if wanted("40 steps: apply") or wanted("40 steps: apply 100 rows"):
        prep, fitted = recipe.fit(table), peer()
        for job, part in {"40 steps: apply": table, "40 steps: apply 100 rows": table.head(100)}.items():
            race(
                job, partial(prep.apply, part), {"polars-ds": partial(fitted.transform, part)}, 2, same(1e-3)
            )


def automatic(name: str, load: Callable[[], Supervised]) -> None:
    """Each library chooses its own features, so there is nothing to agree. Both fits include that choice."""
    jobs = [f"auto on {name}: {job}" for job in ("fit", "apply", "apply 100 rows", "one row")]
    if not any(map(wanted, jobs)):
        return
    table, target = load()
    table = table.head(max(rows(table.height), 300))
    x = table.drop(target)

    def fit() -> pp.Preprocessor:
        return pp.auto(table, target).fit(table)

    race(jobs[0], fit, {"skrub": lambda: TableVectorizer().fit(x)}, 2)
    prep, peer = fit(), TableVectorizer().fit(x)
    ours = partial(prep.apply, on_reject="null")
    race(jobs[1], partial(ours, x), {"skrub": partial(peer.transform, x)}, 2)
    race(jobs[2], on_slices(ours, x, 100), {"skrub": on_slices(peer.transform, x, 100)}, 2)
    records, schema = (
        x.head(100).filter(~prep.applier.failed(prep.applier.batch(x.head(100)))).to_dicts(),
        x.schema,
    )
    theirs = in_turn(
        lambda row=row: peer.transform(pl.DataFrame([row], schema)).to_numpy() for row in records
    )
    race(jobs[3], in_turn(partial(prep.apply_row, row) for row in records), {"skrub": theirs}, 2)


def real_tables() -> None:
    for name, load in TABLES.items():
        automatic(name, load)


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

    compile_bytecode()
    with tempfile.TemporaryDirectory() as folder:
        table, path = workload.table(1000), Path(folder) / "a.prep"
        workload.recipe().fit(table).save(path)
        serve = f"import sys, prepline; prepline.load(sys.argv[1]).apply_row({table.row(0, named=True)})"
        peer = {"importing Polars and NumPy": python("import polars, numpy")}
        race("Start-up: import, load and one row", python(serve, path), peer, 1.25)
        race(
            "Start-up: prepline --help",
            python("from prepline.cli.main import main; main()", "--help"),
            peer,
            1,
        )


if __name__ == "__main__":
    for part in (
        storages,
        single_steps,
        very_wide,
        wide,
        texts,
        long_recipe,
        real_tables,
        reading,
        growth,
        start_up,
    ):
        part()
