"""Drift against the baseline that a fit keeps."""

import datetime as dt
import io
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import sparse, stats

import prepline as pp
from benchmarks import alarms
from prepline.algorithms.shares import log_likelihood_ratio
from prepline.program import archive
from tests.spark_session import spark  # noqa: F401
from tests.streaming import stream  # noqa: F401

RECIPE = pp.Recipe([pp.ParseNumber("pay"), pp.Elapsed(), pp.Impute(), pp.Standardize(), pp.OneHot()])


def people(rows, seed):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "age": rng.integers(18, 80, rows),
            "score": pl.Series(
                np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows)), nan_to_null=True
            ),
            "gain": np.where(rng.random(rows) < 0.92, 0, rng.lognormal(8, 1, rows)),
            "pay": [f"${value:,.2f}" for value in rng.lognormal(8, 0.5, rows)],
            "plan": rng.choice(["basic", "plus", "family"], rows, p=[0.6, 0.3, 0.1]),
            "zip": [f"z{code}" for code in rng.zipf(1.2, rows)],
            "joined": np.datetime64("2020-01-01") + rng.integers(0, 900, rows),
            "active": rng.random(rows) < 0.3,
        }
    )


TRAIN, NEW = people(6000, 0), people(2000, 1)
PREP = RECIPE.fit(TRAIN)
ROW = pl.int_range(pl.len())


def counts(found):
    return [(new.tally.counts, new.tally.missing, new.tally.unseen) for new in found.counts]


@pytest.mark.parametrize(
    ("name", "values", "change"),
    [
        ("age", pl.col("age") * 12, "rescaled"),
        ("age", pl.col("age") + 20, "shifted"),
        ("age", pl.col("age") + 4, "shifted"),
        ("age", pl.when(ROW % 25 == 0).then(-4000).otherwise("age"), "out of range"),
        ("age", pl.lit(33), "stuck"),
        (
            "age",
            pl.when(ROW % 10 == 0).then(pl.lit("forty")).otherwise(pl.col("age").cast(pl.String)),
            "unreadable",
        ),
        ("age", pl.lit(None, pl.Int64), "newly missing"),
        ("score", pl.col("score") + 1, "shifted"),
        ("score", pl.col("score") / 3, "rescaled"),
        ("score", pl.col("score").fill_null(strategy="forward"), "less missing"),
        ("gain", pl.col("gain") * 100, "rescaled"),
        ("gain", pl.lit(0.0), "stuck"),
        ("pay", pl.col("pay") + "k", "rescaled"),
        ("plan", pl.when(ROW % 20 == 0).then(pl.lit("gold")).otherwise("plan"), "new levels"),
        ("plan", pl.when(ROW % 3 == 0).then(pl.lit("family")).otherwise("plan"), "shifted"),
        ("plan", pl.lit("plus"), "stuck"),
        ("zip", "y" + pl.col("zip"), "new levels"),
        ("joined", pl.col("joined") - dt.timedelta(days=18_000), "out of range"),
        ("active", ~pl.col("active"), "shifted"),
        ("joined", pl.lit(dt.date(2030, 1, 1)), None),
        ("plan", " " + pl.col("plan"), None),
    ],
)
def test_a_change_is_named_alone(name, values, change):
    found = PREP.drift(NEW.with_columns(values.alias(name)))
    assert found.changes == ({name: [change]} if change else {})
    assert found.columns["change"][0] == change
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["drifted"] == found.drifted


def test_the_evidence_gives_the_factor_and_the_new_levels():
    found = PREP.drift(NEW.with_columns(pl.col("age") * 12, pl.col("plan").replace("family", "gold")))
    assert found.columns.filter(column="age")["scale"].item() == pytest.approx(12, rel=0.03)
    assert found.columns.filter(column="plan")["unseen"].item() == (NEW["plan"] == "family").mean()
    assert 'such as "gold"' in str(found)


@pytest.mark.parametrize("rows", [1, 2, 10, 50])
def test_a_few_clean_rows_raise_no_alarm(rows):
    assert sum(bool(PREP.drift(NEW.slice(rows * at, rows)).drifted) for at in range(40)) <= 1


