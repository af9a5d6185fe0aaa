import polars as pl

import prepline as pp

TREES = {"c": [*["oak"] * 150, *["elm"] * 46, "ash", None, None, None]}
NEW = {"c": ["oak", "elm", "ash", "new", None]}


def applied(step, train=TREES):
    return pp.Recipe([step]).fit(train).apply(NEW)["c"].to_list()


def test_counts_and_shares():
    assert applied(pp.CountEncode()) == [150, 46, 1, 0, 3]
    assert applied(pp.CountEncode(share=True)) == [0.75, 0.23, 0.005, 0, 0.015]


def test_counts_agree_with_polars_on_a_real_column(data):
    films = pp.read_table(data / "IMDB-Movie-Data.csv").select("Director")
    found = pp.Recipe([pp.CountEncode()]).fit(films).apply(films)
    assert found.rows() == films.select(pl.len().over("Director")).rows()


def test_rare_and_unseen_levels_are_pooled_and_missing_is_not():
    assert applied(pp.PoolRare()) == ["oak", "elm", "other", "other", None]
    assert applied(pp.PoolRare(min_count=1)) == ["oak", "elm", "ash", "other", None]
    assert applied(pp.PoolRare(max_levels=1, label="rare")) == ["oak", "rare", "rare", "rare", None]


def test_the_pool_never_merges_with_a_common_level():
    assert applied(pp.PoolRare(label="oak")) == ["oak", "elm", "oak_", "oak_", None]
