"""Read runs of float columns as blocks, and learn from a block as from its columns one by one."""

from __future__ import annotations

import copy
from collections.abc import Callable, Container, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from prepline.program import Column
from prepline.program.lanes import Lanes
from prepline.program.primitives.blocks import input_block
from prepline.summaries import Summary

# A shorter run of columns is no quicker as a block. A wider block would not stay in cache.
LEAST_LANES, MOST_LANES = 8, 512


def with_blocks(names: Sequence[str], floats: Container[str], sparse: bool) -> list[Column | str]:
    """The names in order, with a block in the place of each run of `floats`. A sparse table is not cut up."""
    parts: list[Column | str] = []
    taken = set(names)
    for are_floats, members in groupby(names, floats.__contains__):
        run = list(members)
        size = len(run) if sparse else MOST_LANES
        for own in (run[start : start + size] for start in range(0, len(run), size)):
            name = f"{own[0]}…{own[-1]}"
            joins = are_floats and (sparse or len(own) >= LEAST_LANES) and name not in taken
            parts += [Column(name, block := input_block(names=own), block.attrs["names"])] if joins else own
    return parts


def learn_blocks(
    summaries: Sequence[Summary], lanes: Lanes | None, learn: Callable[[list[Summary]], object]
) -> None:
    """Fill summaries, of which those of a block get an array for each of their results.

    Args:
        lanes: If given, each lane is summarized by itself, as long columns and weighted rows need.
    """
    parts: dict[Summary, list[Summary]] = {}
    for summary in summaries:
        if not (summary.exprs and summary.exprs[0].lanewise):
            parts[summary] = [summary]
        elif lanes is None:
            parts[summary] = [_AllLanes(summary)]
        else:
            parts[summary] = [copy.copy(summary) for _ in range(summary.exprs[0].width)]
            for part, lane in zip(parts[summary], lanes.of(summary.exprs[0]), strict=True):
                part.exprs, part.key = (lane,), (summary.key, id(lane))
    learn([part for own in parts.values() for part in own])
    for summary, own in parts.items():
        if isinstance(own[0], _AllLanes):
            vars(summary).update(zip(summary.by_lane, own[0].results, strict=True))
        elif own[0] is not summary:
            vars(summary).update(
                {name: np.array([getattr(x, name) for x in own]).T for name in summary.by_lane}
            )


class _AllLanes(Summary):
    def __init__(self, summary: Summary) -> None:
        super().__init__(*summary.exprs, options=summary.key)
        self._summary = summary

    def scan(self, *columns: Any) -> None:
        self.results = self._summary.measure_lanes(columns[0])


def one_lane(seen: Any, lane: int) -> Any:
    """What a step would have seen of one column of a block."""
    if not isinstance(seen, Summary):
        return seen and tuple(one_lane(summary, lane) for summary in seen)
    own = copy.copy(seen)
    vars(own).update({name: getattr(seen, name)[..., lane].tolist() for name in seen.by_lane})
    return own
