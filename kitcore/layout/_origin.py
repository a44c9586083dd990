"""Where in a table each record came from. It is kept beside the document, so `parse` can yield plain records."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from .._document import Document
from .._result import Doubt, Notice

T = TypeVar("T")


class Origin(NamedTuple):
    """`item` is held so that its `id` stays its own. `doc` masks the contact values of its rows alone."""

    item: object
    place: str = ""
    doc: Document | None = None
    warnings: Sequence[Notice] = ()
    doubts: Sequence[Doubt] = ()


def origins(doc: Document) -> dict[object, Origin]:
    """By the `id()` of what was yielded, and by the record's own id, which survives a copy."""
    found: dict[object, Origin] = vars(doc).setdefault("_origins", {})
    return found


def located(item: T, doc: Document, place: str) -> T:
    """The record or error, noted as coming from this place, such as "row 7". Its result's `source` ends with it."""
    origins(doc)[id(item)] = Origin(item, place)
    return item


def origin_of(item: object, doc: Document) -> Origin:
    known = origins(doc)
    return known.get(id(item)) or known.get(getattr(item, "id", None)) or Origin(item)
