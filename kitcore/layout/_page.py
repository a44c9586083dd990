"""A text document cut into the sections that a use case knows."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

from ..privacy import is_contact, open_sections, secrets_of
from ..types import Section, field, key, titled
from ._fields import Fields
from ._values import Spelling

if TYPE_CHECKING:
    from ..types import Document, Rulebook

T = TypeVar("T")
# A number before a heading, or "continued" after it, leaves it the same heading.
_NUMBERING = re.compile(r"^\d{1,2} (?=[a-z]{3})| (?:continued|cont ?d?)$")
_GAP = re.compile(r"\t|(?<![.?! ]) {2,}")
# What follows the date or time of a true entry: a gap, a quotation, a flag or a code.
_SET_OFF = re.compile(r'  |\t| "| Q\b| [A-Z]{4}')
# A line that ends in one of these words is not finished.
_DANGLING = frozenset("a an and at by for from in of on or the to until upon via with".split())


class Page:
    """`headings` maps a section's name to a pattern for its heading, in lower case without punctuation.

    A known heading counts even when nothing marks it as one, as in text from a PDF. With `inline`, so does
    `Heading: value`, except under one of the headings named in `prose`, where it is part of a note.
    """

    def __init__(
        self,
        doc: Document,
        rulebook: Rulebook,
        headings: Mapping[str, str] | None = None,
        *,
        inline: bool = False,
        prose: Collection[str] = (),
    ) -> None:
        self.spelling, self._columns = Spelling.of(doc, rulebook), rulebook.columns
        self.secrets = secrets_of(doc)
        name_of = _namer(*(headings or {}).items())
        # Each section with its name, or None for one that the use case does not know.
        self.sections: list[tuple[str | None, Section]] = []
        body: list[str] = []
        for section in open_sections(doc):
            name = name_of(key(section.title))
            bare = self.sections and self.sections[-1][0] and not any(map(str.strip, body))
            if inline and bare and not name and not any(map(str.strip, section.lines)):
                body.append(section.title)  # a section's only value, in bold or above a dividing line
                continue
            body, in_prose = self._open(name, section.title), name in prose
            for line in section.lines:
                if not (text := line.strip()):
                    body.append(line)
                    continue
                pair = field(line) if inline else None
                # A section's only value can read like a heading: "Clock Basis" over "grant date".
                if _could_head(text) and (name := name_of(key(text))) and self._may_end(body, inline):
                    body, in_prose = self._open(name, text), name in prose
                elif pair and not in_prose and text.lstrip("-*|\u2022 ")[:1].isupper() and (name := name_of(pair[0])):
                    body = self._open(name, pair[0])
                    body.append(pair[1])
                else:
                    body.append(line)

    def _may_end(self, body: list[str], inline: bool) -> bool:
        return not inline or self.sections[-1][0] is None or any(map(str.strip, body))

    def _open(self, name: str | None, title: str) -> list[str]:
        self.sections.append((name, Section(title, [])))
        return self.sections[-1][1].lines

    def has(self, name: str) -> bool:
        return any(found == name for found, _ in self.sections)

    def lines(self, name: str | None) -> list[str]:
        """The lines of every section of that name, with a blank one between sections."""
        return [line for found, section in self.sections if found == name for line in (*section.lines, "")]

    def fields(self, *, skip: Collection[str] = (), more: Iterable[tuple[str, str]] = ()) -> Fields:
        """The `Label: value` lines. Skip the sections of prose, so that a note cannot pass for a field."""
        lines = (line for name, section in self.sections if name not in skip for line in section.lines)
        return self.labelled([*filter(None, map(field, lines)), *more])

    def labelled(self, pairs: Iterable[tuple[str, str]]) -> Fields:
        return Fields(((key(label), value) for label, value in pairs), self.spelling, self._columns)


@lru_cache(maxsize=64)
def _namer(*headings: tuple[str, str]) -> Callable[[str], str | None]:
    known = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in headings) or "(?!)")

    @lru_cache(maxsize=256)
    def name_of(label: str) -> str | None:
        match = known.fullmatch(_NUMBERING.sub("", label))
        return match and match.lastgroup

    return name_of


def _could_head(text: str) -> bool:
    return len(text) < 50 and text.lstrip("0123456789.) ")[:1].isupper() and text[-1] not in '.,;"'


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
