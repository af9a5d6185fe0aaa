"""The cells of a contest: for each interface and size, the same job for prepline and for every peer."""

from __future__ import annotations

import contextlib
import io
import itertools
import os
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import polars as pl
import typer

from benchmarks.contests import forms
from benchmarks.contests.contest import TARGET, Contest
from benchmarks.contests.peers import Peer
from benchmarks.harness import Job, in_turn
from prepline.cli.main import app
from prepline.sklearn import RecipeTransformer

Jobs = tuple[Job, Callable[[Peer], Job]]
# Building the parser belongs to start-up, which `shapes` times.
_COMMAND = typer.main.get_command(app)


class Inputs:
    """A table in every form. Each is made once, outside the timings."""

    def __init__(self, table: pl.DataFrame) -> None:
        self.table = table.rechunk()
        self.x = self.table.drop(TARGET, strict=False)
        self._forms: dict[forms.Form, Any] = {}

    def x_as(self, form: forms.Form) -> Any:
        if form not in self._forms:
            self._forms[form] = form.of_polars(self.x)
        return self._forms[form]

    def y_as(self, form: forms.Form) -> Any:
        if TARGET not in self.table.columns:
            return None
        y = self.table[TARGET]
        return y if form is forms.POLARS else y.to_pandas() if form is forms.PANDAS else y.to_numpy()


def _fit_adjust(peer: Peer, x: Any, y: Any) -> Any:
    made = peer.make()
    return made.fit_resample(x, y)[0] if hasattr(made, "fit_resample") else made.fit_transform(x, y)


class Cells:
    """Each interface is a method, which gives our job and the way to a peer's.

    What is applied, at any size, was fitted once on `training`.
    """

    def __init__(self, contest: Contest, training: Inputs, folder: Path) -> None:
        self.contest, self.training, self.folder = contest, training, folder
        self.peers = [] if isinstance(contest.peers, str) else list(contest.peers)
        self.recipe = contest.recipe(training.table)
        self.prep = self.recipe.fit(training.table)
        self.on_reject = "drop" if contest.drops else "raise"

    @cached_property
    def transforms(self) -> dict[str, Callable[[Any], Any]]:
        x, y = self.training.x_as, self.training.y_as
        return {peer.name: peer.make().fit(x(peer.takes), y(peer.takes)).transform for peer in self.peers}

    def offers(self, interface: str) -> bool:
        """Whether the contest has this interface: a matrix cannot hold text or dates."""
        if self.contest.training_only:
            return interface == "fit"
        numeric = all(column.expr.kind in ("number", "boolean") for column in self.prep.program.features)
        needs = {"matrix": numeric, "row": numeric, "adapter": numeric and not self.contest.drops}
        return needs.get(interface, True)

    def check(self) -> None:
        """Raise if a peer's output is not ours."""
        ours, theirs = (self.fit if self.contest.training_only else self.polars)(self.training)
        own = ours()
        for peer in self.peers:
            agree, other = peer.agree or self.contest.agree, forms.as_polars(theirs(peer)())
            try:
                if callable(agree):
                    agree(own, other)
            except AssertionError as error:
                raise AssertionError(f"{peer.name} disagrees: {error}") from error

    def fit(self, inputs: Inputs) -> Jobs:
        def ours() -> Any:
            if self.contest.training_only:
                return self.recipe.fit_adjust(inputs.table)[1]
            prep = self.recipe.fit(inputs.table)
            return prep if self.contest.learns else prep.apply(inputs.x, on_reject=self.on_reject)

        def theirs(peer: Peer) -> Job:
            x, y = inputs.x_as(peer.takes), inputs.y_as(peer.takes)
            if self.contest.learns and not self.contest.training_only:
                return lambda: peer.make().fit(x, y)
            return lambda: forms.dense(_fit_adjust(peer, x, y))

        return ours, theirs

    def _applied(self, inputs: Inputs, convert: Callable[[Any], Any], peer: Peer) -> Job:
        transform, x = self.transforms[peer.name], inputs.x_as(peer.takes)
        return lambda: convert(transform(x))

    def polars(self, inputs: Inputs) -> Jobs:
        ours = partial(self.prep.apply, inputs.x, on_reject=self.on_reject)
        return ours, partial(self._applied, inputs, forms.dense)

    def few(self, count: int) -> Jobs:
        """`polars`, on other rows at each call."""
        parts = [
            self.polars(Inputs(part)) for part in self.training.table.head(100 * count).iter_slices(count)
        ]
        return in_turn(ours for ours, _ in parts), lambda peer: in_turn(theirs(peer) for _, theirs in parts)

    def matrix(self, inputs: Inputs) -> Jobs:
        ours = partial(self.prep.apply_matrix, inputs.x, sparse=self.contest.sparse, on_reject=self.on_reject)
        return ours, partial(self._applied, inputs, forms.as_matrix)

    def pandas(self, inputs: Inputs) -> Jobs:
        frame = inputs.x_as(forms.PANDAS)

        def theirs(peer: Peer) -> Job:
            transform = self.transforms[peer.name]
            return lambda: forms.as_pandas(transform(peer.takes.of_pandas(frame)))

        return partial(self.prep.apply, frame, on_reject=self.on_reject), theirs

    def row(self, inputs: Inputs) -> Jobs:
        """Each goes through different rows. They are complete, since a lone gap has no type in pandas."""
        records, schema = inputs.x.drop_nulls().head(100).to_dicts(), inputs.x.schema
        own = itertools.cycle(records)

        def theirs(peer: Peer) -> Job:
            transform, rows = self.transforms[peer.name], itertools.cycle(records)
            return lambda: forms.as_matrix(forms.dense(transform(peer.takes.of_row(next(rows), schema))))

        return lambda: self.prep.apply_row(next(own)), theirs

    def adapter(self, inputs: Inputs) -> Jobs:
        frame, target = inputs.x_as(forms.PANDAS), inputs.y_as(forms.PANDAS)

        def theirs(peer: Peer) -> Job:
            y = inputs.y_as(peer.takes)
            return lambda: forms.as_matrix(peer.make().fit_transform(peer.takes.of_pandas(frame), y))

        return lambda: RecipeTransformer(self.recipe, self.contest.sparse).fit_transform(
            frame, target
        ), theirs

    def cli(self, inputs: Inputs) -> Jobs:
        prep, source, out = (str(self.folder / name) for name in ("a.prep", "in.parquet", "out.parquet"))
        self.prep.save(prep)
        inputs.x.write_parquet(source, compression="snappy")
        command = ["apply", prep, source, "-o", out]
        for name, events in self.contest.events().items():
            events.table.write_parquet(path := self.folder / f"{name}.parquet")
            command += ["--events", f"{name}={path}"]

        def ours() -> None:
            with contextlib.redirect_stderr(io.StringIO()) as said:
                status = _COMMAND(command, standalone_mode=False)
            assert self.contest.drops or not status, said.getvalue()

        def theirs(peer: Peer) -> Job:
            transform, convert = self.transforms[peer.name], peer.takes.of_polars

            def run() -> None:
                forms.as_polars(transform(convert(pl.read_parquet(source)))).write_parquet(out)
                with open(out, "rb+") as written:  # As the command does, before it gives the file its name.
                    os.fsync(written.fileno())

            return run

        return ours, theirs
