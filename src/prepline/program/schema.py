"""The contract of one input row, as a JSON Schema."""

from __future__ import annotations

from copy import deepcopy
from heapq import nsmallest
from typing import Any

from prepline.program.program import Program

_EXAMPLES = 20
_SCALARS = ["string", "number", "boolean", "null"]
# A number that arrives where a category is expected is read as one, so that codes may be sent as they are stored.
_BY_KIND: dict[str, dict[str, Any]] = {
    "number": {"type": ["number", "null"]},
    "boolean": {"type": ["boolean", "null"]},
    "date": {
        "type": ["string", "null"],
        "pattern": r"^\d{4}-\d{2}-\d{2}",
        "description": "An ISO date or time.",
    },
    "category": {"type": _SCALARS},
    "list": {"type": ["array", "null"], "items": {"type": _SCALARS}},
    "bytes": {"type": ["string", "null"], "contentEncoding": "base64"},
}


def row_schema(program: Program) -> dict[str, Any]:
    """A JSON Schema, draft 2020-12, with a property for each input in the training table's order."""
    properties: dict[str, dict[str, Any]] = {}
    required = set()
    for field in program.contract:
        own = deepcopy(_BY_KIND[field.kind])
        if field.levels is not None and (levels := field.levels.known.difference(field.markers)):
            own["examples"] = nsmallest(_EXAMPLES, levels)
        if field.kind in ("number", "boolean", "date") and field.markers:
            own = {"anyOf": [own, {"enum": list(field.markers)}]}
        # A column that is read in two ways must suit both, and any single value suits a category.
        if field.name not in properties or field.kind != "category":
            properties[field.name] = own
        if not field.optional:
            required.add(field.name)
    names = [name for name in program.facts.get("columns", properties) if name in properties]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": {name: properties[name] for name in names},
        "required": [name for name in names if name in required],
    }
