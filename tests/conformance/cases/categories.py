import prepline as pp
from tests.conformance.case import FLAGS, LEVELS, LISTS, NUMBERS, WHOLE, Case

PAIR = {"c": LEVELS, "d": ["a_b", "a", "b|c", "missing", None]}
MIXED = {"c": LEVELS, "x": NUMBERS, "f": FLAGS}
TAGS = {"t": ["a, b", "a", "c,a,a", " , b", "Ünï,o'k", None]}
AMOUNTS = {"n": [[1, 2.5], [4], [], [-3, None, 8], None]}
ODD = {"n": [["x", 1], [1.7e308, 1.7e308], ["NA"], [-1.7e308, -1.7e308, "x"]]}
STATS = ["count", "sum", "mean", "median", "std", "min", "max"]
CASES = [
    Case([pp.TargetEncode(["c", "w"], smooth=3, folds=3)], target="churn"),
    Case([pp.TargetEncode(keep=True), pp.OneHot()], target="grade"),
    Case([pp.WeightOfEvidence(["c", "w"])], target="churn"),
    Case([pp.WeightOfEvidence(smooth=0.5)], target="grade"),
    Case([pp.CountEncode("c"), pp.CountEncode("w", share=True)]),
    Case([pp.NativeCategories(["c", "w"], max_levels=3), pp.Standardize()]),
    Case([pp.PoolRare(max_levels=3)]),
    Case([pp.PoolRare(["c", "w"], min_share=0.15, label="oak"), pp.OneHot()]),
    Case([pp.Aggregate(by="c", stats=STATS), pp.Drop("c")]),
    Case([pp.Aggregate("x", by=["c", "w"], stats=["count", "median"]), pp.Drop("c")]),
    Case([pp.Hash(["c", "w"], buckets=16)]),
    Case([pp.Hash(buckets=2**40, output="index")]),
    Case([pp.Hash(buckets=1000, function="md5", output="index")]),
    Case([pp.Hash(buckets=4, function="md5")]),
    Case([pp.Cross(["c", "d"]), pp.Drop(["c", "d"])], PAIR),
    Case([pp.Cross(["c", "x", "f"], bins=3, min_count=2, output="index"), pp.Drop("c")], MIXED),
    Case([pp.Cross(["c", "d"], output="category"), pp.TargetEncode()], PAIR, target="price"),
    Case([pp.Cross(["c", "x", "f"], buckets=32), pp.Drop("c")], MIXED),
    Case(
        [pp.Cross(["c", "w"], buckets=99, function="md5", output="index"), pp.Drop("c")],
        {"c": LEVELS, "w": WHOLE},
    ),
    *(Case([pp.MultiHot(weighting=weighting)], {"l": LISTS}) for weighting in ("presence", "count", "share")),
    Case([pp.MultiHot("t", max_levels=3)], TAGS),
    Case([pp.ListStats()], {"l": LISTS} | AMOUNTS, novel=ODD),
    Case([pp.ListStats("t", stats="distinct")], TAGS),
    Case([pp.Unpack()], {"l": LISTS}),
    Case([pp.Unpack(positions=2)], AMOUNTS, novel=ODD),
    Case([pp.Unpack("s", separator="/"), pp.OneHot()], {"s": ["B/12/port", "C/7", "A//aft", None]}),
]
