"""The forms of table that the peers take, and the conversions of what they give."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from scipy.sparse import issparse


class Form(NamedTuple):
    """The quickest way to a peer's input from a Polars frame, a pandas frame, and a dict with its schema."""

    of_polars: Callable[[pl.DataFrame], Any]
    of_pandas: Callable[[pd.DataFrame], Any]
    of_row: Callable[[dict[str, Any], pl.Schema], Any]


def _array(row: dict[str, Any], schema: pl.Schema) -> np.ndarray:
    return np.array([list(row.values())], float if schema.dtypes()[0].is_numeric() else object)


POLARS = Form(lambda table: table, pl.from_pandas, lambda row, schema: pl.DataFrame([row], schema))
PANDAS = Form(pl.DataFrame.to_pandas, lambda frame: frame, lambda row, _: pd.DataFrame([row]))
ARRAY = Form(pl.DataFrame.to_numpy, pd.DataFrame.to_numpy, _array)
ROW_MAJOR = ARRAY._replace(of_polars=lambda table: table.to_numpy(order="c"))
# The rest are for tables of one column.
SERIES = Form(
    pl.DataFrame.to_series,
    lambda frame: pl.from_pandas(frame.iloc[:, 0]),
    lambda row, schema: pl.Series(*schema.names(), list(row.values()), *schema.dtypes()),
)
LIST = Form(
    lambda table: table.to_series().to_list(),
    lambda frame: frame.iloc[:, 0].tolist(),
    lambda row, _: list(row.values()),
)


def dense(result: Any) -> Any:
    return result.toarray() if issparse(result) else result


def as_polars(result: Any) -> pl.DataFrame:
    if isinstance(result, pd.DataFrame | pd.Series):
        result = pl.from_pandas(result)
    if isinstance(result, pl.DataFrame | pl.Series):
        return pl.DataFrame(result)
    array = dense(result)
    return pl.from_numpy(array.reshape(len(array), -1), orient="row")


def as_pandas(result: Any) -> Any:
    if isinstance(result, pl.DataFrame | pl.Series):
        return result.to_pandas()
    return pd.DataFrame(dense(result), copy=False)


def as_matrix(result: Any) -> Any:
    """Numbers in float64. A sparse result stays sparse."""
    if issparse(result):
        return result
    return np.asarray(result.to_numpy() if hasattr(result, "to_numpy") else result, np.float64)
