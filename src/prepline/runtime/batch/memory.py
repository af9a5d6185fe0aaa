"""Memory for results."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from prepline.errors import PreplineError


def allocate(width: int, height: int, dtype: Any, zeroed: bool) -> np.ndarray:
    """An array with one row for each feature, unless the machine cannot hold it."""
    size = width * height * np.dtype(dtype).itemsize
    if (
        size > 2**30
        and hasattr(os, "sysconf")
        and size > 0.8 * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    ):
        raise PreplineError(
            f"{height:,} rows of {width:,} dense features need {size / 2**30:,.0f} GiB, more than this machine "
            "has. Use apply_matrix(sparse=True), or fewer rows at a time."
        )
    return (np.zeros if zeroed else np.empty)((width, height), dtype)
