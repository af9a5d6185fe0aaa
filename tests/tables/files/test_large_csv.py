"""Large files have their decimals parsed as they are read, which must not change what they mean."""

import polars as pl
import pytest

import prepline as pp


@pytest.mark.parametrize(
    ("last", "dtype", "value"),
    [
        ("2", pl.Float64, 2.0),
        ("", pl.Float64, None),
        ("NA", pl.Float64, None),
        ("NaN", pl.Float64, None),
        ("high", pl.String, "high"),
        ("9007199254740993", pl.String, "9007199254740993"),
    ],
)
def test_the_last_row_still_decides_the_type(tmp_path, last, dtype, value):
    (tmp_path / "t.csv").write_text("x,code,c\n" + "1.5,1.50,a\n" * 20_000 + f"{last},1.50,b\n")
    table = pp.read_table(tmp_path / "t.csv", kinds={"code": "category"})
    assert table.dtypes == [dtype, pl.String, pl.String]
    assert table.row(-1) == (value, "1.50", "b")


@pytest.mark.parametrize(
    ("header", "name", "options"),
    [
        ("", "column_2", {"header": False}),
        ("x,item  code\n", "Item code", {}),
        ("x,x\n", "x_2", {"rename_duplicates": True}),
        ("x,'=code\n", "=code", {}),
    ],
)
def test_a_category_stays_text_however_it_got_its_name(tmp_path, header, name, options):
    (tmp_path / "t.csv").write_text(header + "1.5,1.10\n" * 20_000)
    assert pp.read_table(tmp_path / "t.csv", kinds={name: "category"}, **options).row(-1) == (1.5, "1.10")
