"""How a file holds the choices of a fit: levels by reference to the node that looks them up."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import msgspec

from prepline.program.expr import Expr


class SavedChoices(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """`Program.choices`, whose keys start with the step's index and a colon.

    Attributes:
        levels: For each tuple of texts, the place of the node whose `keys` they are, or else the texts.
    """

    values: dict[str, bool | int | float | str | list[int | float | str] | dict[str, str]] = {}
    levels: dict[str, Annotated[int, msgspec.Meta(ge=0)] | tuple[str, ...]] = {}

    @classmethod
    def of(cls, choices: Mapping[str, Any], place: Mapping[Expr, int]) -> SavedChoices:
        """Levels that no saved node holds are left out: no feature depends on them, and they are training text."""
        looked_up: dict[str, dict[tuple[str, ...], int]] = defaultdict(dict)
        for node, at in place.items():
            if keys := node.attrs.get("keys") or node.attrs.get("names"):
                looked_up[str(node.step)].setdefault(keys, at)
        saved = cls()
        for key, value in choices.items():
            if not isinstance(value, tuple):
                saved.values[key] = value
            elif value in (own := looked_up[key.partition(":")[0]]):
                saved.levels[key] = own[value]
            elif not value or any(set(value).issubset(keys) for keys in own):
                saved.levels[key] = value
        return saved

    def restored(self, nodes: Sequence[Expr]) -> dict[str, Any]:
        """The choices, given the file's nodes."""
        levels = {
            key: own if isinstance(own, tuple) else nodes[own].attrs.get("keys") or nodes[own].attrs["names"]
            for key, own in self.levels.items()
        }
        return {**self.values, **levels}
