import datetime as dt
import os
import pickle
import re
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import prepline as pp
from benchmarks import workload
from prepline.fitting.sources.opening import sample_frame
from prepline.fitting.sources.parcel import Courier
from prepline.program import Field, ops
from prepline.program.graph import walk
from prepline.steps.column import ColumnStep
from prepline.summaries import Moments
from tests.spark_session import spark  # noqa: F401
from tests.streaming import stream  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")


def on(spark, table):
    return spark.createDataFrame(table.to_arrow(compat_level=pl.CompatLevel.oldest()))


def local(table, by="id"):
    return pl.DataFrame(table.toArrow()).sort(by)


def customers(rows):
    rng = np.random.default_rng(0)
    columns = {
        "id": range(rows),
        "a.b `c`": workload.numbers(rng, rows, skewed=True),
        "n": rng.normal(1e9, 1, rows),
        "Town": workload.categories(rng, rows, 6),
        "y": rng.random(rows) < 0.2,
    }
    return pl.DataFrame(columns)


def test_the_fit_equals_the_streamed_one_whatever_the_partitions(spark, stream):
    table = customers(25_000)
    steps = [pp.Impute(), pp.TargetEncode(keep=True), pp.Standardize("a.b `c`"), pp.OneHot()]
    recipe = pp.Recipe(steps, target="y", ids="id")
    stream(7000)
    prep, adjusted = recipe.fit_adjust(table.lazy())
    # Seven towns leave some of nine partitions empty, and the rest unlike in size and content.
    found, frame = recipe.fit_adjust(on(spark, table).repartition(9, "Town"))
    assert_frame_equal(local(frame), adjusted.collect(), rel_tol=1e-12, abs_tol=1e-12)
    assert found.program.steps[0].learned == prep.program.steps[0].learned
    assert found.program.facts == prep.program.facts
    whole = recipe.fit(on(spark, table.reverse()).coalesce(1))
    assert_frame_equal(whole.apply(table), prep.apply(table), rel_tol=1e-12, abs_tol=1e-12)


def test_two_executors_scan_and_a_failed_task_changes_nothing(spark, tmp_path):
    class Shaky(Moments):
        @classmethod
        def scan_all(cls, summaries, columns):
            from pyspark import TaskContext

            super().scan_all(summaries, columns)
            if task := TaskContext.get():
                (tmp_path / f"{task.partitionId()} {task.attemptNumber()} {os.getppid()}").touch()
                if (task.partitionId(), task.attemptNumber()) == (1, 0):
                    os._exit(1)

    class _Center(ColumnStep):
        def needs(self, x):
            return Shaky(x)

        def build(self, x, seen):
            self.learned(count=seen.count, mean=seen.mean)
            return x - seen.mean

    prep = pp.Recipe([_Center()]).fit(spark.range(1000, numPartitions=4))
    assert prep.program.steps[0].learned == {"id": {"count": 1000, "mean": 499.5}}
    tasks = [path.name.split() for path in tmp_path.iterdir()]
    assert ["1", "1"] in [task[:2] for task in tasks]
    assert len({task[2] for task in tasks}) == 2


def test_samples_need_no_ids_and_ignore_the_partitions(spark):
    # Rows that are alike must not be drawn all or none.
    table = on(spark, pl.DataFrame({"x": [1.0, 2.0, None, 4.0] * 250}))
    recipe = pp.Recipe([pp.Sample(rows=200)])
    one, three = (local(recipe.fit_adjust(table.repartition(n))[1], "x") for n in (1, 3))
    assert_frame_equal(one, three)
    for drawn in (one, sample_frame(table, 200, seed=1)):
        assert drawn.height == 200
        assert drawn["x"].value_counts()["count"].is_between(30, 70).all()


def test_ids_that_repeat_are_still_sampled_row_by_row(spark):
    table = on(spark, pl.DataFrame({"id": [1, 2] * 200, "x": np.arange(400.0)})).repartition(2)
    drawn = local(pp.Recipe([pp.Sample(rows=101)], ids="id").fit_adjust(table)[1])
    assert (drawn.height, drawn["x"].n_unique(), drawn["id"].n_unique()) == (101, 101, 2)


def test_refusals_say_the_mend(spark):
    table = on(spark, customers(60).drop("Town", "id").with_columns(k=pl.lit("a"))).coalesce(1)
    with pytest.raises(pp.PreplineError, match=r"^TargetEncode \(step 1\).*Recipe\(ids="):
        pp.Recipe([pp.TargetEncode()], target="y").fit(table)
    with pytest.raises(pp.PreplineError, match=r"^DropDuplicates \(step 1\).*never collected"):
        pp.Recipe([pp.DropDuplicates()]).fit(table)
    with pytest.raises(pp.PreplineError, match="no rows"):
        pp.Recipe().fit(table.limit(0))
    with pytest.raises(pp.PreplineError, match="never collected"):
        pp.Recipe().fit({"n": [1.0]}).apply_matrix(table)
    with pytest.raises(pp.PreplineError, match=r'"N" is absent\. Did you mean "n"'):
        pp.Recipe().fit({"N": [1.0]}).apply(table)


