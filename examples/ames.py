"""Does an engineered recipe predict house prices in Ames better than a raw control?

Usage: python examples/ames.py DATA_FOLDER
"""

import sys
from pathlib import Path

import polars as pl

import prepline as pp

GRADED = [
    "ExterQual", "ExterCond", "BsmtQual", "BsmtCond", "HeatingQC", "KitchenQual", "FireplaceQu", "GarageQual",
    "GarageCond", "PoolQC",
]  # fmt: skip
AREAS = ["LotFrontage", "LotArea", "GrLivArea", "1stFlrSF", "TotalArea"]

# The least that lets a model run at all.
raw = pp.Recipe([pp.Impute(pp.numeric()), pp.OneHot()], target="SalePrice", ids="Id")

engineered = pp.Recipe(
    [
        pp.Cast("MSSubClass", to="category"),
        # In these columns NA means that the house has none, which is the lowest grade.
        pp.Ordinal(GRADED, order=["NA", "Po", "Fa", "TA", "Gd", "Ex"]),
        pp.Impute("LotFrontage", by="Neighborhood"),
        pp.Impute(pp.numeric()),
        pp.Derive(
            TotalArea="TotalBsmtSF + GrLivArea",
            Baths="FullBath + BsmtFullBath + (HalfBath + BsmtHalfBath) / 2",
            Age="YrSold - YearBuilt",
        ),
        pp.Winsorize(AREAS),
        pp.Log(AREAS),
        pp.Drop(["3SsnPorch", "LowQualFinSF", "MiscVal", "MoSold", "PoolArea", "PoolQC"]),
        pp.Standardize(),
        pp.OneHot(min_count=5),
    ],
    target="SalePrice",
    ids="Id",
    target_steps=[pp.Log()],
)


def main(data: Path) -> None:
    houses = pp.read_table(data / "ames" / "train.csv")
    train, tune, test = pp.split(houses, sizes=(0.49, 0.21, 0.3), target="SalePrice")
    print("Training rows against test rows")
    print(pp.balance(train, test).text(limit=3))

    recipes = {"raw": raw, "engineered": engineered}
    tuning = pp.compare(recipes, train, holdout=tune)
    print(f"\nAll three models, on the tuning rows\n{tuning}")

    # The model is chosen before the test rows are looked at, so their one test needs no correction.
    best = tuning.gains.filter(metric="log_rmse").sort("score")["model"][0]
    print(f"\nThe best model there, {best}, on the test rows")
    print(pp.compare(recipes, pl.concat([train, tune]), best, holdout=test))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
