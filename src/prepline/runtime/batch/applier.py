"""Apply a program to a whole table, and deal with the rows that it rejects."""

from __future__ import annotations

import warnings
from collections import defaultdict
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
import polars as pl

from prepline.algorithms.values import PLAIN_NUMBER
from prepline.errors import PreplineError, PreplineWarning, Rejected, quote
from prepline.program import Expr, Field, Program
from prepline.program.graph import under
from prepline.runtime.batch.inputs import Batch
from prepline.runtime.batch.outputs import Outputs
from prepline.runtime.batch.rejections import explain, rejected
from prepline.runtime.batch.unseen import Unseen, encoders_lookups, warn_of_watches
from prepline.runtime.contract.values import float_dtype, require_columns, typed_levels
from prepline.tables.assembly import Run, assemble
from prepline.tables.choice import RowChoice
from prepline.tables.frame import Frame, as_frame, is_file
from prepline.threads import require_polars

OnReject = Literal["raise", "null", "drop"]
# The most NaNs that blanked rows may add to a sparse matrix.
_MAX_BLANKS = 2**28


class Applier:
    """The batch runtime for one program."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._outputs = Outputs(program.features, [check.when for check in program.checks])
        nodes = under(program.roots)
        fields = [node.attrs["field"] for node in nodes if node.op == "input"]
        blocks = [node.attrs["names"] for node in nodes if node.op == "input_block"]
        self._required = frozenset([field.name for field in fields if not field.optional]).union(*blocks)

    @cached_property
    def kinds(self) -> dict[str, str]:
        """How to read each column of a file, by the trained contract. One read as two kinds stays text."""
        program = self._program
        kinds = dict.fromkeys(program.ids, "id") | ({program.target: "any"} if program.target else {})
        read: dict[str, set[str]] = defaultdict(set)
        for field in program.contract:
            read[field.name].add(_file_kind(field))
        for name, own in read.items():
            if name not in program.ids:
                kinds[name] = min(own) if len(own) == 1 else "numeral" if "number" in own else "category"
        return kinds

    def batch(self, table: Any) -> Batch:
        """The table, if it has the columns that the contract needs."""
        require_polars()
        if is_file(table):
            from prepline.tables.files import read_table

            table = read_table(
                table,
                kinds=self.kinds,
                trained=self._program.facts.get("dialect", {}),
                typed_levels=typed_levels(self._program.contract),
            )
        frame = as_frame(table)
        if not frame.names and not frame.height:
            # An empty list of rows, or a frame that was made from one, has had no chance to name its columns.
            frame = Frame(sorted(self._required), 0, lambda _: pl.Series(), frame.native)
        width = self._program.facts.get("array_width")
        if width and (isinstance(table, np.ndarray) or frame.is_sparse) and len(frame.names) != width:
            raise PreplineError(f"The array has {len(frame.names)} columns, and training had {width}.")
        if not frame.places.keys() >= self._required:
            require_columns(self._program.contract, frame.places, frame.names)
        frame.expect(len(self._required))
        return Batch(frame)

    def table(self, batch: Batch, on_reject: OnReject) -> tuple[Any, np.ndarray]:
        """Ids, features and the target where they are present; and whether each row was rejected."""
        runs, failed = self._outputs.columns(batch)
        kept = None
        if self._carry_on(batch, failed, on_reject):
            if on_reject == "drop":
                kept = np.flatnonzero(~failed)
                choice = RowChoice(kept, batch.height)
                runs = [run.take(choice) for run in runs]
            else:
                runs = [run.blank(np.flatnonzero(failed)) for run in runs]
        program, present = self._program, batch.frame.places
        parts: list[str | Run] = [*(name for name in program.ids if name in present), *runs]
        parts += [program.target] if program.target is not None and program.target in present else []
        return assemble(batch.frame, parts, kept), failed

    def matrix(
        self, batch: Batch, dtype: Any, sparse: bool, on_reject: OnReject, out: Any = None
    ) -> tuple[Any, np.ndarray]:
        """The features alone; and whether each row was rejected."""
        if out is not None and (sparse or on_reject == "drop"):
            raise PreplineError(
                'out has a dense row for every row, so it goes with neither sparse nor "drop".'
            )
        dtype = float_dtype(dtype)
        out, failed = (
            self._outputs.sparse(batch, dtype) if sparse else self._outputs.matrix(batch, dtype, out)
        )
        if not self._carry_on(batch, failed, on_reject):
            return out, failed
        if on_reject == "drop":
            return out[~failed] if sparse else out.T.compress(~failed, axis=1).T, failed
        if sparse:
            return _with_missing_rows(out, failed), failed
        out[failed] = np.nan
        return out, failed

    def warn_of_unseen(self, batch: Batch, failed: np.ndarray) -> None:
        """Warn if kept rows hold categories that training did not have."""
        if self._lookups:
            (unseen := Unseen(self._program, self._lookups)).add(batch, ~failed)
            if unseen.counts:
                warnings.warn(unseen.message(), PreplineWarning, stacklevel=3)

    @cached_property
    def _lookups(self) -> dict[str, list[Expr]]:
        return encoders_lookups(self._program)

    def failed(self, batch: Batch) -> np.ndarray:
        """Whether each row is rejected, without computing the features."""
        return rejected([check.when for check in self._program.checks], batch)

    def reasons(self, batch: Batch, rows: np.ndarray) -> pl.DataFrame:
        """Why the rows at these positions were rejected."""
        program = self._program.by_column
        return explain(program, program.checks, batch.take(rows), rows)

    def _carry_on(self, batch: Batch, failed: np.ndarray, on_reject: OnReject) -> bool:
        """Whether there are rejected rows to blank or drop."""
        if on_reject not in get_args(OnReject):
            raise PreplineError(f'on_reject must be "raise", "null" or "drop", not {quote(on_reject)}.')
        some = bool(failed.any())
        if some and on_reject == "raise":
            rows = np.flatnonzero(failed)
            raise Rejected(*self.reasons(batch, rows[:1]).row(0), count=len(rows))  # type: ignore[misc]
        if self._program.watches:
            warn_of_watches(self._program, batch, failed)
        return some


def _file_kind(field: Field) -> str:
    """A category whose levels are all numbers is a "numeral": text, but in a file's own decimal mark."""
    if field.levels is None or field.exponent:
        return "any" if field.kind == "bytes" else field.kind
    levels = field.levels.known.difference(field.markers)
    fractions = all(map(PLAIN_NUMBER.fullmatch, levels)) and any("." in level for level in levels)
    return "numeral" if fractions else "category"


def _with_missing_rows(matrix: Any, failed: np.ndarray) -> Any:
    from scipy import sparse

    if int(failed.sum()) * matrix.shape[1] > _MAX_BLANKS:
        raise PreplineError('Rows of NaN would fill this wide sparse matrix. Use on_reject="drop".')
    blank = sparse.csr_matrix(np.full((1, matrix.shape[1]), np.nan, matrix.dtype))
    rows = np.where(failed, len(failed), np.arange(len(failed)))
    return sparse.vstack([matrix, blank], format="csr")[rows]
