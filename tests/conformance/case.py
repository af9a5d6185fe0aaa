"""A recipe, and the values that its columns are drawn from."""

import datetime as dt
import warnings
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

import prepline as pp

_spread = np.random.default_rng(0)
NUMBERS = [*np.round(_spread.normal(10, 5, 60), 3).tolist(), 0.0, -2.5, *[None] * 6]
POSITIVE = [*np.round(_spread.lognormal(2, 1, 60), 3).tolist(), *[None] * 5]
WHOLE = [0, 0, 0, 1, 1, 2, 3, 5, 8, 20, None]
LEVELS = ["oak", "oak", "oak", "elm", "elm", "ash", "o'k", "Ünï", "NA", None]
FLAGS = [True, False, False, None]
DATES = [*(dt.datetime(2023, 1, 1) + dt.timedelta(hours=377.5 * k) for k in range(40)), None]
LISTS = [["a", "b"], ["a"], [], ["c", "a", "a"], ["b", None], None]

# What new rows hold besides the training values, by the type of those.
NOVEL = {
    float: [
        0.0,
        -1.0,
        0.5,
        1e-300,
        1e9,
        -1e9,
        1e300,
        -1.7e308,
        float("inf"),
        "7",
        " NA ",
        "seven",
        2**60 + 1,
    ],
    str: ["unseen", "null", "", " ", "OAK", "😀", "__import__('os')", 20, True],
    bool: [0, 1, "true", "maybe", 2],
    dt.datetime: [dt.date(2024, 2, 29), "1969-12-31T23:59:59", "2031-07-04", "N/A", "yesterday", 5],
    list: [["unseen"], [1, 2.0], "a"],
}
NOVEL[int] = NOVEL[float]


@dataclass
class Case:
    """`columns` maps each name to the values that training draws from, and `novel` to more for new rows."""

    steps: list
    columns: dict = field(default_factory=lambda: {"x": NUMBERS, "w": WHOLE, "c": LEVELS})
    target: str | None = None  # "price", "churn" (two classes) or "grade" (three)
    novel: dict = field(default_factory=dict)
    tolerance: float = 1e-9
    rows: int = 120
    time: str | None = None
    events: dict | None = None

    @property
    def name(self):
        return "+".join(repr(step) for step in self.steps)[:110]

    @property
    def recipe(self):
        return pp.Recipe(self.steps, target=self.target, time=self.time, events=self.events)

    @property
    def event_tables(self):
        return {name: events.table for name, events in (self.events or {}).items()}

    def training(self):
        """Columns of Python values."""
        rng = np.random.default_rng(1)
        table = {
            n: [pool[i] for i in rng.integers(len(pool), size=self.rows)] for n, pool in self.columns.items()
        }
        first = next(iter(self.columns))
        signal = np.array([self.columns[first].index(value) % 5 for value in table[first]]) + rng.normal(
            size=self.rows
        )
        targets = {
            "price": np.round(np.exp(signal / 4) * 100, 2),
            "churn": np.where(signal > np.quantile(signal, 0.7), "yes", "no"),
            "grade": np.array(["a", "b", "c"])[np.searchsorted(np.quantile(signal, [0.5, 0.8]), signal)],
        }
        return table | ({self.target: targets[self.target].tolist()} if self.target else {})

    def candidates(self, name):
        """The values that a new row may hold in a column."""
        pool = self.columns[name]
        usual = NOVEL.get(type(next((value for value in pool if value is not None), "")), [])
        return [*pool, None, *usual, *self.novel.get(name, [])]

    def new_rows(self):
        """Rows in which every candidate value of every column occurs, among ordinary values of the others."""
        rng = np.random.default_rng(2)
        return [
            {other: pool[rng.integers(len(pool))] for other, pool in self.columns.items()} | {name: value}
            for name in self.columns
            for value in self.candidates(name)
        ]

    def fit(self, table=None):
        with warnings.catch_warnings(action="ignore", category=pp.PreplineWarning):
            return self.recipe.fit_adjust(self.training() if table is None else table)

    @cached_property
    def prep(self):
        return self.fit()[0]
