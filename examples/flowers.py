"""Tell flowers apart by pixels, tiles and a pretrained network: `python examples/flowers.py DATA_FOLDER`."""

import sys
from pathlib import Path

import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score

import prepline as pp
from prepline.sklearn import RecipeClassifier


def main(data: Path) -> None:
    folder = data / "flowers"
    files = sorted(folder.glob("*/*.jpg"))
    photos = pl.DataFrame({"photo": [str(file.relative_to(folder)) for file in files]})
    species = [file.parent.name for file in files]

    print(f"Accuracy of logistic regression on {len(files)} photos, in 5 folds")
    accuracy = {}
    for step in (pp.Pixels, pp.Tiles, pp.EmbedImage):
        recipe = pp.Recipe([step("photo", folder=folder), pp.Standardize()])
        model = RecipeClassifier(recipe, LogisticRegression(max_iter=1000))
        scores = cross_val_score(model, photos, species, cv=StratifiedKFold(5, shuffle=True, random_state=0))
        accuracy[step] = scores.mean()
        print(
            f"{step.__name__:<12}{scores.mean():.1%}  (folds from {scores.min():.0%} to {scores.max():.0%})"
        )
    if not accuracy[pp.EmbedImage] >= max(0.9, accuracy[pp.Pixels]):
        sys.exit("EmbedImage fell short of 90%, or of Pixels.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
