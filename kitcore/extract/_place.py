"""Finds each value of a copy on its page, and lets the page settle what the value is."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, time
from typing import Any

from ..layout import Aligner, Figures, Match
from ..privacy import Span
from ..types import Document, Rulebook
from ._copy import NUMBERS, Leaf, Tree, as_copied, as_json, leaves, mapped, meanings

NOT_ON_PAGE, AMBIGUOUS, REPEATED = "not on page", "ambiguous", "repeated"
# How far from its date a time of day may stand.
_NEAR = 80


class Placer:
    """One page. A place that has borne out one field of a list's item is kept from that field of the other items."""

    def __init__(self, doc: Document, rulebook: Rulebook) -> None:
        self._doc = doc
        self._words = Aligner(doc)
        self._figures = Figures(doc.text, rulebook.date_order, rulebook.decimal_mark)
        self._year = (doc.as_of or date.today()).year
        self._found: dict[tuple[str, Any], list[Match[Any]]] = {}

    def place(
        self, tree: Tree, within: Span, anchor: int | None = None, taken: set[tuple[str, Span]] | None = None
    ) -> Tree:
        """The tree with its values and quotes. Places `within` the part that was read come first."""
        if isinstance(tree, Leaf):
            return self._leaf(tree, within, anchor, set() if taken is None else taken)
        if isinstance(tree, dict):
            return {key: self.place(child, within, anchor, taken) for key, child in tree.items()}
        taken = set()
        items: list[Tree] = []
        for item in tree:
            before = len(taken)
            placed = self.place(item, within, self._anchor(item, within, taken, anchor), taken)
            if len(taken) == before and placed in items:  # it has no place of its own
                placed = mapped(placed, lambda leaf: replace(leaf, trouble=REPEATED) if leaf.quote else leaf)
            items.append(placed)
        return items

    def _anchor(self, item: Tree, within: Span, taken: set[tuple[str, Span]], outer: int | None) -> int | None:
        """Where an item stands: at the first free place of the value that has the fewest."""
        free = [
            [match.span for match in self._matches(leaf) if (leaf.name, match.span) not in taken]
            for _, leaf in leaves(item)
        ]
        rarest = min(filter(None, free), key=len, default=None)
        if rarest is None:
            return outer
        return min(rarest, key=lambda span: (not _is_within(span, within), abs(span[0] - (outer or 0))))[0]

    def _leaf(self, leaf: Leaf, within: Span, anchor: int | None, taken: set[tuple[str, Span]]) -> Leaf:
        matches = self._matches(leaf)
        if not matches:
            return self._unplaced(leaf)

        def fitness(match: Match[Any]) -> tuple[object, ...]:
            nearness = self._distance(match.span, anchor) if anchor is not None else self._lacks_label(match.span, leaf)
            return not _is_within(match.span, within), (leaf.name, match.span) in taken, nearness

        best = min(matches, key=fitness)
        taken.add((leaf.name, best.span))
        if leaf.kind == "text":
            return replace(leaf, value=leaf.copied, quote=self._doc.quote(*best.span))
        rivals = dict.fromkeys([*best.rivals, *(match.value for match in matches if match.value != best.value)])
        return replace(
            leaf,
            value=as_json(leaf, best.value),
            quote=self._doc.quote(*best.span),
            rivals=tuple(as_json(leaf, rival) for rival in rivals),
            trouble=AMBIGUOUS if rivals else "",
        )

    def _unplaced(self, leaf: Leaf) -> Leaf:
        found = meanings(leaf, self._year)
        leaf = replace(leaf, value=as_json(leaf, found[0]) if found else as_copied(leaf))
        if leaf.value == "" == leaf.default or not leaf.needs_a_place:
            return leaf
        return replace(leaf, trouble=NOT_ON_PAGE)

    def _matches(self, leaf: Leaf) -> list[Match[Any]]:
        if leaf.kind == "closed" or leaf.inferred or (leaf.says_nothing and leaf.kind != "text"):
            return []
        key = (leaf.kind, repr(leaf.copied))
        if key not in self._found:
            self._found[key] = self._search(leaf)
        return self._found[key]

    def _search(self, leaf: Leaf) -> list[Match[Any]]:
        if leaf.kind == "text":
            return [Match(span, leaf.copied) for span in self._words.text(str(leaf.copied))]
        wanted = meanings(leaf, self._year)
        matches: list[Match[Any]]
        if leaf.kind in NUMBERS:
            matches = [match for value in wanted for match in self._figures.number(value, whole="integer" in leaf.kind)]
        elif leaf.kind == "time":
            matches = [Match(span, clock) for span, clock in self._figures.times if _is_same_time(clock, wanted)]
        else:
            matches = self._dates(leaf, wanted)
        if len({match.value for match in matches}) > 1:
            # The copy is ambiguous alone. Where the page has its very characters, the page says what they mean.
            copied = _bare(str(leaf.copied))
            matches = [match for match in matches if _bare(self._doc.text[slice(*match.span)]) in copied] or matches
        return [match for match in matches if not match.rivals] or matches

    def _dates(self, leaf: Leaf, wanted: list[date]) -> list[Match[Any]]:
        written = Figures(str(leaf.copied)).only_date()
        if written and written.day_month:
            matches = self._figures.day_and_month(*written.day_month)
        else:
            matches = [match for day in wanted for match in self._figures.day(day)]
        clock = (
            datetime.fromisoformat(as_json(leaf, wanted[0])).time() if wanted and leaf.kind == "datetime" else time()
        )
        if clock == time():
            return matches
        spans = [span for span, shown in self._figures.times if _is_same_time(shown, [clock])]
        return [
            match._replace(span=(min(match.span[0], span[0]), max(match.span[1], span[1])))
            for match in matches
            for span in spans
            if abs(span[0] - match.span[0]) < _NEAR
        ]

    def _distance(self, span: Span, anchor: int) -> tuple[bool, int]:
        start, end = sorted((span[0], anchor))
        return self._doc.text.find("\n", start, end) >= 0, end - start

    def _lacks_label(self, span: Span, leaf: Leaf) -> bool:
        """Of several places, one that follows a word of the field's name is the one to show."""
        line = self._doc.text[max(span[0] - 80, 0) : span[0]].rpartition("\n")[2]
        return set(leaf.name.lower().split("_")).isdisjoint(re.findall(r"[^\W\d_]+", line.lower()))


def _is_within(span: Span, part: Span) -> bool:
    return part[0] <= span[0] < part[1]


def _is_same_time(shown: time, wanted: Sequence[time]) -> bool:
    """A copy may leave the seconds out."""
    return any(clock.replace(microsecond=0) in (shown, shown.replace(second=0)) for clock in wanted)


def _bare(text: str) -> str:
    return "".join(text.lower().split())
