"""What the steps that convert values share: the text behind a column, and the fate of unreadable values."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal

from msgspec.structs import replace

from prepline.algorithms.notation import FOREIGN, UNREADABLE
from prepline.algorithms.values import BLANKS
from prepline.errors import PreplineError, quote
from prepline.program import CATEGORY, NUMBER, Check, Expr, Kind, ops
from prepline.program.primitives.parsing import written_number
from prepline.steps.column import ColumnStep
from prepline.steps.selectors import categorical
from prepline.summaries import Counts, Total
from prepline.summaries.texts import SomeTexts

Mark = Literal[".", ","]
_NOT_A_NUMBER = {
    ".": "is not a number with a decimal point",
    ",": "is not a number with a decimal comma",
    "": "is not a number, or has a mark that reads two ways",
    "plain": "is not a plain number",
}


def number_reading(
    text: Expr, decimal: str, scales: Mapping[str, tuple[float, float]] | None = None, fractions: bool = False
) -> Expr:
    """The number in a text, given the factor and offset of each unit that it may have."""
    scales = {"": (1.0, 0.0)} if scales is None else scales
    factors, offsets = ([scale[part] for scale in scales.values()] for part in (0, 1))
    return written_number(
        text, decimal=decimal, units=scales, factors=factors, offsets=offsets, fractions=fractions
    )


class ReadingStep(ColumnStep, abstract=True):
    """A step that converts values, of which some may not be readable.

    Attributes:
        unreadable: "reject" the row of such a value, or make the value "missing".
    """

    unreadable: Literal["reject", "missing"] = "reject"

    natural = categorical()
    takes: ClassVar[Kind | None] = None

    def reread(self, x: Expr, **changes: Any) -> Expr:
        """An input under a changed contract."""
        other = ops.read(replace(x.attrs["field"], **changes))
        self.table.training.guard([other])
        return other

    def written(self, x: Expr) -> Expr | None:
        """The text of a column that may hold numbers in text; None for one that holds real numbers."""
        stored = self.table.training.inputs.storage.get(x.attrs["field"].name) if x.op == "input" else None
        if stored in ("text", "categorical", "empty"):
            return self.reread(x, kind=CATEGORY, exponent=True)
        return x if x.kind == CATEGORY else None

    def number(self) -> Expr:
        """The column in hand, which is not text, as a number."""
        return self.table.read(self.column, NUMBER) * 1

    def guard(self, y: Expr, shown: Expr, faults: Mapping[str, Expr]) -> None:
        """Reject the rows with these faults, by reason, for as long as `y` is needed."""
        training = self.table.training
        for reason, when in faults.items() if self.unreadable == "reject" else ():
            training.add_check(Check(training.step, self.column, shown, when, reason, y))

    def sound(self, y: Expr, shown: Expr, faults: Mapping[str, Expr]) -> Expr:
        """`y` where there is no fault, with its checks."""
        y = ops.where(ops.combine(ops.either, faults.values()), None, y)
        self.guard(y, shown, faults)
        return y

    def proved(self, text: Expr, reading: Callable[[Mapping[str, int]], Expr]) -> Expr:
        """The reading that the training texts prove. A few of them will do, with all that those leave unread."""
        self.table.learn(some := SomeTexts(text))
        if some.complete:
            return reading(some.counts)
        with contextlib.suppress(PreplineError):
            y = reading(some.counts)
            self.table.learn(failed := Total(ops.is_invalid(y)))
            if not failed.total:
                return y
            self.table.learn(unread := Counts(ops.where(ops.is_invalid(y), text, None)))
            weight = some.rows / some.counts.total()
            return reading({each: round(rows * weight) for each, rows in some.counts.items()} | unread.counts)
        self.table.learn(seen := Counts(text))
        return reading(seen.counts)

    def require_some(self, share: float, texts: Mapping[str, int], what: str, mend: str) -> None:
        """Refuse a column that has texts, of which none can be read."""
        if not share and (words := [text for text in texts if text.strip().lower() not in BLANKS]):
            raise PreplineError(f"none of its values, such as {quote(min(words))}, is a {what}. {mend}")

    def amount(self, y: Expr, text: Expr, foreign: str) -> Expr:
        """A number that was read from text, with its checks."""
        faults = {_NOT_A_NUMBER[y.attrs["decimal"]]: y == UNREADABLE, foreign: y == FOREIGN}
        return self.sound(y, text, faults)
