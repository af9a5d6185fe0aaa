"""Read numbers from text, in engines that have regular expressions.

The engine only cuts the digits out of a text. What is left, its frame, is looked up among frames that
Python's own reader has judged, so the grammar of signs, currencies and units is not written twice.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

from prepline.algorithms.notation import FOREIGN, UNREADABLE
from prepline.algorithms.notation.numbers import (
    DURATION,
    MAGNITUDES,
    SECONDS,
    TIME_OF_DAY,
    TWO_PARTS,
    NumberReader,
    is_currency,
    split,
)
from prepline.algorithms.values import BLANKS
from prepline.export.limits import limited
from prepline.export.lookups import lookup
from prepline.export.lowering import operation
from prepline.export.sql.texts import group, matches, replaced
from prepline.program import CATEGORY, NUMBER, Expr, constant, ops

# No text this short, with an exponent of two digits, overflows or vanishes.
_LONGEST = 60
_SPACES = " \u00a0\u202f\u2009"
_GAPS = _SPACES + "'’"
# The text is put between < and >, so that no group is empty.
_PARTS = (
    r"(?P<before><(?:[^0-9]*[A-Za-zł][.]|[^0-9]*[^0-9.,])?)"
    rf"(?P<digits>[.,]?[0-9](?:[.,{_GAPS}]?[0-9])*[.]?)(?:[eE](?P<power>[+-]?[0-9][0-9]?))?(?P<after>[^0-9].*)"
)
_PLAIN = "[0-9]+[.]?[0-9]*|[.][0-9]+"
_SPELLINGS = ("EUR", "GBP", "percent", "pct", "kgs", "lbs", "$", "€", "£", "%")
_POWERS = ("", *MAGNITUDES, "m", "b", "MM", "thousand", "million", "billion", "Million", "Billion")
_CLOCK = (
    r"(?:(?P<days>[0-9]{1,4}) days?,? )?(?P<a>[0-9]{1,4})(?::(?P<b>[0-5][0-9]))?(?::(?P<c>[0-5][0-9]))?"
    r"(?P<fraction>[.][0-9]{1,6})?(?: ?(?P<half>[ap])[.]?m[.]?)?"
)
_SIZES = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_PERIOD = "p(?:(?P<d>[0-9]{1,6})d)?t" + "".join(f"(?:(?P<{code}>[0-9]{{1,6}}){code})?" for code in "hms")
_TERMS = "".join(
    f"(?:(?P<{code}>[0-9]{{1,6}}) ?(?:{'|'.join(names)})(?:,? (?:and )?)?)?"
    for code, size in _SIZES.items()
    for names in [
        sorted({code, *(name for name in SECONDS if SECONDS[name] == size)}, key=lambda n: (-len(n), n))
    ]
)


class _Meaning(NamedTuple):
    """What a frame does to its digits. A unit that is not known has no factor."""

    power: float
    factor: float | None
    offset: float
    bare: float


def written_number(node: Expr) -> Expr:
    """A text in a notation that is not read here rejects its row."""
    reader = NumberReader(**node.attrs)
    text = operation("strip", CATEGORY, node.args[0], constant(_SPACES + "\t\n\r"))
    short = ops.where(operation("length", NUMBER, node.args[0]) > _LONGEST, None, text)
    # Only ASCII, since engines lower other letters in their own ways.
    lower = operation("lower", CATEGORY, ops.where(matches(short, "[ -~]+"), short, None))
    readings = [_amount(short, reader), ops.where(matches(lower, "[^0-9]+"), UNREADABLE, None)]
    if DURATION in reader.scales:
        readings += [
            _clock(lower, reader),
            _terms(lower, _TERMS, 2, reader),
            _terms(lower, _PERIOD, 1, reader),
        ]
    value = ops.combine(ops.fill, readings)
    blank = ops.is_missing(text) | ops.fill(ops.is_in(lower, sorted(BLANKS - {""})), False)
    return limited(ops.where(blank, None, value), ~blank & ops.is_missing(value), "is in a rare notation")


def _parts(text: Expr, source: str) -> dict[str, Expr]:
    return {code: group(text, f"^{source}$", code) for code in re.compile(source).groupindex}


def _number(digits: Expr, power: Expr | None = None) -> Expr:
    """The power goes into the text, since moving the point is exact and multiplying is not."""
    if power is not None:
        digits = ops.concat(digits, "e", operation("whole_text", CATEGORY, power))
    return operation("digits", NUMBER, digits)


def _frames(reader: NumberReader) -> Iterator[tuple[str, str]]:
    """What is usually written before and after the digits."""
    units = [unit for unit in dict.fromkeys([*reader.scales, *_SPELLINGS]) if not unit.startswith("<")]
    for unit in units:
        currency, _, rest = unit.partition(" ")
        written = split(f"1 {unit}")
        known = unit in reader.scales or (written is not None and written.unit in reader.scales)
        names = dict.fromkeys([unit, unit.upper(), unit.capitalize(), unit + "."] if known else [unit])
        for name, sign in product(names, ("", "-", "+", "−") if known else ("",)):
            yield sign, name
        if unit in ("", "%"):
            yield from [("(", unit + ")"), ("", unit + "-"), *product(("", "-"), _POWERS)]
        if is_currency(currency) or currency in ("EUR", "GBP"):
            for name, power in product([currency, currency + "."], _POWERS if known else ("",)):
                after = f"{power} {rest}".strip()
                for before in (name, f"-{name}", f"{name}-", f"{name} -", f"+{name}"):
                    yield before, after
                yield from [(f"({name}", after + ")"), (f"{name}(", after + ")"), (f"{name} (", after + ")")]
                yield from [(sign, f"{power} {unit}".strip()) for sign in ("", "-")]
            yield from [("(", unit + ")"), ("(", ") " + unit), (unit, "-")]


def _meanings(reader: NumberReader) -> dict[str, _Meaning]:
    found = {}
    for before, after in _frames(reader):
        written = split(f"{before} 1 {after}")
        if written and written.digits == "1" and not written.plain:
            power, factor, offset = reader.scales.get(written.unit, (0, None, 0.0))
            signed = None if factor is None else written.sign * factor
            found[f"<{before}0{after}>"] = _Meaning(
                written.power + power + 0.0, signed, offset, float(not written.unit)
            )
    # Most frames of a currency that ends in a point are never written.
    return {frame: meaning for frame, meaning in found.items() if not re.search(r"[$€£%][.]", frame)}


def _amount(text: Expr, reader: NumberReader) -> Expr:
    """Missing unless the text is one number in a known frame."""
    parts, meanings = _parts(ops.concat("<", text, ">"), _PARTS), _meanings(reader)
    frame = replaced(ops.concat(parts["before"], "0", parts["after"]), f"[{_SPACES}]*0[{_SPACES}]*", "0")
    power, factor, offset, bare = (
        lookup(frame, meanings, each, None) for each in zip(*meanings.values(), strict=True)
    )
    digits = _digits(parts["digits"], ~ops.is_missing(parts["power"]), reader.marks)
    value = _number(digits, power + ops.fill(_number(parts["power"]), 0)) * factor + offset
    if reader.fractions:
        value = ops.where((bare > 0) & (abs(value) > 1), FOREIGN, value)
    value = ops.where(ops.is_missing(digits), UNREADABLE, ops.fill(value, FOREIGN))
    return ops.where(ops.is_missing(power) | matches(digits, "[0-9]{16,}"), None, value)


def _digits(written: Expr, has_exponent: Expr, marks: str) -> Expr:
    """The one way in which the digits read, as `NumberReader.digits` gives it."""
    plain = ops.where(matches(written, _PLAIN), written, None)
    if marks == "plain":
        return plain
    first, last = _under(written, marks[0]), None if len(marks) == 1 else _under(written, marks[1])
    if last is not None:
        first = ops.where(ops.fill(first == last, True), ops.fill(first, last), None)
    return ops.fill(ops.where(has_exponent, plain, None), first)


def _under(written: Expr, point: str) -> Expr:
    marks = ("," if point == "." else ".") + _GAPS
    wholes = ["[0-9]*", *(f"[1-9][0-9]{{0,2}}(?:[{mark}][0-9]{{3}})+" for mark in marks)]
    wholes += ["[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"] if point == "." else []
    sound = ops.where(matches(written, f"(?:{'|'.join(wholes)})(?:[{point}][0-9]*)?"), written, None)
    return operation("translate", CATEGORY, sound, constant(point + marks), constant("."))


def _time(seconds: Expr, fraction: Expr | None, unit: str, reader: NumberReader) -> Expr:
    if unit not in reader.scales:
        return ops.where(ops.is_missing(seconds), None, FOREIGN)
    power, factor, offset = reader.scales[unit]
    digits = operation("whole_text", CATEGORY, seconds)
    digits = digits if fraction is None else ops.concat(digits, ops.fill(fraction, ".0"))
    return _number(ops.concat(digits, f"e{power}")) * factor + offset


def _clock(text: Expr, reader: NumberReader) -> Expr:
    """Times such as 1:30, 1:02:03.5, 2 days 01:02:03 and 2:15 pm."""
    parts = _parts(text, _CLOCK)
    has = {code: ~ops.is_missing(part) for code, part in parts.items()}
    days, a, b, c = (ops.fill(_number(parts[code]), 0) for code in ("days", "a", "b", "c"))
    hour = ops.where(a == 12, 0, a) + 12 * (parts["half"] == "p")
    of_day = has["half"] & ~has["days"] & ~has["fraction"] & (a >= 1) & (a <= 12)
    three, two = has["c"] & ~has["half"], has["b"] & ~has["c"] & ~has["half"] & ~has["days"]
    seconds = ops.where(
        three, days * 86_400 + a * 3600 + b * 60 + c, ops.where(two & has["fraction"], a * 60 + b, None)
    )
    readings = [
        _time(seconds, parts["fraction"], DURATION, reader),
        _time(ops.where(two, a * 60 + b, None), None, TWO_PARTS, reader),
        _time(ops.where(of_day, hour * 3600 + b * 60 + c, None), None, TIME_OF_DAY, reader),
    ]
    return ops.combine(ops.fill, readings)


def _terms(text: Expr, source: str, least: int, reader: NumberReader) -> Expr:
    """Times such as 1h 30m and PT5M."""
    parts: Mapping[str, Expr] = _parts(text, source)
    given = ops.total(~ops.is_missing(part) * 1 for part in parts.values())
    seconds = ops.total(ops.fill(_number(part), 0) * _SIZES[code] for code, part in parts.items())
    return _time(ops.where(given >= least, seconds, None), None, DURATION, reader)
