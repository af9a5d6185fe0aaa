"""The fitted object that users hold."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from prepline.algorithms.values import is_instance
from prepline.errors import PreplineError, PreplineWarning, Rejected
from prepline.predictors.predictions import IfRejected, Predictions
from prepline.program import Program, archive, storage
from prepline.program.baseline import EFFECT
from prepline.program.events import event_tables, histories, with_histories
from prepline.program.predictions import ADJUSTED_TARGET, inverse_program, predicts
from prepline.runtime.contract.values import float_dtype
from prepline.runtime.row.function import RowRuntime

# Whatever needs Polars is imported where it is used, so that loading and `apply_row` do without it.
if TYPE_CHECKING:
    from prepline.drift.monitor import Monitor
    from prepline.drift.result import Drift
    from prepline.report.description import Description
    from prepline.runtime.batch.applier import Applier, OnReject


class Preprocessor:
    """A fitted recipe. It is immutable, threads may share it, and it pickles as its `.prep` bytes and its events.

    Examples:
        >>> prep = pp.Recipe([pp.Standardize()]).fit({"age": [20, 40]})
        >>> prep.apply_row({"age": 50})
        array([2.])
    """

    def __init__(self, program: Program, shortened: Callable[[Program, Any], Program] | None = None) -> None:
        self._program, self._shortened = program, shortened
        self._rows: dict[Any, RowRuntime] = {}
        self._numbered = False
        self._file: str | None = None  # The name that it was loaded from, for the report.

    @property
    def program(self) -> Program:
        """The expressions and checks that every runtime and export works from."""
        return self._program.by_column

    @property
    def features(self) -> list[str]:
        """The output names, in order."""
        return list(self._program.names)

    @property
    def inputs(self) -> list[str]:
        """The input columns that are really needed, in the training table's order."""
        needed = dict.fromkeys(field.name for field in self._program.contract)
        return [name for name in self._program.facts.get("columns", needed) if name in needed]

    @property
    def events(self) -> list[str]:
        """The names of the event tables that it reads."""
        return list(event_tables(self._program.roots))

    def bind(self, events: Mapping[str, Any]) -> Self:
        """A copy that reads these event tables, by name, in the place of any that it had."""
        from prepline.events.binding import bound

        return self._with(bound(self._program, events, append=False))

    def append(self, events: Mapping[str, Any]) -> Self:
        """A copy that has these events too, by their table's name. They may be late, and in any order."""
        from prepline.events.binding import bound

        return self._with(bound(self._program, events, append=True))

    def _with(self, program: Program) -> Self:
        copy = type(self)(program)
        copy._file = self._file
        return copy

    def apply(self, table: Any, *, on_reject: OnReject = "raise", until: Any = None) -> Any:
        """Ids and features, and the target if it is there, in the kind of table that came in.

        Args:
            table: A pandas, Polars, Arrow or Spark table. Anything else that holds rows gives a Polars frame.
            on_reject: "raise" `Rejected`; keep the row with "null" features; or "drop" it.
            until: Show the table as it is after this step: its name, its number from 1, or the step itself.
                A `.prep` file holds only what the last step needs, so a loaded preprocessor refuses.
        """
        if until is not None:
            if self._shortened is None:
                raise PreplineError(
                    "until= needs the preprocessor that Recipe.fit gave, since a saved one holds only what its "
                    "last step needs. Fit the recipe again."
                )
            return Preprocessor(self._shortened(self._program, until)).apply(table, on_reject=on_reject)
        if is_instance(table, "polars", "LazyFrame"):
            from prepline.runtime.batch.lazy import apply_lazily

            return apply_lazily(self.applier, table, on_reject)
        if is_instance(table, "pyspark.sql", "DataFrame"):
            from prepline.events.spark import apply_as_sql
            from prepline.runtime.spark import apply_on_spark

            joined = apply_as_sql(self.program, table, on_reject)
            return apply_on_spark(self.program, table, on_reject) if joined is None else joined
        features, failed = self.applier.table(batch := self.applier.batch(table), on_reject)
        self.applier.warn_of_unseen(batch, failed)
        return features

    def apply_matrix(
        self,
        table: Any,
        *,
        dtype: Any = "float64",
        sparse: bool = False,
        on_reject: OnReject = "raise",
        out: np.ndarray | None = None,
    ) -> Any:
        """The features alone, as a column-major NumPy matrix or, with `sparse`, a SciPy CSR matrix.

        Args:
            out: A column-major matrix of the right shape and dtype to fill, which spares allocating one.
        """
        features, failed = self.applier.matrix(
            batch := self.applier.batch(table), dtype, sparse, on_reject, out
        )
        self.applier.warn_of_unseen(batch, failed)
        return features

    def apply_row(self, row: Mapping[str, Any], dtype: Any = "float64") -> np.ndarray:
        """The features of one row, as a 1-D array. Raises `Rejected` if it has none."""
        if self._numbered and hasattr(row, "items"):
            row = {str(name): value for name, value in row.items()}
        try:
            out = self._rows[dtype].quick(row)
            if out is not None:
                return out
        except (LookupError, TypeError, AttributeError, OverflowError):
            pass  # The exact function says what is wrong, if anything is.
        kind = float_dtype(dtype)
        if dtype not in self._rows:
            # A frame's column 0 is named "0", and a row of that frame still has the key 0.
            self._numbered = any(field.name.isdigit() for field in self._program.contract)
            self._rows[dtype] = RowRuntime(self.program, kind)
            return self.apply_row(row, dtype)
        return self._rows[dtype].exact(row)

    def screen(self, table: Any) -> tuple[Any, Any]:
        """The kept rows as `apply` gives them, and a table of row, step, column, value and reason."""
        from prepline.tables.frame import like

        if is_instance(table, "polars", "LazyFrame"):
            from prepline.runtime.batch.lazy import screen_lazily

            return screen_lazily(self.applier, table)
        if is_instance(table, "pyspark.sql", "DataFrame"):
            from prepline.runtime.spark import screen_on_spark

            return screen_on_spark(self.program, table)
        batch = self.applier.batch(table)
        kept, failed = self.applier.table(batch, "drop")
        self.applier.warn_of_unseen(batch, failed)
        return kept, like(table, self.applier.reasons(batch, np.flatnonzero(failed)))

    def unseen(self, table: Any) -> dict[str, int]:
        """For each input, how many kept rows hold a category that training did not have, the most first.

        Examples:
            >>> prep = pp.Recipe([pp.OneHot()]).fit({"plan": ["basic", "plus"]})
            >>> prep.unseen({"plan": ["gold", " plus", None]})
            {'plan': 1}
        """
        from prepline.runtime.batch.unseen import Unseen

        batch, unseen = self.applier.batch(table), Unseen(self.program)
        unseen.add(batch, ~self.applier.failed(batch))
        return dict(unseen.counts.most_common())

    def invert(self, features: Any) -> Any:
        """The input columns that can be recovered from a table or matrix of features."""
        from prepline.runtime.batch import inversion

        return inversion.invert(self.program, features)

    def invert_target(self, predictions: Any) -> np.ndarray:
        """Predictions of the adjusted target, in the target's own units."""
        from prepline.runtime.batch import inversion

        return inversion.invert_target(self._program, predictions)

    def correct_probabilities(self, probabilities: Any, classes: Any = None) -> np.ndarray:
        """Undo the shift that balancing the classes gave to a model's probabilities.

        Args:
            probabilities: A column for each class, or one value a row for the positive class.
            classes: The class of each column. By default they are sorted, as in scikit-learn.
        """
        from prepline.predictors import priors

        return priors.correct_probabilities(self._program, probabilities, classes)

    def truth(self, table: Any) -> np.ndarray:
        """The target after its defining steps, which is what to score predictions against."""
        from prepline.runtime.batch import inversion

        return inversion.truth(self._program, table)

    def describe(self) -> Description:
        """What each step learned and noticed, and which inputs make each feature."""
        from prepline.report.description import Description

        return Description(self.program)

    def report(
        self,
        table: Any,
        path: str | os.PathLike[str],
        *,
        name: str | None = None,
        dictionary: str | os.PathLike[str] | None = None,
        rejected: str | os.PathLike[str] | None = None,
    ) -> None:
        """Write one self-contained page on a table: what moved since training, and what this does to each column.

        Args:
            name: What to call the table. A file is called by its own name.
            dictionary: Where to save a table of the features too.
            rejected: Where to save all the rejected rows too, with their ids and reasons.
        """
        from prepline.report.page import write_report

        write_report(
            self.program, table, path, name=name, file=self._file, dictionary=dictionary, rejected=rejected
        )

    def by_input(self, values: Any) -> Any:
        """Sum importances, SHAP values or a booster's contributions back to the input columns."""
        from prepline.report.attribution import by_input

        return by_input(self.program, values)

    def to_sql(
        self,
        table: str | None = None,
        dialect: str = "duckdb",
        *,
        query: str | None = None,
        fold: bool = False,
    ) -> str:
        """One query that gives the features, and the reason for each rejected row.

        Args:
            table: The table's name, or a dbt reference such as `{{ ref('orders') }}`.
            query: A SELECT statement to read in place of a table.
            fold: Use the case that PostgreSQL and Snowflake give to names that were written without quotes.
        """
        from prepline.export.sql import to_sql

        self._point_to_target_inverse()
        return to_sql(self.program, table, dialect, query=query, fold=fold)

    def to_onnx(self) -> Any:
        """An ONNX model from the named inputs to a feature matrix and a rejected flag."""
        from prepline.export.onnx import to_onnx

        self._point_to_target_inverse()
        return to_onnx(self.program)

    def _point_to_target_inverse(self) -> None:
        if self._program.target_inverse is not None:
            warnings.warn(ADJUSTED_TARGET, PreplineWarning, stacklevel=3)

    def target_inverse(self) -> Preprocessor:
        """`invert_target` as a preprocessor to export or save. It reads and gives one column, `prediction`."""
        return Preprocessor(inverse_program(self._program))

    def with_model(
        self,
        model: Any,
        *,
        fallback: Any = None,
        classes: Sequence[Any] | None = None,
        correct: bool = True,
        sparse: bool = False,
        rows: Any = None,
    ) -> Scorer:
        """Join a copy of a model that was trained on these features. A copy that predicts differently is refused.

        Args:
            model: A linear model, GLM, forest or gradient boosting of scikit-learn, or a LightGBM or XGBoost model.
            fallback: The prediction for a rejected row, which otherwise raises `Rejected`.
            classes: A label for each of the model's classes, if it was trained on codes for them.
            correct: Undo the shift that balancing the classes gave to the probabilities.
            sparse: Whether it was trained on a sparse matrix, in which XGBoost takes zeros as missing.
            rows: A table whose predictions become the baseline for `drift`.

        Examples:
            >>> from sklearn.linear_model import LinearRegression
            >>> recipe = pp.Recipe([pp.Standardize()], target="price", target_steps=[pp.Log()])
            >>> prep, adjusted = recipe.fit_adjust({"rooms": [1, 2, 3], "price": [10, 100, 1000]})
            >>> model = LinearRegression().fit(adjusted.select(prep.features), adjusted["price"])
            >>> round(prep.with_model(model).predict_row({"rooms": 4}))
            10000
        """
        from prepline.predictors.attachment import attach

        return Scorer(attach(self.program, model, fallback, classes, correct, sparse, rows))

    def drift(self, table: Any, *, effect: float = EFFECT) -> Drift:
        """Name the columns in which new rows differ from the training rows, and say how. Results add up with `+`.

        Args:
            table: Any table. Files, lazy frames and Spark tables are read a piece at a time.
            effect: The least change in a share of the rows that counts, as Cohen's h.

        Examples:
            >>> prep = pp.Recipe([pp.Standardize()]).fit({"km": np.arange(1, 500), "age": np.arange(1, 500)})
            >>> prep.drift({"km": np.arange(1, 500) * 1000, "age": np.arange(1, 500)}).changes
            {'km': ['rescaled']}
        """
        monitor = self.monitor(effect=effect)
        monitor.add(table)
        return monitor.result()

    def monitor(self, *, effect: float = EFFECT) -> Monitor:
        """Gathers rows one at a time, or table by table, for the result that `drift` gives. Threads may share it."""
        from prepline.drift.monitor import Monitor

        return Monitor(self.applier, self._program, effect)

    def schema(self) -> dict[str, Any]:
        """The JSON Schema of one input row.

        Examples:
            >>> pp.Recipe([pp.Standardize()]).fit({"age": [20, 40]}).schema()["properties"]
            {'age': {'type': ['number', 'null']}}
        """
        from prepline.program.schema import row_schema

        return row_schema(self._program)

    def save(self, path: archive.Place) -> None:
        """Write a `.prep` file: to a path, atomically, or to a file that is open for writing bytes."""
        try:
            data = storage.to_bytes(self._program)
        except PreplineError as error:
            raise PreplineError(
                f"Cannot save {archive.shown(path)}: {error}. "
                "Keep fewer levels with PoolRare or Hash, or store fewer rows."
            ) from error
        archive.write(data, path)

    def __eq__(self, other: object) -> bool:
        """Two are equal if they save as the same bytes."""
        if not isinstance(other, Preprocessor):
            return NotImplemented
        return other is self or storage.to_bytes(other._program) == storage.to_bytes(self._program)

    def __hash__(self) -> int:
        return hash(tuple(column.name for column in self._program.features))

    # Not `__reduce__`, which skops, the default format of MLflow, does not follow.
    def __getstate__(self) -> tuple[bytes, Mapping[str, object]]:
        return storage.to_bytes(self._program), histories(self._program)

    def __setstate__(self, state: tuple[bytes, Mapping[str, object]]) -> None:
        vars(self).update(vars(_from_bytes(*state)))

    def __repr__(self) -> str:
        return f"<Preprocessor: {len(self.inputs):,} inputs, {self._program.width:,} features>"

    def _repr_html_(self) -> str:
        from prepline.report.notebook import program_html

        return program_html(self.program)

    @cached_property
    def applier(self) -> Applier:
        """The batch runtime, which also tells which rows it rejected."""
        from prepline.runtime.batch.applier import Applier

        return Applier(self._program)


