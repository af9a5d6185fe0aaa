import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import prepline as pp

TABLE = {"a": [1.0, None, 3.0], "b": [2.0, 5.0, 4.0], "town": ["Ely", "Rye", "Ely"]}


@pytest.fixture(scope="module")
def prep():
    fitted = pp.Recipe([pp.ImputeNeighbors(k=1), pp.Derive(ratio="a / b"), pp.OneHot()]).fit(TABLE)
    assert fitted.features == ["a", "b", "town_Ely", "town_Rye", "ratio"]
    return fitted


def test_shares_are_equal_and_filling_gaps_earns_none(prep):
    assert list(prep.by_input([1, 2, 4, -16, 6]).items()) == [("town", -12), ("b", 5), ("a", 4)]


def test_named_values_match_by_name(prep):
    expected = {"a": 1, "b": 1, "town": 3}
    assert prep.by_input({"ratio": 2, "town_Rye": 3}) == expected
    assert prep.by_input(pd.Series({"ratio": 2, "town_Rye": 3})) == expected
    frame = prep.by_input(pd.DataFrame({"ratio": [2], "town_Rye": [3]}, index=["r"]))
    assert frame.loc["r"].to_dict() == expected


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_each_rows_total_is_kept(prep, form):
    values = np.random.default_rng(0).normal(size=(3, 5))
    summed = prep.by_input(form(values))
    assert summed.sum_horizontal().to_numpy() == pytest.approx(values.sum(axis=1))
    assert summed["town"].to_numpy() == pytest.approx(values[:, 2] + values[:, 3])


@pytest.mark.parametrize(
    ("values", "message"),
    [([1, 2], "5 features"), ({"ration": 1}, 'Did you mean "ratio"'), (["x"] * 5, "numbers")],
)
def test_bad_values(prep, values, message):
    with pytest.raises(pp.PreplineError, match=message):
        prep.by_input(values)
