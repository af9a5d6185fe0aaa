"""Files that a release saved must open, with the same results, in every later one. Never rewrite a fixture."""

import json
from pathlib import Path

import numpy as np
import pytest

import prepline as pp

FOLDERS = sorted((Path(__file__).parent / "fixtures").glob("format-*"))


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
