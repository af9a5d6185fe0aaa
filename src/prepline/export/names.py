"""Give things names that a target can tell apart."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence


def distinct(
    wanted: Sequence[str],
    taken: Iterable[str] = (),
    fold: Callable[[str], str] = str,
    fit: Callable[[str, str], str] = str.__add__,
) -> list[str]:
    """The wanted names, with a number added to any that an earlier one has taken.

    Args:
        fold: Maps names that the target cannot tell apart to one text.
        fit: Joins a name and a suffix into a name that the target allows.
    """
    used = {fold(name) for name in taken} | {""}
    reserved = set(map(fold, wanted))
    names = []
    for name in wanted:
        given, number = fit(name, ""), 1
        while fold(given) in used or (given != name and fold(given) in reserved):
            number += 1
            given = fit(name, f"_{number}")
        used.add(fold(given))
        names.append(given)
    return names
