"""A file means the same whatever its size, and wherever its blocks are cut."""

import csv
import io
import random

import polars as pl
import pytest

import prepline as pp
from prepline.tables.files import opened, read_pieces, syntax


@pytest.mark.parametrize(
    ("last", "dtype", "value"),
    [
        ("2", pl.Float64, 2.0),
        ("", pl.Float64, None),
        ("NA", pl.Float64, None),
        ("NaN", pl.Float64, None),
        ("007", pl.String, "007"),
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


@pytest.mark.parametrize("seed", range(40))
def test_cells_are_those_of_the_csv_module_wherever_blocks_are_cut(seed, monkeypatch):
    draw = random.Random(seed)
    monkeypatch.setattr(syntax, "BLOCK_BYTES", draw.choice([50, 700, 1 << 24]))
    separator, end = draw.choice(",;\t"), draw.choice(["\n", "\r\n", "\r"])
    cells = [
        "",
        "x",
        "é y",
        '5" nail',
        'a "b" c',
        '"q"',
        '""',
        '"a""b"',
        f'"1{separator}2"',
        '"l\n\nm"',
        '"l\r\nm"',
    ]
    rows = [separator.join(draw.choices(cells, k=3)) if draw.random() < 0.9 else "" for _ in range(120)]
    text = end.join([separator.join("abc"), separator.join("uvw"), *rows, separator.join("uvw")])
    expected = [row for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator) if row][1:]
    table = pp.read_table(io.BytesIO(text.encode()), separator=separator, header=1)
    assert table.fill_null("").rows() == list(map(tuple, expected))


@pytest.mark.parametrize("trained", [None, {}])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("3", "line 1002 .* has 1 cell"),
        ("3,4,5", "line 1002 .* has 3 cells"),
        (" a, b ", "header .* comes again"),
    ],
)
def test_a_broken_line_is_found_in_any_block(line, message, trained, monkeypatch):
    monkeypatch.setattr(syntax, "BLOCK_BYTES", 1500)
    text = "a,b\n" + "1,2\n" * 1000 + line + "\n" + "1,2\n" * 1000
    with pytest.raises(pp.PreplineError, match=message):
        pp.read_table(io.BytesIO(text.encode()), kinds={"a": "number", "b": "number"}, trained=trained)


@pytest.mark.parametrize(("kind", "value"), [("category", "7"), ("any", 7)])
def test_a_clean_file_is_parsed_once_for_a_trained_contract(kind, value, tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_text("a,b\n" + "1.5,7\n" * 50_000)
    parsed, parse = [], pl.read_csv
    monkeypatch.setattr(syntax, "BLOCK_BYTES", 50_000)
    monkeypatch.setattr(pl, "read_csv", lambda data, **how: parsed.append(len(data)) or parse(data, **how))
    if kind == "category":
        monkeypatch.setattr(opened, "_HELD_BYTES", 0)  # Without a column to type, size does not matter.
    pieces = list(read_pieces(tmp_path / "t.csv", kinds={"a": "number", "b": kind}, trained={}))
    assert len(pieces) > 1 and pl.concat(pieces).rows() == [(1.5, value)] * 50_000
    assert sum(parsed) < 1.05 * (tmp_path / "t.csv").stat().st_size


def test_the_first_accent_may_come_late(monkeypatch):
    monkeypatch.setattr(syntax, "BLOCK_BYTES", 500_000)
    filler, last = ("1," + "x" * 1000 + "\n").encode() * 1500, "2,Genève\n".encode("cp1252")
    with pytest.warns(pp.PreplineWarning, match="cp1252") as caught:
        table = pp.read_table(io.BytesIO(b"n,city\n" + filler + last))
    assert (table.height, table.row(-1), len(caught)) == (1501, (2, "Genève"), 1)
    with pytest.raises(pp.PreplineError, match="mixes UTF-8"):
        pp.read_table(io.BytesIO("n,city\n1,Köln\n".encode() + filler + last))


def test_reading_leaves_the_csv_module_as_it_was():
    limit = csv.field_size_limit()
    table = pp.read_table(io.BytesIO(b"a;b,c\n1;" + b"x" * (limit + 1) + b"\n"), separator=";")
    assert len(table.item(0, 1)) == limit + 1 and csv.field_size_limit() == limit
