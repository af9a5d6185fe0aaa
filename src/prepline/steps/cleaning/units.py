"""Bring measurements to one unit."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable, Mapping
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

from prepline.algorithms.notation.numbers import DURATION, usual_name
from prepline.algorithms.values import level_text
from prepline.errors import PreplineError, listed, quote
from prepline.program import CATEGORY, Expr, ops
from prepline.steps.base import Finite, Level
from prepline.steps.cleaning.number_formats import survey_numbers
from prepline.steps.cleaning.reading import Mark, ReadingStep, number_reading
from prepline.steps.table import Table
from prepline.summaries import Counts

Scale = tuple[float, float]
# Known at apply even if training did not have them, where they measure the same thing.
_EVERYDAY = """
µg μg ug mcg mg g kg t oz lb lbs gram grams kilogram kilograms tonne tonnes ounce ounces pound pounds stone
mm cm m km in ft yd mi meter meters metre metres kilometer kilometers kilometre kilometres
centimeter centimeters centimetre centimetres inch inches foot feet yard yards mile miles
cm2 m2 km2 ft2 cm² m² km² ft² sqm sqft ha acre acres ml mL cl dl l L m3 m³ liter liters litre litres
ms s min h hr hrs d second seconds minute minutes hour hours day days week weeks month months year years
K C F °C °F degC degF celsius fahrenheit kelvin m/s km/h kph mph knot knots
Pa hPa kPa MPa bar mbar psi atm mmHg J kJ MJ kcal Wh kWh MWh W kW MW hp kB MB GB TB KiB MiB GiB
"""
# Pint reads these as the coulomb, the farad and so on, or not at all.
_USUAL = {
    **{"C": "degC", "F": "degF", "Celsius": "degC", "Fahrenheit": "degF", "Kelvin": "K"},
    **{"sqm": "m2", "sqft": "ft2", "fl oz": "fluid_ounce", "kmh": "km/h", "kilo": "kg", "kilos": "kg"},
    **{'"': "inch", "″": "inch", "'": "foot", "′": "foot", DURATION: "s"},
}
# These names, and their plurals, have several usual meanings that no comparison of sizes tells apart.
_AMBIGUOUS = frozenset({"gr", "pc", "mt", "ML", "ton", "bbl", "barrel", "cal", "calorie"})
# A slip in a prefix's case, as in Mg for mg, changes a unit by at least this factor.
_ABSURD = 1e6
# Pint evaluates arithmetic in a unit's name, so it is shown only names with small powers.
_NAME = re.compile(r"(?:(?:[^\W\d]|[°%])++(?:(?:\^|\*\*)?[2-4])?(?:[ /*·]|$)){1,6}")
_MAX_UNITS = 1_000


@cache
def _registry() -> Any:
    import pint

    # Fractions keep 212 °F at 100 °C to the last digit that a float can.
    return pint.UnitRegistry(non_int_type=Fraction)


@lru_cache(maxsize=4096)
def _scale(unit: str, to: str) -> Scale | None:
    """The factor and offset from one unit to another; None if Pint does not know it, or it is not linear."""
    names = [_USUAL.get(name, name) for name in (unit, to)]
    if unit != to and unit.removesuffix("s") in _AMBIGUOUS - {to.removesuffix("s")}:
        return None
    if not all(len(name) <= 40 and _NAME.fullmatch(name) for name in names):
        return None
    source, goal = (re.sub(r"(?<=[a-z])([23])\b", r"**\1", name) for name in names)
    try:
        zero, one, two = (_registry().Quantity(Fraction(n), source).to(goal).magnitude for n in range(3))
        return (float(one - zero), float(zero)) if math.isclose(two - one, one - zero) else None
    except Exception:  # Pint's parser raises errors of many types for a name that it cannot read.
        return None


def _absurd(sizes: Mapping[str, float], declared: Collection[str], to: str) -> list[str]:
    """The undeclared units of a column that are a million times larger or smaller than another, or than `to`.

    Pint knows thousands of names, and reads a misspelt one as whatever it happens to be. Only everyday units
    that convert to an everyday unit are trusted at any distance.
    """
    everyday = {usual_name(unit) for unit in (*_EVERYDAY.split(), *_USUAL)}
    trusted = {*map(usual_name, declared), *(everyday if usual_name(to) in everyday else ())}
    known = [1.0, *(abs(size) for size in sizes.values() if size)]
    low, high = min(known), max(known)
    return [
        unit
        for unit, size in sizes.items()
        if usual_name(unit) not in trusted and round(max(size / low, high / size)) >= _ABSURD
    ]


class ConvertUnits(ReadingStep):
    """Convert measurements to one unit. Each value's unit is in another column, in its own cell, or declared.

    Units become plain factors at fit: those in training that Pint knows, the everyday ones of the same
    dimension, and the declared ones. A value in any other unit, or with none, is unreadable. Missing stays so.
    An unusual unit must be declared if it is a million times larger or smaller than another of the column,
    as Mg is beside mg. So must a name with several meanings, such as ton, barrel or cal.

    Args:
        to: The unit of the result, such as "kg", "°C" or "km/h".
        unit_column: The column that holds each row's unit. It is dropped.
        source: The unit of a value that does not have one.
        factors: For other units, what to multiply by, or [factor, offset]. They come before Pint's.
        decimal: For units in the cell, the decimal mark: "." or ",". By default it is learned.
        unreadable: "reject" the row of a value that cannot be converted, or make the value "missing".

    Examples:
        >>> prep = pp.Recipe([pp.ConvertUnits("load", to="kg")]).fit({"load": ["2 t", "500 g"]})
        >>> prep.apply_matrix({"load": ["1.5 t", "100 lb"]}).ravel()
        array([1500.      ,   45.359237])
    """

    to: str
    unit_column: str | None = None
    source: str | None = None
    factors: Mapping[Level, Finite | tuple[Finite, Finite]] | None = None
    decimal: Mark | None = None

    def check(self) -> None:
        if self.columns is None:
            raise PreplineError("name the columns to convert.")

    def chosen(self, table: Table) -> dict[str, Expr]:
        return {name: x for name, x in super().chosen(table).items() if name != self.unit_column}

    def fit(self, table: Table) -> None:
        if not self.factors and _scale(self.to, self.to) is None:
            raise PreplineError(
                f"Pint does not know the unit {quote(self.to)}. Declare the others in factors."
            )
        super().fit(table)
        if self.unit_column and not self.keep:
            table.drop([self.unit_column])

    def _scales(self, seen: Iterable[str]) -> dict[str, Scale]:
        """The factor and offset of each unit that will be known, with "" for a value that has none."""
        seen = sorted(set(seen) - {""})
        if len(seen) > _MAX_UNITS:
            raise PreplineError(f"it has {len(seen):,} different units, and the most is {_MAX_UNITS:,}.")
        declared = {self.to: (1.0, 0.0)} | {
            level_text(unit): scale if isinstance(scale, tuple) else (scale, 0.0)
            for unit, scale in (self.factors or {}).items()
        }
        usual = {usual_name(unit): scale for unit, scale in declared.items()}
        everyday = [*_EVERYDAY.split(), *_USUAL] if _scale(self.to, self.to) else []
        scales = {}
        for unit in [*usual, *declared, *seen, *everyday, *filter(None, [self.source])]:
            name = usual_name(unit)
            scale = declared.get(unit) or usual.get(name) or _scale(name, self.to) or _scale(unit, self.to)
            if scale:
                scales[unit] = scale
        sizes = {unit: scales[unit][0] for unit in seen if unit in scales}
        for unit in _absurd(sizes, [*declared, *filter(None, [self.source])], self.to):
            del scales[unit]
        if self.source is not None:
            if self.source not in scales:
                raise PreplineError(
                    f"{quote(self.source)} does not convert to {quote(self.to)}. Give its factor."
                )
            scales[""] = scales[self.source]
        self.learned(unit=self.to, factors={unit: scales[unit][0] for unit in seen if unit in scales})
        return scales

    def build(self, x: Expr, seen: None) -> Expr:
        unknown = f"has no unit that converts to {quote(self.to)}"
        if self.unit_column is None and (text := self.written(x)) is not None:

            def reading(texts: Mapping[str, int]) -> Expr:
                found = survey_numbers(texts)
                self.require_some(found.share, texts, "number", "Leave it out, or Extract the number first.")
                return number_reading(text, self.decimal or found.decimal(), self._scales(found.units))

            return self.amount(self.proved(text, reading), text, unknown)
        x = self.number()
        if self.unit_column is None:
            if self.source is None:
                raise PreplineError("it holds numbers without a unit. Give unit_column=… or source=….")
            factor, offset = self._scales(())[""]
            return x * factor + offset
        unit = self.table.read(self.unit_column, CATEGORY)
        self.table.learn(units := Counts(unit))
        scales = self._scales(units.counts)
        if odd := sorted(units.counts.keys() - scales.keys()):
            self.note(f"has units that do not convert: {listed(odd)}. Declare them in factors.")
        known = list(scales)
        place = ops.fill(ops.position(unit, keys=known), known.index("") if "" in scales else -1)
        factors, offsets = zip(*scales.values(), strict=True)
        y = x * ops.element(place, values=factors)
        y = y + ops.element(place, values=offsets) if any(offsets) else y
        self.guard(y, unit, {unknown: (place < 0) & ~ops.is_missing(x)})
        return y
