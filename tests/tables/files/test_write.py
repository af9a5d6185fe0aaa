import csv
import datetime as dt
import io
import math
from itertools import product

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from prepline.errors import PreplineError
from prepline.tables.files import read_table, write_table
from prepline.tables.files.formulas import guard, unguard

TABLE = pl.DataFrame({"=name": ["=1+1", "'=x", "-5", None], "x": [-1.5, 2.0, None, 3.0], "n": [1, 2, 3, 4]})


@pytest.mark.parametrize(
    "suffix", ["csv", "tsv", "csv.gz", "parquet", "parquet.gz", "arrow", "arrow.gz", "json", "jsonl"]
)
def test_pieces_come_back_as_the_table(suffix, tmp_path):
    write_table(TABLE.iter_slices(3), tmp_path / f"out.{suffix}")
    assert_frame_equal(read_table(tmp_path / f"out.{suffix}"), TABLE)


def test_formulas_stay_text_and_negative_numbers_stay_numbers(capsys):
    write_table(TABLE, "-")
    assert capsys.readouterr().out == "'=name,x,n\n'=1+1,-1.5,1\n''=x,2.0,2\n-5,,3\n,3.0,4\n"


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_failure_leaves_no_file(suffix, tmp_path):
    with pytest.raises(PreplineError, match='differ in column "x"'):
        write_table([TABLE, TABLE, TABLE, TABLE.drop("x")], tmp_path / f"out.{suffix}")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["t.csv", "t.tsv"])
@pytest.mark.parametrize("mark", ",;|\t")
def test_one_column_of_text_is_not_read_back_as_two(tmp_path, name, mark):
    table = pl.DataFrame({f"last{mark}first": [f"Smith{mark}J", None, f"Doe{mark}K"]})
    write_table(table, tmp_path / name)
    assert read_table(tmp_path / name).equals(table)


@pytest.mark.parametrize("name", ["t.csv", "t.json", "t.jsonl"])
def test_bytes_are_refused_in_text_formats(tmp_path, name):
    with pytest.raises(PreplineError, match=r'column "photo".*Parquet'):
        write_table(pl.DataFrame({"photo": [b"\xff"]}), tmp_path / name)


@pytest.mark.parametrize(
    "text", ["-NxK3", "@bob", "+ve", "+4917012345", "-a.b_c-é", "-1,5", "-2.5%", "-1e+5"]
)
def test_a_plain_token_or_a_number_stays_bare(text, capsys):
    write_table(pl.DataFrame({"a": [text], "b": [1]}), "-")
    assert list(csv.reader(capsys.readouterr().out.splitlines()))[1] == [text, "1"]


@pytest.mark.parametrize("text", ["=A1", "-2+3", "@SUM(A1)", "+f|'x'!A0", " -x", "\tx", "-x\n=1", "'-x"])
def test_other_text_that_starts_a_formula_is_guarded(text, capsys):
    write_table(pl.DataFrame({"a": [text], "b": [1]}), "-")
    assert list(csv.reader(io.StringIO(capsys.readouterr().out)))[1] == ["'" + text, "1"]


def test_guarding_can_be_undone_for_every_short_text():
    texts = pl.Series(["".join(chars) for n in range(5) for chars in product("'=-@ \t1x(,", repeat=n)])
    assert unguard(guard(texts)).equals(texts)


@pytest.mark.parametrize("width", [1, 2])
@pytest.mark.parametrize("first", [1.5, 7, True, "a", dt.datetime(2024, 1, 2, 3, 4, 5)])
@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_an_empty_row_survives_reading_back_wherever_it_is(tmp_path, suffix, first, width):
    table = pl.DataFrame({"a": [None, first, None, first, None, None], "b": [None, 1, None, 2, None, None]})
    table, path = table[:, :width], tmp_path / f"out.{suffix}"
    write_table([table[:3], table[3:4], table[4:]], path)
    assert_frame_equal(read_table(path), table)
    other = pd.read_csv(path, sep="," if suffix == "csv" else "\t", dtype=str)["a"]
    assert other.isna().tolist() == table["a"].is_null().to_list() and other.nunique() == 1


@pytest.mark.parametrize("name", ["t.json", "t.jsonl"])
@pytest.mark.parametrize("cell", [math.inf, [1.0, -math.inf], {"a": [math.inf], "b": "x"}])
def test_json_refuses_an_infinity(tmp_path, name, cell):
    with pytest.raises(PreplineError, match='infinity in column "x"'):
        write_table(pl.DataFrame({"x": [None, cell]}), tmp_path / name)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_an_interrupted_stream_does_not_pass_for_a_whole_table(format, capsysbinary):
    def pieces():
        yield from [TABLE] * 5
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_table(pieces(), "-", format=format)
    with pytest.raises(PreplineError):
        read_table(io.BytesIO(capsysbinary.readouterr().out))
