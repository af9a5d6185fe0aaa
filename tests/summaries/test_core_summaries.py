import json

import numpy as np
import pytest
from hypothesis import given, strategies as st

from prepline.algorithms.coded import Coded
from prepline.program import Field, ops
from prepline.summaries import Counts, Moments, Total

X, C = ops.read(Field("x", "number")), ops.read(Field("c", "category"))


def merged(make, pieces):
    parts = [make() for _ in pieces]
    for part, piece in zip(parts, pieces, strict=True):
        part.scan(piece)
    for part in parts[1:]:
        parts[0].merge(part)
    parts[0].finish()
    return parts[0]


@pytest.mark.parametrize("pieces", [1, 7])
def test_moments_match_nist(data, pieces):
    for name, certified in json.loads((data / "reference/nist_certified.json").read_text()).items():
        values = np.array(
            (data / "reference" / certified["file"]).read_text().split("-----")[-1].strip("-").split(), float
        )
        seen = merged(lambda: Moments(X), np.array_split(values, pieces))
        assert seen.count == certified["n"], name
        assert seen.mean == pytest.approx(float(certified["mean"]), rel=1e-14), name
        # Reading NumAcc4's decimals as floats already moves its deviation in the ninth digit.
        sample_std = seen.std * np.sqrt(seen.count / (seen.count - 1))
        assert sample_std == pytest.approx(
            float(certified["sd_ddof1"]), rel=1e-8 if "NumAcc" in name else 1e-13
        ), name


@pytest.mark.parametrize("scale", [1e-300, 1e-170, 1, 1e170, 5e307])
def test_moments_are_right_at_the_extremes(scale):
    values = np.array([-3, 1, np.nan, 2, 3]) * scale
    for pieces in ([values], np.array_split(values, 5)):
        seen = merged(lambda: Moments(X), pieces)
        assert (seen.mean / scale, seen.std / scale) == pytest.approx(
            (0.75, np.std([-3, 1, 2, 3])), rel=1e-13
        )


@given(
    st.lists(st.lists(st.floats(-1e3, 1e3) | st.just(np.nan), max_size=6), min_size=1),
    st.sampled_from([0, 1e9]),
)
def test_number_summaries_merged_from_pieces_equal_the_whole(pieces, offset):
    pieces = [np.array(piece, float) + offset for piece in pieces]
    whole = np.concatenate(pieces)
    present = whole[~np.isnan(whole)]
    seen = merged(lambda: Moments(X), pieces)
    assert (seen.count, seen.missing) == (len(present), len(whole) - len(present))
    if len(present):
        assert (seen.min, seen.max) == (present.min(), present.max())
        assert seen.mean == pytest.approx(present.mean(), rel=1e-12, abs=1e-12)
        assert seen.std == pytest.approx((present - present[0]).std(), rel=1e-12, abs=1e-12)
    assert merged(lambda: Total(X), pieces).total == pytest.approx(present.sum(), rel=1e-12, abs=1e-9)


@given(st.lists(st.lists(st.sampled_from(["a", "b", "c", None]), max_size=6), min_size=1))
def test_counts_merged_from_pieces_equal_the_whole(pieces):
    whole = [value for piece in pieces for value in piece]
    seen = merged(lambda: Counts(C), [Coded.of(piece) for piece in pieces])
    assert dict(seen.counts) == {level: whole.count(level) for level in set(whole) - {None}}
    assert seen.missing == whole.count(None)
