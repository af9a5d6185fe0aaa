"""Claim frequency on generated motor policies, weighted by exposure: `python examples/insurance.py`.

The policies are generated, so the true rate of each is known, and a model can be measured against it.
"""

import numpy as np
import polars as pl
from sklearn.linear_model import PoissonRegressor

import prepline as pp


def generated_policies(customers: int = 20_000) -> pl.DataFrame:
    """Two policies for each customer. Many ran for only a few weeks, so their claims a year are mostly noise."""
    rng = np.random.default_rng(0)
    customer = np.arange(customers).repeat(2)
    age, district = rng.integers(18, 85, customers)[customer], rng.integers(200, size=customers)[customer]
    rate = 0.2 * np.exp(rng.normal(0, 0.5, 200)[district] + ((age - 55) / 35) ** 2)
    exposure = np.where(rng.random(len(rate)) < 0.4, rng.uniform(0.01, 0.1, len(rate)), 1.0)
    return pl.DataFrame(
        {
            "customer": customer,
            "age": age,
            "district": [f"D{code:03}" for code in district],
            "exposure": exposure,
            "frequency": rng.poisson(rate * exposure) / exposure,
            "true_rate": rate,
        }
    )


def predicted_rates(recipe: pp.Recipe, train: pl.DataFrame, test: pl.DataFrame) -> np.ndarray:
    prep, adjusted = recipe.fit_adjust(train)
    weights = adjusted[recipe.weights] if recipe.weights else None
    model = PoissonRegressor(alpha=1e-4).fit(
        adjusted[prep.features].to_numpy(), adjusted["frequency"], weights
    )
    return model.predict(prep.apply_matrix(test))


def main() -> None:
    train, test = pp.split(generated_policies(), groups="customer", method="random")
    train = train.drop("true_rate")
    age = [pp.Derive(age_squared="age * age"), pp.Standardize()]
    plain = pp.Recipe([pp.Drop("district"), *age], target="frequency", groups="customer", weights="exposure")
    local = plain.replace(steps=[pp.TargetEncode("district"), *age])

    model = {"poisson": PoissonRegressor(alpha=1e-4)}
    recipes = {"age alone": plain, "age and district": local}
    found = pp.compare(recipes, train, model, scoring="neg_mean_poisson_deviance", repeats=1)
    print("On generated policies.", found, sep="\n")
    assert found.gains["verdict"].to_list() == ["better"]

    weighted = predicted_rates(local, train, test)
    unweighted = predicted_rates(local.replace(weights=None), train.drop("exposure"), test)
    errors = [np.abs(rates - test["true_rate"].to_numpy()).mean() for rates in (weighted, unweighted)]
    print(f"\nMean error from the true rate: {errors[0]:.3f} with weights, and {errors[1]:.3f} without.")
    assert errors[0] < 0.8 * errors[1]

    expected, actual = (float(np.dot(rates, test["exposure"])) for rates in (weighted, test["frequency"]))
    print(f"Claims of new customers: {expected:,.0f} expected, and {actual:,.0f} made.")
    assert abs(expected / actual - 1) < 0.05


if __name__ == "__main__":
    main()
