import datetime as dt
import pickle
import random
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import prepline as pp
from prepline.runtime.batch import distinct
from tests.steps.cleaning.test_parsing import REJECTED, read


def adjusted(step, table, **options):
    return pp.Recipe([step], **options).fit_adjust(table)[1].to_dict(as_series=False)


def test_cast():
    assert read(pp.Cast(to="category"), [20, 60], [20.0, "20", 2.5, None]) == ["20", "20", "2.5", None]
    assert read(pp.Cast(to="number"), ["007", "1.234"]) == [7, 1.234]
    assert read(pp.Cast("t", to="integer"), [1.0], [2, 2.5]) == [2, REJECTED]
    assert read(pp.Cast("t", to="boolean"), [0, 1], [1, 2, None]) == [1, REJECTED, None]
    assert read(pp.Cast(to="boolean"), ["Yes", "NA"], ["n", True, 0, "NA", "maybe"]) == [
        0,
        1,
        0,
        None,
        REJECTED,
    ]
    assert read(pp.Cast("t", to="boolean", true=1, false=2), [1, 2], [1, 2, 0]) == [1, 0, REJECTED]
    lenient = pp.Cast(to="number", unreadable="missing")
    assert read(lenient, ["1.234", "1,234", "many", "5 kg"]) == [1.234, None, None, None]


def test_units_in_the_cell():
    new = ["1 lb", "16 oz", "2t", "3 cows", "4 m", "5", 6, None]
    wanted = [0.45359237, 0.45359237, 2000, *[REJECTED] * 4, None]
    assert read(pp.ConvertUnits("t", to="kg"), ["500 g"], new) == wanted
    assert read(
        pp.ConvertUnits("t", to="°C", source="K"), ["5 °C"], ["212 °F", "-40F", 273.15]
    ) == pytest.approx([100, -40, 0])
    assert read(pp.ConvertUnits("t", to="m2"), ["100 sq ft", "1 ha"]) == pytest.approx([9.290304, 10_000])
    assert read(pp.ConvertUnits("t", to="h"), ["1h 30m", "2 days"]) == pytest.approx([1.5, 48])
    assert read(pp.ConvertUnits("t", to="$", factors={"EUR": 1.25}), ["$4", "€4", "4 EUR"]) == [4, 5, 5]


def test_units_in_a_column():
    table = {"x": [212, 100, 8, None], "u": ["°F", "C", "Ré", "?"]}
    step = pp.ConvertUnits("x", to="degC", unit_column="u", factors={"Ré": [1.25, 0]})
    assert adjusted(step, table) == {"x": pytest.approx([100, 100, 10, None])}
    rejected = pp.Recipe([step]).fit(table).screen({"x": [1, 1, 1], "u": ["K", "kg", None]})[1]
    assert rejected.select("row", "value", "reason").rows() == [
        (1, "kg", 'has no unit that converts to "degC"'),
        (2, None, 'has no unit that converts to "degC"'),
    ]


@pytest.mark.parametrize("unit", ["9**9**9**9", "kg**9999999", "gr", "dBm", "kg/", "in in", "2 kg"])
def test_an_odd_unit_rejects_its_row(unit):
    with pytest.warns(pp.PreplineWarning, match="1 row"):
        assert adjusted(pp.ConvertUnits("x", to="kg", unit_column="u"), {"x": [1, 1], "u": ["t", unit]}) == {
            "x": [1000]
        }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"to": "smoots"}, "does not know"),
        ({"to": "kg"}, "source="),
        ({"to": "kg", "source": "m"}, "not convert"),
    ],
)
def test_units_that_cannot_work_are_refused(options, message):
    with pytest.raises(pp.PreplineError, match=message):
        read(pp.ConvertUnits("t", **options), [1.0])


def test_tidying_keeps_what_sets_names_apart():
    texts = ["  São\u00a0 PAULO ", "Straße", "Ｔokyo\u200b", "A+", "A-", "が", "й", " "]
    assert read(pp.CleanCategories(), texts) == ["sao paulo", "strasse", "tokyo", "a+", "a-", "が", "й", None]
    assert read(pp.CleanCategories(special=True, case=False), ["O'Neil & Co.", "?"]) == ["ONeil Co", None]


