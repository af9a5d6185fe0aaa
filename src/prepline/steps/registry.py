"""Every built-in step, by class name."""

from __future__ import annotations

import importlib
import pkgutil
from functools import cache

from prepline import steps
from prepline.steps.base import STEPS, Step


@cache
def built_in() -> dict[str, type[Step]]:
    """The steps that prepline ships."""
    for module in pkgutil.walk_packages(steps.__path__, f"{steps.__name__}."):
        importlib.import_module(module.name)
    return {name: cls for name, cls in STEPS.items() if cls.__module__.startswith("prepline.")}


def known() -> dict[str, type[Step]]:
    """The built-in steps, and those that the user's program has defined."""
    return {**STEPS, **built_in()}
