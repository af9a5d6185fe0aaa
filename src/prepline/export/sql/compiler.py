"""A whole program as one query."""

from __future__ import annotations

import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from prepline.errors import PreplineError, PreplineWarning, listed, near_miss, quote
from prepline.export import levels, limits
from prepline.export.lowering import Lowered, Rewrite, lower, rewritten
from prepline.export.names import distinct
from prepline.export.refusal import require_rules
from prepline.export.rewrites import SHARED
from prepline.export.sql import blocks, dates, history, inputs, numbers, rules, source, spelling, texts
from prepline.export.sql.dialect import Dialect
from prepline.export.sql.dialects import DIALECTS
from prepline.export.sql.query import Query, Value
from prepline.program import Expr, Program
from prepline.program.graph import walk
from prepline.program.predictions import fallbacks

REASON = "rejected"
_BY_PATTERNS: dict[str, Rewrite] = {
    "written_date": dates.written_date,
    "written_number": numbers.written_number,
    "tidy_text": spelling.tidy_text,
}


def compile_query(program: Program, table: str | None, name: str, subquery: str | None, fold: bool) -> str:
    """The query for a table or a subquery, in the dialect of this name."""
    if name not in DIALECTS:
        raise PreplineError(
            f"There is no dialect {quote(name)}.{near_miss(str(name), DIALECTS)} Use {listed(DIALECTS)}."
        )
    dialect = DIALECTS[name] if fold else replace(DIALECTS[name], unquoted=str)
    query = Query(dialect, source.relation(dialect, table, subquery))
    rewrites = (
        SHARED
        | blocks.REWRITES
        | texts.REWRITES
        | history.REWRITES
        | {"input": levels.matching(program, trims=True, typed=True)}
    )
    if "remainder" not in dialect.rules:
        rewrites["modulo"] = limits.modulo
    if "first_group" in dialect.rules:
        rewrites |= _BY_PATTERNS
    lowered = limits.with_limits(program, lower(program, rewrites))
    require_rules(
        program,
        walk(lowered.roots),
        lambda node: (
            node.op in ("stack", "indicators")
            or history.has_rule(dialect, node)
            or rules.has_rule(dialect, node)
        ),
        dialect.title,
    )
    query.require_room(len(program.ids) + program.width + 1, "columns")
    features, checks = rewritten(lowered, blocks.SPREAD)
    flat = Lowered([part for expr in features for part in (expr.args if expr.width else [expr])], checks)
    source.require_names(dialect, program)
    ids = [query.name(Value(inputs.column(query, name), depth=1)) for name in program.ids]
    events = history.EventQueries(query, lambda own, table: compile_query(own, table, name, None, fold))
    values = _values(query, events, flat.roots)
    reason = _reason(query, [(query.truth(values[when]), message) for when, message in checks])
    outputs = [query.number(values[expr]) for expr in flat.features]
    if checks:
        outputs = [
            query.write("CASE WHEN {0} IS NULL THEN {1} END", reason, value)
            if spare is None
            else query.write(
                "CASE WHEN {0} IS NULL THEN {1} ELSE {2} END", reason, value, query.constant(spare)
            )
            for value, spare in zip(outputs, fallbacks(program), strict=True)
        ]
    names = _names(dialect, [*program.ids, *program.names, REASON])
    return source.finished(dialect, query.text(list(zip(names, [*ids, *outputs, reason], strict=True))))


def _values(query: Query, events: history.EventQueries, roots: Sequence[Expr]) -> dict[Expr, Value]:
    nodes = walk(roots)
    uses = Counter([*roots, *(arg for node in nodes for arg in node.args)])
    values: dict[Expr, Value] = {}
    for node in nodes:
        args = [values[arg] for arg in node.args]
        if history.has_rule(query.dialect, node):
            values[node] = events.translate(node, args)
        else:
            value = rules.translate(query, node, args)
            values[node] = query.name(value) if uses[node] > 1 else value
    return values


def _reason(query: Query, checks: Sequence[tuple[Value, str]]) -> Value:
    """The message of the first check that fails.

    Each layer decides the checks that it can, so that what they read need not be carried to the end.
    """
    if not checks:
        return query.constant(None, textual=True)
    layers = defaultdict(list)
    for number, (when, _) in enumerate(checks):
        layers[when.layer].append((number, when))
    first = None
    for _, own in sorted(layers.items()):
        cases = " ".join(f"WHEN {{{at}}} THEN {number}" for at, (number, _) in enumerate(own))
        found = query.write(f"CASE {cases} ELSE {len(checks)} END", *(when for _, when in own))
        first = query.name(query.write(query.dialect.rules["earlier"], first, found) if first else found)
    assert first is not None
    messages = " ".join(f"WHEN {at} THEN {query.dialect.literal(why)}" for at, (_, why) in enumerate(checks))
    return query.name(query.write("CASE {0} {1} END", first, Value(messages)))


def _names(dialect: Dialect, wanted: Sequence[str]) -> list[str]:
    wanted = list(map(dialect.folded, wanted))
    names = distinct(wanted, fold=str.lower if dialect.folds_case else str, fit=dialect.fitted)
    changed = {old: new for old, new in zip(wanted, names, strict=True) if old != new}
    if changed:
        warnings.warn(
            f"{dialect.title} cannot have {listed(changed)} among the query's column names, "
            f"and gets {listed(changed.values())}. The order of the columns is the same.",
            PreplineWarning,
            stacklevel=5,
        )
    return names
