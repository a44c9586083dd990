"""A loaded document: text or tables, with its contact details found."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from ._privacy import Contacts, Secrets
from ._text import Section, field, key, plain, split_sections


class Table(NamedTuple):
    """A sheet or delimited file as it was saved, title rows and all. Each row has its number in the file."""

    name: str
    rows: Sequence[tuple[int, Sequence[str]]]


@dataclass(frozen=True)
class Document:
    """`as_of` is the caller's `as_of=`, for use cases that count against a day."""

    text: str = ""
    _: KW_ONLY
    source: str = "<text>"
    tables: Sequence[Table] = ()
    as_of: datetime | None = None
    # What the file shows a person beyond this text, such as "comments".
    _unread: Sequence[str] = ()

    @cached_property
    def _all_sections(self) -> list[Section]:
        return split_sections(plain(self.text).splitlines())

    @cached_property
    def _contacts(self) -> Contacts:
        return Contacts(self._all_sections)

    @cached_property
    def _secrets(self) -> Secrets:
        return self._contacts.secrets()

    @cached_property
    def sections(self) -> list[Section]:
        """The text under each heading, in plain punctuation, with contact sections blanked."""
        hidden = self._contacts.lines
        if not hidden:
            return self._all_sections
        return [
            section._replace(lines=["" if i in hidden else line for i, line in enumerate(section.lines, section.start)])
            for section in self._all_sections
        ]

    @cached_property
    def labels(self) -> frozenset[str]:
        """Every heading, field label and column name, in lower case without punctuation."""
        found = {key(cell) for table in self.tables for _, row in table.rows[:30] for cell in row}
        for section in self._all_sections:
            found.add(key(section.title))
            for line in section.lines:
                if pair := field(line):
                    found.add(pair[0])
                elif len(text := line.strip()) < 40:
                    found.add(key(text))
        return frozenset(found)

    def mask(self, text: str) -> str:
        """The text without this document's contact values, or any e-mail address or phone number."""
        return self._secrets.mask(text)

    def withhold(self, *values: str, people: Iterable[str] = ()) -> None:
        """Have `mask` hide these values and these people's names too."""
        for value in values:
            self._secrets.add(value)
        for name in people:
            self._secrets.add(name, person=True)

    @cached_property
    def sendable(self) -> str:
        """The whole text as a model may see it: no contact section, and none of its values elsewhere."""
        hidden = self._contacts.lines
        if not hidden:
            return self.text
        kept = (line for i, line in enumerate(plain(self.text).splitlines()) if i not in hidden)
        return self._contacts.secrets(whole_page=False).mask("\n".join(kept), any_contact=False)
