import json
import subprocess
import sys

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score

import prepline as pp
from tests import tiny_models


def shops(rows=3000, levels=40):
    rng = np.random.default_rng(0)
    codes, effects = rng.integers(levels, size=rows), rng.normal(size=levels)
    return {"shop": [f"s{code}" for code in codes], "y": effects[codes] + rng.normal(size=rows)}, effects


@pytest.mark.parametrize("edges", [None, [0], [-0.5, 0.5]], ids=["regression", "binary", "multiclass"])
def test_vectors_hold_the_true_effect_of_each_level(edges):
    table, effects = shops()
    table["y"] = table["y"] if edges is None else [f"c{k}" for k in np.digitize(table["y"], edges)]
    prep = pp.Recipe([pp.EmbedCategory(width=2)], target="y").fit(table)
    vectors = prep.apply_matrix({"shop": [f"s{code}" for code in range(40)]})
    assert LinearRegression().fit(vectors, effects).score(vectors, effects) > 0.85


def test_unseen_and_rare_levels_share_a_vector_and_common_gaps_do_not():
    table, _ = shops(600, 4)
    table["shop"][:70] = ["rare"] * 19 + ["single"] + [None] * 50
    table["y"][20:70] += 5
    prep = pp.Recipe([pp.EmbedCategory()], target="y").fit(table)
    rare, single, unseen, gap, common = prep.apply_matrix(
        {"shop": ["rare", "single", "new", None, "s0"]}
    ).tolist()
    assert rare == single == unseen
    assert len({tuple(unseen), tuple(gap), tuple(common)}) == 3


@pytest.mark.parametrize("rows_a_level", [1, 5, 25])
@pytest.mark.parametrize("before", [[], [pp.Oversample()]], ids=["plain", "oversampled"])
def test_a_random_target_cannot_be_read_back(rows_a_level, before):
    y = np.random.default_rng(rows_a_level).random(1500) < (0.03 if before else 0.5)
    table = {"id": [f"k{row // rows_a_level}" for row in range(1500)], "y": y}
    adjusted = pp.Recipe([*before, pp.EmbedCategory()], target="y").fit_adjust(table)[1]
    x, y = adjusted.drop("y").to_numpy(), adjusted["y"].to_numpy()
    assert roc_auc_score(y, ExtraTreesClassifier(5, random_state=0).fit(x, y).predict_proba(x)[:, 1]) < 0.52


def test_a_useless_column_gets_zeros_beside_a_useful_one():
    table = shops()[0] | {"noise": [f"n{row % 100}" for row in range(3000)]}
    prep, adjusted = pp.Recipe([pp.EmbedCategory(width=1)], target="y").fit_adjust(table)
    assert (adjusted["shop_0"].n_unique(), adjusted["noise_0"].unique().to_list()) == (40, [0])
    assert '"noise" did not clearly help' in str(prep.describe())


def test_word_vectors_predict_new_reviews(data):
    reviews = pp.read_table(data / "amazon_alexa.tsv").select("verified_reviews", "feedback")
    reviews = reviews.unique("verified_reviews", maintain_order=True).sample(fraction=1, shuffle=True, seed=0)
    prep, adjusted = pp.Recipe([pp.EmbedCategory(tokens=True)], target="feedback").fit_adjust(reviews[:1700])
    model = LogisticRegression(C=100).fit(adjusted.drop("feedback").to_numpy(), adjusted["feedback"])
    scores = model.decision_function(prep.apply_matrix(reviews[1700:]))
    assert roc_auc_score(reviews[1700:]["feedback"], scores) > 0.8


def test_a_dense_code_follows_a_curve_that_pca_cannot():
    t = np.random.default_rng(0).uniform(-2, 2, 1000)
    table = {"a": t, "b": 100 * t**2, "c": np.sin(2 * t), "same": np.ones(1000)}
    prep = pp.Recipe([pp.Autoencoder(width=1)]).fit(table)
    standard = np.column_stack([(table[name] - table[name].mean()) / table[name].std() for name in "abc"])
    assert (
        prep.program.steps[0].learned["code"]["loss_after"]
        < (1 - PCA(1).fit(standard).explained_variance_ratio_[0]) / 4
    )
    code = prep.apply_matrix(table)[:, 0]
    assert np.median(np.abs(np.diff(t[np.argsort(code)]))) < 0.02
    assert prep.inputs == ["a", "b", "c"]


def test_a_convolutional_code_holds_what_varies_between_images():
    rng = np.random.default_rng(0)
    colours = rng.integers(256, size=(400, 2, 3), dtype=np.uint8)
    photos = [tiny_models.encoded(np.tile(pair.repeat(4, axis=0), (8, 1, 1))) for pair in colours]
    prep = pp.Recipe([pp.Autoencoder("photo", size=8, width=8, epochs=30)]).fit({"photo": photos[:300]})
    codes, truth = prep.apply_matrix({"photo": photos}), colours.reshape(400, 6)
    assert LinearRegression().fit(codes[:300], truth[:300]).score(codes[300:], truth[300:]) > 0.8


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(pp.PreplineError, match=r"EmbedCategory.*\[neural\]"):
        pp.Recipe([pp.EmbedCategory()], target="y").fit(shops(50)[0])


WITHOUT_TORCH = """
import json, sys
sys.modules.update(dict.fromkeys(["torch", "timm", "transformers", "sklearn", "pandas"]))
import prepline as pp
prep, row = pp.load(sys.argv[1]), json.loads(sys.argv[2])
print(json.dumps([prep.apply_row(row).tolist(), *prep.apply_matrix([row]).tolist()]))
"""


def test_a_multimodal_file_applies_without_pytorch(tmp_path, data):
    table = shops(200, 3)[0] | {"n": np.arange(200.0), "note": ["good sound", "bad"] * 100}
    table["photo"] = [str(path) for path in sorted((data / "flowers").glob("*/*.jpg"))[:10]] * 20
    tiny_models.text_model(tmp_path / "text")
    steps = [
        pp.Autoencoder("n", epochs=1),
        pp.Autoencoder("photo", images=True, size=8, epochs=1, keep=True),
        pp.EmbedImage("photo"),
        pp.EmbedText("note", model=tmp_path / "text", keep=True),
        pp.BagOfWords("note"),
        pp.EmbedCategory("shop", epochs=3),
    ]
    (prep := pp.Recipe(steps, target="y").fit(table)).save(tmp_path / "all.prep")
    row = {name: table[name][1] for name in prep.inputs}
    command = [sys.executable, "-c", WITHOUT_TORCH, tmp_path / "all.prep", json.dumps(row)]
    found = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    np.testing.assert_allclose(found, [prep.apply_row(row)] * 2, atol=1e-5)
