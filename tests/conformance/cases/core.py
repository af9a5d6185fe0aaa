import prepline as pp
from tests.conformance.case import DATES, FLAGS, LEVELS, NUMBERS, POSITIVE, WHOLE, Case

THREE = {"x": NUMBERS, "p": POSITIVE, "w": WHOLE}
CASES = [
    Case([pp.MarkMissing(values=[20, "elm", "seven", float("inf")]), pp.Impute(), pp.OneHot()]),
    Case([pp.MarkMissing("x", "?"), pp.Standardize()], {"x": ["1.5", "?", "4", "NA", "-3"]}),
    Case([pp.Impute(indicator=True), pp.Standardize(), pp.OneHot()], {"x": NUMBERS, "c": LEVELS, "f": FLAGS}),
    Case([pp.Impute(strategy="mean"), pp.Impute(value="none"), pp.Ordinal()]),
    Case([pp.Impute(strategy="mode", indicator="always"), pp.OneHot(["c", "w"])]),
    Case([pp.Impute("d")], {"d": DATES}),
    Case([pp.Standardize(keep=True)], THREE),
    Case([pp.Center()], THREE),
    Case([pp.MaxAbsScale()], THREE),
    Case([pp.RobustScale(), pp.RobustScale(center="q1")], THREE),
    Case([pp.Rescale("x"), pp.Rescale(["p", "w"], low=-1, high=5, clamp=True)], THREE),
    *(Case([pp.NormalizeRows(norm=norm)], THREE) for norm in ("l1", "l2", "max")),
    Case([pp.StandardizeRows()], THREE),
    Case([pp.Binarize(threshold=2)], THREE),
    Case([pp.OneHot(min_count=13, unseen="other", missing="always")]),
    Case([pp.OneHot(["c", "w"], drop="first", max_levels=3)]),
    Case([pp.OneHot(unseen="reject", missing="reject"), pp.Drop("c_oak")]),
    Case([pp.OneHot(), pp.Standardize(pp.indicators())]),
    Case([pp.Ordinal(["c", "w"], unseen=99)]),
    Case([pp.CheckRange("x", low=0, high=15), pp.CheckRange("w", high=5, outside="missing")], THREE),
    Case([pp.CheckRange(low=1, high=9, outside="clip")], THREE),
    Case([pp.CheckRange("d", low="2023-02-01")], {"d": DATES}),
    Case([pp.DropMissingRows(), pp.OneHot()]),
    Case([pp.DropMissingRows(how=0.5)], THREE),
    Case([pp.Rename({"x": "w", "w": "x"}), pp.Keep(pp.numeric())]),
    Case(
        [pp.Derive(r="x / w", l="log(p) if w > 0 else -x ** 2", m="x % 3 // 1", s="sqrt(x) + exp(p)")], THREE
    ),
    Case([pp.Derive(a="c in ['oak', 'ash'] or x > 9", b="fill(c, 'no') + '!'", e="not w == 2"), pp.OneHot()]),
    Case([pp.TargetEncode(["c", "w"])], target="price"),
    Case([pp.Oversample(), pp.Standardize(), pp.OneHot()], target="churn"),
]
