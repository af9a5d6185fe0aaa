"""Which rows a trial trains on, and which it holds out."""

from __future__ import annotations

import warnings
from dataclasses import replace
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from prepline.errors import PreplineError, counted, listed, quote
from prepline.fitting.folds import group_codes, make_folds, row_times
from prepline.fitting.roles import Roles
from prepline.tables.frame import Frame
from prepline.tables.measurements import Integers, quantile_bins

_MOST_FITS = 1000
# A holdout that runs through time is tested in this many stretches, since rows near in time err alike.
_STRETCHES = 20


class Design:
    """The splits of a trial. A splitter or a holdout that would leak across its roles is refused.

    Args:
        roles: With their groups settled.
        y: What a splitter is given as the target. If `stratify`, it holds a code for each class.

    Attributes:
        splits: The training rows of `table`, and the held-out rows of `scored`, for each fit.
        scored: The holdout, or else the table.
        title: The design in words.
    """

    def __init__(
        self, table: Frame, roles: Roles, y: np.ndarray, stratify: bool,
        *, holdout: Frame | None, folds: int, repeats: int, cv: Any, seed: int,
    ) -> None:  # fmt: skip
        if holdout is not None and cv is not None:
            raise PreplineError("give holdout= or cv=, and not both.")
        if isinstance(cv, Integral):
            folds, repeats, cv = int(cv), 1, None
        for name, value, least in (("folds", folds, 2), ("repeats", repeats, 1)):
            if not isinstance(value, Integral) or value < least:
                raise PreplineError(f"{name} must be a whole number from {least} up, not {quote(value)}.")
        if folds * repeats > _MOST_FITS:
            raise PreplineError(f"folds times repeats can be at most {_MOST_FITS:,}. Ask for fewer.")
        self.table, self.scored, self._roles = table, table if holdout is None else holdout, roles
        if holdout is not None:
            self.title = "holdout"
            self.splits = self._backward(
                [(np.arange(table.height), np.arange(holdout.height))], "the holdout"
            )
        elif cv is not None:
            self.splits = self._backward(self._given(cv, y), "cv")
            self.title = f"{counted(len(self.splits), 'split')} from cv"
        elif table.height < 2 * folds:
            raise PreplineError(f"{counted(table.height, 'row')} cannot fill {folds} folds.")
        elif roles.time is not None:
            self.splits = make_folds(table, roles, folds)
            self.title = f"forward validation in {folds} periods of {quote(roles.time)}"
        else:
            # Folds made alike in a continuous target would hide some of the variance that the test needs.
            self.splits = [
                split
                for repeat in range(repeats)
                for split in make_folds(
                    table, roles, folds, seed * _MOST_FITS + repeat, y if stratify else None
                )
            ]
            self.title = f"{repeats} x {folds}-fold cross-validation"
        self.title += f", grouped by {listed(roles.groups)}" * bool(roles.groups and roles.time is None)
        self.title += f", weighted by {quote(roles.weights)}" * (roles.weights is not None)

    @property
    def crossed(self) -> bool:
        """Whether there are several splits, whose scores the test compares. One split is tested by row."""
        return len(self.splits) > 1

    @property
    def held_share(self) -> float:
        """The number of held-out rows for each training row."""
        return sum(len(held) for _, held in self.splits) / sum(len(train) for train, _ in self.splits)

    def units(self, held: Frame) -> Integers:
        """A code for each held-out row's unit of evidence: its group, else its stretch of time, else itself."""
        roles = self._roles
        if roles.groups and set(roles.groups) <= set(held.names):
            return group_codes(held, Roles(groups=roles.groups))
        if roles.time is not None:
            stretches = quantile_bins(pl.Series(self._times(held)[0]), _STRETCHES)
            if stretches.min() < stretches.max():
                return stretches
        return np.arange(held.height)

    def _times(self, table: Frame) -> tuple[np.ndarray, float]:
        return row_times(table, replace(self._roles, ids=(), groups=(), weights=None))

    def _given(self, cv: Any, y: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """The splits of a scikit-learn splitter, or of an iterable of pairs."""
        from sklearn.model_selection import check_cv

        table, roles, every = self.table, self._roles, np.arange(self.table.height)
        groups = group_codes(table, roles) if roles.groups else None
        rows = table.native if hasattr(table.native, "shape") else table.to_polars()
        try:
            # A splitter that ignores groups warns of it. Its splits are checked below.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                given = islice(check_cv(cv).split(rows, y, groups), _MOST_FITS + 1)
                splits = [(every[np.asarray(train)], every[np.asarray(held)]) for train, held in given]
        except (ValueError, TypeError, IndexError) as error:
            raise PreplineError(f"cv cannot split the table: {error}") from error
        if not 1 <= len(splits) <= _MOST_FITS or not all(len(rows) for split in splits for rows in split):
            raise PreplineError(
                f"cv must give from 1 to {_MOST_FITS:,} splits, each with rows on both sides."
            )
        units = every if groups is None or roles.time is not None else groups
        if any(np.isin(units[held], units[train]).any() for train, held in splits):
            raise PreplineError(
                "cv holds out a row that it also trains on."
                if units is every
                else f"cv puts a group of {listed(roles.groups)} on both sides of a split. Use GroupKFold, or no cv."
            )
        return splits

    def _backward(
        self, splits: list[tuple[np.ndarray, np.ndarray]], source: str
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """The splits, less the training rows whose targets are not known when the held-out rows begin."""
        if self._roles.time is None:
            return splits
        (times, gap), later, kept = self._times(self.table), self._times(self.scored)[0], []
        for train, held in splits:
            start = later[held].min(initial=np.inf)
            if times[train].max() > start:
                raise PreplineError(
                    f"{source} scores rows that are earlier in {quote(self._roles.time)} than some training rows. "
                    "Hold out only the later rows."
                )
            kept.append((train[times[train] + gap < start], held))
            if not len(kept[-1][0]):
                raise PreplineError(f"no training row's target is known before the rows of {source} begin.")
        return kept
