"""A product with a matrix that overflows rejects its row, in every runtime and export."""

import numpy as np
import polars as pl
import pytest

import prepline as pp
from tests.export.engines import assert_faithful, engine, postgres  # noqa: F401
from tests.spark_session import spark  # noqa: F401


@pytest.mark.parametrize("step", [pp.Pca(whiten=True), pp.Svd(components=2)], ids=["Pca", "Svd"])
def test_components_that_overflow_reject_their_row(engine, step):  # noqa: F811
    prep = pp.Recipe([step]).fit({"a": [-3e-3, 1e-3, 3e-3, -1e-3], "b": [-3e-3, -1e-3, 3e-3, 1e-3]})
    # Whitened, the terms of one component overflow with opposite signs, which would add up to NaN.
    frame = pl.DataFrame({"a": [1.7e308, 1.7e308, 1.0, None], "b": [1.7e308, -1.7e308, 2.0, 1.0]})
    rejected = prep.screen(frame)[1]
    assert rejected["row"].to_list() == [0, 1]
    assert all("too large" in reason for reason in rejected["reason"])
    for row in frame[:2].rows(named=True):
        with pytest.raises(pp.Rejected, match="too large"):
            prep.apply_row(row)
    long = prep.apply_matrix(pl.concat([frame] * 50_000), on_reject="drop")
    np.testing.assert_array_equal(np.isnan(long[:, 0]), [False, True] * 50_000)
    assert_faithful(engine, prep, frame)
