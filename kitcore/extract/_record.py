"""`extract=True`: a model copies a record's values from a page that no parser knows, and code checks the copy."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from enum import Enum
from functools import cache
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, create_model

from ..engine import Found
from ..layout import ITEM, Fields, Value, check_whole, found, layout_of, read_value
from ..layout._kinds import ABSENT, bare, is_model, wanted
from ..layout._quotes import PlainText
from ..layout._values import Spelling, find_dates, parse_amount, parse_date, quoted
from ..privacy import MASK, masked, secrets_of, withheld
from ..types import (
    AnyUseCase,
    Document,
    DocumentError,
    Doubt,
    Notice,
    Origin,
    PageReader,
    Quote,
    Record,
    Rulebook,
    plain,
    reader_name,
)

_HOW = (
    "Copy each value exactly as the document writes it, with its unit. Work nothing out. Use null where it is silent."
)
_TOKEN = re.compile(r"(?:(?<!\S)-)?\d+(?:[.,]\d+)*|[^\W\d_]+")


@dataclass(frozen=True)
class RecordPages:
    usecases: Sequence[AnyUseCase]
    rulebooks: Mapping[str, Rulebook]

    def __call__(self, usecase: AnyUseCase | None, doc: Document) -> _RecordPage:
        return _RecordPage(self, usecase, doc)


@dataclass(frozen=True)
class _RecordPage:
    pages: RecordPages
    usecase: AnyUseCase | None
    doc: Document
    place: str = ""

    async def fill(self, reader: PageReader) -> tuple[Found, bool]:
        doc = self.doc
        text = masked(doc.text, withheld(doc))
        check_whole(text)
        usecase = self.usecase or await _choose(reader, self.pages.usecases, text)
        rulebook = self.pages.rulebooks[usecase.name]
        copy = _Copy(doc, Spelling.of(doc, rulebook))
        model: type[BaseModel] = usecase.record
        fields = copy.fields(model, await _filled(reader, _form(model), text), "")
        _complete(fields, usecase)
        record = usecase.build(fields, rulebook)

        doubts = copy.doubts
        if getattr(reader, "weak", False):
            doubts.append(Doubt(field="record", reason="A small model filled the record.", code="weak_model"))
        message = "A model filled the record. Code checked the values that it copied, but not its choices or omissions."
        warnings = [Notice(code="extracted", message=message)]
        if text != doc.text:
            warnings.append(Notice(code="withheld", message="A contact section was not sent to the model."))
        built = Origin.of(record)
        origin = replace(
            built, doubts=[*doubts, *built.doubts], warnings=[*warnings, *built.warnings], reader=reader_name(reader)
        )
        return found(usecase, origin.attach(record), doc), bool(doubts)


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


async def _filled(reader: PageReader, form: type[BaseModel], text: str) -> BaseModel:
    """A reader may answer with plain data."""
    filling = await reader.fill(form, text)
    with read_value(""):
        return form.model_validate(filling, from_attributes=True)


async def _choose(reader: PageReader, usecases: Sequence[AnyUseCase], text: str) -> AnyUseCase:
    answer = await _filled(reader, _choice(tuple(usecases)), text)
    for usecase in usecases:
        if usecase.name == vars(answer)["kind"]:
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
def _form(model: type[BaseModel]) -> type[BaseModel]:
    """The model with text in place of each date and number, so that code does the converting and sees ambiguity."""

    def as_written(kind: Any) -> Any:
        kind = bare(kind)
        if _is_list(kind):
            return list[as_written(get_args(kind)[0])]  # type: ignore[misc]
        if is_model(kind):
            return _form(kind)
        return kind if _is_choice(kind) else str

    fields: dict[str, Any] = {}
    for name, info in model.model_fields.items():
        if info.json_schema_extra != {"derived": True}:
            label = wanted(model)[name].title.removesuffix(f" ({name})")
            about = info.description or (label if label != name else None)
            fields[name] = (as_written(info.annotation) | None, Field(None, description=about))
    config = ConfigDict(coerce_numbers_to_str=True, json_schema_extra=_all_required)
    return create_model(model.__name__, __config__=config, __doc__=_HOW if _is(model, Record) else None, **fields)


class _Copy:
    """Turns a model's copy into `Fields`, with a doubt for each value that the page does not bear out."""

    def __init__(self, doc: Document, spelling: Spelling) -> None:
        self._doc, self._spelling, self._page = doc, spelling, _Page(doc, spelling)
        self.doubts: list[Doubt] = []

    def fields(self, model: type[BaseModel], copy: Any, path: str) -> Fields:
        fields = Fields((), self._spelling, doc=self._doc)
        for name, value in copy:
            self._add(fields, name, bare(model.model_fields[name].annotation), value, path + name)
        return fields

    def _add(self, fields: Fields, name: str, kind: Any, value: Any, path: str) -> None:
        if _is_list(kind):
            item = bare(get_args(kind)[0])
            parts = (self._part(item, each, f"{path}.{index}") for index, each in enumerate(value or ()))
            fields.parts[name] = [part for part in parts if part.labels or part.parts or part.settled]
        elif value is None:
            return
        elif is_model(kind):
            fields.parts[name] = [self._part(kind, value, path)]
        elif _is_choice(kind):
            fields.put(name, str(value))
            fields.settled[name] = value
        else:
            self._add_text(fields, name, kind, plain(value).strip(), path)

    def _part(self, kind: Any, copy: Any, path: str) -> Fields:
        if is_model(kind):
            part = self.fields(kind, copy, f"{path}.")
        else:
            part = Fields((), self._spelling, doc=self._doc)
            self._add(part, ITEM, kind, copy, path)
        part.title = path
        return part

    def _add_text(self, fields: Fields, name: str, kind: Any, text: str, path: str) -> None:
        if not text:
            return
        where = self._page.find(kind, text, path)
        if ABSENT.fullmatch(text) and (kind is not str or isinstance(where, Doubt) or where.start is None):
            return
        if isinstance(where, Doubt):
            self.doubts.append(where)
        fields.put(name, Value(text, where if isinstance(where, Quote) else None))
        if kind is float:
            with suppress(ValueError):
                fields.settled[name] = parse_amount(text, self._spelling)


