"""Turn a cleaned table into features for one kind of model."""

from __future__ import annotations

from functools import cached_property

from prepline.automatic import numbers, tails, target, tuning
from prepline.automatic.draft import Draft, View, named
from prepline.automatic.texts import Texts
from prepline.fitting.recipe import Recipe
from prepline.program import BOOLEAN, DATE, NUMBER
from prepline.steps.categories.target_encoding import TargetEncode
from prepline.steps.missing_values.gaps import MissingIndicator
from prepline.steps.missing_values.imputation import Impute
from prepline.steps.numbers.scaling import Standardize
from prepline.steps.selectors import indicators, numeric


class Features:
    """Adds to a draft the steps that end with every number filled in, and scaled if the model gains from that.

    Args:
        view: The cleaned table.
        levels: All the levels of each category that has few.
        native: Whether the model splits on categories itself.
    """

    def __init__(self, draft: Draft, view: View, levels: dict[str, list[str]], native: bool = False) -> None:
        self._draft, self._view, self._texts = draft, view, Texts(draft, view, levels, native)
        numbers.add_codes(draft, view)
        if draft.model != "tree":
            tails.add_shapes(draft, view)
        gappy = [name for name in view.of(NUMBER, BOOLEAN, DATE) if view[name].has_nulls()]
        why = "Whether a value is missing may itself say something."
        draft.add(MissingIndicator, gappy, why, always=draft.model == "neighbors")
        numbers.add_dates(draft, view)
        self._texts.encode()
        why = "Fill gaps with the median, also where training had none."
        draft.add(Impute, numeric() | indicators(), why)
        if draft.model != "tree":
            draft.add(Standardize, numeric(), "Put all numbers on one scale.")

    @cached_property
    def _scaled(self) -> View:
        """The table as those steps leave it."""
        return self._draft.view()

    def finish(self, linked: bool) -> Recipe:
        """Add the choices that need the scaled table, and then the wide features.

        Args:
            linked: Whether the model has a link of its own, so that its target must stay as it is.
        """
        draft, view = self._draft, self._view
        if draft.model != "tree":
            scaled = self._scaled.without(self._named_for_rare_classes())
            tuning.add_bounds(draft, scaled)
            stable = {*view.of(BOOLEAN), *draft.made}
            if draft.model == "linear":
                tuning.add_curves(draft, scaled, stable)
                if not linked:
                    target.add_limits(draft, scaled)
            elif draft.model == "neighbors":
                tuning.add_weights(draft, scaled, stable | {f"{name}_missing" for name in view.kinds})
        self._texts.expand()
        return draft.recipe

    def _named_for_rare_classes(self) -> list[str]:
        """The numbers that no step may name, since a fit on rows that lack a class would not make them."""
        recipe, view = self._draft.recipe, self._view
        if view.classes < 3 or view[str(recipe.target)].unique_counts().to_numpy().min() >= 20:
            return []
        averaged = [name for step in recipe.steps if isinstance(step, TargetEncode) for name in named(step)]
        stems = tuple(f"{name}_" for name in averaged)
        return [name for name in self._scaled.of(NUMBER) if name.startswith(stems) and name not in view.kinds]
