"""The step from format 1 to format 2 that SQL alone cannot take."""

from __future__ import annotations

from pydantic_core import from_json

from ._rows import digest
from .sqlite import Statements

_PAGE = 1000
_KEY = "(entity, usecase, run_key)"


def fill_format_2(db: Statements) -> None:
    select = f"SELECT entity, usecase, run_key, record, verdict FROM observations WHERE {_KEY} >= (?, ?, ?)"
    update = f"UPDATE observations SET folded = ?, figures = ?, once = ?, waiting = ? WHERE {_KEY} = (?, ?, ?)"
    start: tuple[str, ...] | None = ("", "", "")
    while start:
        rows = db.run(f"{select} ORDER BY entity, usecase, run_key LIMIT {_PAGE + 1}", start)
        start = rows.pop()[:3] if len(rows) > _PAGE else None
        for entity, usecase, run_key, record, verdict_json in rows:
            verdict = from_json(verdict_json)
            # Rulings were tied to the digest of the record's text.
            values = (entity.casefold(), digest(record), verdict["once"], int(verdict["status"] == "review"))
            db.run(update, (*values, entity, usecase, run_key))
