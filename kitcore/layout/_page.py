"""A text document cut into the sections that a use case knows."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, TypeVar

from .._privacy import is_contact_label
from .._text import Section, field, key, titled
from ._fields import Fields
from ._values import Spelling

if TYPE_CHECKING:
    from .._document import Document
    from .._usecase import Rulebook

T = TypeVar("T")
_NUMBERING = re.compile(r"^\d{1,2} (?=[a-z]{3})")


class Page:
    """`headings` maps a section's name to a pattern for its heading, in lower case without punctuation.

    A known heading counts even when nothing marks it as one, as in text from a PDF. With `inline`, so does
    `Heading: value`.
    """

    def __init__(
        self, doc: Document, rulebook: Rulebook, headings: Mapping[str, str] | None = None, *, inline: bool = False
    ) -> None:
        self.spelling, self._columns = Spelling.of(doc, rulebook), rulebook.columns
        known = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in (headings or {}).items()) or "(?!)")
        # Each section with its name, or None for one that the use case does not know.
        self.sections: list[tuple[str | None, Section]] = []

        def name_of(label: str) -> str | None:
            match = known.fullmatch(_NUMBERING.sub("", label))
            return match and match.lastgroup

        for section in doc.sections:
            body = self._open(name_of(key(section.title)), section.title)
            for line in section.lines:
                text = line.strip()
                if len(text) < 50 and text[:1].isalpha() and line[0] == text[0] and (name := name_of(key(text))):
                    # A section's only value can read like a heading: "Clock Basis" over "grant date".
                    if text[0].isupper() and self._may_end(body, inline):
                        body = self._open(name, text)
                        continue
                elif inline and text[:1].isupper() and (pair := field(line)) and (name := name_of(pair[0])):
                    body = self._open(name, pair[0])
                    line = pair[1]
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

    def fields(self, *, skip: Iterable[str] = (), more: Iterable[tuple[str, str]] = ()) -> Fields:
        """The `Label: value` lines. Skip the sections of prose, so that a note cannot pass for a field."""
        lines = (line for name, section in self.sections if name not in skip for line in section.lines)
        return self.labelled([*filter(None, map(_pair, lines)), *more])

    def labelled(self, pairs: Iterable[tuple[str, str]]) -> Fields:
        return Fields(((key(label), value) for label, value in pairs), self.spelling, self._columns)


def _pair(line: str) -> tuple[str, str] | None:
    if "|" in line and len(cells := _cells(line)) == 2:
        return cells[0], cells[1]
    return field(line)


def _cells(line: str) -> list[str]:
    return [cell.strip(" \t*`") for cell in line.strip().removeprefix("|").removesuffix("|").split("|")]


def pipe_rows(lines: Iterable[str]) -> Iterator[list[str]]:
    """The cells of each row of a Markdown or tab-separated table, header included."""
    for line in lines:
        if "|" in line and line.strip(" \t|:-+="):
            yield _cells(line)
        elif "\t" in line.strip():
            yield [cell.strip() for cell in line.split("\t")]


def entries(lines: Iterable[str], start: Callable[[str], tuple[T, str] | None]) -> Iterator[tuple[T | None, str]]:
    """A list whose entries may wrap. `start` gives the head and text of a line that opens one.

    Text that belongs to no entry comes with the head `None`.
    """
    head: T | None = None
    parts: list[str] = []
    for line in lines:
        text = line.strip()
        opened = start(text.lstrip("-*\u2022 ")) if text else None
        open_quote = bool(parts) and parts[0].startswith('"') and not parts[-1].endswith('"')
        if opened and open_quote and text.endswith('"') and text.count('"') == 1:
            opened = None  # a wrapped line that happens to begin like an entry
        pair = field(line)
        aside = not open_quote and ((titled(line) and line.istitle()) or (pair and is_contact_label(pair[0])))
        closed = bool(parts) and len(parts[-1]) > 1 and parts[0].startswith('"') and not open_quote
        if parts and (opened or not text or aside or (closed and not text[:1].islower())):
            yield head, " ".join(parts).strip()
            head, parts = None, []
        if opened:
            head, parts = opened[0], [opened[1].strip()]
        elif text and not aside:
            parts.append(text)
    if parts:
        yield head, " ".join(parts).strip()


def unquote(text: str) -> str:
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] == '"' else text
