"""How one SQL engine writes names and constants, and where it stops."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from sqlglot import exp

from prepline.errors import PreplineError, quote


@dataclass(frozen=True)
class Dialect:
    """One engine.

    Attributes:
        name: SQLGlot's name for it.
        rules: The SQL for each operation that it can do faithfully, and for each way to read a column.
        number: Makes a double from its digits, which alone would be a decimal.
        barrier: Ends a layer, where the engine would else paste each value into all its uses.
        max_columns: In one SELECT.
        max_name: The bytes in a column's name.
        unfit: Matches what a column's name cannot hold.
        mends_names: Whether loading a table puts an underscore in the place of each such character.
        unquoted: Gives the name under which it stores one that was written without quotes.
        max_length: The characters in a query.
        max_values: The rows in one VALUES clause.
        guards_products: Whether a product that overflows or vanishes would fail the query.
    """

    name: str
    title: str
    double: str
    text: str
    rules: Mapping[str, str]
    infinity: str = "CAST('Infinity' AS DOUBLE)"
    number: str = "{}"
    barrier: str = ""
    max_columns: int = 10_000
    max_name: int = 10_000
    unfit: str = r"\x00"
    mends_names: bool = False
    unquoted: Callable[[str], str] = str
    max_length: int = sys.maxsize
    max_values: int = sys.maxsize
    folds_case: bool = True
    guards_products: bool = False

    def identifier(self, name: str) -> str:
        """A quoted name."""
        return exp.to_identifier(name, quoted=True).sql(self.name)

    def of(self, rule: str, argument: str) -> str:
        """A rule's template, with another template for its argument."""
        return self.rules[rule].replace("{0}", argument)

    def each(self, template: str) -> str:
        """The template that does to each item of an array what this one does to a value."""
        return self.rules["each"].replace("{each}", template.replace("{0}", "item"))

    def folded(self, name: str) -> str:
        """A name in the engine's own case, if it can be written without quotes."""
        return self.unquoted(name) if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_$]*", name) else name

    def stored(self, name: str) -> str:
        """The name that a column of training has in the engine."""
        fitted = self.fitted(name, "")
        if not name or fitted != (re.sub(self.unfit, "_", name) if self.mends_names else self.folded(name)):
            raise PreplineError(f"{self.title} cannot name a column {quote(name)}. Rename it, and fit again.")
        return fitted

    def fitted(self, name: str, suffix: str) -> str:
        """A name and a suffix, changed as little as makes them a column's name."""
        allowed = re.sub(self.unfit, "_", self.folded(name)).encode()[: self.max_name - len(suffix)]
        return allowed.decode(errors="ignore") + suffix

    def literal(self, value: float | str | None, textual: bool = False) -> str:
        """A double or a text. `textual` gives the type of a missing one."""
        if value is None or value != value:
            return f"CAST(NULL AS {self.text if textual else self.double})"
        if isinstance(value, str):
            if "\x00" in value:
                raise PreplineError(
                    f"SQL cannot hold the NUL character in {quote(value)}. Remove it from the training table."
                )
            written = exp.Literal.string(value).sql(self.name)
            # Spark would put a setting or an environment variable in the place of ${name}, even in quotes.
            return written.replace("${", r"\u0024{") if self.name == "spark" else written
        # SQLite reads about one shortest spelling in 10,000 as the next double.
        digits = format(abs(value), ".18g") if self.name == "sqlite" else repr(abs(value)).removesuffix(".0")
        size = self.infinity if math.isinf(value) else self.number.format(digits + "e0" * ("e" not in digits))
        return f"(-{size})" if value < 0 else size
