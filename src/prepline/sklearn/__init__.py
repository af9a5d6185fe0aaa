"""Recipes as scikit-learn estimators. A grid reaches a step's parameter as `recipe__impute__strategy`."""

from prepline.sklearn.predictors import RecipeClassifier, RecipeRegressor
from prepline.sklearn.transformer import RecipeTransformer

__all__ = ["RecipeClassifier", "RecipeRegressor", "RecipeTransformer"]
