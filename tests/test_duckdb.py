import duckdb
import numpy as np
import pytest

import prepline as pp
from prepline.duckdb import register_embedding
from tests import tiny_models


def test_a_text_column_becomes_an_array_column(tmp_path):
    table = tiny_models.text_model(tmp_path)
    connection = duckdb.connect()
    register_embedding(connection, pp.EmbedText(model=tmp_path, normalize=False), "meaning")
    connection.execute(
        "CREATE TABLE notes AS SELECT i, ['good', 'bad', NULL][i % 3 + 1] AS t FROM range(4500) r(i)"
    )
    rows = connection.sql("SELECT typeof(meaning(t)), meaning(t) FROM notes ORDER BY i").fetchall()
    assert rows[0][0] == "FLOAT[4]"
    wanted = [table[[2, 6]].mean(axis=0), table[[2, 7]].mean(axis=0), [0] * 4] * 1500
    np.testing.assert_allclose([row[1] for row in rows], wanted, atol=1e-6)


def test_a_preprocessor_of_other_inputs_is_refused():
    with pytest.raises(pp.PreplineError, match="one input is text"):
        register_embedding(duckdb.connect(), pp.Recipe([pp.Standardize()]).fit({"x": [1, 2]}))
