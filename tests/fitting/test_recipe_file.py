import tomllib

import pytest

import prepline as pp
from prepline.fitting import recipe_file


def test_a_column_named_select_is_not_taken_for_a_selector(tmp_path):
    recipe = pp.Recipe([pp.Rename({"select": "chosen"})])
    recipe.save(tmp_path / "r.toml")
    assert pp.Recipe.load(tmp_path / "r.toml").fit({"select": [1, 2]}).features == ["chosen"]


@pytest.mark.parametrize(
    "mapping",
    [
        {"none": True},
        {"select": "a", "b": "c"},
        {"pairs": [["a", "b"]]},
        {"a": {"select": "a"}},
        {"none": None},
    ],
)
def test_any_mapping_is_read_as_it_was_written(mapping):
    written = recipe_file.dumps({"value": mapping})
    assert recipe_file._value(tomllib.loads(written)["value"]) == mapping
