import numpy as np
import pytest

from prepline.algorithms.search import Search

rng = np.random.default_rng(0)
EDGES = {
    "none": np.empty(0),
    "few": np.arange(7.0),
    "normal": rng.normal(size=1000),
    "long tail": rng.lognormal(0, 8, size=1000),
    "neighbouring floats": 1e300 * (1 + np.arange(100) * 2.0**-52),
    "subnormal": np.arange(100) * 5e-324,
    "all floats": np.linspace(-1.7, 1.7, 100) * 1e308,
}


@pytest.mark.parametrize("name", EDGES)
def test_it_agrees_with_a_binary_search(name):
    edges = np.unique(EDGES[name])
    near = [edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)]
    x = np.concatenate([*near, rng.normal(0, 3, size=1000), [-np.inf, np.inf, 0.0, np.nan]])
    with np.errstate(all="ignore"):
        found = Search(edges)(x)
    np.testing.assert_array_equal(found[:-1], edges.searchsorted(x[:-1], side="right"))
    assert 0 <= found[-1] <= len(edges)
