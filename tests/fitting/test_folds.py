import datetime as dt

import numpy as np
import pytest

import prepline as pp
from prepline.fitting.folds import make_folds, row_weights, with_groups
from prepline.fitting.roles import Roles
from prepline.tables.frame import as_frame

ROWS = np.arange(600)
TABLE = as_frame(
    {
        "loan": ROWS,
        "almost": np.minimum(ROWS, 598),
        "customer": ROWS // 6,
        "branch": ROWS % 25,
        "site": ROWS % 3,
        "day": np.datetime64("2024-01-01") + ROWS[::-1] // 4,
    }
)


@pytest.mark.parametrize(
    ("roles", "group"),
    [
        (Roles(ids=["loan", "branch", "customer", "site"]), ("customer",)),
        (Roles(ids=["almost", "customer"]), ("customer",)),
        (Roles(ids=["almost", "site"]), ("almost",)),
        (Roles(ids=["loan", "site"]), ()),
        (Roles(ids=["day", "customer"], time="day"), ("customer",)),
        (Roles(ids="customer", groups="site"), ("site",)),
    ],
)
def test_the_group_is_the_repeating_id_with_most_values(roles, group):
    assert with_groups(TABLE, roles).groups == group


def test_folds_keep_groups_whole_and_spread_classes():
    classes = (ROWS // 6 % 10 == 0).astype(int)
    folds = make_folds(TABLE, Roles(ids=["loan", "customer"]), 5, strata=classes)
    assert sorted(np.concatenate([held for _, held in folds])) == list(ROWS)
    for train, held in folds:
        assert not set(train // 6) & set(held // 6)
        assert (len(train), classes[held].sum()) == (480, 12)


@pytest.mark.parametrize(("gap", "days"), [(None, 0), ("30d", 30), (dt.timedelta(days=120), 120)])
def test_folds_in_time_train_on_all_that_lies_more_than_the_gap_before(gap, days):
    day = ROWS[::-1] // 4
    folds = make_folds(TABLE, Roles(time="day", gap=gap, groups="customer"), 4)
    for train, held in folds:
        assert len(train) and list(train) == list(ROWS[day + days < day[held].min()])
        assert len(held) == 4 * len(set(day[held])) == pytest.approx((600 - 4 * days) / 5, abs=8)
    assert day[folds[-1][1]].max() == day.max()


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], "negative in row 1"),
        ([None, 1], "missing in row 0"),
        (["a", "1"], "finite"),
        ([0, 0], "zero"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(pp.PreplineError, match=message):
        row_weights(as_frame({"w": weights}), Roles(weights="w"))


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"gap": "7d"}, "needs a time"),
        ({"time": "t", "gap": "a week"}, "duration"),
        ({"time": "t", "gap": -1}, "from 0"),
        ({"weights": "a", "groups": "a"}, "no other role"),
        ({"weights": "y", "target": "y"}, "target cannot be the weights"),
        ({"groups": [1.5]}, "column names"),
    ],
)
def test_roles_that_make_no_sense_are_refused(roles, message):
    with pytest.raises(pp.PreplineError, match=message):
        pp.Recipe(**roles)


def test_only_a_recipe_with_roles_needs_format_2(tmp_path):
    for recipe, version in [
        (pp.Recipe(ids="a"), 1),
        (pp.Recipe(groups="g", time="t", gap="2w", weights="w"), 2),
    ]:
        recipe.save(tmp_path / "r.toml")
        assert (tmp_path / "r.toml").read_text().startswith(f"format = {version}")
        assert pp.Recipe.load(tmp_path / "r.toml") == recipe
