import prepline as pp
from tests.conformance.case import DATES, FLAGS, LEVELS, NUMBERS, POSITIVE, WHOLE, Case

MIXED = {"x": NUMBERS, "w": WHOLE, "c": LEVELS, "f": FLAGS}
TWO = {"x": NUMBERS, "p": POSITIVE}
CASES = [
    Case(
        [pp.MarkMissing(values=["2023-01-01", False, -999.9]), pp.Elapsed()],
        {"x": [*NUMBERS, -999.9], "f": FLAGS, "d": DATES},
    ),
    Case([pp.DropMissingColumns(how=0.15), pp.OneHot()], MIXED),
    Case([pp.MissingIndicator(), pp.OneHot()], MIXED),
    Case([pp.MissingIndicator(always=True), pp.Drop("d")], {"x": NUMBERS, "d": DATES}),
    Case([pp.Impute(by="c"), pp.OneHot()], MIXED),
    Case([pp.Impute("x", strategy="mean", by=["c", "w"]), pp.Impute("c", by="f"), pp.OneHot()], MIXED),
    Case([pp.Impute(strategy="random", indicator=True), pp.OneHot()], MIXED),
    Case([pp.ImputeNeighbors(), pp.OneHot()], MIXED),
    Case([pp.OneHot(), pp.ImputeNeighbors("x", k=1, scale=False, max_rows=50)]),
    Case([pp.Outliers(threshold=0.5)], TWO),
    Case([pp.Outliers(method="zscore", action="missing", threshold=1)], TWO),
    Case([pp.Outliers(method="mad", action="flag"), pp.Outliers(method="mad", action="drop")], TWO),
    Case([pp.Outliers(action="reject")], TWO),
    Case([pp.Outliers(method="dbscan", action="flag"), pp.Outliers(method="dbscan")], TWO),
    Case([pp.Outliers(method="dbscan", action="reject", threshold=0.4)], TWO),
    Case([pp.Outliers(method="isolation_forest", action="missing")], TWO),
    Case([pp.Sample(share=0.5), pp.Bootstrap(), pp.Standardize(), pp.OneHot()]),
    Case([pp.Undersample(), pp.Sample(rows=30, stratify=True), pp.OneHot()], target="grade"),
    Case([pp.Smote(), pp.Standardize(), pp.OneHot()], MIXED, target="churn"),
    Case([pp.OneHot(), pp.Smote(method="borderline"), pp.Impute()], MIXED, target="grade"),
    Case([pp.Smote(method="adasyn", k=2)], {"x": NUMBERS, "d": DATES}, target="churn"),
]
