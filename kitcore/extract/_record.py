"""`extract=True`: a model copies a record's values from a page that no parser knows, and code checks the copy."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from functools import cache, cached_property
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from ..engine import Found
from ..layout import check_whole, found
from ..layout._fields import ABSENT, read_value, wanted
from ..layout._values import Spelling, find_dates, parse_amount, parse_date, parse_moment, quoted
from ..privacy import MASK, masked, withheld
from ..types import (
    AnyUseCase,
    Document,
    DocumentError,
    Doubt,
    Notice,
    Origin,
    PageReader,
    Record,
    Rulebook,
    explain,
    plain,
    reader_name,
)

_HOW = (
    "Copy each value exactly as the document writes it, with its unit. Work nothing out. Use null where it is silent."
)
_PARSERS: dict[object, Callable[[str, Spelling], object]] = {
    date: parse_date,
    datetime: parse_moment,
    Decimal: parse_amount,
    float: parse_amount,
}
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
        return await _extract(self.pages, self.usecase, self.doc, reader)


async def _extract(
    pages: RecordPages, usecase: AnyUseCase | None, doc: Document, reader: PageReader
) -> tuple[Found, bool]:
    text = masked(doc.text, withheld(doc))
    check_whole(text)
    usecase = usecase or await _choose(reader, pages.usecases, text)
    kind: type[BaseModel] = usecase.record
    copy = await reader.fill(_form(kind), text)
    page = _Page(text, Spelling.of(doc, pages.rulebooks[usecase.name]))
    values = page.read(kind, copy, "")
    for name, want in wanted(kind).items():
        # `as_of=` sets the day to count against, and stands in for a run time that the page lacks.
        if doc.as_of and "as of" in want.keys:
            is_day = _bare(kind.model_fields[name].annotation) is date
            values[name] = doc.as_of.date() if is_day else values.get(name, doc.as_of)
        elif name not in values and want.required and name == "id" and usecase.state is None:
            values[name] = doc.source
        elif name not in values and want.required:
            hint = "; give it with as_of" if "as of" in want.keys else ""
            raise DocumentError(f"{want.title}: is missing{hint}")
    try:
        record = usecase.record.model_validate(values, context=page.spelling)
    except ValidationError as error:
        raise DocumentError(explain(error)) from None
    if getattr(reader, "weak", False):
        page.doubts.append(Doubt(field="record", reason="A small model filled the record.", code="weak_model"))
    message = "A model filled the record. Code checked the values that it copied, but not its choices or omissions."
    warnings = [Notice(code="extracted", message=message)]
    if text != doc.text:
        warnings.append(Notice(code="withheld", message="A contact section was not sent to the model."))
    origin = Origin(doubts=page.doubts, warnings=warnings, reader=reader_name(reader))
    return found(usecase, origin.attach(record), doc), bool(page.doubts)


async def _choose(reader: PageReader, usecases: Sequence[AnyUseCase], text: str) -> AnyUseCase:
    answer = await reader.fill(_choice(tuple(usecases)), text)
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


def _bare(kind: Any) -> Any:
    """The type without its validators or its `| None`."""
    members = [member for member in get_args(kind) if member is not NoneType]
    if get_origin(kind) is Annotated or (get_origin(kind) in (Union, UnionType) and len(members) == 1):
        return _bare(members[0])
    return kind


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
        kind = _bare(kind)
        if _is_list(kind):
            return list[as_written(get_args(kind)[0])]  # type: ignore[misc]
        return _form(kind) if _is(kind, BaseModel) else kind if _is_choice(kind) else str

    fields: dict[str, Any] = {}
    for name, info in model.model_fields.items():
        if info.json_schema_extra != {"derived": True}:
            label = wanted(model)[name].title.removesuffix(f" ({name})")
            about = info.description or (label if label != name else None)
            fields[name] = (as_written(info.annotation) | None, Field(None, description=about))
    config = ConfigDict(coerce_numbers_to_str=True, json_schema_extra=_all_required)
    return create_model(model.__name__, __config__=config, __doc__=_HOW if _is(model, Record) else None, **fields)


def _words(text: str) -> str:
    return f" {' '.join(_TOKEN.findall(plain(text).casefold()))} "


class _Page:
    """Turns a model's copy into values, with a doubt for each that the page does not bear out."""

    def __init__(self, text: str, spelling: Spelling) -> None:
        self.spelling, self._text = spelling, plain(text)
        self._words, self._dates = _words(text), list(find_dates(self._text, spelling))
        self.doubts: list[Doubt] = []

    def read(self, kind: Any, copy: Any, path: str) -> Any:
        kind = _bare(kind)
        if _is_list(kind):
            items = (self.read(get_args(kind)[0], item, f"{path}.{i}") for i, item in enumerate(copy or ()))
            return [item for item in items if item is not None and item != {}]
        if copy is None or _is_choice(kind):
            return copy
        if _is(kind, BaseModel):
            fields = kind.model_fields
            found = {name: self.read(fields[name].annotation, each, f"{path}.{name}") for name, each in copy}
            return {name: value for name, value in found.items() if value is not None}
        text = plain(copy).strip()
        if ABSENT.fullmatch(text) and (kind is not str or not text or _words(text) not in self._words):
            return None
        with read_value(path[1:]):
            value = _PARSERS[kind](text, self.spelling) if kind in _PARSERS else text
        if path == ".id" and MASK in text:  # every such record would share one history
            raise DocumentError("id: holds a contact value, which was withheld from the model")
        if not self._holds(kind, text, value):
            reason = f"{path[1:]}: the model gave {quoted(text)}, which is not on the page."
            self.doubts.append(Doubt(field=f"record{path}", reason=reason, code="not_on_page"))
        return value

    def _holds(self, kind: Any, text: str, value: object) -> bool:
        if kind is date:
            return any(value == day for day, _ in self._dates) or _words(text) in self._words
        if kind in (int, float, Decimal):
            return _words(text) in self._without_dates or any(value == amount for amount in self._amounts())
        return _words(text) in self._words

    @cached_property
    def _without_dates(self) -> str:
        """The 12 of "12 March" does not bear out a term of 12."""
        edges = [0, *(edge for _, span in self._dates for edge in span), len(self._text)]
        return "/".join(_words(self._text[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True))

    def _amounts(self) -> Iterator[Decimal]:
        for word in set(self._without_dates.split()):
            with suppress(ValueError):
                yield parse_amount(word, self.spelling)
