"""Hold a fit to the columns, steps and features of an earlier one. `steps/choices.py` does so inside the steps."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace

from prepline.errors import PreplineError, PreplineWarning, counted, listed
from prepline.fitting.specification import Specification
from prepline.program import Program, StepRecord
from prepline.program.program import CONTRACT
from prepline.steps.choices import Choices

_SHOWN = 5


def same_inputs(names: list[str], recipe: Specification, choices: Choices) -> list[str]:
    """The table's columns in the earlier table's order, and without those that it lacked."""
    if choices.like is None:
        return names
    if "model" in choices.like.facts:
        raise PreplineError("like= ends in a model. Give the preprocessor that the model was attached to.")
    earlier = choices.earlier(CONTRACT, "", "columns") or choices.like.facts["columns"]
    present = set(names)
    if absent := sorted({field.name for field in choices.like.contract} - present):
        raise PreplineError(f"like= reads {listed(absent)}, which the table lacks.")
    new = present.difference(earlier)
    roles = sorted(new.intersection([recipe.target, recipe.time, *recipe.groups]))
    if extra := sorted(new.difference(roles)):
        choices.misfits.append(
            (CONTRACT, f"The table has {counted(len(extra), 'new column')}, left out: {listed(extra)}.")
        )
    used = [*(name for name in earlier if name in present), *roles]
    if used != names:  # A fit like this one could not tell them from the table's columns.
        choices.of().replace("columns", used)
    return used


def require_same_step(like: Program | None, records: Sequence[StepRecord]) -> None:
    """Refuse a recipe whose latest step is not the one that the earlier fit had in that place."""
    at = len(records) - 1
    if like is not None and (at >= len(like.steps) or like.steps[at].label != records[at].label):
        had = like.steps[at].label if at < len(like.steps) else "no further step"
        raise PreplineError(
            f"{records[at].label}: like= had {had} here. Give the recipe that it was fitted with."
        )


def with_choices(program: Program, choices: Choices) -> Program:
    """The program with its choices. Under `like=`, check its features, and report what no longer fits."""
    like = choices.like
    if like is not None and program.names != like.names:
        lost, gained = (sorted(set(a.names) - set(b.names)) for a, b in ((like, program), (program, like)))
        how = [f"{verb} {listed(own)}" for verb, own in (("lose", lost), ("gain", gained)) if own]
        raise PreplineError(
            f"The features cannot be kept as like= has them: they would {' and '.join(how) or 'change order'}. "
            "Give the recipe that it was fitted with, or fit without like= and train the model anew."
        )
    for step, text in choices.misfits:
        if step != CONTRACT:
            program.steps[step].notes.append(text)
    if told := [f"{program.label(step)}: {text}" for step, text in choices.misfits]:
        more = f" And {len(told) - _SHOWN:,} more, which describe() lists." * (len(told) > _SHOWN)
        warnings.warn(
            f"Kept the features of like=. {' '.join(told[:_SHOWN])}{more}", PreplineWarning, stacklevel=5
        )
    return replace(program, choices=choices.made)
