import datetime as dt
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression

import prepline as pp
from prepline.algorithms.history import one_row
from prepline.algorithms.history.ordering import by_key_and_time
from prepline.algorithms.native import kernel
from tests.history_oracle import LOGS, assert_close, expected, fitted, generated


def by_row(prep, rows):
    return np.array([prep.apply_row(row) for row in rows.to_dicts()])


@pytest.mark.parametrize("kind", LOGS)
def test_batch_and_row_equal_the_oracle(kind, tmp_path):
    log, rows, events = generated(kind)
    prep = fitted(events, rows)
    wanted = expected(kind, log, rows, prep.features)
    assert_close(prep.apply_matrix(rows), wanted)
    assert_close(by_row(prep, rows), wanted)
    prep.save(tmp_path / "a.prep")
    log.write_csv(tmp_path / "orders.csv")
    for table in (log.to_pandas(), tmp_path / "orders.csv"):
        assert_close(pp.load(tmp_path / "a.prep").bind({"orders": table}).apply_matrix(rows), wanted)


def test_compiled_loops_and_trees_give_the_same_values(monkeypatch):
    _, rows, events = generated("delayed", seed=1)
    prep = fitted(events, rows)
    plain = prep.apply_matrix(rows)
    for name in ("LONG", "LOAD_AFTER", "COMPILE_AFTER"):
        monkeypatch.setattr(kernel, name, 0)
    monkeypatch.setattr(one_row, "_SHORT", 0)
    np.testing.assert_array_equal(prep.apply_matrix(rows), plain)
    assert_close(by_row(prep, rows), plain)


@pytest.mark.parametrize("seed", range(3))
def test_appending_equals_binding_the_whole(seed):
    log, rows, events = generated("delayed", seed)
    whole = fitted(events.replace(stale="never"), rows)
    first = live = whole.bind({"orders": log[:250]})
    before = first.apply_matrix(rows)
    for start, stop in [(250, 340), (340, 340), (340, 380), (380, 385), (385, 399), (399, 400)]:
        live = live.append({"orders": log[start:stop]})
    wanted = whole.apply_matrix(rows)
    assert_close(live.apply_matrix(rows), wanted)
    assert_close(live.apply_matrix(rows[:1]), wanted[:1])
    assert_close(by_row(live, rows), wanted)
    assert_close(pickle.loads(pickle.dumps(live)).apply_matrix(rows), wanted)
    np.testing.assert_array_equal(first.apply_matrix(rows), before)


def test_later_events_and_other_keys_change_no_bit():
    log, rows, events = generated("wall clock", seed=2, rows=12)
    prep = fitted(events.replace(stale="never"), rows)
    wanted = prep.apply_matrix(rows)
    for at, row in enumerate(rows.to_dicts()):
        seen = (pl.col("at") < row["at"]) & (pl.col("who") == row["who"])
        changed = log.remove(seen).with_columns(amount=1e200, kind=pl.lit("new"))
        same_time = changed[:1].with_columns(**{name: pl.lit(v, log.schema[name]) for name, v in row.items()})
        other = prep.bind({"orders": pl.concat([changed, same_time, log.filter(seen), changed[:37]])})
        np.testing.assert_array_equal(other.apply_matrix(rows[at : at + 1])[0], wanted[at])
        np.testing.assert_array_equal(other.apply_row(row), prep.apply_row(row))


def test_a_huge_old_value_spoils_no_recent_one():
    log = {"t": np.arange(2000.0), "x": [1e150, *[1e9 + 0.25, 1e9 + 0.75] * 999, 1e9 + 0.25]}
    recipe = pp.Recipe([pp.Window("x", over=[4, 1000], stats=["sum", "std"]), pp.Drop("t")], time="t")
    prep = recipe.fit({"t": [2000]}, events={"log": pp.Events(log, time="t")})
    wanted = [4e9 + 2, 0.25 * (4 / 3) ** 0.5, 1e12 + 500, 0.25 * (1000 / 999) ** 0.5]
    np.testing.assert_allclose(
        [prep.apply_matrix({"t": [2000]})[0], prep.apply_row({"t": 2000})], [wanted] * 2, 1e-14
    )