def test_declared_spellings():
    step = pp.CleanCategories(mapping={"NY": "New York", "?": None}, levels=["Ohio"], unmatched="reject")
    assert read(step, ["ohio"], ["ny ", "NEW YORK", "OHIO", "?", "Iowa"]) == [
        *["New York"] * 2,
        "Ohio",
        None,
        REJECTED,
    ]
    with pytest.raises(pp.PreplineError, match='both "mw"'):
        pp.CleanCategories(levels=["mW", "MW"])


@pytest.mark.parametrize(
    ("level", "spelling", "joined"),
    [
        ("new york", "new yrok", True),
        ("new york", "newyork", True),
        ("california", "califronia", True),
        ("police officer ii", "police officer iii", False),
        ("apartment type a", "apartment type b", False),
        ("district 1.5", "district 15", False),
        ("north dakota state", "south dakota state", False),
        ("satisfactory", "unsatisfactory", False),
        ("australia", "austria", False),
    ],
)
def test_fuzzy_matching_joins_slips_and_not_other_names(level, spelling, joined):
    for step in (pp.CleanCategories(fuzzy=True), pp.CleanCategories(fuzzy=True, levels=[level])):
        assert read(step, [level] * 3, [spelling]) == [level if joined else spelling]


def test_two_common_names_stay_apart_and_a_tie_is_left():
    train = ["iceland"] * 9 + ["ireland"] * 5
    assert read(pp.CleanCategories(fuzzy=True), train, ["ireland", "ixeland"]) == ["ireland", "ixeland"]


def test_midwest_spellings(data):
    said = pp.read_table(data / "MIDWEST.csv", header=2).to_series(1)
    train = said.head(1400)
    cleaned = dict(zip(said, read(pp.CleanCategories(fuzzy=True), train, said), strict=True))
    plainly = {text for text in said.drop_nulls() if re.sub(r"[- .]", "", text.lower()) == "midwest"}
    assert plainly - set(train)
    assert {cleaned[text] for text in plainly} == {"midwest"}
    for text, name in cleaned.items():
        for word, opposite in [("south", "north"), ("east", "west"), ("north", "south"), ("west", "east")]:
            if text and word in text.lower() and opposite not in text.lower():
                assert opposite not in name


def test_check_passes_what_it_cannot_decide_and_outlives_its_columns():
    steps = [pp.Check(pp.col("a") / pp.col("b") < 2, reason="is too large"), pp.Drop(["a", "b"])]
    prep = pp.Recipe(steps).fit({"a": [1], "b": [1], "x": [1]})
    rejected = prep.screen({"a": [1, 4, None, 1], "b": [1, 1, 1, 0], "x": [1] * 4})[1]
    assert rejected.select("row", "column", "reason").rows() == [
        (1, "a", "is too large"),
        (3, "a", "leads to a division by zero"),
    ]
    with pytest.raises(pp.PreplineError, match="not true or false"):
        adjusted(pp.Check("a + 1"), {"a": [1]})


def test_fill():
    table = {"has": ["no", "no", "yes", None], "area": [None, 5, None, 7], "b": [1, 2, 0, 4]}
    assert adjusted(pp.Fill("area", 0, when="has == 'no'"), table)["area"] == [0, 5, None, 7]
    assert adjusted(pp.Fill("area", 0, when="has == 'no'", overwrite=True), table)["area"] == [0, 0, None, 7]
    assert adjusted(pp.Fill("area", formula="8 / b", when="has == 'no'"), table)["area"] == [8, 5, None, 7]
    assert adjusted(pp.Fill("c", "none"), {"c": [None]}) == {"c": ["none"]}
    days = {"d": [dt.date(2020, 1, 1), None]}
    assert adjusted(pp.Fill("d", "2000-01-01"), days)["d"][1] == dt.datetime(2000, 1, 1)
    with pytest.raises(pp.PreplineError, match="gives a category"):
        adjusted(pp.Fill("area", formula="has"), table)


