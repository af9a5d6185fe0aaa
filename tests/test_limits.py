"""Input just past a limit of docs/limits.md is refused, with a message that gives the limit."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import prepline as pp

PAGE = (Path(__file__).parent.parent / "docs/limits.md").read_text(encoding="utf-8")


def wide(columns):
    values = np.random.default_rng(0).normal(size=(12, columns + 1))
    return pl.DataFrame(values, schema=["y", *(f"x{index}" for index in range(columns))])


def levels(count):
    return pl.select(c=pl.format("v{}", pl.int_range(count)), x=1.0, y=pl.int_range(count))


def fit(table, *steps, **options):
    return pp.Recipe(steps, target="y", **options).fit(table)


def file_of(size):
    with open("large", "wb") as file:
        file.truncate(size)
    return "large"


def join_large_table():
    lookup = pl.select(x=pl.int_range(1_000_001), **{f"flag{index}": True for index in range(50)})
    fit(levels(2), pp.Join(lookup, on="x"))


def read_long_vectors():
    Path("vectors.txt").write_text(f"v0{' 1' * 10_001}\n" * 2)
    fit(levels(2), pp.EmbedText("c", vectors="vectors.txt"))


# The start of a row of the page, the limit as that row and the message write it, and a call past it.
PAST = [
    ("Input columns", "250,000", lambda: pp.Recipe().fit(np.zeros((1, 250_001)))),
    ("Steps", "10,000", lambda: pp.Recipe([pp.Center()] * 10_001)),
    ("Features", "67,108,864", lambda: fit({name: ["a"] for name in "abcdey"}, pp.Hash(buckets=2**24))),
    ("Features of one block", "20,000", lambda: fit(levels(20_001), pp.OneHot(), pp.Standardize("c"))),
    ("Classes", "1,000", lambda: fit(levels(1001), pp.TargetEncode(), task="classification")),
    ("A formula", "100,000", lambda: pp.Derive(a="x" + "+x" * 50_000)),
    ("A `.prep` file", "2 GiB", lambda: pp.load(file_of(2**31 + 2**20))),
    ("A recipe file", "8 MiB", lambda: pp.Recipe.load(file_of(2**23 + 1))),
    ("A word vector", "10,000", read_long_vectors),
    ("`Extract`", "2,000", lambda: pp.Extract("c", pattern=f"({'a' * 1999})")),
    ("`Extract`", "100 groups", lambda: pp.Extract("c", pattern="(a)" * 101)),
    ("`ConvertUnits`", "1,000", lambda: fit(levels(1001), pp.ConvertUnits("x", to="kg", unit_column="c"))),
    ("`CleanCat", "15,000", lambda: pp.CleanCategories(levels=levels(15_001)["c"].to_list(), fuzzy=True)),
    ("`Join`", "50,000,000", join_large_table),
    ("`Unpack`", "1,000", lambda: fit({"items": [list(range(1001))], "y": [1]}, pp.Unpack())),
    ("`Polynomial`", "20,000", lambda: fit(wide(200), pp.Polynomial())),
    ("`Oversample`", "100,000,000", lambda: fit(levels(2), pp.Bootstrap(rows=100_000_003))),
    ("`DropCorrelated`", "10,000", lambda: fit(wide(10_001), pp.DropCorrelated())),
    ("`SelectBySearch`", "3,000", lambda: fit(wide(3001), pp.SelectBySearch())),
    ("`SelectBySearch`", "500", lambda: fit(wide(501), pp.SelectBySearch(direction="backward"))),
    ("`Pca`", "5,000", lambda: fit(wide(5001), pp.Pca())),
    ("`pp.profile`", "5,000", lambda: pp.profile(wide(5000), "report.html")),
    ("`pp.split", "50,000", lambda: pp.split(levels(50_001), method="dissimilar")),
    ("`pp.compare`", "1,000", lambda: pp.ablate(pp.Recipe([pp.Log()], target="y"), wide(1), repeats=201)),
    ("`prep.to_sql`", "1,664", lambda: fit(levels(1665), pp.OneHot()).to_sql("t", "postgres")),
    ("`prep.to_sql`", "2,000", lambda: fit(levels(2001), pp.OneHot()).to_sql("t", "sqlite")),
]


@pytest.mark.parametrize(("row", "limit", "call"), PAST, ids=[f"{row} {limit}" for row, limit, _ in PAST])
def test_input_past_a_limit_is_refused(row, limit, call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    whole = rf"(?<![\d,]){limit}(?!,?\d)"
    assert re.search(rf"(?m)^\| {re.escape(row)}.*{whole}", PAGE)
    with pytest.raises(pp.PreplineError, match=whole):
        call()


@pytest.mark.parametrize(
    ("step", "name", "most"), re.findall(r"`([A-Z]\w+)\.(\w+)`(?=.*\| ([\d,]+) \|)", PAGE)
)
def test_a_parameter_reaches_its_limit_and_no_further(step, name, most):
    most, columns = int(most.replace(",", "")), [] if step == "Smote" else ["x"]
    getattr(pp, step)(*columns, **{name: most})
    with pytest.raises(pp.PreplineError, match=rf"{most}|{most:,}"):
        # The size of an autoencoder's images must also be a multiple of 8.
        getattr(pp, step)(*columns, **{name: most + (8 if name == "size" else 1)})
