import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss

import prepline as pp
from prepline.predictors.priors import correct_probabilities


def shifted(y, *steps, **given):
    prep, adjusted = pp.Recipe(list(steps), target="y", **given).fit_adjust({"x": range(len(y)), "y": y})
    return pickle.loads(pickle.dumps(prep)).program, adjusted["y"].to_numpy()


@pytest.mark.parametrize("labels", [["b", "a", "c"], [10, 9, 100], ["10", "9", "x"], [True, False]])
def test_the_adjusted_shares_are_corrected_to_the_true_ones(labels):
    y = [label for label, count in zip(labels, [70, 20, 10], strict=False) for _ in range(count)]
    program, after = shifted(y, pp.Smote(ratio=0.5), pp.Undersample(ratio=0.8), task="classification")
    classes, counts = np.unique(after, return_counts=True)
    shares, wanted = counts / len(after), np.unique(y, return_counts=True)[1] / len(y)
    np.testing.assert_allclose(correct_probabilities(program, [shares]), [wanted])
    np.testing.assert_allclose(correct_probabilities(program, [shares[::-1]], classes[::-1]), [wanted[::-1]])


def test_one_dimension_is_the_positive_class():
    program, _ = shifted([0] * 9 + [1], pp.Oversample())
    np.testing.assert_allclose(correct_probabilities(program, [0, 0.5, 1]), [0, 0.1, 1])


def test_without_a_shift_nothing_changes():
    assert correct_probabilities(shifted([0, 1], pp.Oversample())[0], [0.3]).tolist() == [0.3]


@pytest.mark.parametrize(
    ("given", "classes", "message"),
    [
        ([[0.2, 0.3, 0.5]], None, "2 columns"),
        ([2.0], None, "between"),
        ([0.5], [0, 7], '"7"'),
        (["a"], None, "numbers"),
    ],
)
def test_what_is_not_probabilities_of_the_classes_is_refused(given, classes, message):
    with pytest.raises(pp.PreplineError, match=message):
        correct_probabilities(shifted([0, 0, 1], pp.Oversample())[0], given, classes)


@pytest.mark.parametrize("step", [pp.Smote(), pp.Undersample()], ids=repr)
def test_on_the_bank_table_the_corrected_mean_is_the_base_rate(data, step):
    bank = pl.read_csv(data / "bank" / "DataTraining.csv", null_values="NA", infer_schema_length=None)
    bank = bank.drop("profit", "id").drop_nulls("responded").sample(fraction=1, shuffle=True, seed=0)
    train, test = bank[:5700], bank[5700:]
    steps = [pp.Impute(), pp.Standardize(), pp.OneHot(), step]
    prep, adjusted = pp.Recipe(steps, target="responded").fit_adjust(train)
    model = LogisticRegression(max_iter=1000).fit(
        adjusted.drop("responded").to_numpy(), adjusted["responded"]
    )
    raw = model.predict_proba(prep.apply_matrix(test))[:, 1]
    corrected, truth = correct_probabilities(prep.program, raw), test["responded"] == "yes"
    base = (train["responded"] == "yes").mean()
    assert raw.mean() > base + 0.2
    assert abs(corrected.mean() - base) < 0.01
    assert brier_score_loss(truth, corrected) < 0.6 * brier_score_loss(truth, raw)
