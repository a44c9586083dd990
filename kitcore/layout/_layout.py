"""A use case's one declaration of its names, which serves recognition, pages and tables."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, TypeVar

from ..types import Document, DocumentError, Rulebook
from ._fields import Fields
from ._kinds import wanted
from ._page import Page
from ._tables import Group, Tables

T = TypeVar("T")


def _worded_labels(doc: Document) -> list[str]:
    return [label for label in doc.labels if label[:1].isalpha()]


@dataclass(frozen=True, kw_only=True)
class Layout(Tables):
    """How a record lies in tables (see `Shape`) and on a page.

    `sections` has a pattern for the heading of each section that is not a field (see `Page`). With `inline`, a
    field's name heads a section too, except inside the sections of `remarks`. `from_page` and `from_rows` gather the
    record's `Fields`, under the names of the record's class, and decide nothing.
    """

    from_page: Callable[[Page], Fields] = Page.fields
    from_rows: Callable[[Group], Fields] = Group.own
    sections: Mapping[str, str] = field(default_factory=dict)
    inline: bool = False
    remarks: Collection[str] = ()

    def recognises(self, doc: Document) -> bool:
        """A page needs two marks if one goes by the field's own name, and otherwise three."""
        if doc.tables:
            return super().recognises(doc)
        own = {name for name, title in self._telling.items() if title in doc.labels}
        claims = chain.from_iterable(map(self.columns.claims, doc.once(_worded_labels)))
        marks = {claim.path for claim in claims if claim.on_page and not claim.weak}.intersection(self.marks)
        return len(own | marks) >= (2 if own else 3)

    @cached_property
    def _telling(self) -> dict[str, str]:
        """The own name of each field that tells this kind of page."""
        fields = wanted(self.model)
        names = {*self.marks, *self.needs} - ({self.by} - set(self.marks))
        return {name: fields[name].title_key for name in names if name in fields}

    def records(
        self, doc: Document, rulebook: Rulebook, build: Callable[[Fields, Any], T]
    ) -> Iterator[T | DocumentError]:
        if doc.tables:
            yield from self.parse(doc, rulebook, lambda group: build(self.from_rows(group), rulebook))
        else:
            page = Page(doc, rulebook, self.sections, inline=self.inline, prose=self.remarks, names=self.columns)
            yield build(self.from_page(page), rulebook)
