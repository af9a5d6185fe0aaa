import datetime as dt
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import prepline as pp


def fitted(column, *steps):
    return pp.Recipe(steps).fit({"x": column})


@pytest.mark.parametrize(
    "value", [20, 20.0, "20", " 20 ", "2e1", np.int8(20), np.float32(20), Decimal("20.0")]
)
def test_a_number_converts_from_any_storage(value):
    assert fitted([1, 2]).apply_row({"x": value}) == [20]
    assert fitted([1, 2]).apply_matrix({"x": [value]}) == [[20]]


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        ("twenty", "is not a number"),
        ("1_000", "is not a number"),
        ("1,5", "is not a number"),
        ("٢", "is not a number"),
        ([1], "is not a number"),
        (float("inf"), "is infinite"),
        ("-Infinity", "is infinite"),
        ("1e999", "is infinite"),
        (10**400, "is infinite"),
        (2**53 + 1, "is a whole number too large to hold exactly"),
        ("9007199254740993", "is a whole number too large to hold exactly"),
    ],
)
def test_a_lossy_number_rejects_its_row(value, reason):
    prep = fitted([1.5, 2])
    with pytest.raises(pp.Rejected, match=reason):
        prep.apply_row({"x": value})
    assert prep.screen({"x": [value]})[1]["reason"].to_list() == [reason]


@pytest.mark.parametrize("value", [20, 20.0, "20", np.int64(20), Decimal("20.00")])
@pytest.mark.parametrize("training", [[10, 20], [10.0, 20.0], ["10", "20"], pd.Categorical([10.0, 20.0])])
def test_twenty_is_one_category(training, value):
    prep = pp.Recipe([pp.OneHot("x")]).fit(pd.DataFrame({"x": training}))
    assert prep.features == ["x_10", "x_20"]
    assert prep.apply_row({"x": value}).tolist() == prep.apply_matrix({"x": [value]})[0].tolist() == [0, 1]


def test_true_and_one_are_told_apart_whichever_comes_first():
    prep = fitted(["1", "true", "other"], pp.Ordinal())
    assert [prep.apply_row({"x": value})[0] for value in (1, True, 1.0, True)] == [0, 2, 0, 2]


def test_large_integers_keep_every_digit():
    table = pl.DataFrame({"id": [2**62 + 1, 2**62 + 2], "x": [2**60 + 1, 2**60 + 2]})
    prep, adjusted = pp.Recipe([pp.OneHot()], ids="id").fit_adjust(table)
    assert adjusted.rows() == [(2**62 + 1, 1, 0), (2**62 + 2, 0, 1)]
    assert prep.apply_row({"x": 2**60 + 2}).tolist() == [0, 1]


def test_na_is_namibia_only_if_training_held_it():
    new = {"x": ["NA", "null", None, "ZZ"]}
    np.testing.assert_array_equal(
        fitted(["DE", "NA"], pp.Ordinal()).apply_matrix(new).T, [[1, np.nan, np.nan, -1]]
    )
    np.testing.assert_array_equal(
        fitted(["DE"], pp.Ordinal()).apply_matrix(new).T, [[np.nan, np.nan, np.nan, -1]]
    )


def test_text_of_numbers_is_a_number_only_with_a_reason():
    assert fitted(["1", "NA", "3"], pp.OneHot()).features == ["x"]
    assert fitted(["1", "3"], pp.OneHot()).features == ["x_1", "x_3"]
    assert fitted(["01", "NA"], pp.OneHot()).features == ["x_01", "x_NA"]
    assert fitted(["1", "3"], pp.Standardize("x")).apply_row({"x": 4}) == [2]


def test_an_absent_column_is_named_with_its_near_miss():
    prep = pp.Recipe().fit({"age": [1], "b": [2]})
    for apply, data in [(prep.apply, {"Age ": [1], "b": [2]}), (prep.apply_row, {"Age ": 1, "b": 2})]:
        with pytest.raises(pp.PreplineError, match=r'Column "age" is absent\. Did you mean "Age "'):
            apply(data)


def test_an_optional_column_may_be_absent():
    table = {"a": [1, 3], "c": ["p", None], "b": [0, 0]}
    prep = pp.Recipe([pp.Impute("a"), pp.OneHot()], optional=["a", "c"]).fit(table)
    assert prep.apply_row({"b": 5}).tolist() == prep.apply_matrix({"b": [5]})[0].tolist() == [2, 0, 1, 5]


