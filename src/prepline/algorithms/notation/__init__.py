"""How people write numbers, dates and names. Fitting and applying read text by these same rules."""

import math

# What a parser gives in place of a value. The step that made it rejects such rows, or makes them missing.
UNREADABLE = math.inf
# Readable, but in a unit or time zone that cannot be related to the training rows'.
FOREIGN = -math.inf
# No number or date is written longer, and the limit bounds the work on any text.
MAX_LENGTH = 100
