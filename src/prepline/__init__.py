"""Turn raw tables into model-ready features, and get the same features in production."""

import importlib
from typing import Any

# Each name's module is imported when the name is first used, so that serving never loads fitting code.
_HOMES = {
    "errors": ["PreplineError", "PreplineWarning", "Rejected"],
    "preprocessor": ["Preprocessor", "load"],
    "fitting.recipe": ["Recipe"],
    "tables.files": ["read_table", "write_table"],
    "program": ["Expr"],
    "steps.base": ["Step"],
    "steps.column": ["ColumnStep"],
    "steps.formula": ["col", "where"],
    "steps.selectors": ["categorical", "everything", "indicators", "lists", "matches", "numeric", "temporal"],
    "analysis.automatic": ["auto"],
    "report.page": ["profile"],
    "analysis.splitting": ["split"],
    "analysis.drift": ["Balance", "balance"],
    "analysis.integration": ["integrate"],
    "analysis.comparison": ["Comparison", "compare"],
    "analysis.ablation": ["Ablation", "ablate"],
}
_HOME = {name: module for module, names in _HOMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name in _HOME:
        value = getattr(importlib.import_module(f"prepline.{_HOME[name]}"), name)
    elif name[0].isupper() and name in (
        steps := importlib.import_module("prepline.steps.registry").built_in()
    ):
        value = steps[name]
    else:
        raise AttributeError(f"module 'prepline' has no attribute {name!r}")
    globals()[name] = value
    return value
