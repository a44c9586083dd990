"""What people have said about one entity, and what that does to its readings, values and doubts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ValidationError

from ..engine import changed
from ..privacy import same_passage
from ..types import PERSON, Doubt, Origin, Reading, Record
from ._database import Database
from ._rows import Row, dump

_BY_A_PERSON = {"sure": True, "confidence": None, "candidates": (), "error": None, "reader": PERSON}


class Correction(BaseModel):
    """A person's label for a passage, their ruling on a doubt, or their value for a field of a schema."""

    usecase: str
    id: str
    # Its place among the entity's corrections, from 1.
    number: int = 0
    author: str
    at: datetime
    undone_by: str | None = None
    undone_at: datetime | None = None

    question: str | None = None
    subject: str | None = None
    text: str | None = None
    # The passages that were meant, and those with the same words that were not.
    refs: list[str] = []
    twins: list[str] = []
    label: str | None = None
    old_label: str | None = None
    old_reader: str | None = None
    old_reading: Reading | None = None

    # The doubt's code is in `accepted` if the answer stands, and else in `overruled`.
    accepted: str | None = None
    overruled: str | None = None
    way: int = 0
    doubt: str | None = None
    reason: str | None = None
    run_at: datetime | None = None
    record_hash: str | None = None

    path: str | None = None
    value: Any = None
    old_value: Any = None
    # The digest of the page, what the model had copied from it, and the change to its record.
    page: str | None = None
    copied: Any = None
    edits: dict[str, Any] = {}

    def covers(self, reading: Reading, run: Sequence[Reading]) -> bool:
        """A passage whose ref has moved is still the same passage, but not one beside it that has the same words."""
        if not self._is_about(reading) or reading.ref in self.twins:
            return False
        if not self.refs or reading.ref in self.refs:
            return True
        return sum(map(self._is_about, run)) == 1

    def _is_about(self, reading: Reading) -> bool:
        is_asked = (reading.question, reading.subject) == (self.question, self.subject)
        return is_asked and same_passage(self.text or "", reading.text)


class Corrections:
    """One entity's, oldest first."""

    def __init__(self, db: Database, entity: str, usecase: str, stored: list[Correction]) -> None:
        self._db, self._own, self.all = db, (entity, usecase), stored

    def add(self, correction: Correction) -> None:
        correction.number = len(self.all) + 1
        self._db.run("INSERT INTO corrections VALUES (?, ?, ?, ?)", (*self._own, correction.number, dump(correction)))
        self.all.append(correction)

    def undo(self, correction: Correction, author: str, at: datetime) -> None:
        correction.undone_by, correction.undone_at = author, at
        update = "UPDATE corrections SET correction = ? WHERE entity = ? AND usecase = ? AND number = ?"
        self._db.run(update, (dump(correction), *self._own, correction.number))

    @property
    def standing(self) -> list[Correction]:
        return [correction for correction in self.all if correction.undone_at is None]

    def labelled(self, readings: Sequence[Reading]) -> list[Reading]:
        """The readings with people's labels, and without those that were undone."""
        labels = [correction for correction in self.all if correction.label]
        if not labels:
            return list(readings)
        return [_labelled(each, [c for c in labels if c.covers(each, readings)]) for each in readings]

    def edited(self, row: Row, record: Record) -> Record:
        """The record with people's values, and without the doubts and quotes of the values that they replace."""
        copy = record
        for correction in self._values(row):
            origin = Origin.of(record)
            doubts = [doubt for doubt in origin.doubts if doubt.field != correction.path]
            evidence = dict(origin.evidence)
            if correction.value != correction.old_value:
                evidence.pop(correction.path or "", None)
            try:
                _check_place(copy, correction)
                edited = changed(record, correction.edits)
            except (LookupError, TypeError, ValidationError):
                reason = f"{correction.author} set {correction.path} to {correction.value}, but it has since moved."
                origin = replace(origin, doubts=[*origin.doubts, Doubt(code="value_moved", reason=reason)])
                record = origin.attach(record)
            else:
                record = replace(origin, doubts=doubts, evidence=evidence).attach(edited)
        return record

    def rulings(self, row: Row, doubts: Sequence[Doubt]) -> dict[str, int]:
        """For the judge. Once a value changes, what was ruled on the rules' own doubts no longer holds."""
        if not self.all:
            return {}
        last_edit = max((c.number for c in self._values(row) if c.value != c.old_value), default=0)
        of_the_record = {doubt.id for doubt in doubts}
        return {
            # The first release accepted a code, and not one doubt.
            correction.doubt or correction.accepted or "": correction.way
            for correction in self.standing
            if correction.record_hash == row.figures
            and (correction.number > last_edit or correction.doubt in of_the_record)
        }

    def _values(self, row: Row) -> list[Correction]:
        return [correction for correction in self.standing if correction.path and correction.page == row.page]


def load_corrections(db: Database, clause: str = "", params: Sequence[object] = ()) -> list[Correction]:
    found = db.run(f"SELECT number, correction FROM corrections {clause} ORDER BY entity, usecase, number", params)
    return [Correction.model_validate_json(text).model_copy(update={"number": number}) for number, text in found]


def _labelled(reading: Reading, corrections: Sequence[Correction]) -> Reading:
    standing = [correction for correction in corrections if correction.undone_at is None]
    if standing:
        return reading.model_copy(update=_BY_A_PERSON | {"label": standing[-1].label})
    if not corrections or reading.reader != PERSON:
        return reading
    first = corrections[0]
    # The first release did not keep how sure the reader was.
    old = first.old_reading or Reading(label=first.old_label, sure=False, reader=first.old_reader or "none")
    return reading.model_copy(update={name: getattr(old, name) for name in ("label", *_BY_A_PERSON)})


def _check_place(copy: Record, correction: Correction) -> None:
    """Raises `LookupError` if the page has been filled again, and the value's place in a list may be another's."""
    for path in correction.edits:
        is_in_a_list = any(step.isdigit() for step in path.split("."))
        if is_in_a_list and value_at(copy, path) not in (correction.copied, correction.value):
            raise LookupError(path)


def value_at(record: Record, path: str) -> Any:
    value: Any = record.model_dump(mode="json")
    for step in path.split("."):
        value = value[int(step)] if isinstance(value, list) else value.get(step)
        if value is None:
            break
    return value
