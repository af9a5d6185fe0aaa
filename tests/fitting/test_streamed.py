import gc
import signal
import subprocess
import sys
import tempfile

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import prepline as pp
from benchmarks import scale, workload
from prepline.cli.main import main
from prepline.fitting.fit import Fit
from prepline.fitting.sources.opening import sample_frame
from tests.streaming import stream  # noqa: F401

# ruff: noqa: F811


def customers(rows=600):
    rng = np.random.default_rng(0)
    columns = {
        "id": rng.integers(40, size=rows),
        "x": workload.numbers(rng, rows, skewed=True),
        "town": workload.categories(rng, rows, 6),
        "y": rng.random(rows) < 0.2,
    }
    return pl.DataFrame(columns)


@pytest.mark.filterwarnings("ignore::prepline.PreplineWarning")
def test_ames_streams_from_csv(data, stream):
    path = data / "ames/train.csv"
    recipe = pp.Recipe(
        [pp.Impute(indicator=True), pp.RobustScale(), pp.TargetEncode("Neighborhood"), pp.OneHot()],
        target="SalePrice",
        ids="Id",
    )
    prep, adjusted = recipe.fit_adjust(pp.read_table(path, kinds={"Id": "id"}))
    stream(500)
    found, lazy = recipe.fit_adjust(path)
    assert_frame_equal(lazy.collect(), adjusted, rel_tol=1e-12)
    assert found.program.contract == prep.program.contract


@pytest.mark.parametrize("ids", [(), "id"], ids=["by position", "by ids that repeat"])
@pytest.mark.parametrize("rows", [70, 256])
def test_folds_and_samples_do_not_depend_on_the_pieces(stream, ids, rows):
    steps = [pp.Oversample(), pp.Impute(), pp.Sample(rows=333), pp.TargetEncode(), pp.Standardize()]
    recipe = pp.Recipe(steps, target="y", ids=ids)
    wanted = recipe.fit_adjust(customers())[1]
    stream(rows)
    assert_frame_equal(recipe.fit_adjust(customers().lazy())[1].collect(), wanted, rel_tol=1e-10)
    assert wanted.height == 333


def test_a_query_with_no_steady_order_keeps_its_folds(stream):
    table = pl.DataFrame({"c": [f"own {n}" for n in range(300)], "y": np.arange(300.0)})
    seeds = iter(range(100))
    shuffling = pl.defer(
        lambda: table.sample(fraction=1, shuffle=True, seed=next(seeds)), schema=table.schema
    )
    stream(100)
    adjusted = pp.Recipe([pp.TargetEncode(smooth=0)], target="y").fit_adjust(shuffling)[1].collect()
    # A row that changed its fold would be encoded with its own target, and not with one of the five priors.
    assert adjusted["c"].n_unique() == 5


@pytest.mark.parametrize("streams", [False, True])
def test_files_are_stacked_by_name(tmp_path, stream, streams):
    (tmp_path / "a[1].csv").write_text("x,c\n1,a\n2,b\n")
    pl.DataFrame({"c": ["c"], "x": [4.5]}).write_parquet(tmp_path / "b[1].parquet")
    paths = [tmp_path / "a[1].csv", str(tmp_path / "b[1].parquet")]
    passes = stream(2) if streams else []
    adjusted = pp.Recipe([pp.Center(), pp.Ordinal()]).fit_adjust(paths)[1]
    assert adjusted.collect().rows() == [(-1.5, 0), (-0.5, 1), (2, 2)]
    assert bool(passes) == streams


def test_bad_files_are_named(tmp_path):
    (tmp_path / "a.csv").write_text("x,c\n1,a\n")
    (tmp_path / "b.csv").write_text("x,d\n1,a\n")
    (tmp_path / "cut.parquet").write_bytes(b"PAR1\x15" + bytes(50))
    (tmp_path / "bare.csv").write_text("x,c\n")
    (tmp_path / "dated.tsv").write_text("x\tc\n2024-01-31\ta\n")
    for names, told in [
        (["a.csv", "b.csv"], 'b.csv differ in their columns: "c", "d"'),
        (["a.csv", "absent.csv"], "absent.csv: there is no such file"),
        (["cut.parquet"], "Cannot read .*cut.parquet"),
        (["a.csv", "dated.tsv"], '"x" is Int64 in .*a.csv and Date'),
        (["bare.csv"], "no rows"),
    ]:
        with pytest.raises(pp.PreplineError, match=told):
            pp.Recipe().fit([tmp_path / name for name in names])


