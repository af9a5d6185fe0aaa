"""Parsing, tidying, formulas and choosing columns."""

from __future__ import annotations

from functools import partial

import numpy as np
import polars as pl

import prepline as pp
from benchmarks.contests import data, forms
from benchmarks.contests.agreement import same
from benchmarks.contests.contest import Contest
from benchmarks.contests.data import NAMES
from benchmarks.contests.peers import (
    feature_engine,
    function,
    gators,
    polars_ds,
    sklearn,
    skrub,
)

_LOOKUP = pl.DataFrame({"key": [f"K{n}" for n in range(1000)]}).hstack(data.numbers(1000, width=3))
_PANDAS_LOOKUP = _LOOKUP.to_pandas()
_RENAMED = {name: name.upper() for name in NAMES}


def _drawn(pool: pl.Series, rows: int) -> pl.DataFrame:
    return pool.gather(np.random.default_rng(0).integers(len(pool), size=rows)).to_frame()


def _amounts(rows: int) -> pl.DataFrame:
    return pl.DataFrame(
        {"x": [f"{value:,.2f}" for value in np.random.default_rng(0).lognormal(9, 1.5, rows)]}
    )


def _dates(variant: str, format: str, given: bool) -> Contest:
    def table(rows: int) -> pl.DataFrame:
        return data.moments(rows).select(pl.col("d").dt.strftime(format))

    told = format if given else None
    peer = skrub("ToDatetime", format=told).but(takes=forms.SERIES)
    return Contest(pp.ParseDate("d", format=told), table, [peer], same(0), variant=variant, learns=False)


def _codes(rows: int, width: int, levels: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    return pl.DataFrame({name: rng.integers(levels, size=rows) for name in NAMES[:width]})


def _weights(rows: int) -> pl.DataFrame:
    return data.positive(rows, 1).hstack(_drawn(pl.Series("unit", ["kg", "g", "lb"]), rows))


def _same_rows(ours: pl.DataFrame, theirs: pl.DataFrame) -> None:
    assert sorted(ours.rows()) == sorted(theirs.rows())


_cabins = partial(_drawn, pl.Series("x", [f"{deck}-{room}" for deck in "ABCDEFG" for room in range(100)]))
_TO_FLOAT = [skrub("ToFloat", thousand=",").but(takes=forms.SERIES)]  # It gives float32.

CONTESTS = [
    Contest(
        pp.ParseNumber("x", decimal="."),
        _amounts,
        _TO_FLOAT,
        same(1e-6),
        variant="all distinct",
        learns=False,
        cap=200_000,
    ),
    Contest(
        pp.ParseNumber("x", decimal="."),
        lambda rows: _drawn(_amounts(1000)["x"], rows),
        _TO_FLOAT,
        same(1e-6),
        variant="1,000 distinct",
        learns=False,
    ),
    _dates("days, format found", "%m/%d/%Y", given=False),
    _dates("timestamps, format given", "%d/%m/%Y %H:%M:%S", given=True),
    Contest(
        pp.Cast("x0", to="category"),
        partial(_codes, width=1, levels=200),
        [gators("data_cleaning.CastColumns", subset=["x0"], dtype=pl.String)],
        learns=False,
    ),
    Contest(
        pp.CleanCategories("x"), _cabins, [gators("feature_generation_str.Lower", subset=["x"])], learns=False
    ),
    Contest(
        pp.Extract("x", pattern=r"-(\d+)"),
        _cabins,
        [
            gators(
                "feature_generation_str.RegexExtractFeatures",
                subset=["x"],
                pattern=r"-(?P<room>\d+)",
                drop_columns=True,
            )
        ],
        variant="by pattern",
        learns=False,
    ),
    Contest(
        pp.Extract("x", split="-"),
        _cabins,
        [gators("feature_generation_str.Split", subset=["x"], by="-", max_splits=2)],
        variant="by separator",
        learns=False,
    ),
    Contest(pp.ConvertUnits("x0", to="kg", unit_column="unit"), _weights, "No peer converts units."),
    Contest(
        pp.Check("x0 < x1 + 100"),
        data.numbers,
        [polars_ds("filter", pl.col("x0") < pl.col("x1") + 100)],
        learns=False,
    ),
    Contest(
        pp.Fill(NAMES, 0),
        data.gappy,
        [
            gators("imputers.NumericImputer", strategy="constant", value=0.0),
            sklearn("impute.SimpleImputer", strategy="constant", fill_value=0),
            feature_engine("imputation.ArbitraryNumberImputer", 0),
            polars_ds("with_columns", pl.col(NAMES).fill_null(0)),
        ],
        learns=False,
    ),
    Contest(
        pp.Derive({"product": "x0 * x1"}),
        data.numbers,
        [
            polars_ds("with_columns", (pl.col("x0") * pl.col("x1")).alias("product")),
            gators("feature_generation.MathFeatures", groups=[["x0", "x1"]], func=["mul"]),
            feature_engine("creation.RelativeFeatures", ["x0"], ["x1"], ["mul"]),
        ],
        learns=False,
    ),
    Contest(
        pp.Keep(NAMES[:4]),
        data.gappy,
        [
            gators("data_cleaning.SelectColumns", subset=NAMES[:4]),
            polars_ds("select", *NAMES[:4]),
            skrub("SelectCols", NAMES[:4]),
        ],
        learns=False,
    ),
    Contest(
        pp.Drop(NAMES[:4]),
        data.gappy,
        [
            gators("data_cleaning.DropColumns", subset=NAMES[:4]),
            polars_ds("drop", NAMES[:4]),
            skrub("DropCols", NAMES[:4]),
            feature_engine("selection.DropFeatures", NAMES[:4]),
        ],
        learns=False,
    ),
    Contest(
        pp.Rename(_RENAMED),
        data.gappy,
        [gators("data_cleaning.RenameColumns", column_mapping=_RENAMED), polars_ds("rename", _RENAMED)],
        learns=False,
    ),
    Contest(
        pp.DropDuplicates(),
        partial(_codes, width=6, levels=10),
        [
            gators("data_cleaning.DropDuplicateRows"),
            function("pandas", lambda frame: frame.drop_duplicates(), forms.PANDAS),
        ],
        _same_rows,
        training_only=True,
    ),
    # skrub's joiners match fuzzily or aggregate, so the frames' own joins are the peers.
    Contest(
        pp.Join(_LOOKUP, on="key"),
        partial(_drawn, _LOOKUP["key"]),
        [
            function(
                "Polars", lambda table: table.join(_LOOKUP, on="key", how="left", maintain_order="left")
            ),
            function("pandas", lambda frame: frame.merge(_PANDAS_LOOKUP, on="key", how="left"), forms.PANDAS),
        ],
        learns=False,
    ),
]
