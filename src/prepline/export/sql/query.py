"""Lay values out in layers of common table expressions, so that each is written and computed once."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from prepline.errors import PreplineError
from prepline.export.sql.dialect import Dialect

# SQLite's parser holds about 100 open constructs, and it joins at most 64 tables.
_MAX_DEPTH = 10
_MAX_JOINS = 60
_PLACE = re.compile(r"\{([0-9]+)\}")


@dataclass(frozen=True, eq=False)
class Value:
    """A piece of SQL.

    Attributes:
        layer: The first layer that can compute it. Only layer 0 sees the user's table.
        reads: The columns of earlier layers that it reads.
        depth: How deeply it nests; 0 for a constant or a column.
        condition: Whether it is an SQL boolean, and not a double or a text.
    """

    sql: str
    layer: int = 0
    reads: frozenset[str] = frozenset()
    depth: int = 0
    condition: bool = False


@dataclass
class _Table:
    """Constants that one layer joins on a key."""

    name: str
    key: Value
    layer: int
    columns: list[tuple[bool, Sequence[Any]]] = field(default_factory=list)


@dataclass
class _Derived:
    """A table that one layer makes from the distinct values of some keys, and joins on them."""

    name: str
    keys: Sequence[Value]
    layer: int
    text: Callable[[str], str]


class Query:
    """A query on one table, as it is being written."""

    def __init__(self, dialect: Dialect, source: str) -> None:
        self.dialect, self._source = dialect, source
        # A common table expression would hide a table of its name.
        self._stem = "stage" if "prepline_" in source.lower() else "prepline"
        self._layers: defaultdict[int, dict[str, Value]] = defaultdict(dict)
        self._named: dict[Value, Value] = {}
        self._tables: dict[tuple[Value, tuple[Any, ...]], _Table] = {}
        self._joins: Counter[int] = Counter()
        self._defined: list[str] = []
        self._derived: list[_Derived] = []

    def constant(self, value: float | str | None, textual: bool = False) -> Value:
        """A double or a text."""
        return Value(self.dialect.literal(value, textual))

    def name(self, value: Value) -> Value:
        """A column that holds this value."""
        if value.depth and value not in self._named:
            column = f"v{len(self._named) + 1}"
            self._layers[value.layer][column] = value
            self._named[value] = Value(column, value.layer + 1, frozenset({column}), 0, value.condition)
        return self._named.get(value, value)

    def write(self, template: str, *args: Value, condition: bool = False, depth: int = 1) -> Value:
        """Fill a template. An argument that it repeats, or that is deep, becomes a column first.

        Users' text comes in as an argument, and is never part of a template.
        """
        uses = Counter(map(int, _PLACE.findall(template)))
        args = tuple(
            self.name(arg) if uses[at] > 1 or arg.depth + depth > _MAX_DEPTH else arg
            for at, arg in enumerate(args)
        )
        words = {"inf": self.dialect.infinity, "double": self.dialect.double, "text": self.dialect.text}
        return Value(
            template.format(*(arg.sql for arg in args), **words),
            max(arg.layer for arg in args),
            frozenset().union(*(arg.reads for arg in args)),
            max(arg.depth for arg in args) + depth,
            condition,
        )

    def number(self, value: Value) -> Value:
        """A condition as 0 or 1. Anything else stays as it is."""
        return self.write("CAST(CAST({0} AS INTEGER) AS {double})", value) if value.condition else value

    def truth(self, value: Value) -> Value:
        """A 0 or 1 as a condition."""
        return value if value.condition else self.write("({0} <> 0)", value, condition=True)

    def join(
        self, key: Value, keys: tuple[Any, ...], values: Sequence[Any], default: Value, textual: bool
    ) -> Value:
        """Look a key up in a joined table. Lookups of the same keys share one table."""
        key = self.name(key)
        if (key, keys) not in self._tables:
            layer = self._joining_layer(key.layer)
            name = f"{self._stem}_lookup_{len(self._tables) + 1}"
            self._tables[key, keys] = _Table(name, key, layer, [(isinstance(keys[0], str), keys)])
        table = self._tables[key, keys]
        table.columns.append((textual, values))
        found = f"WHEN {table.name}.c0 IS NOT NULL THEN {table.name}.c{len(table.columns) - 1}"
        sql = f"CASE {found} WHEN {key.sql} IS NOT NULL THEN {default.sql} END"
        return self.name(Value(sql, table.layer, key.reads, 1))

    def define(self, kind: str, text: str) -> str:
        """The name of a new common table expression, which comes before all the layers."""
        name = f"{self._stem}_{kind}_{len(self._defined) + 1}"
        self._defined.append(f"{name} AS (\n{text}\n)")
        return name

    def join_derived(self, keys: Sequence[Value], text: Callable[[str], str]) -> tuple[str, Value]:
        """Join a table that has a row for some of the distinct keys, in its columns k0, k1 and so on.

        Args:
            text: Makes the table's query from that of the distinct keys, once all else has been written.

        Returns:
            The table's name, and a value that has the layer and the needs of its columns.
        """
        keys = [self.name(key if key.depth or key.reads else Value(key.sql, depth=1)) for key in keys]
        name = f"{self._stem}_history_{len(self._derived) + 1}"
        layer = self._joining_layer(max(key.layer for key in keys))
        self._derived.append(_Derived(name, keys, layer, text))
        return name, Value(f"{name}.k1", layer, frozenset().union(*(key.reads for key in keys)), 1)

    def _joining_layer(self, earliest: int) -> int:
        layer = max(earliest, 1)
        while self._joins[layer] == _MAX_JOINS:
            layer += 1
        self._joins[layer] += 1
        return layer

    def text(self, outputs: Sequence[tuple[str, Value]]) -> str:
        """The whole query, which selects these values under these names."""
        last = max(1, *(value.layer for _, value in outputs))
        needed_until = {column: last for _, value in outputs for column in value.reads}
        for layer in reversed(range(last)):
            own = self._layers[layer] = {c: v for c, v in self._layers[layer].items() if c in needed_until}
            for value in [*own.values(), *(table.key for table in self._joined(layer))]:
                needed_until |= {column: layer for column in value.reads if column not in needed_until}
        parts = [*self._defined, *map(self._constants, self._tables.values())]
        source, held = self._source, list[str]()
        for layer in range(last):
            made = [f"{value.sql} AS {column}" for column, value in self._layers[layer].items()]
            live = [column for column in held if needed_until[column] > layer]
            # Listing the columns only once half are spent keeps the text linear in the number of values.
            if len(held) >= 2 * len(live) or len(held) + len(made) > self.dialect.max_columns:
                held, carried = live, [", ".join(live)] if live else []
            else:
                carried = ["t.*"]
            held += self._layers[layer]
            self.require_room(len(held), "intermediate values")
            joins = []
            for table in (table for table in self._derived if table.layer == layer):
                keys = {f"k{at}": key.sql for at, key in enumerate(table.keys)}
                named = ", ".join(f"{key} AS {name}" for name, key in keys.items())
                parts.append(f"{table.name} AS (\n{table.text(f'SELECT DISTINCT {named} FROM {source}')}\n)")
                alike = " AND ".join(f"{table.name}.{name} = {key}" for name, key in keys.items())
                joins.append(f"LEFT JOIN {table.name} ON {alike}")
            lines = [
                "  SELECT\n    " + ",\n    ".join([*carried, *made] or ["1 AS v0"]),
                f"FROM {source} AS t",
                *(
                    f"LEFT JOIN {table.name} ON {table.name}.c0 = {table.key.sql}"
                    for table in self._joined(layer)
                ),
                *joins,
                self.dialect.barrier,
            ]
            source = f"{self._stem}_{layer + 1}"
            parts.append(f"{source} AS (\n" + "\n  ".join(filter(None, lines)) + "\n)")
        selected = ",\n  ".join(f"{value.sql} AS {self.dialect.identifier(name)}" for name, value in outputs)
        return "WITH " + ",\n".join(parts) + f"\nSELECT\n  {selected}\nFROM {source}"

    def require_room(self, columns: int, what: str) -> None:
        """Refuse more columns than the engine selects at once."""
        if columns > self.dialect.max_columns:
            raise PreplineError(
                f"The query needs {columns:,} {what} at once, and the limit for {self.dialect.title} is "
                f"{self.dialect.max_columns:,}. Make fewer features, as with OneHot(max_levels=…) or TargetEncode."
            )

    def _joined(self, layer: int) -> list[_Table]:
        return [table for table in self._tables.values() if table.layer == layer]

    def _constants(self, table: _Table) -> str:
        dialect, keys = self.dialect, len(table.columns[0][1])
        if keys > dialect.max_values:
            raise PreplineError(
                f"A lookup has {keys:,} keys, and the limit for {dialect.title} is {dialect.max_values:,}. "
                "Learn fewer levels, as with PoolRare before the encoder."
            )
        cells = [[dialect.literal(value, textual) for value in values] for textual, values in table.columns]
        rows = ",\n".join(f"  ({', '.join(row)})" for row in zip(*cells, strict=True))
        types = {
            f"c{at}": dialect.text if text else dialect.double for at, (text, _) in enumerate(table.columns)
        }
        typed = ", ".join(f"{column} {kind}" for column, kind in types.items())
        return table.name + dialect.rules["table"].format(rows, ", ".join(types), typed)
