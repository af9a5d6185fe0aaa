"""The choices that give features their names and their meaning, which `fit(like=…)` takes from an earlier fit.

A step learns two sorts of things. Parameters, such as a mean, are learned anew by every fit. Choices, such as which
levels get an indicator, pass through here: they are saved with the program, and a fit like it gets them back.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from prepline.errors import PreplineError, counted, listed, quote
from prepline.program import Program
from prepline.program.program import CONTRACT

T = TypeVar("T", bool, int, float, str, list[Any], dict[str, str], tuple[str, ...])


class Choices:
    """All the choices of one fit.

    Args:
        like: The earlier fit whose choices hold, if there is one.

    Attributes:
        made: The choices so far, as `Program.choices` holds them.
        step: The index of the step in hand.
        misfits: Where these rows would have chosen otherwise: the step, and a sentence.
    """

    def __init__(self, like: Program | None = None) -> None:
        self.like = like
        self.made: dict[str, Any] = {}
        self.step = CONTRACT
        self.misfits: list[tuple[int, str]] = []

    def of(self, column: str = "", step: int | None = None) -> Chooser:
        """The choices that a step, by default the one in hand, makes about a column or about the whole table."""
        return Chooser(self, self.step if step is None else step, column)

    def earlier(self, step: int, column: str, what: str) -> Any:
        """What the earlier fit chose; None if it made no such choice, or there is no such fit."""
        saved: Mapping[str, Any] = (self.like and self.like.choices) or {}
        return saved.get(_key(step, column, what))


class Chooser(NamedTuple):
    """The choices of one step about one column. Each method is given what these rows suggest, and returns what holds.

    Asking again gives the same answer, so `invert` may ask too.
    """

    choices: Choices
    step: int
    column: str

    def value(self, what: str, fresh: T) -> T:
        """A plain value, such as whether the column gets an indicator, or how many parts it has."""
        held, differs = self._settle(what, fresh)
        if differs:
            self._tell(f"keeps {what}={quote(held, 40)}, where these rows give {quote(fresh, 40)}")
        return held

    def quietly(self, what: str, fresh: T) -> T:
        """A plain value, or a list of them, whose change is not worth a report of its own."""
        return self._settle(what, fresh)[0]

    def levels(self, fresh: Iterable[str], what: str = "level") -> tuple[str, ...]:
        """Texts that the step looks values up in. They are saved only where the program holds them anyway."""
        held, differs = self._settle(what, own := tuple(fresh))
        if differs:
            self._tell_of(what, held, own)
        return held

    def names(self, fresh: Iterable[str], what: str) -> set[str]:
        """Some columns or features, such as those that a selection keeps."""
        held, differs = self._settle(what, own := sorted(fresh))
        if differs:
            self._tell_of(what, held, own)
        return set(held)

    def cuts(self, fresh: np.ndarray, what: str = "edges") -> np.ndarray:
        """Rising numbers that each make a feature. They are learned anew, unless their number would change."""
        first = _key(self.step, self.column, what) not in self.choices.made
        held = self.quietly(what, fresh.tolist())
        if len(held) == len(fresh):
            self.replace(what, fresh.tolist())
            return fresh
        if first:
            self._tell(f"keeps its earlier {len(held):,} {what}, since these rows give {len(fresh):,}")
        return np.array(held, np.float64)

    def replace(self, what: str, value: T) -> None:
        """Record a choice, whatever the earlier fit made of it."""
        self.choices.made[_key(self.step, self.column, what)] = value

    def earlier(self, what: str) -> Any:
        """What the earlier fit chose, for a step that must know before it learns; None if there is none."""
        return self.choices.earlier(self.step, self.column, what)

    def _settle(self, what: str, fresh: T) -> tuple[T, bool]:
        """The choice that holds, and whether this is the first time that it has overruled another."""
        choices, key = self.choices, _key(self.step, self.column, what)
        if key in choices.made:
            return choices.made[key], False
        held = fresh
        if choices.like is not None:
            if choices.like.choices is None and self.step != CONTRACT:
                raise PreplineError(
                    "like= was saved in format 1, which does not record this step's choices. "
                    "Fit the recipe once more on the earlier rows, and give that."
                )
            held = fresh if (saved := choices.earlier(self.step, self.column, what)) is None else saved
            if type(held) is not type(fresh):
                raise PreplineError("like= was not fitted by this recipe.")
        choices.made[key] = held
        return held, held is not fresh and held != fresh

    def _tell_of(self, what: str, held: Sequence[str], fresh: Sequence[str]) -> None:
        if new := sorted(set(fresh).difference(held)):
            self._tell(f"has {counted(len(new), f'new {what}')}, left out: {listed(new)}")
        if gone := sorted(set(held).difference(fresh)):
            self._tell(f"keeps {counted(len(gone), what)} that these rows would not give: {listed(gone)}")

    def _tell(self, text: str) -> None:
        self.choices.misfits.append((self.step, f"{quote(self.column) if self.column else 'It'} {text}."))


def _key(step: int, column: str, what: str) -> str:
    return f"{step}:{what}:{column}"