class _Page:
    """Finds a copied value on the page."""

    def __init__(self, doc: Document, spelling: Spelling) -> None:
        self._spelling, self._plain = spelling, PlainText(doc)
        shown = list(self._plain.text)
        for start, end in withheld(Document(self._plain.text)):
            shown[start:end] = " " * (end - start)
        self._dates = list(find_dates("".join(shown), spelling))
        self._in_dates = {at for _, span in self._dates for at in range(*span)}
        self._tokens = list(_TOKEN.finditer("".join(shown)))
        self._words = [token[0].casefold() for token in self._tokens]

    def find(self, kind: Any, text: str, path: str) -> Quote | Doubt:
        words = _TOKEN.findall(text.replace(MASK, " ").casefold())
        if not words:
            return Quote(text)
        for start, end in self._spans(kind, text, words):
            # The 12 of "12 March" does not bear out a term of 12.
            if kind not in (int, float, Decimal) or start not in self._in_dates:
                return self._plain.quote(start, end)
        reason = f"{path}: the model gave {quoted(text)}, which is not on the page."
        return Doubt(field=f"record.{path}", reason=reason, code="not_on_page")

    def _spans(self, kind: Any, text: str, words: list[str]) -> Iterator[tuple[int, int]]:
        for index, word in enumerate(self._words):
            if word == words[0] and self._words[index : index + len(words)] == words:
                yield self._tokens[index].start(), self._tokens[index + len(words) - 1].end()
        if kind is date:
            with suppress(ValueError):
                value = parse_date(text, self._spelling)
                yield from (span for day, span in self._dates if day == value)
        for token in self._tokens if kind in (float, Decimal) else ():
            with suppress(ValueError):
                if parse_amount(token[0], self._spelling) == parse_amount(text, self._spelling):
                    yield token.span()
