"""`auto` uses all that the chosen engines can run, and nothing else."""

import datetime as dt
import warnings

import duckdb
import numpy as np
import polars as pl
import pytest

import prepline as pp
from prepline.automatic.engines import ENGINES

N = 200
rng = np.random.default_rng(0)
PAY = rng.integers(1000, 90_000, N)
DAYS = [dt.datetime(2015, 1, 1) + dt.timedelta(hours=int(n)) for n in rng.integers(50_000, size=N)]
WORDS = ["red", "green", "blue", "old", "new", "fast", "slow", "cheap", "dear", "good"]
TABLE = pl.DataFrame(
    {
        "pay": [f"${n:,}" for n in PAY],
        "plain": [str(x) for x in rng.normal(size=N).round(3)],
        "hired": [f"{day:%m/%d/%Y}" for day in DAYS],
        "seen": [f"{day:%Y-%m-%d %H:%M} {'EST' if day.day % 2 else 'CEST'}" for day in DAYS],
        "zoned": pl.Series(DAYS).dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Berlin"),
        "town": ["London", "london ", "Bristol"] * 66 + ["Lonndon", "Bristoll"],
        "tags": ["|".join(rng.choice(WORDS, 1 + n % 3, replace=False)) for n in PAY],
        "place": [f"({a:.4f}, {b:.4f})" for a, b in rng.normal(size=(N, 2))],
        "note": [" ".join(rng.choice(WORDS, 9)) for _ in PAY],
        "y": PAY / 1e4 + rng.normal(size=N),
    }
)


def chosen(portable):
    with warnings.catch_warnings(record=True, action="always") as seen:
        prep = pp.auto(TABLE, "y", portable=portable).fit(TABLE)
    return prep, " ".join(str(each.message) for each in seen)


@pytest.mark.parametrize("portable", [*ENGINES, True, ["duckdb", "postgres"]])
@pytest.mark.filterwarnings("ignore::prepline.PreplineWarning")
def test_the_recipe_exports(portable):
    prep, said = chosen(portable)
    assert "plain" in prep.features and "will not export" not in said
    for engine in ENGINES if portable is True else [portable] if isinstance(portable, str) else portable:
        assert prep.to_onnx() if engine == "onnx" else prep.to_sql("t", engine)


def test_duckdb_reads_all_that_it_can_and_agrees_with_python():
    prep, said = chosen("duckdb")
    assert {"pay", "hired", "seen", "tags_red", "place_0", "town_london", "note_red"} <= set(prep.features)
    assert "cannot read" not in said
    database = duckdb.connect()
    database.register("t", TABLE.to_arrow())
    found = database.sql(prep.to_sql("t")).pl().drop("rejected").cast(pl.Float64).to_numpy()
    np.testing.assert_allclose(found, prep.apply_matrix(TABLE), atol=1e-9)


def test_what_goes_unread_is_named_with_an_engine_that_reads_it():
    prep, said = chosen("onnx")
    assert "pay" not in prep.features
    assert 'Column "pay" holds numbers inside text, which "onnx" cannot read. To use them' in said
    assert '"duckdb"' in said


def test_every_engine_gets_the_words_that_levels_share():
    titles = [f"{rng.choice(WORDS)} {rng.choice(WORDS)}" for _ in range(N)]
    table = {"title": titles, "x": PAY, "y": TABLE["y"]}
    with warnings.catch_warnings(action="ignore"):
        prep = pp.auto(table, "y", portable=True).fit(table)
        found = prep.apply({"title": ["red clerk", "tired clerk", None], "x": PAY[:3]})
    assert found["title_has_red"].to_list() == [1, 0, 0]
    assert prep.to_onnx() and prep.to_sql("t", "sqlite")


def test_an_unknown_engine_is_refused():
    with pytest.raises(pp.PreplineError, match='no engine "duckbd"'):
        pp.auto(TABLE, "y", portable="duckbd")
