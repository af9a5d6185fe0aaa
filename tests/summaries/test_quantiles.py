import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st

import prepline as pp
from prepline.program import Field, ops
from prepline.summaries import Distribution, Quantiles
from prepline.summaries.histogram import Histogram

X = ops.read(Field("x", "number"))
SHARES = [0, 0.001, 0.25, 0.5, 0.9, 1]
rng, ROWS = np.random.default_rng(0), 300_000
COLUMNS = {
    "normal with gaps": np.where(rng.random(ROWS) < 0.1, np.nan, rng.normal(size=ROWS)),
    "sorted": np.sort(rng.lognormal(size=ROWS)),
    "a narrow band among wild values": np.r_[
        1.7e15 + rng.random(ROWS) * 1e6, 10 ** rng.uniform(-300, 300, 70_000)
    ],
    "mostly zeros of both signs": np.where(
        rng.random(ROWS) < 0.6, rng.choice([0.0, -0.0], ROWS), rng.random(ROWS)
    ),
    "few values": rng.integers(-3, 9, ROWS).astype(float),
}


def one_pass(summary, pieces):
    parts = [summary.copy() for _ in pieces]
    for part, piece in zip(parts, pieces, strict=True):
        part.scan(piece)
        part.shrink()
    for part in parts[1:]:
        parts[0].merge(part)
    return parts[0]


def streamed(summary, pieces):
    while (summary := one_pass(summary, pieces)).refine():
        pass
    summary.finish()
    return summary


@pytest.mark.parametrize("name", COLUMNS)
def test_streamed_quantiles_are_exact(name):
    values = COLUMNS[name]
    seen = streamed(Quantiles(X, SHARES), [values[:0], *np.array_split(values, 7)])
    np.testing.assert_allclose(seen.values, np.nanquantile(values, SHARES), rtol=1e-14)
    assert (seen.missing, seen.count) == (np.isnan(values).sum(), np.isfinite(values).sum())


@pytest.mark.parametrize("name", COLUMNS)
def test_a_streamed_distribution_keeps_its_rank_error_however_it_is_cut(name):
    values = COLUMNS[name]
    seen = streamed(Distribution(X), np.array_split(values, 3))
    other = streamed(Distribution(X), np.array_split(np.random.default_rng(1).permutation(values), 8))
    assert np.array_equal(seen.values, other.values)
    assert np.array_equal(seen.counts, other.counts)
    ordered = np.sort(values[~np.isnan(values)])
    errors = np.cumsum(seen.counts) - ordered.searchsorted(seen.values, side="right")
    assert np.abs(errors).max() <= (0.0005 * len(ordered) if seen.caveat else 0)
    assert bool(seen.caveat) == (name != "few values")
    assert (seen.values[0], seen.values[-1], seen.counts.sum()) == (ordered[0], ordered[-1], len(ordered))
    assert np.isin(seen.values, ordered).all()


def test_a_common_value_keeps_its_exact_count():
    values = np.r_[COLUMNS["sorted"], np.full(300, 1.000001)]
    seen = streamed(Distribution(X), np.array_split(values, 4))
    assert (seen.values[seen.counts.argmax()], seen.counts.max()) == (1.000001, 300)


def test_what_is_kept_does_not_grow_with_the_rows():
    pieces = [np.random.default_rng(seed).normal(size=100_000) for seed in range(10)]
    assert len(pickle.dumps(one_pass(Quantiles(X, [0.5]), pieces))) < 400_000


@pytest.mark.parametrize("values", [[], [np.nan], [2.5], [-1.7e308, 1.7e308]])
def test_a_stream_of_next_to_nothing_equals_memory(values):
    held = Quantiles(X, SHARES)
    held.scan(np.array(values, float))
    held.finish()
    assert streamed(Quantiles(X, SHARES), np.array_split(np.array(values, float), 3)).values == held.values


def test_values_that_change_between_passes_are_an_error():
    seen = one_pass(Quantiles(X, [0.5]), [COLUMNS["sorted"]])
    assert seen.refine()
    with pytest.raises(pp.PreplineError, match="changed between two passes"):
        one_pass(seen, [COLUMNS["sorted"] + 50]).refine()


@given(*[st.lists(st.floats(allow_nan=False, allow_infinity=False))] * 2, st.integers(2, 9))
def test_merging_histograms_equals_making_one(first, second, most):
    def of(values):
        return Histogram.of(np.sort(np.array(values, float)) + 0.0, most)

    whole = of(first + second)
    np.testing.assert_equal(tuple(of(first).merged(of(second), most)), tuple(whole))
    assert len(whole.counts) <= most
