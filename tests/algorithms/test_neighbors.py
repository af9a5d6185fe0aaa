import tracemalloc

import numpy as np
import pytest

from prepline.algorithms.neighbors import Index, value_order


def brute_force(points, queries, k, scales, levels):
    with np.errstate(all="ignore"):
        differences = queries[:, None] - points
        squares = np.where(levels, 2.0 * (differences != 0), np.minimum((differences / scales) ** 2, 1e300))
        shared = ~np.isnan(differences)
        distances = np.where(shared, squares, 0).sum(axis=2) / shared.sum(axis=2)
    mantissas, exponents = np.frexp(distances)
    distances = np.ldexp(np.floor(mantissas * 2**37 + 0.5), exponents - 37)
    found = np.argsort(distances, axis=1, kind="stable")[:, :k]
    found = np.where(np.isnan(np.take_along_axis(distances, found, axis=1)), -1, found)
    return np.pad(found, ((0, 0), (0, k - found.shape[1])), constant_values=-1)


DRAWS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "far from zero": lambda rng, shape: 1e12 + rng.normal(size=shape),
    "tied": lambda rng, shape: rng.integers(3, size=shape) * 1.0,
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) ** 5,
    "tight clusters": lambda rng, shape: rng.integers(2, size=shape) * 1e3 + rng.normal(size=shape) * 1e-6,
    "mostly zero": lambda rng, shape: rng.normal(size=shape) * (rng.random(shape) < 0.1),
    "tiny": lambda rng, shape: rng.normal(size=shape) * 1e-30,
    "huge": lambda rng, shape: rng.normal(size=shape) * 1e100,
}


@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize(("size", "k"), [(1, 3), (40, 5), (300, 40), (4200, 3)])
@pytest.mark.parametrize(
    ("gaps", "levels"), [(0, [0, 0, 0]), (0.3, [0, 0, 0]), (0, [0, 3]), (0.2, [0, 4, 50])]
)
def test_the_search_equals_brute_force(draw, size, k, gaps, levels):
    rng, levels = np.random.default_rng(size), np.array(levels)
    rows = DRAWS[draw](rng, (size + 70, len(levels)))
    rows = np.where(levels, rng.integers(np.maximum(levels, 1), size=rows.shape), rows)
    rows[-5:, levels > 0] = -1
    rows[-2:, 0] = 1e20, -1e300
    rows[rng.random(rows.shape) < gaps] = np.nan
    points, queries, scales = rows[:size], rows[size:], np.linspace(1, 2, len(levels))
    found = Index(points, k, scales, levels, gappy=bool(gaps)).nearest(queries)[0]
    np.testing.assert_array_equal(found, brute_force(points, queries, k, scales, levels))


def test_threads_and_batches_do_not_change_the_result():
    points = np.random.default_rng(0).normal(size=(3000, 4))
    index = Index(points, 4, np.ones(4), np.zeros(4))
    found, distances = index.nearest(points)
    for row in (0, 1499, 1500, 2999):
        alone = index.nearest(points[[row]])
        assert (alone[0][0].tolist(), alone[1][0].tolist()) == (found[row].tolist(), distances[row].tolist())
    assert (found[:, 0] == np.arange(3000)).all()


def test_memory_stays_bounded_when_no_point_can_be_ruled_out():
    points = np.random.default_rng(0).normal(size=(20_000, 2))
    index = Index(points, 2, np.ones(2), np.zeros(2))
    tracemalloc.start()
    found = index.nearest(points[:100] + np.array([1e30, 0]))[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found == [0, 1]).all()
    assert peak < 40e6


def test_value_order_ignores_the_order_of_rows():
    rows = np.random.default_rng(0).integers(4, size=(50, 2)) * np.array([1.0, np.nan])
    one, other = (own[value_order(own, np.random.default_rng(1))] for own in (rows, rows[::-1]))
    np.testing.assert_array_equal(one, other)
