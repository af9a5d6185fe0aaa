"""Ask the exporters which steps they can translate."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from importlib.util import find_spec

import polars as pl

from prepline.errors import PreplineError, PreplineWarning, listed, near_miss, quote, require
from prepline.export.onnx import to_onnx
from prepline.export.sql import to_sql
from prepline.export.sql.dialects import DIALECTS
from prepline.fitting.fit import Fit
from prepline.fitting.recipe import Recipe
from prepline.program import Program
from prepline.steps.base import Step

ENGINES = ("onnx", *DIALECTS)


class Engines:
    """The engines that a recipe must export to. With none, every step is allowed.

    Args:
        portable: One engine, several, or True for all.
    """

    def __init__(self, portable: bool | str | Sequence[str]) -> None:
        named = (
            [portable] if isinstance(portable, str) else portable if isinstance(portable, Sequence) else []
        )
        for name in named:
            if name not in ENGINES:
                hint = near_miss(str(name), ENGINES)
                raise PreplineError(f"There is no engine {quote(name)}.{hint} Use {', '.join(ENGINES)}.")
        if "onnx" in named:
            require("onnx", "onnx")
        # Without its library ONNX cannot be asked. The strictest SQL dialects refuse the same kinds of step.
        self._known = ENGINES if find_spec("onnx") else tuple(DIALECTS)
        self.names = tuple(named) or (self._known if portable else ())

    def run(self, steps: Sequence[Step], column: pl.Series, lost: str = "") -> bool:
        """Whether every engine can run these steps on this column.

        Args:
            lost: What the column holds, if the user should hear that it goes unread.
        """
        if not self.names:
            return True
        program = _fitted(Recipe(steps), column.to_frame())
        if not any(_refusal(program, name) for name in self.names):
            return True
        if lost:
            able = [name for name in self._known if not _refusal(program, name)]
            unable = [name for name in self.names if name not in able]
            mend = f" To use them, name an engine that can: {listed(able)}." if able else ""
            why = f"Column {quote(column.name)} holds {lost}, which {listed(unable, 7)} cannot read.{mend}"
            warnings.warn(why, PreplineWarning, stacklevel=2)
        return False

    def confirm(self, recipe: Recipe, table: pl.DataFrame) -> None:
        """Warn if the whole recipe is refused after all, as when it is too wide for an engine."""
        program = _fitted(recipe, table) if self.names else None
        for name in self.names:
            if error := _refusal(program, name):
                warnings.warn(
                    f"This recipe will not export to {name}. {error}", PreplineWarning, stacklevel=3
                )
                return


def _fitted(recipe: Recipe, table: pl.DataFrame) -> Program | None:
    with warnings.catch_warnings(action="ignore", category=PreplineWarning):
        try:
            return Fit(recipe, table).program
        except PreplineError:
            return None


def _refusal(program: Program | None, engine: str) -> PreplineError | None:
    if program is None:
        return PreplineError("It cannot be fitted on a sample of the rows.")
    with warnings.catch_warnings(action="ignore", category=PreplineWarning):
        try:
            to_onnx(program) if engine == "onnx" else to_sql(program, "t", engine)
        except PreplineError as error:
            return error
    return None
