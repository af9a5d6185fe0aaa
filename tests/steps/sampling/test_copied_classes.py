"""A step that goes by how often a value occurs learns the same after a class was copied as before."""

import numpy as np
import polars as pl
import pytest

import prepline as pp

ROWS = 200
_rng = np.random.default_rng(0)
_words = _rng.choice([f"w{at}" for at in range(150)], (ROWS, 2))
TABLE = pl.DataFrame(
    {
        "shop": _words[:, 0],
        "plan": _rng.choice(["a", "b"], ROWS),
        "note": [f"the {first} {second}" for first, second in _words],
        "tags": _words.tolist(),
        "spend": _rng.normal(size=ROWS),
        "y": np.arange(ROWS) % 10 == 0,
    }
)
COUNTING = [
    pp.OneHot("shop", min_count=3),
    pp.OneHot("shop", min_share=0.015),
    pp.OneHot("shop", max_levels=5),
    pp.PoolRare("shop"),
    pp.CountEncode("shop", share=True),
    pp.Cross(["shop", "plan"], min_count=2),
    pp.MultiHot(min_count=4),
    pp.BagOfWords("note"),
    pp.BagOfWords("note", buckets=32),
    pp.BagOfWords("note", min_count=4),
    pp.TokenSequence("note"),
    pp.Aggregate("spend", by="shop", stats=["count", "sum", "mean", "median"]),
    pp.Outliers("spend", method="dbscan", action="flag", threshold=0.03),
]


def features(steps, table=TABLE):
    return pp.Recipe(steps, target="y").fit(table).apply(TABLE)


@pytest.mark.parametrize("step", COUNTING, ids=repr)
@pytest.mark.parametrize("sampler", [pp.Oversample(), pp.Smote()], ids=repr)
def test_added_rows_are_not_counted(sampler, step):
    found, wanted = features([sampler, step]), features([step])
    assert found.columns == wanted.columns
    assert found.equals(wanted)


def test_a_streamed_table_does_not_count_them_either(tmp_path):
    TABLE.write_parquet(path := tmp_path / "table.parquet", row_group_size=50)
    step = pp.CountEncode("shop")
    assert features([pp.Oversample(), step], pl.scan_parquet(path)).equals(features([step]))


def test_later_steps_and_the_model_still_get_the_copies():
    recipe = pp.Recipe([pp.Oversample(), pp.PoolRare("shop"), pp.Center("spend")], target="y")
    adjusted = recipe.fit_adjust(TABLE)[1]
    assert (adjusted.height, adjusted["y"].mean()) == (360, 0.5)
    assert adjusted["spend"].mean() == pytest.approx(0, abs=1e-12)
