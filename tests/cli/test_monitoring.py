import json

import polars as pl

import prepline as pp
from examples.demo import generated_customers


def test_drift_retraining_and_diff(command):
    generated_customers(1000, seed=1).write_csv("march.csv")
    (april := generated_customers(500, seed=2)).write_csv("clean.csv")
    april.with_columns(pl.col("plan").replace("Family", "Student")).write_csv("april.csv")
    steps = [pp.ParseNumber("spend"), pp.Elapsed("joined"), pp.Impute(), pp.Standardize(), pp.OneHot()]
    pp.Recipe(steps, target="churn", ids="customer").save("recipe.toml")
    assert command("fit", "march.csv", "--recipe", "recipe.toml", "-o", "march.prep")[0] == 0

    assert command("drift", "march.prep", "clean.csv")[:2] == (0, "None of 5 columns drifted in 500 rows.\n")
    status, out, _ = command("drift", "march.prep", "april.csv", "--json")
    assert (status, json.loads(out)["drifted"]) == (4, ["plan"])

    status, _, told = command("fit", "april.csv", "--like", "march.prep", "-o", "april.prep")
    assert (status, "needs the --recipe" in told) == (1, True)
    status, _, told = command(
        "fit", "april.csv", "--recipe", "recipe.toml", "--like", "march.prep", "-o", "april.prep"
    )
    assert (status, '1 new level, left out: "Student"' in told) == (0, True)
    status, out, _ = command("diff", "march.prep", "april.prep", "--json")
    assert (status, json.loads(out)["same_features"]) == (0, True)
    assert 'Standardize (step 4): "spend" center' in command("diff", "march.prep", "april.prep")[1]

    command("fit", "march.csv", "--recipe", "recipe.toml", "--no-baseline", "-o", "bare.prep")
    status, _, told = command("drift", "bare.prep", "clean.csv")
    assert (status, "no baseline" in told) == (1, True)
