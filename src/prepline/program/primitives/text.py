"""Making and testing text. Empty text is missing, here as everywhere."""

from __future__ import annotations

from prepline.algorithms.notation.patterns import compiled
from prepline.program.expr import Primitive, always
from prepline.program.kinds import BOOLEAN, CATEGORY, NUMBER

# A whole number has no decimal point; any other has the fewest digits that read back exactly.
to_text = Primitive("to_text", (NUMBER,), CATEGORY, hides_overflow=always)
concat = Primitive("concat", (CATEGORY, CATEGORY), CATEGORY, variadic=True, joins=True)
# Whether a text holds `part`: anywhere, at its start, or at its end. Case counts.
contains, starts_with, ends_with = (
    Primitive(name, (CATEGORY,), BOOLEAN, {"part": str}, valid=lambda _, attrs: attrs["part"] != "")
    for name in ("contains", "starts_with", "ends_with")
)
# Whether a regular expression matches anywhere in a text.
matches = Primitive(
    "matches", (CATEGORY,), BOOLEAN, {"pattern": str}, valid=lambda _, attrs: bool(compiled(attrs["pattern"]))
)
