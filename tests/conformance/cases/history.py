import numpy as np
import polars as pl

import prepline as pp
from tests.conformance.case import LEVELS, NUMBERS, Case

_rng = np.random.default_rng(6)
_LOG = pl.DataFrame(
    {
        "c": _rng.choice(sorted(set(LEVELS) - {None}), 150),
        "when": _rng.integers(-5, 25, 150),
        "size": [NUMBERS[at] for at in _rng.integers(len(NUMBERS), size=150)],
        "wood": [LEVELS[at] for at in _rng.integers(len(LEVELS), size=150)],
    }
)
_STATS = ["count", "sum", "mean", "min", "max", "std", "distinct", "trend", "since_first", "since_last"]


def _case(step, **given):
    events = pp.Events(_LOG, **{"by": "c", "time": "when", "delay": 1, "stale": 50, **given})
    return Case([step, pp.Drop("c")], time="w", events={"log": events})


CASES = [
    _case(pp.Window("size", over=[3, "all"], stats=_STATS)),
    _case(
        pp.Window("size", stats=["decayed_sum", "decayed_mean"], half_life=2, where="wood != 'oak'"), by=()
    ),
    _case(pp.Window("wood", over=6, stats=["distinct", "share"], level="o'k")),
    _case(pp.Lag("size", n=[1, 2, "4"], within=5)),
    _case(pp.Latest(["wood", "size"])),
]
