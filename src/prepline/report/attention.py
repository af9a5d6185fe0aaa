"""What a reader should look at first."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import polars as pl

from prepline.errors import counted, quote
from prepline.program import Program
from prepline.report.attribution import made_from
from prepline.report.correlations import STRONG, Correlations
from prepline.report.movement import Move
from prepline.report.profiles import Profile
from prepline.report.readings import NO_VALUE, Counts
from prepline.report.relations import MOST_CLASSES, Relations
from prepline.report.rendering import percent
from prepline.report.survey import Survey
from prepline.report.wording import notes_of
from prepline.tables.measurements import as_text

_NUMBER_IN_TEXT = r"^[-+(]?[$€£¥]? ?[-+]?(0|[1-9][\d,]*)(\.\d+)? ?[%)]?$"
_FAULTS = {
    "missing": ("Features that still have gaps", "Most models refuse them. Add Impute."),
    "text": ("Features that are not numbers", "apply_matrix refuses them. Encode or drop them."),
    "wild": ("Features with wild values", "A few rows lie far beyond the rest. Clip or transform them."),
    "constant": ("Constant features", "They say nothing on these rows. DropConstant removes them."),
}


class Finding(NamedTuple):
    """One thing to look at, the columns that it concerns, and what to do.

    Attributes:
        details: The evidence for some of the columns, by name.
    """

    level: Literal["high", "check", "note"]
    title: str
    advice: str
    columns: list[str]
    details: Mapping[str, str] = {}


def findings(
    survey: Survey, relations: Relations, correlations: Correlations, moves: Sequence[Move] = ()
) -> list[Finding]:
    """Everything that needs attention, gravest first. What a preprocessor has mended is left out."""
    used = {name for name in survey.inputs if not survey.cards[name].fate}
    found = [
        *_with_details(
            "high",
            f"{counted(len(moves), 'column')} moved since training",
            "Find the cause before you trust predictions on these rows.",
            {move.name: f"{move.change}: {move.detail}" for move in moves},
        ),
        *_with_details(
            "check",
            "Cells that are not of their column's kind",
            "Mend them, or use MarkMissing if they mean missing.",
            {p.name: _counts(p.unreadable) for p in survey.profiles if p.unreadable},
        ),
        *_of_columns(
            "high",
            "May give the target away",
            "Each all but determines it. If it is not known when predicting, drop it.",
            (name for name in relations.giveaways if name in used),
        ),
        *_of_target(survey),
        *(_of_program(survey, survey.program, moves) if survey.program else _of_raw(survey)),
        *_of_columns(
            "note",
            "Near copies of another column",
            f"Correlated beyond {STRONG}. DropCorrelated keeps one of each pair.",
            correlations.doubled,
        ),
    ]
    return sorted(found, key=lambda finding: ("high", "check", "note").index(finding.level))


def class_shares(survey: Survey) -> dict[str, int]:
    """The rows of each class, most first; nothing if the target is not a few classes."""
    if survey.truth is None or not survey.classifies or survey.truth.n_unique() > MOST_CLASSES:
        return {}
    counts = as_text(survey.truth).drop_nulls().rename("class").value_counts()
    return dict(counts.sort("count", "class", descending=[True, False]).rows())


def _of_columns(
    level: Literal["high", "check", "note"], title: str, advice: str, names: Iterable[str]
) -> list[Finding]:
    return [Finding(level, title, advice, columns)] if (columns := list(names)) else []


def _with_details(
    level: Literal["high", "check", "note"], title: str, advice: str, details: Mapping[str, str]
) -> list[Finding]:
    return [Finding(level, title, advice, list(details), details)] if details else []


def _counts(counts: Counts) -> str:
    more = [f"{len(counts) - 4:,} more"] if len(counts) > 4 else []
    return ", ".join([*(f"{quote(text, 40)} in {counted(rows, 'row')}" for text, rows in counts[:4]), *more])


def _of_target(survey: Survey) -> Iterator[Finding]:
    if survey.truth is None or survey.target is None:
        return
    name, shape = [survey.target], (survey.cards[survey.target].before or Profile("", "", 0, 0, 0)).shape
    if gaps := survey.truth.null_count():
        yield Finding(
            "check", f"The target is missing in {counted(gaps, 'row')}", "Training drops them.", name
        )
    if classes := class_shares(survey):
        rarest = list(classes)[-1]
        if classes[rarest] < max(classes.values()) / 5:
            title = (
                f"Class {quote(rarest)} has {percent(classes[rarest] / sum(classes.values()))} of the rows"
            )
            yield Finding("note", title, "Judge models by AUC or log loss, and not by accuracy.", name)
    elif survey.classifies:
        yield Finding("check", "The target is text with many values", "Parse it in target_steps.", name)
    elif shape and abs(shape.skew) > 1 and not (survey.program and survey.program.target_inverse is not None):
        yield Finding(
            "note",
            f"The target is skewed ({shape.skew:.1f})",
            "Log in target_steps suits relative errors, but its predictions then fall short of the mean.",
            name,
        )


def _of_program(survey: Survey, program: Program, moves: Sequence[Move]) -> Iterator[Finding]:
    if count := survey.rejected.height:
        names = list(dict.fromkeys(reason["column"] for reason in survey.reasons))
        title = f"{counted(count, 'row')} rejected ({percent(count / survey.rows)})"
        yield Finding("high", title, "They get no features, and are listed under Rejected rows.", names)
    moved, used = {move.name for move in moves}, [p for p in survey.profiles if survey.cards[p.name].width]
    empty = [p.name for p in used if p.missing == p.rows and p.name not in moved]
    yield from _of_columns(
        "high",
        "Columns with no value",
        "Features are made from them. Check where these rows come from.",
        empty,
    )
    if dropped := program.facts.get("dropped"):
        title = f"{counted(sum(entry['rows'] for entry in dropped), 'row')} dropped from training"
        names = list(dict.fromkeys(entry["column"] for entry in dropped))
        yield Finding("check", title, "The reasons are under Rejected rows.", names)
    # Where an input is at fault, changing the recipe would be the wrong advice for its features.
    blamed = moved.union(empty)
    excused = {name for name, inputs in made_from(program).items() if blamed.intersection(inputs)}
    for fault, (title, advice) in _FAULTS.items():
        names = [name for name in survey.faults.get(fault, ()) if fault == "text" or name not in excused]
        yield from _of_columns("check", title, advice, names)
    yield from _with_details(
        "check",
        "Categories that training did not have",
        "They are encoded as unseen.",
        {name: _counts(counts) for name, counts in survey.unseen.items()},
    )
    yield from _of_columns(
        "note",
        "Text that may mean missing is read as a category",
        'Such as "NA" or "unknown". If it does mean missing, use MarkMissing.',
        (p.name for p in used if p.spellings),
    )
    unused = (name for name, card in survey.cards.items() if card.fate == "dropped")
    yield from _of_columns("note", "Columns that no feature uses", "New rows need not have them.", unused)
    for step in program.steps:
        if notes := notes_of(step):
            more = f" And {counted(len(notes) - 2, 'more note')}, under Steps." if len(notes) > 2 else ""
            yield Finding("note", step.label, " ".join(notes[:2]) + more, [])


def _of_raw(survey: Survey) -> Iterator[Finding]:
    profiles = [profile for profile in survey.profiles if profile.name != survey.target]
    texts = {p.name: survey.columns[p.name].gather(survey.sample) for p in profiles if p.kind == "category"}
    texts = {name: text.drop_nulls().str.strip_chars().str.to_lowercase() for name, text in texts.items()}
    values = {name: text.filter(~text.is_in(NO_VALUE)) for name, text in texts.items()}
    numeric = [
        name for name, text in values.items() if text.str.contains(_NUMBER_IN_TEXT).sum() > 0.9 * len(text)
    ]
    frame = pl.DataFrame({str(at): column for at, column in enumerate(survey.columns.values())})
    if repeats := survey.rows - frame.n_unique():
        advice = "Copies on both sides of a split flatter a model."
        yield Finding("check", f"{counted(repeats, 'row')} the same as an earlier one", advice, [])
    for level, title, advice, names in (
        (
            "high",
            "Infinite values",
            "Their rows would be rejected.",
            [p.name for p in profiles if p.infinite],
        ),
        ("check", "Numbers held as text", "ParseNumber reads them.", numeric),
        (
            "check",
            "Text that may mean missing",
            'Such as "NA", "?" or "unknown". If it does, use MarkMissing.',
            [p.name for p in profiles if p.doubtful],
        ),
        (
            "check",
            "More than half missing",
            "Whether a value is there may say more than the value. Impute with indicator=True.",
            [p.name for p in profiles if p.rows / 2 < p.missing + p.doubtful < p.rows],
        ),
        (
            "check",
            "Wild values",
            "A few rows lie far beyond the rest: errors, codes for missing, or a long tail.",
            [p.name for p in profiles if p.shape and p.shape.wild],
        ),
        (
            "check",
            "Constant or empty",
            "They say nothing. Drop them.",
            [p.name for p in profiles if p.constant],
        ),
        (
            "note",
            "Different in every row",
            "If they name rows, list them in ids.",
            [p.name for p in profiles if p.distinct == p.rows >= 20 and _could_name(survey.columns[p.name])],
        ),
        (
            "note",
            "Strongly skewed",
            "Linear and distance models gain from Log or BestNormal.",
            [p.name for p in profiles if p.shape and p.distinct > 10 and abs(p.shape.skew) > 2],
        ),
    ):
        yield from _of_columns(level, title, advice, names)  # type: ignore[arg-type]


def _could_name(column: pl.Series) -> bool:
    return column.dtype.is_integer() or column.dtype == pl.String
