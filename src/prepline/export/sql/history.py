"""Statistics of event tables in SQL: each distinct key and time is joined to its events, and they are aggregated."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from prepline.algorithms.history.reads import KEY, KNOWN, Read
from prepline.errors import quote
from prepline.export.lowering import Rewrite, operation
from prepline.export.sql import blocks
from prepline.export.sql.dialect import Dialect
from prepline.export.sql.query import Query, Value
from prepline.program import BOOLEAN, CATEGORY, NUMBER, Expr, Program
from prepline.program.primitives.history import EventTable

_OPERATIONS = {"event_rows", "event_read", "event_fault", "is_stale"}
# A weight of less than 2 to this power is taken as 0, since PostgreSQL fails a query in which a product vanishes.
_LEAST_POWER = -500


def _rows(node: Expr) -> Expr:
    """Python refuses to bind events that it cannot read. A query cannot, so it rejects the rows."""
    key, time = node.args
    fault = f"needs the events {quote(node.attrs['events'].name)}, of which some cannot be read"
    broken = operation("event_fault", BOOLEAN, time, events=node.attrs["events"])
    time = operation("limited", time.kind, time, broken, fault=fault, everywhere=True)
    return operation("event_rows", NUMBER, key, time, **node.attrs)


def _pick(node: Expr) -> Expr | None:
    if (rows := node.args[0]).op != "event_rows":
        return blocks.REWRITES["pick"](node)
    return operation("event_read", NUMBER, rows, read=rows.attrs["reads"][node.attrs["index"]])


REWRITES: dict[str, Rewrite] = {
    "event_key": lambda node: node.args[0],
    "event_reads": _rows,
    "pick": _pick,
    "event_text": lambda node: operation("event_read", CATEGORY, *node.args[0].args, **node.args[0].attrs),
}


def has_rule(dialect: Dialect, node: Expr) -> bool:
    """Whether a node reads events, and the dialect can. BigQuery cannot partition a window by a float."""
    return node.op in _OPERATIONS and dialect.name != "bigquery"


class EventQueries:
    """The parts of a query that read event tables.

    Args:
        compile_events: Gives the query for a program over the table of this name.
    """

    def __init__(self, query: Query, compile_events: Callable[[Program, str], str]) -> None:
        self._query, self._compile = query, compile_events
        self._names: dict[str, str] = {}
        self._joins: dict[Value, tuple[str, list[Read]]] = {}

    def translate(self, node: Expr, args: Sequence[Value]) -> Value:
        """The SQL of a node for which `has_rule` holds."""
        query = self._query
        if node.op == "event_read":
            name, reads = self._joins[args[0]]
            reads.append(read := node.attrs["read"])
            found = f"{name}.c{len(reads) - 1}"
            sql = f"COALESCE({found}, {query.dialect.literal(0.0)})" if read.if_empty == 0 else found
            return query.name(replace(args[0], sql=sql))
        table = node.attrs["events"]
        events, columns = self._events(table), _columns(table)
        if node.op == "event_fault":
            return Value(f"((SELECT COUNT(rejected) FROM {events}) > 0)", depth=1, condition=True)
        if node.op == "is_stale":
            last = f"(SELECT MAX({columns[KNOWN]}) FROM {events} WHERE {columns[KEY]} IS NOT NULL)"
            stale = f"({{0}} - COALESCE({last}, -{{inf}}) > {{1}})"
            return query.write(stale, args[0], query.constant(node.attrs["after"]), condition=True)
        reads = []
        name, joined = query.join_derived(
            args, lambda pairs: _aggregated(query.dialect, table, events, reads, pairs)
        )
        self._joins[joined] = name, reads
        return joined

    def _events(self, table: EventTable) -> str:
        if table.name not in self._names:
            names = _columns(table)
            features = tuple(column._replace(name=names[column.name]) for column in table.program.features)
            text = self._compile(replace(table.program, features=features), table.name)
            quoted = [
                self._query.dialect.identifier(self._query.dialect.folded(n))
                for n in [*names.values(), "rejected"]
            ]
            listed = ", ".join(
                f"{a} AS {b}" for a, b in zip(quoted, [*names.values(), "rejected"], strict=True)
            )
            self._names[table.name] = self._query.define("events", f"SELECT {listed} FROM (\n{text}\n) AS e")
        return self._names[table.name]


def _columns(table: EventTable) -> dict[str, str]:
    return {column.name: f"e{at}" for at, column in enumerate(table.program.features)}


def _aggregated(dialect: Dialect, table: EventTable, events: str, reads: Sequence[Read], pairs: str) -> str:
    """For each of the pairs of a key `k0` and a time `k1` that has events, a column for each read."""
    columns, literal = _columns(table), dialect.literal
    texts = {column.name for column in table.program.features if column.expr.kind == CATEGORY}
    known, windows, values = columns[KNOWN], dict[str, str](), []

    def over(function: str, more: str = "") -> str:
        return windows.setdefault(f"{function} OVER (PARTITION BY k0, k1{more})", f"w{len(windows)}")

    for read in reads:
        tests = [f"{columns[read.among]} = 1"] if read.among else []
        tests += [] if read.span is None else [f"{known} >= k1 - {literal(read.span)}"]
        tests += [f"{known} <= k1 - {literal(read.gap)}"] if read.gap else []
        order = [columns[c] + ' COLLATE "C"' * (c in texts and dialect.name == "postgres") for c in read.ties]
        value = _statistic(
            dialect, read, " AND ".join(tests) or "1 = 1", columns[read.column], known, order, over
        )
        values.append(value if read.statistic == "lag" else f"CAST({value} AS {dialect.double})")
    on = f"{columns[KEY]} = k0 AND {known} < k1"
    if spans := [read.span for read in reads if read.span is not None]:
        on += f" AND {known} >= k1 - {literal(max(spans))}" * (len(spans) == len(reads))
    inner = ",\n      ".join(["p.*, e.*", *(f"{window} AS {name}" for window, name in windows.items())])
    outer = ",\n    ".join(["k0, k1", *(f"{value} AS c{at}" for at, value in enumerate(values))])
    return (
        f"  SELECT {outer}\n  FROM (\n    SELECT {inner}\n    FROM ({pairs}) AS p\n    JOIN {events} AS e ON {on}\n"
        "  ) AS seen\n  GROUP BY k0, k1"
    )


def _statistic(
    dialect: Dialect,
    read: Read,
    inside: str,
    x: str,
    known: str,
    ties: Sequence[str],
    over: Callable[..., str],
) -> str:
    def own(value: str) -> str:
        return f"CASE WHEN {inside} THEN {value} END"

    def centred(value: str) -> str:
        """Less one of its values, so that large and close values keep their digits when squared."""
        return f"({value} - {over(f'MAX({own(value)})')})"

    def product(a: str, b: str) -> str:
        return f"(SUM({own(f'{a} * {b}')}) - SUM({own(a)}) * SUM({own(b)}) / NULLIF({count}, 0))"

    def weight(age: str) -> str:
        power = f"({age} / {dialect.literal(read.half_life)})"
        return f"CASE WHEN {power} > {_LEAST_POWER} THEN POWER({dialect.literal(2.0)}, {power}) ELSE 0 END"

    count = f"COUNT({own('1')})"
    match read.statistic:
        case "count":
            return count
        case "distinct":
            return f"COUNT(DISTINCT {own(x)})"
        case "lag":
            order = ", ".join(f"{column} DESC NULLS LAST" for column in [known, *ties])
            back = over("ROW_NUMBER()", f", {own('1')} ORDER BY {order}")
            return f"MAX(CASE WHEN {inside} AND {back} = {read.back} THEN {x} END)"
        case "std":
            squares = product(centred(x), centred(x))
            return f"CASE WHEN {count} > 1 THEN SQRT(ABS({squares}) / ({count} - 1)) END"
        case "trend":
            return f"{product(centred(known), centred(x))} / NULLIF({product(centred(known), centred(known))}, 0)"
        case "decayed_sum":
            return f"SUM({own(f'{x} * ' + weight(f'({known} - k1)'))})"
        case "decayed_mean":
            return f"SUM({own(f'{x} * {weight(centred(known))}')}) / SUM({own(weight(centred(known)))})"
    return f"{ {'first': 'MIN', 'last': 'MAX'}.get(read.statistic, read.statistic.upper()) }({own(x)})"
