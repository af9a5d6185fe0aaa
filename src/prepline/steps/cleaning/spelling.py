"""Make one category of its many spellings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from pydantic import Field

from prepline.algorithms.notation.spelling import Matcher, letters, tidy
from prepline.algorithms.values import level_text
from prepline.errors import PreplineError, counted, quote
from prepline.program import CATEGORY, Expr, ops
from prepline.program.primitives.spelling import MAX_NAMES, closest_name, tidy_text
from prepline.steps.base import Level
from prepline.steps.column import ColumnStep
from prepline.steps.selectors import categorical
from prepline.summaries import Counts

# A learned level has at least this many rows, unless a level this many times as common is close to it.
_LEAST_ROWS, _COMMONER = 3, 4
_MAX_LEARNED, _SHOWN = 5_000, 50


class CleanCategories(ColumnStep):
    """Make one category of spellings that differ in case, spaces or accents, or that are near each other.

    A category comes out tidied, or as it is written in `levels` or `mapping`. Spellings that training did not
    have are treated by the same rules. Fuzzy matching never joins names that differ in a number, a single
    letter, a Roman numeral or a prefix such as un-, and leaves a spelling that is equally close to two. Text
    of spaces is missing.

    Args:
        case: Make it lower case.
        accents: Take the accents off Latin letters.
        special: Make a space of all but letters and digits. It would join A+ and A-, so it is off by default.
        mapping: What some spellings stand for, compared once tidied. None means missing.
        levels: The right spellings.
        fuzzy: Match other spellings to the closest level. Without `levels`, those are learned: the spellings of
            three rows or more that are not close to one four times as common.
        similarity: For `fuzzy`, the least share of characters that need no edit, in the name and in each word.
        unmatched: With `levels`: "keep" any other category, make it "missing", or "reject" its row.

    Examples:
        >>> step = pp.CleanCategories(levels=["Midwest", "South"], mapping={"dixie": "South"}, fuzzy=True)
        >>> prep = pp.Recipe([step]).fit({"region": ["Midwest", "south"]})
        >>> prep.apply({"region": [" MID-WEST", "Midwst", "Dixie", "New  England"]})["region"].to_list()
        ['Midwest', 'Midwest', 'South', 'new england']
    """

    case: bool = True
    accents: bool = True
    special: bool = False
    mapping: Mapping[Level, Level | None] | None = None
    levels: Sequence[Level] | None = None
    fuzzy: bool = False
    similarity: Annotated[float, Field(gt=0, le=1)] = 0.85
    unmatched: Literal["keep", "missing", "reject"] = "keep"

    natural = categorical()
    takes = CATEGORY
    counts_rows = True

    def check(self) -> None:
        if self.unmatched != "keep" and not self.levels:
            raise PreplineError(f"unmatched={quote(self.unmatched)} needs levels.")
        if len(self._declared()) > MAX_NAMES - _MAX_LEARNED and self.fuzzy:
            raise PreplineError(
                f"fuzzy matching takes at most {MAX_NAMES - _MAX_LEARNED:,} declared spellings."
            )

    def _declared(self) -> dict[str, str | None]:
        """What each declared spelling, once tidied, comes out as."""
        mapped = [
            (level_text(k), v if v is None else level_text(v) or None)
            for k, v in (self.mapping or {}).items()
        ]
        named = [(level, level) for level in map(level_text, self.levels or ())]
        results: dict[str, str | None] = {}
        for pairs in (named, mapped):
            own: dict[str, str | None] = {}
            for spelling, result in pairs:
                key = tidy(spelling, self.case, self.accents, self.special)
                if key is not None and own.setdefault(key, result) != result:
                    raise PreplineError(
                        f"two declared spellings are both {quote(key)} once tidied. Remove one, or tidy less."
                    )
            results |= own
        implied = {tidy(level, self.case, self.accents, self.special): level for _, level in mapped if level}
        return {key: level for key, level in implied.items() if key} | results

    def needs(self, x: Expr) -> Counts | None:
        return Counts(self._tidied(x)) if self.fuzzy else None

    def _tidied(self, x: Expr) -> Expr:
        return tidy_text(x, case=self.case, accents=self.accents, special=self.special)

    def build(self, x: Expr, seen: Counts | None) -> Expr:
        results = self._declared()
        if seen is None:
            text = self._tidied(x)
            place = ops.position(text, keys=results)
        else:
            text = seen.exprs[0]
            place = closest_name(text, names=self._match(results, seen), similarity=self.similarity)
        if not results:
            return text
        if self.unmatched == "reject":
            self.reject(place < 0, "is not one of the declared levels")
        known = ops.text_element(place, values=results.values())
        return ops.where(place < 0, text, known) if self.unmatched == "keep" else known

    def _match(self, results: dict[str, str | None], seen: Counts) -> list[str]:
        """Add the learned levels to `results`, record the commonest matches, and give all the names."""
        find, joined = Matcher(results, self.similarity), {}
        names = find.names
        common = seen.by_frequency[:_MAX_LEARNED]
        declared = list(results)
        for spelling in common if self.levels is None else ():
            rows = seen.counts[spelling]
            if rows >= _LEAST_ROWS and spelling not in results:
                near = find(spelling)
                other = names[near] if near >= 0 else ""
                if letters(other) != letters(spelling) and seen.counts.get(other, 0) < _COMMONER * rows:
                    find.add(spelling)
        learned = self.choices.levels(names[len(declared) :])
        results.update({spelling: spelling for spelling in learned if spelling not in results})
        if list(results) != names:
            names = (find := Matcher(results, self.similarity)).names
        for spelling in common:
            if spelling not in results and (near := find(spelling)) >= 0:
                joined[spelling] = results[names[near]]
        self.learned(levels=len(set(results.values()) - {None}), matched=dict(list(joined.items())[:_SHOWN]))
        if len(joined) > _SHOWN:
            self.note(f"has {counted(len(joined) - _SHOWN, 'rarer matched spelling')} besides those listed.")
        return names
