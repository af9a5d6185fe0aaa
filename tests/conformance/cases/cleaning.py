import datetime as dt

import prepline as pp
from tests.conformance.case import DATES, FLAGS, LEVELS, NUMBERS, WHOLE, Case

MONEY = ["$1,200.50", "$80", "($35.10)", "-$2", "$1.5k", "$1,000,000", "12", " N/A ", None]
ODD_NUMBERS = ["€5", "1,5", "1,234", "0,123", "1e400", "9007199254740993", "5%", "1:30", 1.234, 45, "1 h 2"]
US_DATES = ["09/22/1986", "1/2/2003", "12/31/1999 11:59 PM", "2020-02-29", "NA", None]
ODD_DATES = [
    *("02/30/2020", "22/09/1986", "2021-03-28T02:30:00", "2021-10-31 02:30", "2020-01-01T00:00:00.5-03:30"),
    *("0000-01-01", "2020-01-01 24:00", "20200101T101010", dt.date(2024, 2, 29), dt.datetime(2001, 2, 3, 4)),
]
REGIONS = [*["Midwest"] * 8, *["South"] * 4, " MID-WEST", "Midwst", "Süd", "New  England", "A+", None]
CABINS = ["C85", "E 46", "B57 B59", "é9", "none", None]
TREES = {"tree": ["oak", "elm", "Ünï", None], "height": [30, None, 2.5, 1], "family": ["beech", "", "x", "y"]}
PAIRS = {"c": ["oak", "oak", "elm"], "w": [0, 1, 1], "rate": [0.5, 1.5, 2.5], "sold": [True, None, False]}


def numbers(pool, **options):
    return Case([pp.ParseNumber("t", **options)], {"t": pool}, novel={"t": ODD_NUMBERS})


def dates(pool, **options):
    return Case([pp.ParseDate("t", **options)], {"t": pool}, novel={"t": ODD_DATES})


def names(**options):
    novel = {"r": ["midwestt", "SOUTH ", "sud", "İ", "a\tb", "it's"]}
    return Case([pp.CleanCategories(**options), pp.Ordinal()], {"r": REGIONS}, novel=novel)


CASES = [
    Case(
        [pp.Derive(age="max(d, '2023-06-01') - '2023-01-01'", held="clip(x, -1e999, 9)"), pp.Drop("d")],
        {"x": [1.5, 20.0, None], "d": ["2023-02-01", "2024-02-29", None]},
    ),
    numbers(MONEY),
    numbers(["1.234,5 €", "7 €", "-0,25 €", "1 000 €", None]),
    numbers(["12%", "7.5 %", "-3%", "0.25", None], unreadable="missing"),
    numbers(["70 kg", "81.5kg", "64 KG", "5 lb", None], unit="kg", decimal="."),
    numbers(["1h 30m", "45 min", "2:15", "1:02:03", "PT5M", None], clock="m:s"),
    numbers(["5", "1.5k", "2M", None]),
    numbers(NUMBERS),
    dates(US_DATES),
    dates(["31-Jul-18", "1-May-99", "March 3rd, 2021", None], unreadable="missing", earliest_year=1930),
    dates(["2024-03-30T12:00:00+01:00", "2024-03-31T12:00:00+02:00", None]),
    dates(["01.02.2024 10:00", "03.04.2024", None], format="%d.%m.%Y", zone="Europe/Berlin"),
    dates([20240131, 19991231, None]),
    dates([1_700_000_000, 0, -86_400, None], format="unix"),
    dates([45_000.25, 36_526.0, None], format="excel"),
    dates(DATES, zone="Asia/Tokyo"),
    Case([pp.Cast("w", to="category"), pp.OneHot()]),
    Case(
        [pp.Cast("x", to="integer", unreadable="missing"), pp.Cast("w", to="boolean", unreadable="missing")]
    ),
    Case([pp.Cast(["t", "f"], to="number")], {"t": ["1", "2.5", "007", None], "f": FLAGS}),
    Case([pp.Cast(to="number")], {"t": ["1", "2.5", "many", None]}, novel={"t": ODD_NUMBERS}),
    Case([pp.Cast(to="boolean")], {"t": ["Yes", "N", "TRUE", "0", "NA", None]}),
    Case([pp.Cast("c", to="boolean", true=["oak", "elm"], false="ash")], {"c": LEVELS, "w": WHOLE}),
    names(),
    names(case=False, accents=False, special=True, mapping={"Midwst": "Midwest", "Süd": None}),
    names(fuzzy=True),
    names(fuzzy=True, levels=["Midwest", "South"], unmatched="reject"),
    names(levels=["Midwest", "South"], unmatched="missing"),
    Case(
        [pp.ConvertUnits("t", to="kg")],
        {"t": ["2 t", "500 g", "1.5lb", "3 cows", None]},
        novel={"t": ["4 oz"]},
    ),
    Case(
        [pp.ConvertUnits("x", to="°C", unit_column="u", source="K", factors={"Ré": [1.25, 0]})],
        {"x": NUMBERS, "u": ["°F", "C", "Ré", "kg", None]},
    ),
    Case([pp.ConvertUnits("x", to="mm", source="km")]),
    Case([pp.Check("x / w < 9 or c == 'oak'"), pp.OneHot()]),
    Case([pp.Fill("x", 0, when="c == 'oak'"), pp.Fill("c", "none"), pp.Ordinal()]),
    Case([pp.Fill("x", formula="10 / w", when="c != 'elm'", overwrite=True), pp.Drop("c")]),
    Case([pp.Extract(pattern=r"(?P<deck>\w) ?(\d+)"), pp.Ordinal()], {"t": CABINS}),
    Case([pp.Extract(pattern=r"(?i)[a-c]+", unreadable="missing")], {"t": CABINS}),
    Case([pp.Extract(split=" ")], {"t": CABINS}, novel={"t": ["a b c", " a  b "]}),
    Case([pp.DropDuplicates(["w", "c"]), pp.Standardize(), pp.OneHot()], target="churn"),
    Case([pp.Join(TREES, on={"c": "tree"}), pp.OneHot()]),
    Case([pp.Join(PAIRS, on=["c", "w"], prefix="pair_"), pp.Drop("c")]),
    Case([pp.Join({"w": [0, 1, 5], "v": [7, 8, 9]}, on="w", unmatched="reject"), pp.Drop("c")]),
]
