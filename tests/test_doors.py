"""One dirty table, generated from a seed, gives each row the same features by every door, or rejects it."""

import csv
import datetime as dt
import itertools
import json
import sys
import unicodedata
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import prepline as pp
from prepline.cli.main import main
from tests.export.engines import DuckDB, Onnx, Postgres, postgres  # noqa: F401

NFD = unicodedata.normalize("NFD", "Zürich")
# For each column: the cells of training, and then cells as people write them, each with the clean cell that it
# means. `BAD` must reject its row.
BAD = object()
TRAINING = {
    "amount": [1.25, 3500.0, -2.5, None],
    "plan": ["basic", "plus", "Zürich", None],
    "flag": ["TRUE", "FALSE", "unknown", "TRUE"],
    "version": ["1.10", "2.0", "007", "beta"],
    "active": [True, False, True, None],
    "day": [dt.date(2024, 1, 31), dt.date(2023, 5, 6), None, dt.date(2022, 12, 1)],
}
CELLS = {
    "amount": {
        "1.250": 1.25,
        "3.500": 3.5,
        "12": 12,
        " 7 ": 7,
        "-1e2": -100,
        "NA": None,
        "": None,
        "n.a": BAD,
    },
    "plan": {"basic": "basic", " plus": "plus", "plus\xa0": "plus", NFD: "Zürich", "gold": "other", "": None},
    "flag": {"TRUE": "TRUE", "FALSE": "FALSE", "unknown": "unknown", "": None},
    "version": {"1.10": "1.10", "2.0": "2.0", "007": "007", "beta": "beta", "3.5": "other"},
    "active": {"true": True, "FALSE": False, "1": True, "": None, "maybe": BAD},
    "day": {
        "2024-02-29": dt.date(2024, 2, 29),
        "2021-03-04": dt.date(2021, 3, 4),
        "": None,
        "2023-02-30": BAD,
    },
}
# What a reader that guesses types makes of some of those cells.
TYPED = {
    "1.250": 1.25,
    "3.500": 3.5,
    "12": 12,
    "TRUE": True,
    "FALSE": False,
    "true": True,
    "1.10": 1.1,
    "2.0": 2.0,
}
TYPED |= {"007": 7, "3.5": 3.5, "1": 1, "": None}


@pytest.fixture(scope="module")
def prep():
    steps = [
        pp.Derive(is_plus="plan == 'plus'", double="amount * 2"),
        pp.DateParts("day", parts=["month", "day"]),
        pp.Impute("amount"),
        pp.OneHot(["plan", "flag", "version"]),
    ]
    return pp.Recipe(steps, ids="id").fit({"id": ["a", "b", "c", "d"], **TRAINING})


def dirty_rows(rng, count):
    def cell(meanings):
        weights = np.array([0.1 if meaning is BAD else 1.0 for meaning in meanings.values()])
        return list(meanings)[rng.choice(len(meanings), p=weights / weights.sum())]

    return [{"id": f"{at}.10", **{name: cell(own) for name, own in CELLS.items()}} for at in range(count)]


def meant(prep, row):
    """The features of the row's clean cells; None if it must be rejected."""
    clean = {name: own[row[name]] for name, own in CELLS.items()}
    return None if BAD in clean.values() else prep.apply_row(clean)


def typed(row):
    return {name: cell if name == "id" else TYPED.get(cell, cell) for name, cell in row.items()}


def guessed(rows):
    """A frame in which a column is typed if all of its cells allow, as by `pandas.read_csv`."""
    columns = {}
    for name in rows[0]:
        values = [typed(row)[name] for row in rows]
        kinds = {float if type(value) is int else type(value) for value in values if value is not None}
        texts = pl.Series([row[name] for row in rows])
        columns[name] = pl.Series(values, strict=False) if kinds in ({float}, {bool}) else texts
    return pl.DataFrame(columns)


def write(rows, name):
    """Save the rows without prepline's own writers."""
    path, frame = Path(name), pl.DataFrame(rows)
    if path.suffix in (".csv", ".tsv"):
        german = "german" in name
        with path.open("w", newline="", encoding="utf-16" if german else "utf-8") as file:
            writer = csv.DictWriter(file, rows[0], delimiter=";" if german else ",\t"[path.suffix == ".tsv"])
            writer.writeheader()
            mark = "," if german else "."
            writer.writerows(rows if name == "t.csv" else (proving(row, mark) for row in rows))
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for cells in [list(rows[0]), *(list(typed(row).values()) for row in rows)]:
            book.active.append(cells)
        book.save(path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(typed(row)) + "\n" for row in rows))
    elif path.suffix == ".json":
        path.write_text(json.dumps(rows))
    else:
        guessed(rows).write_parquet(path) if path.suffix == ".parquet" else frame.write_ipc(path)
    return name


