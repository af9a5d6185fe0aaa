"""Column names: made from header rows, kept unique, and matched to the expected ones."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from prepline.errors import PreplineError, listed
from prepline.tables.files.options import option


def fold(name: str) -> str:
    """A name without its case and stray spaces."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def join_header(rows: Sequence[Sequence[str]], known: Collection[str]) -> list[str]:
    """One name a column from header rows of equal length. A group's name reaches over the blanks after it."""
    expected = set(map(fold, known))
    names: list[str] = []
    groups = [""] * (len(rows) - 1)
    for *above, last in zip(*rows, strict=True):
        for level, cell in enumerate(above):
            if cell or not last:
                groups[level:] = [cell] + [""] * (len(groups) - level - 1)
        joined = " ".join(filter(None, [*groups, last]))
        names.append(next((name for name in (joined, last, *above) if fold(name) in expected), joined))
    return names


def column_names(header: Sequence[str], rename: bool, known: Collection[str]) -> tuple[list[str], set[str]]:
    """A table's names, unique and spelled as the expected ones are; and those that the header left out."""
    unique = _make_unique(header, rename)
    renaming = match_names(unique, known)
    names = [renaming.get(name, name) for name in unique]
    return names, {name for name, given in zip(names, header, strict=True) if not given}


def _make_unique(names: Sequence[str], rename: bool) -> list[str]:
    """Name the unnamed columns by position, and refuse or number repeated names."""
    repeated = [name for name, count in Counter(names).items() if name and count > 1]
    if repeated and not rename:
        raise PreplineError(
            f"more than one column is named {listed(repeated)}. Rename them in the file, "
            f"or number the later ones with {option('rename_duplicates', True)}."
        )
    taken = set(names)
    unique: dict[str, None] = {}
    numbers: dict[str, int] = {}
    for position, given in enumerate(names, 1):
        name = stem = given or f"column_{position}"
        while name in unique or (name != given and name in taken):
            numbers[stem] = numbers.get(stem, 1) + 1
            name = f"{stem}_{numbers[stem]}"
        unique[name] = None
    return list(unique)


def match_names(names: Sequence[str], known: Collection[str]) -> dict[str, str]:
    """The renaming that gives absent expected names to the columns that differ in case or spaces only."""
    spare: dict[str, list[str]] = {}
    for name in names:
        if name not in known:
            spare.setdefault(fold(name), []).append(name)
    present = set(names)
    absent = [name for name in known if name not in present]
    wanted = Counter(map(fold, absent))
    renaming = {}
    for name in absent:
        found = spare.get(fold(name), [])
        if len(found) > 1:
            raise PreplineError(
                f"columns {listed(found)} could each be {listed([name])}. Rename all but one."
            )
        if found and wanted[fold(name)] == 1:
            renaming[found[0]] = name
    return renaming