def test_a_trifle_is_no_drift_in_200_million_rows():
    found = PREP.drift(people(25_000, 2).with_columns(pl.col("score") + 0.05))
    for _ in range(13):
        found += found
    assert (found.rows, found.drifted) == (25_000 * 2**13, [])
    assert "score" in PREP.drift(NEW.with_columns(pl.col("score") + 0.5)).drifted
    assert PREP.drift(NEW.with_columns(pl.col("score") + 0.5), effect=1).drifted == []


def test_the_evidence_is_half_of_scipy_s_g_statistic():
    wanted = stats.chi2_contingency([[30, 970], [19, 181]], correction=False, lambda_="log-likelihood")
    assert 2 * log_likelihood_ratio(30, 1000, 19, 200) == pytest.approx(wanted.statistic)


@pytest.mark.parametrize("name", alarms.TABLES)
@pytest.mark.parametrize(("size", "batches"), [(200, 20), (20_000, 3)])
def test_real_tables(data, name, size, batches):
    real = alarms.TABLES[name]
    false, named = alarms.study(real, real.read(), size, batches)
    assert false <= batches // 20
    assert min(named.values()) >= batches - batches // 10


def test_every_door_gives_the_same_counts(tmp_path):
    whole = PREP.drift(NEW)
    NEW.write_csv(tmp_path / "new.csv")
    parts = sum(pickle.loads(pickle.dumps(PREP.drift(part))) for part in NEW.iter_slices(333))
    tables = NEW.to_pandas(), NEW.to_arrow(), NEW.lazy(), NEW.to_dicts(), tmp_path / "new.csv"
    for found in (parts, pickle.loads(pickle.dumps(PREP)).drift(NEW), *map(PREP.drift, tables)):
        assert counts(found) == counts(whole)
        np.testing.assert_allclose(found.columns["scale"].to_numpy(), whole.columns["scale"].to_numpy())
    with pytest.raises(pp.PreplineError, match="same baseline"):
        whole + RECIPE.fit(NEW).drift(NEW)


def test_spark_fits_a_baseline_and_counts_its_partitions(spark):  # noqa: F811
    table = spark.createDataFrame(NEW.to_arrow()).repartition(3)
    assert counts(PREP.drift(table)) == counts(PREP.drift(NEW))
    recipe = pp.Recipe([pp.Keep(["age", "plan"]), pp.OneHot()])
    assert recipe.fit(table).program.baseline == recipe.fit(NEW).program.baseline


def test_spark_samples_distinct_rows_in_a_pass_and_equal_ones_evenly(spark, monkeypatch):  # noqa: F811
    recipe, kinds = pp.Recipe([pp.Standardize()]), np.arange(20_000) % 10
    # Nine rows in ten are alike, and a sample by their hash would hold all of them or none.
    alike = pl.DataFrame({"x": np.where(kinds > 0, -1.0, np.arange(20_000))})
    (found,) = recipe.fit(spark.createDataFrame(alike.to_arrow())).program.baseline
    assert found.tally.negative / found.tally.rows == pytest.approx(0.9, abs=0.02)

    monkeypatch.setattr("prepline.fitting.sources.spark.SparkTable.sample", None)
    table = spark.range(-5000, 15_000)
    (found,), again = (recipe.fit(own).program.baseline for own in (table, table.repartition(3)))
    assert (found,) == again
    assert found.tally.negative / found.tally.rows == pytest.approx(0.25, abs=0.02)


def test_threads_lose_no_row_across_resets():
    monitor, periods = PREP.monitor(), []

    def serve(numbered):
        monitor.add_row(numbered[1])
        if numbered[0] % 700 == 0:
            periods.append(monitor.result(reset=True))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(serve, enumerate(NEW.to_dicts())))
    assert counts(sum(periods) + monitor.result()) == counts(PREP.drift(NEW))


