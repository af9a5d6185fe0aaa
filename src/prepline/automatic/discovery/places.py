"""Find coordinates among the columns, and propose rotations, distances and grids for them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from prepline.automatic.discovery.candidates import Candidate, Computed, Number
from prepline.automatic.screening import name_words
from prepline.steps.formulas.formula import Formula, col, where

_LATITUDE, _LONGITUDE = {"lat", "latitude"}, {"lon", "lng", "long", "longitude"}
_ANGLES = (15, 30, 45, 60, 75, 105, 120, 135, 150, 165)
_LANDMARKS, _MOST_PLACES = 10, 3
_EARTH_DIAMETER = 12_742.0176


class Place(NamedTuple):
    """Two columns that give a point on the Earth, in degrees."""

    name: str
    latitude: Number
    longitude: Number

    def arguments(self) -> str:
        """The point in a formula. A latitude beyond the poles is missing, so that a distance rejects no row."""
        latitude = col(self.latitude.name)
        return f"{where(abs(latitude) <= 90, latitude, None)}, {col(self.longitude.name)}"


def find_places(numbers: list[Number]) -> list[Place]:
    """The pairs whose names differ only in a word for latitude and one for longitude, and whose values agree."""

    def named(words: set[str], limit: float) -> dict[str, Number]:
        return {
            "_".join([*sorted(name_words(number.name) - words), *filter(str.isdigit, number.name)]): number
            for number in numbers
            if name_words(number.name) & words and np.mean(np.abs(number.x) > limit) < 0.01
        }

    north, east = named(_LATITUDE, 90), named(_LONGITUDE, 360)
    places = [Place(name or "place", north[name], east[name]) for name in sorted(north.keys() & east.keys())]
    return [place for place in places if _located(place).any()][:_MOST_PLACES]


def geometry(places: list[Place], rows: np.ndarray, seed: int) -> Iterator[Candidate]:
    """The distances between places, their rotations, and their distances to the points of some of these rows."""
    for a, b in combinations(places, 2):
        yield Computed(
            f"km_from_{a.name}_to_{b.name}",
            "The great-circle distance",
            Formula(f"haversine({a.arguments()}, {b.arguments()})"),
            partial(_kilometres, a.latitude.x, a.longitude.x, b.latitude.x, b.longitude.x),
        )
    for place in places:
        _, latitude, longitude = place
        for angle in _ANGLES:
            north, east = round(math.cos(math.radians(angle)), 3), round(math.sin(math.radians(angle)), 3)
            yield Computed(
                f"{place.name}_along_{angle}_degrees",
                "The coordinates rotated, so that a split can run at a slant",
                north * col(latitude.name) + east * col(longitude.name),
                partial(np.dot, [north, east], [latitude.x, longitude.x]),
            )
        located = np.random.default_rng(seed).permutation(rows[_located(place)[rows]])[:_LANDMARKS]
        # Rounded, so that the recipe does not hold where any one row is.
        digits = 1 - math.floor(math.log10(min(latitude.spread, 9.0)))
        for north, east in np.round([latitude.x[located], longitude.x[located]], digits).T.tolist():
            point = f"{abs(north):g}{'NS'[north < 0]}_{abs(east):g}{'EW'[east < 0]}"
            yield Computed(
                f"km_from_{place.name}_to_{point}",
                "The great-circle distance to a point among the rows",
                Formula(f"haversine({place.arguments()}, {north}, {east})"),
                partial(_kilometres, latitude.x, longitude.x, north, east),
            )


def _located(place: Place) -> np.ndarray:
    return np.asarray((np.abs(place.latitude.x) <= 90) & ~np.isnan(place.longitude.x))


def _kilometres(*degrees: np.ndarray | float) -> np.ndarray:
    lat1, lon1, lat2, lon2 = map(np.radians, degrees)
    half_chord = np.sin((lat2 - lat1) / 2) ** 2 + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    return np.asarray(_EARTH_DIAMETER * np.arcsin(np.sqrt(half_chord)))
