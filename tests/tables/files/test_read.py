import bz2
import csv
import datetime as dt
import gzip
import io
import lzma
import re
import zipfile

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from prepline.errors import PreplineError, PreplineWarning
from prepline.tables.files import read_pieces, read_table

pytestmark = pytest.mark.filterwarnings("ignore:.*is not Unicode")

CLEAN = "id,city,price\n01,Zürich,1234.5\n02,NA,\n03,Oslo,-2.25\n"
TABLE = pl.DataFrame(
    {"id": ["01", "02", "03"], "city": ["Zürich", "NA", "Oslo"], "price": [1234.5, None, -2.25]}
)
KINDS = {"id": "id", "city": "category", "price": "number"}
SAVED = {
    "tabs": CLEAN.replace(",", "\t"),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "bare CR": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace(",", ", "),
    "title": "Report, 2024\n\n" + CLEAN,
    "sep line": "sep=,\n" + CLEAN,
    "empty rows and columns": CLEAN.replace("\n", ",,\r\n\r\n") + ",,,,\n",
    "padded title": "Report,,\n" + CLEAN,
    "UTF-16 with no mark": CLEAN.encode("utf-16-le"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    **{module.__name__: module.compress(CLEAN.encode()) for module in (gzip, bz2, lzma)},
    "JSON": TABLE.write_json(),
    "JSON Lines": TABLE.write_ndjson().replace("null", "NaN"),
}


def read(content, **options):
    return read_table(io.BytesIO(content.encode() if isinstance(content, str) else content), **options)


@pytest.mark.parametrize("kinds", [None, KINDS])
@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_table(form, kinds):
    assert_frame_equal(read(SAVED[form], kinds=kinds), TABLE)


@pytest.mark.parametrize(
    ("text", "flag", "options", "last"),
    [
        (CLEAN + "Total,,1232.25\n", "--skip-footer 1", {"skip_footer": 1}, ("03", "Oslo", -2.25)),
        ("a,b,c\n,-,kg\nx,1,2\ny,3,4\n", "--header 2", {"header": 2}, ("y", 3, 4)),
        ("x,1\ny,2\n", "--no-header", {"header": False}, ("y", 2)),
        ("a,a\n1,2\n", "--rename-duplicates", {"rename_duplicates": True}, (1, 2)),
        ("a;b\nx;1,234\n", "--decimal ,", {"decimal": ","}, ("x", 1.234)),
        ('a,b\n"x,1\n', "--no-quoting", {"quoting": False}, ('"x', 1)),
        ("a,b\n" + "1,2\n" * 20_000 + "3\n", "--pad-rows", {"pad_rows": True}, (3, None)),
        ("a;b\nx;1.204\ny;688\nz;3.000\n", "--decimal ,", {"decimal": ","}, ("z", 3000)),
        ('a,b\n1,"1,4"\n2,"2,3"\n', "--decimal .", {"decimal": "."}, (2, "2,3")),
        ('a,b\n1,"3,25"\n2,1.250\n', "--decimal ,", {"decimal": ","}, (2, 1250)),
        ("a  b\n 1.5  x\n12.5  z \n", "--separator ' '", {"separator": " "}, (12.5, "z")),
        (
            '"a";"b"\n"r1";1;"x"\n',
            "--names row,a,b",
            {"skip_rows": 1, "names": ["row", "a", "b"]},
            ("r1", 1, "x"),
        ),
        ("a,b\nAge,Size\n{q1},{q2}\n1,2\n3,4\n", "--header 3", {"header": 3}, (3, 4)),
        ("T\na,b,c\n,m,kg\nx,1,2\n", "--skip-rows 1", {"skip_rows": 1, "header": 2}, ("x", 1, 2)),
        ("a,b\nx,1\ny,2\n\nMade on 12 May,\n", "--skip-footer 1", {"skip_footer": 1}, ("y", 2)),
        ("a,b\nx,1\ny,2\nTotal,3\n(2 rows)\n", "--skip-footer 2", {"skip_footer": 2}, ("y", 2)),
        ("x,2000\ny,35000\nx,41000\n", "--no-header", {"header": False}, ("x", 41000)),
    ],
    ids=range(17),
)
def test_a_doubt_names_the_option_that_settles_it(text, flag, options, last):
    with pytest.raises(PreplineError, match=re.escape(flag)):
        read(text)
    assert read(text, **options).row(-1) == last


@pytest.mark.parametrize(
    "text",
    [
        "id,town\n1,Ely\n2,Rye\n",
        "a,b\nx,y\nx,z\n",
        "a\n1\n2\n",
        "a,b\n1,x\n",
        "land,2019,2020\nx,1,2\n",
        "0,1\n5,6\n",
        ",a\n0,x\n1,y\n",
        "a,b\nx,1\ny,2\nz,oops\n",
        "a,b\nz,oops\nx,1\ny,2\n",
    ],
)
def test_ordinary_tables_raise_no_alarm(text):
    assert [[str(cell) for cell in row] for row in read(text).rows()] == list(csv.reader(text.split()))[1:]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "n/a", " 2 "], [1, None, 2]),
        (["9007199254740993", "1"], ["9007199254740993", "1"]),
        (["TRUE", "false"], [True, False]),
        (["2024-01-31", "NA"], [dt.date(2024, 1, 31), None]),
        (["2024-01-31", "2024-01-31 10:30"], [dt.datetime(2024, 1, 31), dt.datetime(2024, 1, 31, 10, 30)]),
        (["2024-01-31T10:30+02:00"], [dt.datetime(2024, 1, 31, 8, 30, tzinfo=dt.UTC)]),
    ],
)
def test_types(cells, values):
    assert read("k,x\n" + "".join(f"1,{cell}\n" for cell in cells))["x"].to_list() == values


