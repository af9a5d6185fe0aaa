"""The SQL for each operation: its dialect's template, or one made from its constants."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from prepline.export.sql import forest, inputs, products
from prepline.export.sql.dialect import Dialect
from prepline.export.sql.query import Query, Value
from prepline.program import BOOLEAN, BYTES, CATEGORY, LIST, Expr

# A lookup with more keys is a join.
MAX_CASES = 64
# The branches of one CASE in a search tree.
_FAN = 8


def has_rule(dialect: Dialect, node: Expr) -> bool:
    """Whether the dialect can compute this node."""
    if node.kind == BYTES or (node.kind == LIST and "each" not in dialect.rules):
        return False
    if node.op == "item_number":
        return "parse_number" in dialect.rules
    if node.op == "hash":
        return f"hash_{node.attrs['function']}" in dialect.rules
    return node.op in _RULES or node.op in dialect.rules


def translate(query: Query, node: Expr, args: Sequence[Value]) -> Value:
    """A node's SQL, from that of its arguments. In a template, its attributes follow its arguments."""
    conditions = {at for at, kind in enumerate(node.primitive.takes) if kind == BOOLEAN}
    args = [query.truth(arg) if at in conditions else query.number(arg) for at, arg in enumerate(args)]
    if node.op in _RULES:
        return _RULES[node.op](query, node, *args)
    if node.op in ("multiply", "divide") and query.dialect.guards_products:
        return query.write(products.guarded(query.dialect, node), *args)
    template = "({0} / {1})" if node.op == "divide" and node.args[1].value else query.dialect.rules[node.op]
    # A primitive whose kind follows its arguments, as `minimum` does, gives booleans as numbers.
    condition = node.kind == BOOLEAN and not callable(node.primitive.gives)
    return query.write(template, *args, *map(query.constant, node.attrs.values()), condition=condition)


def _constant(query: Query, node: Expr) -> Value:
    return Value("NULL") if node.kind == LIST else query.constant(node.value, node.kind == CATEGORY)


def _lookup(query: Query, node: Expr, x: Value) -> Value:
    keys, values, default = (node.attrs[name] for name in ("keys", "values", "default"))
    textual, literal = node.kind == CATEGORY, query.dialect.literal
    other = query.constant(default, textual)
    entries = [(key, value) for key, value in zip(keys, values, strict=True) if value != default]
    if len(entries) > MAX_CASES:
        return query.join(x, keys, values, other, textual)
    if not entries:
        return query.write("CASE WHEN {0} IS NOT NULL THEN {1} END", x, other)
    cases = Value(" ".join(f"WHEN {literal(key)} THEN {literal(value, textual)}" for key, value in entries))
    rest = "" if default is None else " ELSE CASE WHEN {0} IS NOT NULL THEN {2} END"
    return query.write(f"CASE {{0}} {{1}}{rest} END", x, cases, other, depth=2)


def _search(query: Query, x: Value, edges: Sequence[float], pieces: Sequence[str]) -> Value:
    """The piece between the two edges that `x` lies between. A tree of CASEs finds it in few comparisons."""
    if not edges:
        return query.write(f"CASE WHEN {{0}} IS NOT NULL THEN {pieces[0]} END", x)
    bounds, depth = list(map(query.dialect.literal, edges)), 1
    while len(pieces) > _FAN:
        groups = [_case(bounds[at:], pieces[at : at + _FAN], "ELSE") for at in range(0, len(pieces), _FAN)]
        bounds, pieces, depth = bounds[_FAN - 1 :: _FAN], groups, depth + 1
    return query.write(_case(bounds, pieces, "WHEN {0} IS NOT NULL THEN"), x, depth=depth)


def _case(bounds: Sequence[str], pieces: Sequence[str], otherwise: str) -> str:
    below = [f"WHEN {{0}} < {bound} THEN {piece}" for bound, piece in zip(bounds, pieces[:-1], strict=False)]
    return f"CASE {' '.join(below)} {otherwise} {pieces[-1]} END" if below else pieces[0]


def _bucket(query: Query, node: Expr, x: Value) -> Value:
    edges = node.attrs["edges"].tolist()
    return _search(query, x, edges, [query.dialect.literal(float(count)) for count in range(len(edges) + 1)])


def _interpolate(query: Query, node: Expr, x: Value) -> Value:
    xs, ys, literal = node.attrs["xs"].tolist(), node.attrs["ys"].tolist(), query.dialect.literal
    lines = [
        f"{literal(y0)} + ({{0}} - {literal(x0)}) / {literal(x1 - x0)} * {literal(y1 - y0)}"
        for x0, x1, y0, y1 in zip(xs, xs[1:], ys, ys[1:], strict=False)
    ]
    return _search(query, x, xs, [literal(ys[0]), *lines, literal(ys[-1])])


def _hash(query: Query, node: Expr, text: Value) -> Value:
    bits = query.dialect.rules[f"hash_{node.attrs['function']}"]
    return query.write(f"CAST(ABS(MOD({bits}, {node.attrs['buckets']})) AS {{double}})", text)


def _concat(query: Query, _: Expr, *parts: Value) -> Value:
    return query.write("(" + " || ".join(f"{{{at}}}" for at in range(len(parts))) + ")", *parts)


_RULES: dict[str, Callable[..., Value]] = {
    "input": lambda query, node: inputs.read(query, node.attrs["field"], node.attrs.get("part")),
    "const": _constant,
    "limited": lambda _query, _node, value, _beyond: value,
    "lookup": _lookup,
    "bucket": _bucket,
    "interpolate": _interpolate,
    "hash": _hash,
    "trees": forest.trees,
    "concat": _concat,
    "item_number": lambda query, _, text: query.write(inputs.text_number(query.dialect), text),
    "item_numbers": lambda query, _, items: query.write(
        query.dialect.each(inputs.text_number(query.dialect)), items
    ),
    "strip_items": lambda query, _, *args: query.write(
        query.dialect.each(query.dialect.rules["strip"]), *args
    ),
}