def test_a_step_that_needs_every_row_refuses_only_a_large_table(stream):
    recipe, table = pp.Recipe([pp.Impute(), pp.OneHot(), pp.Smote()], target="y"), customers().lazy()
    assert recipe.fit_adjust(table)[1].collect().height > 600
    stream(100)
    with pytest.raises(pp.PreplineError, match=r"^Smote \(step 3\): it needs all .* table.collect\(\)"):
        recipe.fit(table)


def test_progress_counts_passes_and_rows(stream):
    stream(400)
    Fit(pp.Recipe([pp.Center("x")]), customers().select("x").lazy(), progress=(told := []).append)
    assert told[1:] == ["Center (step 1): pass 1, 400 rows", "Center (step 1): pass 1, 600 rows"]


def test_pooled_values_are_disclosed(stream):
    stream(40_000)
    table = pl.LazyFrame({"x": np.random.default_rng(0).random(70_000)})
    assert "0.05% of the rows" in str(pp.Recipe([pp.Impute(strategy="mode")]).fit(table).describe())


def test_a_sample_is_even_seeded_and_the_same_from_a_stream(stream):
    table = pl.DataFrame({"n": range(10_000)})
    held = sample_frame(table.to_pandas(), 1000, seed=3)
    stream(700)
    assert_frame_equal(sample_frame(table.lazy(), 1000, seed=3), held)
    assert_frame_equal(sample_frame(table.lazy(), 20_000), table)
    assert held["n"].n_unique() == 1000
    assert abs(held["n"].mean() - 5000) < 300
    assert not held.equals(sample_frame(table, 1000, seed=4))


def test_working_copies_go_with_the_adjusted_table(tmp_path, stream, monkeypatch):
    customers().write_csv(tmp_path / "in.csv")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    stream(100)
    adjusted = pp.Recipe([pp.Impute()]).fit_adjust(tmp_path / "in.csv")[1]
    gc.collect()
    assert adjusted.collect().height == 600
    del adjusted
    gc.collect()
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("flags", [[], ["--in-memory"]])
def test_the_command_streams_several_files_unless_told_not_to(tmp_path, stream, monkeypatch, flags):
    monkeypatch.chdir(tmp_path)
    customers()[:250].write_csv("a.csv")
    customers()[250:].write_parquet("b.parquet")
    recipe = pp.Recipe([pp.Impute(), pp.OneHot()], target="y", ids="id")
    recipe.save("r.toml")
    passes = stream(100)
    command = "prepline fit a.csv b.parquet --recipe r.toml -o it.prep --adjusted out.parquet"
    monkeypatch.setattr(sys, "argv", [*command.split(), *flags])
    with pytest.raises(SystemExit, match="0"):
        main()
    wanted = recipe.fit_adjust(customers())[1].cast({"id": pl.String})
    assert_frame_equal(pl.read_parquet("out.parquet"), wanted)
    assert bool(passes) != bool(flags)


_KILLED = """
import os, signal, sys, polars as pl, prepline as pp
from prepline.fitting.sources import opening as sources
from prepline.fitting.sources import streamed
from prepline.fitting.adjusted import Outputs
sources.MEMORY_LIMIT, streamed.piece_rows = 0, lambda _: 100
adjusted = pp.Recipe([pp.Center()]).fit_adjust(pl.LazyFrame({"x": range(5000)}))[1]
columns = Outputs.columns
def dying(outputs, batch):
    return os.kill(os.getpid(), signal.SIGKILL) if batch.positions[0] > 4000 else columns(outputs, batch)
Outputs.columns = dying
pp.write_table(adjusted, sys.argv[1])
"""


def test_a_killed_run_leaves_the_old_file(tmp_path):
    (out := tmp_path / "out.csv").write_text("old")
    assert subprocess.run([sys.executable, "-c", _KILLED, out]).returncode == -signal.SIGKILL
    assert out.read_text() == "old"


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
def test_memory_stays_flat_as_rows_grow(tmp_path):
    files = [tmp_path / name for name in ("in.parquet", "it.prep", "out.parquet")]
    workload.table(25_000).write_parquet(files[0])
    job = """
from prepline.fitting.sources import opening as sources
from prepline.fitting.sources import streamed
sources.MEMORY_LIMIT, streamed.piece_rows = 0, lambda _: 25_000
for piece in workload.recipe().fit_adjust([table] * {})[1].collect_batches(chunk_size=25_000): pass
"""
    few, many = (scale.measure(job.format(copies), files)[1] for copies in (20, 60))
    # The million rows more would take 230 MB to hold, and their features 280 MB.
    assert many - few < 120e6, (few, many)
