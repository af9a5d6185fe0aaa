"""Steps that were each tested alone, chained on one table that has every kind of column."""

import datetime as dt
import pickle
import random

import numpy as np
import polars as pl
import pytest

import prepline as pp
from prepline.program.kinds import FLOATS
from prepline.steps.column import ColumnStep
from prepline.steps.registry import built_in
from tests.conformance.refusals import unless_pinned

pytestmark = pytest.mark.filterwarnings("ignore::prepline.PreplineWarning")

ROWS = 60
CHAINS = 120


def mixed_table():
    rng = np.random.default_rng(0)

    def gappy(values):
        return [None if rng.random() < 0.12 else value for value in values]

    words = ["good", "bad", "late", "cheap", "kind", "slow"]
    return pl.DataFrame(
        {
            "customer": [f"c{at}" for at in range(ROWS)],
            "age": gappy(rng.integers(18, 90, ROWS).tolist()),
            "spend": rng.lognormal(3, 1, ROWS),
            "change": gappy(rng.normal(0, 2, ROWS).tolist()),
            "plan": gappy(rng.choice(["basic", "plus", "Plus ", "max"], ROWS).tolist()),
            "member": gappy((rng.random(ROWS) < 0.5).tolist()),
            "joined": gappy(
                dt.datetime(2020, 1, 1) + dt.timedelta(hours=int(h)) for h in rng.integers(0, 9999, ROWS)
            ),
            "tags": gappy(rng.choice(words, size).tolist() for size in rng.integers(0, 4, ROWS)),
            "note": gappy(" ".join(rng.choice(words, 2)) for _ in range(ROWS)),
            "signed": gappy(f"2021-03-{day:02}" for day in rng.integers(1, 29, ROWS)),
            "paid": gappy(f"${cents / 100:,.2f}" for cents in rng.integers(1, 10**6, ROWS)),
            "price": rng.lognormal(2, 0.5, ROWS),
            "churn": (rng.random(ROWS) < 0.3).astype(int),
        }
    )


TABLE = mixed_table()
# These need a network, a model, image files or event tables.
HEAVY = {
    "Lag",
    "Latest",
    "Window",
    "Autoencoder",
    "EmbedCategory",
    "EmbedImage",
    "EmbedText",
    "Pixels",
    "Tiles",
}
CHANGES_ROWS = {"Bootstrap", "DropDuplicates", "Oversample", "Sample", "Smote", "Undersample"}
CROSS_FITTED = {"Aggregate", "TargetEncode", "WeightOfEvidence"}
NEEDED = {
    "Aggregate": {"by": "plan", "stats": ["count", "mean"]},
    "Cast": {"columns": "age", "to": "category"},
    "Check": {"condition": "spend > 5"},
    "CheckRange": {"low": -3},
    "Clip": {"low": 0, "high": 50},
    "ConvertUnits": {"columns": "spend", "source": "km", "to": "m"},
    "Cross": {"columns": ["plan", "age"]},
    "Derive": {"columns": {"ratio": "spend / age"}},
    "Drop": {"columns": "change"},
    "Extract": {"columns": "note", "pattern": r"(\w+) "},
    "Fill": {"columns": "age", "value": 40},
    "Join": {"table": {"plan": ["basic", "plus"], "fee": [5, 9]}, "on": "plan"},
    "Keep": {"columns": pp.numeric() | pp.indicators()},
    "ParseDate": {"columns": "signed"},
    "ParseNumber": {"columns": "paid"},
    "Power": {"exponent": 2},
    "Rename": {"columns": {"spend": "outlay"}},
    "Sample": {"share": 0.8},
}
STEPS = {name: cls(**NEEDED.get(name, {})) for name, cls in sorted(built_in().items()) if name not in HEAVY}
MODES = [
    pp.Impute(strategy="random"),
    pp.Impute(by="plan", indicator=True),
    pp.Impute(pp.temporal()),
    pp.OneHot(min_count=3, drop="first"),
    pp.Bin(by="tree", output="indicators"),
    pp.Hash(buckets=8, output="index"),
    pp.Outliers(method="dbscan", action="flag"),
    pp.Outliers(action="missing"),
    pp.CleanCategories(fuzzy=True),
    pp.SelectByScore(score="mutual_information"),
    pp.Standardize(keep=True),
]
COLUMN_STEPS = [name for name, step in STEPS.items() if isinstance(step, ColumnStep)]


def assert_alike(found, wanted):
    assert found.columns == wanted.columns
    for name in wanted.columns:
        if wanted[name].dtype.is_numeric():
            np.testing.assert_allclose(
                found[name].cast(float), wanted[name].cast(float), 1e-9, 1e-9, err_msg=name
            )
        else:
            assert found[name].to_list() == wanted[name].to_list(), name


