"""The layout of a use case that declares none: it follows from the record's class alone."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import Any, get_args, get_origin

from pydantic import BaseModel

from ..types import AnyUseCase, Document, DocumentError, Rulebook
from ._columns import Part, squash
from ._fields import ITEM, Fields, ModelT
from ._kinds import is_model, wanted
from ._layout import Layout
from ._page import Page
from ._tables import Group


class _Implied(Layout):
    def recognises(self, doc: Document) -> bool:
        if doc.tables:
            found = self.found_in(doc) - {"id"}
            return bool(found) and found.issuperset(self.needs)
        required = [want for name, want in wanted(self.model).items() if want.required and name != "id"]
        return bool(required) and all(not doc.labels.isdisjoint(want.keys) for want in required)


def layout_of(usecase: AnyUseCase) -> Layout:
    model: type[BaseModel] = usecase.record
    return usecase.layout or _implied(model)


def has_fields(doc: Document, model: type[BaseModel]) -> bool:
    """Whether the document has a label or column for each required field."""
    return _implied(model).recognises(doc)


def records(doc: Document, model: type[ModelT], rulebook: Rulebook) -> Iterator[ModelT | DocumentError]:
    """A record from each table row, or one from the `Label: value` lines. Without an id, its source is its id."""
    return _implied(model).records(doc, rulebook, lambda fields, _: fields.fill(model))


@cache
def _listed(model: type[BaseModel]) -> Mapping[str, Any]:
    """The type of the items of each field that is a list or a tuple."""
    kinds = {name: info.annotation for name, info in model.model_fields.items()}
    return {name: get_args(kind)[0] for name, kind in kinds.items() if get_origin(kind) in (list, tuple)}


@cache
def _implied(model: type[BaseModel]) -> Layout:
    parts = {name: _part(model, name, kind) for name, kind in _listed(model).items()}
    needs = [name for name, want in wanted(model).items() if want.required and name != "id" and name not in parts]
    from_page, from_rows = partial(_from_page, model), partial(_from_rows, model)
    return _Implied(model, names={"id": "~ref"}, parts=parts, needs=needs, from_page=from_page, from_rows=from_rows)


def _part(model: type[BaseModel], name: str, kind: Any) -> Part:
    part = Part("|".join(f"{squash(label).removesuffix('s')}s?" for label in wanted(model)[name].keys))
    if not is_model(kind):
        part.names = {ITEM: ""}
        return part
    # A name that the record has too, or that any table might have, needs the prefix or the part's own table.
    general = {"id", "date", "ref", *(squash(label) for want in wanted(model).values() for label in want.keys)}
    for field, want in sorted(wanted(kind).items(), key=lambda item: item[0] == "id" or not item[1].text):
        part.names[field] = ",".join(f"~{label}" if label in general else label for label in map(squash, want.keys))
    return part


def _from_page(model: type[BaseModel], page: Page) -> Fields:
    fields = page.fields()
    if "id" in wanted(model) and not fields.has(model, "id"):
        fields.put("id", page.doc.source)
    return fields


def _from_rows(model: type[BaseModel], group: Group) -> Fields:
    fields = group.own()
    for name, kind in _listed(model).items():
        parts = group.parts(name)
        if not is_model(kind):
            parts = [paragraph for part in parts for paragraph in _paragraphs(part)]
        if parts or wanted(model)[name].required:
            fields.parts[name] = parts
    if not fields.all("id"):
        fields.put("id", f"{group.doc.source}#{group.rows[0].place}")
    return fields


def _paragraphs(cell: Fields) -> list[Fields]:
    value = cell.first(ITEM)
    return [cell.part(text=value._replace(text=text)) for text in re.split(r"\n\s*\n", value.text)]
