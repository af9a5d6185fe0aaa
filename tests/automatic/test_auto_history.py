"""`auto` with event tables, on generated logs."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge

import prepline as pp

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


def test_events_need_a_time():
    with pytest.raises(pp.PreplineError, match="time="):
        pp.auto(ratings(0), "y", events={"past": pp.Events(ratings(0), by="user", time="at", delay=0)})
