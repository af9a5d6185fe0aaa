"""Labels, units, corrections, fallbacks and files."""

import json
import pickle
import subprocess
import sys
from datetime import datetime, timedelta

import duckdb
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.tree import DecisionTreeRegressor

import prepline as pp
from prepline.program import archive
from tests.export.engines import DuckDB, Onnx, assert_faithful
from tests.predictors.agreement import assert_close, assert_exported, exported
from tests.spark_session import spark  # noqa: F401

RNG = np.random.default_rng(0)
AGE = RNG.uniform(20, 80, 200)
TABLE = pl.DataFrame({"id": range(200), "age": AGE, "plan": RNG.choice(["basic", "plus"], 200)})
OLD = RNG.normal(AGE, 10) > 65
NEW = pl.DataFrame({"id": [7, 8, 9], "age": [21.0, -4000.0, 79.0], "plan": ["plus", "basic", "gold"]})
STEPS = [pp.CheckRange("age", low=0), pp.Standardize(), pp.OneHot()]


def fitted(y, model, steps=(), **roles):
    prep, adjusted = pp.Recipe([*STEPS, *steps], target="y", ids="id", **roles).fit_adjust(
        TABLE.with_columns(y=y)
    )
    return prep, model.fit(adjusted.select(prep.features).to_numpy(), adjusted["y"].to_numpy())


@pytest.fixture(scope="module", params=[DuckDB, Onnx])
def engine(request):
    return request.param()


@pytest.fixture(scope="module")
def churn():
    return fitted(np.where(OLD, "left", "stayed"), RandomForestClassifier(3, max_depth=3, random_state=0))


@pytest.fixture(scope="module")
def price():
    return fitted(1000 * np.exp(AGE / 20), LinearRegression(), target_steps=[pp.Log(), pp.Standardize()])


def test_predictions_are_in_the_targets_units(price):
    scorer = price[0].with_model(price[1])
    assert_close(scorer.predict(TABLE), 1000 * np.exp(AGE / 20))
    assert scorer.predict_row({"age": 40, "plan": "plus"}) == pytest.approx(1000 * np.e**2)
    assert scorer.apply(TABLE.to_pandas()).columns.tolist() == ["id", "prediction"]
    assert scorer.predict(TABLE.clear()).shape == (0,)
    assert "LinearRegression" in str(scorer.describe())
    with pytest.raises(pp.PreplineError, match="no probabilities"):
        scorer.predict_proba(TABLE)
    with pytest.raises(pp.PreplineError, match="already ends in a model"):
        scorer.with_model(price[1])


def test_a_row_that_the_model_cannot_score_is_rejected(price, engine):
    scorer = price[0].with_model(price[1], fallback=5)
    table = pl.DataFrame({"age": [None, 1e6, 30.0], "plan": "plus"})
    assert scorer.screen(table)[1].select("column", "reason").rows() == [
        ("age", "is missing, which the model does not take"),
        ("prediction", "has no finite value in the target's units"),
    ]
    assert [scorer.predict_row(row) for row in table.to_dicts()][:2] == [5, 5]
    assert_exported(engine, scorer, table)


@pytest.mark.parametrize("labels", [("it's", "{0}"), (True, False), (7, -1), (1.0, 0.0)], ids=str)
def test_labels_and_the_fallback_keep_their_type(labels, engine, tmp_path):
    prep, model = fitted(np.where(OLD, *labels), LogisticRegression())
    prep.with_model(model, fallback=labels[0]).save(tmp_path / "a.prep")
    scorer, expected = pp.load(tmp_path / "a.prep"), [labels[1], labels[0], labels[0]]
    lazy = scorer.predict(NEW.lazy()).collect()
    for found in (
        scorer.predict(NEW).tolist(),
        list(map(scorer.predict_row, NEW.to_dicts())),
        lazy["prediction"],
    ):
        assert [(type(label), label) for label in found] == [(type(label), label) for label in expected]
    assert scorer.classes == sorted(labels)
    certain = [label == labels[0] for label in scorer.classes]
    assert scorer.predict_proba(NEW)[1].tolist() == list(lazy.row(1)[2:]) == certain
    assert scorer.predict_proba_row(NEW.row(1, named=True)).tolist() == certain
    assert_exported(engine, scorer, NEW)


def test_without_a_fallback_a_rejected_row_is_an_error(churn, engine):
    scorer = churn[0].with_model(churn[1])
    for call, rows in (
        (scorer.predict, NEW),
        (scorer.predict_proba, NEW),
        (scorer.predict_row, NEW.to_dicts()[1]),
    ):
        with pytest.raises(pp.Rejected, match="age"):
            call(rows)
    assert scorer.predict(NEW, on_reject="null").tolist() == ["stayed", None, "left"]
    assert scorer.predict(NEW, on_reject="drop").tolist() == ["stayed", "left"]
    predictions, probabilities, rejected = exported(engine, scorer, NEW)
    assert (bool(predictions[1]), rejected) == (False, [False, True, False])
    assert np.isnan(np.array(probabilities[1], float)).all()


