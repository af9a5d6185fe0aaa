"""Search for new features that make boosted trees better, and add those that win as ordinary steps."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Real

import numpy as np

from prepline.algorithms.evidence import Evidence
from prepline.automatic.discovery.columns import Columns
from prepline.automatic.discovery.judge import Judge
from prepline.automatic.discovery.search import Search
from prepline.automatic.draft import Draft, View
from prepline.errors import PreplineError, quote

# With fewer rows, those that are kept back could not tell a good feature from a lucky one.
_FEWEST_ROWS = 500
_MOST_ROWS, _MOST_CLASSES, _MOST_EFFORT = 12_000, 3, 100


def check_effort(effort: float) -> None:
    """Refuse an effort that is not a number in range."""
    if not isinstance(effort, Real) or not 0 <= effort <= _MOST_EFFORT:
        raise PreplineError(f"effort must be a number from 0 to {_MOST_EFFORT}, not {quote(effort)}.")


def discover(
    draft: Draft, view: View, effort: float = 1.0, progress: Callable[[str], object] | None = None
) -> None:
    """Add to a draft for trees the features that win the search, if any do.

    Args:
        view: The cleaned table.
        effort: Scales the work, which is counted and never timed.
        progress: Is told of each stage as it starts.
    """
    if not effort or draft.model != "tree" or view.target is None or view.height < _FEWEST_ROWS:
        return
    seed = draft.recipe.seed
    try:
        folds, inner = view.folds(4, seed), view.folds(5, seed + 1)
    except PreplineError:
        return  # There are too few groups or times to keep any back.
    target = view.target[:, :_MOST_CLASSES]
    if not view.classes:
        target = target / (np.abs(target).max() or 1.0)
    rows = np.random.default_rng(seed).permutation(view.height)[
        : int(max(effort, 1) * _MOST_ROWS / target.shape[1] ** 1.5)
    ]
    folds = [(np.intersect1d(train, rows), np.intersect1d(held, rows)) for train, held in folds]
    # Overflows and empty cells are expected among thousands of candidates, and lose by their scores.
    with np.errstate(all="ignore"):
        columns = Columns(draft, view)
        if len(columns.plain) < 2 or min(len(part) for fold in folds for part in fold) < 20:
            return
        judge = Judge(Evidence(target, view.weights, view.groups), folds, inner, bool(view.classes), seed)
        with _shown(progress, effort > 1) as show:
            found = Search(columns, judge, effort, seed, show).run()
    for features, gain in found:
        for feature in features:
            which = "It" if len(features) == 1 else f"Its set of {len(features)}"
            feature.write(
                draft, f"{which} cut a boosted model's loss by {gain:.1%} on rows that did not choose it."
            )


@contextmanager
def _shown(progress: Callable[[str], object] | None, long: bool) -> Iterator[Callable[[str], object]]:
    """The caller's way to show progress, or else a spinner if the search is long and there is a terminal."""
    if progress or not long:
        yield progress or (lambda _: None)
        return
    from rich.console import Console

    with Console(stderr=True).status("Searching for features") as status:
        yield status.update
