"""Finds each value of a copy on its page, and lets the page settle what the value is."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, datetime, time
from typing import Any

from ..layout import Aligner, Figures, Match
from ..privacy import Span
from ..types import Document, Quote, Rulebook
from ._copy import (
    NUMBERS,
    Leaf,
    Tree,
    Trouble,
    as_copied,
    as_json,
    figures_in,
    has_a_remainder,
    leaves,
    mapped,
    meanings,
)

# How far from its date a time of day may stand.
_NEAR = 80
_ZONE = re.compile(r"[.\d]* ?\(?(?:[+-]\d|[A-Z]{2,4}\b|[A-Z][a-z]+/)")


class Placer:
    """One page. A place that has borne out one field of a list's item is kept from that field of the other items."""

    def __init__(self, doc: Document, rulebook: Rulebook) -> None:
        self._doc = doc
        self._words = Aligner(doc)
        self._figures = Figures(doc.text, rulebook.date_order, rulebook.decimal_mark)
        self._year = (doc.as_of or date.today()).year
        self._quoted: set[Span] = set()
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
        items = [self.place(item, within, self._anchor(item, within, taken, anchor), taken) for item in tree]
        seen: Counter[object] = Counter()
        crossed = _crossed(items, self._line_of)
        for index, item in enumerate(tree):
            own = [leaf for _, leaf in leaves(item)]
            copied = tuple((leaf.name, repr(leaf.copied)) for leaf in own)
            seen[copied] += 1
            places = [len({match.span for match in self._matches(leaf)}) for leaf in own]
            if seen[copied] > min(filter(None, places), default=seen[copied]):
                items[index] = _troubled(items[index], Trouble.REPEATED)
            elif index in crossed:
                items[index] = _troubled(items[index], Trouble.CROSSED)
        return items

    def _line_of(self, quote: Quote) -> int:
        return self._doc.text.rfind("\n", 0, quote.start)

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
            is_apart = self._lacks_label(match.span, leaf) if anchor is None else self._is_apart(match.span, anchor)
            distance = 0 if anchor is None else abs(match.span[0] - anchor)
            is_taken = (leaf.name, match.span) in taken
            return not _is_within(match.span, within), is_taken, is_apart, match.span in self._quoted, distance

        best = min(matches, key=fitness)
        taken.add((leaf.name, best.span))
        self._quoted.add(best.span)
        if leaf.kind == "text":
            return replace(leaf, value=leaf.copied, quote=self._doc.quote(*best.span))
        rivals = dict.fromkeys([*best.rivals, *(match.value for match in matches if match.value != best.value)])
        return replace(
            leaf,
            value=as_json(leaf, best.value),
            quote=self._doc.quote(*best.span),
            rivals=tuple(as_json(leaf, rival) for rival in rivals),
            trouble=_trouble(leaf, bool(rivals)),
        )

    def _unplaced(self, leaf: Leaf) -> Leaf:
        found = [as_json(leaf, meaning) for meaning in meanings(leaf, self._year)]
        leaf = replace(leaf, value=found[0] if found else as_copied(leaf))
        if leaf.inferred and len(found) > 1:
            return replace(leaf, rivals=tuple(found[1:]), trouble=Trouble.AMBIGUOUS)
        # To give a field's default is to leave it alone.
        if not leaf.needs_a_place or leaf.default in (leaf.value, leaf.copied):
            return leaf
        return replace(leaf, trouble=Trouble.NOT_ON_PAGE)

    def _matches(self, leaf: Leaf) -> list[Match[Any]]:
        if leaf.kind == "closed" or (leaf.says_nothing and leaf.kind != "text"):
            return []
        if leaf.inferred and len(meanings(leaf, self._year)) < 2:
            return []
        key = (leaf.kind, repr(leaf.copied))
        if key not in self._found:
            self._found[key] = self._search(leaf)
        return self._found[key]

    def _search(self, leaf: Leaf) -> list[Match[Any]]:
        if leaf.kind == "text":
            spans = self._words.text(str(leaf.copied))
            if str(leaf.copied).isdigit() and len(str(leaf.copied)) <= 2:
                spans = [span for span in spans if not self._figures.is_in_a_date(span)]
            return [Match(span, leaf.copied) for span in spans]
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
        written = figures_in(str(leaf.copied)).only_date()
        if written and written.day_month and not written.readings:
            matches = self._figures.day_and_month(*written.day_month)
        else:
            matches = [match for day in wanted for match in self._figures.day(day)]
        if leaf.kind == "date" or not matches:
            return matches
        moment = datetime.fromisoformat(as_json(leaf, wanted[0]))
        if moment.time() == time():
            return matches
        spans = [span for span, shown in self._figures.times if _is_same_time(shown, [moment.time()])]
        if moment.utcoffset():
            spans = [span for span in spans if _ZONE.match(self._doc.text, span[1])]
        return [
            match._replace(span=(min(match.span[0], span[0]), max(match.span[1], span[1])))
            for match in matches
            for span in spans
            if abs(span[0] - match.span[0]) < _NEAR
        ]

    def _is_apart(self, span: Span, anchor: int) -> bool:
        return self._doc.text.find("\n", *sorted((span[0], anchor))) >= 0

    def _lacks_label(self, span: Span, leaf: Leaf) -> bool:
        """Of several places, one that follows a word of the field's name is the one to show."""
        line = self._doc.text[max(span[0] - 80, 0) : span[0]].rpartition("\n")[2]
        return set(leaf.name.lower().split("_")).isdisjoint(re.findall(r"[^\W\d_]+", line.lower()))


def _trouble(leaf: Leaf, has_rivals: bool) -> Trouble | None:
    if has_rivals:
        return Trouble.AMBIGUOUS
    return Trouble.REMAINDER if has_a_remainder(leaf) else None


def _troubled(item: Tree, trouble: Trouble) -> Tree:
    troubled: Tree = mapped(item, lambda leaf: replace(leaf, trouble=leaf.trouble or trouble) if leaf.quote else leaf)
    return troubled


def _crossed(items: list[Tree], line_of: Callable[[Quote], int]) -> set[int]:
    """Items that each have a value on the other's line, as when a model swaps two amounts. No sum would show that."""
    quotes = [{leaf.quote for path, leaf in leaves(item) if leaf.quote and "." not in path} for item in items]
    uses = Counter(quote for own in quotes for quote in own)
    by_lines: dict[tuple[int, int], list[int]] = {}
    for index, own in enumerate(quotes):
        lines = sorted({line_of(quote) for quote in own if uses[quote] == 1})
        for pair in itertools.combinations(lines, 2):
            by_lines.setdefault(pair, []).append(index)
    return {index for sharers in by_lines.values() if len(sharers) > 1 for index in sharers}


def _is_within(span: Span, part: Span) -> bool:
    return part[0] <= span[0] < part[1]


def _is_same_time(shown: time, wanted: Sequence[time]) -> bool:
    """A copy may leave the seconds out."""
    return any(clock.replace(microsecond=0) in (shown, shown.replace(second=0)) for clock in wanted)


def _bare(text: str) -> str:
    return "".join(text.lower().split())
