"""Write docs/steps.md from the steps' docstrings: `python -m tools.reference`."""

from __future__ import annotations

import dataclasses
import inspect
import re
import textwrap
from pathlib import Path

import prepline as pp
from prepline.steps.registry import built_in

PAGE = Path(__file__).parent.parent / "docs" / "steps.md"
INTRODUCTION = """\
# Step reference

`make docs` writes this page from the docstrings. The examples assume `import prepline as pp`,
`import polars as pl` and `import numpy as np`.

Parameters that steps share:

- `columns`: a name, a list of names or a selector. Left out, it is the step's natural kind of column.
- `keep`: keep the input column, and put the result beside it under a name with a suffix.
- `name`: what `set_params` and messages call the step. Every step takes it.
- `why`: the reason for the step, which a recipe file shows as a comment. Every step takes it.
"""


def signature(cls: type[pp.Step]) -> str:
    fields = [field for field in dataclasses.fields(cls) if field.name not in ("name", "why")]
    shown = {
        field.name + ("" if field.default is dataclasses.MISSING else f"={field.default!r}"): field.kw_only
        for field in sorted(fields, key=lambda field: (field.kw_only, field.name == "keep"))
    }
    named = [text for text, kw_only in shown.items() if kw_only]
    parts = [*(text for text, kw_only in shown.items() if not kw_only), *(["*", *named] if named else [])]
    return f"`{cls.__name__}({', '.join(parts)})`"


def entry(cls: type[pp.Step]) -> str:
    prose, *sections = re.split(r"\n\n(\w+):\n", inspect.getdoc(cls) or "")
    blocks = [f"### {cls.__name__}", signature(cls), prose]
    for title, body in zip(sections[::2], map(textwrap.dedent, sections[1::2]), strict=True):
        bulleted = re.sub(r"(?m)^(\w+):", r"- `\1`:", body).replace("\n    ", "\n  ")
        blocks.append(f"```pycon\n{body}\n```" if title == "Examples" else bulleted)
    return "\n\n".join(blocks)


def render() -> str:
    """The text of the page."""
    families: dict[str, list[type[pp.Step]]] = {}
    for cls in sorted(built_in().values(), key=lambda cls: (cls.__module__, cls.__name__)):
        families.setdefault(cls.__module__.split(".")[2].replace("_", " ").capitalize(), []).append(cls)
    index = [
        f"| {family} | {', '.join(f'[{c.__name__}](#{c.__name__.lower()})' for c in steps)} |"
        for family, steps in families.items()
    ]
    blocks = [INTRODUCTION, "\n".join(["| Family | Steps |", "| --- | --- |", *index, ""])]
    for family, steps in families.items():
        blocks += [f"## {family}\n", *(entry(cls) + "\n" for cls in steps)]
    return "\n".join(blocks)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
