"""Hold a scorer to its model, and its exports to the scorer."""

import json
import pickle

import numpy as np
import onnx
import polars as pl

from tests.export.engines import session_of, vector


def assert_close(found, expected, tolerance=1e-9):
    np.testing.assert_allclose(np.asarray(found, float), expected, tolerance / 2, tolerance / 2)


def assert_predicts(scorer, table, model, features, undo=lambda predictions: predictions):
    """For a table and for its rows, before and after saving. `undo` takes predictions to the model's own scale."""
    tolerance = 1e-6 if type(model).__module__.startswith("xgboost") else 1e-9
    expected, rows = model.predict(features), table.to_dicts()
    for own in scorer, pickle.loads(pickle.dumps(scorer)):
        for found in own.predict(table), np.array([own.predict_row(row) for row in rows]):
            if own.classes:
                assert [own.classes.index(label) for label in found] == list(
                    map(list(model.classes_).index, expected)
                )
            else:
                assert_close(undo(found), expected, tolerance)
        if hasattr(model, "predict_proba"):
            for found in own.predict_proba(table), [own.predict_proba_row(row) for row in rows]:
                assert_close(found, model.predict_proba(features), tolerance)


def exported(engine, scorer, table):
    """The predictions, the probabilities and whether each row is rejected, as an engine gives them."""
    if engine.name != "onnx":
        rows, reasons = engine.run(scorer.program, table)
        return [row[0] for row in rows], [row[1:] for row in rows], list(map(bool, reasons))
    model = scorer.to_onnx()
    onnx.checker.check_model(model, full_check=True)
    inputs = json.loads(next(entry.value for entry in model.metadata_props if entry.key == "inputs"))
    feed = {name: vector(table[it["column"]], it["kind"]) for name, it in inputs.items()}
    names = ["prediction", "rejected", "probabilities"][: len(model.graph.output)]
    predictions, rejected, *probabilities = session_of(model).run(names, feed)
    return predictions.tolist(), probabilities[0] if probabilities else [], rejected.tolist()


def assert_exported(engine, scorer, table: pl.DataFrame):
    predictions, probabilities, rejected = exported(engine, scorer, table)
    assert np.flatnonzero(rejected).tolist() == scorer.screen(table)[1]["row"].to_list()
    if not scorer.classes:
        return assert_close(predictions, scorer.predict(table))
    assert predictions == scorer.predict(table).tolist()
    if len(scorer.features) > 1:
        assert_close(probabilities, scorer.predict_proba(table))