def test_apply_and_screen_equal_the_local_ones(spark):
    noon = dt.datetime(2024, 3, 31, 12)
    table = pl.DataFrame(
        {
            "id": [2**60 + n for n in range(4)],
            "x": ["1", "oops", None, "4"],
            "c": ["a", "A", "new", ""],
            "price": [Decimal("1.25"), None, Decimal("3.00"), Decimal("-4.50")],
            "wall": [noon, None, noon, noon],
            "instant": [noon.replace(tzinfo=dt.UTC)] * 4,
            "day": [noon.date()] * 4,
            "tags": [["a"], [], None, ["b", "a"]],
        }
    )
    prep = pp.Recipe([pp.Center(), pp.OneHot(), pp.MultiHot()], ids="id").fit(
        table[[0, 1, 3]].with_columns(x=2.0)
    )
    frame = on(spark, table.drop("wall")).selectExpr(
        "*", "if(x = 'oops', null, timestamp_ntz'2024-03-31 12:00') wall"
    )
    frame = frame.repartition(3)
    assert_frame_equal(local(prep.apply(frame, on_reject="null")), prep.apply(table, on_reject="null"))
    kept, rejected = prep.screen(frame)
    assert kept.count() == 3
    assert local(rejected).rows() == [(2**60 + 1, "contract", "x", "oops", "is not a number")]
    with pytest.raises(Exception, match=r'column "x" is not a number \("oops"\)'):
        prep.apply(frame.coalesce(1)).collect()


def test_a_deep_graph_travels():
    pytest.importorskip("pyspark")
    x = ops.read(Field("x", "number"))
    for _ in range(5000):
        x = x + 1
    courier = Courier([])
    parcel = courier.dumps([Moments(x), x])
    there = pickle.loads(pickle.dumps(courier))
    summary, root = there.loads(parcel)
    assert summary.exprs[0] is root
    assert [node.op for node in walk([root])] == [node.op for node in walk([x])]
    assert courier.loads(there.dumps(summary)).exprs[0] is x


def test_a_dropped_column_of_an_exotic_type_does_not_matter(spark):
    exotic = {
        "variant": "parse_json('{\"a\": 1}')",
        "nested": "array(named_struct('v', parse_json('1')))",
        "months": "interval '1' year",
        "period": "make_interval(1)",
        "pairs": "map('a', 1)",
        "nothing": "null",
    }
    table = spark.range(40, numPartitions=1).selectExpr(*(f"{e} {name}" for name, e in exotic.items()), "id")
    prep, adjusted = pp.Recipe([pp.Drop(list(exotic)), pp.Center(), pp.Sample(rows=10)]).fit_adjust(table)
    assert adjusted.count() == 10
    assert local(prep.apply(table))["id"].to_list() == [at - 19.5 for at in range(40)]


def test_odd_names_types_and_rejections_are_those_of_a_local_table(spark):
    table = customers(200).with_columns(
        N=pl.int_range(200), flag=pl.col("y").shift(), day=pl.date(2024, 1, 1) + pl.duration(days="id")
    )
    table = table.rename({"n": "{n}"}).with_columns(pl.col("Town").replace("level_05", "it's {0} \\"))
    steps = [pp.CheckRange("N", low=0), pp.Elapsed(), pp.Impute(), pp.Log("a.b `c`"), pp.OneHot()]
    prep = pp.Recipe(steps, target="y", ids="id").fit(table)
    new = table[:12].to_dict()
    new["a.b `c`"].scatter([1, 2, 3], [-1.5, np.inf, np.nan])
    new["N"].scatter([4, 5], [-1, 2**60 + 1])
    new["Town"].scatter([6, 7, 8, 9, 10], [" level_01\u00a0", "new", "", "NA", "it's {0} \\"])
    new = pl.DataFrame(new)
    frame = on(spark, new).coalesce(1)
    for on_reject in ("null", "drop"):
        found = prep.apply(frame, on_reject=on_reject)
        assert_frame_equal(local(found), prep.apply(new, on_reject=on_reject), rel_tol=1e-9)
    assert found.count() == 8
    with pytest.raises(pp.Rejected) as wanted:
        prep.apply_row(new.row(1, named=True))
    with pytest.raises(Exception, match=re.escape(wanted.value.reason)):
        prep.apply(frame).select("id").collect()


@pytest.mark.parametrize(
    "roles",
    [{"groups": "home", "weights": "w"}, {"ids": "id", "groups": "home", "time": "day", "gap": "2d"}],
    ids=["groups and weights", "time"],
)
def test_roles_give_the_fit_that_memory_gives(spark, roles):
    rng = np.random.default_rng(1)
    table = customers(400).drop("a.b `c`")
    table = table.with_columns(
        home=rng.integers(60, size=400),
        w=rng.integers(4, size=400) / 2,
        day=np.datetime64("2024-01-01") + rng.integers(90, size=400),
    )
    recipe = pp.Recipe([pp.TargetEncode("Town"), pp.Standardize("n")], target="y", **roles)
    wanted = recipe.fit_adjust(table)[1]
    found = recipe.fit_adjust(on(spark, table).repartition(2))[1]
    assert_frame_equal(local(found), wanted, rel_tol=1e-9, abs_tol=1e-6)
