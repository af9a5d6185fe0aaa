"""Reading the events that a program is bound to."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from prepline.algorithms.history.reads import KEY
from prepline.program import Expr
from prepline.runtime.rules.registry import for_column, for_value


@for_value("event_key")
def _key(node: Expr) -> Callable[[str | None], float]:
    find = node.attrs["events"].bound().texts[KEY].codes.get
    return lambda text: find(text, -1.0)


@for_value("event_reads")
def _read(node: Expr) -> Callable[[float, float], np.ndarray]:
    return node.attrs["events"].bound().row_reader(node.attrs["reads"])


@for_column("event_reads")
def _reads(node: Expr) -> Callable[[Any, Any], np.ndarray]:
    history, reads = node.attrs["events"].bound(), node.attrs["reads"]
    return lambda keys, times: history.read(reads, *np.broadcast_arrays(keys, np.asarray(times, np.float64)))


@for_value("event_text")
def _text(node: Expr) -> Callable[[float], str | None]:
    texts = node.attrs["events"].bound().texts[node.attrs["column"]].texts
    return lambda code: texts[int(code)] if 0 <= code < len(texts) else None


@for_value("is_stale")
def _stale(node: Expr) -> Callable[[Any], Any]:
    last, after = node.attrs["events"].bound().last, node.attrs["after"]
    return lambda time: time - last > after


@for_column("is_stale")
def _stales(node: Expr) -> Callable[[np.ndarray], np.ndarray]:
    is_stale = _stale(node)
    return lambda times: np.where(times != times, np.nan, is_stale(times))
