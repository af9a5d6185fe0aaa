import polars as pl
import pytest
from polars.testing import assert_frame_equal

import prepline as pp
from prepline.runtime.batch import lazy
from prepline.tables.pieces import from_pieces


@pytest.fixture
def prep(monkeypatch):
    monkeypatch.setattr(lazy, "piece_rows", lambda _: 10)
    return pp.Recipe([pp.Center(), pp.OneHot()], ids="id").fit({"id": [0, 1], "^x$": [1, 3], "c": ["a", "b"]})


@pytest.fixture
def table():
    values = ["bad" if row in (37, 38, 81) else str(row) for row in range(95)]
    return pl.DataFrame({"id": range(95), "^x$": values, "c": ["a", "b", "z", None, "a"] * 19})


def test_a_rejected_row_has_its_true_number_and_all_are_counted(prep, table):
    with pytest.raises(pp.Rejected) as caught:
        prep.apply(table.lazy()).collect()
    assert (caught.value.row, caught.value.count) == (37, 3)


@pytest.mark.parametrize("on_reject", ["null", "drop"])
@pytest.mark.parametrize(
    "query",
    [
        lambda frame: frame,
        lambda frame: frame.head(25),
        lambda frame: frame.filter(pl.col("c_a") == 1).select(pl.nth(1), "id").head(20),
        lambda frame: frame.slice(33, 12),
        lambda frame: frame.select(pl.len()),
    ],
)
def test_a_query_on_the_result_equals_the_eager_one(prep, table, on_reject, query):
    wanted = query(prep.apply(table, on_reject=on_reject))
    assert_frame_equal(query(prep.apply(table.lazy(), on_reject=on_reject)).collect(), wanted)


@pytest.mark.parametrize("rows", [0, 95])
def test_screening_streams(prep, table, rows):
    for found, wanted in zip(prep.screen(table[:rows].lazy()), prep.screen(table[:rows]), strict=True):
        assert_frame_equal(found.collect(), wanted)


def test_a_head_does_not_read_the_whole_table(prep, table):
    read = []

    def pieces():
        for number in range(1000):
            read.append(number)
            yield table[:10]

    assert prep.apply(from_pieces(pieces, table.schema)).head(15).collect().height == 15
    assert len(read) < 500