def test_a_sum_that_overflows_rejects_its_row():
    log = {"t": range(6), "x": [1e308, 1e308, 1e308, -1e308, -1e308, -1e308]}
    recipe = pp.Recipe([pp.Window("x", stats="sum")], time="t")
    prep = recipe.fit({"t": [1]}, events={"log": pp.Events(log, time="t")})
    assert prep.screen({"t": [1, 2, 6]})[1]["row"].to_list() == [1, 2]


def test_sorting_is_stable_where_times_share_their_leading_bits():
    rng = np.random.default_rng(0)
    keys, times = rng.integers(5, size=3000), np.append(rng.integers(50, size=2999) * 1e-9, 1e300)
    np.testing.assert_array_equal(by_key_and_time(keys, times), np.lexsort((times, keys)))


def test_threads_append_and_apply_at_once():
    log, rows, events = generated("wall clock")
    prep = fitted(events.replace(stale="never"), rows)
    base = prep.bind({"orders": log[:300]})

    def serve(number):
        new = log[300:].with_columns(who=pl.col("who") + 10 * number)
        own = rows[:15].with_columns(who=pl.col("who") + 10 * number)
        live = base.append({"orders": new})
        assert_close(by_row(live, own), prep.bind({"orders": pl.concat([log[:300], new])}).apply_matrix(own))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(serve, range(8)))


ORDERS = pl.DataFrame(
    {
        "who": ["a", "a", "b"],
        "day": [dt.date(2024, 1, 1), dt.date(2024, 1, 4), dt.date(2024, 1, 5)],
        "item": ["tea", "jam", "tea"],
        "count": [2, 1, 0],
    }
)
ROWS = pl.DataFrame({"who": ["a", "b"], "day": [dt.date(2024, 1, 6)] * 2})


def small(step=None, table=ORDERS, rows=ROWS, **given):
    recipe = pp.Recipe([step or pp.Window("count", stats="sum"), pp.Drop("day")], ids="who", time="day")
    return recipe.fit(rows, events={"orders": pp.Events(table, **{"by": "who", "time": "day", **given})})


def test_unbound_history_is_an_error(tmp_path):
    small().save(tmp_path / "a.prep")
    loaded = pp.load(tmp_path / "a.prep")
    assert loaded.events == ["orders"]
    for use in (
        lambda: loaded.apply(ROWS),
        lambda: loaded.apply_row(ROWS.row(0, named=True)),
        lambda: loaded.append({"orders": ORDERS}),
    ):
        with pytest.raises(pp.PreplineError, match='needs the events "orders"'):
            use()
    with pytest.raises(pp.PreplineError, match='Did you mean "orders"'):
        loaded.bind({"order": ORDERS})
    with pytest.raises(pp.PreplineError, match='The events "orders": Column "count" is absent'):
        loaded.bind({"orders": ORDERS.drop("count")})
    assert loaded.bind({"orders": ORDERS.drop("item")}).apply_matrix(ROWS).tolist() == [[3], [0]]


def test_stale_or_empty_history_rejects_the_row():
    prep = small()  # The longest silence is three days.
    assert prep.apply_row({"who": "a", "day": "2024-01-08T23:00"}).tolist() == [3]
    for own, day in [(prep, "2024-01-09"), (prep.bind({"orders": ORDERS.clear()}), "2024-01-06")]:
        with pytest.raises(pp.Rejected, match='3 days past the last of the events "orders"'):
            own.apply_row({"who": "a", "day": day})
        assert "stale" in own.screen({"who": ["a"], "day": [day]})[1]["reason"][0]
    fresh = prep.append({"orders": [{"who": "b", "day": "2024-01-08", "count": 1}]})
    assert fresh.apply_row({"who": "a", "day": "2024-01-09"}).tolist() == [3]
    with pytest.raises(pp.Rejected, match="is missing"):
        prep.apply_row({"who": "a", "day": None})
    assert prep.apply_row({"who": None, "day": "2024-01-06"}).tolist() == [0]