def test_extract():
    assert read(pp.Extract(pattern=r", (\w+)\."), ["Roe, Mr. A"], ["Roe, Doña. B", "Roe", None]) == [
        "Doña",
        REJECTED,
        None,
    ]
    names = {"t": ["a, b, c", "d", ",e"]}
    assert adjusted(pp.Extract(split=","), names) == {
        "t_1": ["a", "d", None],
        "t_2": ["b", None, "e"],
        "t_3": ["c", None, None],
    }
    assert adjusted(pp.Extract(split=",", into=["first", "rest"]), names)["t_rest"] == ["b, c", None, "e"]


def test_no_pattern_backtracks():
    assert read(pp.Extract(pattern="^(a+)+$"), ["a"], ["a" * 5000 + "!"]) == [REJECTED]
    with pytest.raises(pp.PreplineError, match="look-around"):
        pp.Extract(pattern=r"(?<=a)(b)\1")


@pytest.mark.parametrize(
    "step",
    [
        *(
            pp.Extract(pattern=pattern, unreadable="missing")
            for pattern in [
                r"(\w+)\W(\d*)",
                r"[^\w,]+",
                r"\b(a|ab)(.*?)\s",
                "[a&&b]+",
                "(a*)*b",
                "a{,2}",
                "^.|1$",
                r"[\d-a]",
            ]
        ),
        pp.Extract(split="  "),
        pp.CleanCategories(),
        pp.CleanCategories(special=True, case=False),
    ],
    ids=repr,
)
def test_text_is_treated_alike_in_bulk_and_singly(step, monkeypatch):
    rng = random.Random(0)
    table = {
        "t": ["".join(rng.choices("aaabbB11   ,&-'{}éİ٣\n\t", k=rng.randint(1, 6))) for _ in range(1500)]
    }
    prep, results = pp.Recipe([step]).fit(table), []
    for few in (0, 10**9):
        monkeypatch.setattr(distinct, "FEW", few)
        results.append(pickle.loads(pickle.dumps(prep)).apply(table).rows())
    assert results[0] == results[1]


@pytest.mark.parametrize(("keep", "theirs"), [("first", "first"), ("last", "last"), ("none", False)])
def test_duplicates_agree_with_pandas(data, keep, theirs):
    table = pp.read_table(data / "amazon_alexa.tsv")
    prep, rows = pp.Recipe([pp.DropDuplicates(retain=keep)], target="rating").fit_adjust(table)
    repeated = table.to_pandas().duplicated(keep=theirs).to_numpy()
    assert repeated.any()
    assert rows["verified_reviews"].equals(table["verified_reviews"].filter(~repeated))
    assert prep.apply(table).height == table.height


def test_rows_with_different_ids_are_not_duplicates():
    table = {"id": [1, 2, 2, 2], "x": [0.0, 0.0, -0.0, None]}
    assert adjusted(pp.DropDuplicates(), table, ids=["id"]) == {"id": [1, 2, 2], "x": [0, 0, None]}
    assert adjusted(pp.DropDuplicates("id"), table, ids=["id"])["id"] == [1, 2]


def test_flights_join_agrees_with_polars(data, tmp_path):
    folder = data / "nycflights13"
    flights = pp.read_table(folder / "flights.csv.zip").select("carrier", "dest").gather_every(7)
    steps = [
        pp.Join(folder / "airlines.csv", on="carrier", unmatched="reject"),
        pp.Join(folder / "airports.csv", on={"dest": "faa"}, take=["name", "alt", "lat"], prefix="dest_"),
    ]
    pp.Recipe(steps).save(tmp_path / "recipe.toml")
    pp.Recipe.load(tmp_path / "recipe.toml").fit(flights).save(tmp_path / "flights.prep")
    airports = (
        pl.read_csv(folder / "airports.csv").select("faa", "name", "alt", "lat").rename("dest_{}".format)
    )
    wanted = flights.join(
        pl.read_csv(folder / "airlines.csv"), on="carrier", how="left", maintain_order="left"
    ).join(airports, left_on="dest", right_on="dest_faa", how="left", maintain_order="left")
    assert wanted["dest_alt"].has_nulls()
    assert pp.load(tmp_path / "flights.prep").apply(flights).rows() == wanted.rows()