def proving(row, mark):
    """A file with another separator than training's must prove its decimal mark, so it gets two places."""
    amount = row["amount"]
    return row | {"amount": amount.replace(".", mark)[:-1]} if amount in ("1.250", "3.500") else row


def applied(prep, rows, table):
    result = prep.apply(table, on_reject="null")
    result = result.collect() if isinstance(result, pl.LazyFrame) else pl.DataFrame(result)
    assert result["id"].to_list() == [row["id"] for row in rows]
    return result.select(prep.features).rows()


def by_row(prep, rows):
    for row in rows:
        try:
            yield prep.apply_row(row)
        except pp.Rejected:
            yield [None] * len(prep.features)


def by_command(prep, rows):
    prep.save("p.prep")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["prepline", "apply", "p.prep", write(rows, "t.csv"), "-o", "out.parquet"])
        with pytest.raises(SystemExit) as stopped:
            main()
    assert stopped.value.code in (0, None, 3)
    return pl.read_parquet("out.parquet").select(prep.features).rows()


FILES = ["t.csv", "t.tsv", "german.csv", "t.xlsx", "t.json", "t.jsonl", "t.parquet", "t.arrow"]
TABLES = {
    **{name: lambda rows, name=name: write(rows, name) for name in FILES},
    "polars": pl.DataFrame,
    "polars, typed": guessed,
    "lazy": lambda rows: guessed(rows).lazy(),
    "pandas": pd.DataFrame,
    "pandas, mixed": lambda rows: pd.DataFrame(list(map(typed, rows)), dtype=object),
    "pandas, categorical": lambda rows: guessed(rows).to_pandas().astype(dict.fromkeys(CELLS, "category")),
    "arrow": pa.Table.from_pylist,
    "arrow, typed": lambda rows: guessed(rows).to_arrow(),
    "mappings": lambda rows: list(map(typed, rows)),
}
DOORS = {
    **{name: lambda prep, rows, make=make: applied(prep, rows, make(rows)) for name, make in TABLES.items()},
    "rows": by_row,
    "rows, typed": lambda prep, rows: by_row(prep, map(typed, rows)),
    "command": by_command,
}
ENGINES = {"duckdb": DuckDB, "postgres": Postgres, "onnx": Onnx}


@pytest.mark.parametrize("door", [*DOORS, *ENGINES])
def test_each_row_gets_its_features_or_is_rejected(door, prep, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if door in ENGINES:
        engine = Postgres(request.getfixturevalue("postgres")) if door == "postgres" else ENGINES[door]()

    def run(rows):
        if door in DOORS:
            return DOORS[door](prep, rows)
        return engine.run(prep.program, pl.DataFrame(rows) if door == "onnx" else guessed(rows))[0]

    rng = np.random.default_rng(13)
    # Long enough to take the paths for large files and long columns.
    rows = dirty_rows(rng, 2500)
    cuts = np.cumsum(rng.integers(1, 5, 12))
    for batch in [rows, *(rows[start:stop] for start, stop in itertools.pairwise(cuts))]:
        for row, found in zip(batch, run(batch), strict=True):
            wanted, found = meant(prep, row), np.array(found, float)
            # ONNX cannot trim text, and rejects the row instead.
            if wanted is None or (door == "onnx" and row["plan"] != row["plan"].strip()):
                assert np.isnan(found).all(), row
            else:
                assert np.allclose(found, wanted, 1e-9, 1e-9, equal_nan=True), (row, found, wanted)


@pytest.mark.parametrize(
    "steps", [[pp.ParseNumber("a")], [pp.ParseNumber("a", decimal=",")], [pp.OneHot("a")]], ids=repr
)
def test_numbers_among_words_are_read_alike_at_fit_and_at_apply(steps, tmp_path):
    (path := tmp_path / "t.csv").write_text("a;b\n1.250;2,5\n?;3\n1,125;1,5\n2,5;1\n")
    prep, adjusted = pp.Recipe([pp.MarkMissing("a", values=["?"]), *steps]).fit_adjust(path)
    applied = prep.apply(path)
    assert applied.equals(adjusted.lazy().collect())
    assert "a" not in prep.features or applied["a"].to_list() == [1250, None, 1.125, 2.5]


def test_grouped_whole_numbers_among_words_keep_their_size(tmp_path):
    (path := tmp_path / "t.csv").write_text("a;b\n1.250;2,5\n?;3\n688;1,5\n")
    prep, adjusted = pp.Recipe([pp.MarkMissing("a", values=["?"])]).fit_adjust(path)
    assert prep.apply(path)["a"].to_list() == adjusted.lazy().collect()["a"].to_list() == [1250, None, 688]
