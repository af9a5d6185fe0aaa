"""The example service, run by a real server on loopback."""

import http.client
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
import uvicorn
from sklearn.linear_model import LogisticRegression

import prepline as pp
from examples.demo import generated_customers
from examples.service import create_app

NEW = generated_customers(600, seed=2).drop("churn", "customer").cast({"age": pl.Float64}, strict=False)


@pytest.fixture(scope="module")
def scorer(tmp_path_factory):
    train = generated_customers(2000, seed=1)
    steps = [
        pp.ParseNumber("spend"),
        pp.Elapsed("joined"),
        pp.CheckRange("age", low=0, high=120),
        pp.Impute(pp.numeric()),
        pp.Standardize(),
        pp.OneHot(),
    ]
    prep, adjusted = pp.Recipe(steps, target="churn", ids="customer").fit_adjust(train)
    model = LogisticRegression().fit(adjusted.select(prep.features).to_numpy(), adjusted["churn"])
    prep.with_model(model, rows=train).save(path := tmp_path_factory.mktemp("service") / "churn.prep")
    return pp.load(path)


@pytest.fixture
def ask(scorer):
    """Starts the service, and gives a function from a request to its status and its JSON."""
    server = uvicorn.Server(uvicorn.Config(create_app(scorer), log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        (thread := threading.Thread(target=server.run, args=([listener],))).start()

        def request(method, path, body=None):
            connection = http.client.HTTPConnection(*address, timeout=60)
            try:
                connection.request(
                    method, path, body and json.dumps(body), {"Content-Type": "application/json"}
                )
                response = connection.getresponse()
                return response.status, json.load(response)
            finally:
                connection.close()

        yield request
        server.should_exit = True
        thread.join()


def predict_all(ask, table):
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(lambda row: ask("POST", "/predict", row), table.to_dicts()))


def test_concurrent_requests_get_the_batch_s_predictions_and_are_all_counted(ask, scorer):
    statuses, answers = zip(*predict_all(ask, NEW), strict=True)
    assert set(statuses) == {200}
    assert [answer["prediction"] for answer in answers] == scorer.predict(NEW).tolist()
    found = [list(answer["probabilities"].values()) for answer in answers]
    np.testing.assert_allclose(found, scorer.predict_proba(NEW), atol=1e-9)
    clean = ask("POST", "/drift/reset")[1]
    assert (clean["rows"], clean["drifted"]) == (NEW.height, [])

    predict_all(ask, NEW.head(200).with_columns(pl.col("days_since_call") * 24))
    moved = ask("GET", "/drift")[1]
    assert moved["rows"] == 200
    assert moved["drifted"] == ["days_since_call", "probability_yes"]
    assert moved["columns"][0]["change"] == "rescaled"


def test_a_bad_request_is_refused_with_its_reason(ask, scorer):
    row = NEW.row(0, named=True)
    status, answer = ask("POST", "/predict", row | {"age": "forty"})
    assert status == 422
    assert "$.age" in answer["detail"][0]["msg"]
    status, answer = ask("POST", "/predict", {name: row[name] for name in row if name != "plan"})
    assert status == 422
    assert "'plan' is a required property" in answer["detail"][0]["msg"]
    status, answer = ask("POST", "/predict", row | {"age": -4000})
    assert status == 422
    assert [answer["detail"][key] for key in ("step", "column", "value")] == [
        "CheckRange (step 3)",
        "age",
        "-4000",
    ]
    assert ask("GET", "/schema") == (200, scorer.schema())
    shown = ask("GET", "/openapi.json")[1]["paths"]["/predict"]["post"]["requestBody"]
    assert shown["content"]["application/json"]["schema"]["required"] == scorer.inputs
