"""`extract=True`: a model copies a record's values from a page that no parser knows, and code checks the copy."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema, create_model

from ..engine import Attempt, Copier
from ..layout import ITEM, Fields, Spelling, Value, check_whole, found, layout_of, read_value
from ..layout._kinds import ABSENT, bare, is_model, wanted
from ..privacy import MASK, masked, secrets_of, withheld
from ..types import (
    AnyUseCase,
    Document,
    DocumentError,
    Doubt,
    Notice,
    Origin,
    Record,
    Rulebook,
    TooLong,
    plain,
)
from ._copy import Leaf, Tree, leaves, mapped
from ._findings import WITHHELD, doubt_of
from ._form import form_of
from ._long import SHORTEST_PART, copy_page
from ._shape import KIND

_HOW = "Keep each value's unit. Work nothing out. Use null where the document is silent."
_KINDS = {date: "date", datetime: "datetime", Decimal: "decimal", float: "decimal"}
_EXTRACTED = Notice(
    code="extracted",
    message="A model filled the record. Code checked the values that it copied, but not its choices or omissions.",
)
_WEAK = Doubt(field="record", code="weak_model", reason="A small model filled the record.")


@dataclass(frozen=True)
class RecordPages:
    usecases: Sequence[AnyUseCase]
    rulebooks: Mapping[str, Rulebook]
    send_contacts: bool = False

    def __call__(self, usecase: AnyUseCase | None, doc: Document) -> _RecordPage:
        return _RecordPage(self, usecase, doc)


@dataclass(frozen=True)
class _RecordPage:
    pages: RecordPages
    usecase: AnyUseCase | None
    doc: Document
    place: str = ""

    async def fill(self, reader: Copier) -> Attempt:
        doc = self.doc
        check_whole(doc.text)
        hidden = [] if self.pages.send_contacts else withheld(doc)
        usecase = self.usecase or await _choose(reader, self.pages.usecases, masked(doc.text, hidden))
        rulebook = self.pages.rulebooks[usecase.name]
        model: type[BaseModel] = usecase.record
        copy = await copy_page(reader, form_of(_as_written(model), model.__name__), doc, hidden, rulebook)
        copy = mapped(copy, _without_absences)
        fields = _fields(copy, Fields((), Spelling.of(doc, rulebook), doc=doc), "")
        _complete(fields, usecase)
        record = usecase.build(fields, rulebook)

        found_doubts = filter(None, (doubt_of(path, leaf) for path, leaf in leaves(copy)))
        doubts = [doubt.model_copy(update={"field": f"record.{doubt.field}"}) for doubt in found_doubts]
        if reader.weak:
            doubts.append(_WEAK)
        warnings = [_EXTRACTED, WITHHELD] if hidden else [_EXTRACTED]
        built = Origin.of(record)
        origin = replace(
            built, doubts=[*doubts, *built.doubts], warnings=[*warnings, *built.warnings], reader=reader.name
        )
        return Attempt(found(usecase, origin.attach(record), doc), in_doubt=bool(doubts))


def _without_absences(leaf: Leaf) -> Leaf:
    """A copy such as "not on file" is no value, unless it is the page's own words for a text."""
    if isinstance(leaf.copied, str) and leaf.kind != "closed" and not leaf.quote and ABSENT.fullmatch(leaf.copied):
        return replace(leaf, value=None, trouble=None)
    return leaf


def _fields(copy: Tree, fields: Fields, path: str) -> Fields:
    """Puts a copy, or one item of a list in it, into these empty fields."""
    for name, child in copy.items() if isinstance(copy, dict) else [(ITEM, copy)]:
        if isinstance(child, Leaf):
            _put(fields, name, child)
            continue
        items: dict[str, Tree] = {path + name: child}
        if isinstance(child, list):
            items = {f"{path}{name}.{i}": item for i, item in enumerate(child)}
        fields.parts[name] = []
        for title, item in items.items():
            part = _fields(item, Fields((), fields.spelling, doc=fields.doc), f"{title}.")
            part.title = title
            if part.labels or part.parts or part.settled:
                fields.parts[name].append(part)
    return fields


