"""Categories stay categories for trees, when that is asked for."""

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

import prepline as pp
from prepline.sklearn import RecipeRegressor

rng = np.random.default_rng(0)
SHOP = rng.integers(5, size=400)
TABLE = pl.DataFrame({"shop": [f"s{n}" for n in SHOP], "x": rng.normal(size=400)})
TABLE = TABLE.with_columns(y=3 * (SHOP % 2) + rng.normal(size=400))


def test_a_booster_gets_native_categories():
    recipe = pp.auto(TABLE, "y", model="tree", categories="native")
    assert recipe.fit(TABLE).apply(TABLE).schema["shop"] == pl.Enum
    fitted = RecipeRegressor(recipe, HistGradientBoostingRegressor(max_iter=30)).fit(TABLE)
    assert fitted.model_.is_categorical_.sum() == 1 and fitted.score(TABLE) > 0.6
    assert "shop_s1" in pp.auto(TABLE, "y", model="tree").fit(TABLE).features


def test_only_trees_take_them():
    with pytest.raises(pp.PreplineError, match="native"):
        pp.auto(TABLE, "y", categories="native")
