import datetime as dt
import math
import pickle
import random
import re
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest

import prepline as pp
from prepline.runtime.batch import distinct
from prepline.steps.cleaning.date_formats import survey_dates
from prepline.steps.cleaning.number_formats import survey_numbers

REJECTED = "rejected"


def read(step, train, new=None):
    """What a step fitted on some values makes of each new one."""
    prep = pp.Recipe([step]).fit({"t": train})
    new = train if new is None else new
    kept, rejected = prep.screen({"t": new})
    values, gone = iter(kept["t"]), set(rejected["row"])
    return [REJECTED if row in gone else next(values) for row in range(len(new))]


@pytest.mark.parametrize(
    ("texts", "wanted"),
    [
        (
            ["$1,200.50", "($35)", "-$2", "$-3", "$ 4", "5-", "$1.1k", "$2m"],
            [1200.5, -35, -2, -3, 4, -5, 1100, 2e6],
        ),
        (["1.234,5 €", "€7", "−0,25 EUR", "1\u202f000 €", "1.000"], [1234.5, 7, -0.25, 1000, 1000]),
        (["CHF 1'234.50", "12 CHF"], [1234.5, 12]),
        (["Rs.500", "Rs. 12,34,567"], [500, 1234567]),
        (["12.3%", "-5 %", "0.5", "N/A", " "], [0.123, -0.05, 0.5, None, None]),
        (["70 kg", "81.5kg", "64 KG"], [70, 81.5, 64]),
        (["1 month", "36 months", "60 Months"], [1, 36, 60]),
        (["1.5k", "2M", "3 billion", "7", "1e3"], [1500, 2e6, 3e9, 7, 1000]),
        (["300 K", "280K"], [300, 280]),
        (["90 min", "45 mins"], [90, 45]),
        (["1h 2m", "45 min", "1:02:03", "PT1M30S", "2 days, 0:00:01"], [3720, 2700, 3723, 90, 172801]),
        (["12:30 am", "2 PM", "14:30"], [1800, 50400, 52200]),
        (["1,234", "0,567"], [1.234, 0.567]),
        (["1,234", "1,234,567"], [1234, 1234567]),
    ],
)
def test_numbers_as_people_write_them(texts, wanted):
    assert read(pp.ParseNumber(), texts) == wanted


@pytest.mark.parametrize(
    ("texts", "mend"),
    [
        (["1,234", "56"], 'decimal=","'),
        (["1.234", "NA"], 'decimal=","'),
        (["1,5", "2.5"], 'decimal=","'),
        (["5 kg", "500 g"], "ConvertUnits"),
        (["$5", "€5"], "ConvertUnits"),
        (["1:30"], 'clock="m:s"'),
        (["oak", "elm"], "Leave it out"),
    ],
)
def test_numbers_are_not_guessed(texts, mend):
    with pytest.raises(pp.PreplineError, match=f'ParseNumber \\(step 1\\): column "t".*{mend}'):
        read(pp.ParseNumber("t"), texts)


def test_options_settle_a_doubt():
    assert read(pp.ParseNumber("t", decimal=","), ["1.234", "NA"]) == [1234, None]
    assert read(pp.ParseNumber(clock="h:m", unit="min"), ["1:30", "2 h"]) == [90, 120]
    assert read(pp.ParseNumber(clock="m:s"), ["1:30"]) == [90]
    assert read(pp.ParseNumber(unreadable="missing"), ["$5", "free"], ["free", "5 kg"]) == [None] * 2


def test_the_mark_and_the_unit_are_frozen():
    new = ["1.234", "1.5", "$5", "5 kg", "cheap", "9007199254740993", "1e999"]
    assert read(pp.ParseNumber(), ["2,5 €"], new) == [1234, *[REJECTED] * 6]
    assert read(pp.ParseNumber(), ["5 kg"], ["1,234 kg", "1,5 kg"]) == [REJECTED, 1.5]
    assert read(pp.ParseNumber(), ["5%"], ["45", 0.45]) == [REJECTED, 0.45]


