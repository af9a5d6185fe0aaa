"""Read whole columns of numbers and dates from text.

Texts that differ only in their digits have their parts in the same places. So a column is cut into such
groups, one text of each is read by the rule for single values, and the others follow by arithmetic on
their bytes. Any text for which that leaves a doubt is read singly.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

import numpy as np

from prepline.algorithms.notation import FOREIGN, MAX_LENGTH
from prepline.algorithms.notation.dates import MONTHS, ZONES, DateReader
from prepline.algorithms.notation.numbers import NumberReader, split
from prepline.algorithms.values import SECOND
from prepline.deferred import pl
from prepline.threads import run_all

_BLOCK = 1 << 16
_MAX_GROUPS = 48
_ZERO = np.uint8(ord("0"))


def _groups(texts: pl.Series) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """For each group: one of its texts, its rows, and its digits' values, with a row for each byte."""
    lengths = texts.str.len_bytes().fill_null(0).clip(0, MAX_LENGTH + 1).to_numpy()
    binary = texts.cast(pl.Binary)
    for length in (np.flatnonzero(np.bincount(lengths)[1 : MAX_LENGTH + 1]) + 1).tolist():
        rows = np.flatnonzero(lengths == length)
        alike = binary if len(rows) == len(binary) else binary[rows]
        digits = np.subtract(
            alike.bin.reinterpret(dtype=pl.Array(pl.UInt8, length)).to_numpy().T, _ZERO, order="C"
        )
        shapes, left = np.maximum(digits, 9), np.ones(len(rows), bool)
        for _ in range(_MAX_GROUPS):
            first = left.argmax()
            same = (shapes == shapes[:, first, None]).all(axis=0)
            if same.all():
                yield texts[int(rows[first])], rows, digits
                break
            yield texts[int(rows[first])], rows[same], digits.compress(same, axis=1)
            left &= ~same
            if not left.any():
                break


def _by_groups(
    one: Callable[[str], float], many: Callable[[str, np.ndarray], np.ndarray | None], texts: pl.Series
) -> np.ndarray:
    values = np.full(len(texts), np.nan)

    def read_block(start: int) -> None:
        for example, rows, digits in _groups(texts.slice(start, _BLOCK)):
            if (found := many(example, digits)) is not None:
                values[rows + start] = found

    run_all(read_block, range(0, len(texts), _BLOCK))
    rest = np.flatnonzero(np.isnan(values) & texts.is_not_null().to_numpy())
    values[rest] = [one(text) for text in texts[rest].to_list()]
    return values


def _places(text: str, span: tuple[int, int]) -> list[int]:
    """The bytes that hold the digits of a part of a text."""
    return [len(text[:at].encode()) for at in range(*span) if "0" <= text[at] <= "9"]


def _whole(digits: np.ndarray, places: list[int]) -> np.ndarray:
    value = digits[places[0]].astype(np.int64 if len(places) > 9 else np.int32)
    for place in places[1:]:
        value *= 10
        value += digits[place]
    return value


def numbers_reader(reader: NumberReader) -> Callable[[pl.Series], np.ndarray]:
    """The function that does for a column what `reader` does for one text."""

    def many(example: str, digits: np.ndarray) -> np.ndarray | None:
        written = split(example)
        if written is None or written.span is None or written.unit not in reader.scales:
            return None
        plain = reader.digits(written._replace(digits=re.sub("[0-9]", "1", written.digits)))
        if plain is None:
            return None
        places = _places(example, written.span)
        power, factor, offset = reader.scales[written.unit]
        power += written.power - len(plain.partition(".")[2])
        if len(places) > 15 or abs(power) > 22:
            return None
        # Both operands are exact, so the one rounding gives the float that the text itself would.
        whole, ten = _whole(digits, places), float(10 ** abs(power))
        values = written.sign * (whole * ten if power > 0 else whole / ten) * factor + offset
        if len(plain) < len(written.digits):
            values[digits[places[0]] == 0] = np.nan  # Thousands do not follow a zero.
        values[np.abs(values) > (1 if reader.fractions and not written.unit else 1e308)] = np.nan
        return values

    return partial(_by_groups, reader, many)


@cache
def _month_starts() -> np.ndarray:
    """The day on which each month starts, from the year 0."""
    return np.arange("0000-01", "10000-02", dtype="datetime64[M]").astype("datetime64[D]").astype(np.int64)


def dates_reader(reader: DateReader, formats: Sequence[str]) -> Callable[[pl.Series], np.ndarray]:
    """The function that does for a column what `reader`, which has these formats, does for one text."""
    starts = _month_starts()
    has_own_digits = re.search("[0-9]", "".join(formats))

    def many(example: str, digits: np.ndarray) -> np.ndarray | None:
        match = reader.match(example)
        if match is None or has_own_digits:
            return None
        given = {code: text for code, text in match.groupdict().items() if text}
        if "j" in given or ("z" not in given and reader.zone not in ("", "UTC")):
            return None
        part = {c: _whole(digits, _places(example, match.span(c))) for c in given if given[c].isdigit()}
        year = part["Y"] if "Y" in part else reader.earliest_year + (part["y"] - reader.earliest_year) % 100
        month = MONTHS[given["b"].lower()] if "b" in given else part.get("m", 1)
        day, hour = part.get("d", 1), part.get("H", part.get("I", 0))
        minute, second, zone_hour, zone_minute = (part.get(code, 0) for code in ("M", "S", "zh", "zm"))
        at = year * 12 + month - 1
        days = starts.take(at, mode="clip") + (day - 1)
        sound = (
            (year > 0) & (month >= 1) & (month <= 12) & (day >= 1) & (days < starts.take(at + 1, mode="clip"))
        )
        if "p" in given:
            sound &= (hour >= 1) & (hour <= 12)
            hour = hour % 12 + 12 * (given["p"] in "pP")
        sound &= (hour < 24) & (minute < 60) & (second < 60) & (zone_hour < 24) & (zone_minute < 60)
        if "z" in given and not reader.zone:
            return np.where(sound, FOREIGN, np.nan)
        shift = (zone_hour * 60 + zone_minute) * (-1 if given.get("sign") == "-" else 1)
        shift = shift + 60 * ZONES.get(given.get("z", "").lower(), 0)
        seconds = days * 86400 + ((hour * 60 + minute - shift) * 60 + second)
        fraction = part.get("f", 0) * 10 ** (6 - len(given.get("f", "")))
        return np.where(sound, seconds * SECOND + fraction, np.nan)

    return partial(_by_groups, reader, many)
