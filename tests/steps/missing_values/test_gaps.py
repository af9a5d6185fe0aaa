import pandas as pd
import pytest

import prepline as pp


@pytest.mark.parametrize(
    ("how", "kept"), [("any", "a"), (0.0, "a"), (0.49, "ab"), (0.5, "abc"), ("all", "abcd")]
)
def test_columns_go_above_their_share_of_gaps(how, kept):
    table = {name: [None] * gaps + [1.0] * (4 - gaps) for gaps, name in enumerate("abcde")}
    assert pp.Recipe([pp.DropMissingColumns(how=how)]).fit(table).inputs == list(kept)


def test_ames_gets_one_indicator_for_each_pattern_of_gaps(data):
    ames = pd.read_csv(data / "ames" / "train.csv")
    gaps = ames.isna().loc[:, lambda frame: frame.any()].sort_index(axis=1).T.drop_duplicates().T
    found = pp.Recipe([pp.MissingIndicator()]).fit(ames).apply(ames).filter(like="_missing")
    assert gaps.shape[1] < ames.isna().any().sum()
    assert found.astype(bool).sort_index(axis=1).equals(gaps.add_suffix("_missing").sort_index(axis=1))


@pytest.mark.parametrize(
    ("other", "repeats"),
    [([True, False, False], True), ([0, 1, 1], True), ([1, 0, 5], False), ([True, True, False], False)],
)
def test_an_indicator_does_not_repeat_a_column(other, repeats):
    table = {"x": [None, 1, 2], "other": other}
    assert ("x_missing" not in pp.Recipe([pp.MissingIndicator()]).fit(table).features) == repeats
    assert "x_missing" in pp.Recipe([pp.MissingIndicator(always=True)]).fit(table).features


def test_an_indicator_does_not_repeat_a_one_hot_level():
    table = {"garage": ["none", "built in", "apart"], "year": [None, 1990, 2001]}
    prep = pp.Recipe([pp.OneHot(), pp.MissingIndicator()]).fit(table)
    assert "year_missing" not in prep.features
    assert "garage_none" in prep.program.steps[1].notes[0]
