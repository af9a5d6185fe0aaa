"""`auto` with event tables, on generated logs."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge

import prepline as pp
from benchmarks import event_tasks
from prepline.automatic.history.proposals import proposals, steps_for
from prepline.automatic.history.rhythm import Rhythm

START = dt.datetime(2022, 1, 3)


def ratings(seed, signal=True):
    """Each user has a level of their own, which their earlier ratings reveal."""
    rng = np.random.default_rng(seed)
    users, level = rng.integers(150, size=2400), rng.normal(size=150)
    at = [START + dt.timedelta(hours=int(hour)) for hour in rng.integers(0, 8000, 2400)]
    return pl.DataFrame({"user": users, "at": at, "y": signal * level[users] + rng.normal(size=2400)}).sort(
        "at"
    )


def chosen(table, log, **options):
    events = {"past": pp.Events(log, by="user", time="at", delay=0)}
    return pp.auto(table, "y", ["user"], time="at", events=events, **options)


def test_history_predicts_later_rows_and_each_step_has_a_reason():
    table = ratings(0)
    train, test = table[:1800], table[1800:]
    recipe = chosen(train, table)
    prep, adjusted = recipe.fit_adjust(train)
    model = Ridge().fit(adjusted.select(prep.features).to_numpy(), adjusted["y"])
    assert model.score(prep.apply_matrix(test), test["y"]) > 0.3
    assert all(step.why for step in recipe.steps)


def test_later_events_have_no_say():
    table = ratings(1)
    changed = table.with_columns(y=pl.when(pl.int_range(2400) >= 1800).then(1e6).otherwise("y"))
    assert chosen(table[:1700], changed).steps == chosen(table[:1700], table[:1700]).steps


def test_events_that_tell_nothing_are_left_out():
    table = ratings(2, signal=False).with_columns(x=np.arange(2400) % 7)
    with pytest.warns(pp.PreplineWarning, match="No feature of the events"):
        recipe = chosen(table, table)
    assert not any(isinstance(step, pp.Window | pp.Lag) for step in recipe.steps)


@pytest.mark.parametrize("dated", [True, False])
def test_a_season_is_found_in_weekly_sales(dated):
    rng = np.random.default_rng(0)
    week, shop = np.repeat(np.arange(160), 12), np.tile(np.arange(12), 160)
    sales = (
        3 * rng.normal(size=52)[week % 52]
        + rng.normal(size=(12, 52))[shop, week % 52]
        + 0.3 * rng.normal(size=1920)
    )
    at = [START + dt.timedelta(weeks=int(each)) for each in week] if dated else week
    table = pl.DataFrame({"user": shop, "at": at, "y": sales})
    lags = [step.n for step in chosen(table, table, model="tree", effort=0).steps if isinstance(step, pp.Lag)]
    assert ("364d" if dated else "52") in lags


def test_the_last_season_is_read_as_its_definition_says():
    rng = np.random.default_rng(0)
    t, x = np.sort(rng.uniform(0, 300, 900)), rng.normal(size=900)
    tried = {p.name: p for p in proposals("log", "log_", Rhythm([5.0], [24.0], 4.0), {"x": 0.0}, {})}
    names = ["log_count_5_to_24_ago", "log_x_mean_5_from_24_ago", "log_x_lag_24_step"]
    recipe = pp.Recipe(steps_for([tried[name] for name in names]), time="t")
    rows = {"t": np.arange(50.0, 300, 7)}
    found = recipe.fit_adjust(rows, events={"log": pp.Events({"t": t, "x": x}, time="t")})[1]

    def wanted(now):
        def ago(start, stop):
            return x[(t >= now - start) & (t < now - stop)]

        step = ago(999, 0)[-1] + ago(999, 24)[-1] - ago(999, 27)[-1]
        return (len(ago(5, 0)) + 1) / (len(ago(29, 24)) + 1), ago(24, 19).mean(), step

    np.testing.assert_allclose(found.select(names), list(map(wanted, rows["t"])), atol=1e-12)


def test_a_count_since_the_start_is_not_kept_to_tell_the_time():
    rng = np.random.default_rng(0)
    at = np.arange(3000.0)
    table = pl.DataFrame({"at": at, "y": rng.normal(size=30).repeat(100) + rng.normal(size=3000)})
    events = {"past": pp.Events(table, time="at", delay=0)}
    features = pp.auto(table, "y", model="tree", effort=0, time="at", events=events).fit(table).features
    assert any("mean" in name for name in features)
    assert not {"past_count_all", "past_since_first_all", "past_y_max_all"} & set(features)


def test_a_short_table_keeps_history_that_only_recent_events_give(data, monkeypatch):
    monkeypatch.setattr(event_tasks, "DATA", data)
    task = event_tasks.flights()
    train = task.rows.sample(3000, seed=0).sort("cutoff").filter(pl.col("cutoff") < task.test_from)
    recipe = pp.auto(train, "y", task.ids, "tree", time="cutoff", events=task.events, effort=0)
    assert any(isinstance(step, pp.Window) for step in recipe.steps)


def test_events_need_a_time():
    with pytest.raises(pp.PreplineError, match="time="):
        pp.auto(ratings(0), "y", events={"past": pp.Events(ratings(0), by="user", time="at", delay=0)})
