"""`schema=`: the user's class as a use case. A model fills its record, and its checks are its rules."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, get_args, get_origin

from pydantic import BaseModel

from ..engine import Attempt, Copier, Found
from ..formats import as_page
from ..privacy import withheld
from ..types import (
    ConfigError,
    Decision,
    Document,
    DocumentError,
    Doubt,
    Labels,
    Origin,
    Passage,
    Record,
    Rulebook,
    UseCase,
)
from ._checks import checks_of, run_checks
from ._copy import Tree, leaves, mapped
from ._findings import WITHHELD, doubt_of, evidence_of, narrowed
from ._form import form_of
from ._long import copy_page
from ._rows import rows_of
from ._typed import typed_change
from ._validate import validated

_EMPTY = Doubt(code="empty_answer", reason="The model filled in nothing, so every field has its default.")
_WEAK = Doubt(code="weak_model", reason="A small model gave this answer, and no check has passed on it.")


class Filled(Record):
    """`values` is the plain data that the schema validates, under its fields' own names."""

    values: Any


class SchemaCase(UseCase[Filled, Any]):
    record = Filled

    def __init__(self, schema: Any) -> None:
        model = get_args(schema)[0] if get_origin(schema) is list else schema
        if get_origin(model) or not (isinstance(model, type) and issubclass(model, BaseModel)):
            raise ConfigError("schema= takes a Pydantic model class, or a list of one, as in list[Line].")
        checks_of(model)  # so that a misspelt field is refused before anything is paid for
        self.answer = schema
        self.name = model.__name__ if model is schema else f"list[{model.__name__}]"  # type: ignore[misc]
        self.form = form_of(schema, model.__name__)

    def ask(self, record: Filled) -> Iterable[Passage]:
        return ()

    def decide(self, record: Filled, labels: Labels, rulebook: Any, carried: Any) -> Decision[Any]:
        answer = self.form.validate(record.values)
        self.form.dump(answer)  # a computed field that raises fails here, and not when the result is written
        decision = Decision(answer, doubts=run_checks(answer).failed)
        for reason in dict.fromkeys(doubt.reason for doubt in decision.doubts):
            decision.warn("check_failed", reason)
        return decision

    def change(self, record: Filled, path: str, text: str) -> dict[str, Any]:
        """The change to the record that sets the answer's field at `path` to what a person typed."""
        return typed_change(self.form, record.values, path, text)


@dataclass(frozen=True)
class SchemaParser:
    """A table is one page, or with `each_row` a page for each row."""

    case: SchemaCase
    rulebook: Rulebook
    each_row: bool = False
    send_contacts: bool = False

    def parse(self, doc: Document | Record) -> Iterator[Found]:
        if isinstance(doc, Filled):
            yield Found(self.case, doc)
        elif isinstance(doc, Record):
            raise ConfigError(f"schema= reads a page, not a {type(doc).__name__}.")
        elif doc.tables and self.each_row:
            for place, row in rows_of(doc):
                yield Found(self.case, row if isinstance(row, DocumentError) else self._page(row, place))
        else:
            yield Found(self.case, self._page(doc))

    def _page(self, doc: Document, place: str = "") -> _Page:
        return _Page(self, as_page(doc, send_contacts=self.send_contacts), place)


@dataclass(frozen=True)
class _Page:
    parser: SchemaParser
    doc: Document
    place: str = ""

    async def fill(self, reader: Copier) -> Attempt:
        case, doc = self.parser.case, self.doc
        hidden = [] if self.parser.send_contacts else withheld(doc)
        copy = await copy_page(reader, case.form, doc, hidden, self.parser.rulebook)
        copy, answer = validated(copy, case.form)
        checks = run_checks(answer)

        doubts = list(_doubts(copy))
        if copy == {} and case.form.shape.root.get("properties"):
            doubts.append(_EMPTY)
        if reader.weak and not checks.passed and not checks.failed:
            doubts.append(_WEAK)
        evidence = evidence_of(copy)
        origin = Origin(
            place=self.place,
            evidence=evidence,
            doubts=[*doubts, *narrowed(doc.doubts, evidence)],
            warnings=[*doc.warnings, WITHHELD] if hidden else doc.warnings,
            reader=reader.name,
        )
        record = Filled(id=self._id(), values=mapped(copy, lambda leaf: leaf.value))
        return Attempt(Found(case, origin.attach(record)), in_doubt=bool(doubts or checks.failed))

    def _id(self) -> str:
        """A text or an upload has only its number in the run for a name, so it goes by its content."""
        if self.doc.source.startswith("<"):
            return hashlib.sha256(self.doc.text.encode()).hexdigest()[:12]
        return f"{self.doc.source}#{self.place}" if self.place else self.doc.source


def _doubts(copy: Tree) -> Iterator[Doubt]:
    for path, leaf in leaves(copy):
        doubt = doubt_of(path, leaf)
        if doubt and leaf.rivals and "." not in leaf.name:  # a dict's key may hold a dot, and then has no path
            yield doubt.model_copy(update={"otherwise": {f"values.{path}": leaf.rivals[0]}})
        elif doubt:
            yield doubt