def test_a_real_number_is_never_read_as_text():
    assert read(pp.ParseNumber(), ["1.000,5"], [1.234, "1.234", 7, np.float32(0.5)]) == [1.234, 1234, 7, 0.5]
    assert read(pp.ParseNumber(), ["1.000,5"], pl.Series([1.234])) == [1.234]
    assert read(pp.ParseNumber(), [1.5, "1.000,5"]) == [1.5, 1000.5]
    assert read(pp.ParseNumber("t", decimal=","), [1.234]) == [1.234]
    lengths = [dt.timedelta(hours=26.5), pd.Timedelta(minutes=-1), dt.timedelta(seconds=-1.5)]
    assert read(pp.ParseNumber(), ["1h 5m"], lengths) == [95400, -60, -1.5]


def test_an_unreadable_training_row_is_dropped_aloud_unless_its_column_is():
    table = {"t": ["5", "6", "2 dozen"], "x": [1, 2, 3]}
    with pytest.warns(pp.PreplineWarning, match='1 row in which "t" has a unit'):
        assert pp.Recipe([pp.ParseNumber()]).fit_adjust(table)[1].height == 2
    assert pp.Recipe([pp.ParseNumber(), pp.Drop("t")]).fit(table).inputs == ["x"]


def test_one_text_among_many_is_evidence():
    whole = [f"{n} kg" for n in range(5000)]
    assert read(pp.ParseNumber(), [*whole, "1,234 kg", "1,5 kg"])[-2:] == [1.234, 1.5]
    with pytest.raises(pp.PreplineError, match="mixes the units"):
        read(pp.ParseNumber(), [*whole, "5 lb"])
    early = [
        f"{day:02}/{month:02}/{year}"
        for day in range(1, 13)
        for month in range(1, 13)
        for year in range(1990, 2020)
    ]
    assert read(pp.ParseDate(), [*early, "13/01/2020"], ["01/02/2020"]) == [dt.datetime(2020, 2, 1)]
    zoned = [f"2024-01-01T00:00:00.{n:06}Z" for n in range(5000)]
    with pytest.raises(pp.PreplineError, match="some have none"):
        read(pp.ParseDate(), [*zoned, "2024-01-01T00:00:00"])


@pytest.mark.parametrize(
    "format",
    [
        *(
            "%m/%d/%Y",
            "%d/%m/%Y %H:%M",
            "%d.%m.%Y",
            "%Y/%m/%d %H:%M:%S.%f",
            "%d-%b-%y",
            "%B %d, %Y",
            "%d%b%Y",
        ),
        *("%Y%m%d", "%m/%d/%y %I:%M %p", "%a, %d %b %Y %H:%M:%S", "%a %b %d %H:%M:%S %Y", "%b %Y", "%Y-%m"),
    ],
)
def test_learned_formats_agree_with_strptime(format):
    texts = [
        (dt.datetime(1975, 1, 1) + dt.timedelta(hours=271.2345 * k)).strftime(format) for k in range(1500)
    ]
    assert read(pp.ParseDate(), texts) == [dt.datetime.strptime(text, format) for text in texts]


@pytest.mark.parametrize(
    ("texts", "mend"),
    [
        (["01/02/2003", "04/05/2006"], 'no value proves.*format="%d/%m/%Y" or format="%m/%d/%Y"'),
        (["13/02/2003", "02/13/2003"], "differ in order"),
        (["22/09/16"], 'format="%y/%m/%d"'),
        (["2024-01-01 10:00", "2024-01-01 10:00Z"], "zone="),
        ([1700000000], 'format="unix"'),
    ],
)
def test_dates_are_not_guessed(texts, mend):
    with pytest.raises(pp.PreplineError, match=mend):
        read(pp.ParseDate("t"), texts)


def test_the_date_format_is_frozen_and_iso_is_accepted():
    new = [
        "01/02/2020",
        "2020-01-02",
        dt.date(2020, 1, 2),
        pd.Timestamp("2020-01-02"),
        "22/09/1986",
        "02/30/2020",
    ]
    wanted = [*[dt.datetime(2020, 1, 2)] * 4, *[REJECTED] * 3]
    assert read(pp.ParseDate(), ["09/22/1986"], [*new, "2020-01-02T00:00Z"]) == wanted


