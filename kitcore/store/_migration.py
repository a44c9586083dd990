"""The step from format 1 to format 2 that SQL alone cannot take."""

from __future__ import annotations

from typing import Any

from pydantic_core import from_json

from ..types import LOCAL_READERS, PERSON
from ._old_flags import without_flags
from ._rows import DOUBTS, Provenance, digest, dump
from .sqlite import Statements

_Passage = tuple[str, str | None, str]
_PAGE = 1000
_KEY = "(entity, usecase, run_key)"
_SELECT = (
    f"SELECT entity, usecase, run_key, readings, record, doubts, verdict FROM observations WHERE {_KEY} >= (?, ?, ?)"
)


def fill_format_2(db: Statements) -> None:
    first_readers = _first_readers(db)
    start: tuple[str, ...] | None = ("", "", "")
    while start:
        rows = db.run(f"{_SELECT} ORDER BY entity, usecase, run_key LIMIT {_PAGE + 1}", start)
        start = rows.pop()[:3] if len(rows) > _PAGE else None
        for entity, usecase, run_key, readings, *stored in rows:
            values = _columns(entity, usecase, *stored)
            values["readings"] = _with_sent_to(readings, first_readers.get((entity, usecase), {}))
            assigned = ", ".join(f"{name} = ?" for name in values)
            key = (entity, usecase, run_key)
            db.run(f"UPDATE observations SET {assigned} WHERE {_KEY} = (?, ?, ?)", (*values.values(), *key))


def _first_readers(db: Statements) -> dict[tuple[str, str], dict[_Passage, str]]:
    """By entity, who had read each passage that a person then labelled."""
    found: dict[tuple[str, str], dict[_Passage, str]] = {}
    for entity, usecase, text in db.run("SELECT entity, usecase, correction FROM corrections ORDER BY number"):
        made = from_json(text)
        if made["old_reader"]:
            found.setdefault((entity, usecase), {}).setdefault(_passage(made), made["old_reader"])
    return found


def _passage(item: dict[str, Any]) -> _Passage:
    return item["question"], item["subject"], item["text"]


def _with_sent_to(readings_json: str, first_readers: dict[_Passage, str]) -> str:
    """Format 1 named only the reader whose label stands, so that is all that is known to have been sent."""
    readings = from_json(readings_json)
    for reading in readings:
        reader = first_readers.get(_passage(reading), reading["reader"])
        reading["sent_to"] = [] if reader in (PERSON, *LOCAL_READERS) else [reader]
    return dump(readings)


def _columns(entity: str, usecase: str, record_json: str, doubts_json: str, verdict_json: str) -> dict[str, object]:
    old, verdict = from_json(record_json), from_json(verdict_json)
    record, doubts, warnings = without_flags(usecase, old)
    return {
        "folded": entity.casefold(),
        "record": record_json if record == old else dump(record),
        # Rulings were tied to the digest of the record's text, flags and all.
        "figures": digest(record_json),
        "doubts": dump([*DOUBTS.validate_json(doubts_json), *doubts]),
        "origin": Provenance(warnings=warnings).model_dump_json(exclude_defaults=True),
        "once": verdict["once"],
        "waiting": int(verdict["status"] == "review"),
    }
