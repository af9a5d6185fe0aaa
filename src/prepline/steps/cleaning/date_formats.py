"""What some texts prove about how their dates are written."""

from __future__ import annotations

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from prepline.algorithms.notation import MAX_LENGTH
from prepline.algorithms.notation.dates import ISO, DateReader, pattern
from prepline.algorithms.values import BLANKS, offset_zone
from prepline.errors import PreplineError, quote

EARLIEST_YEAR = 1969
SOME_OFFSETS = (
    'some times have an offset from UTC and some have none. Give the zone of the latter: zone="UTC".'
)
# The formats of one family look alike, so the values must tell them apart.
_SEPARATED = ["%Y_%m_%d", "%d_%m_%Y|%m_%d_%Y", "%d_%m_%y|%m_%d_%y|%y_%m_%d"]
_NAMED = ["%d_%b_%Y", "%d_%b_%y", "%b_%d_%Y", "%Y_%b_%d", "%b_%Y"]
_OTHERS = [
    *("%b %d, %Y", "%d %b, %Y", "%d%b%Y", "%d%b%y", "%Y-%m", "%Y/%m", "%m/%Y", "%m-%Y"),
    *("%Y%m%d|%d%m%Y|%m%d%Y", "%Y%m%d%H%M%S", "%a %b %d %H:%M:%S %Y", "%a %b %d %H:%M:%S %z %Y"),
]
_FAMILIES = [
    family.split("|")
    for family in [
        *(each.replace("_", mark) for each in _SEPARATED for mark in "-/."),
        *(each.replace("_", mark) for each in _NAMED for mark in "-/ "),
        *_OTHERS,
    ]
]
_SHAPE = str.maketrans("123456789", "0" * 9)


class DateSurvey(NamedTuple):
    """How some texts read as dates.

    Attributes:
        share: The share that are dates in some format, of those that are not blank.
        formats: The formats that they prove, ISO among them if it occurs.
        doubt: Why the order of day, month and year is not proved; None if it is.
        offsets: The offsets from UTC that occur, with None for a time that has none.
    """

    share: float
    formats: tuple[str, ...]
    doubt: str | None
    offsets: frozenset[dt.timedelta | None]

    def zone(self) -> str:
        """The zone to show the dates in: that of their one offset, UTC for several, and "" for none."""
        offsets = [offset for offset in self.offsets if offset is not None]
        if offsets and None in self.offsets:
            raise PreplineError(SOME_OFFSETS)
        if len(offsets) == 1:
            return offset_zone(offsets[0])
        return "UTC" if offsets else ""


def survey_dates(
    texts: Iterable[str | None] | Mapping[str, int], formats: Sequence[str] | None = None
) -> DateSurvey:
    """Say how some texts, or texts with their counts, read as dates: in these formats, or in any usual one.

    Examples:
        >>> survey_dates(["09/22/1986", "01/02/2003"])[:3]
        (1.0, ('%m/%d/%Y',), None)
        >>> survey_dates(["01/02/2003"]).formats
        ()
    """
    counts = {t: n for t, n in Counter(texts).items() if t is not None and t.strip().lower() not in BLANKS}
    proved, possible, doubt = _formats(counts) if formats is None else (list(formats), [], None)
    readers = [DateReader([*proved, *each], "", EARLIEST_YEAR) for each in [[], *([f] for f in possible)]]
    read, offsets = 0, set()
    for text, count in counts.items():
        if found := next(filter(None, (reader.moment(text) for reader in readers)), None):
            read += count
            offsets.add(found.utcoffset())
    return DateSurvey(read / (sum(counts.values()) or 1), tuple(proved), doubt, frozenset(offsets))


def _formats(texts: Iterable[str]) -> tuple[list[str], list[str], str | None]:
    """The formats that are proved, those that are only possible, and why."""
    shapes = defaultdict(list)
    for text in texts:
        if len(text) <= MAX_LENGTH and (shape := text.translate(_SHAPE)).count("0") >= 3:
            shapes[shape].append(text)
    proved: list[str] = []
    possible: list[str] = []
    doubt = None
    for family in _FAMILIES:
        read = {}
        for format in family:
            alike = (text for shape in shapes if pattern(format).fullmatch(shape) for text in shapes[shape])
            reader = DateReader([format], "", EARLIEST_YEAR)
            if dates := {text for text in alike if _is_likely(reader.moment(text), format)}:
                read[format] = dates
        everything = set().union(*read.values())
        fitting = [format for format, dates in read.items() if dates == everything]
        if len(fitting) == 1:
            proved += fitting
        elif read:
            possible += fitting or read
            choices = " or ".join(f"format={quote(format)}" for format in fitting or read)
            if fitting:
                why = f"no value proves the order of day, month and year in {quote(min(everything))}"
            else:
                one, other = sorted(read.values(), key=len)[-2:]
                why = (
                    f"{quote(min(other - one or other))} and {quote(min(everything - other))} differ in order"
                )
            doubt = doubt or f"{why}. Say which it is: {choices}."
    return sorted(proved, key=lambda format: format == ISO), possible, doubt


def _is_likely(found: dt.datetime | None, format: str) -> bool:
    """Digits with nothing between them, or a lone year and month, are a date only in these centuries."""
    loose = format.replace("%", "").isalpha() or "%d" not in format
    return found is not None and (not loose or 1800 <= found.year < 2200)
