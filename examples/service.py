"""Serve a saved scorer over HTTP, with request validation, rejections and a drift endpoint.

Usage: python examples/service.py SCORER.prep [PORT]

It needs `pip install fastapi uvicorn jsonschema`, and no library of the model's. It listens on this machine only.
"""

import sys
from typing import Annotated, Any

import uvicorn
from fastapi import Body, FastAPI, HTTPException
from jsonschema import Draft202012Validator
from pydantic import AfterValidator, WithJsonSchema

import prepline as pp


def create_app(scorer: pp.Scorer) -> FastAPI:
    """The service for one scorer. FastAPI runs its handlers in many threads, which share the scorer and the monitor."""
    app = FastAPI(title="Predictions")
    schema, monitor = scorer.schema(), scorer.monitor()
    validator = Draft202012Validator(schema)

    def valid(row: dict[str, Any]) -> dict[str, Any]:
        if faults := [f"{error.json_path}: {error.message}" for error in validator.iter_errors(row)]:
            raise ValueError("; ".join(faults))
        return row

    # FastAPI answers a row that does not fit with status 422, and shows the schema at /docs.
    row_type = Annotated[dict[str, Any], AfterValidator(valid), WithJsonSchema(schema), Body()]

    @app.post("/predict")
    def predict(row: row_type) -> dict[str, Any]:
        monitor.add_row(row)  # Rejected rows are counted too: they are often the first sign of a change.
        try:
            answer = {"prediction": scorer.predict_row(row)}
            if scorer.classes:
                answer["probabilities"] = dict(
                    zip(scorer.classes, scorer.predict_proba_row(row).tolist(), strict=True)
                )
        except pp.Rejected as error:
            reason = {
                "step": error.step,
                "column": error.column,
                "value": error.value,
                "reason": error.reason,
            }
            raise HTTPException(422, reason) from None
        return answer

    @app.get("/schema")
    def row_schema() -> dict[str, Any]:
        return schema

    @app.get("/drift")
    def drift() -> dict[str, Any]:
        """How the rows since the start, or since the last reset, differ from the training rows."""
        return monitor.result().to_dict()

    @app.post("/drift/reset")
    def reset() -> dict[str, Any]:
        """The same, and then start a new period. Call it on a schedule, so that old rows do not hide a change."""
        return monitor.result(reset=True).to_dict()

    return app


if __name__ == "__main__":
    uvicorn.run(
        create_app(pp.load(sys.argv[1])), host="127.0.0.1", port=int(sys.argv[2]) if sys.argv[2:] else 8000
    )
