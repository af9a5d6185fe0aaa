"""Numbers as people write them: with marks, a sign, a currency, a unit, or as a length of time."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from prepline.algorithms.notation import FOREIGN, MAX_LENGTH, UNREADABLE
from prepline.algorithms.values import BLANKS

_TIME_NAMES = {
    0.001: "ms msec msecs millisecond milliseconds",
    1.0: "s sec secs second seconds",
    60.0: "min mins minute minutes",
    3600.0: "h hr hrs hour hours",
    86400.0: "d day days",
    604800.0: "wk wks week weeks",
}
SECONDS = {name: seconds for seconds, names in _TIME_NAMES.items() for name in names.split()}
MAGNITUDES = {"k": 3, "K": 3, "M": 6, "mn": 6, "B": 9, "bn": 9}
_WORDS = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_AFTER_CURRENCY = {**MAGNITUDES, **_WORDS, "m": 6, "MM": 6, "b": 9}
_SAME = {"EUR": "€", "GBP": "£", "percent": "%", "pct": "%", "KG": "kg", "Kg": "kg", "kgs": "kg", "lbs": "lb"}
_CODES = (
    "USD CAD AUD NZD CHF JPY CNY RMB INR BRL MXN SEK NOK DKK PLN CZK HUF ZAR SGD HKD KRW RUB TRY kr zł Rs"
)
_CURRENCIES = frozenset(_CODES.split())

# The units of what is written in several parts. Each amount counts seconds, with "1:30" as minutes and seconds.
DURATION, TWO_PARTS, TIME_OF_DAY = "<duration>", "<a:b>", "<time of day>"

_GAPS = " \u00a0\u202f\u2009'’"
_PARTS = re.compile(
    r"([^0-9]*?)((?:[0-9]|(?<!\w)[.,](?=[0-9]))"  # The point in Rs.500 is not a decimal point.
    rf"(?:[0-9]|[.,{_GAPS}](?=[0-9]))*+\.?)(?:[eE]([+-]?[0-9]{{1,3}}))?(.*)"
)
_DIGITS = {
    point: re.compile(
        rf"(?:[0-9]*+|[1-9][0-9]{{0,2}}([{group}{_GAPS}])[0-9]{{3}}(?:\1[0-9]{{3}})*+"
        rf"{lakhs})(?:[{point}][0-9]*+)?"
    )
    for point, group, lakhs in [(".", ",", "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"), (",", ".", "")]
}
_UNGROUPED = {
    ".": str.maketrans("", "", "," + _GAPS),
    ",": str.maketrans(",", ".", "." + _GAPS),
}
_BEFORE = re.compile(r"([-+(]?) ?([^-+() ]*+) ?([-+(]?)")
_UNIT = re.compile(r"(?:[^\W\d]|[%‰°/\"'′″])(?:[^\W\d]|[°/·.^ ]|(?<=[a-z^])[23](?![0-9]))*+")
_CLOCK = re.compile(
    r"(-?)(?:([0-9]++) days?,? ?\+?)?([0-9]++)(?::([0-5][0-9]))?(?::([0-5][0-9]))?(\.[0-9]++)?(?: ?([ap])\.?m\.?)?"
)
_TERM = re.compile(r"([0-9]++(?:\.[0-9]{1,2})?) ?([a-z]++)(?:,? (?:and )?)?")
_ISO_PERIOD = re.compile(r"p(?:([0-9]++)d)?t(?:([0-9]++)h)?(?:([0-9]++)m)?(?:([0-9]++(?:\.[0-9]++)?)s)?")


class Written(NamedTuple):
    """A number's parts. Its value is `sign` times its digits times ten to the `power`.

    Attributes:
        span: Where the digits and their marks are in the text; None if other digits have a say too.
        plain: Whether a point in the digits is known to be a decimal point.
    """

    digits: str
    sign: float
    power: int
    unit: str
    span: tuple[int, int] | None = None
    plain: bool = False

    def under(self, decimal: str) -> str | None:
        """The digits as Python writes them, if they can be read with this decimal mark."""
        if self.plain:
            return self.digits
        return self.digits.translate(_UNGROUPED[decimal]) if _DIGITS[decimal].fullmatch(self.digits) else None


def is_currency(unit: str) -> bool:
    """Whether a unit is a currency's sign or code, such as €, US$ or CHF."""
    if unit and unicodedata.category(unit[-1]) == "Sc":
        return len(unit) == 1 or (len(unit) <= 4 and unit[:-1].isalpha() and unit.isupper())
    return unit in _CURRENCIES


def usual_name(unit: str) -> str:
    """One name for the common spellings of a unit. Case matters in a short one: mW is not MW."""
    unit = unit.strip().removesuffix(".")
    unit = (
        unit.lower()
        if (len(unit) > 4 and unit.isalpha()) or unit.lower() in ("min", "mins", "days")
        else unit
    )
    return _SAME.get(unit, unit)


