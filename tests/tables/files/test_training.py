"""What a fit remembers of its files, and how later files are then read."""

import io

import polars as pl
import pytest

import prepline as pp
from prepline.tables.files import read_verbatim

GERMAN = "id;x\n1;1.250\n2;2,5\n3;3.400,75\n"
ENGLISH = "id,x\n1,1.125\n2,4.857\n"
WHOLE = "id;x\n1;1\n2;4\n"


@pytest.fixture
def file(tmp_path):
    def write(content, name="t.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def fitted(path, *steps):
    pp.Recipe(steps or [pp.Impute()], ids="id").fit(path).save(path.with_suffix(".prep"))
    return pp.load(path.with_suffix(".prep"))


@pytest.mark.parametrize(
    ("training", "new", "expected"),
    [
        (GERMAN, "id;x\n1;1.250\n", [1250]),
        (GERMAN, "id;x\n1;1.250\n2;1.5\n3;0,5\n", [1250, None, 0.5]),
        (GERMAN, "id,x\n1,1.250\n2,2.5\n", [1.25, 2.5]),
        (ENGLISH, 'id,x\n1,1.250\n2,"3,5"\n', [1.25, None]),
        (ENGLISH, 'id,x\n1,12\n2,"1,234"\n', [12, 1234]),
        (ENGLISH, "id;x\n1;1.250\n2;3,5\n", [1250, 3.5]),
        (ENGLISH, "id\tx\n1\t1.250\n2\t3,5\n3\t0.5\n4\t1.5\n5\t2.5\n", [1.25, None, 0.5, 1.5, 2.5]),
        (ENGLISH, '[{"id": 1, "x": 1.25}, {"id": 2, "x": 1.234}]', [1.25, 1.234]),
        (ENGLISH, '{"x": 1.234} {"x": "3,5"} {"x": 0.5} {"x": 1.5} {"x": 2.5}', [1.234, None, 0.5, 1.5, 2.5]),
        (WHOLE, "id,x\n1,1.250\n", [1.25]),
        (WHOLE, "id;x\n1;2,5\n", [2.5]),
    ],
)
def test_the_decimal_mark_of_a_later_file(file, training, new, expected):
    prep = fitted(file(training))
    assert prep.apply(file(new), on_reject="null")["x"].to_list() == expected


@pytest.mark.parametrize(
    ("training", "new"),
    [
        (GERMAN, "id;x\n1;1.250\n2;1.5\n3;2.25\n"),
        (GERMAN, "id,x\n1,1.250\n"),
        (ENGLISH, 'id,x\n1,1.250\n2,"3,5"\n3,"4,25"\n'),
        (ENGLISH, "id;x\n1;1.250\n"),
        (WHOLE, "id;x\n1;1.250\n"),
    ],
)
def test_a_file_that_could_be_off_by_a_thousand_stops(file, training, new):
    prep = fitted(file(training))
    with pytest.raises(pp.PreplineError, match="decimal="):
        prep.apply(file(new), on_reject="null")


def test_a_column_keeps_a_mark_of_its_own(file):
    prep = fitted(file("id;lat;x;y\n1;48.1375;2,5;0,5\n2;52.52;3,5;1,5\n"))
    assert prep.apply(file("id;lat;x;y\n1;48.137;1.250;1,250\n")).row(0) == ("1", 48.137, 1250, 1.25)


@pytest.mark.parametrize("gap", ["?", "k.A."])
def test_numbers_beside_a_word_for_missing_keep_their_size(file, gap):
    prep = fitted(file(GERMAN + f"4;{gap}\n"), pp.MarkMissing("x", values=[gap]), pp.ParseNumber("x"))
    assert prep.apply(file(f"id;x\n1;1.250\n2;{gap}\n3;0,5\n"))["x"].to_list() == [1250, None, 0.5]


def test_other_text_stays_as_written(file):
    path = file("a;b;c\n1,2;1.5;2,5\nnone;old;1.250\n")
    assert pp.read_table(path).rows() == pp.read_table(path, decimal=",").rows()
    assert pp.read_table(path).rows() == [("1,2", "1.5", 2.5), ("none", "old", 1250)]


def test_a_report_gets_every_column_typed(file):
    path, kinds = file("x,b,z\n1.5,true,7\n"), {"x": "number", "b": "boolean"}
    assert pp.read_table(path, kinds=kinds, trained={}).row(0) == (1.5, "true", "7")
    assert pp.read_table(path, kinds=kinds, trained={}, type_all=True).row(0) == (1.5, True, 7)


def test_numbers_with_a_comma_meet_their_levels(file):
    prep = fitted(path := file("id;x\n1;2,5\n2;1.250\n"), pp.OneHot("x"))
    assert prep.apply_matrix(path).tolist() == [[1, 0], [0, 1]]


def test_the_encoding_is_remembered(file):
    with pytest.warns(pp.PreplineWarning, match="cp1250"):
        prep = fitted(file("id,x\n1,Plzeň\n2,České Budějovice\n3,Přerov\n".encode("cp1250")), pp.OneHot("x"))
    with pytest.warns(pp.PreplineWarning, match="cp1250"):
        assert prep.apply(file("id,x\n1,Plzeň\n".encode("cp1250")))["x_Plzeň"].to_list() == [1]


@pytest.mark.parametrize("ids", [["1.1", "1.10"], ["+4917012345", "+33612345"], ["1E5", "100000"]])
def test_ids_are_never_retyped(file, ids):
    path = file(f"id,x\n{ids[0]},1\n{ids[1]},2\n")
    prep, adjusted = pp.Recipe([pp.Impute()], ids="id").fit_adjust(path)
    assert adjusted.collect()["id"].to_list() == prep.apply(path)["id"].to_list() == ids


def test_an_empty_record_keeps_its_place_except_in_fitting(file):
    path = file("a,b\n1,1\n\n,\nNA,NA\n3,5\n,\n\n")
    assert pp.read_table(path).rows() == [(1, 1), (None, None), (None, None), (3, 5)]
    with pytest.warns(pp.PreplineWarning, match="1 row with only empty cells"):
        prep = pp.Recipe([pp.Impute()]).fit(path)
    assert (prep.program.facts["rows"], prep.program.facts["empty_records"]) == (3, 1)
    assert prep.apply(path).rows() == [(1, 1), (2, 3), (2, 3), (3, 5)]
    assert pp.read_table(file('a,b\n1,1\n"",\n,\n')).rows() == [(1, 1), (None, None)]


def test_verbatim_cells_are_as_written():
    table, cells, dialect = read_verbatim(io.BytesIO(b"a;b;c\n+49;1,10;'=x\n"))
    assert (table.row(0), cells.row(0), dialect.separator) == ((49, 1.1, "=x"), ("+49", "1,10", "'=x"), ";")
    assert read_verbatim(io.BytesIO(b'[{"a": "1.10", "b": 2}]')).cells.row(0) == ("1.10", 2)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
@pytest.mark.parametrize("form", ["folder", "glob", "list"])
def test_partitioned_files_are_one_table(tmp_path, file, suffix, form):
    parts = {
        "shop=a%2Fb/year=2023": 1.0,
        "shop=c/year=2024": 3.0,
        "shop=c/year=__HIVE_DEFAULT_PARTITION__": 5.0,
    }
    files = [file("", f"all/{folder}/part.{suffix}") for folder in parts]
    for path, x in zip(files, parts.values(), strict=True):
        pp.write_table(pl.DataFrame({"x": [x], "n": [0]}), path)
    file("", "all/_SUCCESS")
    source = {"folder": tmp_path / "all", "glob": f"{tmp_path}/all/**/*.{suffix}", "list": files}[form]
    assert pp.read_table(source).rows() == [(1, 0, "a/b", 2023), (3, 0, "c", 2024), (5, 0, "c", None)]
    prep = pp.Recipe([pp.Impute(["x", "year"]), pp.OneHot("shop")]).fit(source)
    assert prep.apply(source).select("shop_c", "year").rows() == [(0, 2023), (1, 2024), (1, 2023.5)]
    assert pp.read_table(files[0]).columns == ["x", "n"]


def test_several_files_are_typed_together(file):
    files = [file("code,x\n1.10,1.250\n", "a.csv"), file("x,code\n2,007\n", "b.csv")]
    assert pp.read_table(files).rows() == [("1.10", 1.25), ("007", 2)]
    with pytest.raises(pp.PreplineError, match='differ in their columns: "code"'):
        pp.read_table([*files, file("x\n1\n", "c.csv")])


def test_text_keeps_its_spelling_across_files_of_different_separators(file):
    files = [file("code,x\n1.10,1\n", "a.csv"), file("code;x\nA7;2\n", "b.csv")]
    assert pp.read_table(files).rows() == [("1.10", 1), ("A7", 2)]
