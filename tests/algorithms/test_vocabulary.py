import numpy as np
import polars as pl
import pytest

from prepline.algorithms.values import sorted_levels
from prepline.algorithms.vocabulary import Vocabulary


@pytest.mark.parametrize("size", [0, 1, 7, 50_000])
def test_places_are_those_of_a_dict(size):
    rng = np.random.default_rng(size)
    keys = [f"{'é' * (key % 20)}{key}" for key in rng.permutation(2 * size)[:size]]
    texts = [None, "", *keys, *(f"{'é' * (key % 20)}{key}" for key in range(2 * size))]
    places = {key: place for place, key in enumerate(keys)}
    assert Vocabulary(keys).places(pl.Series(texts)).tolist() == [places.get(text, -1) for text in texts]


@pytest.mark.parametrize("extra", [["+5.", ".5", "05", "-1E3", "1e999", "5.0"], ["a"], ["5\n"], ["1..2"]])
def test_many_levels_sort_as_few_do(extra):
    few = [*extra, "10", "9"]
    many = sorted_levels([*few, *map(str, range(100, 11_000))])
    assert [level for level in many if level in few] == sorted_levels(few)
