"""The default way to read a use case's record: from its model alone."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, get_args, get_origin

from pydantic import BaseModel

from ..types import Document, DocumentError, Rulebook
from ._columns import Part, squash
from ._fields import ModelT, wanted
from ._page import Page
from ._tables import Group, Tables


@cache
def _listed(model: type[BaseModel]) -> Mapping[str, Any]:
    """The type of the items of each field that is a list or a tuple."""
    kinds = {name: info.annotation for name, info in model.model_fields.items()}
    return {name: get_args(kind)[0] for name, kind in kinds.items() if get_origin(kind) in (list, tuple)}


def _is_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)


@cache
def _tables(model: type[BaseModel]) -> Tables:
    parts = {}
    for name, kind in _listed(model).items():
        prefix = "|".join(f"{squash(label).removesuffix('s')}s?" for label in wanted(model)[name].keys)
        names = {"text": ""}
        if _is_model(kind):
            # A name that the record has too, or that any table might have, needs the prefix or the part's own table.
            general = {"id", "date", "ref", *(squash(label) for want in wanted(model).values() for label in want.keys)}
            names = {
                field: ",".join("~" * (label in general) + label for label in map(squash, want.keys))
                for field, want in sorted(wanted(kind).items(), key=lambda item: item[0] == "id" or not item[1].text)
            }
        parts[name] = Part(prefix)
        parts[name].names = names
    needs = [name for name, want in wanted(model).items() if want.required and name != "id" and name not in parts]
    return Tables(model, names={"id": "~ref"}, parts=parts, needs=needs)


def has_fields(doc: Document, model: type[BaseModel]) -> bool:
    """Whether the document has a label or column for each required field."""
    if doc.tables:
        tables = _tables(model)
        found = tables.found_in(doc) - {"id"}
        return bool(found) and found.issuperset(tables.needs)
    required = [want for name, want in wanted(model).items() if want.required and name != "id"]
    return bool(required) and all(not doc.labels.isdisjoint(want.keys) for want in required)


def records(doc: Document, model: type[ModelT], rulebook: Rulebook) -> Iterator[ModelT | DocumentError]:
    """A record from each table row, or one from the `Label: value` lines. Without an id, its source is its id."""

    def build(group: Group) -> ModelT:
        values, given = group.values(), dict[str, Any]()
        for name, kind in _listed(model).items():
            if _is_model(kind):
                items = [group.fields(entry).fill(kind) for entry in group.each(name)]
            else:
                texts = (text for entry in group.each(name) for text in re.split(r"\n\s*\n", entry["text"]))
                items = [group.fields({}).value(kind, text, name) for text in texts]
            if items or wanted(model)[name].required:
                given[name] = items
        if "id" not in values:
            given["id"] = f"{doc.source}#{group.rows[0].place}"
        return group.fields(values).fill(model, **given)

    if doc.tables:
        yield from _tables(model).parse(doc, rulebook, build)
    else:
        fields = Page(doc, rulebook).fields()
        yield fields.fill(model, **({} if fields.has(model, "id") else {"id": doc.source}))
