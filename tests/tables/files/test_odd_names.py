import polars as pl
import pytest

import prepline as pp


@pytest.mark.parametrize("rows", [2, 20_000])
@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "jsonl", "parquet"])
def test_names_that_look_like_patterns_survive_a_round_trip(tmp_path, suffix, rows):
    columns = {"^x.*$": [1.5, None], "*": ["=a", "b"], "^n$": [True, False], "xy": [1, 2]}
    table = pl.DataFrame({name: values * (rows // 2) for name, values in columns.items()})
    pp.write_table(table, tmp_path / f"t.{suffix}")
    assert pp.read_table(tmp_path / f"t.{suffix}").to_dict(as_series=False) == table.to_dict(as_series=False)