def test_a_bad_row_harms_no_other():
    monitor, row = PREP.monitor(), NEW.row(0, named=True)
    with pytest.raises(pp.PreplineError, match='"age" is absent'):
        monitor.add_row({name: row[name] for name in row if name != "age"})
    odd = [object(), [1], {"a": 1}, "\ud800", 10**400, b"x", float("inf")]
    for value in odd:
        monitor.add_row(dict.fromkeys(row, value))
    monitor.add_row(row)
    found = monitor.result()
    assert (found.rows, found.counts[0].tally.unreadable) == (len(odd) + 1, len(odd))


def test_a_stream_is_sampled_evenly_without_a_further_pass(stream, monkeypatch):  # noqa: F811
    from prepline.fitting.sources import streamed

    table, reads, pieces_of = TRAIN.sort("age"), [], streamed.pieces_of
    monkeypatch.setattr(streamed, "pieces_of", lambda scan: reads.append(1) or pieces_of(scan))
    baselines = []
    for rows in (1000, 1700):
        passes = stream(rows)
        reads.clear()
        prep = RECIPE.fit(table.lazy())
        assert len(reads) == len(passes)
        baselines.append(prep.program.baseline)
    assert baselines[0] == baselines[1]
    assert prep.drift(NEW).drifted == []


@pytest.mark.parametrize("convert", [np.copy, lambda a: pl.DataFrame(a).to_pandas(), sparse.csr_matrix])
@pytest.mark.parametrize("rows", [300, 20_000])
def test_changing_the_table_after_the_fit_changes_no_baseline(convert, rows):
    array = np.random.default_rng(0).lognormal(size=(rows, 3))
    prep = pp.Recipe([pp.MaxAbsScale()]).fit(table := convert(array))
    if hasattr(table, "iloc"):
        table.iloc[:, :] = 0.0
    else:
        table *= 0
    assert prep == pp.Recipe([pp.MaxAbsScale()]).fit(convert(array))
    assert prep.drift(convert(array * [1, 9, 1])).changes == {prep.inputs[1]: ["rescaled"]}


def test_text_that_the_program_does_not_hold_stays_out_of_the_file():
    prep = pp.Recipe([pp.Hash(buckets=8)]).fit({"mail": [f"secret{at % 50}" for at in range(500)]})
    prep.save(file := io.BytesIO())
    assert b"secret" not in b"".join(archive.unpack(file.getvalue()))
    assert prep.drift({"mail": ["secret7"] * 200}).changes == {"mail": ["stuck"]}


def test_without_a_baseline_it_says_so():
    wide, recipe = np.random.default_rng(0).normal(size=(30, 1001)), pp.Recipe([pp.Standardize()])
    old = pp.load(Path(__file__).parents[1] / "fixtures/format-1/saved.prep")
    for prep in (recipe.fit(wide), recipe.fit(wide[:, :3], baseline=False), old):
        with pytest.raises(pp.PreplineError, match=r"no baseline.*format 1"):
            prep.monitor()
    assert len(recipe.fit(wide, baseline=True).drift(wide).columns) == 1001
    assert len(recipe.fit(wide[:, 1:]).drift(wide[:, 1:]).columns) == 1000


@pytest.mark.parametrize(
    "damage",
    [
        lambda columns: columns[0]["tally"]["counts"].pop(),
        lambda columns: columns[0]["tally"].update(missing=-1),
        lambda columns: columns[0]["tally"].update(nonzero=10**6),
        lambda columns: columns[0]["edges"].reverse(),
        lambda columns: columns[0].update(name="absent"),
        lambda columns: columns.append(columns[0]),
    ],
)
def test_a_damaged_baseline_is_refused_at_load(damage):
    PREP.save(file := io.BytesIO())
    text, arrays = archive.unpack(file.getvalue())
    damage((document := json.loads(text))["baseline"])
    with pytest.raises(pp.PreplineError, match="malformed"):
        pp.load(io.BytesIO(archive.pack(json.dumps(document).encode(), arrays)))


def test_a_code_for_missing_is_a_gap():
    prep = pp.Recipe([pp.Keep("age"), pp.MarkMissing(values=[-1, 999]), pp.Impute()]).fit(TRAIN)
    coded = NEW.with_columns(age=pl.when(ROW % 10 == 0).then(-1).otherwise("age"))
    assert prep.drift(coded).changes == {"age": ["newly missing"]}
