import polars as pl
import pytest
from polars.testing import assert_frame_equal

from prepline.errors import PreplineError
from prepline.tables.files import read_table, write_table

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
