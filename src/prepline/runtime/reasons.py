"""What every runtime says of a rejected row, and of features that a matrix cannot hold."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from prepline.algorithms.values import is_missing, level_text
from prepline.errors import PreplineError, listed
from prepline.program import DATE, Check, Column
from prepline.program.program import CONTRACT
from prepline.runtime.contract.values import MAX_BITS, fault

# From here up, a float32 is infinite.
FLOAT32_LIMIT = 2.0**128 - 2.0**103
_MENDS = {
    "category": "Encode with OneHot or Ordinal",
    "date": "Use DateParts or Elapsed",
    "list": "Use MultiHot or ListStats",
    "bytes": "Use Pixels or EmbedImage",
}


def require_numbers(features: Sequence[Column]) -> None:
    """Refuse features that a matrix cannot hold."""
    kinds = {column.expr.kind for column in features}
    for kind, mend in _MENDS.items():
        if kind in kinds:
            names = [column.name for column in features if column.expr.kind == kind]
            raise PreplineError(
                f"A matrix holds only numbers, and these features are of kind {kind}: {listed(names)}. "
                f"{mend}, Drop them, or list them in ids."
            )


def too_large_for_float32() -> PreplineError:
    """The error for a feature that would become an infinity when cast."""
    return PreplineError('A feature is too large for float32. Use dtype="float64", or add Clip.')


def verdict(check: Check, value: Any) -> tuple[str | None, str]:
    """The value as text, and the reason. For the contract, `value` is as the user gave it."""
    reason = fault(check.value.attrs["field"], value) if check.step == CONTRACT else check.reason
    if is_missing(value):
        return None, reason
    if check.step != CONTRACT and check.value.kind == DATE and abs(value) < 2**62:
        value = np.datetime_as_string(np.datetime64(int(value), "us"), unit="auto")
    elif isinstance(value, bytes):
        value = f"{len(value):,} bytes"
    elif isinstance(value, int) and value.bit_length() > MAX_BITS:
        value = f"a number of {value.bit_length():,} bits"
    return level_text(value)[:1000].encode(errors="replace").decode(), reason
