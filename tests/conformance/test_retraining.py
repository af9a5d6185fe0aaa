"""Every step keeps its features under `like=`, gives an empty result for an empty batch, and has a baseline."""

import datetime as dt
import io

import numpy as np
import polars as pl
import pytest
from jsonschema import Draft202012Validator

import prepline as pp
from prepline.program.graph import walk
from prepline.tables.frame import as_frame
from tests.conformance.cases import CASES

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
pytestmark = pytest.mark.filterwarnings("ignore::prepline.PreplineWarning")


def reloaded(prep):
    prep.save(file := io.BytesIO())
    return pp.load(io.BytesIO(file.getvalue()))


def narrower(case):
    """Another month's table: each column lacks its gaps and its first value, and dates have lost their clocks."""
    table = dict(reversed(case.training().items()))
    for name, pool in case.columns.items():
        left = [value for value in pool if value is not None and value != pool[0]] or pool[:1]
        left = [v.replace(hour=0, minute=0) if isinstance(v, dt.datetime) else v for v in left]
        table[name] = [
            left[min(at) % len(left)]
            for at in np.random.default_rng(len(name) + len(pool)).integers(len(left), size=(case.rows, 2))
        ]
    return table


def meanings(prep):
    """The texts that give indicators, codes and terms their meaning: those whose place is itself a feature's value."""
    found = {}
    for column in prep.program.features:
        x = column.expr
        while x.op in ("indicators", "fill"):
            x = x.args[0]
        if "keys" in x.attrs:
            found[column.name] = x.attrs["keys"]
    return found


@each_case
@pytest.mark.parametrize("direction", ["narrowing", "widening"])
def test_like_keeps_the_features(case, direction):
    first, second = [case.training(), narrower(case)][:: 1 if direction == "narrowing" else -1]
    try:
        prep, _ = case.prep if direction == "narrowing" else case.recipe.fit(first), case.recipe.fit(second)
    except pp.PreplineError:
        # The step cannot be fitted on the narrower table at all, so it is held to the same rows in another order.
        prep, second = case.prep, {name: values[::-1] for name, values in case.training().items()}
    again, adjusted = case.recipe.fit_adjust(second, like=reloaded(prep))
    assert again.features == prep.features == adjusted.columns[: len(prep.features)]
    assert meanings(again) == meanings(prep)
    assert [c.expr.kind for c in again.program.features] == [c.expr.kind for c in prep.program.features]
    assert reloaded(again) == again
    assert case.recipe.fit(first, like=reloaded(again)).features == prep.features


@each_case
def test_like_itself_changes_nothing(case):
    again = case.recipe.fit(case.training(), like=reloaded(case.prep))
    assert again == case.prep
    assert not pp.diff(reloaded(case.prep), again)


@each_case
def test_the_training_rows_have_not_drifted_and_the_baseline_adds_no_text(case):
    prep = reloaded(case.prep)
    found = prep.drift(case.training())
    assert (found.rows, found.drifted) == (case.rows, [])
    assert [new.tally.counts for new in found.counts] == [old.tally.counts for old in found.baseline]
    assert [column.name for column in found.baseline] == prep.inputs
    nodes = walk(prep.program.roots)
    held = {text for node in nodes for text in (*node.attrs.get("keys", ()), node.value)}
    held.update(text for field in prep.program.contract for text in (*field.variants, *field.markers))
    assert {level for column in found.baseline for level in column.levels} <= held
    monitor = prep.monitor()
    for row in (rows := case.new_rows()):
        monitor.add_row(row)
    assert monitor.result().rows == len(rows)
    assert monitor.result().to_dict() == prep.drift(rows).to_dict()


@each_case
def test_the_schema_admits_the_training_rows(case):
    Draft202012Validator.check_schema(schema := case.prep.schema())
    assert list(schema["properties"]) == case.prep.inputs
    table = as_frame(case.training()).to_polars().drop(pl.selectors.binary())
    validator = Draft202012Validator({**schema, "required": []})
    for row in table.with_columns(pl.selectors.temporal().dt.to_string()).head(20).to_dicts():
        stored_as_text = [name for name in schema["properties"] if isinstance(row.get(name), str)]
        numbers = [
            f.name for f in case.prep.program.contract if f.kind == "number" and f.name in stored_as_text
        ]
        validator.validate({name: value for name, value in row.items() if name not in numbers})


@each_case
def test_an_empty_batch_gives_an_empty_result(case):
    prep, typed = case.prep, as_frame(case.training()).to_polars().drop(case.target or []).clear()
    numeric = all(column.expr.kind in ("number", "boolean") for column in prep.program.features)
    for empty in (typed, typed.to_pandas(), {name: [] for name in case.columns}, []):
        kept, rejected = prep.screen(empty)
        assert prep.apply(empty).shape == kept.shape == (0, len(prep.features))
        assert len(rejected) == 0
        assert prep.unseen(empty) == {}
        assert (prep.drift(empty).rows, prep.drift(empty).drifted) == (0, [])
        if numeric:
            assert prep.apply_matrix(empty).shape == prep.apply_matrix(empty, sparse=True).shape == kept.shape