def test_events_without_a_key_or_time_are_counted():
    holed = pl.concat(
        [ORDERS.with_columns(who=None), ORDERS, ORDERS[:1].with_columns(day=None)], how="vertical_relaxed"
    )
    recipe = pp.Recipe([pp.Window(), pp.Lag("count"), pp.Drop("day")], ids="who", time="day")
    with pytest.warns(pp.PreplineWarning, match="4 events with no key or no time"):
        prep = recipe.fit(ROWS, events={"orders": pp.Events(holed, by="who", time="day")})
    with pytest.warns(pp.PreplineWarning, match="4 events with no key or no time"):
        assert (
            prep.apply_matrix(ROWS).tolist()
            == prep.bind({"orders": holed}).apply_matrix(ROWS).tolist()
            == [[2, 1], [1, 0]]
        )


def test_columns_come_through_formulas_and_lookups(tmp_path):
    steps = [pp.Join({"item": ["tea", "jam"], "price": [3, 5]}, on="item"), pp.Derive(spent="price * count")]
    events = {"orders": pp.Events(by={"customer": "who"}, time="day", steps=steps)}
    recipe = pp.Recipe(
        [pp.Window("spent", stats="sum"), pp.Drop("day")], ids="customer", time="day", events=events
    )
    recipe.save(tmp_path / "recipe.toml")
    assert pp.Recipe.load(tmp_path / "recipe.toml") == recipe
    recipe.fit(ROWS.rename({"who": "customer"}), events={"orders": ORDERS}).save(tmp_path / "a.prep")
    live = pp.load(tmp_path / "a.prep").bind({"orders": ORDERS})
    assert live.apply_row({"customer": "a", "day": "2024-01-06"}).tolist() == [11]


def test_keys_and_times_are_read_as_they_came():
    steps = [pp.CountEncode("who"), pp.Standardize("t"), pp.Window(), pp.Keep("log_count_all")]
    table = {"who": [7.0, 7.0, 8.0], "t": [1, 2, 3]}
    events = {"log": pp.Events({"who": ["7", "8"], "t": [1, 2]}, by="who", time="t")}
    assert pp.Recipe(steps, time="t").fit(table, events=events).apply_matrix(table).tolist() == [
        [0],
        [1],
        [1],
    ]


def test_keys_that_match_nothing_are_reported():
    with pytest.warns(pp.PreplineWarning, match='No training row.s "who" is a key'):
        small(rows=ROWS.with_columns(who=pl.lit("A")))
    with pytest.warns(pp.PreplineWarning, match='is no key of the events "orders"'):
        small(rows=pl.concat([ROWS] * 100)).apply(pl.concat([ROWS] * 100).with_columns(who=pl.lit("A")))
    with pytest.raises(pp.PreplineError, match='changes their key "who"'):
        small(steps=[pp.Derive(who="who + '!'")])


def test_the_other_uses_of_a_preprocessor():
    _, rows, events = generated("delayed", rows=200)
    recipe = pp.Recipe(
        [pp.Window("amount", over="9d"), pp.Drop(["who", "shop", "at"]), pp.Standardize()], time="at"
    )
    prep = recipe.fit(rows, events={"orders": events})
    again = recipe.fit(rows[:100], events={"orders": events}, like=prep)
    assert again.features == prep.features and pp.diff(prep, again)
    assert set(prep.schema()["required"]) == {"who", "shop", "at"}
    assert not prep.drift(rows).drifted
    assert "stale" in str(prep.describe())
    assert prep.apply(rows, until=1).equals(
        recipe.replace(steps=recipe.steps[:1]).fit(rows, events={"orders": events}).apply(rows)
    )
    assert prep.apply(rows.lazy()).collect().equals(prep.apply(rows))


