import datetime as dt
import pickle
import subprocess
import sys
import unicodedata
import warnings
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import prepline as pp
from prepline.algorithms.levels import SPACES
from prepline.program import storage
from prepline.runtime.contract.values import reader

DECOMPOSED = unicodedata.normalize("NFD", "Zürich")


def level(levels, value):
    """The level that a value meets, alike as a row, in a short and a long column, and after saving."""
    prep = pp.Recipe([pp.Ordinal("c", order=levels)]).fit({"c": levels})
    codes = set()
    for each in prep, pickle.loads(pickle.dumps(prep)):
        codes |= {*each.apply_matrix({"c": [value]})[:, 0], *each.apply_matrix({"c": [value] * 2000})[:, 0]}
        codes.add(each.apply_row({"c": value})[0])
    (code,) = np.unique(list(codes))
    return None if code != code else "unseen" if code < 0 else levels[int(code)]


@pytest.mark.parametrize(
    ("levels", "value", "met"),
    [
        (["plus", "x"], " plus\xa0", "plus"),
        ([" plus", "x"], "plus", " plus"),
        (["plus", " plus"], " plus", " plus"),
        (["plus", " plus"], "plus ", "unseen"),
        (["plus"], "Plus", "unseen"),
        (["Zürich"], DECOMPOSED + " ", "Zürich"),
        ([DECOMPOSED], "Zürich", DECOMPOSED),
        (["plus"], " NA", None),
        (["1.10", "beta"], "1.1", "unseen"),
        (["1.10", "beta"], 1.1, "1.10"),
        (["1.10", "beta"], np.float32(1.1), "1.10"),
        (["1.10", "beta"], Decimal("1.100"), "1.10"),
        (["007", "x"], 7, "007"),
        (["007", "x"], 8, "unseen"),
        (["TRUE", "FALSE", "unknown"], True, "TRUE"),
        (["TRUE", "x"], 1, "unseen"),
        (["2024-01-31", "never"], dt.datetime(2024, 1, 31), "2024-01-31"),
    ],
)
def test_a_value_meets_its_level(levels, value, met):
    assert level(levels, value) == met


@pytest.mark.parametrize(
    ("levels", "value"),
    [(["1.1", "1.10", "x"], 1.1), (["7", "007"], 7), (["True", "TRUE"], True), ([str(2**60 + 1)], 2.0**60)],
)
def test_a_typed_value_that_lost_its_spelling_rejects_its_row(levels, value):
    prep = pp.Recipe([pp.OneHot("c")]).fit({"c": levels})
    assert prep.screen({"c": [value]})[1]["step"].to_list() == ["contract"]
    with pytest.raises(pp.Rejected):
        prep.apply_row({"c": value})


def test_the_spellings_that_a_recipe_names_do_not_compete():
    prep = pp.Recipe([pp.Cast("c", to="boolean")]).fit({"c": ["yes", "no", "TRUE"]})
    assert prep.apply_matrix({"c": [True, 1, 0.0, " yes"]}).ravel().tolist() == [1, 1, 0, 1]


def test_many_distinct_texts_are_matched_as_few_are():
    levels = [f"é{n}" for n in range(3000)]
    prep = pp.Recipe([pp.Ordinal("c", order=levels)]).fit({"c": levels})
    new = [
        [text, f" {text}", unicodedata.normalize("NFD", text), text + "!"][n % 4]
        for n, text in enumerate(levels)
    ]
    table = pl.DataFrame({"c": new})
    assert prep.apply_matrix(table).ravel().tolist() == [n if n % 4 < 3 else -1 for n in range(3000)]
    assert table["c"].to_list() == new
    assert prep.unseen(table) == {"c": 750}


def test_the_spaces_are_those_of_python():
    assert set(SPACES) == set(filter(str.isspace, map(chr, range(0x10000))))


