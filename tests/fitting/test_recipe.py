import contextlib
import copy
import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import prepline as pp
from prepline.program import ops
from prepline.summaries import Moments

RECIPE = pp.Recipe(
    [
        pp.CheckRange("age", low=18, name="adults"),
        pp.Impute(pp.numeric() - ["age"], strategy="median", indicator=True),
        pp.Derive(half=pp.col("age") / 2),
        pp.Impute(value="none"),
        pp.OneHot(pp.matches(r"^t\w+'") | pp.categorical()),
    ],
    target="y",
    ids=["id"],
    seed=3,
    target_steps=[pp.Standardize()],
)


def test_recipes_and_steps_are_immutable_values():
    assert pickle.loads(pickle.dumps(RECIPE)) == copy.deepcopy(RECIPE) == RECIPE
    assert hash(copy.deepcopy(RECIPE)) == hash(RECIPE)
    for value in (RECIPE, RECIPE.steps[0]):
        with pytest.raises(dataclasses.FrozenInstanceError):
            value.name = "other"
    names = ["a"]
    step = pp.Center(names)
    names.append("b")
    assert step == pp.Center(["a"])


def test_set_params_gives_a_changed_copy():
    changed = RECIPE.set_params(adults__low=21, impute_2=None, onehot=pp.Ordinal(), seed=1)
    assert list(changed.named_steps) == ["adults", "impute", "derive", "ordinal", "target_standardize"]
    assert (changed.steps[0].low, changed.seed, RECIPE.steps[0].low) == (21, 1, 18)


def test_each_summary_sees_only_the_rows_that_survived():
    table = {"a": [1, 1, -1], "b": [2.0, 4.0, 900.0]}
    with pytest.warns(pp.PreplineWarning, match=r'1 row in which "a" has no logarithm \(Derive \(step 1\)\)'):
        adjusted = pp.Recipe([pp.Derive(a="log(a)"), pp.Center("b")]).fit_adjust(table)[1]
    assert adjusted["b"].to_list() == [-1, 1]


def test_a_dropped_column_costs_no_training_row():
    table = {"a": [1.0, 2.0], "junk": [np.inf, 0.0]}
    assert pp.Recipe([pp.Drop("junk"), pp.Center()]).fit_adjust(table)[1]["a"].to_list() == [-0.5, 0.5]


def test_the_target_is_defined_then_transformed_and_missing_ones_are_counted():
    table = pd.DataFrame({"x": [1, 2, 3, 4], "y": ["10", "?", "30", None]}, index=list("pqrs"))
    recipe = pp.Recipe([pp.Center()], target="y", target_steps=[pp.MarkMissing(), pp.Standardize()])
    with pytest.warns(pp.PreplineWarning, match='2 rows in which "y" is missing'):
        prep, adjusted = recipe.fit_adjust(table)
    assert adjusted.to_dict("index") == {"p": {"x": -1, "y": -1}, "r": {"x": 1, "y": 1}}
    assert prep.invert_target([0, 2]).tolist() == [20, 40]
    np.testing.assert_array_equal(prep.truth(table), [10, np.nan, 30, np.nan])
    with pytest.raises(pp.PreplineError, match="must come before"):
        recipe.replace(target_steps=[pp.Center(), pp.Impute()]).fit({"x": [1], "y": [1]})


class Shift(pp.ColumnStep):
    """A user's own step."""

    by: float = 1.0

    def needs(self, x):
        return Moments(x)

    def build(self, x, seen):
        return ops.log(x - seen.min + self.by)


def test_a_users_step_saves_like_ours_and_gets_its_domain_check(tmp_path):
    pp.Recipe([Shift(by=2)]).save(tmp_path / "r.toml")
    pp.Recipe.load(tmp_path / "r.toml").fit({"x": [5, 9]}).save(tmp_path / "a.prep")
    prep = pp.load(tmp_path / "a.prep")
    assert prep.apply_row({"x": 4}) == [0]
    with pytest.raises(pp.Rejected, match=r'Shift \(step 1\): column "x" has no logarithm \("3"\)'):
        prep.apply_row({"x": 3})


def test_a_step_that_would_need_the_target_at_apply_is_refused():
    class Cheat(pp.ColumnStep):
        def build(self, x, seen):
            return x + self.table.target.expr

    with pytest.raises(pp.PreplineError, match="only training rows have"):
        pp.Recipe([Cheat()], target="y").fit({"x": [1], "y": [1]})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '[[steps]]\nstep = "Standardise"',
            'entry 1 of steps: there is no step "Standardise". Did you mean "Standardize"',
        ),
        ('[[steps]]\nstep = "Center"\ncolumns = {select = "open(1)"}', "is not a selector"),
        ('targte = "y"', 'no setting "targte". Did you mean "target"'),
        ("format = 3", "format"),
        ("[steps]\nstep = 1", r"its own \[\[steps\]\] line"),
        ("steps = [", "not valid TOML"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
)
def test_a_bad_recipe_file_gets_a_clear_message(tmp_path, text, message):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(pp.PreplineError, match=message):
        pp.Recipe.load(tmp_path / "r.toml")


def test_a_recipe_file_saved_by_windows_loads(tmp_path):
    RECIPE.save(tmp_path / "r.toml")
    text = (tmp_path / "r.toml").read_text()
    (tmp_path / "r.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert pp.Recipe.load(tmp_path / "r.toml") == RECIPE


VALUES = st.sampled_from(
    ["1", "-1", "nan", "1e400", "true", '""', '"x"', "[]", "[1]", '["a", "a"]', "[[1]]", "{}", "{a = 1}", "2024-01-01",
     "07:00:00", "{none = true}", '{select = "numeric()"}', '{select = "-"}', '{a = ["b"]}', "9" * 5000]
)  # fmt: skip


@settings(max_examples=600)
@given(st.data())
def test_fuzzed_recipe_files_raise_only_prepline_errors(tmp_path_factory, data):
    from prepline.steps.registry import built_in

    name, cls = data.draw(st.sampled_from(sorted(built_in().items())))
    own = st.sampled_from([field.name for field in dataclasses.fields(cls)])
    settings = data.draw(
        st.dictionaries(st.sampled_from(["target", "ids", "seed", "optional", "task"]), VALUES, max_size=1)
    )
    lines = [
        *settings.items(),
        ("[[steps]]\nstep", f'"{name}"'),
        *data.draw(st.dictionaries(own, VALUES, max_size=2)).items(),
    ]
    path = tmp_path_factory.getbasetemp() / "fuzz.toml"
    path.write_text("\n".join(f"{key} = {value}" for key, value in lines))
    with contextlib.suppress(pp.PreplineError):
        assert type(pp.Recipe.load(path).steps[0]) is cls