def test_declared_and_counted_dates():
    day = dt.datetime(2024, 2, 29)
    assert read(pp.ParseDate(format="%Y day %j"), ["2024 day 060"], ["2024 day 060", "2023 day 366"]) == [
        day,
        REJECTED,
    ]
    assert read(pp.ParseDate(format="%d/%m/%y", earliest_year=1925), ["01/02/55"]) == [
        dt.datetime(1955, 2, 1)
    ]
    assert read(pp.ParseDate("t"), [20240229], [20240229.0, "2024-02-29"]) == [day, day]
    assert read(pp.ParseDate("t", format="excel"), [45351.0], [45351 + 1 / 3, 3]) == [
        day.replace(hour=8),
        REJECTED,
    ]
    assert read(pp.ParseDate("t", format="unix"), [1709164800], [1709164800, 1709164800000]) == [
        day.replace(tzinfo=dt.UTC),
        REJECTED,
    ]


@pytest.mark.parametrize(
    "options", [{"format": "%Q"}, {"format": "%d/%m"}, {"format": "%Y %I"}, {"zone": "../x"}]
)
def test_bad_date_options_are_refused_at_once(options):
    with pytest.raises(pp.PreplineError, match="ParseDate: "):
        pp.ParseDate(**options)


def test_a_column_of_dates_stays_or_takes_the_zone():
    noon, tokyo = dt.datetime(2024, 1, 1, 12), ZoneInfo("Asia/Tokyo")
    assert read(pp.ParseDate("t"), [noon]) == [noon]
    assert read(pp.ParseDate("t", zone="Asia/Tokyo"), [noon]) == [noon.replace(tzinfo=tokyo)]
    assert read(pp.ParseDate("t", zone="Asia/Tokyo"), [noon.replace(tzinfo=dt.UTC)])[0].hour == 21


def test_date_mixed_iso(edge_case):
    found = read(pp.ParseDate(), edge_case("date-mixed-iso")[0]["d"])
    assert [(each.day, each.hour) for each in found] == [(9, 0), (10, 14), (11, 0)]


def test_date_guess(edge_case):
    found = read(pp.ParseDate(), edge_case("date-guess")[0]["d"])
    assert found == [dt.datetime(2020, 6, 3, 20, 20, 7), dt.datetime(2020, 6, 4, 9, 15)]


def test_tz_offsets(edge_case):
    texts = edge_case("tz-offsets")[0]["d"]
    utc, berlin = read(pp.ParseDate(), texts), read(pp.ParseDate(zone="Europe/Berlin"), texts)
    assert [each.timestamp() for each in berlin] == [dt.datetime.fromisoformat(t).timestamp() for t in texts]
    assert utc == berlin
    assert [each.hour for each in [*utc, *berlin]] == [11, 10, 12, 12]


def test_tz_serve(edge_case):
    train, new = (table["d"] for table in edge_case("tz-serve"))
    assert [each.hour for each in read(pp.ParseDate(), train, [*train, *new])] == [9, 18, 9]


def test_employee_salaries(data):
    path, money = data / "Employee_Salaries_2016.csv", ["2016 Gross Pay Received", "2016 Overtime Pay"]
    target, hired = "Current Annual Salary", "Date First Hired"
    recipe = pp.Recipe(
        [pp.ParseNumber(money), pp.ParseDate(hired)], target=target, target_steps=[pp.ParseNumber()]
    )
    adjusted, oracle = recipe.fit_adjust(pp.read_table(path))[1], pd.read_csv(path)
    for name in [*money, target]:
        np.testing.assert_array_equal(adjusted[name], oracle[name].str.replace("$", "").astype(float))
    assert adjusted[hired].to_list() == pd.to_datetime(oracle[hired], format="%m/%d/%Y").tolist()


def test_alexa_dates(data):
    texts = pp.read_table(data / "amazon_alexa.tsv")["date"]
    assert read(pp.ParseDate(), texts) == [dt.datetime.strptime(text, "%d-%b-%y") for text in texts]


