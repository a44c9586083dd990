"""A loaded document: text or tables."""

from __future__ import annotations

import hashlib
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from functools import cached_property
from operator import itemgetter
from typing import Any, TypeVar

from ._evidence import Doubt, Notice, Quote
from ._table import Table
from ._text import Section, field, key, plain, split_sections

T = TypeVar("T")
_OFFSET = itemgetter(0)


@dataclass(frozen=True)
class Document:
    """`as_of` is the caller's `as_of=`, for use cases that count against a day."""

    text: str = ""
    _: KW_ONLY
    source: str = "<text>"
    tables: Sequence[Table] = ()
    as_of: datetime | None = None
    # The offset in the text at which each page, sheet or attachment starts, with its name.
    places: Sequence[tuple[int, str]] = ()
    # What the file shows a person that was not read, or not surely. One with a quote is about that text alone.
    doubts: Sequence[Doubt] = ()
    warnings: Sequence[Notice] = ()

    def quote(self, start: int, end: int) -> Quote:
        index = bisect_right(self.places, start, key=_OFFSET)
        return Quote(self.text[start:end], start, end, self.places[index - 1][1] if index else "")

    def once(self, make: Callable[[Document], T]) -> T:
        """`make(self)`, worked out the first time and kept for as long as the document is."""
        made: dict[object, Any] = self.__dict__.setdefault("_made", {})
        if make not in made:
            made[make] = make(self)
        value: T = made[make]
        return value

    @cached_property
    def digest(self) -> str:
        """Names the text, so that a store that keeps no pages can tell one that it has seen. Tables alone have none."""
        return hashlib.sha256(self.text.encode(errors="replace")).hexdigest()[:24] if self.text else ""

    @cached_property
    def sections(self) -> list[Section]:
        """The text under each heading, in plain punctuation."""
        return split_sections(plain(self.text).splitlines())

    @cached_property
    def labels(self) -> frozenset[str]:
        """Every heading, field label and column name, in lower case without punctuation."""
        found = {key(cell) for table in self.tables for _, row in table.rows[:30] for cell in row}
        for section in self.sections:
            found.add(key(section.title))
            for line in filter(None, section.lines):
                pair = field(line)
                if pair:
                    found.add(pair[0])
                elif len(line.strip()) < 40:
                    found.add(key(line.strip()))
        return frozenset(found)