def test_a_title_above_two_header_rows_is_no_part_of_the_names():
    table = read("Report\n\n,Cost,\nname,air,rail\nx,1,2\n", header=2)
    assert table.columns == ["name", "Cost air", "Cost rail"]


def test_a_last_row_with_missing_numbers_is_data():
    assert read("name,a,b\nAnn,1,2\nBob,2,3\nMary Jo,,\n").row(-1) == ("Mary Jo", None, None)


def test_advice_leads_through_a_table_written_by_r():
    text = '"a" "b"\n"1" 2 "x y"\n"2" 4 "z"\n'
    with pytest.raises(PreplineError, match="--separator ' '"):
        read(text)
    with pytest.raises(PreplineError, match=r"row names.*--skip-rows 1.*--names row,a,b"):
        read(text, separator=" ")
    assert read(text, separator=" ", skip_rows=1, names=["row", "a", "b"]).rows() == [
        (1, 2, "x y"),
        (2, 4, "z"),
    ]


def test_a_typed_cell_meets_its_trained_level():
    records, levels = '[{"A": true}, {"A": 7}, {"A": "7"}, {"A": 20.0}]', {"a": {"true": "TRUE", "7": "007"}}
    table = read(records, kinds={"a": "category"}, trained={}, typed_levels=levels)
    assert table["a"].to_list() == ["TRUE", "007", "7", "20"]


def test_the_contract_matches_names_and_keeps_text():
    table = read("ID ;City;PRICE\n7;1.50;1,5\n8;2;2,5\n9;3;ask\n", kinds=KINDS)
    assert table.columns == list(KINDS)
    assert table.rows() == [("7", "1.50", "1.5"), ("8", "2", "2.5"), ("9", "3", "ask")]


@pytest.mark.parametrize("writer", ["write_csv", "write_ndjson", "write_parquet", "write_ipc"])
def test_pieces_take_their_types_from_the_last_row_too(writer, tmp_path):
    table = pl.DataFrame({"code": ["1"] * 59_999 + ["007"], "note": ["a,b", None] * 30_000})
    getattr(table, writer)(tmp_path / "table")
    pieces = list(read_pieces(tmp_path / "table", rows=25_000))
    assert max(map(len, pieces)) <= 25_000
    assert_frame_equal(pl.concat(pieces), table)


