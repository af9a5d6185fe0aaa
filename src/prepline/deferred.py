"""Polars, imported when it is first used. Loading a file and applying it to one row then do without it."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any


class _DeferredModule:
    def __init__(self, name: str) -> None:
        self.__name = name

    def __getattr__(self, attribute: str) -> Any:
        value = vars(self)[attribute] = getattr(importlib.import_module(self.__name), attribute)
        return value


if TYPE_CHECKING:
    import polars as pl
else:
    pl = _DeferredModule("polars")

__all__ = ["pl"]
