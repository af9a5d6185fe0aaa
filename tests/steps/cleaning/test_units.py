import warnings

import numpy as np
import pytest

import prepline as pp


def converted(units, to, **options):
    """What 2 of each unit become, with the unit in the cell and in a column of its own. NaN is a rejected row."""
    tables = {None: {"x": [f"2 {unit}" for unit in units]}, "u": {"x": [2] * len(units), "u": units}}
    results = []
    for column, table in tables.items():
        with warnings.catch_warnings(action="ignore", category=pp.PreplineWarning):
            prep = pp.Recipe([pp.ConvertUnits("x", to=to, unit_column=column, **options)]).fit(table)
        results.append(prep.apply_matrix(table, on_reject="null").ravel())
    np.testing.assert_allclose(*results)
    return results[0]


@pytest.mark.parametrize(
    ("units", "to", "wanted"),
    [
        (["mg", "Mg"], "mg", [2, np.nan]),
        (["mg", "g", "kg", "Mg"], "kg", [2e-6, 2e-3, 2, np.nan]),
        (["ml", "Ml"], "l", [2e-3, np.nan]),
        (["km", "nm", "pm", "Gm"], "km", [2, np.nan, np.nan, np.nan]),
        (["kWh", "mWh"], "kWh", [2, np.nan]),
        (["mW", "MW"], "mW", [2, np.nan]),
        (["g", "grs"], "g", [2, np.nan]),
        (["l", "bbl", "barrels"], "l", [2, np.nan, np.nan]),
        (["kcal", "cal", "Calories"], "kJ", [8.368, np.nan, np.nan]),
    ],
)
def test_an_absurd_or_ambiguous_unit_rejects_its_row(units, to, wanted):
    np.testing.assert_allclose(converted(units, to), wanted)


@pytest.mark.parametrize(
    ("units", "to", "options", "wanted"),
    [
        (["mcg", "mg", "t"], "g", {}, [2e-6, 2e-3, 2e6]),
        (["kg", "Mg"], "kg", {}, [2, 2000]),
        (["nm", "angstrom"], "nm", {}, [2, 0.2]),
        (["l", "gal"], "l", {}, [2, 7.570823568]),
        (["mg", "Mg"], "mg", {"factors": {"Mg": 1}}, [2, 2]),
        (["m", "nm"], "m", {"source": "nm"}, [2, 2e-9]),
    ],
)
def test_everyday_plausible_and_declared_units_convert(units, to, options, wanted):
    np.testing.assert_allclose(converted(units, to, **options), wanted)