@pytest.mark.parametrize(
    ("texts", "sort"),
    [
        *((["1", "2k"], "plain"), (["$1", "2"], "money"), (["1%"], "percent"), (["5 m"], "unit")),
        *((["1h", "5m"], "duration"), (["14:30"], "clock"), (["1", "2", "3 approx"], "plain")),
    ],
)
def test_a_survey_names_the_sort(texts, sort):
    assert survey_numbers([*texts, None, "NA"])[:1] == (1.0,)
    assert survey_numbers(texts).sort == sort


def test_a_survey_of_dates_counts_the_unproved_too():
    found = survey_dates({"01/02/2003": 3, "soon": 1, "12345678": 1, "NA": 9})
    assert (found.share, found.formats) == (0.6, ())
    assert "no value proves" in found.doubt


PIECES = [
    *"0123456789" * 3,
    *".,'-+:/()% \t$€eETZ\u00a0\u0663\u017f\0",
    "kg",
    "k",
    "m2",
    "pm",
    "Jul",
    "h",
    "000",
]
SEEDS = {
    pp.ParseNumber: [
        "$1,234.50",
        "1.234,5 €",
        "-12.5%",
        "(7)",
        "1h 30m",
        "0,123",
        "12 kg",
        "1e5",
        "1:02:03",
        "3k",
    ],
    pp.ParseDate: [
        *("09/22/1986", "31.12.2020 23:59", "29-Feb-20", "2024-03-31T02:30:00.25+02:00", "2020-02-29"),
        *("Jul 4, 1999 11:05 PM", "19991231"),
    ],
}


def mutated(rng, seed):
    """A text with other digits, and sometimes with other pieces too."""
    parts = [rng.choice("0123456789") if c.isdigit() and rng.random() < 0.3 else c for c in seed]
    for _ in range(rng.choice([0, 0, 1, 2, 4])):
        at = rng.randrange(len(parts) + 1)
        parts[at : at + rng.randrange(2)] = rng.choices(PIECES, k=rng.randrange(2))
    return "".join(parts)


@pytest.mark.parametrize(("step", "seed"), [(step, seed) for step in SEEDS for seed in SEEDS[step]])
def test_mutated_text_is_read_alike_in_bulk_and_singly(step, seed, monkeypatch):
    rng = random.Random(seed)
    table = {"t": [mutated(rng, rng.choice([seed] * 9 + SEEDS[step])) for _ in range(2500)]}
    prep, results = pp.Recipe([step()]).fit({"t": [seed]}), []
    for few in (0, 10**9):
        monkeypatch.setattr(distinct, "FEW", few)
        kept, rejected = pickle.loads(pickle.dumps(prep)).screen(table)
        results.append((kept["t"].to_physical().to_list(), rejected.rows()))
    assert results[0] == results[1]
    assert min(map(len, results[0])) > 50
    assert all(value is None or math.isfinite(value) for value in results[0][0])


@pytest.mark.filterwarnings("ignore::prepline.PreplineWarning")
@pytest.mark.parametrize("step", SEEDS)
def test_mutated_training_text_gives_a_fit_or_a_clear_error(step):
    rng, outcomes = random.Random(0), set()
    for _ in range(250):
        texts = [mutated(rng, rng.choice(SEEDS[step])) for _ in range(rng.randint(1, 4))]
        try:
            outcomes.add(pp.Recipe([step("t")]).fit_adjust({"t": texts})[1].height > 0)
        except pp.PreplineError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_formatted_numbers_read_back_exactly():
    rng = np.random.default_rng(0)
    values = (rng.choice([-1, 1], 4000) * 10 ** rng.uniform(-3, 14, 4000)).tolist()
    texts = [f"${value:,.{at % 5}f}" for at, value in enumerate(values)]
    wanted = [float(re.sub("[$,]", "", text)) for text in texts]
    assert read(pp.ParseNumber(), texts) == wanted
    assert read(pp.ParseNumber(), [text.translate({44: 46, 46: 44}) for text in texts]) == wanted


@pytest.mark.parametrize("step", SEEDS)
def test_repetitive_text_is_rejected_without_backtracking(step):
    units = ["1,", "1 ", " ", "$", "a", "1h", "1:", "1,11", "(", "1 a", "m2"]
    texts = ["1" + (unit * size)[:size] + "!" for unit in units for size in (97, 200_000)]
    assert set(read(step(), SEEDS[step][:1], texts)) == {REJECTED}
