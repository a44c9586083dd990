"""Cuts sheets into data rows, each under its header. Titles, totals and empty rows are left out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from typing import Any

from ..privacy import personal_heading
from ..types import Broken, Document, Header, Marked, Quote, Table, key
from ._columns import Claim, Columns, Excerpt, Plan, Told, squash
from ._fields import Value
from ._values import Spelling, find_dates

_DATA = re.compile(r"\t\W?\d{1,4}(?:[-/.,]\d|\d{3})")
_DIGIT = re.compile(r"\d")
_TOTAL = re.compile(r"(?:grand |sub-? ?)?totals?\b[^\d]{0,20}", re.IGNORECASE)
_FOOTER = re.compile(r"\W*(?:end\b|page \d|generated|printed|exported|totals?\b|\d+ (?:rows?|records?))", re.IGNORECASE)
_TYPE = re.compile(r"(?:record|row|entry|line)?(?:type|kind)|section|record")
_ANY, _NO_HEADER = Plan(("", "", "")), Plan(())
CONTACT = "contact:"
_LONGEST_TITLE = 200


@dataclass(slots=True)
class Row:
    """`above` holds the fields that `Label: value` lines over the table give to each of its rows."""

    sheet: str
    number: int
    cells: Sequence[str]
    plan: Plan
    above: Mapping[str, str]
    fault: str = ""
    mark: str = ""
    # Whether it belongs to more than one run of its record.
    shared: bool = False
    # The cells as the file has them, if some were translated or respelled.
    written: Sequence[str] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Row, _arguments(self)  # several times quicker than the default

    @property
    def place(self) -> str:
        return f"{self.sheet}, row {self.number}" if self.sheet else f"row {self.number}"

    def get(self, name: str) -> str:
        """The value of one of the record's own fields."""
        index = self.plan.own.get(name)
        return self.above.get(name, "") if index is None else self.cells[index]

    def value(self, index: int) -> Value:
        return self.values({"": index})[""]

    def values(self, columns: Mapping[str, int]) -> dict[str, Value]:
        """The quoted cell of each of these columns."""
        place, labels, cells, written = self.place, self.plan.labels, self.cells, self.written or self.cells
        values = {}
        for name, index in columns.items():
            quote = Quote(str(written[index]), None, None, f"{place}, {labels[index]}") if written[index] else None
            values[name] = Value(cells[index], quote, labels[index])
        return values

    def entries(self, part: str) -> Iterator[dict[str, str]]:
        """The fields of each of the part's entries that has a value. One from numbered columns has `number`."""
        for number, found in self.plan.parts.get(part, {}).items():
            entry = {name: self.cells[index] for name, index in found.items()}
            if any(entry.values()):
                yield {"number": str(number)} | entry if number else entry

    def quoted(self, part: str) -> Iterator[dict[str, Value]]:
        """The same entries, with each value's cell."""
        for number, found in self.plan.parts.get(part, {}).items():
            if any(map(self.cells.__getitem__, found.values())):
                entry = self.values(found)
                yield {"number": Value(str(number))} | entry if number else entry

    def others(self) -> list[tuple[str, str]]:
        """The name and value of each column that no field has."""
        return [(self.plan.labels[index], self.cells[index]) for index in self.plan.others]


_arguments = attrgetter(*Row.__slots__)


