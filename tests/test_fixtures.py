"""Files that a release saved must open, with the same results, in every later one. Never rewrite a fixture."""

import base64
import datetime as dt
import json
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

import prepline as pp
from prepline.program import archive

FOLDERS = sorted((Path(__file__).parent / "fixtures").glob("format-*"))
# Small programs and one long recipe, which release 0.1.0 made from generated data, with the results that it gave.
STEPS = Path(__file__).parent / "fixtures" / "format-1" / "steps"
FORMAT_1_PRIMITIVES = """
    absolute add at_most bag_of_terms block_is_invalid both bucket closest_name concat cos count_items
    divide either element embed_text equal exp expm1 fill floor hash image_features indicators input
    interpolate is_invalid is_missing item_number less list_item list_statistic log log1p match_group matmul
    maximum minimum modulo multiply negate neighbor_distance neighbor_values path_length pick position power
    sin split_list split_part sqrt stack subtract take_columns text_element text_measure tidy_text to_date
    to_text token_ids where words written_date written_number
"""


def typed(value):
    """Restore a value for which JSON has no type."""
    if "bytes" in value:
        return base64.b64decode(value["bytes"])
    if "datetime" in value:
        moment = dt.datetime.fromisoformat(value["datetime"])
        return moment.astimezone(ZoneInfo(value["zone"])) if "zone" in value else moment
    return value


with (STEPS / "results.jsonl").open(encoding="utf-8") as lines:
    RESULTS = {result["name"]: result for result in (json.loads(line, object_hook=typed) for line in lines)}


def check(prep, folder):
    wanted = json.loads((folder / "results.json").read_text(encoding="utf-8"))
    assert prep.features == wanted["features"]
    kept, rejected = prep.screen(wanted["rows"])
    np.testing.assert_allclose(kept.select(prep.features).to_numpy(), wanted["values"], rtol=1e-9, atol=1e-9)
    assert rejected.rows() == [tuple(row) for row in wanted["rejected"]]
    np.testing.assert_allclose(prep.apply_row(wanted["rows"][0]), wanted["values"][0], rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(prep.invert_target([0, 1]), wanted["targets"], rtol=1e-9)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_saved_preprocessor_gives_the_same_results(folder):
    check(pp.load(folder / "saved.prep"), folder)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_saved_recipe_fits_to_the_same_results(folder):
    check(pp.Recipe.load(folder / "recipe.toml").fit(pp.read_table(folder / "generated.csv")), folder)


def test_the_current_format_has_a_fixture():
    from prepline.program.storage import FORMAT

    assert f"format-{FORMAT}" in [folder.name for folder in FOLDERS]


def test_a_mean_imputer_gives_what_it_always_gave(edge_case, tmp_path):
    train, new = edge_case("pickle-version")
    pp.Recipe([pp.Impute("a", strategy="mean")]).fit(train).save(tmp_path / "a.prep")
    assert pp.load(tmp_path / "a.prep").apply_matrix(new).tolist() == [[3, 2]]


def check_batch_and_rows(prep, wanted):
    rows, tolerance = wanted["rows"], wanted["tolerance"]
    kept, rejected = prep.screen({name: [row[name] for row in rows] for name in rows[0]})
    assert prep.features == wanted["features"]
    assert rejected.select("row", "step", "column").rows() == [tuple(row) for row in wanted["rejected"]]
    found = kept.select(prep.features).with_columns(pl.selectors.temporal().dt.epoch("us")).fill_nan(None)
    for row, values in zip(found.rows(), wanted["values"], strict=True):
        close = [
            pytest.approx(v, rel=tolerance, abs=tolerance) if isinstance(v, float) else v for v in values
        ]
        assert list(row) == close
    if not all(dtype.is_numeric() for dtype in kept.dtypes):
        return  # One row's features are an array of numbers.
    reasons, values = {at: reason for at, *reason in wanted["rejected"]}, iter(wanted["values"])
    for at, row in enumerate(rows):
        if at in reasons:
            with pytest.raises(pp.Rejected) as caught:
                prep.apply_row(row)
            assert [caught.value.step, caught.value.column] == reasons[at]
        else:
            np.testing.assert_allclose(
                prep.apply_row(row), np.array(next(values), float), tolerance, tolerance
            )


@pytest.mark.parametrize("path", sorted(STEPS.glob("*.prep")), ids=lambda path: path.stem)
def test_each_saved_primitive_gives_the_same_results(path, tmp_path):
    prep = pp.load(path)
    check_batch_and_rows(prep, RESULTS[path.stem])
    prep.save(tmp_path / "again.prep")
    check_batch_and_rows(pp.load(tmp_path / "again.prep"), RESULTS[path.stem])


def test_the_fixtures_hold_every_primitive_of_format_1():
    documents = [json.loads(archive.unpack(path.read_bytes())[0]) for path in STEPS.glob("*.prep")]
    assert {document["format"] for document in documents} == {1}
    saved = {node[0] for document in documents for node in document["nodes"]} - {"const"}
    assert saved == set(FORMAT_1_PRIMITIVES.split()) and len(saved) == 63


@pytest.fixture(scope="module")
def saved_steps():
    return pp.Recipe.load(STEPS / "recipe.toml").steps


def test_a_recipe_with_every_step_of_format_1_opens(saved_steps):
    assert len({type(step) for step in saved_steps}) == 78


# The steps that need a model's files, or train a network, have no training table.
@pytest.mark.filterwarnings("ignore::prepline.PreplineWarning")
@pytest.mark.parametrize("name", [name for name, result in RESULTS.items() if "training" in result])
def test_each_saved_step_fits_to_the_same_results(name, saved_steps):
    wanted = RESULTS[name]
    table = {
        key: [column["values"][at] for at in column["places"]] for key, column in wanted["training"].items()
    }
    recipe = pp.Recipe(saved_steps[slice(*wanted["steps"])], target=wanted["target"])
    check_batch_and_rows(recipe.fit(table), wanted)
