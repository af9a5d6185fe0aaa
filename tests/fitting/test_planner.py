import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import prepline as pp
from benchmarks import workload
from prepline.fitting.sources import planner, streamed
from prepline.program import storage
from prepline.steps.column import ColumnStep
from prepline.summaries import Moments, Summary
from tests.streaming import stream  # noqa: F401

# ruff: noqa: F811


def numbers(rows=3000):
    return pl.DataFrame(dict(zip("abc", np.random.default_rng(0).lognormal(size=(3, rows)), strict=True)))


def test_the_standard_workload_takes_two_passes_and_gives_the_same_program(stream, monkeypatch):
    table, recipe = workload.table(40_000), workload.recipe()
    held = recipe.fit(table)
    passes = stream(15_000)
    planned = recipe.fit(table.lazy())
    # Two find the exact medians, and the moments of the filled columns follow from the raw ones.
    assert len(passes) == 2
    assert passes[0] == {"Spellings": 8, "Quantiles": 20, "Counts": 16, "Moments": 20}
    assert sum(made["Moments"] for made in passes) == 20
    assert_frame_equal(planned.apply(table), held.apply(table), rel_tol=1e-13, abs_tol=1e-13)
    assert planned.program.steps[0].learned == held.program.steps[0].learned

    passes.clear()
    monkeypatch.setattr(planner, "_SLOW", 0)
    unplanned = recipe.fit(table.lazy())
    assert len(passes) == 5
    assert storage.to_bytes(planned.program) == storage.to_bytes(unplanned.program)


@pytest.mark.parametrize(
    ("steps", "wanted"),
    [
        ([], [{}]),
        (
            [pp.Standardize("a"), pp.Rescale("b"), pp.RobustScale("c")],
            [{"Moments": 1, "Extent": 1, "Quantiles": 1}],
        ),
        ([pp.Standardize("a", keep=True), pp.Center("a")], [{"Moments": 1}]),
        ([pp.Center("a"), pp.MaxAbsScale("a"), pp.Center("b")], [{"Moments": 2}, {"Extent": 1}]),
    ],
    ids=["nothing to learn", "independent", "asked twice", "dependent"],
)
def test_passes_follow_dependencies(stream, steps, wanted):
    passes = stream(1000)
    pp.Recipe(steps).fit(numbers().lazy())
    assert passes == wanted


def test_a_later_pass_reads_only_the_columns_that_it_needs(stream, monkeypatch):
    table, read, only = numbers(), [], streamed.only
    monkeypatch.setattr(streamed, "only", lambda scan, names: read.append(names) or only(scan, names))
    stream(1000)
    steps = [pp.CheckRange("c", high=1, outside="reject"), pp.Center("a"), pp.MaxAbsScale("a")]
    with pytest.warns(pp.PreplineWarning, match=f"{(table['c'] > 1).sum():,} rows"):
        pp.Recipe(steps).fit(table.lazy())
    assert read == [["a", "b", "c"], ["a", "c"]]


def test_a_misleading_start_changes_no_result(stream):
    table = pl.DataFrame({"c": ["a"] * 2500 + ["b"] * 3000 + ["NA", None] * 50, "x": [*["1"] * 5599, "NA"]})
    recipe = pp.Recipe([pp.Impute(), pp.OneHot(), pp.Standardize(pp.indicators())])
    wanted = recipe.fit_adjust(table)[1]
    stream(2200)
    assert_frame_equal(recipe.fit_adjust(table.lazy())[1].collect(), wanted)


def test_each_summary_sees_the_rows_that_passed_the_steps_before_it(stream):
    table = numbers()
    steps = [pp.Center("a"), pp.CheckRange("c", high=1, outside="reject"), pp.Center("b")]
    passes = stream(1000)
    with pytest.warns(pp.PreplineWarning, match=f"{(table['c'] > 1).sum():,} rows"):
        records = pp.Recipe(steps).fit(table.lazy()).program.steps
    assert records[0].learned["a"]["center"] == pytest.approx(table["a"].mean())
    assert records[2].learned["b"]["center"] == pytest.approx(table.filter(pl.col("c") <= 1)["b"].mean())
    assert len(passes) == 1


class Picky(Moments):
    @classmethod
    def scan_all(cls, summaries, columns):
        raise pp.PreplineError("it is not to my taste.")


class Unmergeable(Summary):
    def scan(self, *columns):
        self.values = columns[0]


@pytest.mark.parametrize(
    ("summary", "told"), [(Picky, "not to my taste"), (Unmergeable, "needs all the training rows")]
)
def test_a_later_step_is_blamed_for_its_own_fault(stream, summary, told):
    class _Later(ColumnStep):
        def needs(self, x):
            return summary(x)

    stream(1000)
    with pytest.raises(pp.PreplineError, match=rf"^_Later \(step 2\).*{told}"):
        pp.Recipe([pp.Center("a"), _Later("b")]).fit(numbers().lazy())


def test_an_overflow_drops_the_rows_that_it_drops_in_memory(stream):
    table = pl.DataFrame({"x": [-1.7e308] * 20 + [1.7e308, 0.0]})
    recipe = pp.Recipe([pp.Center(), pp.MaxAbsScale()])
    with pytest.warns(pp.PreplineWarning, match="1 row.*too large"):
        wanted = recipe.fit_adjust(table)[1]
    stream(5)
    with pytest.warns(pp.PreplineWarning, match="1 row.*too large"):
        assert_frame_equal(recipe.fit_adjust(table.lazy())[1].collect(), wanted)


def test_a_table_that_changes_between_passes_is_refused(stream):
    heights = iter(range(100, 200))
    table = pl.defer(lambda: numbers(next(heights)), schema=numbers().schema)
    stream(1000)
    with pytest.raises(pp.PreplineError, match="changed between two passes"):
        pp.Recipe([pp.Center(), pp.MaxAbsScale()]).fit(table)


@pytest.mark.parametrize("scaler", [pp.Standardize(), pp.Rescale()], ids=repr)
@pytest.mark.parametrize("imputer", [pp.Impute(strategy="mean"), pp.Impute(value=-1e6)], ids=repr)
def test_scaling_an_imputed_column_takes_no_further_pass(stream, imputer, scaler):
    table = numbers().with_columns(pl.when(pl.col("c") < 0.5).then("a").alias("a"))
    recipe = pp.Recipe([imputer, scaler])
    wanted = recipe.fit(table).apply(table)
    passes = stream(1000)
    assert_frame_equal(recipe.fit(table.lazy()).apply(table), wanted, rel_tol=1e-12, abs_tol=1e-12)
    assert len(passes) == 1
