"""What `auto` takes each column to be, checked by the values that come out."""

import datetime as dt
import json
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

import prepline as pp
from prepline.automatic.sentinels import sentinels

N = 300
rng = np.random.default_rng(0)
X, Z = rng.normal(size=(2, N))
WHOLE = rng.integers(1, 200, N).tolist()
DAYS = [dt.datetime(2019, 1, 1) + dt.timedelta(days=5 * n, minutes=97 * n) for n in WHOLE]


def cleaned(column):
    """The columns that `c` gives, before they are encoded and filled."""
    table = {"c": column, "x": np.resize(X, len(column))}
    steps = pp.auto(table, model="tree").steps
    last = [type(step) for step in steps].index(pp.DropMissingRows)
    return pp.Recipe(steps[:last]).fit_adjust(table)[1].drop("x")


def features(column, new, **options):
    table = pd.DataFrame({"c": column, "x": X})
    prep = pp.auto(table, model="tree", **options).fit(table)
    return prep.apply(pd.DataFrame({"c": new, "x": 0.0})).drop(columns="x")


@pytest.mark.parametrize(
    ("real", "codes"),
    [
        (rng.integers(600, 2000, N), [-200]),
        (rng.uniform(-10, 40, N), [-200]),
        (rng.lognormal(3, 1, N), [-9.99]),
        (rng.lognormal(3, 1, N).astype("float32"), [-9.99]),
        (rng.uniform(0, 50, N), [999.9]),
        (rng.integers(18, 90, N), [500]),
        (rng.integers(0, 80, N), [-9, -8, -7]),
        (rng.integers(1, 6, N), [-200]),
        (rng.integers(0, 80, N), [-1, 9999]),
    ],
)
def test_a_code_is_found_by_standing_apart(real, codes):
    column = np.append(real, np.repeat(codes, 20).astype(real.dtype))
    found = cleaned(column)["c"]
    assert found[N:].is_null().all() and found[:N].to_list() == real.tolist()


@pytest.mark.parametrize("seed", range(20))
def test_real_extremes_are_no_codes(seed):
    own = np.random.default_rng(seed)
    columns = [
        own.pareto(0.8, 2000).round(),
        own.standard_t(1, 2000).round(1),
        own.lognormal(5, 2, 2000).round(-2),
        own.poisson(6, 2000) - 3,
        np.minimum(own.lognormal(8, 1, 2000), 10_000),
        (own.random(2000) < 0.5) * own.uniform(600, 900, 2000),
        own.choice([5, 10, 20, 500], 2000),
    ]
    assert [sentinels(pl.Series(column)) for column in columns] == [[]] * len(columns)


@pytest.mark.parametrize(
    "code", [dt.datetime(1900, 1, 1), dt.datetime(1970, 1, 1), dt.datetime(9999, 12, 31)]
)
@pytest.mark.parametrize(
    "write",
    [lambda day: day, dt.datetime.date, lambda day: day.replace(tzinfo=dt.UTC), "{:%d/%m/%Y}".format],
    ids=["time", "date", "zoned", "text"],
)
def test_a_far_off_date_is_a_code(code, write):
    found = cleaned([write(day) for day in [*DAYS, *[code] * 8]])["c"]
    assert found.is_null().to_list() == [False] * N + [True] * 8


@pytest.mark.parametrize(
    ("write", "strays"),
    [
        ("{}.25", ["17,40"]),
        ("{},25", ["17.40", "3.5"]),
        ("{}.25", ["5 kg", "<0.5", "ca. 3", "1-2", "twelve"]),
        ("${}.25", ["€12.00"]),
        ("{}.25 kg", ["3 m", "heavy"]),
    ],
)
def test_a_few_strays_are_missing_among_numbers(write, strays):
    with pytest.warns(pp.PreplineWarning, match="taken as missing"):
        found = cleaned([*map(write.format, WHOLE), *strays])["c"].to_list()
    assert found == [n + 0.25 for n in WHOLE] + [None] * len(strays)


def test_strays_that_can_be_read_are():
    assert cleaned([*(f"{n} kg" for n in WHOLE), "500 g"])["c"].to_list() == [*WHOLE, 0.5]
    assert cleaned([*map(str, WHOLE), "007"])["c"].to_list() == [*WHOLE, 7]


def test_a_unit_or_a_plus_that_many_rows_have_is_read():
    assert cleaned([f"{n} kg" if n < 40 else str(n) for n in WHOLE])["c"].to_list() == WHOLE
    assert cleaned([f"{n * 100:,}+" for n in WHOLE])["c"].to_list() == [n * 100 for n in WHOLE]