def test_a_fallback_may_be_a_label_of_its_own(churn):
    scorer = churn[0].with_model(churn[1], fallback="ask a person")
    assert scorer.predict(NEW).tolist() == ["stayed", "ask a person", "left"]
    assert np.isnan(scorer.predict_proba(NEW)[1]).all()
    with pytest.raises(pp.Rejected):
        scorer.predict(NEW, on_reject="raise")


@pytest.mark.parametrize(
    "options", [{"fallback": 0}, {"fallback": ""}, {"classes": ["a"]}, {"classes": ["a", 1]}]
)
def test_labels_that_do_not_fit_are_refused(churn, options):
    with pytest.raises(pp.PreplineError, match="Cannot attach RandomForestClassifier"):
        churn[0].with_model(churn[1], **options)


def test_a_classifier_without_probabilities_gives_labels(engine):
    prep, model = fitted(np.where(OLD, "left", "stayed"), RidgeClassifier())
    scorer = prep.with_model(model, fallback="left")
    assert scorer.features == ["prediction"]
    assert_exported(engine, scorer, NEW)


def test_probabilities_are_corrected_for_balancing(engine):
    prep, model = fitted(OLD, LogisticRegression(), [pp.Undersample()])
    scorer, raw = prep.with_model(model), model.predict_proba(prep.apply_matrix(TABLE))
    assert_close(scorer.predict_proba(TABLE), prep.correct_probabilities(raw, model.classes_))
    assert scorer.predict_proba(TABLE)[:, 1].mean() < raw[:, 1].mean() - 0.05
    assert_close(prep.with_model(model, correct=False).predict_proba(TABLE), raw)
    assert_exported(engine, scorer, TABLE.drop("id"))


def test_a_spark_table_gives_a_spark_table(spark):  # noqa: F811
    labels = 1, 0
    prep, model = fitted(np.where(OLD, *labels), RandomForestClassifier(3, max_depth=3, random_state=0))
    scorer = prep.with_model(model, fallback=labels[0])
    found = scorer.predict(spark.createDataFrame(NEW.to_pandas()).coalesce(1)).toPandas()
    pd.testing.assert_frame_equal(found, scorer.predict(NEW.lazy()).collect().to_pandas())
    assert found["prediction"].tolist() == scorer.predict(NEW).tolist()


def test_a_file_predicts_without_the_libraries(tmp_path):
    prep, model = fitted(OLD, lightgbm.LGBMClassifier(n_estimators=3, verbose=-1, n_jobs=1))
    prep.with_model(model).save(tmp_path / "a.prep")
    script = """
import sys
sys.modules.update(dict.fromkeys(["sklearn", "lightgbm", "xgboost"]))
import prepline as pp
scorer, row = pp.load("a.prep"), {"age": 70, "plan": "plus"}
print(scorer.predict_proba_row(row)[1], int("polars" in sys.modules), scorer.predict_proba([row])[0, 1])
"""
    said = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True
    ).stdout
    expected = model.booster_.predict(prep.apply_matrix({"age": [70], "plan": ["plus"]}))[0]
    assert_close(said.split(), [expected, 0, expected])


def damaged(scorer, path, change):
    """The scorer's file with its forest's arrays or its model's facts changed, and a checksum that fits."""
    scorer.save(path)
    text, data = archive.unpack(path.read_bytes())
    document = json.loads(text)
    attrs = next(attrs for op, _, _, attrs in document["nodes"] if op == "forest")
    arrays = {
        key: np.frombuffer(data, "<f8", np.prod(own["shape"]), own["offset"]).reshape(own["shape"])
        for key, own in attrs.items()
    }
    for key, value in change(**arrays).items():
        if key in attrs:
            attrs[key] = {"offset": len(data), "shape": list(np.shape(value))}
            data += np.asarray(value, "<f8").tobytes()
        else:
            (attrs if key == "children" else document["facts"]["model"])[key] = value
    path.write_bytes(archive.pack(json.dumps(document).encode(), data))
    return path


