"""Dates as people write them. The formats are those of strptime, read alike in every locale."""

from __future__ import annotations

import datetime as dt
import math
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from prepline.algorithms.notation import FOREIGN, MAX_LENGTH, UNREADABLE
from prepline.algorithms.values import BLANKS, microseconds
from prepline.errors import PreplineError, quote

ISO = "%Y-%m-%d"
_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:size]: at for at, name in enumerate(_NAMES.split(), 1) for size in (3, 9)} | {"sept": 9}
_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?"
# Hours from UTC. The American letters are those of RFC 5322. Letters such as IST name several zones, and are left out.
ZONES = {
    **{"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3},
    **{"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7},
    **{"jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13},
}
# No piece tells one digit from another, so texts that differ only in their digits match alike.
_PIECES = {
    "Y": "(?P<Y>[0-9]{4})",
    "y": "(?P<y>[0-9]{2})",
    **{code: f"(?P<{code}>[0-9]{{1,2}})" for code in "mHI"},
    **{code: f"(?P<{code}>[0-9]{{2}})" for code in "MS"},
    **dict.fromkeys("bB", rf"(?P<b>{'|'.join(MONTHS)})\.?"),
    **dict.fromkeys("aA", _WEEKDAY),
    "d": "(?P<d>[0-9]{1,2})(?:st|nd|rd|th)?",
    "j": "(?P<j>[0-9]{3})",
    "f": "(?P<f>[0-9]{1,6})[0-9]{0,3}",
    "p": r"(?P<p>[ap])\.?m\.?",
    "z": f"(?P<z>{'|'.join(ZONES)}|" + "(?P<sign>[+-])(?P<zh>[0-9]{2})(?::?(?P<zm>[0-9]{2}))?)",
    "%": "%",
}
_TIME = r"(?:(?:t|,? ++(?:at )?){H}:{M}(?::{S}(?:[.,]{f})?)?(?: ?{p})?(?: ?{z})?)?".format(**_PIECES)
_MAX_FORMATS = 64


@lru_cache(maxsize=256)
def pattern(format: str) -> re.Pattern[str]:
    """What a format matches. One without a weekday or a time of day allows them."""
    parts = re.findall(r"%.?| +|[^% ]", format[:MAX_LENGTH], re.DOTALL)
    codes = [
        part[1:].replace("B", "b").replace("A", "a") for part in parts if part[0] == "%" and part != "%%"
    ]
    used = set(codes)
    if unknown := used - _PIECES.keys():
        raise PreplineError(
            f"format {quote(format)} has %{min(unknown)}. Use %{', %'.join(sorted(_PIECES))}."
        )
    clash = any(used >= set(pair) for pair in ("Yy", "mb", "HI", "jm", "jb", "jd"))
    if len(format) > MAX_LENGTH or len(used) < len(codes) or clash or not used & set("Yy"):
        raise PreplineError(
            f'format {quote(format)} must give the year, and no part twice, as in "%d/%m/%Y".'
        )
    if ("I" in used and "p" not in used) or (used & set("MSfp") and not used & set("HI")):
        raise PreplineError(f"format {quote(format)} must give the hour, as %H or as %I with %p.")
    pieces = [
        _PIECES[part[1]] if part[0] == "%" else " ++" if part[0] == " " else re.escape(part) for part in parts
    ]
    for at in range(len(parts) - 1):
        if all(part[0] == "%" and part[1] in "YymdHIMSj" for part in parts[at : at + 2]):
            # With nothing between two numbers, only their widths part them.
            pieces[at : at + 2] = [piece.replace("{1,2}", "{2}") for piece in pieces[at : at + 2]]
    weekday = "" if "a" in used else f"(?:{_WEEKDAY},? ++)?"
    time = "" if used & set("HIz") else _TIME
    return re.compile(rf"\s*+{weekday}{''.join(pieces)}{time}\s*+", re.IGNORECASE | re.ASCII)


def moment(parts: Mapping[str, str | None], earliest_year: int) -> dt.datetime | None:
    """The moment that a match's groups name, or None if there is no such day or time."""
    get = parts.get
    year = int(get("Y") or earliest_year + (int(get("y") or 0) - earliest_year) % 100)
    month = MONTHS[name.lower()] if (name := get("b")) else int(get("m") or 1)
    hour = int(get("H") or get("I") or 0)
    if half := get("p"):
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + 12 * (half in "pP")
    try:
        zone = None
        if letters := get("z"):
            shift = dt.time(int(get("zh") or 0), int(get("zm") or 0))
            offset = dt.timedelta(hours=shift.hour + ZONES.get(letters.lower(), 0), minutes=shift.minute)
            zone = dt.timezone(-offset if get("sign") == "-" else offset)
        time = hour, int(get("M") or 0), int(get("S") or 0), int((get("f") or "").ljust(6, "0"))
        found = dt.datetime(year, month, int(get("d") or 1), *time, zone)
        if days := get("j"):
            found += dt.timedelta(int(days) - 1)
    except (ValueError, OverflowError):
        return None
    return found if found.year == year else None


class DateReader:
    """Reads texts by frozen formats, and then as ISO. The first format that a text looks like decides.

    Args:
        zone: The zone of a time without an offset; "" where dates are wall-clock times.
        earliest_year: A year of two digits is this one, or one of the 99 after it.
    """

    def __init__(self, formats: Sequence[str], zone: str, earliest_year: int) -> None:
        if len(formats) > _MAX_FORMATS:
            raise PreplineError(f"a column has at most {_MAX_FORMATS} date formats.")
        self._patterns = [pattern(format) for format in dict.fromkeys([*formats, ISO])]
        self.zone, self.earliest_year = zone, earliest_year

    def match(self, text: str) -> re.Match[str] | None:
        """The text's parts, by the format that it looks like."""
        for each in self._patterns if len(text) <= MAX_LENGTH else ():
            if found := each.fullmatch(text):
                return found
        return None

    def moment(self, text: str) -> dt.datetime | None:
        """The moment that a text names, with its own offset if it has one."""
        if found := self.match(text):
            return moment(found.groupdict(), self.earliest_year)
        text = text.strip()
        try:
            # The rarer ISO forms, such as 2024-01-31T14 and 20240131T143000Z.
            is_iso = text.isascii() and ("T" in text[8:11] or (text[4:5] == "-" and text[10:11] == " "))
            return dt.datetime.fromisoformat(text) if is_iso and len(text) <= MAX_LENGTH else None
        except ValueError:
            return None

    def __call__(self, text: str) -> float:
        found = self.moment(text)
        if found is None:
            return math.nan if text.strip().lower() in BLANKS else UNREADABLE
        return FOREIGN if found.tzinfo and not self.zone else microseconds(found, self.zone or None)
