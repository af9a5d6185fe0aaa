"""Trace features back to input columns, and sum values that were given for features."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from prepline.errors import PreplineError, counted, near_miss, quote
from prepline.program import Expr, Program
from prepline.program.graph import walk
from prepline.tables.frame import as_frame, like

NO_INPUT = "(no input)"


def made_from(program: Program, fillers: bool = True) -> dict[str, list[str]]:
    """For each feature or block, its inputs. Without `fillers`, not those that only fill another's gaps."""
    found: dict[Expr, frozenset[str]] = {}
    for node in walk(column.expr for column in program.features):
        args = node.args[:1] if not fillers and node.op == "fill" and found[node.args[0]] else node.args
        parts = {found[arg] for arg in args if found[arg]}
        own = [node.attrs["field"].name] if node.op == "input" else []
        found[node] = parts.pop() if len(parts) == 1 else frozenset(own).union(*parts)
    return {column.name: sorted(found[column.expr]) for column in program.features}


def by_input(program: Program, values: Any) -> Any:
    """Sum importances or attributions back to the input columns. The total stays the same.

    A feature with several inputs gives each an equal share. A column that only fills another's gaps gets none.

    Args:
        values: A number for each feature, in order or by name; or a matrix or table with a column for each.

    Returns:
        For one number a feature, a dict by input, largest in size first. Otherwise, a table with a column
        for each input.

    Example:
        >>> prep = pp.Recipe([pp.OneHot()]).fit({"age": [20, 40], "town": ["Ely", "Rye"]})
        >>> by_input(prep.program, [0.25, 0.5, 0.25])
        {'town': 0.75, 'age': 0.25}
    """
    from scipy import sparse

    sources = {name: own or [NO_INPUT] for name, own in made_from(program, fillers=False).items()}
    places = {name: at for at, name in enumerate(dict.fromkeys(n for own in sources.values() for n in own))}
    entries = [(1 / len(own), at, places[n]) for at, own in enumerate(sources.values()) for n in own]
    shares, *where = zip(*entries, strict=True)
    widths = [column.expr.width or 1 for column in program.features]
    blocks = np.repeat(np.arange(len(widths)), widths)
    summed = sparse.csr_array((np.ones(program.width), (np.arange(program.width), blocks)))

    given = values if sparse.issparse(values) else _numbers(program, values)
    if given.ndim not in (1, 2) or given.shape[-1] != program.width:
        raise PreplineError(
            f"by_input: the values have shape {given.shape}, and there are {counted(program.width, 'feature')}. "
            "Give one value for each, or a matrix with a column for each."
        )
    totals = given @ summed @ sparse.csr_array((shares, tuple(where)))
    totals = totals.toarray() if sparse.issparse(totals) else totals
    if totals.ndim == 1:
        return dict(sorted(zip(places, totals.tolist(), strict=True), key=lambda item: -abs(item[1])))
    table = like(values, pl.DataFrame(totals, list(places), orient="row"))
    if hasattr(values, "iloc"):
        table.index = values.index
    return table


def _numbers(program: Program, values: Any) -> np.ndarray:
    """The values in the features' order. Those that have names are matched by name."""
    if hasattr(values, "iloc") and values.ndim == 1 and all(isinstance(key, str) for key in values.index):
        values = values.to_dict()
    if hasattr(values, "columns") or hasattr(values, "column_names"):
        frame = as_frame(values)
        values = {name: frame.column(name) for name in frame.names}
    try:
        if not isinstance(values, Mapping):
            return np.asarray(values, np.float64)
        columns = np.array([np.asarray(own, np.float64) for own in values.values()])
    except (TypeError, ValueError):
        raise PreplineError("by_input: the values must be numbers, one for each feature.") from None
    places = {name: at for at, name in enumerate(program.names)}
    for name in values:
        if name not in places:
            raise PreplineError(f"by_input: there is no feature {quote(name)}.{near_miss(str(name), places)}")
    ordered = np.zeros((program.width, *columns.shape[1:]))
    ordered[[places[name] for name in values]] = columns
    return ordered.T
