"""A recipe's parameters as TOML, and back."""

from __future__ import annotations

import os
import textwrap
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomlkit

from prepline.algorithms.values import level_text
from prepline.atomic import atomic_path
from prepline.errors import PreplineError, near_miss, quote
from prepline.steps import registry
from prepline.steps.base import Step
from prepline.steps.formulas.formula import Formula
from prepline.steps.history.events import Events
from prepline.steps.selectors import Selector, parse_selector

FORMAT = 2
# A recipe without these is written as format 1, which earlier releases read too.
_SINCE_FORMAT_2 = {"groups", "time", "gap", "weights", "events"}
MAX_BYTES = 2**23
_STEP_LISTS = ("target_steps", "steps")


def dumps(parameters: Mapping[str, Any]) -> str:
    """The text of a recipe file."""
    document = tomlkit.document()
    version = FORMAT if _SINCE_FORMAT_2 & parameters.keys() else 1
    document.update(
        {
            "format": version,
            **{k: _plain(v) for k, v in parameters.items() if k not in (*_STEP_LISTS, "events")},
        }
    )
    if events := parameters.get("events"):
        document["events"] = {
            name: {k: list(map(_table, v)) if k == "steps" else _plain(v) for k, v in own.changed().items()}
            for name, own in events.items()
        }
    for key in _STEP_LISTS:
        if parameters.get(key):
            document.add(tomlkit.nl())
            document[key] = tables = tomlkit.aot()
            for step in parameters[key]:
                tables.append(_table(step))
    return tomlkit.dumps(document)


def write(parameters: Mapping[str, Any], path: str | os.PathLike[str]) -> None:
    """Write a recipe file."""
    text = dumps(parameters)
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def _table(step: Step) -> Any:
    table = tomlkit.table()
    for line in textwrap.wrap("".join(c if c.isprintable() else " " for c in step.why or ""), 100):
        table.add(tomlkit.comment(line))
    table["step"] = type(step).__name__
    for name, value in step.changed().items():
        try:
            table[name] = _plain(value)
        except PreplineError as error:
            raise PreplineError(f"{type(step).__name__}: {name} {error}") from None
    return table


def _plain(value: Any) -> Any:
    if isinstance(value, Selector):
        inline = tomlkit.inline_table()
        inline["select"] = repr(value)
        return inline
    if isinstance(value, Mapping):
        plain = {level_text(key): _plain(item) for key, item in value.items()}
        inline = tomlkit.inline_table()
        # A mapping such as {"select": "chosen"} would be read back as a selector, so it is written as pairs.
        reserved = len(plain) == 1 and plain.keys() <= {"select", "none", "pairs"}
        inline.update({"pairs": [list(pair) for pair in plain.items()]} if reserved else plain)
        return inline
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if value is None:
        return tomlkit.inline_table().append("none", True)  # TOML has no null.
    if not isinstance(value, str | int | float | Formula):
        raise PreplineError(f"holds a {type(value).__name__}, which a recipe file cannot.")
    return str(value) if isinstance(value, Formula) else value


def read(path: str | os.PathLike[str], allowed: Sequence[str]) -> dict[str, Any]:
    """The parameters that a recipe file gives."""
    try:
        file = Path(os.path.expanduser(path))
        if file.stat().st_size > MAX_BYTES:
            raise PreplineError(f"a recipe file holds at most {MAX_BYTES >> 20} MiB.")
        document = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        version = document.pop("format", FORMAT)
        if version not in (1, FORMAT):
            raise PreplineError(
                f"it has format {quote(version)}, and this prepline reads up to format {FORMAT}."
            )
        for key in document:
            if key not in allowed:
                raise PreplineError(f"a recipe has no setting {quote(key)}.{near_miss(key, allowed)}")
        if "events" in document:
            document["events"] = _events(document["events"])
        return {key: _steps(key, value) if key in _STEP_LISTS else value for key, value in document.items()}
    except PreplineError:
        raise
    except OSError as error:
        raise PreplineError(f"{error.strerror}.") from error
    except UnicodeError as error:
        raise PreplineError("it is not UTF-8 text. Save it as UTF-8.") from error
    except RecursionError as error:
        raise PreplineError("it is nested too deeply.") from error
    except ValueError as error:
        raise PreplineError(f"it is not valid TOML: {error}.") from error


def _events(tables: Any) -> dict[str, Events]:
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise PreplineError("write each event table under its own line, such as [events.orders].")
    allowed = ("by", "time", "delay", "stale", "steps")
    for name, table in tables.items():
        for key in table:
            if key not in allowed:
                hint = near_miss(key, allowed) or f" Its settings: {', '.join(allowed)}."
                raise PreplineError(f"the events {quote(name)} have no setting {quote(key)}.{hint}")
    events = {}
    for name, table in tables.items():
        steps = _steps(f"events.{name}.steps", table.pop("steps", []))
        events[name] = Events(**{key: _value(value) for key, value in table.items()}, steps=steps)
    return events


def _steps(key: str, tables: Any) -> list[Step]:
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise PreplineError(f"write each of the {key} under its own [[{key}]] line.")
    known, steps = registry.known(), []
    for number, table in enumerate(tables, 1):
        name = table.pop("step", None)
        try:
            if not isinstance(name, str):
                raise PreplineError('it needs a line such as step = "Standardize".')
            if name not in known:
                raise PreplineError(f"there is no step {quote(name)}.{near_miss(name, known)}")
            steps.append(known[name](**{parameter: _value(value) for parameter, value in table.items()}))
        except PreplineError as error:
            raise PreplineError(f"entry {number} of {key}: {error}") from None
    return steps


def _value(value: Any) -> Any:
    match value:
        case {"select": str(text)} if len(value) == 1:
            return parse_selector(text)
        case {"none": True} if len(value) == 1:
            return None
        case {"pairs": [[str(key), item]]} if len(value) == 1:
            return {key: _value(item)}
        case dict():
            return {key: _value(item) for key, item in value.items()}
        case list():
            return [_value(item) for item in value]
    return value.isoformat() if hasattr(value, "isoformat") else value
