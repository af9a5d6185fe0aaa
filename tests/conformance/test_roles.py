"""Every step honours weights, time and groups, or is refused by name."""

import warnings

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import prepline as pp
from prepline.fitting.adjusted import Adjusted
from prepline.fitting.fit import Fit
from prepline.program.graph import walk
from prepline.tables.frame import as_frame
from tests.conformance.cases import CASES
from tests.conformance.test_streaming import IN_MEMORY_ONLY
from tests.streaming import stream  # noqa: F401

REFUSE_WEIGHTS = {"ImputeNeighbors", "EmbedCategory", "Autoencoder"}
# To these a weighted row is one row, so repeating it is not the same.
PICK_ROWS = {"Sample", "Bootstrap", "Oversample", "Undersample", "Smote", "DropDuplicates"}
CROSS_FITTED = {"TargetEncode", "WeightOfEvidence"}
# These choose by the target, and their choice is one parameter for all rows, like a model's.
CHOOSE_BY_TARGET = {"SelectByScore", "SelectByModel", "SelectBySearch", "EmbedCategory"}


def each(cases):
    return pytest.mark.parametrize("case", list(cases), ids=lambda case: case.name)


@pytest.fixture(autouse=True)
def _rows_may_be_dropped():
    with warnings.catch_warnings(action="ignore", category=pp.PreplineWarning):
        yield


def _names(case):
    return {type(step).__name__ for step in case.steps}


def _refuses_weights(case):
    judges_rows = any(getattr(step, "method", "") in ("dbscan", "isolation_forest") for step in case.steps)
    return judges_rows or bool(_names(case) & REFUSE_WEIGHTS)


def _table(case, **columns):
    return as_frame(case.training()).to_polars().with_columns(**{k: pl.Series(v) for k, v in columns.items()})


def _assert_close(found, wanted, case):
    # A search for an optimum magnifies the rounding of sums taken in another order.
    assert_frame_equal(found, wanted, **dict.fromkeys(["rel_tol", "abs_tol"], max(case.tolerance, 1e-6)))


@each(CASES)
def test_whole_weights_give_the_estimates_of_repeated_rows(case):
    times = np.random.default_rng(3).integers(4, size=case.rows)
    table = _table(case, unit=np.arange(case.rows), weight=times)
    # As one group, the repeats of a row are one observation in folds and tests, like the weighted row.
    recipe = case.recipe.replace(groups="unit")
    if _refuses_weights(case):
        with pytest.raises(
            pp.PreplineError, match=rf"^({'|'.join(_names(case))}) \(step \d+\).* honour weights"
        ):
            recipe.replace(weights="weight").fit(table)
        return
    weighted, adjusted = recipe.replace(weights="weight").fit_adjust(table)
    assert adjusted.columns[-1] == "weight" and not {"unit", "weight"} & {*weighted.inputs}
    if not _names(case) & PICK_ROWS:
        repeated = recipe.fit(table.drop("weight")[np.repeat(np.arange(case.rows), times)])
        _assert_close(*(prep.apply(case.training(), on_reject="null") for prep in (weighted, repeated)), case)


@each(case for case in CASES if not _refuses_weights(case) and not _names(case) & IN_MEMORY_ONLY)
def test_fractional_weights_give_the_same_fit_on_a_stream(case, stream):  # noqa: F811
    rng = np.random.default_rng(4)
    table = _table(case, weight=rng.random(case.rows) / 100, day=rng.integers(40, size=case.rows))
    recipe = case.recipe.replace(weights="weight", time="day", ids="day")
    wanted = recipe.fit_adjust(table)[1]
    passes = stream(case.rows // 2 - 1)
    _assert_close(recipe.fit_adjust(table.lazy())[1].collect(), wanted, case)
    assert passes


def _own_features(case, recipe, table, changed, kept):
    """The features of the `kept` rows, before and after the targets of the `changed` rows are shuffled."""
    order = np.arange(case.rows)
    order[changed] = np.roll(order[changed], 1)
    other = table.with_columns(table[case.target].gather(order))
    assert not other.equals(table)
    found = []
    for rows in (table, other):
        adjusted = Adjusted(Fit(recipe, rows))
        found.append(adjusted.table().drop(case.target).filter(kept[adjusted.positions]))
    return found


def _is_cross_fitted(case):
    nodes = walk(column.expr for column in Fit(case.recipe, case.training()).features)
    return any(node.op == "cross_fitted" for node in nodes)


def _chooses_by_target(case):
    by_target = any(getattr(step, "by", None) in ("tree", "monotone", "target") for step in case.steps)
    return by_target or bool(_names(case) & (CHOOSE_BY_TARGET | PICK_ROWS))


@each(case for case in CASES if case.target and not _chooses_by_target(case))
def test_no_row_holds_a_later_target_or_one_of_its_group(case):
    assert _is_cross_fitted(case) or not _names(case) & CROSS_FITTED
    day = np.random.default_rng(5).integers(30, size=case.rows)
    for gap in (0, 4):
        recipe = case.recipe.replace(time="day", ids="day", gap=gap)
        assert_frame_equal(*_own_features(case, recipe, _table(case, day=day), day >= 15, day <= 15 + gap))
    group = np.minimum(day, 21)  # The last is large enough to hold different targets.
    for roles in ({"groups": "group"}, {"ids": ["row", "group"]}):
        table = _table(case, group=group, **({"row": np.arange(case.rows)} if "ids" in roles else {}))
        table = table.with_columns(table[case.target].gather(np.argsort(np.argsort(-group, kind="stable"))))
        swapped = table.with_columns(
            pl.when(pl.Series(group == 21))
            .then(pl.col(case.target).last())
            .otherwise(case.target)
            .alias(case.target)
        )
        assert not swapped.equals(table)
        own = [case.recipe.replace(**roles).fit_adjust(rows)[1] for rows in (table, swapped)]
        assert_frame_equal(*(rows.drop(case.target).filter(group == 21) for rows in own))
