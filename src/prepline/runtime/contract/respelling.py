"""Give a file's categories their trained spelling, where saving the file changed only spaces or accents' form."""

from __future__ import annotations

import unicodedata
from collections import Counter, defaultdict

import polars as pl

from prepline.program import CATEGORY, Expr, Program
from prepline.program.graph import walk

_LOOKS_UP = {"fill", "where", "is_missing", "is_invalid", "position"}


class Respeller:
    """Knows the levels of the inputs that are only looked up. Text that is hashed, parsed or measured is left."""

    def __init__(self, program: Program) -> None:
        origins: dict[Expr, set[str]] = {}
        levels: dict[str, set[str]] = defaultdict(set)
        exact = set(program.ids)
        for node in walk(program.roots):
            names = {name for arg in node.args for name in origins.get(arg, ())}
            if node.op not in _LOOKS_UP:
                exact |= names
            for name in names if node.op == "position" else ():
                levels[name].update(node.attrs["keys"])
            if node.kind == CATEGORY:
                origins[node] = {node.attrs["field"].name} if node.op == "input" else names
        self._levels = {name: known for name, known in levels.items() if name not in exact}

    def __call__(self, table: pl.DataFrame) -> pl.DataFrame:
        """The table, with each unseen text replaced by the one level that differs from it only so."""
        changed, schema = [], table.schema
        for name, known in self._levels.items():
            if schema.get(name) != pl.String:
                continue
            texts = table.get_column(name).alias("")
            if unseen := set(texts.drop_nulls().unique()) - known:
                forms = {level: _form(level) for level in known}
                shared = Counter(forms.values())
                spelling = {form: level for level, form in forms.items() if shared[form] == 1}
                mended = {text: spelling[_form(text)] for text in unseen if _form(text) in spelling}
                changed += [texts.replace(mended).alias(name)] if mended else []
        return table.with_columns(changed)


def _form(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())