def test_a_word_among_a_few_whole_numbers_is_a_stray():
    with pytest.warns(pp.PreplineWarning, match='"three"'):
        found = cleaned([*(str(n % 5) for n in WHOLE), "three"])["c"].to_list()
    assert found == [*(n % 5 for n in WHOLE), None]


def test_one_date_in_another_order_is_a_stray():
    with pytest.warns(pp.PreplineWarning, match="12/25/2020"):
        found = cleaned([*(f"{day:%d/%m/%Y %H:%M}" for day in DAYS), "12/25/2020 10:00"])["c"].to_list()
    assert found == [*DAYS, None]


def test_counts_with_a_plus_keep_their_rank():
    bands = ["0", "0+", "10+", "1,000+", "50,000+"]
    column = [*(bands[n % 5] for n in WHOLE[1:]), "Free"]
    assert features(column, bands)["c_ordinal"].tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("write", "factor"),
    [
        (lambda n: f"{n // 60}:{n % 60:02}:00" if n >= 60 else f"{n}:00", 60),
        (lambda n: f"{n // 60}:{n % 60:02}" + ":00" * (n % 2), 60),
        (lambda n: f"{n // 12} years, {n % 12} months" if n >= 12 else f"{n} months", 365.25 / 12),
        (lambda n: f"P{n // 7}W{n % 7}D", 1),
        (lambda n: f"PT{n}M", 60),
    ],
)
def test_lengths_of_time(write, factor):
    assert cleaned([*map(write, WHOLE)])["c"].to_list() == pytest.approx([n * factor for n in WHOLE])


def test_zone_letters_give_the_instant():
    hours = {"EST": -5, "EDT": -4, "PST": -8, "CEST": 2, "UTC": 0}
    zones = [list(hours)[n % 5] for n in WHOLE]
    texts = [
        f"{day + dt.timedelta(hours=hours[z]):%Y-%m-%d %H:%M} {z}" for day, z in zip(DAYS, zones, strict=True)
    ]
    assert cleaned(texts)["c"].to_list() == [day.replace(tzinfo=dt.UTC) for day in DAYS]
    prep = pp.Recipe([pp.ParseDate("c"), pp.Elapsed("c")]).fit({"c": texts})
    assert [prep.apply_row({"c": text})[0] for text in texts] == prep.apply_matrix(
        {"c": texts}
    ).ravel().tolist()


def test_letters_of_several_zones_give_the_local_time():
    assert cleaned([f"{day:%Y-%m-%d %H:%M:%S} IST" for day in DAYS])["c"].to_list() == DAYS


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [
        ("joined", 1945, 1999),
        ("joined", 1950, 2015),
        ("dob", 1930, 1960),
        ("due", 2020, 2060),
        ("sold", 1995, 2020),
    ],
)
def test_years_of_two_digits_get_their_century(name, first, last):
    days = [dt.datetime(first + n % (last - first + 1), 3, 15 + n % 9) for n in WHOLE]
    table = {name: [f"{day:%d-%b-%y}" for day in days], "x": X}
    step = next(step for step in pp.auto(table).steps if isinstance(step, pp.ParseDate))
    assert pp.Recipe([step]).fit_adjust(table)[1][name].to_list() == days


TAGS = [rng.choice(["red", "dark green", "blue", "old", "new"], n % 4, replace=False).tolist() for n in WHOLE]


@pytest.mark.parametrize(
    "write",
    [
        list,
        set,
        repr,
        json.dumps,
        lambda tags: str(np.array(tags)),
        lambda tags: repr(tuple(tags)),
        lambda tags: "{" + ",".join(tags) + "}",
    ]
    + [mark.join for mark in (", ", "|", "; ", " / ", "\n", " + ")],
)
def test_lists_are_seen_however_they_are_written(write):
    found = features([*map(write, TAGS)], [write(["old", "dark green"]), write(["red"])])
    assert found[["c_length", "c_old", "c_dark green", "c_red"]].to_numpy().tolist() == [
        [2, 1, 1, 0],
        [1, 0, 0, 1],
    ]


def test_an_item_with_an_apostrophe_is_one_item():
    column = [repr([tag.replace("old", "men's") for tag in tags]) for tags in TAGS]
    found = features(column, [repr(["men's", "red"]), repr(["red", "men's"])]).filter(regex="men|red")
    assert found.to_numpy().tolist() == [[1, 1], [1, 1]]


def test_empty_brackets_hold_no_items():
    assert features([*map(repr, TAGS)], ["[]"])["c_length"].tolist() == [0]