def test_the_time_zone_is_frozen():
    nine = dt.datetime(2024, 1, 15, 9, tzinfo=ZoneInfo("Asia/Tokyo"))
    prep = pp.Recipe().fit(pl.DataFrame({"x": [nine]}))
    served = prep.apply({"x": ["2024-01-15T00:00:00Z", "2024-01-15 09:00", pd.Timestamp(nine)]})["x"]
    assert served.dtype == pl.Datetime("us", "Asia/Tokyo")
    assert served.to_list() == [nine] * 3
    with pytest.raises(pp.Rejected, match="has a time zone"):
        fitted([dt.date(2024, 1, 1)]).apply(pl.DataFrame({"x": [nine]}))


@pytest.mark.parametrize(
    "text",
    [
        pd.Series(["a", None, "b"], dtype=dtype)
        for dtype in (object, "str", "string", "string[python]", "category", pd.ArrowDtype(pa.string()))
    ]
    + [
        pl.Series(["a", None, "b"], dtype=dtype)
        for dtype in (pl.String, pl.Categorical, pl.Enum(["b", "a", "z"]))
    ]
    + [
        pa.chunked_array([["a"], [None, "b"]]),
        pa.array(["a", None, "b"]).dictionary_encode(),
        np.array(["a", "", "b"]),
    ],
)
def test_every_storage_of_text_reads_alike(text):
    prep = fitted(["a", "b"], pp.Ordinal())
    np.testing.assert_array_equal(prep.apply_matrix({"x": text}).ravel(), [0, np.nan, 1])
    many = pl.Series(text) if not isinstance(text, pd.Series) else text
    repeated = many.gather([0, 1, 2] * 4000) if isinstance(many, pl.Series) else many.iloc[[0, 1, 2] * 4000]
    np.testing.assert_array_equal(prep.apply_matrix({"x": repeated}).ravel(), [0, np.nan, 1] * 4000)


@pytest.mark.parametrize("dtype", ["Int64", "Float32", "float16", "int64[pyarrow]", object, "category"])
def test_every_storage_of_numbers_reads_alike(dtype):
    table = pd.DataFrame({"x": pd.Series([1, None, 3], dtype=dtype)})
    np.testing.assert_array_equal(fitted([0.5]).apply_matrix(table).ravel(), [1, np.nan, 3])


@pytest.mark.parametrize("levels", [3, 900, 30_000])
def test_long_columns_of_text_are_coded_exactly(levels):
    rng = np.random.default_rng(0)
    drawn = np.where(
        rng.random(100_000) < 0.99, rng.integers(levels, size=100_000), rng.integers(10**5, size=100_000)
    )
    table = pl.DataFrame({"x": drawn}).select(
        pl.format("a long shared prefix {}", pl.col("x").cast(pl.String).str.zfill(6)).alias("x")
    )
    found = pp.Recipe([pp.Ordinal()]).fit(table).apply_matrix(table).ravel()
    np.testing.assert_array_equal(found, np.unique(drawn, return_inverse=True)[1])


@pytest.mark.parametrize("kind", [pd.DataFrame, lambda table: pl.DataFrame(table, strict=False)])
@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        ([[1.0, 2.5, float("nan")], [], None], [["1", "2.5", None], [], None]),
        ([[2**60 + 1, None], [3], None], [["1152921504606846977", None], ["3"], None]),
        ([["a", ""], [], None], [["a", None], [], None]),
    ],
)
def test_long_columns_of_lists_read_as_short_ones_do(kind, cells, wanted):
    prep = fitted([["a"]])
    for copies in (1, 1000):
        found = prep.apply(kind({"x": cells * copies}))["x"].to_list()
        lists = [
            None if cell is None else [item if isinstance(item, str) else None for item in cell]
            for cell in found
        ]
        assert lists == wanted * copies


def test_text_among_long_lists_rejects_only_its_row():
    table = pd.DataFrame({"x": [["a"], ["b"]] * 1000 + ["ab"]})
    assert fitted([["a"]]).screen(table)[1]["row"].tolist() == [2000]


@pytest.mark.parametrize("dtype", ["i8", ">i2", "u1", "f8", "f4"])
def test_a_long_array_of_numbers_gives_the_categories_that_its_rows_give(dtype):
    pool = [0, 1, 7, 200] + [-0.0, 1.1, np.nan, 2.5] * dtype.startswith("f")
    values = np.random.default_rng(0).choice(pool, 3000).astype(dtype)
    prep = pp.Recipe([pp.Ordinal("x")]).fit({"x": ["0", "1", "1.1", "7", "200", "2.5", "a"]})
    wanted = [prep.apply_row({"x": value}) for value in values.tolist()]
    np.testing.assert_array_equal(prep.apply_matrix({"x": values}), wanted)
