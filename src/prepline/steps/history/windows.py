"""Statistics, lags and latest values of the events before a row."""

from __future__ import annotations

import dataclasses
import datetime as dt
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator

from prepline.algorithms.history.reads import Read
from prepline.algorithms.notation.durations import FORMS, as_duration
from prepline.algorithms.values import DAY, PLAIN_NUMBER, level_text
from prepline.errors import PreplineError, listed, near_miss, quote
from prepline.program import BOOLEAN, CATEGORY, DATE, NUMBER, Column, Expr, ops
from prepline.program.graph import zone_of
from prepline.program.primitives.history import event_text
from prepline.program.primitives.parsing import to_date
from prepline.steps.base import FormulaLike, Level, Step
from prepline.steps.formulas.formula import Formula, as_formula
from prepline.steps.history.log import EventLog
from prepline.steps.table import Table


def _values(given: Any) -> Any:
    if isinstance(given, Mapping) and given:
        return {str(name): str(as_formula(formula)) for name, formula in given.items()}
    items = given if isinstance(given, list) else [given]
    if given is not None and not (items and all(isinstance(item, str | Formula) for item in items)):
        raise ValueError("give a name or a formula, a list of them, or a mapping of names to formulas")
    return given if given is None else list(map(str, items)) if items is given else str(given)


def _one_or_more(convert: Callable[[Any], Any]) -> PlainValidator:
    return PlainValidator(
        lambda given: list(map(convert, given)) if isinstance(given, list) and given else convert(given)
    )


def _length(given: Any) -> Any:
    if given is not None and not ((length := as_duration(given)) and float(str(length).rstrip("smhdw"))):
        raise ValueError(f"give {FORMS.replace('from 0', 'above 0')}")
    return None if given is None else length


def _span(given: Any) -> Any:
    return given if given == "all" else _length(given or "")


def _back(given: Any) -> Any:
    if isinstance(given, str) and PLAIN_NUMBER.fullmatch(given) and _length(float(given)):
        return given
    if isinstance(given, str | dt.timedelta):
        return _length(given)
    if type(given) is not int or not 0 < given < 2**31:
        raise ValueError('give a number of events from 1, or a time as text, such as "364d"')
    return given


Duration = str | float | dt.timedelta
Statistic = Literal[
    "count", "sum", "mean", "min", "max", "std", "distinct", "share", "trend", "since_first", "since_last",
    "decayed_sum", "decayed_mean",
]  # fmt: skip
_OF_ANY_KIND = ("count", "distinct", "share", "since_first", "since_last")
# A feature's name, what it reads, and how its value comes from those.
Feature = tuple[str, Sequence[Read], Callable[..., Expr]]


def _several(given: Any) -> list[Any]:
    return list(dict.fromkeys(given)) if isinstance(given, tuple) else [given]


def _name(*parts: Any) -> str:
    return "_".join(
        level_text(part).replace(" ", "") if at else level_text(part)
        for at, part in enumerate(parts)
        if part not in (None, "")
    )


class _FromEvents(Step):
    columns: Annotated[
        str | Formula | Sequence[str | Formula] | Mapping[str, str | Formula] | None, PlainValidator(_values)
    ] = dataclasses.field(default=None, kw_only=False)
    of: str | None = None
    where: FormulaLike | None = None
    prefix: str | None = None

    def features(self, log: EventLog, time: Expr) -> Iterator[Feature]:
        raise NotImplementedError

    @property
    def _where(self) -> str | None:
        return None if self.where is None else str(self.where)

    def formulas(self, log: EventLog) -> dict[str, str]:
        """The formula for each of its columns, by name."""
        if isinstance(self.columns, Mapping):
            return {name: log.formula(str(formula)) for name, formula in self.columns.items()}
        return {text: log.formula(text) for text in _several(self.columns) if text is not None}

    def fit(self, table: Table) -> None:
        if table.training.on_target:
            raise PreplineError("it cannot be a target step. Move it to the recipe's other steps.")
        logs = table.training.events
        name = next(iter(logs)) if self.of is None and len(logs) == 1 else self.of
        if name is None or name not in logs:
            known = near_miss(name or "", logs) or f" Choose among {listed(logs)} with of=."
            mend = known if logs else " Give them with fit(table, events={name: pp.Events(…)})."
            raise PreplineError(
                f"{'it needs events' if name is None else f'there are no events {quote(name)}'}.{mend}"
            )
        log: EventLog = logs[name]()
        features = list(self.features(log, time := log.time(table)))
        reads = list(dict.fromkeys(read for _, own, _ in features for read in own))
        block = log.read(table, time, reads)
        lanes = {read: ops.pick(block, index=at) for at, read in enumerate(reads)}
        prefix = f"{name}_" if self.prefix is None else self.prefix
        table.replace(
            {}, [Column(prefix + own, make(*map(lanes.get, needs))) for own, needs, make in features]
        )


