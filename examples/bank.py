"""Does an elaborate recipe predict who answers a bank's campaign better than a plain one?

Usage: python examples/bank.py DATA_FOLDER
"""

import sys
from pathlib import Path

from sklearn.linear_model import LogisticRegression

import prepline as pp

plain = pp.Recipe([pp.Impute(pp.numeric()), pp.Standardize(), pp.OneHot()], target="responded", ids="id")

mark = pp.MarkMissing(pp.categorical(), values=["NA", "unknown"])
rest = [pp.ImputeNeighbors(), pp.Standardize(), pp.OneHot(), pp.DropCorrelated(), pp.Smote()]
elaborate = plain.replace(steps=[mark, *rest])
# Filling a gap hides that there was one, which may itself say something about the answer.
flagged = plain.replace(steps=[mark, pp.MissingIndicator(), *rest])


def main(data: Path) -> None:
    # Only those who responded have a profit, so it gives the answer away.
    customers = pp.read_table(data / "bank" / "DataTraining.csv").drop("profit")
    model = {"logistic": LogisticRegression(solver="newton-cholesky")}
    print(
        pp.compare({"plain": plain, "elaborate": elaborate, "flagged": flagged}, customers, model, repeats=1)
    )
    print()
    train, test = pp.split(customers, target="responded", method="stratified")
    print(pp.ablate(flagged, train, model, holdout=test))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
