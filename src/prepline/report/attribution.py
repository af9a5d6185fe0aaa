"""Trace features back to input columns, and sum values that were given for features."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from prepline.algorithms.values import is_instance
from prepline.errors import PreplineError, counted, near_miss, quote
from prepline.program import Expr, Program
from prepline.program.graph import walk
from prepline.tables.frame import as_frame, like

NO_INPUT = "(no input)"
BASE_VALUE = "(base value)"


def events_name(table: str) -> str:
    """What an event table is called among the inputs."""
    return f"{table} (events)"


def sources_of(nodes: Iterable[Expr], fillers: bool) -> dict[Expr, frozenset[str]]:
    """The inputs of each node, given arguments first.

    Without `fillers`, only those that it measures: not a column that fills another's gaps, and an event table in
    place of the key and the time by which it is read.
    """
    found: dict[Expr, frozenset[str]] = {}
    for node in nodes:
        if not fillers and "events" in node.attrs:
            found[node] = frozenset([events_name(node.attrs["events"].name)])
            continue
        args = node.args[:1] if not fillers and node.op == "fill" and found[node.args[0]] else node.args
        parts = {found[arg] for arg in args if found[arg]}
        own = [node.attrs["field"].name] if node.op == "input" else []
        found[node] = parts.pop() if len(parts) == 1 else frozenset(own).union(*parts)
    return found


def made_from(program: Program, fillers: bool = True) -> dict[str, list[str]]:
    """For each feature or block, its inputs."""
    found = sources_of(walk(column.expr for column in program.features), fillers)
    return {column.name: sorted(found[column.expr]) for column in program.features}


def by_input(program: Program, values: Any) -> Any:
    """Sum importances or attributions back to the input columns. The total stays the same.

    A feature with several inputs gives each an equal share. A column that only fills another's gaps gets none.

    Args:
        values: A number for each feature, in order or by name; or a matrix or table with a column for each.
            Also a SHAP `Explanation`, or the contributions that LightGBM and XGBoost predict.

    Returns:
        For one number a feature, a dict by input, largest in size first. Otherwise, a table with a column
        for each input, and "(base value)" last if the contributions have one. An `Explanation` gives an
        `Explanation`. Values for several classes give a list with a result for each class.

    Examples:
        >>> prep = pp.Recipe([pp.OneHot()]).fit({"age": [20, 40], "town": ["Ely", "Rye"]})
        >>> by_input(prep.program, [0.25, 0.5, 0.25])
        {'town': 0.75, 'age': 0.25}
    """
    from scipy import sparse

    names, shares = _shares(program)
    if is_instance(values, "shap", "Explanation"):
        return _explanation(program, values, names, shares)
    if isinstance(values, list) and values and all(getattr(own, "ndim", 0) == 2 for own in values):
        return [by_input(program, own) for own in values]
    given, width = values.tocsr() if sparse.issparse(values) else _numbers(program, values), program.width
    if given.ndim == 3:
        if given.shape[1:] == (width, width + 1):
            raise PreplineError(
                f"by_input: in shape {given.shape}, either axis could be the classes. Give one class at a time."
            )
        # SHAP puts the classes last, and XGBoost puts them before the features and the base value.
        return by_input(program, list(np.moveaxis(given, 2 if given.shape[1] == width else 1, 0)))
    if given.ndim == 2 and given.shape[1] > width and not given.shape[1] % (width + 1):
        if given.shape[1] > width + 1:
            starts = range(0, given.shape[1], width + 1)
            return [by_input(program, given[:, at : at + width + 1]) for at in starts]
        names, shares = [*names, BASE_VALUE], sparse.block_diag([shares, [[1.0]]], "csr")
    if given.ndim not in (1, 2) or given.shape[-1] != shares.shape[0]:
        raise PreplineError(
            f"by_input: the values have shape {given.shape}, and there are {counted(width, 'feature')}. "
            "Give one value for each, or a matrix with a column for each."
        )
    totals = given @ shares
    totals = totals.toarray() if sparse.issparse(totals) else totals
    if totals.ndim == 1:
        return dict(sorted(zip(names, totals.tolist(), strict=True), key=lambda item: -abs(item[1])))
    table = like(values, pl.DataFrame(totals, names, orient="row"))
    if hasattr(values, "iloc"):
        table.index = values.index
    return table


def _shares(program: Program) -> tuple[list[str], Any]:
    """The inputs, and a sparse matrix of each feature's share in each."""
    from scipy import sparse

    sources = [own or [NO_INPUT] for own in made_from(program, fillers=False).values()]
    places = {name: at for at, name in enumerate(dict.fromkeys(name for own in sources for name in own))}
    entries = [(1 / len(own), at, places[name]) for at, own in enumerate(sources) for name in own]
    shares, *where = zip(*entries, strict=True)
    blocks = np.repeat(np.arange(len(sources)), [column.expr.width or 1 for column in program.features])
    return list(places), sparse.csr_array((shares, tuple(where)))[blocks]


def _explanation(program: Program, given: Any, names: list[str], shares: Any) -> Any:
    """SHAP's object for the inputs, which its plots take. Its features are matched by name where they have ours."""
    values, theirs = np.asarray(given.values, np.float64), list(given.feature_names or ())
    # The features come second, unless this is one row's explanation.
    one_row = values.ndim == 1 or len(getattr(given.data, "shape", ())) == 1
    axis = 0 if one_row else 1
    if values.shape[axis] != program.width:
        raise PreplineError(
            f"by_input: the explanation has {counted(values.shape[axis], 'feature')}, "
            f"and the preprocessor has {program.width:,}."
        )
    if set(theirs) == set(program.names):
        places = {name: at for at, name in enumerate(program.names)}
        shares = shares[[places[name] for name in theirs]]
    last = np.moveaxis(values, axis, -1)
    totals = (last.reshape(-1, program.width) @ shares).reshape(*last.shape[:-1], -1)
    return type(given)(
        np.moveaxis(totals, -1, axis), given.base_values, feature_names=names, output_names=given.output_names
    )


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
