"""What a query reads: a table, a dbt model or a subquery; and the names that its columns have there."""

from __future__ import annotations

import re
import warnings
from collections import defaultdict

from prepline.errors import PreplineError, PreplineWarning, listed, quote
from prepline.export.sql.dialect import Dialect
from prepline.program import Program

_PART = r'"(?:[^"]|"")+"|[^."]+'
_ARGUMENT = r"""\s*(?:\w+\s*=\s*)?(?:'[\w.-]+'|"[\w.-]+"|\d+)\s*"""
_DBT = re.compile(rf"\{{\{{\s*(?:ref|source)\({_ARGUMENT}(?:,{_ARGUMENT})*\)\s*\}}\}}")
# Stands on both sides of the source while the query is written. No name or literal can hold it.
_FENCE = "\x00"


def relation(dialect: Dialect, table: str | None, query: str | None) -> str:
    """What follows FROM, for `finished` to find again."""
    if (table is None) == (query is None):
        raise PreplineError("Give the name of the table to read, or a query, and not both.")
    if query is not None:
        if not isinstance(query, str) or _FENCE in query or not (query := query.rstrip("; \t\r\n")):
            raise PreplineError("query must be the text of one SELECT statement.")
        # The line breaks end a comment on its last line.
        return f"{_FENCE}(\n{query}\n){_FENCE}"
    return (
        _FENCE
        + (table if isinstance(table, str) and _DBT.fullmatch(table) else _table(dialect, table))
        + _FENCE
    )


def _table(dialect: Dialect, table: str | None) -> str:
    parts = re.findall(_PART, table) if isinstance(table, str) else []
    names = [part[1:-1].replace('""', '"') if part[0] == '"' else dialect.folded(part) for part in parts]
    if not parts or ".".join(parts) != table or any(re.search(r"\x00|\$\{", name) for name in names):
        raise PreplineError(f"{quote(table)} is not a table's name. Give one such as orders or sales.orders.")
    return ".".join(map(dialect.identifier, names))


def finished(dialect: Dialect, text: str) -> str:
    """The query as it is run. In a dbt model, the braces in users' text are escaped, so that Jinja leaves them."""
    before, source, after = text.split(_FENCE)
    if len(text) - 2 > dialect.max_length:
        raise PreplineError(
            f"The query has {len(text) - 2:,} characters, and the limit for {dialect.title} is "
            f"{dialect.max_length:,}. Learn smaller tables, as with PoolRare before an encoder or "
            "Quantile(quantiles=100), or export some of the columns at a time."
        )
    if _DBT.search(source):
        before, after = (re.sub(r"\{(?=[{%#])", "{{ '{' }}", part) for part in (before, after))
    return before + source + after


def require_names(dialect: Dialect, program: Program) -> None:
    """Refuse inputs that the engine would confuse with another column, and warn of those that it renames."""
    read = dict.fromkeys([*program.ids, *(field.name for field in program.contract)])
    # An input that is read under another name must not find a column that the program leaves out.
    others = [name for name in program.facts.get("columns", ()) if name not in read]
    alike = defaultdict(list)
    for name in [*read, *others]:
        stored = dialect.fitted(name, "")
        alike[stored.lower() if dialect.folds_case else stored].append(name)
    for first, *rest in alike.values():
        if first in read and rest and (rest[0] in read or dialect.fitted(first, "") != first):
            raise PreplineError(
                f"{dialect.title} cannot tell the columns {listed([first, rest[0]])} apart. Rename one, and fit again."
            )
    renamed = {name: new for name in read if (new := dialect.stored(name)) != dialect.folded(name)}
    if renamed:
        warnings.warn(
            f"{dialect.title} cannot name a column {listed(renamed)}, so the query reads {listed(renamed.values())}.",
            PreplineWarning,
            stacklevel=5,
        )
