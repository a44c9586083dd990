"""A text document cut into the sections that a use case knows."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple, TypeVar

from ..privacy import is_contact, open_sections, secrets_of
from ..types import Document, Rulebook, Section, field, key, titled
from ._columns import OWN, Columns
from ._fields import Fields, Value
from ._quotes import Cursor, PlainText
from ._values import Spelling

T = TypeVar("T")
# A number before a heading, or "continued" after it, leaves it the same heading.
_NUMBERING = re.compile(r"^\d{1,2} (?=[a-z]{3})| (?:continued|cont ?d?)$")
_UNIT = re.compile(r"(?<=.) (?:usd|eur|gbp|aud|cad|utc|local)$")
_GAP = re.compile(r"\t|(?<![.?! ]) {2,}")
# What follows the date or time of a true entry: a gap, a quotation, a flag or a code.
_SET_OFF = re.compile(r'  |\t| "| Q\b| [A-Z]{4}')
# A line that ends in one of these words is not finished.
_DANGLING = frozenset("a an and at by for from in of on or the to until upon via with".split())


class Page:
    """`headings` maps a section's name to a pattern for its heading, in lower case without punctuation.

    A known heading counts even when nothing marks it as one, as in text from a PDF. With `inline`, so does
    `Heading: value`, except under one of the headings named in `prose`, where it is part of a note, and so
    does a field's name among a layout's `names`.
    """

    def __init__(
        self,
        doc: Document,
        rulebook: Rulebook,
        headings: Mapping[str, str] | None = None,
        *,
        inline: bool = False,
        prose: Collection[str] = (),
        names: Columns | None = None,
    ) -> None:
        self.doc, self.spelling, self.secrets = doc, Spelling.of(doc, rulebook), secrets_of(doc)
        self._columns, self._names, self._plain = rulebook.columns, names, PlainText(doc)
        self._mapped = tuple(rulebook.columns.items())
        self._inline, self._prose, self._in_prose = inline, prose, False
        self._name_of = _namer(names if inline else None, *(headings or {}).items())
        # Each section with its name, or None for one that the use case does not know.
        self.sections: list[tuple[str | None, Section]] = []
        for section in open_sections(doc):
            self._cut(section)

    def _cut(self, section: Section) -> None:
        name = self._name_of(key(section.title))
        if not name and self._awaits_value() and not any(map(str.strip, section.lines)):
            self.sections[-1][1].lines.append(section.title)  # its only value, in bold or above a dividing line
            return
        lines: list[str] = []
        self.sections.append((name, Section(section.title, lines, section.start)))
        self._in_prose = name in self._prose
        for number, line in enumerate(section.lines, section.start):
            opened = self._opened_by(line, number) if line else None
            if opened:
                self.sections.append(opened)
                lines = opened[1].lines
            else:
                lines.append(line)

    def _opened_by(self, line: str, number: int) -> tuple[str, Section] | None:
        """The section that this line heads, though nothing marks it as a heading."""
        text = line.strip()
        could_head = len(text) < 50 and text.lstrip("0123456789.) ")[:1].isupper() and text[-1] not in '.,;"'
        name = self._name_of(key(text)) if could_head else None
        # A section's only value can read like a heading: "Clock Basis" over "grant date".
        if name and not self._awaits_value():
            self._in_prose = name in self._prose
            return name, Section(text, [], number + 1)
        if not self._inline or self._in_prose or not text.lstrip("-*|\u2022 ")[:1].isupper():
            return None
        label, value = field(line) or ("", "")
        name = self._name_of(label) if label else None
        return (name, Section(label, [value], number)) if name else None

    def _awaits_value(self) -> bool:
        if not self._inline or not self.sections:
            return False
        name, section = self.sections[-1]
        return name is not None and not any(map(str.strip, section.lines))

    def has(self, name: str) -> bool:
        return any(found == name for found, _ in self.sections)

    def lines(self, name: str | None) -> list[str]:
        """The lines of every section of that name, with a blank one between sections."""
        return [line for found, section in self.sections if found == name for line in (*section.lines, "")]

    def cursor(self, section: Section | None = None) -> Cursor:
        """Quotes values from one section, or from the whole page."""
        if section is None:
            return Cursor(self._plain, 0, len(self.doc.text))
        return Cursor(self._plain, section.start, len(section.lines))

    def fields(self, *, skip: Collection[str] = (), more: Iterable[tuple[str, str]] = ()) -> Fields:
        """The `Label: value` lines. Skip the sections of prose, so that a note cannot pass for a field."""
        return self.labelled([*self.pairs(skip=skip), *more])

    def pairs(self, *, skip: Collection[str] = ()) -> Iterator[tuple[str, Value]]:
        start_of = self._plain.line_start
        for name, section in self.sections:
            for number, pair in enumerate(map(field, () if name in skip else section.lines), section.start):
                if pair:
                    yield pair[0], self._plain.last(pair[1], start_of(number), start_of(number + 1))

    def labelled(self, pairs: Iterable[tuple[str, str | Value]]) -> Fields:
        """The values under their labels."""
        fields = Fields(pairs, self.spelling, self._columns, doc=self.doc, secrets=self.secrets)
        # "Promised amount (USD)" also answers to "promised amount".
        for label, values in list(fields.labels.items()):
            fields.labels.setdefault(_UNIT.sub("", label), values)
        return fields

    def named(self, pairs: Iterable[tuple[str, str | Value]], part: str = OWN) -> Fields:
        """The values under the names that the layout gives their fields: the record's own, or those of a part."""
        assert self._names is not None, "the page has no layout"
        claimed: dict[_Claim, list[Value]] = {}
        for label, value in pairs:
            claim = _claim(self._names, key(label), part, self._mapped)
            if claim:
                text, quote = (value, None) if isinstance(value, str) else value[:2]
                claimed.setdefault(claim, []).append(Value(text, quote, claim.label))
        fields = self.labelled(())
        for claim in sorted(claimed, key=attrgetter("order")):
            values = claimed[claim]
            if fields.labels.setdefault(claim.key, values) is not values:
                fields.rivals.setdefault(claim.name, []).extend(values)
        return fields


