"""The cleaning steps, beside skrub, gators, Polars and pandas."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import skrub
from gators.data_cleaning import CastColumns, DropDuplicateRows
from gators.feature_generation_str import Lower, RegexExtractFeatures, SplitExtract

import prepline as pp
from benchmarks.harness import race, rows

HEIGHT = rows(1_000_000)
rng = np.random.default_rng(0)


def last_column(result: Any) -> list[Any]:
    if isinstance(result, pd.Series | pd.DataFrame):
        result = pl.from_pandas(result)
    column = result if isinstance(result, pl.Series) else result.to_series(-1)
    return (column.dt.epoch("us") if column.dtype.is_temporal() else column).to_list()


def agree(ours: Any, theirs: Any) -> None:
    ours, theirs = last_column(ours), last_column(theirs)
    if isinstance(ours[0], float):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6)  # skrub gives float32.
    else:
        assert ours == theirs


def contest(
    job: str,
    step: pp.Step,
    table: pl.DataFrame,
    transformers: Mapping[str, tuple[Any, Any]],
    functions: Mapping[str, Callable[[], Any]] | None = None,
) -> None:
    """Race a step against transformers, each with its input, and against plain functions."""
    recipe, functions = pp.Recipe([step]), functions or {}
    prep = recipe.fit(table)
    fits = {name: lambda t=t, x=x: t.fit_transform(x) for name, (t, x) in transformers.items()}
    race(f"{job}, fit and apply", lambda: recipe.fit_adjust(table)[1], {**fits, **functions}, 2, agree)
    for fit in fits.values():
        fit()
    applies = {name: lambda t=t, x=x: t.transform(x) for name, (t, x) in transformers.items()}
    race(f"{job}, apply", lambda: prep.apply(table), {**applies, **functions}, 2, agree)


def numbers() -> None:
    for label, distinct in [("all distinct", HEIGHT), ("1,000 distinct", 1000)]:
        pool = pl.Series("x", [f"{value:,.2f}" for value in rng.lognormal(9, 1.5, distinct)])
        texts = pool.gather(rng.permutation(HEIGHT) % distinct)
        peer = skrub.ToFloat(thousand=","), texts
        contest(f"ParseNumber, {label}", pp.ParseNumber("x"), texts.to_frame(), {"skrub": peer})


def dates() -> None:
    seconds = pl.from_epoch(pl.Series("x", rng.integers(10**9, 13 * 10**8, HEIGHT)))
    for label, format in [("days", "%m/%d/%Y"), ("timestamps", "%d/%m/%Y %H:%M:%S")]:
        texts = seconds.dt.strftime(format)
        peer = skrub.ToDatetime(format=format), texts
        contest(f"ParseDate, {label}", pp.ParseDate("x"), texts.to_frame(), {"skrub": peer})


def categories() -> None:
    pool = pl.Series("x", [f"{deck}-{room}" for deck in "ABCDEFG" for room in range(100)])
    table = pool.gather(rng.integers(len(pool), size=HEIGHT)).to_frame()
    codes = pl.DataFrame({"x": rng.integers(200, size=HEIGHT)})
    cast = CastColumns(subset=["x"], dtype=pl.String), codes
    contest("Cast to category", pp.Cast("x", to="category"), codes, {"gators": cast})
    contest("CleanCategories, case", pp.CleanCategories("x"), table, {"gators": (Lower(subset=["x"]), table)})
    regex = RegexExtractFeatures(subset=["x"], pattern=r"-(?P<room>\d+)"), table
    contest("Extract, pattern", pp.Extract("x", pattern=r"-(\d+)"), table, {"gators": regex})
    split = SplitExtract(subset=["x"], by="-", n=1), table
    contest("Extract, split", pp.Extract("x", split="-"), table, {"gators": split})


def duplicates() -> None:
    table = pl.DataFrame({f"x{at}": rng.integers(10, size=HEIGHT).astype(float) for at in range(6)})
    recipe, peer, frame = pp.Recipe([pp.DropDuplicates()]), DropDuplicateRows(), table.to_pandas()

    def same_rows(ours: pl.DataFrame, theirs: Any) -> None:
        assert sorted(ours.rows()) == sorted(pl.DataFrame(theirs).rows())

    peers = {"gators": lambda: peer.fit_transform(table), "pandas": frame.drop_duplicates}
    race("DropDuplicates", lambda: recipe.fit_adjust(table)[1], peers, 2, same_rows)


def joins() -> None:
    lookup = pl.DataFrame(
        {"key": [f"K{n}" for n in range(1000)], **{c: rng.normal(size=1000) for c in "abc"}}
    )
    table = lookup["key"].gather(rng.integers(1000, size=HEIGHT)).to_frame()
    left, right = table.to_pandas(), lookup.to_pandas()
    peers = {
        "Polars": lambda: table.join(lookup, on="key", how="left", maintain_order="left"),
        "pandas": lambda: left.merge(right, on="key", how="left"),
    }
    contest("Join", pp.Join(lookup, on="key"), table, {}, peers)


if __name__ == "__main__":
    for family in (numbers, dates, categories, duplicates, joins):
        family()
