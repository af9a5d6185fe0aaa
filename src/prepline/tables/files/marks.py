"""Settle the decimal mark of a file's columns, and rewrite their numbers plainly."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import polars as pl

from prepline.errors import PreplineError, quote
from prepline.tables.files.body import TextTable
from prepline.tables.files.options import option

_SPACES = r" \xa0\u202f'’"
# A number by its decimal mark. Commas may group by lakhs too. Points never do, and 1.22.333 is a version.
_SPELLED = {
    mark: rf"^[+-]?(([0-9]+|[1-9][0-9]{{0,2}}{lakhs}([{group}{_SPACES}][0-9]{{3}})+)"
    rf"([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][+-]?[0-9]+)?$"
    for mark, group, lakhs in [(".", ",", "(,[0-9]{2})*"), (",", ".", "")]
}
_OTHER = {".": ",", ",": "."}


def trim(text: pl.Series) -> pl.Series:
    """Cells without outer spaces, and with the typographic minus as a hyphen."""
    return text.str.strip_chars().str.replace("−", "-", literal=True)


def _fits(cells: pl.Series, mark: str) -> pl.Series:
    return cells.str.contains(_SPELLED[mark]).fill_null(False)


def respell(text: pl.Series, mark: str, strict: bool = True) -> pl.Series:
    """Give plain spelling to the cells that are numbers with this decimal mark.

    With `strict`, a number with a point where commas are due gets a remark, so that it cannot pass for plain.
    """
    cells = trim(text)
    fits = _fits(cells, mark)
    if strict and mark == ",":
        text = (text + " (the decimal mark is a comma)").zip_with(~fits & _fits(cells, "."), text)
    return cells.str.replace_all(f"[{_SPACES}{_OTHER[mark]}]", "").str.replace(",", ".").zip_with(fits, text)


def ungrouped(text: pl.Series) -> pl.Series:
    """A text column of a file with a decimal comma, with 1.250 as 1250, so that no step can take it for 1.25.

    A cell with a comma stays as written: with a point, `ParseNumber(decimal=",")` would read 1,125 as 1125.
    """
    return text.zip_with(text.str.contains(",", literal=True), respell(text, ",", strict=False))


def has_other_mark(text: pl.Series, mark: str) -> bool:
    """Whether a cell is a number only with the other decimal mark."""
    cells = trim(text)
    return bool((_fits(cells, _OTHER[mark]) & ~_fits(cells, mark)).any())


@dataclass
class Evidence:
    """How many cells of a column prove each mark and how many fit both, with an example of those by its mark."""

    proofs: Counter[str] = field(default_factory=Counter)
    doubts: int = 0
    examples: dict[str, str] = field(default_factory=dict)


def gather(table: TextTable, names: Collection[str], choices: bool = False) -> dict[str, Evidence]:
    """What these columns show. With `choices`, "2,3" proves nothing, since it may list two ticked boxes."""
    found = {name: Evidence() for name in names}
    for batch in table.rows(names, frozenset()) if names else ():
        for name, seen in found.items():
            text = batch.get_column(name).alias("")
            text = trim(text.filter(text.str.contains("[.,]")))
            point, comma = _fits(text, "."), _fits(text, ",")
            point = point | text.str.contains("^[1-9],[1-9]$") if choices else point
            seen.proofs += Counter({".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())})
            seen.doubts += len(both := text.filter(point & comma))
            for mark in ".,":
                for cell in both.filter(both.str.contains(mark, literal=True)).head(1):
                    seen.examples.setdefault(mark, cell)
    return found


def choose(found: Mapping[str, Evidence], points: bool) -> dict[str, str]:
    """The mark of each column that has marked cells. It stops where a cell could be off by a factor of 1000.

    Args:
        points: Whether a plain 1.234 most likely has a decimal point: the format has real numbers, or commas
            separate the cells.
    """
    own = {name: seen.proofs.most_common(1)[0][0] for name, seen in found.items() if seen.proofs}
    marks = dict(own)
    for name, seen in found.items():
        if not seen.doubts:
            continue
        # A column may have a mark of its own, but a few odd cells do not make one.
        sure = abs(seen.proofs["."] - seen.proofs[","]) > seen.doubts
        possible = {own[name]} if sure else set(own.values())
        possible |= {".", ","} if seen.proofs and seen.proofs["."] == seen.proofs[","] else set()
        possible |= {"."} if points and "." in seen.examples else set()
        if len(possible) != 1:
            raise PreplineError(
                f"column {quote(name)} holds {quote(next(iter(seen.examples.values())))}, whose mark may be a "
                f"decimal mark or may not. Say which the file has: {option('decimal', '.')} or "
                f"{option('decimal', ',')}."
            )
        marks[name] = possible.pop()
    return marks


def require_fit(found: Mapping[str, Evidence], marks: Mapping[str, str]) -> None:
    """Stop if most marked cells do not fit the marks that training had."""
    misfits = Counter({name: seen.proofs[_OTHER[marks[name]]] for name, seen in found.items()})
    if 2 * misfits.total() > sum(seen.proofs.total() + seen.doubts for seen in found.values()):
        name = misfits.most_common(1)[0][0]
        raise PreplineError(
            f"training had the decimal mark {quote(marks[name])}, and most numbers here do not, as in column "
            f"{quote(name)}. Pass {option('decimal', _OTHER[marks[name]])} if the file has the other mark, or "
            f"{option('decimal', marks[name])} to reject those rows."
        )
