"""The peers, behind scikit-learn's `fit` and `transform`. No library is imported until its peer is made."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import polars as pl

from benchmarks.contests import forms
from benchmarks.contests.agreement import Agree

imported = cache(pkgutil.resolve_name)
# Stands for the names of all the inputs, in the arguments of a polars-ds step.
EVERY = object()


@dataclass(frozen=True)
class Peer:
    """`agree` replaces the contest's check. `adapts` is false where `fit_transform` does less than ours."""

    name: str
    make: Callable[[], Any]
    takes: forms.Form = forms.POLARS
    agree: Agree | str | None = None
    adapts: bool = True

    def but(self, **changes: Any) -> Peer:
        return replace(self, **changes)


def _library(name: str, package: str, takes: forms.Form) -> Callable[..., Peer]:
    def peer(path: str, *args: Any, **settings: Any) -> Peer:
        return Peer(name, lambda: imported(f"{package}.{path}")(*args, **settings), takes)

    return peer


sklearn = _library("scikit-learn", "sklearn", forms.ARRAY)
gators = _library("gators", "gators", forms.POLARS)
feature_engine = _library("feature-engine", "feature_engine", forms.PANDAS)
skrub = _library("skrub", "skrub", forms.POLARS)
imblearn = _library("imbalanced-learn", "imblearn", forms.ROW_MAJOR)


@dataclass
class _Learner:
    learn: Callable[[Any, Any], Callable[[Any], Any]]

    def fit(self, x: Any, y: Any = None) -> _Learner:
        self.transform = self.learn(x, y)
        return self

    def fit_transform(self, x: Any, y: Any = None) -> Any:
        return self.fit(x, y).transform(x)


def learner(name: str, learn: Callable[[Any, Any], Callable[[Any], Any]], takes: forms.Form) -> Peer:
    """A peer from a function that takes the inputs and the target, and returns the function that applies."""
    return Peer(name, lambda: _Learner(learn), takes)


def function(name: str, apply: Callable[[Any], Any], takes: forms.Form = forms.POLARS) -> Peer:
    """A peer that has no fit."""
    return learner(name, lambda x, y: apply, takes)


def polars_ds(method: str, *args: Any, **settings: Any) -> Peer:
    """One step of a polars-ds blueprint."""

    def learn(x: pl.DataFrame, y: pl.Series | None) -> Callable[[Any], Any]:
        blueprint = imported("polars_ds.pipeline.Blueprint")
        plan = blueprint(x) if y is None else blueprint(x.with_columns(y), target=y.name)
        plan = getattr(plan, method)(*(x.columns if arg is EVERY else arg for arg in args), **settings)
        return (plan if y is None else plan.select(*x.columns)).materialize().transform

    return learner("polars-ds", learn, forms.POLARS)
