"""Rows, values and options of unusual types, and results at the edge of float32."""

from collections import defaultdict
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import prepline as pp
from prepline.algorithms.factorize import factorize
from prepline.program import Check, Column, Field, Program, StepRecord
from prepline.program.expr import PRIMITIVES
from prepline.program.primitives.sources import read


@pytest.fixture(scope="module")
def prep():
    return pp.Recipe([pp.OneHot()], target="y").fit({"x": [1.0, 2.0], "c": ["2", "a"], "y": [0.0, 1.0]})


def test_a_defaultdict_makes_up_no_value(prep):
    row = defaultdict(float, c="a")
    with pytest.raises(pp.PreplineError, match='"x" is absent'):
        prep.apply_row(row)
    assert list(row) == ["c"]
    assert prep.apply_row(defaultdict(float, x=3, c="a")).tolist() == [3, 0, 1]


def test_a_series_is_a_row_and_a_frame_is_not():
    prep, frame = pp.Recipe([pp.OneHot()]).fit({"c": ["a", "b"]}), pd.DataFrame({"c": ["a"]})
    assert prep.apply_row(frame.iloc[0]).tolist() == [1, 0]
    with pytest.raises(pp.PreplineError, match="not a DataFrame"):
        prep.apply_row(frame)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"x": Decimal("1e999999999")}, "is infinite"),
        ({"x": "9" * 1_000_001}, "is infinite"),
        ({"c": Decimal("1e999999999")}, "is too long a number"),
        ({"c": pd.Series(["a"])}, "is not a single category"),
        ({"c": frozenset("a")}, "is not a single category"),
    ],
    ids=range(5),
)
def test_an_odd_value_is_rejected_in_a_row_and_in_a_batch(prep, change, reason):
    row = {"x": 1, "c": "a"} | change
    with pytest.raises(pp.Rejected, match=reason):
        prep.apply_row(row)
    assert prep.screen([row])[1]["reason"].to_list() == [reason]


@pytest.mark.parametrize("two", [np.longdouble(2), np.float16(2), np.uint8(2), Decimal("2.0")])
def test_a_number_of_any_type_is_one_value_and_one_category(prep, two):
    row = {"x": two, "c": two}
    assert prep.apply_row(row).tolist() == prep.apply_matrix([row])[0].tolist() == [2, 1, 0]


def test_a_dtype_is_understood_or_refused(prep):
    for dtype in ("float32", np.float32, np.dtype("f4"), float):
        assert prep.apply_row({"x": 1, "c": "a"}, dtype).dtype == dtype
    for dtype in ([], np.zeros(2), None, int):
        with pytest.raises(pp.PreplineError, match="dtype must be"):
            prep.apply_row({"x": 1, "c": "a"}, dtype)


def test_the_target_comes_back_in_an_array_of_its_own(prep):
    y = np.arange(5.0)
    assert not np.shares_memory(prep.invert_target(y), y)
    assert not np.shares_memory(prep.truth(y), y)


@pytest.mark.parametrize("held_sparse", [False, True])
def test_a_block_too_large_for_float32_is_refused_unless_its_row_is_rejected(held_sparse):
    x, z = read(Field("x", "number")), read(Field("z", "number"))
    block = PRIMITIVES["stack"](x, z, z)
    block = PRIMITIVES["take_columns"](block, indices=[0, 1]) if held_sparse else block
    check = Check(0, "x", x, x < 0, "is negative")
    prep = pp.Preprocessor(Program((Column("b", block),), (check,), (StepRecord("Check"),)))
    with pytest.raises(pp.PreplineError, match="too large for float32"):
        prep.apply_row({"x": 1e39, "z": None}, "float32")
    for sparse in (False, True):
        options = {"dtype": "float32", "sparse": sparse, "on_reject": "drop"}
        with pytest.raises(pp.PreplineError, match="too large for float32"):
            prep.apply_matrix({"x": [1, 1e39], "z": [0, None]}, **options)
        assert prep.apply_matrix({"x": [2, -1e39], "z": [0, 0]}, **options).sum() == 2


def test_a_check_on_a_filled_flag_does_not_replace_the_flags_contract():
    flag = read(Field("flag", "boolean"))
    checks = (
        Check(-1, "flag", flag, PRIMITIVES["is_invalid"](flag), ""),
        Check(0, "flag", flag, PRIMITIVES["fill"](flag, False), "is set"),
    )
    prep = pp.Preprocessor(Program((Column("flag", flag),), checks, (StepRecord("Check"),)))
    assert prep.screen({"flag": [False, "maybe"]})[1]["reason"].to_list() == ["is not true or false"]


@pytest.mark.parametrize("levels", [2, 250, 300, 3000, 50_000])
@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_long_text_is_coded_without_loss(levels, dtype):
    """A few common values and a tail of rare ones, in sliced chunks."""
    rng = np.random.default_rng(levels)
    for draws in (rng.zipf(2, 140_000) % levels, rng.integers(levels, size=140_000)):
        texts = pl.Series(draws).cast(pl.String).replace({"0": None, "1": ""}).cast(dtype)
        texts = pl.concat([texts[5:70_001], texts[70_003:]], rechunk=False)
        assert factorize(texts).to_list() == texts.to_list()


def test_recipe_names_may_come_in_any_collection():
    for names in (pd.Index(["a", "b"]), np.array(["a", "b"]), {"b", "a"}):
        assert repr(pp.Recipe(ids=names).ids) == "('a', 'b')"
    with pytest.raises(pp.PreplineError, match="a set has none"):
        pp.Recipe({pp.Impute(), pp.OneHot()})


def test_an_unreadable_feature_is_not_inverted():
    prep = pp.Recipe([pp.Standardize()]).fit({"x": [1.0, 3.0]})
    assert prep.invert({"x": [1, None]})["x"].to_list() == [3, None]
    with pytest.raises(pp.PreplineError, match='row 1: feature "x" is not a number'):
        prep.invert({"x": [1, "abc"]})


def test_ids_keep_their_place_among_the_training_columns():
    prep = pp.Recipe(ids=["id"]).fit({"a": [1], "id": [7], "b": [2]})
    assert prep.program.facts["columns"] == ["a", "id", "b"]
    assert prep.inputs == ["a", "b"]
