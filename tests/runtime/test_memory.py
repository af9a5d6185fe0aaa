import numpy as np
import pandas as pd
import polars as pl
import pytest

import prepline as pp
from prepline.runtime.batch import memory

ROWS = 30_000
PREP = pp.Recipe([pp.OneHot()]).fit({"c": [str(level) for level in range(300)]})


def table(level):
    return pl.DataFrame({"c": [str(level)] * ROWS})


@pytest.mark.parametrize(
    "hold",
    [
        lambda rows: PREP.apply_matrix(rows)[:, :2][::2],
        lambda rows: PREP.apply(rows)[:, :2],
        lambda rows: PREP.apply(rows.to_pandas()).iloc[:, :2],
        lambda rows: PREP.apply(rows.to_arrow()).select([0, 1]),
        lambda rows: pd.DataFrame(PREP.apply_matrix(rows), copy=False).iloc[:, :2],
    ],
)
def test_memory_is_not_reused_while_any_part_of_a_result_is_held(hold):
    first = hold(table(0))
    hold(table(1))
    assert (np.asarray(first) == [1, 0]).all()


def test_reused_memory_keeps_nothing_of_the_last_result(monkeypatch):
    monkeypatch.setattr(memory, "_spare", {})
    monkeypatch.setattr(memory, "_SECONDS_KEPT", 30)
    address = PREP.apply_matrix(table(0)).ctypes.data
    second = PREP.apply_matrix(table(1))
    assert second.ctypes.data == address
    assert second.sum() == second[:, 1].sum() == ROWS


def test_a_column_with_nulls_keeps_its_memory_too():
    prep, gappy = (
        pp.Recipe([pp.Center()]).fit({"x": [0.5, -0.5]}),
        pl.Series("x", [1.0, None])[np.arange(2**21) % 2],
    )
    first = pp.Recipe([pp.Center()]).fit({"x": [0.5, 1.5]}).apply(gappy.to_frame())["x"].head(2)
    prep.apply((gappy + 5).to_frame().cast(pl.Float32))
    assert first.to_list() == [0.0, None]
