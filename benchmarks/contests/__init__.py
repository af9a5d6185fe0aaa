"""For every built-in step: its settings, its table, its peers, and how their outputs must agree."""

from benchmarks.contests import (
    categories,
    cleaning,
    dates,
    history,
    missing_values,
    numbers,
    outliers,
    sampling,
    selection,
    text_and_images,
)

_FAMILIES = (
    categories,
    cleaning,
    dates,
    history,
    missing_values,
    numbers,
    outliers,
    sampling,
    selection,
    text_and_images,
)
CONTESTS = [contest for family in _FAMILIES for contest in family.CONTESTS]
