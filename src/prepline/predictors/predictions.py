"""Give the outputs of a program that ends in a model their labels, and rejected rows their fallback."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np

from prepline.algorithms.values import is_instance
from prepline.deferred import pl
from prepline.errors import PreplineError, quote
from prepline.program import CATEGORY, Program
from prepline.program.predictions import PREDICTION, fallbacks, predicts

IfRejected = Literal["raise", "null", "drop", "fallback"]


class Predictions:
    """The outputs of one such program."""

    def __init__(self, program: Program) -> None:
        if (model := predicts(program)) is None:
            raise PreplineError(
                "This preprocessor has no model. Attach one with with_model, and save the result."
            )
        self._program, self.model = program, model
        self._is_text = program.features[0].expr.kind == CATEGORY
        self._type = type(model.classes[0]) if model.classes else float

    def prediction_program(self) -> Program:
        """The program that gives the prediction alone, as a number. For a text, that is its place in the classes."""
        column = self._program.features[0]
        return replace(
            self._program, features=(column._replace(expr=column.expr.args[0]) if self._is_text else column,)
        )

    def probability_program(self) -> Program:
        """The program that gives the probabilities alone."""
        if self._program.width == 1:
            raise PreplineError(f"This {self.model.name} gives no probabilities. Use predict.")
        return replace(self._program, features=self._program.features[1:])

    def choice(self, asked: IfRejected | None) -> tuple[Any, bool]:
        """The `on_reject` to apply the program with, and whether the fallback then fills the gaps."""
        asked = asked or ("raise" if self.model.fallback is None else "fallback")
        if asked not in get_args(IfRejected):
            raise PreplineError(
                f'on_reject must be "raise", "null", "drop" or "fallback", not {quote(asked)}.'
            )
        if asked == "fallback" and self.model.fallback is None:
            raise PreplineError("No fallback was saved. Give one with with_model(model, fallback=…).")
        return ("null", True) if asked == "fallback" else (asked, False)

    def label(self, number: float) -> Any:
        """The prediction that `prediction_program` gave as this number."""
        return self.model.classes[int(number)] if self._is_text else self._type(number)

    def labels(self, numbers: np.ndarray, fill: bool) -> np.ndarray:
        """The same for many rows, where NaN marks a rejected one."""
        gaps, spare = np.isnan(numbers), self.model.fallback if fill else None
        if not self.model.classes:
            return numbers if spare is None else np.where(gaps, spare, numbers)
        whole = np.where(gaps, 0, numbers)
        labels = (
            np.array(self.model.classes, object)[whole.astype(np.intp)]
            if self._is_text
            else whole.astype(self._type)
        )
        if gaps.any():
            labels = labels.astype(object) if spare is None else labels
            labels[gaps] = spare
        return labels

    def spare_probabilities(self) -> np.ndarray:
        """The probabilities of a row that gets the fallback."""
        return np.array(fallbacks(self._program)[1:], np.float64)

    def finished(self, table: Any, fill: bool) -> Any:
        """A Polars or Spark table of the outputs, with labels of their own type."""
        spare = zip(self._program.names, fallbacks(self._program), strict=True)
        values = {name: value for name, value in spare if fill and value is not None}
        if not is_instance(table, "pyspark.sql", "DataFrame"):
            filled = table.with_columns(pl.col(PREDICTION).cast(self._type))
            return filled.with_columns(
                pl.nth(filled.collect_schema().names().index(name)).fill_null(
                    self._type(value) if name == PREDICTION else value
                )
                for name, value in values.items()
            )
        from pyspark.sql.functions import coalesce, lit

        def finish(name: str) -> Any:
            column = table["`" + name.replace("`", "``") + "`"]
            kind = {bool: "boolean", int: "bigint", float: "double", str: "string"}[self._type]
            column = column.cast(kind) if name == PREDICTION else column
            value = self.model.fallback if name == PREDICTION else values.get(name)
            return (coalesce(column, lit(value)) if name in values else column).alias(name)

        return table.select(*map(finish, table.columns))