class Window(_FromEvents):
    """Add statistics of the events of a row's key in the time before it, named as in `orders_amount_sum_30d`.

    A row at time t sees the events with t - over <= time + delay < t. Missing values are passed over. With no event,
    counts and sums are 0 and the rest are missing. Where times are dates, times and trends are in days.

    Args:
        columns: Names or formulas of the event table, or a mapping of new names to formulas. Without any, the events
            themselves are counted.
        of: The event table's name. It may be left out if there is only one.
        over: The length of each window, such as "30d", or "all".
        stats: Any of "count", "sum", "mean", "min", "max", "std" (of a sample), "distinct", "share", "trend" (the
            least-squares slope), "since_first", "since_last", "decayed_sum" and "decayed_mean". By default the count,
            with the sum and mean of a number or the distinct count of a category.
        where: A formula. Only the events for which it is true are used.
        level: For "share", the value or values whose share is wanted.
        half_life: For the decayed statistics, the age or ages at which an event weighs half.
        prefix: What to put before the names. By default, the table's name and an underscore.

    Examples:
        >>> orders = pp.Events({"who": ["a", "a"], "day": [1, 8], "amount": [5, 7]}, by="who", time="day")
        >>> recipe = pp.Recipe([pp.Window("amount", over=[7, "all"], stats="sum")], ids="who", time="day")
        >>> recipe.fit_adjust({"who": ["a"], "day": [9]}, events={"orders": orders})[1].row(0, named=True)
        {'who': 'a', 'day': 9.0, 'orders_amount_sum_7': 7.0, 'orders_amount_sum_all': 12.0}
    """

    over: Annotated[Duration | Sequence[Duration], _one_or_more(_span)] = "all"
    stats: Statistic | Annotated[Sequence[Statistic], Field(min_length=1)] | None = None
    level: Level | Annotated[Sequence[Level], Field(min_length=1)] | None = None
    half_life: Annotated[Duration | Sequence[Duration] | None, _one_or_more(_length)] = None

    def check(self) -> None:
        stats = set(_several(self.stats)) - {None}
        if ("share" in stats) != (self.level is not None):
            raise PreplineError('level and the statistic "share" go together. Give both, or neither.')
        if any("decayed" in stat for stat in stats) == (self.half_life is None):
            raise PreplineError("half_life and the decayed statistics go together. Give both, or neither.")
        if self.columns is None and (others := stats - {"count", "since_first", "since_last", "decayed_sum"}):
            raise PreplineError(f"it needs a column for {listed(sorted(others))}.")

    def features(self, log: EventLog, time: Expr) -> Iterator[Feature]:
        for column, formula in (self.formulas(log) or {"": ""}).items():
            stats = _several(self.stats or (self._usual(log, formula) if formula else "count"))
            for over, stat in product(_several(self.over), stats):
                options = self.level if stat == "share" else self.half_life if "decayed" in stat else None
                for option in _several(options):
                    span = None if over == "all" else log.length(over, "over")
                    yield (
                        _name(column, stat, option, over),
                        *self._statistic(log, time, formula, stat, option, span),
                    )

    def _usual(self, log: EventLog, formula: str) -> tuple[str, ...]:
        is_number = log.value(formula, self._where)[1].kind in (NUMBER, BOOLEAN)
        return ("count", "sum", "mean") if is_number else ("count", "distinct")

    def _statistic(
        self, log: EventLog, time: Expr, formula: str, stat: str, option: Any, span: float | None
    ) -> tuple[list[Read], Callable[..., Expr]]:
        if stat == "share":
            formula = str(Formula(formula) == option)
        column = None
        if formula or stat == "decayed_sum":
            column = log.value(formula or "1", self._where, None if stat in _OF_ANY_KIND else NUMBER)[0]
        among, unit = log.among(self._where, column if formula else None), DAY if log.dates else 1.0

        def read(statistic: Any, **more: Any) -> Read:
            return Read(statistic, among=among, span=span, **more)

        match stat:
            case "count":
                return [read(stat)], lambda count: count
            case "mean" | "share":
                return [read("sum", column=column), read("count")], lambda s, n: s / ops.where(n > 0, n, None)
            case "since_first" | "since_last":
                return [read(stat.removeprefix("since_"))], lambda known: (time - known + log.delay) / unit
            case "decayed_sum" | "decayed_mean":
                half_life = log.length(option, "half_life")
                # The runtime takes an event's age from when it became known.
                aged = 0.5 ** (log.delay / half_life) if stat == "decayed_sum" else 1.0
                return [read(stat, column=column, half_life=half_life)], lambda x: x * aged
        return [read(stat, column=column)], lambda x: x * (unit if stat == "trend" else 1.0)