def _put(fields: Fields, name: str, leaf: Leaf) -> None:
    if leaf.value in (None, ""):
        return
    # The page may have settled a date's order or year, which the copy alone leaves open.
    is_settled = leaf.kind == "date" and leaf.quote and not leaf.trouble
    fields.put(name, Value(plain(str(leaf.value if is_settled else leaf.copied)).strip(), leaf.quote))
    if leaf.kind == "closed":
        fields.settled[name] = leaf.value


def _complete(fields: Fields, usecase: AnyUseCase) -> None:
    """Adds what a letter does not say of itself: an id, and the day to count against."""
    model: type[BaseModel] = usecase.record
    doc, wants = fields.doc, wanted(model)
    fields.secrets = secrets_of(doc)
    if MASK in fields.text("id"):  # every such record would share one history
        raise DocumentError("id: holds a contact value, which was withheld from the model")
    if not fields.text("id") and wants["id"].required and usecase.state is None:
        fields.put("id", doc.source)
    claim = layout_of(usecase).columns.on_page("as of")
    if claim is None or claim.name not in wants:
        return
    name, want = claim.name, wants[claim.name]
    if doc.as_of and (bare(want.kind) is date or not fields.text(name)):
        fields.put(name, Value(doc.as_of.isoformat()))
    elif want.required and not fields.text(name):
        raise DocumentError(f"{want.title}: is missing; give it with as_of")


async def _choose(reader: Copier, usecases: Sequence[AnyUseCase], text: str) -> AnyUseCase:
    form = _choice(tuple(usecases))
    try:
        filling = await reader.fill(form, text)
    except TooLong:
        if len(text) < SHORTEST_PART:
            raise
        return await _choose(reader, usecases, text[: len(text) // 2])  # its start shows what kind it is
    with read_value(""):
        kind = vars(form.model_validate(filling, from_attributes=True))["kind"]
    for usecase in usecases:
        if usecase.name == kind:
            return usecase
    raise DocumentError(f"unrecognised: the model took it for none of {', '.join(each.name for each in usecases)}")


@cache
def _choice(usecases: tuple[AnyUseCase, ...]) -> type[BaseModel]:
    about = {each.name: type(each).__doc__ or sys.modules[type(each).__module__].__doc__ or "" for each in usecases}
    listed = " ".join(f"{name}: {text.strip().partition(chr(10))[0]}" for name, text in about.items())
    names: Any = Literal[(*about, "other")]
    return create_model("Kind", kind=(names, Field(description=f"Which question the document serves. {listed}")))


def _is(kind: Any, *bases: type) -> bool:
    return isinstance(kind, type) and issubclass(kind, bases)


def _is_list(kind: Any) -> bool:
    return get_origin(kind) in (list, tuple, set, frozenset, Sequence)


def _is_choice(kind: Any) -> bool:
    return get_origin(kind) is Literal or _is(kind, bool, Enum)


def _all_required(schema: dict[str, Any]) -> None:
    """Small models skip optional keys. A reply that leaves one out is still taken."""
    schema["required"] = list(schema["properties"])
    for each in schema["properties"].values():
        each.pop("default", None)


@cache
def _as_written(model: type[BaseModel]) -> type[BaseModel]:
    """The record's class with every field optional and no rule of its own, since `build` applies those."""

    def as_written(kind: Any) -> Any:
        kind = bare(kind)
        if _is_list(kind):
            return list[as_written(get_args(kind)[0])]  # type: ignore[misc]
        if is_model(kind):
            return _as_written(kind)
        if _is_choice(kind):
            return kind
        node = {"type": "string", KIND: _KINDS[kind]} if kind in _KINDS else {"type": "string"}
        return Annotated[str | int | float, WithJsonSchema(node)]

    fields: dict[str, Any] = {}
    for name, info in model.model_fields.items():
        if info.json_schema_extra != {"derived": True}:
            label = wanted(model)[name].title.removesuffix(f" ({name})")
            about = info.description or (label if label != name else None)
            fields[name] = (as_written(info.annotation) | None, Field(None, description=about))
    config = ConfigDict(json_schema_extra=_all_required)
    return create_model(model.__name__, __config__=config, __doc__=_HOW if _is(model, Record) else None, **fields)
