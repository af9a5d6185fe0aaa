"""The features that an event table could give, and the steps that make any set of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

from prepline.algorithms.values import level_text
from prepline.automatic.history.rhythm import Rhythm
from prepline.steps.base import Step
from prepline.steps.cleaning.shaping import Derive, Drop
from prepline.steps.formulas.formula import col
from prepline.steps.history.windows import Lag, Window

# A mean is shrunk as if the key had this many more events at the overall mean.
_PRIOR_EVENTS = 5
_WORDS = {
    "std": "deviation",
    "distinct": "distinct count",
    "decayed_sum": "decayed sum",
    "decayed_mean": "decayed mean",
}


@dataclass(frozen=True)
class Statistic:
    """One feature of a `Window`, or of a `Lag` where `stat` is "lag".

    Attributes:
        over: The window, or how far the lag goes back.
        option: The level of a share, or a half-life.
    """

    events: str
    prefix: str
    column: str | None
    stat: str
    over: Any = "all"
    option: Any = None

    @property
    def name(self) -> str:
        """As its step names it."""
        first, *rest = [part for part in (self.column, self.stat, self.option, self.over) if part is not None]
        return self.prefix + "_".join([first, *(level_text(part).replace(" ", "") for part in rest)])

    @property
    def parts(self) -> tuple[Statistic, ...]:
        """What must be computed for it."""
        return (self,)

    @property
    def meaning(self) -> str:
        """What it is, in words."""
        of = f'"{self.column}" in "{self.events}"' if self.column else f'"{self.events}"'
        if self.stat == "lag":
            return f"{of}, {self.over}{'' if isinstance(self.over, str) else ' events'} back"
        if self.stat.startswith("since"):
            return f"the time {self.stat.replace('_', ' the ')} of {of}"
        return f"the {_WORDS.get(self.stat, self.stat)} of {of}"


@dataclass(frozen=True)
class Combined:
    """A formula of statistics, in which {0}, {1} and so on stand for them. It never divides by zero."""

    name: str
    formula: str
    parts: tuple[Statistic, ...]
    meaning: str


Proposal = Statistic | Combined


def proposals(
    events: str, prefix: str, rhythm: Rhythm, means: dict[str, float], levels: dict[str, list[str]]
) -> Iterator[Proposal]:
    """All that is worth trying.

    Args:
        means: Each number's mean over the past events.
        levels: Each category's commonest levels.
    """
    of = partial(Statistic, events, prefix)
    windows, half_lives = [*rhythm.windows, "all"], rhythm.windows
    count, first, last = of(None, "count"), of(None, "since_first"), of(None, "since_last")
    yield from (first, last, *(of(None, "count", over) for over in windows))
    yield from (of(None, "decayed_sum", option=half_life) for half_life in half_lives)
    yield Combined(
        f"{prefix}rate", "{0} / {1} if {1} > 0 else None", (count, first), f'how often "{events}" occur'
    )
    overdue = f'the time since the last of "{events}", over the usual time between them'
    yield Combined(f"{prefix}overdue", "{0} * {1} / {2} if {2} > 0 else None", (last, count, first), overdue)
    yield from (
        _ratio(of(None, "count", short), of(None, "count", long)) for short, long in pairwise(windows)
    )
    yield from _seasonal(of, rhythm, means)
    for name, mean in means.items():
        yield from (of(name, stat, over) for stat in ("mean", "sum") for over in windows)
        yield from (of(name, stat, over) for stat in ("max", "min", "std") for over in windows[::-2])
        yield from (of(name, "trend", over) for over in rhythm.windows[1::2])
        yield from (
            of(name, stat, option=each) for stat in ("decayed_mean", "decayed_sum") for each in half_lives
        )
        yield from (of(name, "lag", back) for back in (1, 2, 3))
        yield from (_ratio(of(name, "mean", short), of(name, "mean")) for short in rhythm.windows[::2])
        for over in windows[::-2]:
            parts = of(name, "sum", over), of(name, "count", over)
            formula = f"({{0}} + {_PRIOR_EVENTS} * {mean:.4g}) / ({{1}} + {_PRIOR_EVENTS})"
            meaning = f"{of(name, 'mean').meaning}, shrunk toward that of all the past events"
            yield Combined(of(name, "shrunk_mean", over).name, formula, parts, meaning)
    for name, common in levels.items():
        yield from (of(name, "distinct", over) for over in windows[::-2])
        yield from (of(name, "share", over, level) for level in common for over in windows[::-3])


def _seasonal(of: Callable[..., Statistic], rhythm: Rhythm, numbers: Collection[str]) -> Iterator[Proposal]:
    """The present beside the same moment of the last season. A window that lies back is the difference of two."""
    for season in rhythm.seasons:
        ago = f"{level_text(season)} earlier"
        # Where a key's events are evenly spaced, the second is the event before the first.
        backs = season, rhythm.longer(season, 0.75 * rhythm.usual)
        # A lag by so short a time would have the name of a lag by events.
        for name in numbers if {1, 2, 3}.isdisjoint(backs) else ():
            then, before = (of(name, "lag", level_text(back)) for back in backs)
            yield then
            meaning = f'the last "{name}" in "{then.events}", changed as it did {ago}'
            yield Combined(
                f"{then.name}_step", "{0} + {1} - {2}", (of(name, "lag", 1), then, before), meaning
            )
        for over in [x for x in rhythm.windows if 4 * rhythm.length(x) <= rhythm.length(season)][-3:]:
            length, stem = rhythm.length(over), level_text(season)
            ends = rhythm.longer(season, length), season, rhythm.longer(season, -length)
            now = of(None, "count", over)
            parts = (now, *(of(None, "count", end) for end in ends[:2]))
            meaning = f"{now.meaning} over {level_text(over)}, against that {ago}"
            yield Combined(f"{now.name}_to_{stem}_ago", "({0} + 1) / ({1} - {2} + 1)", parts, meaning)
            for name in numbers:
                parts = tuple(of(name, stat, end) for end in ends[1:] for stat in ("sum", "count"))
                formula = "({0} - {2}) / ({1} - {3}) if {1} > {3} else None"
                mean = of(name, "mean", over)
                yield Combined(
                    f"{mean.name}_from_{stem}_ago", formula, parts, f"{mean.meaning} from {ago} on"
                )


def _ratio(short: Statistic, long: Statistic) -> Combined:
    meaning = f"{short.meaning} over {level_text(short.over)}, against that over {level_text(long.over)}"
    return Combined(
        f"{short.name}_to_{level_text(long.over)}", "{0} / {1} if {1} > 0 else None", (short, long), meaning
    )


def steps_for(chosen: Sequence[Proposal], shares: Sequence[float] | None = None) -> list[Step]:
    """The steps that make these features and no others. `shares` is each one's part in the gain, for the reasons."""
    share = {} if shares is None else dict(zip(chosen, shares, strict=True))

    def why(features: Sequence[Proposal]) -> str:
        said = f"{features[0].meaning[0].upper()}{features[0].meaning[1:]}"
        if not share:
            return f"{said}. There is no target to judge it by."
        if not any(feature in share for feature in features):
            return f"{said}, which a later formula needs."
        part = sum(share.get(feature, 0.0) for feature in features)
        return f"{said}. It brought {part:.1%} of what history gained in validation."

    needed = list(dict.fromkeys(part for feature in chosen for part in feature.parts))
    alike: dict[tuple[Any, ...], list[Statistic]] = defaultdict(list)
    for x in needed:
        alike[x.events, x.column, x.stat, x.option, x.over if x.stat == "lag" else None].append(x)
    steps: list[Step] = []
    for own in alike.values():
        x = own[0]
        shared: dict[str, Any] = {"of": x.events, "why": why(own)}
        shared |= {} if x.prefix == f"{x.events}_" else {"prefix": x.prefix}
        if x.stat == "lag":
            steps.append(Lag(x.column, n=x.over, **shared))
            continue
        shared |= {} if x.option is None else {"level" if x.stat == "share" else "half_life": x.option}
        steps.append(Window(x.column, over=[x.over for x in own], stats=x.stat, **shared))  # type: ignore[arg-type]
    for feature in chosen:
        if isinstance(feature, Combined):
            formula = feature.formula.format(*(col(part.name) for part in feature.parts))
            steps.append(Derive({feature.name: formula}, why=why([feature])))
    spare = [x.name for x in needed if x not in set(chosen)]
    return [*steps, *[Drop(spare, why="Only the formulas needed these.")] * bool(spare)]