def test_a_join_on_several_keys_agrees_with_polars():
    rng = np.random.default_rng(0)

    def keys(rows):
        return pl.DataFrame(
            {
                "a": pl.Series(rng.choice([*"pqrst"], rows)).replace("t", None),
                "b": rng.integers(-3, 4, rows) / 2,
                "d": pl.Series(rng.integers(0, 4, rows)).cast(pl.Date),
            }
        )

    lookup = keys(60).unique(maintain_order=True).filter(pl.col("b") != 0, pl.col("a").ne_missing("q"))
    lookup = lookup.with_columns(
        v=pl.int_range(pl.len()), when=pl.col("d").dt.offset_by("1y").cast(pl.Datetime)
    )
    table = keys(1000)
    wanted = table.join(lookup, on=["a", "b", "d"], how="left", maintain_order="left")
    found = adjusted(pp.Join(lookup, on=["a", "b", "d"]), table)
    assert (found["v"], found["when"]) == (wanted["v"].to_list(), wanted["when"].to_list())


def test_join_keys_convert_without_loss():
    big = 2**60
    assert adjusted(pp.Join({"k": [big, big + 1], "v": [1, 2]}, on="k"), {"k": [big + 1]})["v"] == [2]
    assert adjusted(pp.Join({"k": [20.0, None], "v": [1, 2]}, on="k"), {"k": ["20", "x", None]})["v"] == [
        1,
        None,
        None,
    ]
    prep = pp.Recipe([pp.Join({"id": [7, 8], "v": [1, 2]}, on="id")], ids=["id"]).fit({"id": [8], "x": [0]})
    assert prep.apply_row({"id": 7, "x": 5}).tolist() == [5, 1]


def test_join_leaves_out_what_is_redundant():
    lookup = {
        "k": ["a", "b"],
        "code": ["a", "b"],
        "v": [1, 2],
        "copy": [1, 2],
        "same": [5, 6],
        "other": [0, 0],
    }
    found = adjusted(pp.Join(lookup, on="k"), {"k": ["a", "z"], "same": [5, 9], "other": [1, 1]})
    assert list(found) == ["k", "same", "other", "v", "other_2"]


@pytest.mark.parametrize(
    ("lookup", "message"),
    [
        ({"k": ["a", "b", "b"], "v": [1, 2, 3]}, 'key "b" in 2 rows'),
        ({"k": ["A"], "v": [1]}, "no training row"),
        ({"K ": ["a"], "v": [1]}, 'Did you mean "K "'),
        ({"k": ["a"], "y": [1]}, "is the target"),
        ({"k": ["a"], "v": [np.inf]}, "infinity"),
        ({"k": ["a"], "v": [[1]]}, "nested"),
        ({"k": [], "v": []}, "no row"),
        ("no-such-file.csv", "Cannot read"),
    ],
)
def test_a_bad_lookup_table_is_refused(lookup, message):
    with pytest.raises(pp.PreplineError, match=message):
        adjusted(pp.Join(lookup, on="k"), {"k": ["a"], "y": [1]}, target="y")


def test_a_join_holds_its_own_copy_of_a_frame():
    frame = pd.DataFrame({"k": np.arange(100), "v": np.arange(100.0)})
    step, same = pp.Join(frame, on="k"), pp.Join(frame, on="k")
    frame.loc[50, "v"] = -1
    assert step == same != pp.Join(frame, on="k")
    assert adjusted(pickle.loads(pickle.dumps(step.replace(prefix="p"))), {"k": [50]})["pv"] == [50]


def test_join_reads_decimals_as_the_numbers_that_they_are():
    lookup = pl.DataFrame(
        {"k": [Decimal("20.00"), Decimal("2.50")], "code": [Decimal(2**53 + 1), Decimal(7)]}
    )
    assert adjusted(pp.Join(lookup, on="k"), {"k": ["2.5", "20"]})["code"] == ["7", str(2**53 + 1)]


@pytest.mark.parametrize("step", [pp.Rename({"x": ""}), pp.Derive({"": "x"})])
def test_an_empty_name_is_refused(step):
    with pytest.raises(pp.PreplineError, match="cannot be empty"):
        adjusted(step, {"x": [1]})