def test_a_loaded_scorer_is_bound_whole(tmp_path):
    log, rows, events = generated("delayed", rows=200)
    recipe = pp.Recipe(
        [pp.Window("amount", stats="sum"), pp.Drop(["who", "shop", "at"])], time="at", target="y"
    )
    prep, adjusted = recipe.fit_adjust(rows, rows["who"] * 1.5, events={"orders": events})
    model = LinearRegression().fit(prep.apply_matrix(rows), adjusted["y"])
    prep.with_model(model, rows=rows).save(tmp_path / "a.prep")
    live = pp.load(tmp_path / "a.prep").bind({"orders": log})
    assert_close(live.predict(rows), model.predict(prep.apply_matrix(rows)))
    assert not live.drift(rows).drifted


def test_a_table_is_its_own_history_after_a_delay():
    sales = {"week": [1, 2, 3, 4], "sold": [5, 7, 6, 9]}
    recipe = pp.Recipe([pp.Lag("sold", n=[1, "3"])], target="sold", time="week")
    with pytest.raises(pp.PreplineError, match=r'hold the target "sold".*delay='):
        recipe.fit(sales, events={"past": pp.Events(sales, time="week")})
    adjusted = recipe.fit_adjust(sales, events={"past": pp.Events(sales, time="week", delay=1)})[1]
    assert adjusted["past_sold_lag_1"].to_list() == [None, None, 5, 7]
    assert adjusted["past_sold_lag_3"].to_list() == [None, None, None, 5]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: small(pp.Window("cuont")), 'no column "cuont". Did you mean "count"'),
        (lambda: small(by={"who": "whom"}), 'no column "whom"'),
        (lambda: small(pp.Window(of="order")), 'no events "order". Did you mean'),
        (lambda: small(pp.Window(over=7)), "over needs a unit"),
        (lambda: small(pp.Window("item", stats="sum")), 'column "item" holds text'),
        (lambda: small(pp.Window(where="count")), "must be a condition"),
        (lambda: small(pp.Window("1 / count")), r"in row 2; 1 such event"),
        (lambda: small(table=ORDERS.with_columns(day=1)), "one is a date and the other a number"),
        (
            lambda: small(table=ORDERS.with_columns(day=dt.datetime(2024, 1, 1, 9, tzinfo=dt.UTC))),
            "only one has a time zone",
        ),
        (lambda: small(table=ORDERS.with_columns(day=pl.lit("1 May"))), "Add ParseDate"),
        (lambda: small(table=None), "have no table"),
        (lambda: small(table=ORDERS.clear()), "hold none with a key and a time"),
        (
            lambda: small().bind({"orders": ORDERS.with_columns(count=pl.lit("two"))}),
            r'"count" is not a number \("two" in row 0',
        ),
        (lambda: small(steps=[pp.Standardize()]), "each event by itself"),
        (lambda: small(delay="-1d"), "delay must be"),
        (lambda: pp.Recipe([pp.Window()], time="day").fit(ROWS), "it needs events"),
        (lambda: pp.Recipe([pp.Window()]).fit(ROWS, events={"o": ORDERS}), "key and time of the events"),
        (
            lambda: pp.Recipe([pp.Window()]).fit(ROWS, events={"o": pp.Events(ORDERS, time="day")}),
            "each row's time",
        ),
        (lambda: pp.Window(over="0d"), "above 0"),
        (lambda: pp.Window("a", stats="share"), "go together"),
        (lambda: pp.Window(stats="mean"), "needs a column"),
        (lambda: pp.Lag("a", n=0), "from 1"),
        (lambda: small().to_onnx(), r"Window \(step 1\).*ONNX.*event"),
    ],
)
def test_faults_are_named(make, message):
    with pytest.raises(pp.PreplineError, match=message):
        make()
