"""Reading numbers and dates from text."""

from __future__ import annotations

import numpy as np

from prepline.algorithms.notation.columns import dates_reader, numbers_reader
from prepline.algorithms.notation.dates import DateReader
from prepline.algorithms.notation.numbers import NumberReader
from prepline.runtime.rules.registry import for_column, for_value, inline

inline("to_date", "{0}", lambda x: np.asarray(x, np.float64), nan_safe=True)
for_value("written_number")(lambda node: NumberReader(**node.attrs))
for_column("written_number", beyond=256)(lambda node: numbers_reader(NumberReader(**node.attrs)))
for_value("written_date")(lambda node: DateReader(**node.attrs))
for_column("written_date", beyond=128)(
    lambda node: dates_reader(DateReader(**node.attrs), node.attrs["formats"])
)