class _Claim(NamedTuple):
    """The field that a label stands for. Of two labels for one field, the lower `order` wins."""

    label: str
    name: str
    key: str
    order: tuple[bool, int]


@lru_cache(maxsize=1024)
def _claim(names: Columns, label: str, part: str, mapped: tuple[tuple[str, str], ...]) -> _Claim | None:
    claim = names.on_page(label, part, mapped)
    return _Claim(label, claim.name, key(claim.name), (claim.weak, claim.rank)) if claim else None


@lru_cache(maxsize=64)
def _namer(names: Columns | None, *headings: tuple[str, str]) -> Callable[[str], str | None]:
    known = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in headings) or "(?!)")

    @lru_cache(maxsize=256)
    def name_of(label: str) -> str | None:
        label = _NUMBERING.sub("", label)
        match = known.fullmatch(label)
        if match:
            return match.lastgroup
        claim = names.on_page(label) if names else None
        return claim.name if claim and not claim.weak else None

    return name_of


def _cells(line: str) -> list[str]:
    return [cell.strip(" \t*`") for cell in line.strip().removeprefix("|").removesuffix("|").split("|")]


def pipe_rows(lines: Iterable[str]) -> Iterator[list[str]]:
    """The cells of each row of a table, header included. Bars, tabs or wide gaps may part them."""
    filled = [line for line in lines if line.strip(" \t|:-+=")]
    if any("|" in line for line in filled):
        yield from (_cells(line) for line in filled if "|" in line)
        return
    rows = ([cell.strip() for cell in _GAP.split(line.strip())] for line in filled)
    # Justified prose has wide gaps too, but between single words and seldom beside a figure.
    for number, row in enumerate(row for row in rows if len(row) > 1 and not row[-1].endswith(".")):
        if not number or any(map(str.isdigit, "".join(row))):
            yield row


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def entries(lines: Iterable[str], start: Callable[[str], tuple[T, str] | None]) -> Iterator[tuple[T | None, str]]:
    """A list whose entries may wrap. `start` gives the head and text of a line that opens one.

    Text that belongs to no entry comes with the head `None`. Contact lines are left out.
    """
    head: T | None = None
    parts: list[str] = []
    indent = 0
    for line, following in itertools.pairwise([*lines, ""]):
        text, last = line.strip(), parts[-1] if parts else ""
        if not (text or parts):
            continue
        quoted = bool(parts) and parts[0].startswith('"')
        open_quote = quoted and not last.endswith('"')
        dangling = last.endswith(",") or last.rpartition(" ")[2] in _DANGLING
        hanging = head is not None and _indent(line) > indent + 2
        # A wrapped line may happen to begin with a date or a time, as an entry does.
        runs_on = head is not None and text[:1].isdigit() and (hanging or dangling) and not _SET_OFF.search(text[:26])
        wrapped = runs_on or (open_quote and text.count('"') == 1 and text.endswith('"'))
        opened = start(text.lstrip("-*\u2022 ")) if text and not wrapped else None
        loose = not (opened or open_quote or dangling or hanging)
        pair = field(line) if loose and text.lstrip("-*| ")[:1].isupper() else None
        contact = pair is not None and pair[0].count(" ") < 3 and is_contact(*pair)
        # An unmarked heading that the use case does not know. It has text under it, unlike the end of a note.
        below = following.strip()
        # Wrapping would not have ended a line where the next word still fitted.
        cut_short = text.istitle() and len(text) + len(below.partition(" ")[0]) < len(last) * 0.75
        heading = loose and titled(text) and bool(below) and (cut_short or not below[0].islower())
        heading = heading and (text.istitle() or text.isupper() or not below[0].isdigit())
        closed = quoted and not open_quote and len(last) > 1 and not text[:1].islower()
        if parts and (opened or not text or contact or heading or closed):
            yield head, " ".join(parts).strip()
            head, parts = None, []
        if opened:
            head, parts, indent = opened[0], [opened[1].strip()], _indent(line)
        elif heading:
            yield None, text
        elif text and not contact:
            parts.append(text)
    if parts:
        yield head, " ".join(parts).strip()


def unquote(text: str) -> str:
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] == '"' else text
