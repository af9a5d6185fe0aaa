"""Find the event tables that a program reads, and swap them for others."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from prepline.algorithms.history.reads import KEY, KNOWN
from prepline.errors import PreplineError, quote
from prepline.program.expr import Expr
from prepline.program.graph import rewrite, under
from prepline.program.kinds import CATEGORY, FLOATS
from prepline.program.primitives.history import EventTable
from prepline.program.program import Program


def applied(program: Program) -> list[Expr]:
    """All that may read events once a program is fitted: its features and checks, and what it watches and monitors."""
    return [*program.roots, *(watch.when for watch in program.watches), *(c.expr for c in program.monitored)]


def event_tables(roots: Iterable[Expr]) -> dict[str, EventTable]:
    """The event tables that some expressions read, by name."""
    tables = {node.attrs["events"] for node in under(roots) if "events" in node.attrs}
    return {table.name: table for table in sorted(tables, key=lambda table: table.name)}


def columns_read(nodes: Iterable[Expr], name: str) -> set[str]:
    """The columns of an event table that these nodes need."""
    own = [node for node in nodes if "reads" in node.attrs and node.attrs["events"].name == name]
    return {KEY, KNOWN}.union(*(read.columns for node in own for read in node.attrs["reads"]))


def require_columns_read(nodes: list[Expr], table: EventTable) -> None:
    """Refuse the nodes of a file if they read from an event table what its program does not give."""
    kinds = {column.name: column.expr.kind for column in table.program.features if not column.expr.width}
    texts = [x.attrs["column"] for x in nodes if x.op == "event_text" and x.attrs["events"] is table]
    if (
        not all(kinds.get(name) in (*FLOATS, CATEGORY) for name in columns_read(nodes, table.name))
        or any(kinds.get(name) != CATEGORY for name in (KEY, *texts))
        or kinds[KNOWN] not in FLOATS
    ):
        raise PreplineError(f"it reads columns that its event table {quote(table.name)} lacks")


def with_histories(program: Program, histories: Mapping[str, object]) -> Program:
    """The same program, with these tables bound to these histories."""
    if not histories:
        return program
    old = event_tables(applied(program))
    unbound = tuple(name for name, table in old.items() if table.history is None and name not in histories)
    tables = {
        name: replace(table, history=histories.get(name, table.history), unbound=unbound)
        for name, table in old.items()
    }

    def rebind(node: Expr, new: dict[Expr, Expr]) -> Expr | None:
        if "events" not in node.attrs:
            return None
        attrs = {**node.attrs, "events": tables[node.attrs["events"].name]}
        return node.primitive(*(new[arg] for arg in node.args), **attrs)

    new = rewrite(applied(program), rebind)
    return replace(
        program,
        features=tuple(column._replace(expr=new[column.expr]) for column in program.features),
        checks=tuple(
            replace(c, value=new[c.value], when=new[c.when], guards=new.get(c.guards, c.guards))  # type: ignore[arg-type]
            for c in program.checks
        ),
        watches=tuple(watch._replace(when=new[watch.when]) for watch in program.watches),
        monitored=tuple(column._replace(expr=new[column.expr]) for column in program.monitored),
    )


def histories(program: Program) -> dict[str, object]:
    """The events of each table that is bound."""
    return {
        name: own.history for name, own in event_tables(applied(program)).items() if own.history is not None
    }