@pytest.mark.parametrize("streamed", [False, True])
def test_a_formula_sees_the_level_and_training_texts_stay_as_they_were(streamed):
    train = pl.DataFrame({"c": ["plus", " basic", "1.1"]})
    recipe = pp.Recipe([pp.Derive(a="c == 'plus'", b="c in ['basic', '1.10']"), pp.Drop("c")])
    prep = pickle.loads(pickle.dumps(recipe.fit(train.lazy() if streamed else train)))
    assert prep.apply({"c": ["plus ", " basic", "basic"]}).rows() == [(1, 0), (0, 0), (0, 1)]
    with pytest.raises(pp.Rejected, match="fits several"):
        pp.Recipe([pp.Derive(a="c == '1.10'"), pp.Drop("c")]).fit({"c": ["1.1", "1.10"]}).apply({"c": [1.1]})


def test_a_hash_keeps_its_values_beside_an_encoder():
    train, new = {"c": ["plus", "basic"]}, {"c": [" plus", "plus"]}
    hashed = pp.Hash("c", output="index", buckets=10**6, keep=True)
    alone = pp.Recipe([hashed, pp.Drop("c")]).fit(train).apply_matrix(new).ravel()
    prep = pp.Recipe([hashed, pp.Ordinal("c")]).fit(train)
    assert alone[0] != alone[1]
    for each in prep, pickle.loads(pickle.dumps(prep)):
        assert each.apply(new).rows() == [(1, alone[0]), (1, alone[1])]
        assert each.apply_row({"c": " plus"}).tolist() == [1, alone[0]]
        assert pickle.dumps(each) == pickle.dumps(prep)


def test_a_file_holds_no_second_copy_of_the_levels():
    prep = pp.Recipe([pp.CountEncode()]).fit({"c": ["oak", "elm"]}, baseline=False)  # It names up to 24.
    assert storage.archive.unpack(storage.to_bytes(prep.program))[0].count(b'"oak"') == 1


@pytest.mark.parametrize("before", [[], [pp.Impute("c", strategy="constant", value="0")]])
@pytest.mark.parametrize(
    "column",
    [
        pd.Series([1.125, 12.5]),
        pd.Series([1.125, 12.5], dtype="category"),
        pd.Series([Decimal("1.125"), Decimal("12.500")]),
        pa.array([1.125, 12.5]).dictionary_encode(),
    ],
)
def test_a_typed_number_is_never_read_by_the_decimal_comma(column, before):
    prep = pp.Recipe([*before, pp.ParseNumber("c")]).fit({"c": ["1.200,50", "2,5", None]})
    assert prep.apply_matrix({"c": column}).ravel().tolist() == [1.125, 12.5]


def test_a_computed_float_is_not_a_category():
    table = {"k": [1.0, 2.0, 30.0]}
    with pytest.raises(pp.PreplineError, match=r'"k" was computed by Log \(step 1\)'):
        pp.Recipe([pp.Log("k"), pp.OneHot("k")]).fit(table)
    assert pp.Recipe([pp.Derive(k="floor(log(k))"), pp.OneHot("k")]).fit(table).features == ["k_0", "k_3"]


def test_numbers_that_become_indicators_are_announced():
    table = {"x": [*(str(n * 1.5) for n in range(50)), "?"]}
    with pytest.warns(pp.PreplineWarning, match=r'51 categories.*MarkMissing\("x", values=\["\?"\]\)'):
        pp.Recipe([pp.Impute(), pp.OneHot()]).fit(table)
    with pytest.warns(pp.PreplineWarning, match=r'Cast\("x", to="number"\)'):
        pp.Recipe([pp.OneHot()]).fit({"x": table["x"][:-1]})
    with warnings.catch_warnings(action="error"):
        assert pp.Recipe([pp.MarkMissing("x", values=["?"]), pp.OneHot()]).fit(table).features == ["x"]
        assert len(pp.Recipe([pp.OneHot("x")]).fit(table).features) == 51


