"""Fill the templates, which escape every value that they are given."""

from __future__ import annotations

import os
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from prepline.algorithms.printing import figure, p_value
from prepline.atomic import atomic_path
from prepline.errors import counted
from prepline.report.wording import is_tabular, notes_of, shown


def percent(share: float) -> str:
    """A share, never rounded to none or all when it is not."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}".replace(".0%", "%")


def _cut(value: Any, limit: int = 120) -> str:
    """Text of at most about this length. The middle goes, since long names most often differ at their ends."""
    text = str(value)
    return text if len(text) <= limit else f"{text[: limit - limit // 3]}…{text[-(limit // 3) :]}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("prepline.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        figure=figure, p_value=p_value, percent=percent, counted=counted, cut=_cut, shown=shown,
        notes=notes_of, tabular=is_tabular, whole="{:,}".format,
    )  # fmt: skip
    return environment


def render(template: str, **values: Any) -> str:
    """The HTML of one template."""
    return _environment().get_template(template).render(**values)


def save(html: str, path: str | os.PathLike[str]) -> None:
    """Write a page, atomically."""
    with atomic_path(path) as scratch:
        scratch.write_text(html, encoding="utf-8", errors="backslashreplace")
