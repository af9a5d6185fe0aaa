"""A recipe: steps, and the roles of the columns."""

from __future__ import annotations

import dataclasses
import os
from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

from prepline.errors import PreplineError, near_miss, quote
from prepline.fitting import recipe_file
from prepline.fitting.adjusted import Adjusted
from prepline.fitting.fit import Fit
from prepline.fitting.roles import column_name
from prepline.fitting.sources.opening import open_frame, with_target
from prepline.fitting.specification import Specification
from prepline.preprocessor import Preprocessor, opened
from prepline.steps.base import Step
from prepline.steps.history.events import completed

MAX_STEPS = 10_000


@dataclass(frozen=True, repr=False)
class Recipe(Specification):
    """What to do to a table. It is an immutable value, and fitting it gives a `Preprocessor`.

    Args:
        steps: Run in order.
        target: The column to predict. No step's selector matches it.
        ids: Columns that name a row. They pass through, and key the row's folds and samples.
        groups: Rows that agree in these columns stay in one fold, and count as one piece of evidence. They are
            features only if a step names them. Left out, the repeating id with most distinct values is the group.
        time: The column that says when each prediction is made. Cross-fitting then looks only backward.
        gap: How long after its time a row's target is known, such as "30d"; a number if the times are numbers.
        weights: The column of weights. In estimates a weight equals repeating the row.
        seed: For every fold, sample and model in the fit.
        target_steps: Run first, on the target alone: those that define it, then those that transform it.
        optional: Inputs that may be absent at apply, and are then missing.
        task: "classification" or "regression". Left out, numbers are classes only if there are just two.
        events: The `pp.Events` that history steps read, by name. A recipe file holds their keys and times.

    Examples:
        >>> recipe = pp.Recipe([pp.Impute(), pp.OneHot()], target="y")
        >>> recipe.fit({"age": [20, None], "town": ["Ely", "Rye"], "y": [0, 1]}).features
        ['age', 'town_Ely', 'town_Rye']
    """

    def __post_init__(self) -> None:
        for name, kind in {"steps": Step, "target_steps": Step, "optional": str}.items():
            given = getattr(self, name)
            items = _items(given, kind, name)
            items = tuple(map(column_name, items)) if kind is str else items
            for item in items:
                if not isinstance(item, kind):
                    hint = f" Write {item.__name__}() with brackets." if isinstance(item, type) else ""
                    wanted = "steps" if kind is Step else "column names"
                    raise PreplineError(
                        f"Recipe: {name} must hold {wanted}, and holds {quote(repr(item))}.{hint}"
                    )
            object.__setattr__(self, name, items)
        object.__setattr__(self, "target", column_name(self.target))
        if self.events is not None:
            object.__setattr__(self, "events", completed(None, self.events) or None)
        try:
            roles = self.roles
        except PreplineError as error:
            raise PreplineError(f"Recipe: {error}") from None
        for name, value in dataclasses.asdict(roles).items():
            object.__setattr__(self, name, value)
        given_names = Counter(step.name for step in (*self.target_steps, *self.steps) if step.name)
        clashes = [role for name, role in roles.columns.items() if name == self.target]
        faults = {
            "target must be one column name": not isinstance(self.target, str | None),
            **{f"the target cannot be {role} too": True for role in clashes},
            "seed must be a whole number from 0": not hasattr(self.seed, "__index__") or self.seed < 0,
            'task must be "classification" or "regression"': self.task
            not in (None, "classification", "regression"),
            f"it can hold at most {MAX_STEPS:,} steps, of which each can take many columns": len(self.steps)
            > MAX_STEPS,
            "two steps have the same name": any(count > 1 for count in given_names.values()),
        }
        if any(faults.values()):
            raise PreplineError(f"Recipe: {max(faults, key=faults.__getitem__)}.")
        object.__setattr__(self, "seed", int(self.seed))

    def fit(
        self, table: Any, y: Any = None, *, events: Any = None, like: Any = None, baseline: bool | None = None
    ) -> Preprocessor:
        """Learn from training rows.

        Args:
            y: The target, if it is given apart.
            events: As for `with_events`.
            like: An earlier fit of this recipe, or its `.prep` file. The features keep their names, order and
                meaning, and the parameters are learned anew. A warning lists the levels that no longer fit.
            baseline: Whether to keep a baseline for `drift`. By default there is one for up to 1,000 inputs.
        """
        fit = self._fitted(table, y, events, like, baseline)
        return Preprocessor(fit.program, fit.stages.until)

    def fit_adjust(
        self, table: Any, y: Any = None, *, events: Any = None, like: Any = None, baseline: bool | None = None
    ) -> tuple[Preprocessor, Any]:
        """What `fit` gives, and the table to train a model on: ids, features, target and weights."""
        fit = self._fitted(table, y, events, like, baseline)
        return Preprocessor(fit.program, fit.stages.until), Adjusted(fit).table()

    def _fitted(self, table: Any, y: Any, events: Any, like: Any, baseline: bool | None) -> Fit:
        earlier = None if like is None else opened(like).program
        return Fit(*self.with_events(events).bound(table, y), like=earlier, baseline=baseline)

    def with_events(self, events: Any) -> Self:
        """A copy that reads these event tables: by name, a `pp.Events`, or a bare table for one that it declares."""
        return self if events is None else self.replace(events=completed(self.events, events))

    def bound(self, table: Any, y: Any) -> tuple[Recipe, Any]:
        """This recipe and its table, with `y` made the target column if it is given."""
        if y is None:
            if self.target_steps and self.target is None:
                raise PreplineError("Recipe: target_steps need a target. Give target=, or y.")
            return self, table
        frame, name = open_frame(table, [*self.ids, *self.groups]), self.target or "target"
        while self.target is None and name in frame.places:
            name += "_"
        return self.replace(target=name), with_target(frame, name, y)

    def replace(self, **changes: Any) -> Self:
        """A copy with some of its own parameters changed."""
        return dataclasses.replace(self, **changes)

    def set_params(self, **changes: Any) -> Self:
        """A copy with changes: `impute__strategy="mean"`, `impute=OtherStep()`, `impute=None` or `seed=1`."""
        own = {key: changes.pop(key) for key in list(changes) if key in _FIELDS}
        recipe = self.replace(**own)
        named: dict[str, Any] = recipe.named_steps
        nested: dict[str, dict[str, Any]] = {}
        for key, value in changes.items():
            name, _, parameter = key.partition("__")
            if name not in named:
                hint = near_miss(name, named) or f" Its steps: {', '.join(named)}."
                raise PreplineError(f"The recipe has no step {quote(name)}.{hint}")
            if parameter:
                nested.setdefault(name, {})[parameter] = value
            else:
                named[name] = value
        every = [step and step.replace(**nested.get(name, {})) for name, step in named.items()]
        count = len(recipe.steps)
        return recipe.replace(
            steps=[s for s in every[:count] if s], target_steps=[s for s in every[count:] if s]
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the recipe as TOML, atomically."""
        recipe_file.write(self.changed(), path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a recipe from TOML. None of its text is run."""
        try:
            return cls(**recipe_file.read(path, _FIELDS))
        except PreplineError as error:
            raise PreplineError(f"Cannot load {path}: {error}") from error

    def changed(self) -> dict[str, Any]:
        """Its own parameters that are not at their defaults."""
        return {
            f.name: value for f in dataclasses.fields(self) if (value := getattr(self, f.name)) != f.default
        }

    def __repr__(self) -> str:
        shown = {
            key: list(v) if isinstance(v, tuple) else v for key, v in self.changed().items() if key != "steps"
        }
        steps = "".join(f"\n    {step!r}," for step in self.steps) + "\n" * bool(self.steps)
        return f"Recipe([{steps}]{''.join(f', {key}={value!r}' for key, value in shown.items())})"

    def _repr_html_(self) -> str:
        from prepline.report.notebook import recipe_html

        return recipe_html(self)


def _items(given: Any, kind: type, name: str) -> tuple[Any, ...]:
    """None, one item or many, as a tuple whose order is the same in every process."""
    if isinstance(given, set | frozenset):
        if kind is Step:
            raise PreplineError(f"Recipe: {name} run in order, and a set has none. Give a list.")
        return tuple(sorted(given, key=str))
    if given is None or isinstance(given, kind) or not hasattr(given, "__iter__"):
        return () if given is None else (given,)
    return tuple(str(item) if isinstance(item, str) else item for item in given)


_FIELDS = tuple(field.name for field in dataclasses.fields(Recipe))