def test_an_ordered_arrow_dictionary_keeps_its_order():
    sizes = pd.Categorical(["low", "high", None, "mid"], ["low", "mid", "high"], ordered=True)
    table = pa.table(pd.DataFrame({"size": sizes}))
    for each in table, pa.concat_tables([table[:1], table[1:]]), table.to_pandas(types_mapper=pd.ArrowDtype):
        found = pp.Recipe([pp.Ordinal()]).fit(each).apply_matrix(each).ravel()
        np.testing.assert_array_equal(found, [0, 2, np.nan, 1])


@pytest.mark.parametrize("offset", ["+02:00", "+05:30", "+05:45", "-03:30"])
def test_a_fixed_offset_keeps_its_clock(offset):
    text = f"2024-01-01T10:00{offset}"
    frame, hour = pd.DataFrame({"t": pd.to_datetime([text])}), pp.DateParts("t", parts=["hour"])
    for table, steps in (frame, []), (pa.table(frame), []), ({"t": [text]}, [pp.ParseDate("t")]):
        assert pp.Recipe([*steps, hour]).fit(table).apply_matrix(table) == [[10]]


def test_unused_columns_of_exotic_types_do_no_harm():
    table = pa.table(
        {
            "x": [1.0, 3.0],
            "a": pa.array([Decimal("1.5"), None], pa.decimal256(76, 38)),
            "b": pa.RunEndEncodedArray.from_arrays([2], ["a"]),
            "c": pa.array([(1, 1, 1), None], pa.month_day_nano_interval()),
            "d": pa.array([{"k": 1}, None]),
        }
    )
    prep = pp.Recipe([pp.Drop(list("abcd")), pp.Standardize()]).fit(table)
    assert prep.apply(table).to_pydict() == {"x": [-1, 1]}


def test_columns_may_be_numbered():
    frame = pd.DataFrame([[1.0, "a"], [3.0, "b"]])
    prep = pp.Recipe([pp.Standardize(0), pp.OneHot([1])]).fit(frame)
    for row in {0: 3, 1: "b"}, frame.iloc[1], {"0": 3, "1": "b"}:
        assert prep.apply_row(row).tolist() == [1, 0, 1]


def test_a_file_of_format_1_gains_its_levels():
    folder = Path(__file__).parents[1] / "fixtures" / "format-1"
    prep = pp.load(folder / "saved.prep")
    known = [field for field in prep.program.contract if field.levels is not None]
    assert known
    for field in known:
        text = max(field.levels.known.difference(field.markers))
        assert reader(field)(f" {text}\t") == text


def test_loading_and_applying_a_row_import_no_polars(tmp_path):
    pp.Recipe([pp.Standardize(), pp.OneHot()]).fit({"x": [1, 3], "c": ["a", "b"]}).save(tmp_path / "p.prep")
    script = (
        "import sys, prepline as pp\n"
        "print(pp.load(sys.argv[1]).apply_row({'x': 3, 'c': ' b'}).tolist(), 'polars' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "p.prep"], capture_output=True, text=True)
    assert done.stdout.strip() == "[1.0, 0.0, 1.0] False", done.stderr


def test_numbers_with_a_decimal_comma_that_become_indicators_are_announced():
    table = {"x": [*(f"{n},5" for n in range(50)), "?"]}
    with pytest.warns(pp.PreplineWarning, match=r'MarkMissing.* and ParseNumber\("x"\)'):
        pp.Recipe([pp.OneHot()]).fit(table)
    prep = pp.Recipe([pp.MarkMissing("x", values=["?"]), pp.ParseNumber("x"), pp.OneHot()]).fit(table)
    assert prep.apply_row({"x": "2,5"}) == [2.5]


@pytest.mark.parametrize("call", ["apply", "apply_matrix", "screen"])
def test_applying_warns_of_unseen_categories_as_the_command_does(call):
    prep = pp.Recipe([pp.OneHot()]).fit({"plan": ["basic", "plus"]})
    with pytest.warns(
        pp.PreplineWarning, match='2 values of categories that training did not have: 2 in "plan"'
    ):
        getattr(prep, call)({"plan": ["gold", " plus", None, "gold"]})
    with warnings.catch_warnings(action="error"):
        getattr(prep, call)({"plan": [" plus", None]})
