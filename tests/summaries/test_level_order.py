"""The levels of a coded column may repeat and come in any order, and no result depends on that."""

import numpy as np
import pytest

from prepline.algorithms.coded import Coded
from prepline.program import constant
from prepline.summaries import GroupSums, Spellings
from prepline.summaries.items import ItemCounts
from prepline.summaries.texts import SomeTexts

X = constant(0.0)


def codings(values):
    """The same rows with each level once, and with a level for each row in several orders."""
    yield Coded.of(values)
    for seed in range(3):
        order = np.random.default_rng(seed).permutation(len(values))
        yield Coded(np.argsort(order), [values[at] for at in order])


def scanned(summary, *columns):
    summary.scan(*columns)
    return summary


@pytest.mark.parametrize("distinct", [30, 500, 900])
def test_some_texts(distinct):
    values = [f"t{at}" for at in range(distinct)] * 3
    first, *rest = (scanned(SomeTexts(X), column) for column in codings(values))
    assert (list(first.counts.values()), first.complete) == ([3] * min(distinct, 500), distinct <= 500)
    for other in rest:
        assert (list(other.counts.items()), other.complete) == (list(first.counts.items()), first.complete)


def test_group_sums_to_the_last_bit():
    y = np.random.default_rng(0).lognormal(0, 5, 300)
    wanted = [float(np.cumsum(y[start::3])[-1]) for start in range(3)]
    for column in codings(["a", "b", None] * 100):
        assert scanned(GroupSums(X, [X]), column, np.zeros(300), y).sums.ravel().tolist() == wanted


def test_item_counts():
    for column in codings([("a", "b", "a"), ("b", None), (), None] * 2):
        seen = scanned(ItemCounts(X), column)
        assert (seen.counts, seen.missing, seen.longest) == ({"a": 2, "b": 4}, 2, 3)


def test_spellings():
    for column in codings(["1", "x", "NA", "y"]):
        seen = scanned(Spellings(X), column)
        assert (seen.has_words, seen.held) == (True, {"NA"})
