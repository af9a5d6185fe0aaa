"""Seeded event logs, and their history features worked out one row and one event at a time."""

import datetime as dt
import math
import statistics
from fractions import Fraction
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

import prepline as pp

HOUR, DAY = dt.timedelta(hours=1), dt.timedelta(days=1)
# For each kind of log: the zones of its events and rows, whether events have only dates, and the delay in hours.
LOGS = {
    "wall clock": (None, None, False, 0),
    "delayed": (None, None, False, 5),
    "zones": ("America/New_York", "Asia/Kolkata", False, 1),
    "dates": (None, None, True, 0),
    "dates and zoned rows": (None, "America/New_York", True, 24),
}
STATS = ["count", "sum", "mean", "min", "max", "std", "distinct", "trend", "since_first", "since_last"]
OVER = {"1d": DAY, "9d": 9 * DAY, "all": None}
STEPS = [
    pp.Window("amount", over=list(OVER), stats=STATS),
    pp.Window("amount", over=["9d", "all"], stats=["decayed_sum", "decayed_mean"], half_life="2d"),
    pp.Window("kind", over="9d", stats=["distinct", "share"], level="web"),
    pp.Window(over="9d", where="kind == 'web' and amount > 0", prefix="web_"),
    pp.Window({"twice": "amount * 2"}, over="9d", stats="sum"),
    pp.Lag("amount", n=[1, 3, "2d"]),
    pp.Latest(["kind", "amount"], within="2d"),
    pp.Derive({"orders_kind": "orders_kind == 'web'"}),
    pp.Drop(["who", "shop", "at"]),
]


def generated(kind, seed=0, events=400, rows=60):
    """Unsorted events and rows on a grid of hours, so that ties are common, around a change of the clocks."""
    event_zone, row_zone, daily, delay = LOGS[kind]
    rng = np.random.default_rng(seed)

    def table(count, keys, zone):
        hours = rng.integers(0, 120, count) * 6
        hours[(hours > 300) & (hours < 400)] -= 102  # A gap.
        at = pl.Series(np.datetime64("2024-03-01", "us") + hours.astype("m8[h]"))
        at = at.dt.replace_time_zone("UTC").dt.convert_time_zone(zone) if zone else at
        who = np.minimum(rng.geometric(0.45, count), keys)
        return pl.DataFrame({"who": who, "shop": rng.choice(["a", "b"], count), "at": at})

    log = table(events, 5, event_zone).with_columns(
        amount=pl.Series(
            np.where(rng.random(events) < 0.15, np.nan, rng.integers(-9, 30, events) / 10)
        ).fill_nan(None),
        kind=pl.Series(rng.choice(["web", "store", "phone", ""], events)).replace("", None),
    )
    log = log.with_columns(pl.col("at").dt.date()) if daily else log
    return log, table(rows, 6, row_zone), pp.Events(log, by=["who", "shop"], time="at", delay=delay * HOUR)


def _instant(moment):
    if not isinstance(moment, dt.datetime):
        return dt.datetime.combine(moment, dt.time())
    return moment.astimezone(ZoneInfo("UTC")).replace(tzinfo=None) if moment.tzinfo else moment


def _trend(pairs):
    xs, ys = ([Fraction(pair[at]) for pair in pairs] for at in (0, 1))
    spread = sum((x - statistics.mean(xs)) ** 2 for x in xs)
    middle = statistics.mean(xs) if xs else 0
    return float(sum((x - middle) * y for x, y in zip(xs, ys, strict=True)) / spread) if spread else None


def _of_row(row, log, daily, delay):
    now = _instant(row["at"].date() if daily else row["at"])
    own = [{**e, "at": _instant(e["at"])} for e in log if (e["who"], e["shop"]) == (row["who"], row["shop"])]

    def seen(span):
        return [e for e in own if e["at"] + delay < now and (span is None or now - span <= e["at"] + delay)]

    def last(events, n, *columns):
        ordered = sorted(events, key=lambda e: [e["at"], *([] if e[c] is None else [e[c]] for c in columns)])
        return ordered[-n] if len(ordered) >= n else {}

    found = {}
    for label, span in OVER.items():
        pairs = [((e["at"] - now) / DAY, e["amount"]) for e in seen(span) if e["amount"] is not None]
        ages, xs, weights = [-t for t, _ in pairs], [x for _, x in pairs], [2 ** (t / 2) for t, _ in pairs]
        decayed = math.fsum(w * x for w, x in zip(weights, xs, strict=True))
        values = {
            "count": len(xs),
            "sum": math.fsum(xs),
            "mean": statistics.fmean(xs) if xs else None,
            "min": min(xs, default=None),
            "max": max(xs, default=None),
            "std": statistics.stdev(xs) if len(xs) > 1 else None,
            "distinct": len(set(xs)),
            "trend": _trend(pairs),
            "since_first": max(ages, default=None),
            "since_last": min(ages, default=None),
            "decayed_sum_2d": decayed,
            "decayed_mean_2d": decayed / math.fsum(weights) if xs else None,
        }
        found |= {f"orders_amount_{stat}_{label}": value for stat, value in values.items()}
    recent, latest = seen(9 * DAY), last(seen(2 * DAY), 1, "kind", "amount")
    kinds = [e["kind"] for e in recent if e["kind"]]
    return found | {
        "orders_kind_distinct_9d": len(set(kinds)),
        "orders_kind_share_web_9d": kinds.count("web") / len(kinds) if kinds else None,
        "web_count_9d": sum(e["kind"] == "web" and (e["amount"] or 0) > 0 for e in recent),
        "orders_twice_sum_9d": 2 * found["orders_amount_sum_9d"],
        "orders_amount_lag_1": last(seen(None), 1, "amount").get("amount"),
        "orders_amount_lag_3": last(seen(None), 3, "amount").get("amount"),
        "orders_amount_lag_2d": last([e for e in seen(None) if e["at"] <= now - 2 * DAY], 1, "amount").get(
            "amount"
        ),
        "orders_kind": latest.get("kind") and latest["kind"] == "web",
        "orders_amount": latest.get("amount"),
    }


def expected(kind, log, rows, names):
    """The features of `STEPS` with these names, as a matrix."""
    _, _, daily, delay = LOGS[kind]
    events = log.to_dicts()
    found = [_of_row(row, events, daily, delay * HOUR) for row in rows.to_dicts()]
    return np.array([[row[name] for name in names] for row in found], float)


def fitted(events, rows):
    return pp.Recipe(STEPS, time="at").fit(rows, events={"orders": events})


def assert_close(found, wanted):
    np.testing.assert_allclose(np.array(found, float), wanted, rtol=1e-10, atol=1e-10)
