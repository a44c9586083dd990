"""The step from format 1 to format 2 that SQL alone cannot take."""

from __future__ import annotations

from pydantic_core import from_json

from ._old_flags import without_flags
from ._rows import DOUBTS, Provenance, digest, dump
from .sqlite import Statements

_PAGE = 1000
_KEY = "(entity, usecase, run_key)"
_SELECT = f"SELECT entity, usecase, run_key, record, doubts, verdict FROM observations WHERE {_KEY} >= (?, ?, ?)"


def fill_format_2(db: Statements) -> None:
    start: tuple[str, ...] | None = ("", "", "")
    while start:
        rows = db.run(f"{_SELECT} ORDER BY entity, usecase, run_key LIMIT {_PAGE + 1}", start)
        start = rows.pop()[:3] if len(rows) > _PAGE else None
        for entity, usecase, run_key, *stored in rows:
            values = _columns(entity, usecase, *stored)
            assigned = ", ".join(f"{name} = ?" for name in values)
            key = (entity, usecase, run_key)
            db.run(f"UPDATE observations SET {assigned} WHERE {_KEY} = (?, ?, ?)", (*values.values(), *key))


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