def test_a_workbook_keeps_every_digit_and_asks_for_a_sheet(tmp_path):
    import xlsxwriter

    table = pl.DataFrame({"id": ["01", "02"], "x": [1 / 3, 1e-12], "day": [dt.date(2024, 1, 2), None]})
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        TABLE.write_excel(book, "old")
        table.write_excel(book, "new", position="B3")
    with pytest.raises(PreplineError, match="--sheet old"):
        read_table(tmp_path / "book.xlsx")
    assert_frame_equal(read_table(tmp_path / "book.xlsx", sheet="new"), table, check_exact=True)


@pytest.mark.parametrize(
    ("name", "header", "shape"),
    [
        ("MIDWEST.csv", 2, (2778, 53)),
        ("adult/adult-test.csv", False, (16281, 15)),
        ("bank/DataPredict.csv", False, (930, 21)),
        ("ames/train.csv", None, (1460, 81)),
        ("amazon_alexa.tsv", None, (3150, 5)),
    ],
)
def test_real_tables(data, name, header, shape):
    if header is not None:
        with pytest.raises(PreplineError, match=f"header={header}"):
            read_table(data / name)
    assert read_table(data / name, header=header).shape == shape


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("cell", ["£5", "€", "20°", "±1", "café", "Genève"])
def test_signs_and_accents_survive_each_usual_encoding(cell, encoding):
    assert read(f"item,note\n1,{cell}\n".encode(encoding)).rows() == [(1, cell)]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("имя,город\nИван,Москва\nОльга,Тверь\n", "cp1251"),
        ("name,city\n" + "Ann,Екатеринбург\nBob,Нижний Новгород\n" * 50, "cp1251"),
        ("名前,都市\n田中,東京\n鈴木,大阪\n", "cp932"),
        ("όνομα,πόλη\nΝίκος,Αθήνα\n", "cp1253"),
        ("Položka,Částka,Název účtu\nNákup,a,Běžný účet\n", "cp1250"),
        ("city,n\nİstanbul,1\nMuğla,2\nEskişehir,3\n", "cp1254"),
        ("Jour,Température\n1,2\n", "cp1252"),
    ],
    ids=range(7),
)
def test_an_assumed_encoding_is_announced_with_a_word(text, encoding, recwarn):
    assert read(text.encode(encoding), encoding=encoding).write_csv() == text and not recwarn
    with pytest.warns(PreplineWarning, match=f"--encoding {encoding}") as caught:
        assert read(text.encode(encoding)).write_csv() == text
    assert re.search('the word "(.*?)"', str(caught[0].message))[1] in text


def test_utf8_with_a_damaged_byte_is_refused():
    with pytest.raises(PreplineError, match='mixes UTF-8 with other bytes, as in "Caf\ufffd"'):
        read("city\nKöln\nZürich\n".encode() + b"Caf\xe9\n")


def test_tabs_part_the_cells_of_a_tsv_file_whatever_they_hold(tmp_path):
    (tmp_path / "t.tsv").write_text("last, first\tn\nSmith, J\t3\nDoe, K\t6\n")
    assert read_table(tmp_path / "t.tsv").rows() == [("Smith, J", 3), ("Doe, K", 6)]


@pytest.mark.parametrize(
    "options", [{"encoding": "hex"}, {"encoding": 3}, {"separator": 3}, {"names": [1]}, {"skip_rows": 10**30}]
)
def test_a_bad_option_is_named(options):
    with pytest.raises(PreplineError, match=next(iter(options))):
        read("a\n1\n", **options)


def test_a_json_number_of_thousands_of_digits_is_refused():
    with pytest.raises(PreplineError, match="thousands of digits"):
        read('[{"a": ' + "1" * 5000 + "}]")


def test_a_zip_packed_by_deflate64_is_refused():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("a.csv", CLEAN)
        archive.getinfo("a.csv").compress_type = 9
    with pytest.raises(PreplineError, match="Unzip it"):
        read(packed.getvalue())
