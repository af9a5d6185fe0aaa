"""Does the text of a review add to its date and product? `python examples/reviews.py DATA_FOLDER`."""

import sys
from pathlib import Path

import polars as pl
from sklearn.linear_model import RidgeCV

import prepline as pp

TEXT = "verified_reviews"


def main(data: Path) -> None:
    # `feedback` is the rating under another name.
    reviews = pp.read_table(data / "amazon_alexa.tsv").drop("feedback")
    # A repeated review would be scored on the text that it was trained on.
    reviews = reviews.filter(pl.col(TEXT).is_not_null()).unique(TEXT, keep="first", maintain_order=True)

    common = [
        pp.ParseDate("date"),
        pp.DateParts("date", parts=["day_of_year", "weekday"]),
        pp.TextStats(TEXT, stats=["words", "question", "exclamation"], keep=True),
        pp.Standardize(),
        pp.OneHot("variation"),
    ]
    text = {
        "metadata": [pp.Drop(pp.matches(TEXT))],
        "with words": [pp.BagOfWords(TEXT, ngrams=(1, 2), min_count=3), pp.Svd(TEXT, components=100)],
        "with embeddings": [pp.EmbedText(TEXT)],
    }
    recipes = {name: pp.Recipe([*common, *steps], target="rating") for name, steps in text.items()}
    result = pp.compare(recipes, reviews, {"ridge": RidgeCV([0.3, 1, 3, 10, 100])}, folds=3, repeats=1)
    print(result)
    if set(result.gains.filter(metric="rmse")["verdict"]) != {"better"}:
        sys.exit("The text did not beat the metadata alone.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