class _Lagged(_FromEvents):
    within: Annotated[Duration | None, PlainValidator(_length)] = None

    def check(self) -> None:
        if self.columns is None:
            raise PreplineError("name the columns of the event table.")

    def lags(self, log: EventLog, backs: Mapping[str, int | str]) -> Iterator[Feature]:
        values = {name: log.value(formula, self._where) for name, formula in self.formulas(log).items()}
        ties, among = tuple(column for column, _ in values.values()), log.among(self._where)
        for (name, (column, x)), (suffix, back) in product(values.items(), backs.items()):
            span, gap = None if self.within is None else log.length(self.within, "within"), 0.0
            if isinstance(back, str):
                ago = log.length(float(back) if PLAIN_NUMBER.fullmatch(back) else back, "n") - log.delay
                span, gap, back = span and span + ago, max(ago, 0.0), 1
            read = Read("lag", column, among, span, gap, back, ties=ties)
            yield name + suffix, [read], _restored(log, column, x)


def _restored(log: EventLog, column: str, x: Expr) -> Callable[[Expr], Expr]:
    """What gives a value that was read as a number its own kind again."""
    if x.kind == CATEGORY:
        return lambda code: event_text(code, events=log.table, column=column)
    if x.kind == DATE:
        return lambda value: to_date(value, zone=zone_of(x) or "")
    return lambda value: value == 1 if x.kind == BOOLEAN else value


class Lag(_Lagged):
    """Add the values of an earlier event of a row's key, named as in `orders_amount_lag_2`.

    Events of one time are ordered by their values in `columns`, so the table's own order has no say. Without such
    an event, the value is missing.

    Args:
        columns: Names or formulas of the event table, or a mapping of new names to formulas.
        of: The event table's name. It may be left out if there is only one.
        n: How many known events to go back, where 1 is the latest. Text goes back by time: "364d" takes the latest
            known event whose time is at most 364 days before the row's, and "52" does so where times are numbers.
        within: How much further back than that time, or else than the row's, the event may lie.
        where: A formula. Only the events for which it is true are used.
        prefix: What to put before the names. By default, the table's name and an underscore.

    Examples:
        >>> sales = {"week": [1, 2, 3], "sold": [5, 7, 6]}
        >>> recipe = pp.Recipe([pp.Lag("sold", n=[1, 2])], target="sold", time="week")
        >>> prep = recipe.fit(sales, events={"past": pp.Events(sales, time="week", delay=0)})
        >>> prep.apply_row({"week": 4})
        array([4., 6., 7.])
    """

    n: Annotated[int | str | dt.timedelta | Sequence[int | str | dt.timedelta], _one_or_more(_back)] = 1

    def features(self, log: EventLog, time: Expr) -> Iterator[Feature]:
        return self.lags(log, {f"_{_name('lag', back)}": back for back in _several(self.n)})


class Latest(_Lagged):
    """Add the values of the last known event of a row's key, named as in `weather_wind`: an as-of join.

    All the values come from one event, even those that it lacks. Of several at one time, it is that with the greatest
    values in `columns`.

    Args:
        columns: Names or formulas of the event table, or a mapping of new names to formulas.
        of: The event table's name. It may be left out if there is only one.
        within: Leave the values missing unless the event became known at most this long before the row's time.
        where: A formula. Only the events for which it is true are used.
        prefix: What to put before the names. By default, the table's name and an underscore.

    Examples:
        >>> weather = pp.Events({"hour": [1, 2, 3], "wind": [10, 20, 30]}, time="hour")
        >>> prep = pp.Recipe([pp.Latest("wind")], time="hour").fit({"hour": [3]}, events={"weather": weather})
        >>> prep.apply_row({"hour": 3})
        array([ 3., 20.])
    """

    def features(self, log: EventLog, time: Expr) -> Iterator[Feature]:
        return self.lags(log, {"": 1})
