"""What some texts prove about how their numbers are written."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from prepline.algorithms.notation.numbers import (
    DURATION,
    MAGNITUDES,
    SECONDS,
    TIME_OF_DAY,
    TWO_PARTS,
    is_currency,
    split,
    usual_name,
)
from prepline.algorithms.values import BLANKS
from prepline.errors import PreplineError, listed, quote

Sort = Literal["plain", "money", "percent", "unit", "duration", "clock"]
Clock = Literal["h:m", "m:s"]


class NumberSurvey(NamedTuple):
    """How some texts read as numbers.

    Attributes:
        share: The share that are numbers, of those that are not blank.
        units: How many have each unit, with "" for none.
        proofs: For each decimal mark, a text that reads only with it.
        doubt: A text that reads two ways, such as 1,234.
    """

    share: float
    units: Counter[str]
    proofs: dict[str, str]
    doubt: str | None

    @property
    def sort(self) -> Sort:
        """What most of the numbers measure. Text such as 14:30 is a "clock"."""
        units = set(self.units) - {""}
        if any(is_currency(unit.partition(" ")[0]) for unit in units):
            return "money"
        if not units or 2 * self.units[""] > self.units.total():
            return "plain"
        if units <= MAGNITUDES.keys():
            return "unit" if len(self.units) == 1 and units <= set("KMB") else "plain"
        if units & {TWO_PARTS, TIME_OF_DAY} and units <= {TWO_PARTS, TIME_OF_DAY, DURATION}:
            return "clock"
        if units - {"m"} and units <= {*SECONDS, "m", DURATION, TWO_PARTS}:
            return "duration"
        return "percent" if units == {"%"} else "unit"

    def decimal(self) -> str:
        """The decimal mark that is proved, "" if no text has a mark, or the error that says how to settle it."""
        if len(self.proofs) == 2:
            raise PreplineError(
                f"it holds {quote(self.proofs['.'])} and {quote(self.proofs[','])}, whose decimal marks differ. "
                'Say which is right, and the others are rejected: decimal="." or decimal=",".'
            )
        if self.doubt and not self.proofs:
            if "," in self.doubt and set(self.units) - {""} in ({"$"}, {"£"}):
                return "."  # Nobody writes these amounts to three places after a decimal comma.
            raise PreplineError(
                f"the mark in {quote(self.doubt)} may be a decimal mark or may group thousands, and no value "
                'proves which. Give the decimal mark: decimal="." or decimal=",".'
            )
        return "".join(self.proofs)

    def factors(self, unit: str | None = None, clock: Clock | None = None) -> tuple[str, dict[str, float]]:
        """The unit of the results, and what to multiply by for each unit that may be written."""
        sort, units = self.sort, sorted(set(self.units) - {""})
        if unit is not None:
            unit = usual_name(unit)
        elif clock or sort in ("duration", "clock"):
            sizes = {SECONDS.get(name) for name in units}
            if len(sizes) != 1 or None in sizes:
                bare = {} if units else {"": 1.0}
                return "s", self._times(1.0, clock) | bare
            unit = units[0]
        elif sort == "plain":
            unit = ""
        else:
            units = [name for name in units if name + "s" not in units or len(name) < 3]
            if len(units) > 1:
                raise PreplineError(
                    f"it mixes the units {listed(units)}. Use ConvertUnits, or give unit=… to reject the others."
                )
            unit = units[0]
        if unit in SECONDS:
            return unit, self._times(SECONDS[unit], clock) | {"": 1.0}
        if not unit:
            powers = MAGNITUDES if self.units.keys() & MAGNITUDES.keys() else {}
            return "", {"": 1.0} | {name: 10.0**power for name, power in powers.items()}
        stem = unit.removesuffix("s")
        names = [stem, stem + "s"] if len(stem) > 2 and stem.isalpha() else [unit]
        return unit, {"": 1.0} | dict.fromkeys(names, 0.01 if unit == "%" else 1.0)

    def _times(self, size: float, clock: Clock | None) -> dict[str, float]:
        seconds = {**SECONDS, "m": 60.0, DURATION: 1.0, TIME_OF_DAY: 1.0}
        if clock or TIME_OF_DAY in self.units:
            seconds[TWO_PARTS] = 1.0 if clock == "m:s" else 60.0
        elif TWO_PARTS in self.units:
            raise PreplineError(
                'a time such as 1:30 may be hours and minutes, or minutes and seconds. Say which: clock="h:m" or '
                'clock="m:s".'
            )
        return {name: each / size for name, each in seconds.items()}


def survey_numbers(texts: Iterable[str | None] | Mapping[str, int]) -> NumberSurvey:
    """Say how some texts, or texts with their counts, read as numbers.

    Examples:
        >>> seen = survey_numbers(["$1,200.50", "$80", "NA", "$5", "free"])
        >>> seen.share, seen.sort, seen.decimal()
        (0.75, 'money', '.')
    """
    units: Counter[str] = Counter()
    proofs: dict[str, str] = {}
    doubt, total = None, 0
    for text, count in Counter(texts).items():
        if text is None or text.strip().lower() in BLANKS:
            continue
        total += count
        if (written := split(text)) is None:
            continue
        point, comma = written.under("."), written.under(",")
        if point or comma:
            units[written.unit] += count
        if point and comma and point != comma:
            doubt = min(text, doubt or text)
        elif point != comma:
            mark = "." if point else ","
            proofs[mark] = min(text, proofs.get(mark, text))
    return NumberSurvey(units.total() / (total or 1), units, proofs, doubt)
