"""Each module lists the `CASES` of one family of steps. A step that none names is tested with its defaults."""

import importlib
import pkgutil

import prepline as pp
from prepline.steps.registry import built_in
from tests.conformance.case import Case

CASES = [
    case
    for module in pkgutil.iter_modules(__path__)
    for case in importlib.import_module(f"{__name__}.{module.name}").CASES
]
UNTESTED = []
for _name in sorted(set(built_in()) - {type(step).__name__ for case in CASES for step in case.steps}):
    try:
        CASES.append(Case([built_in()[_name]()], target="churn"))
    except pp.PreplineError:
        UNTESTED.append(_name)
