import copy

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from prepline.algorithms.coded import Coded
from prepline.program import Field, ops
from prepline.summaries.covariance import Covariance, Side
from prepline.summaries.digests import DigestCounts
from prepline.summaries.groups import GroupMoments, GroupSums
from prepline.summaries.items import ItemCounts
from prepline.summaries.ranges import BlockRanges

X, C = ops.read(Field("x", "number")), ops.read(Field("c", "category"))
rng = np.random.default_rng(0)
VALUES = np.where(rng.random((3, 200)) < 0.2, np.nan, rng.integers(50, size=(3, 200)))
TEXTS = Coded(np.sort(rng.integers(5, size=200)), ["b", "a", None, "b", "c", "unused"])
BLOCK = sparse.random(200, 6, 0.2, "csr", rng=0) @ sparse.diags([1.0, 0, -1, 1, 1, 1])
each_cut = pytest.mark.parametrize("cuts", [[], [0, 1, 70, 70, 150]], ids=["whole", "pieces"])


def filled(summary, columns, cuts):
    pieces = [copy.copy(summary) for _ in range(len(cuts) + 1)]
    for piece, start, stop in zip(pieces, [0, *cuts], [*cuts, 200], strict=True):
        piece.scan(*(column[start:stop] for column in columns))
    for piece in reversed(pieces[1:]):
        pieces[0].merge(piece)
    pieces[0].finish()
    return pieces[0]


def groups(values):
    return pd.Series(values).groupby(pd.Series(TEXTS.to_list()), dropna=False)


@each_cut
def test_group_sums(cuts):
    values, fold = np.nan_to_num(VALUES[0]), np.arange(200.0) % 2
    seen = filled(GroupSums(C, [X], X, 2), [TEXTS, fold, values], cuts)
    assert seen.levels == ["a", "b", "c"]
    assert seen.counts.sum(axis=1).tolist() == groups(values).size().tolist()
    assert seen.sums[0, :, 1].tolist() == groups(values * fold).sum().tolist()


@each_cut
def test_group_moments_far_from_zero(cuts):
    seen, oracle = filled(GroupMoments(C, X, True), [TEXTS, VALUES[0] + 1e12], cuts), groups(VALUES[0])
    np.testing.assert_allclose(seen.std, oracle.std(ddof=0), rtol=1e-13)
    for stat in ("mean", "median", "min", "max"):
        np.testing.assert_allclose(getattr(seen, stat), oracle.agg(stat) + 1e12, rtol=2e-16)


@each_cut
def test_correlations_of_columns_with_gaps_and_a_sparse_block(cuts):
    side = Side(
        [X, X, X, ops.indicators(X, width=6)], np.repeat([1e9, 0], [3, 6]), np.full(9, 4.0), np.arange(9) < 3
    )
    seen = filled(Covariance(side), [*(VALUES + 1e9), BLOCK], cuts)
    wanted = pd.DataFrame(np.hstack([VALUES.T, BLOCK.toarray()])).corr().fillna(0)
    np.testing.assert_allclose(seen.correlations(), wanted, atol=1e-12)


@each_cut
@pytest.mark.parametrize("block", [BLOCK, VALUES.T], ids=["sparse", "dense"])
def test_block_ranges(block, cuts):
    seen = filled(BlockRanges(X), [block], cuts)
    dense = block.toarray() if sparse.issparse(block) else block
    assert seen.indices.tolist() == np.flatnonzero(dense.any(axis=0)).tolist()
    wanted = [stat(dense[:, seen.indices], axis=0) for stat in (np.nanmin, np.nanmax, np.nanmean)]
    np.testing.assert_allclose([seen.min, seen.max, seen.mean], wanted)


@each_cut
def test_digest_and_item_counts(cuts):
    sizes = groups(VALUES[0]).size()
    assert sorted(filled(DigestCounts(C, "md5"), [TEXTS], cuts).counts) == sorted(sizes.iloc[:3])
    lists = Coded(TEXTS.codes, [level and (level, "all", None, "all") for level in TEXTS.levels])
    seen = filled(ItemCounts(C), [lists], cuts)
    assert seen.counts == {**sizes.iloc[:3], "all": sizes.iloc[:3].sum()}
    assert (seen.missing, seen.longest) == (sizes.iloc[3], 4)
