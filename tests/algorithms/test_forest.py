"""Every way to compute a forest gives what a recursive walk of the same trees does."""

import numpy as np
import pytest

from prepline.algorithms import forest as module
from prepline.algorithms.forest import LEAF, Forest, is_forest
from prepline.algorithms.native import kernel
from prepline.program import Field, ops
from prepline.program.primitives.forest import forest
from prepline.runtime.rules import forest as rules
from prepline.runtime.rules.registry import VALUE_RULES

VALUES = [np.nan, -np.inf, np.inf, -1e308, -1, 0, 0.5, 1, 2, 3, 7, 1e300]


def random_forest(rng, splits, width, sizes=(0, 0, 1, 4)):
    """The arrays of 70 trees, and a function for each tree that gives a row's leaf."""
    arrays = {key: [] for key in ("columns", "thresholds", "missing_right", "sizes", "members", "values")}

    def grow(splits):
        if not splits:
            arrays["columns"].append(LEAF)
            arrays["values"].append(leaf := rng.normal(size=width))
            return lambda _: leaf
        column, cut, missing_right = rng.integers(3), rng.choice(VALUES[3:]), rng.random() < 0.5
        members = rng.choice(VALUES[3:], rng.choice(sizes)).tolist()
        for key, value in zip(arrays, (column, cut, missing_right, len(members)), strict=False):
            arrays[key].append(value)
        arrays["members"] += members
        left, right = grow(share := rng.integers(splits)), grow(splits - 1 - share)

        def walk(row):
            x = row[column]
            return (right if (missing_right if x != x else x in members if members else x > cut) else left)(
                row
            )

        return walk

    trees = [grow(rng.integers(splits + 1)) for _ in range(70)]
    return {key: np.array(values, float) for key, values in arrays.items()}, trees


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("way", ["plain", "scan", "walk", "source", "loop"])
def test_all_ways_give_the_same_bits(monkeypatch, way, width):
    rng = np.random.default_rng(width)
    (arrays, trees), rows = random_forest(rng, 20, width), rng.choice(VALUES, (75, 3))
    expected = [sum(tree(row) for tree in trees) for row in rows.tolist()]
    if way in ("source", "loop"):
        monkeypatch.setattr(rules, "_MAX_DEPTH", 2 if way == "loop" else 40)
        rules._generated.cache_clear()
        node = forest(*(ops.read(Field(name, "number")) for name in "abc"), **arrays)
        rule = VALUE_RULES["forest"](node)
        return np.testing.assert_array_equal([rule(*row) for row in rows.tolist()], expected)
    if way != "plain":
        for name in "LONG", "LOAD_AFTER", "COMPILE_AFTER":
            monkeypatch.setattr(kernel, name, 0)
        monkeypatch.setattr(module, "_FEW_SPLITS", 100 if way == "scan" else 0)
        monkeypatch.setattr(Forest, "_add_leaves", None)
    np.testing.assert_array_equal(Forest(**arrays).totals(list(rows.T)), expected)
    monkeypatch.setattr(module, "_PIECE", 32)
    monkeypatch.setattr(module, "run_all", lambda run, pieces: list(map(run, pieces)))
    np.testing.assert_array_equal(Forest(**arrays).totals(list(rows.T)), expected)


def test_one_row_gives_the_same_bits_once_compiled(monkeypatch):
    rng = np.random.default_rng(0)
    (arrays, trees), rows = random_forest(rng, 20, 1, sizes=[0]), rng.choice(VALUES, (200, 3))
    for name in "LONG", "LOAD_AFTER", "COMPILE_AFTER":
        monkeypatch.setattr(kernel, name, 0)
    total = Forest(**arrays).for_one_row(plain=None)
    expected = [sum(tree(row) for tree in trees) for row in rows.tolist()]
    np.testing.assert_array_equal([total(*row) for row in rows.tolist()], expected)


def test_whatever_passes_validation_stays_in_bounds_and_ends():
    """Every sequence of up to 11 splits and leaves is tried."""
    accepted = 0
    for size in range(1, 12):
        for bits in range(2**size):
            columns = np.array([(bits >> at & 1) - 1.0 for at in range(size)])
            zeros = np.zeros(bits.bit_count())
            arrays = columns, zeros, zeros, zeros, np.zeros(0), np.zeros((size - len(zeros), 1))
            if is_forest(1, *arrays):
                own, accepted = Forest(*arrays), accepted + 1
                reached = [*own.roots[:-1], *own.children[own.splits].ravel()]
                assert sorted(reached) == list(range(size))
                assert (own.children[own.splits] > own.splits[:, None]).all()
                assert own.roots[-1] == size
    # The ordered forests of full binary trees with n nodes number C(n - 1, (n - 1) // 2).
    assert accepted == 1 + 1 + 2 + 3 + 6 + 10 + 20 + 35 + 70 + 126 + 252
