import datetime as dt
from zoneinfo import ZoneInfo

import prepline as pp
from tests.conformance.case import DATES, LEVELS, NUMBERS, POSITIVE, WHOLE, Case

THREE = {"x": NUMBERS, "p": POSITIVE, "w": WHOLE}
FAR = {"year": [1984, 2011, 2018, 2019, 2020, 2021, 2021, 2022], "debt": [-900.0, -35.5, -20.0, -4.0, -3.0]}
AREAS = {"area": [*POSITIVE, *[0.0] * 40], "pool": [*[0.0] * 30, 512.0], "x": NUMBERS}
ZONED = [date and date.replace(tzinfo=ZoneInfo("America/New_York")) for date in DATES]
SPRING = {
    "d": [dt.datetime(2024, 3, 10, 6, 59, 59, tzinfo=dt.UTC), dt.datetime(2024, 3, 10, 7, tzinfo=dt.UTC)]
}
PARTS = [
    "year",
    "quarter",
    "month",
    "week",
    "day",
    "day_of_year",
    "weekday",
    "weekend",
    "hour",
    "minute",
    "second",
]

CASES = [
    Case([pp.Log("p"), pp.Log("w", offset=1), pp.Log("x", base=10, offset=3)], THREE),
    Case([pp.Power("p"), pp.Power("x", root=3), pp.Power("w", exponent=2)], THREE),
    Case([pp.Power("p", exponent=-1.5, keep=True)], THREE),
    Case([pp.BoxCox(["p", "year"])], {"p": POSITIVE, "year": FAR["year"]}),
    Case([pp.BoxCox(standardize=False)], {"p": POSITIVE}),
    Case([pp.YeoJohnson()], THREE | FAR),
    Case([pp.YeoJohnson(standardize=False)], THREE),
    Case([pp.Quantile()], THREE),
    Case([pp.Log("w", offset=1), pp.Quantile(to="normal", quantiles=40)], THREE),
    Case([pp.Clip("x", low=0, high=12), pp.Clip("p", high=9)], THREE),
    Case([pp.Winsorize("x"), pp.Winsorize(["p", "w"], low=None, high=0.8)], THREE),
    Case([pp.BestNormal()], AREAS | FAR),
    Case([pp.BestNormal(by="target", zeros="none", tolerance=0)], THREE, target="grade"),
    Case([pp.Bin(["x", "w"], bins=30), pp.Bin("p", by="width", output="indicators")], THREE),
    Case([pp.Bin("w", edges=[1, 5], labels=["few", "some", "many"], closed="right")], THREE),
    Case([pp.Bin("w", bins=3, special=[1], output="indicators")], THREE),
    Case([pp.Bin(by="monotone", special=[0]), pp.WeightOfEvidence()], THREE, target="churn"),
    Case([pp.Bin(by="monotone", bins=3)], THREE, target="price"),
    Case([pp.Bin(by="tree", significance=0.9)], THREE, target="grade"),
    Case([pp.Polynomial(degree=3)], {"x": NUMBERS, "w": WHOLE}),
    Case([pp.Polynomial(interactions=False), pp.Interact(["x", "p", "w"], degree=3)], THREE),
    Case([pp.OneHot(), pp.Interact("x", by="c")], {"x": NUMBERS, "c": LEVELS}),
    Case([pp.Spline(["x", "w"]), pp.Spline("p", knots=3, degree=1, by="width")], THREE),
    Case([pp.DateParts(parts=PARTS)], {"d": DATES}),
    Case([pp.DateParts()], {"d": ZONED}, novel=SPRING),
    Case([pp.Cyclic(period=["year", "month", "week", "day"])], {"d": DATES}),
    Case([pp.Cyclic(zone="Asia/Kolkata"), pp.Cyclic("w", period=7)], {"d": ZONED, "w": WHOLE}),
    Case([pp.Elapsed("e", since="d", unit="hours"), pp.Elapsed()], {"d": DATES, "e": DATES}),
    Case([pp.Elapsed(until="2025-01-01", unit="years")], {"d": ZONED}),
]