class Sheets:
    """Cuts out a document's data rows, and notes on the way its cover and the sheets in which no header was found.

    A header has at least `fewest` known names. With none asked for, it is the first full row of words.
    """

    def __init__(self, columns: Columns, told: Told, by: str, when: Sequence[str], fewest: int) -> None:
        self._when = when
        self._columns, self._told, self._key, self._fewest = columns, told, by, fewest
        self._renamed = {key(column): name for name, column in told.mapped if column}
        self._renamed |= {each.source: self._renamed[key(each.heading)] for each in told.excerpts}
        self._widest = 0
        self._excerpts: list[Excerpt] = []
        self._header: Sequence[str] = ()
        # One plan for each header, however many others come between its uses.
        self._plan = cache(columns.plan)
        self._for_part = cache(self._told_for)
        self.unread: list[str] = []
        self.cover: dict[str, str] = {}
        self.headed, self.count = False, 0

    def rows(self, doc: Document) -> Iterator[Row]:
        for table in doc.tables:
            above, before = dict(self.cover), self.count
            yield from self._cut(table, table.name if len(doc.tables) > 1 else "", above)
            if self.count == before and above != self.cover:
                self.cover = above  # a cover sheet speaks for the sheets after it
            elif not self.headed:
                self.unread.append(table.name)

    def _cut(self, table: Table, sheet: str, stated: dict[str, str]) -> Iterator[Row]:
        plan, above, hint, typed = None, dict(stated), self._columns.part_named(table.name), None
        self.headed, is_json, last = False, False, 0
        self._widest = max((len(cells) - cells.count("") for _, cells in table.rows[:30]), default=0)
        for position, (number, cells) in enumerate(table.rows):
            gap, last = number > last + 1, number
            filled = len(cells) - cells.count("")
            # A JSON line is never a title or a total, and a broken row is reported whatever it is.
            open_to_doubt = not isinstance(cells, Broken) and not is_json
            if isinstance(cells, Header) or (open_to_doubt and self._heads(cells, plan)):
                self._header = tuple(cells)
                keys = set(map(key, cells))
                self._excerpts = [each for each in self._told.excerpts if each.source in keys]
                labels = (*cells, *(each.heading for each in self._excerpts))
                plan, above = self._plan(labels, self._told, hint, self._key in stated), {**stated}
                typed = next((i for i in plan.others if _TYPE.fullmatch(squash(labels[i][:40]))), None)
                self.headed, is_json = True, isinstance(cells, Header)
                hint = hint if is_json else None
                continue
            if open_to_doubt:
                if (plan is None or filled <= 2) and self._states(cells, stated, plan):
                    continue
                if plan is None:
                    self._dates(" ".join(filter(None, cells)), stated)
                if plan is None or (filled == 1 and len(plan.labels) > 1 and self._is_title(table, position, gap)):
                    hint = self._columns.part_named(next(filter(None, cells))) or hint
                    continue
                if _is_total(cells, plan, self._key):
                    continue
            self.count += 1
            yield self._row(sheet, number, cells, plan or _NO_HEADER, above, typed)

    def _row(
        self, sheet: str, number: int, cells: Sequence[str], plan: Plan, above: Mapping[str, str], typed: int | None
    ) -> Row:
        excerpts = self._excerpts if plan.labels else ()
        width, fault = len(plan.labels) - len(excerpts), cells.cause if isinstance(cells, Broken) else ""
        mark = cells.mark if isinstance(cells, Marked) else ""
        if len(cells) < width:
            cells = (*cells, *[""] * (width - len(cells)))
        elif len(cells) > width and any(cells[width:]):
            fault = fault or "has more cells than its header; put quotes round a value that holds the delimiter"
        if excerpts:
            named = {key(label): cell for label, cell in zip(self._header, cells, strict=False)}
            cells = (*cells[:width], *(_excerpt(each, named) for each in excerpts))
        part = None if typed is None else self._columns.part_named(cells[typed])
        if part:
            plan = self._plan(tuple(plan.labels), self._for_part(part), part, self._key in above)
        return Row(sheet, number, cells, plan, above, fault, mark)

    def _told_for(self, part: str) -> Told:
        """In a note's own row, a "Reference" that is mapped for credits is the note's."""

        def holds(name: str, heading: str) -> bool:
            is_of_another = any(claim.owner not in ("", part) for claim in self._columns.named(name))
            return not is_of_another or all(claim.owner != part for claim in self._columns.claims(heading))

        return self._told._replace(mapped=tuple(pair for pair in self._told.mapped if holds(*pair)))

    def _heads(self, cells: Sequence[str], current: Plan | None) -> bool:
        if _DATA.search("\t" + "\t".join(cells)):
            return False
        if current and tuple(cells) == self._header:
            return True
        names = [cell for cell in cells if cell]
        known = list(filter(None, map(self._claims, names)))
        keyed = any(not c.owner and c.name == self._key and not c.weak for claims in known for c in claims)
        if keyed and len(names) > 1 and (len(known) > 1 or not _DIGIT.search("".join(names))):
            return True
        if current is None and not self._fewest:
            return 3 * len(names) > 2 * self._widest
        if current is None:
            return len(known) >= self._fewest and (len(names) > 1 or len(cells) == 1)
        # Values can read like column names: "payment", "exercised".
        return len(known) > 1 and 2 * len(known) > len(names) and not _DIGIT.search("".join(names))

    def _claims(self, label: str) -> Sequence[Claim]:
        return self._columns.claims(self._renamed.get(key(label), label) if self._renamed else label)

    def _states(self, cells: Sequence[str], stated: dict[str, str], current: Plan | None) -> bool:
        """Takes in a row of labels with their values, in one cell or in two."""
        texts = [cell for cell in cells if cell]
        pairs = [text.partition(":")[::2] for text in texts if ": " in text]
        found = False
        for label, value in pairs or zip(texts[::2], texts[1::2], strict=False):
            own = [claim.name for claim in self._claims(label) if not claim.owner and not claim.weak]
            if current and (not own or len(current.labels) <= 2):
                continue
            if own or personal_heading(label):
                stated[own[0] if own else f"{CONTACT}{label}"], found = value.strip(), True
        return found

    def _dates(self, title: str, stated: dict[str, str]) -> None:
        """Takes in a title that ends with a field's name and a date, as "Option log as of 20 August 2026" does."""
        for _, (start, _) in find_dates(title[:_LONGEST_TITLE], Spelling()):
            words = title[:start].split()
            claims = (claim for size in (3, 2) for claim in self._columns.claims(" ".join(words[-size:])))
            name = next((claim.name for claim in claims if claim.name in self._when and not claim.vague), None)
            if name and name not in self._told.unguessed:
                stated.setdefault(name, title[start:])
            return

    def _is_title(self, table: Table, position: int, gap: bool) -> bool:
        """Whether a row of one cell heads the next table or ends this one, and is not a row that lacks the rest."""
        text = next(filter(None, table.rows[position][1]))
        below = [cells for _, cells in table.rows[position + 1 : position + 4] if len(cells) - cells.count("") > 1]
        if _FOOTER.match(text):
            return True
        if below and (gap or self._columns.part_named(text)):
            return self._heads(below[0], _ANY) or self._states(below[0], {}, _ANY)
        return gap and " " in text and position + 4 > len(table.rows)


def _excerpt(excerpt: Excerpt, cells: Mapping[str, str]) -> str:
    is_in = all(cells.get(name, "").casefold() in values for name, values in excerpt.where)
    return cells[excerpt.source] if is_in else ""


def _is_total(cells: Sequence[str], plan: Plan, name: str) -> bool:
    first = next(filter(None, cells))
    if first[0] not in "TtSsGg" or not _TOTAL.fullmatch(first):
        return False
    if not first.casefold().rstrip("s: ").endswith("total") and any(find_dates(" ".join(cells), Spelling())):
        return False  # a name, such as Total Fitness
    return (name in plan.own or "" in cells) and cells[plan.own.get(name, 0) :][:1] in ((first,), ("",))
