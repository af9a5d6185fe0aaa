import polars as pl

import prepline as pp


def test_na_and_leading_zeros_survive_a_csv(edge_case, tmp_path):
    columns = edge_case("csv-na-zeros")[0]
    pl.DataFrame(columns).write_csv(tmp_path / "t.csv")
    assert pp.read_table(tmp_path / "t.csv").to_dict(as_series=False) == columns