DAMAGE = {
    "a column past the arguments": lambda columns, **_: {"columns": np.where(columns < 0, -1, 3)},
    "a negative column": lambda columns, **_: {"columns": np.where(columns < 0, -1, -2)},
    "a fractional column": lambda columns, **_: {"columns": np.where(columns < 0, -1, 0.5)},
    "a missing column": lambda columns, **_: {"columns": np.where(columns < 0, -1, np.nan)},
    "a tree that never ends": lambda columns, **_: {"columns": np.sort(columns)},
    "no nodes": lambda **_: {"columns": []},
    "a link back to the root": lambda **_: {"children": [0, 0]},
    "too few thresholds": lambda thresholds, **_: {"thresholds": thresholds[1:]},
    "a missing threshold": lambda thresholds, **_: {"thresholds": thresholds * np.nan},
    "a third way for missing values": lambda missing_right, **_: {"missing_right": missing_right + 2},
    "members past the end": lambda sizes, **_: {"sizes": sizes + 1},
    "a negative count of members": lambda sizes, **_: {"sizes": [-1, 1, *sizes[2:]]},
    "too few leaves": lambda values, **_: {"values": values[1:]},
    "flat leaves": lambda values, **_: {"values": values[:, 0]},
    "narrow leaves": lambda values, **_: {"values": values[:, :1]},
    "empty leaves": lambda values, **_: {"values": values[:, :0]},
    "leaves that overflow": lambda values, **_: {"values": values * 1e308},
    "too few classes": lambda **_: {"classes": ["left"]},
    "a fallback of another type": lambda **_: {"fallback": 1},
}


@pytest.mark.parametrize("fault", DAMAGE)
def test_a_corrupt_forest_is_refused_at_load(churn, tmp_path, fault):
    scorer, path = churn[0].with_model(churn[1]), tmp_path / "a.prep"
    assert pp.load(damaged(scorer, path, lambda **arrays: arrays)).predict(NEW[:1]) == "stayed"
    with pytest.raises(pp.PreplineError, match="Cannot load"):
        pp.load(damaged(scorer, path, DAMAGE[fault]))


def test_the_targets_inverse_is_an_export_of_its_own(price, engine):
    inverse, scores = price[0].target_inverse(), pl.DataFrame({"prediction": [0.0, -1.5, None, 1e9]})
    assert_close(inverse.apply_matrix(scores[:3])[:, 0], price[0].invert_target([0.0, -1.5, np.nan]))
    assert inverse.screen(scores)[1]["row"].to_list() == [3]
    assert_faithful(engine, inverse, scores)


def test_exporting_the_features_points_to_the_inverse(price, churn):
    with pytest.warns(pp.PreplineWarning, match="target_inverse"):
        assert "target_inverse" in [entry.key for entry in price[0].to_onnx().metadata_props]
    with pytest.warns(pp.PreplineWarning, match="target_inverse"):
        price[0].to_sql("houses")
    with pytest.raises(pp.PreplineError, match="in its own units already"):
        churn[0].target_inverse()


@pytest.mark.filterwarnings("error")
def test_a_query_names_its_outputs(churn, price):
    database = duckdb.connect()
    database.register("customers", NEW)
    names = [
        database.sql(prep.with_model(model).to_sql("customers")).columns for prep, model in (price, churn)
    ]
    assert names[0] == ["id", "prediction", "rejected"]
    assert names[1] == ["id", "prediction", "probability_left", "probability_stayed", "rejected"]


def test_rows_give_the_predictions_a_baseline(churn, price):
    older = TABLE.with_columns(pl.col("age") + 30)
    for (prep, model), output in (churn, "probability_stayed"), (price, "prediction"):
        scorer = pickle.loads(pickle.dumps(prep.with_model(model, rows=TABLE)))
        assert scorer.drift(TABLE).drifted == []
        assert set(scorer.drift(older).drifted) == {"age", output}
        assert prep.with_model(model).drift(older).drifted == ["age"]
        assert scorer.schema() == prep.schema()


def test_a_scorer_binds_and_appends_events(tmp_path):
    day = datetime(2024, 1, 10)
    orders = pl.DataFrame(
        {"customer": ["a", "b", "b"], "placed": [day - timedelta(1)] * 3, "amount": [1.0, 2, 3]}
    )
    train = pl.DataFrame({"customer": ["a", "b", "c"], "cutoff": day, "y": [10.0, 50, 0]})
    steps = [pp.Window("amount", of="orders", over=["30d"], stats=["sum"]), pp.Drop(["customer", "cutoff"])]
    events = {"orders": pp.Events(orders, by="customer", time="placed")}
    prep = pp.Recipe(steps, target="y", time="cutoff").fit(train, events=events)
    model = DecisionTreeRegressor().fit(prep.apply_matrix(train), train["y"])
    prep.with_model(model, rows=train).save(tmp_path / "a.prep")
    with pytest.raises(pp.PreplineError, match="orders"):
        pp.load(tmp_path / "a.prep").predict(train)
    live = pp.load(tmp_path / "a.prep").bind({"orders": orders})
    later = live.append({"orders": orders.head(1).with_columns(amount=4.0)})
    assert (live.predict(train).tolist(), later.predict(train).tolist()) == ([10, 50, 0], [50, 50, 0])
    assert pickle.loads(pickle.dumps(later)).predict_row(train.row(0, named=True)) == 50
    assert later.drift(train).drifted == []
