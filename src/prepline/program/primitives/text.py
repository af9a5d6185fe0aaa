"""Making text. Empty text is missing, here as everywhere."""

from __future__ import annotations

from prepline.program.expr import Primitive, always
from prepline.program.kinds import CATEGORY, NUMBER

# A whole number has no decimal point; any other has the fewest digits that read back exactly.
to_text = Primitive("to_text", (NUMBER,), CATEGORY, hides_overflow=always)
concat = Primitive("concat", (CATEGORY, CATEGORY), CATEGORY, variadic=True)
