"""The sweep covers every step, and reports what it timed. Nothing is timed here."""

import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from benchmarks import grid
from benchmarks.contests import CONTESTS
from benchmarks.contests.agreement import correlated, same, same_groups
from benchmarks.grid import Timing
from prepline.steps.registry import built_in


def test_every_step_has_a_contest():
    assert {type(contest.step).__name__ for contest in CONTESTS} == set(built_in())


def test_names_tell_contests_and_peers_apart():
    assert len({contest.name for contest in CONTESTS}) == len(CONTESTS)
    for contest in CONTESTS:
        assert contest.peers, f"{contest.name} must name its peers, or say why it has none"
        if not isinstance(contest.peers, str):
            assert len({peer.name for peer in contest.peers}) == len(contest.peers), contest.name


def test_contests_are_declared_without_the_bench_group():
    absent = dict.fromkeys(["feature_engine", "gators", "polars_ds", "skrub"])
    code = f"import sys; sys.modules.update({absent}); import benchmarks.sweep"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parent.parent)


@pytest.mark.parametrize("agree", [same(), correlated(), same_groups])
def test_checks_ignore_names_and_order_but_not_values(agree):
    ours = pl.DataFrame({"a": [1.0, 2.0, 2.0, None], "b": [5.0, 5.0, 7.0, 9.0]})
    agree(ours, ours.select(q="b", p="a"))
    for wrong in (
        ours.with_columns(b=pl.col("b").reverse()),
        ours.with_columns(b="a"),
        ours.drop("b"),
        ours.head(3),
    ):
        with pytest.raises(AssertionError):
            agree(ours, wrong)


def test_the_report_puts_the_worst_first():
    timings = [
        Timing("Alone", "fit 1M", 10**6, 0.5, {}, "No peer."),
        Timing("Ahead", "fit 1M", 10**6, 1.0, {"slow": 9.0, "quick": 2.0}),
        Timing("Behind", "fit 10k", 10**4, 1.0, {"slow": 1.99}),
        Timing("Behind", "fit 1M", 10**6, 4.0, {"slow": 3.0, "quick": 1.0}),
    ]
    assert grid.grid(timings, ["fit 10k", "fit 1M", "row 1"]).splitlines()[2:] == [
        "| Behind | 1.9x | 0.25x | quick |  |",
        "| Ahead |  | 2.0x | quick |  |",
        "| Alone |  | 500 ms |  | No peer. |",
    ]
    assert grid.counts(timings, ["fit 1M", "row 1"]).splitlines()[2:] == [
        "| fit 1M | 2.5 s | 1.1x | 1 | 0 | 1 |",
        "| All | 1 s | 2x | 1 | 1 | 1 |",
        "| Over 2 ms | 1 s | 2x | 1 | 1 | 1 |",
    ]
    assert grid.worst(timings, 1).splitlines()[2:] == [
        "| Behind | fit 1M | 1,000,000 | 4 s | quick 1 s | 0.25x |"
    ]
