"""Recognize categories that have an order."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

# Ranks from low to high, with the names of one rank joined by slashes.
_SCALES = [
    [rank.split("/") for rank in scale.split(",")]
    for scale in (
        "none,very poor/very bad/terrible,poor/bad,below average,fair,average/typical/typical average/ok/okay,"
        "above average,good,very good/great,excellent,outstanding",
        "none,very low,low,medium/moderate/mid/normal/average,high,very high,critical",
        "none/no,minimal/minimum,mild/minor/slight,moderate/average,major/severe/serious,critical/extreme",
        "xxs,xs/extra small/tiny,small,medium,large/big,xl/extra large/huge,xxl",
        "strongly disagree,disagree,somewhat disagree,neutral/neither agree nor disagree/undecided,somewhat agree,"
        "agree,strongly agree",
        "very dissatisfied/very unsatisfied,dissatisfied/unsatisfied,somewhat dissatisfied,neutral,"
        "somewhat satisfied,satisfied,very satisfied",
        "very unlikely,unlikely,neutral,likely,very likely",
        "very negative,negative,neutral,positive,very positive",
        "never,rarely/seldom,occasionally,sometimes,often/frequently,very often/usually,always",
        "never,yearly/annually,quarterly,monthly,weekly,daily,hourly",
        "not at all,not much/a little,some/somewhat,a lot/very much",
        "beginner/novice/entry/junior,intermediate/mid,advanced/senior,expert/lead",
        "bronze,silver,gold,platinum,diamond",
        "cold,cool,mild,warm,hot",
        "first,second,third,fourth,fifth",
        "one,two,three,four,five,six,seven,eight,nine,ten,eleven,twelve",
        "monday,tuesday,wednesday,thursday,friday,saturday,sunday",
        "january,february,march,april,may,june,july,august,september,october,november,december",
    )
]
_NUMBER = r"[$€£]?\s*(\d[\d,]*\.?\d*)\s*(k?)"
_BAND = re.compile(
    rf"[\[(]?(<=?|>=?|under|over|less than|more than)?\s*{_NUMBER}\s*(?:(?:-|–|to|,\s)\s*{_NUMBER})?\+?[\])]?([ a-z]*)"
)


def scale_order(levels: Sequence[str]) -> list[str] | None:
    """The levels from lowest to highest, if they are a common scale or bands of a number."""
    if not 3 <= len(levels) <= 30:
        return None
    tidy = [" ".join(level.casefold().replace("_", " ").split()) for level in levels]
    for ranks in (_bands(tidy), *([_rank(text, scale) for text in tidy] for scale in _SCALES)):
        if None not in ranks and len(set(ranks)) == len(levels):
            return [level for _, level in sorted(zip(ranks, levels, strict=True))]
    return None


def off_scale(counts: Mapping[str, int]) -> list[str]:
    """The rare levels without which a column is a scale, if they hold at most 1% of its rows."""
    if len(counts) > 30:
        return []
    few = sum(counts.values()) / 100
    usual = [level for level, count in counts.items() if count > few]
    if not scale_order(usual):
        return []
    strays = sorted(level for level in counts.keys() - usual if not scale_order([*usual, level]))
    return strays if sum(map(counts.__getitem__, strays)) <= few else []


def _rank(text: str, scale: list[list[str]]) -> float | None:
    """A level's rank: by its name, or else by the shortest name that it abbreviates."""
    letters = re.compile(".*".join(map(re.escape, text))) if len(text) <= 4 else None
    found = [
        (name != text, not name.startswith(text), len(name), rank)
        for rank, names in enumerate(scale)
        for name in names
        if name == text or (letters and letters.match(name))
    ]
    return min(found)[-1] if found else None


def _bands(texts: Sequence[str]) -> list[float | None]:
    found = [_BAND.fullmatch(text) if len(text) < 40 else None for text in texts]
    units = {re.sub(r"s\b|\b(or|and) \w+| ", "", match[6]) for match in found if match} - {""}
    if len(units) > 1 or all(text.isdigit() for text in texts):
        return [None]

    def start(match: re.Match[str]) -> float:
        side = -1 if (match[1] or " ")[0] in "<ul" else 1 if match[1] else 0
        return (
            float(match[2].replace(",", "")) * (1000 if match[3] else 1)
            + side * 1e-6
            + ("+" in match[0]) * 1e-7
        )

    return [match and start(match) for match in found]
