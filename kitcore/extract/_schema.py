"""`schema=`: the user's class as a use case, whose record a model fills."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from ..engine import Found
from ..layout import as_page, check_whole, found
from ..privacy import masked, withheld
from ..types import (
    ConfigError,
    Decision,
    Document,
    Doubt,
    Labels,
    Notice,
    Origin,
    PageReader,
    Passage,
    Record,
    Rulebook,
    UseCase,
    reader_name,
)


class Filled(Record):
    values: Any


class SchemaCase(UseCase[Filled, Any]):
    record = Filled

    def __init__(self, schema: Any) -> None:
        if not (isinstance(schema, type) and issubclass(schema, BaseModel)):
            raise ConfigError("schema= takes a Pydantic model class.")
        self.answer = schema
        self.name = schema.__name__  # type: ignore[misc]

    def ask(self, record: Filled) -> Iterable[Passage]:
        return ()

    def decide(self, record: Filled, labels: Labels, rulebook: Any, carried: Any) -> Decision[Any]:
        return Decision(record.values)


@dataclass(frozen=True)
class SchemaParser:
    case: SchemaCase
    rulebook: Rulebook

    def parse(self, doc: Document | Record) -> Iterator[Found]:
        if isinstance(doc, Record):
            raise ConfigError("schema= reads a page, not a record.")
        yield Found(self.case, _SchemaPage(self.case, as_page(doc) if doc.tables else doc))


@dataclass(frozen=True)
class _SchemaPage:
    case: SchemaCase
    doc: Document
    place: str = ""

    async def fill(self, reader: PageReader) -> tuple[Found, bool]:
        text = masked(self.doc.text, withheld(self.doc))
        check_whole(text)
        filled = self.case.answer.model_validate(await reader.fill(self.case.answer, text))
        doubts, warnings = [], []
        if self.case.answer.model_fields and not filled.model_fields_set:
            reason = "The model filled in nothing, so every field has its default."
            doubts.append(Doubt(code="empty_answer", reason=reason))
        if text != self.doc.text:
            warnings.append(Notice(code="withheld", message="A contact section was not sent to the model."))
        origin = Origin(doubts=doubts, warnings=warnings, reader=reader_name(reader))
        return found(self.case, origin.attach(Filled(id=self.doc.source, values=filled)), self.doc), bool(doubts)
