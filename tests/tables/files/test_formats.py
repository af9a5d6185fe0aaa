"""Typed formats give the values that their own libraries wrote."""

import datetime as dt
import decimal
import io
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from pyarrow import feather

import prepline as pp

WRITERS = [pq.write_table, feather.write_feather]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


@pytest.mark.parametrize("write", WRITERS)
def test_an_ordered_dictionary_keeps_its_order(path, write):
    sizes = pd.Categorical(["low", "high", "low"], ["low", "mid", "high"], ordered=True)
    write(pa.table(pd.DataFrame({"size": sizes})), path)
    assert pp.Recipe([pp.Ordinal("size")]).fit(path).apply_matrix(path).ravel().tolist() == [0, 2, 0]


@pytest.mark.parametrize("stored", [True, False])
def test_int96_times_reach_every_year_and_nanoseconds_stay(path, stored):
    days = [dt.datetime(9999, 12, 31), dt.datetime(1, 1, 1)]
    pq.write_table(pa.table({"t": days}), path, use_deprecated_int96_timestamps=True, store_schema=stored)
    assert pp.read_table(path)["t"].to_list() == days
    pq.write_table(pa.table({"t": pa.array([1001], pa.timestamp("ns"))}), path, store_schema=stored)
    assert pp.read_table(path)["t"].to_physical().to_list() == [1001]


@pytest.mark.parametrize("write", WRITERS)
def test_a_pandas_index_is_no_feature(path, write):
    frame, recipe = pd.DataFrame({"x": [1.0, 2, 4]}, index=[7, 1, 5]), pp.Recipe([pp.Impute()])
    write(pa.table(frame), path)
    assert pp.read_table(path).columns == recipe.fit(path).features == ["x"]
    write(pa.table(frame.rename_axis("key")), path)
    with pytest.warns(pp.PreplineWarning, match="index that pandas stored"):
        assert recipe.fit(path).features == ["x"]
    assert recipe.replace(ids="key").fit(path).apply(path)["key"].to_list() == [7, 1, 5]


@pytest.mark.parametrize("write", WRITERS)
def test_a_half_hour_offset_keeps_its_clock(path, write):
    write(pa.table(pd.DataFrame({"t": pd.to_datetime(["2024-01-01T10:00+05:30"])})), path)
    assert pp.Recipe([pp.DateParts("t", parts=["hour"])]).fit(path).apply_matrix(path).item() == 10


@pytest.mark.parametrize(
    ("column", "write"),
    [
        *((pa.array([decimal.Decimal("1.5")], pa.decimal256(76, 38)), write) for write in WRITERS),
        *((pa.array([["a"]], pa.list_view(pa.string())), write) for write in WRITERS),
        (pa.RunEndEncodedArray.from_arrays([1], ["a"]), feather.write_feather),
        (pa.array([(1, 1, 1)], pa.month_day_nano_interval()), feather.write_feather),
    ],
)
def test_an_unused_column_of_a_rare_type_does_no_harm(path, column, write):
    write(pa.table({"x": [3.0], "rare": column}), path)
    assert pp.Recipe([pp.Impute()]).fit({"x": [1.0]}).apply_matrix(path).item() == 3


def test_json_keeps_large_integers_and_infinity():
    assert pp.read_table(io.BytesIO(b'{"v":9007199254740993}\n{"v":1.5}\n'))["v"][0] == "9007199254740993"
    assert pp.read_table(io.BytesIO(b'{"v":1e20}\n{"v":1.5}\n'))["v"].to_list() == [1e20, 1.5]
    assert pp.read_table(io.BytesIO(b'{"v":-Infinity}\n{"v":1.5}\n'))["v"][0] == float("-inf")


@pytest.mark.parametrize("from_1904", [False, True])
def test_a_workbook_gives_what_its_cells_show(path, from_1904):
    with xlsxwriter.Workbook(path, {"date_1904": from_1904}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["day", "clock", "worked", "area", "ratio"])
        for row, hours in [(1, 6), (2, 36)]:
            sheet.write_datetime(row, 0, dt.date(2024, 1, row), book.add_format({"num_format": "yyyy-mm-dd"}))
            sheet.write(row, 1, row / 4, book.add_format({"num_format": "hh:mm"}))
            sheet.write(row, 2, hours / 24, book.add_format({"num_format": "[h]:mm"}))
        sheet.merge_range(1, 3, 2, 3, "North")
        sheet.write(1, 4, 0.5)
        sheet.write_formula(2, 4, "=1/0", None, "#NUM!")
        hidden = book.add_worksheet()
        hidden.write_row(0, 0, ["a", "b"])
        hidden.hide()
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(newer := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"#NUM!", b"#SPILL!"))
    assert pp.read_table(io.BytesIO(newer.getvalue())).rows() == [
        (dt.date(2024, 1, 1), "06:00:00", 21_600, "North", 0.5),
        (dt.date(2024, 1, 2), "12:00:00", 129_600, "North", None),
    ]


def write_opendocument(path, span):
    spaces = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ["office", "table"]
    )
    cell = '<table:table-cell office:value-type="{}" office:{}="{}"/>'
    rows = [
        cell.format("string", "string-value", "x") + cell.format("string", "string-value", "day"),
        cell.format("float", f'number-rows-spanned="{span}" office:value', 1.5).replace("office:n", "table:n")
        + cell.format("date", "date-value", "2024-01-31"),
    ]
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="a">{table}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )


def test_an_opendocument_sheet(path):
    write_opendocument(path, span=1)
    assert pp.read_table(path).to_dicts() == [{"x": 1.5, "day": dt.date(2024, 1, 31)}]
    write_opendocument(path, span=2)
    with pytest.raises(pp.PreplineError, match="merged across rows"):
        pp.read_table(path)


def test_real_numbers_beside_texts_with_a_decimal_comma(path):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet().write_column(0, 0, ["x", 1.234, "2,5", "1.250"])
    for content in [path.read_bytes(), b'[{"x": 1.234}, {"x": "2,5"}, {"x": "1.250"}]']:
        with pytest.raises(pp.PreplineError, match="decimal="):
            pp.read_table(io.BytesIO(content))
        assert pp.read_table(io.BytesIO(content), decimal=",")["x"].to_list() == [1.234, 2.5, 1250]


def test_formulas_without_results_are_refused(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "b"])
        sheet.write(1, 0, 1)
        sheet.write_formula(1, 1, "=A2", None, "")
    with pytest.raises(pp.PreplineError, match="no saved results"):
        pp.read_table(path)


@pytest.mark.parametrize("writer", ["write_dta", "write_sav", "write_xport"])
def test_files_of_statistics_packages(path, writer):
    getattr(pytest.importorskip("pyreadstat"), writer)(
        pd.DataFrame({"x": [1.5, None], "s": ["a", "b"]}), path
    )
    assert pp.read_table(path).rows() == [(1.5, "a"), (None, "b")]


def test_arff_is_named():
    with pytest.raises(pp.PreplineError, match="ARFF"):
        pp.read_table(io.BytesIO(b"% A comment\n@RELATION r\n@attribute x numeric\n@data\n1\n"))