def check_agreement(recipe, prep, adjusted):
    applied = prep.apply(TABLE, on_reject="drop")
    assert_alike(pickle.loads(pickle.dumps(prep)).apply(TABLE, on_reject="drop"), applied)
    assert len(set(prep.features)) == len(prep.features)
    assert str(prep.describe())
    if not {type(step).__name__ for step in recipe.steps} & (CHANGES_ROWS | CROSS_FITTED):
        shown = ["customer", *prep.features]
        trained = applied.filter(pl.col("customer").is_in(adjusted["customer"].to_list()))
        assert_alike(adjusted.select(shown), trained.select(shown))
    rows = TABLE.filter(pl.col("customer").is_in(applied["customer"].to_list())).head(6)
    if all(column.expr.kind in FLOATS - {"date"} for column in prep.program.features):
        for row, wanted in zip(rows.to_dicts(), prep.apply_matrix(rows), strict=True):
            np.testing.assert_allclose(prep.apply_row(row), wanted, 1e-9, 1e-9)
    assert_alike(prep.apply(rows.head(1)), applied.head(1))


@pytest.mark.parametrize("seed", range(CHAINS))
def test_a_random_chain_agrees_with_itself_or_is_refused(seed):
    rng = random.Random(seed)
    steps = rng.choices([*STEPS.values(), *MODES], k=2 + seed % 3)
    steps += [STEPS["Keep"]] * (seed % 3 > 0)
    recipe = pp.Recipe(steps, target="price" if seed % 5 == 0 else "churn", ids=["customer"])
    try:
        prep, adjusted = recipe.fit_adjust(TABLE)
    except pp.PreplineError as error:
        refusal = str(error)
    else:
        return check_agreement(recipe, prep, adjusted)
    assert any(word in refusal for word in ["No feature is left", *(type(step).__name__ for step in steps)])


@pytest.mark.parametrize("name", COLUMN_STEPS)
def test_keep_leaves_every_input_as_it_was(name):
    recipe = pp.Recipe([STEPS[name].replace(keep=True)], target="churn", ids=["customer"])
    prep, adjusted = recipe.fit_adjust(TABLE)
    check_agreement(recipe, prep, adjusted)
    untouched = pp.Recipe([], target="churn", ids=["customer"]).fit_adjust(TABLE)[1]
    untouched = untouched.filter(pl.col("customer").is_in(adjusted["customer"].to_list()))
    assert_alike(adjusted.select(untouched.columns), untouched)


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, step in STEPS.items()
        if name not in ("Cross", "Keep", "Derive", "Rename") and "columns" in step.params()
    ],
)
def test_a_step_that_matches_no_column_does_nothing(name):
    step = STEPS[name].replace(
        columns=pp.matches("^absent$"), **({"stats": "mean"} if name == "Aggregate" else {})
    )
    found, wanted = (pp.Recipe(steps, target="churn").fit_adjust(TABLE)[1] for steps in ([step], []))
    assert_alike(found, wanted)


TRANSFORMS = ["BestNormal", "BoxCox", "Center", "Log", "MaxAbsScale", "Power", "Quantile", "Rescale"]
TRANSFORMS += ["RobustScale", "Standardize", "YeoJohnson"]


def as_target_step(name, target="price"):
    step = STEPS[name].replace(columns=target) if name in COLUMN_STEPS else STEPS[name]
    return pp.Recipe([], target=target, ids=["customer"], target_steps=[step]).fit_adjust(TABLE)


@pytest.mark.parametrize("target", ["price", "plan"])
@pytest.mark.parametrize("name", STEPS)
def test_a_target_step_gives_a_whole_target_or_is_refused(name, target):
    if fitted := unless_pinned(f"{name} on the target {target}", lambda: as_target_step(name, target)):
        prep, adjusted = fitted
        assert adjusted[target].null_count() == 0
        assert target not in prep.features


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_transformed_target_comes_back(name):
    prep, adjusted = as_target_step(name)
    np.testing.assert_allclose(prep.invert_target(adjusted["price"].to_numpy()), TABLE["price"], 1e-9)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("DropDuplicates", "the target alone"),
        ("Oversample", "cannot be a target step"),
        ("TargetEncode", "cannot be a target step"),
        ("CountEncode", "cannot be inverted"),
        ("NormalizeRows", "cannot be inverted"),
        ("StandardizeRows", "cannot be inverted"),
    ],
)
def test_a_step_that_would_spoil_the_target_is_refused(name, message):
    with pytest.raises(pp.PreplineError, match=message):
        as_target_step(name)


def test_bins_of_terms_whose_weights_differ_by_rounding():
    recipe = pp.Recipe([pp.BagOfWords(), pp.Bin(), STEPS["Keep"]], target="churn", ids=["customer"])
    check_agreement(recipe, *recipe.fit_adjust(TABLE))


def test_the_first_example():
    recipe = pp.Recipe(
        [
            pp.CheckRange("age", low=18, high=100, outside="reject"),
            pp.Impute(pp.numeric(), strategy="median", indicator=True),
            pp.Standardize(pp.numeric()),
            pp.Smote(),
            pp.OneHot(pp.categorical()),
        ],
        target="churn",
        ids=["customer"],
        seed=0,
    )
    prep, adjusted = recipe.fit_adjust(TABLE.drop("joined", "tags"))
    assert adjusted["churn"].mean() == 0.5
    check_agreement(recipe, prep, adjusted)
    kept, rejected = prep.screen(TABLE.head(2).with_columns(age=pl.Series([41, 7])))
    assert (kept.height, rejected.select("row", "column").rows()) == (1, [(1, "age")])
