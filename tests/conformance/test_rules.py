"""Every step is held to the same rules. Run one step's cases with `-k StepName`."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st

import prepline as pp
from prepline.program.graph import walk
from prepline.program.kinds import FLOATS
from prepline.runtime.batch import distinct
from prepline.runtime.contract.values import reader
from prepline.runtime.rules.source import Source
from tests.conformance.cases import CASES, UNTESTED
from tests.conformance.refusals import unless_pinned

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


def columns_of(rows):
    return {name: [row[name] for row in rows] for name in rows[0]}


def is_numeric(prep):
    return all(column.expr.kind in ("number", "boolean") for column in prep.program.features)


def outcome(prep, table):
    """The numeric features, the other features, and the reasons."""
    kept, rejected = prep.screen(table)
    assert kept.columns == prep.features
    kept = kept.with_columns(pl.selectors.enum().to_physical())
    numbers = kept.select(pl.selectors.numeric()).cast(pl.Float64)
    others = kept.select(~pl.selectors.numeric()).with_columns(pl.selectors.temporal().dt.epoch("us"))
    return (
        numbers.to_numpy().reshape(kept.height, numbers.width),
        others.to_dict(as_series=False),
        rejected.rows(),
    )


def assert_close(found, wanted, tolerance):
    found, wanted = np.asarray(found, float), np.asarray(wanted, float)
    assert found.shape == wanted.shape
    assert (np.isnan(found) == np.isnan(wanted)).all(), (found, wanted)
    assert not (np.abs(found - wanted) > tolerance * np.maximum(1, np.abs(wanted))).any(), (found, wanted)


def assert_same(found, wanted, tolerance):
    assert found[1:] == wanted[1:]
    assert_close(found[0], wanted[0], tolerance)


def single_values(prep, row):
    """Features by the rules for single values, for those that `apply_row` cannot hold: text, dates, lists."""
    wanted = [
        column.expr for column in prep.program.features if column.expr.kind not in ("number", "boolean")
    ]
    source, order = Source(), walk(wanted)
    for field, node in [(node.attrs["field"], node) for node in order if node.op == "input"]:
        source.lines.append(f"{source.name(node)} = {source.bind(reader(field)(row[field.name]))}")
    source.compute(order)
    source.lines.append(f"return [{', '.join(map(source.name, wanted))}]")
    values = source.function([])()
    return [None if v != v else list(v) if isinstance(v, tuple) else v for v in values]


def check_rows_against_batch(case, prep, rows):
    numbers, others, rejected = outcome(prep, columns_of(rows))
    assert not np.isinf(numbers).any()
    reasons = {row: rest for row, *rest in rejected}
    kept = [row for at, row in enumerate(rows) if at not in reasons]
    if not is_numeric(prep):
        assert [single_values(prep, row) for row in kept] == [
            list(row) for row in zip(*others.values(), strict=True)
        ]
        return
    assert_close(np.reshape([prep.apply_row(row) for row in kept], numbers.shape), numbers, case.tolerance)
    for at, wanted in reasons.items():
        with pytest.raises(pp.Rejected) as caught:
            prep.apply_row(rows[at])
        assert [caught.value.step, caught.value.column, caught.value.value, caught.value.reason] == wanted


def test_every_step_has_a_case():
    assert not UNTESTED


@each_case
def test_a_row_equals_its_batch(case):
    check_rows_against_batch(case, case.prep, case.new_rows())


@each_case
def test_a_row_equals_its_batch_for_drawn_rows(case):
    def cell(name):
        known = st.sampled_from(case.candidates(name))
        kinds = {field.kind for field in case.prep.program.contract if field.name == name}
        return (
            known | st.floats()
            if kinds == {"number"}
            else known | st.text(max_size=8)
            if kinds == {"category"}
            else known
        )

    @settings(max_examples=6)
    @given(
        st.lists(st.fixed_dictionaries({name: cell(name) for name in case.columns}), min_size=5, max_size=10)
    )
    def check(rows):
        check_rows_against_batch(case, case.prep, rows)

    check()


@each_case
def test_every_form_of_batch_agrees(case, monkeypatch):
    prep, table = case.prep, columns_of(case.new_rows())
    wanted = outcome(prep, table)
    assert len(wanted[0]), "every row was rejected"
    if is_numeric(prep):
        assert_close(prep.apply_matrix(table, on_reject="drop"), wanted[0], case.tolerance)
        assert_close(
            prep.apply_matrix(table, on_reject="drop", sparse=True).toarray(), wanted[0], case.tolerance
        )
    reloaded = pickle.loads(pickle.dumps(prep))
    assert pickle.dumps(reloaded) == pickle.dumps(prep)
    monkeypatch.setattr(
        distinct, "FEW", 0
    )  # Text now takes the rules that are meant for many distinct values.
    assert_same(outcome(reloaded, table), wanted, case.tolerance)


@each_case
def test_a_large_typed_batch_equals_a_small_one(case):
    table = pl.DataFrame(case.training(), strict=False).drop(case.target or [])
    small = outcome(case.prep, table)
    copies = 9000 // table.height + 1
    large = outcome(case.prep, pl.concat([table] * copies))
    assert_close(large[0], np.tile(small[0], (copies, 1)), case.tolerance)
    assert large[1] == {name: values * copies for name, values in small[1].items()}
    assert len(large[2]) == len(small[2]) * copies
    assert case.prep.apply(table.clear()).shape == (0, len(case.prep.features))


@each_case
def test_missing_has_one_meaning(case):
    rows = case.new_rows()[:4]
    for name in case.columns:
        wanted = outcome(case.prep, columns_of([row | {name: None} for row in rows]))
        spelled = [
            row | {name: gap} for row, gap in zip(rows, [float("nan"), pd.NA, pd.NaT, ""], strict=True)
        ]
        assert_same(outcome(case.prep, columns_of(spelled)), wanted, case.tolerance)


@each_case
@pytest.mark.parametrize("shape", ["constant", "empty", "tied", "one row"])
def test_degenerate_training_gives_a_result_or_a_clear_error(case, shape):
    table = case.training()
    for name in case.columns:
        first, *rest = [value for value in table[name] if value is not None]
        table[name] = {
            "constant": [first] * case.rows,
            "empty": [None] * case.rows,
            "tied": [first] * (case.rows - 1) + rest[-1:],
            "one row": [first],
        }[shape]
    if shape == "one row" and case.target:
        table[case.target] = table[case.target][:1]
    if fitted := unless_pinned(f"{case.name} on {shape}", lambda: case.fit(table)):
        prep, adjusted = fitted
        assert not np.isinf(adjusted.select(pl.selectors.float()).to_numpy().astype(float)).any()
        check_rows_against_batch(case, pickle.loads(pickle.dumps(prep)), case.new_rows()[::7])


@each_case
def test_fitting_is_repeatable_and_ignores_column_order(case):
    again, adjusted = case.fit()
    assert pickle.dumps(again) == pickle.dumps(case.prep)
    assert len(set(again.features)) == len(again.features)
    assert adjusted.columns == [*again.features, *([case.target] if case.target else [])]
    turned = case.fit(dict(reversed(case.training().items())))[0]
    assert sorted(turned.features) == sorted(again.features)
    table = pl.DataFrame(case.training(), strict=False)
    numbers = [n for c in again.program.features if c.expr.kind in FLOATS - {"date"} for n in c.names]
    found, wanted = (
        prep.apply(table, on_reject="null").select(numbers).select(pl.all().to_physical()).to_numpy()
        for prep in (turned, again)
    )
    assert_close(found, wanted, max(case.tolerance, 1e-7))


@each_case
def test_the_recipe_survives_its_file(case, tmp_path):
    case.recipe.save(tmp_path / "recipe.toml")
    assert pp.Recipe.load(tmp_path / "recipe.toml").with_events(case.event_tables) == case.recipe
    assert str(case.prep.describe())
