"""The rule that finds the group among a table's ids."""

from __future__ import annotations

from collections.abc import Mapping

from prepline.summaries.distinct import DistinctDraws

MIN_GROUPS = 20
# An id that repeats in a smaller share of the rows is a row's name with a few duplicates.
_FEW_REPEATS = 0.05


def inferred_group(ids: Mapping[str, DistinctDraws]) -> str | None:
    """The repeating id with the most distinct values, if one has at least `MIN_GROUPS`.

    An id that hardly repeats is chosen only if no other qualifies. The time column must not be offered.
    """
    repeating = {name: seen for name, seen in ids.items() if seen.repeats and seen.distinct >= MIN_GROUPS}
    return max(
        sorted(repeating),
        key=lambda name: (ids[name].repeats >= _FEW_REPEATS, ids[name].distinct),
        default=None,
    )
