import prepline as pp
from tests.conformance.case import DATES, LEVELS, LISTS, NUMBERS, POSITIVE, WHOLE, Case

THREE = {"x": NUMBERS, "p": POSITIVE, "w": WHOLE}
COUNTS = {"w": WHOLE, "c": LEVELS}
FLAT = {"x": NUMBERS, "one": [1.0], "mostly": [0] * 30 + [5], "c": ["oak"], "d": DATES[:1]}
CASES = [
    Case([pp.DropConstant()], FLAT),
    Case([pp.OneHot(), pp.DropConstant(share=0.85)]),
    Case([pp.Hash(buckets=2**20), pp.DropConstant()]),
    Case([pp.Derive(twice="2 * x"), pp.OneHot(), pp.DropCorrelated()]),
    Case([pp.OneHot(), pp.SelectByScore(top=3)], target="price"),
    Case([pp.OneHot(), pp.SelectByScore(score="chi2", top=0.5)], COUNTS, target="grade"),
    Case([pp.SelectByScore(score="correlation", min_score=0.01)], THREE, target="churn"),
    Case([pp.OneHot(), pp.SelectByScore(score="mutual_information")], target="price"),
    Case([pp.MultiHot(), pp.SelectByScore(top=2)], {"l": LISTS, "x": NUMBERS}, target="churn"),
    Case([pp.OneHot(), pp.SelectByModel()], {"c": LEVELS, "x": NUMBERS}, target="grade"),
    Case([pp.SelectByModel(model="forest", top=2)], THREE, target="price"),
    Case([pp.OneHot(), pp.SelectBySearch()], target="price"),
    Case([pp.SelectBySearch(direction="backward", top=2)], THREE, target="grade"),
    Case([pp.OneHot(), pp.SelectBySearch(direction="recursive")], target="churn"),
    Case([pp.Impute(), pp.Pca()], THREE),
    Case([pp.Impute(), pp.Pca(components=0.8, whiten=True)], THREE),
    Case([pp.OneHot(), pp.Pca(pp.indicators(), components=2)]),
    Case([pp.Impute(), pp.Svd(components=2)], THREE),
    Case([pp.Hash(buckets=2**20), pp.Svd(pp.indicators(), components=3)]),
    Case(
        [pp.Impute("x"), pp.OneHot(), pp.MultiHot(), pp.Svd(components=4)],
        {"x": NUMBERS, "c": LEVELS, "l": LISTS},
    ),
]
