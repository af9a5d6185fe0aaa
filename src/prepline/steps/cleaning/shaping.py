"""Keep, drop, rename and derive columns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from typing import Any

from prepline.errors import PreplineError, quote
from prepline.program import Column
from prepline.steps.base import Columns, FormulaLike, Step
from prepline.steps.table import Table


class Keep(Step):
    """Keep only these columns, beside the ids and the target.

    Examples:
        >>> pp.Recipe([pp.Keep(pp.numeric())]).fit({"age": [30], "town": ["Leeds"]}).inputs
        ['age']
    """

    columns: Columns = field(kw_only=False)

    def fit(self, table: Table) -> None:
        wanted = [self.columns] if isinstance(self.columns, str) else self.columns
        if isinstance(wanted, list | tuple):
            wanted = [name for name in wanted if name not in table.layout.reserved]
        kept = set(table.select(wanted, blocks=True))
        table.layout.release(kept)
        # A group that is no feature stays at hand for the steps that name it.
        kept.update(table.layout.withheld())
        table.drop(name for name in list(table.layout.columns) if name not in kept)


class Drop(Step):
    """Drop these columns. Inputs that nothing else needs are no longer read.

    Examples:
        >>> pp.Recipe([pp.Drop("town")]).fit({"age": [30], "town": ["Leeds"]}).inputs
        ['age']
    """

    columns: Columns = field(kw_only=False)

    def fit(self, table: Table) -> None:
        table.drop(table.select(self.columns, blocks=True))
        if self.why:
            table.note(self.why)


class _ByName(Step):
    """A step whose first argument is a mapping, which may be written as keywords."""

    @classmethod
    def arguments(
        cls, args: tuple[Any, ...], given: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        if args or "columns" in given:
            return args, given
        shared = {key: value for key, value in given.items() if key in ("name", "why")}
        if shared and len(shared) == len(given):
            key = min(shared)
            raise PreplineError(
                f"{cls.__name__}: {key}= describes the step. For a column of that name, write "
                f"{cls.__name__}({{{quote(key)}: {quote(shared[key])}}})."
            )
        return ({key: value for key, value in given.items() if key not in shared},), shared

    def check_name(self, table: Table, name: str) -> None:
        if not name:
            raise PreplineError("a column's name cannot be empty.")
        if name in table.layout.reserved:
            raise PreplineError(f"{quote(name)} is {table.layout.reserved[name]}. Choose another name.")


class Rename(_ByName):
    """Give columns new names.

    Args:
        columns: A mapping from old name to new.

    Examples:
        >>> pp.Recipe([pp.Rename({"custAge": "age"})]).fit({"custAge": [30]}).features
        ['age']
    """

    columns: Mapping[str, str] = field(kw_only=False)

    def fit(self, table: Table) -> None:
        made = {old: [Column(new, table.read(old))] for old, new in self.columns.items()}
        for old, (column,) in table.replace(made).items():
            self.check_name(table, self.columns[old])
            if column.name != self.columns[old]:
                raise PreplineError(f"there is already a column {quote(self.columns[old])}.")
            table.undo(old, [column], lambda features: features[0])


class Derive(_ByName):
    """Make columns from formulas. One with an existing name replaces that column; later ones see earlier ones.

    A row for which a formula has no finite value, such as a division by zero, is rejected.

    Args:
        columns: A mapping from name to a `pp.col` formula, or to its text.

    Examples:
        >>> recipe = pp.Recipe([pp.Derive({"area": pp.col("w") * pp.col("h"), "big": "area > 10"})])
        >>> recipe.fit({"w": [1], "h": [2]}).apply_row({"w": 3, "h": 4})
        array([ 3.,  4., 12.,  1.])
    """

    columns: Mapping[str, FormulaLike] = field(kw_only=False)

    def fit(self, table: Table) -> None:
        for name, formula in self.columns.items():
            self.check_name(table, name)
            try:
                column = Column(name, table.formula(formula))
            except PreplineError as error:
                raise PreplineError(f"column {quote(name)}: {error}") from error
            table.learned(name, formula=str(formula))
            if name in table:
                table.replace({name: [column]})
            else:
                table.replace({}, added=[column])
