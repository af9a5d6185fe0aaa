"""Checks that a peer's output agrees with ours. Libraries name and order their columns differently."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import polars as pl

Agree = Callable[[pl.DataFrame, pl.DataFrame], None]


def paired(alike: Callable[[pl.Series, pl.Series], bool], extra: bool = False) -> Agree:
    """Each of our columns must be like one of the peer's. With `extra`, the peer may have more."""

    def agree(ours: pl.DataFrame, theirs: pl.DataFrame) -> None:
        assert ours.height == theirs.height and (extra or ours.width == theirs.width), (
            ours.shape,
            theirs.shape,
        )
        left = theirs.head(2000).get_columns()
        for column in ours.head(2000):
            at = next((at for at, other in enumerate(left) if alike(column, other)), None)
            assert at is not None, f"no column of the peer's is like {column.name}"
            del left[at]

    return agree


def _numbers(column: pl.Series) -> np.ndarray:
    return (column.dt.epoch("us") if column.dtype.is_temporal() else column).cast(pl.Float64).to_numpy()


def _is_text(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Object)


def same(tolerance: float = 1e-9, share: float = 1.0, extra: bool = False) -> Agree:
    """That share of the values must agree: a peer may put an edge on the other side of one row."""

    def alike(a: pl.Series, b: pl.Series) -> bool:
        if _is_text(a) or _is_text(b):
            return a.to_list() == b.to_list()
        return np.isclose(_numbers(a), _numbers(b), tolerance, tolerance, equal_nan=True).mean() >= share

    return paired(alike, extra)


def correlated(least: float = 0.999, extra: bool = False) -> Agree:
    """The same but for scale, shift and sign."""

    def alike(a: pl.Series, b: pl.Series) -> bool:
        both = np.array([_numbers(a), _numbers(b)])
        return abs(np.corrcoef(both[:, ~np.isnan(both).any(axis=0)])[0, 1]) >= least

    return paired(alike, extra)


def _part_alike(a: pl.Series, b: pl.Series) -> bool:
    left, right = (column.cast(pl.String) if column.dtype != pl.Object else column for column in (a, b))
    return len(set(zip(left, right, strict=True))) == len(set(left)) == len(set(right))


# The labels may differ, so long as they part the rows alike.
same_groups = paired(_part_alike)