@pytest.mark.parametrize(
    "write",
    [
        tuple,
        np.array,
        repr,
        lambda v: str(np.array(v)),
        "{0[0]},{0[1]}".format,
        "POINT ({0[0]} {0[1]})".format,
    ],
)
def test_pairs_give_their_numbers(write):
    pairs = np.column_stack([40 + X, -74 + Z]).round(5).tolist()
    assert features([*map(write, pairs)], [write([41.5, -73.25])]).to_dict("list") == {
        "c_0": [41.5],
        "c_1": [-73.25],
    }


@pytest.mark.parametrize("write", [list, json.dumps])
def test_long_vectors_give_their_numbers(write):
    vectors = rng.normal(size=(N, 120)).round(4).tolist()
    np.testing.assert_allclose(features([*map(write, vectors)], [write(vectors[0])]), vectors[:1])


@pytest.mark.parametrize("write", [list, json.dumps, lambda v: ";".join(map(str, v))])
def test_lists_of_amounts_give_their_statistics(write):
    found = features(
        [write(rng.normal(size=1 + n % 4).round(3).tolist()) for n in WHOLE], [write([1.5, 4.5])]
    )
    assert found[["c_length", "c_sum", "c_mean", "c_max"]].to_numpy().tolist() == [[2, 6, 3, 4.5]]


@pytest.mark.parametrize(
    "pairs",
    [
        [("city lxi", "city lx"), ("grand vxi", "grand vx")],
        [("ireland", "iceland"), ("zambia", "gambia")],
        [("daniel", "daniela"), ("andrea", "andreas")],
        [("north forest", "north frost"), ("model 1200", "model 1020")],
    ],
)
def test_real_levels_are_not_merged(pairs):
    column = [level for common, rare in pairs for level in [common] * 100 + [rare] * 2]
    assert cleaned(column)["c"].to_list() == column


def test_mending_slips_merges_no_level_that_comes_later():
    column = ["ireland", "portugal"] * 149 + ["irleand", "portgal"]
    found = features(column, ["ireland", "irleand", "iceland"])
    assert found["c_ireland"].tolist() == [1, 1, 0]


@pytest.mark.parametrize("write", [int, "{}.5".format, "${}".format, "2020-01-{:02}".format])
def test_a_declared_category_stays_one(write):
    table = pd.DataFrame({"c": pd.Categorical([write(n % 28 + 1) for n in WHOLE]), "y": X})
    prep = pp.auto(table, "y").fit(table)
    assert f"c_{write(5)}" in prep.features and np.isfinite(prep.apply_row({"c": "K1A"})).all()


@pytest.mark.parametrize("name", ["year", "date", "week"])
def test_a_trend_is_no_leak(name):
    steps = np.arange(N)
    when = {"year": 1900 + steps // 3, "date": np.datetime64("2020-01-01") + steps, "week": steps}[name]
    table = {name: when, "people": steps + Z / 2, "copy": 2 * (steps + X), "y": steps + X}
    with pytest.warns(pp.PreplineWarning, match='LEAK: "copy" gives'):
        assert pp.auto(table, "y").fit(table).inputs == [name, "people"]


def test_a_year_that_is_declared_a_category_is_no_leak():
    table = pd.DataFrame({"year": pd.Categorical(1960 + np.arange(N) // 5), "x": Z, "y": np.arange(N) + X})
    assert "year" in pp.auto(table, "y").fit(table).inputs


def test_a_year_that_defines_the_target_is_a_leak():
    table = {"built": 2020 - np.array(WHOLE) % 50, "x": X, "y": np.array(WHOLE) % 50}
    with pytest.warns(pp.PreplineWarning, match='LEAK: "built"'):
        assert pp.auto(table, "y").fit(table).inputs == ["x"]


@pytest.mark.parametrize("portable", [False, True])
@pytest.mark.parametrize("model", ["linear", "tree"])
def test_every_column_that_goes_is_named_with_a_reason(model, portable):
    table = {
        "row": np.arange(N),
        "same": np.ones(N),
        "key": [f"k{n}" for n in range(N)],
        "name": [f"Aa{n} Bb{n}" for n in range(N)],
        "tags": TAGS,
        "x": X,
        "y": X + np.arange(N) / 100,
    }
    with warnings.catch_warnings(record=True, action="always") as seen:
        prep = pp.auto(table, "y", model=model, portable=portable).fit(table)
    assert any('the target follows them: "row"' in str(each.message) for each in seen)
    notes = " ".join(prep.describe().notes)
    gone = set(table) - {"y", *prep.inputs}
    assert gone >= {"row", "same", "key"} and all(f'"{name}"' in notes for name in gone)