class Scorer(Preprocessor):
    """A preprocessor that ends in a model. Its features are `prediction`, and a probability for each class."""

    def predict(self, table: Any, *, on_reject: IfRejected | None = None) -> Any:
        """An array of predictions, in the target's own units or labels.

        Args:
            table: As for `apply`. A Spark table or a lazy frame gives the same kind, with ids and all the outputs.
            on_reject: "raise", "null", "drop" or "fallback". The default is the fallback if there is one.
        """
        how, fill = self.predictions.choice(on_reject)
        if _is_lazy(table):
            return self.predictions.finished(self.apply(table, on_reject=how), fill)
        return self.predictions.labels(self._prediction.apply_matrix(table, on_reject=how)[:, 0], fill)

    def predict_proba(self, table: Any, *, on_reject: IfRejected | None = None) -> Any:
        """A matrix with a column of probabilities for each of `classes`. The arguments are those of `predict`."""
        own, (how, fill) = self._probabilities, self.predictions.choice(on_reject)
        if _is_lazy(table):
            return self.predict(table, on_reject=on_reject)
        found = own.apply_matrix(table, on_reject=how)
        if fill:
            found[np.isnan(found[:, 0])] = self.predictions.spare_probabilities()
        return found

    def predict_row(self, row: Mapping[str, Any]) -> Any:
        """The prediction for one row. A rejected row gets the fallback, or raises `Rejected` if there is none."""
        try:
            return self.predictions.label(self._prediction.apply_row(row).item())
        except Rejected:
            if self.fallback is None:
                raise
            return self.fallback

    def predict_proba_row(self, row: Mapping[str, Any]) -> np.ndarray:
        """The probability of each of `classes` for one row. A rejected row is treated as in `predict_row`."""
        try:
            return self._probabilities.apply_row(row)
        except Rejected:
            if self.fallback is None:
                raise
            return self.predictions.spare_probabilities()

    @property
    def classes(self) -> list[Any]:
        """The labels, in the order of the probabilities. A regression has none."""
        return list(self.predictions.model.classes)

    @property
    def fallback(self) -> Any:
        """The prediction for a rejected row, or None."""
        return self.predictions.model.fallback

    def __repr__(self) -> str:
        return f"<Scorer: {len(self.inputs):,} inputs, {self.predictions.model.name}>"

    @cached_property
    def predictions(self) -> Predictions:
        """What turns the program's outputs into labels and fallbacks."""
        return Predictions(self._program)

    @cached_property
    def _prediction(self) -> Preprocessor:
        return Preprocessor(self.predictions.prediction_program())

    @cached_property
    def _probabilities(self) -> Preprocessor:
        return Preprocessor(self.predictions.probability_program())


def _is_lazy(table: Any) -> bool:
    return is_instance(table, "polars", "LazyFrame") or is_instance(table, "pyspark.sql", "DataFrame")


def _from_bytes(data: bytes, events: Mapping[str, object] = {}) -> Preprocessor:
    program = with_histories(storage.from_bytes(data), events)
    return Scorer(program) if predicts(program) else Preprocessor(program)


def load(path: archive.Place) -> Preprocessor:
    """Read a `.prep` file, from a path or an open binary file. It is data: none of its text is run."""
    try:
        loaded = _from_bytes(archive.read(path))
    except PreplineError as error:
        raise PreplineError(f"Cannot load {archive.shown(path)}: {error}.") from error
    loaded._file = os.path.basename(path) if isinstance(path, str | os.PathLike) else None
    return loaded


def opened(given: Preprocessor | archive.Place) -> Preprocessor:
    """A preprocessor as it is, or the one in a file."""
    return given if isinstance(given, Preprocessor) else load(given)
