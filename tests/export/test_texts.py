"""Numbers and names in text come out as in Python, or their rows are rejected as beyond the engine."""

import itertools
import random

import polars as pl
import pytest

import prepline as pp
from tests.export.engines import assert_faithful, engine, postgres  # noqa: F401
from tests.spark_session import spark  # noqa: F401

pytestmark = pytest.mark.parametrize("engine", ["duckdb", "postgres", "spark"], indirect=True)

COLUMNS = {
    "money": ["$1,200.50", "$ 80", "($35.10)", "-$2", "$-3", "$1.5k", "$2 million", "$.5", "7", "free", " n/a"],
    "euros": ["1.234,5 €", "7€", "-0,25\u00a0€", "1\u202f000 EUR", "€ 3", "2,5 M €"],
    "rupees": ["Rs.500", "Rs. 1,23,456.50", "Rs 7"],
    "shares": ["12%", "7.5 %", "-3 percent", "0.25", "45", "1e-3"],
    "wholes": ["5", "1k", "2M", "1 000"],
    "times": ["1h 30m", "45 min", "1 Hour, 5 mins", "1:02:03.25", "1:02.5", "PT5M", "2 days 01:00:00", "1d2h3s"],
    "clocks": ["2:15 pm", "12 AM", "12:30:05 p.m.", "14:30"],
}  # fmt: skip
BEFORE = [
    "",
    "",
    "",
    "$",
    "-",
    "(",
    "($",
    "€ ",
    "Rs.",
    "Rs",
    "+",
    "x",
    ".",
    ",",
    "\n",
    "pt",
    "1h ",
    "1:",
    "<",
]
DIGITS = [
    "0",
    "1",
    "5",
    "12",
    "30",
    "007",
    "1.",
    ".5",
    ",5",
    "1,5",
    "1.5",
    "1,234",
    "1.234",
    "0,123",
    "1,23,456",
    "1'000",
    "1.2.3",
    "1e3",
    "1,5e2",
    "1e400",
    "2:03",
]
AFTER = ["", "", "", "%", " €", ")", "k", " m", "s", " pm", "-", ".", " kg", " m2", "\n", "\u2028", " 5", ">"]


def test_numbers(engine, subtests):  # noqa: F811
    every = list(map("".join, itertools.product(BEFORE, [*DIGITS, "9007199254740993"], AFTER)))
    steps = dict.fromkeys(COLUMNS, pp.ParseNumber("t", unreadable="missing"))
    steps |= {"shares": pp.ParseNumber("t"), "areas": pp.ConvertUnits("t", to="m2")}
    for name, usual in (COLUMNS | {"areas": ["2.5 ha", "30 m2", "4km2"]}).items():
        if engine.name == "spark" and name not in ("euros", "times"):
            continue
        with subtests.test(name):
            prep = pp.Recipe([steps[name]]).fit({"t": usual})
            frame = pl.DataFrame({"t": [*usual, None, *random.Random(name).sample(every, 1500)]})
            assert_faithful(engine, prep, frame, 0, lambda row, usual=usual: row["t"] not in [*usual, None])


@pytest.mark.parametrize("options", [{}, {"case": False, "accents": False, "special": True}], ids=str)
def test_names(engine, options):  # noqa: F811
    usual = [
        " São  PAULO\t",
        "Straße",
        "İzmir",
        "Łódź",
        "ΟΔΟΣ",
        "Йошкар-Ола",
        "東京",
        "서울",
        "it’s",
        "a\\b${c}",
        " ",
    ]
    rng = random.Random(0)
    codes = [*range(1, 0x500), *range(0x1EA0, 0x2130), 0x3099, 0x304B, 0x1161, 0xAC00, 0x1F600]
    drawn = [f"A{chr(code)}{rng.choice('e Éß')}" for code in codes] + ["a\n", "é\u2028", "a\x85"]
    prep = pp.Recipe([pp.CleanCategories(**options)]).fit({"t": usual})
    frame = pl.DataFrame({"t": [*usual, None, *drawn]})
    assert_faithful(engine, prep, frame, may_decline=lambda row: row["t"] in drawn)


def test_fuzzy_matching_is_refused_with_an_alternative(engine):  # noqa: F811
    prep = pp.Recipe([pp.CleanCategories(levels=["South"], fuzzy=True)]).fit({"t": ["South"]})
    with pytest.raises(pp.PreplineError, match=r"CleanCategories \(step 1\).* Give fuzzy=False"):
        prep.to_sql("t", engine.name)


def test_the_reason_names_the_step_and_the_limit(engine):  # noqa: F811
    steps = [pp.CleanCategories("c"), pp.ParseNumber("t", unreadable="missing")]
    prep = pp.Recipe(steps).fit({"c": ["a"], "t": ["$5"]})
    found, reasons = engine.run(
        prep.program, pl.DataFrame({"c": ["e\u0301", "É"], "t": ["$1", "$1 Trillion"]})
    )
    assert found == [[None, None]] * 2
    assert reasons == [
        'CleanCategories (step 1): column "c" has a rare character, which only Python can handle',
        'ParseNumber (step 2): column "t" is in a rare notation, which only Python can handle',
    ]