def split(text: str) -> Written | None:
    """The parts of a text that holds one number, or None."""
    if len(text) > MAX_LENGTH or not (parts := _PARTS.fullmatch(text.rstrip())):
        return None
    before, digits, exponent, after = parts.groups()
    frame = _frame(before, after)
    if frame is None or (
        after and after[-1] in "mM." and after.strip().lower().replace(".", "") in ("am", "pm")
    ):
        return _time(text.strip().lower())
    sign, power, unit = frame
    if exponent is not None:
        plain = digits.replace(".", "", 1).isdigit()
        return Written(digits, sign, power + int(exponent), unit, None, plain)
    return Written(digits, sign, power, unit, None if "2" in after or "3" in after else parts.span(2))


@lru_cache(maxsize=1024)
def _frame(before: str, after: str) -> tuple[float, int, str] | None:
    """The sign, power of ten and unit that the text around some digits gives them."""
    before, after = (" ".join(part.replace("−", "-").replace("–", "-").split()) for part in (before, after))
    if not (opening := _BEFORE.fullmatch(before)):
        return None
    signs, currency = opening[1] + opening[3], usual_name(opening[2])
    if signs == "(" and after.count(")") == 1:
        signs, after = "-", after.replace(")", "").strip()
    elif not signs and after == "-":
        signs, after = "-", ""
    if signs not in ("", "+", "-") or (currency and not is_currency(currency)):
        return None
    first, _, rest = after.partition(" ")
    power = _WORDS.get(first.lower(), 0)
    if not power and (currency or is_currency(usual_name(rest))):
        power = _AFTER_CURRENCY.get(first, 0)
    unit = usual_name(rest if power else after)
    # The last test keeps 1h 2m from being 1 of the unit "h 2m".
    if unit and not is_currency(unit) and (not _UNIT.fullmatch(unit) or re.search(r"[23][^\W\d]", unit)):
        return None
    return -1.0 if signs == "-" else 1.0, power, f"{currency} {unit}".strip()


def _time(text: str) -> Written | None:
    seconds: float | None = None
    unit = DURATION
    if clock := _CLOCK.fullmatch(text):
        minus, days, first, second, third, fraction, half = clock.groups()
        if half:
            if minus or days or not 1 <= int(first) <= 12 or (fraction and not third):
                return None
            first, unit = int(first) % 12 + 12 * (half == "p"), TIME_OF_DAY
        elif not second or (days and not third):
            return None
        seconds = int(first) * 3600 + int(second or 0) * 60 + int(third or 0)
        if not half and not third:
            seconds, unit = seconds // 60, DURATION if fraction else TWO_PARTS
        seconds += float(fraction or 0)
        # Python and pandas write a negative length as negative days and a positive rest.
        seconds = int(minus + days) * 86400 + seconds if days else -seconds if minus else seconds
    elif (period := _ISO_PERIOD.fullmatch(text)) and any(period.groups()):
        seconds = sum(
            float(n or 0) * size for n, size in zip(period.groups(), (86400, 3600, 60, 1), strict=True)
        )
    elif not _TERM.sub("", text):
        terms = [
            (float(n), SECONDS.get("min" if name == "m" else name, 0.0)) for n, name in _TERM.findall(text)
        ]
        sizes = [size for _, size in terms]
        if all(sizes) and sizes == sorted(set(sizes), reverse=True):
            seconds = sum(n * size for n, size in terms)
    if seconds is None:
        return None
    return Written(f"{abs(seconds):.9f}", -1.0 if seconds < 0 else 1.0, 0, unit, None, True)


class NumberReader:
    """Reads texts by a frozen convention.

    Args:
        decimal: "." or ","; with "" only a text that reads one way is read, and with "plain" only digits
            with at most a point.
        units: The units that are known, "" standing for none, each with a factor and an offset.
        fractions: Whether a number without a unit must lie between -1 and 1.
    """

    def __init__(
        self,
        decimal: str,
        units: Sequence[str],
        factors: Sequence[float],
        offsets: Sequence[float],
        fractions: bool,
    ) -> None:
        self.marks, self.fractions = decimal or ".,", fractions
        self.scales: dict[str, tuple[int, float, float]] = {}
        for unit, factor, offset in zip(units, map(float, factors), map(float, offsets), strict=True):
            # Moving the decimal point is exact, and multiplying by 0.01 is not.
            power = round(math.log10(factor)) if factor > 0 else 0
            self.scales[unit] = (power, 1.0, offset) if float(f"1e{power}") == factor else (0, factor, offset)

    def digits(self, written: Written) -> str | None:
        """The one way in which the digits read."""
        if self.marks == "plain":
            return written.digits if written.digits.replace(".", "", 1).isdigit() else None
        readings = {written.under(mark) for mark in self.marks} - {None}
        return readings.pop() if len(readings) == 1 else None

    def __call__(self, text: str) -> float:
        written = split(text)
        if written is None:
            return math.nan if text.strip().lower() in BLANKS else UNREADABLE
        digits = self.digits(written)
        if digits is None or (len(digits) > 15 and digits.isdigit() and float(digits) != int(digits)):
            return UNREADABLE
        if written.unit not in self.scales:
            return FOREIGN
        power, factor, offset = self.scales[written.unit]
        value = written.sign * float(f"{digits}e{written.power + power}") * factor + offset
        if self.fractions and not written.unit and abs(value) > 1:
            return FOREIGN
        return value if math.isfinite(value) else UNREADABLE
