"""Entities that come one after another, as a meter's days do. Only the store sees that one between two is absent."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..types import AnyUseCase, Notice, Origin, Record
from ._database import Database
from ._rows import ABSENT, Row
from ._timeline import Timeline

_BESIDE = "SELECT entity FROM series WHERE usecase = ? AND name = ? AND position {} ? ORDER BY position {} LIMIT 1"


def enter(timeline: Timeline, record: Record) -> None:
    place = timeline.usecase.series(record)
    if place is not None:
        values = (timeline.usecase.name, *place, record.id)
        timeline.db.run("INSERT INTO series VALUES (?, ?, ?, ?, 0) ON CONFLICT DO NOTHING", values)


def absent_records(db: Database, usecase: AnyUseCase) -> list[Record]:
    """Stand-ins for what is absent beside each new entity. It is looked at again until nothing is."""
    found: dict[str, Record] = {}
    whole = []
    unchecked = "SELECT name, position, entity FROM series WHERE checked = 0 AND usecase = ?"
    for name, position, entity in db.run(unchecked, (usecase.name,)):
        place = (usecase.name, name, position)
        pairs = [(before, entity) for (before,) in db.run(_BESIDE.format("<", "DESC"), place)]
        pairs += [(entity, after) for (after,) in db.run(_BESIDE.format(">", "ASC"), place)]
        absent = {record.id: record for pair in pairs for record in _between(db, usecase, *pair)}
        found |= absent
        if not absent:
            whole.append(place)
    if whole:
        with db.transaction("series"):
            for place in whole:
                db.run("UPDATE series SET checked = 1 WHERE usecase = ? AND name = ? AND position = ?", place)
    return list(found.values())


def _between(db: Database, usecase: AnyUseCase, first: str, second: str) -> Iterator[Record]:
    def newest(entity: str) -> Row | None:
        return Timeline(db, usecase, entity).newest()

    before, after = newest(first), newest(second)
    if before is None or after is None or before.stands_in or after.stands_in:
        return
    warning = Notice(code=ABSENT, message=f"No file has held it, though files have held {first} and {second}.")
    for record in usecase.absent(before.parsed(usecase), after.parsed(usecase)):
        if newest(record.id) is None:
            origin = Origin.of(record)
            yield replace(origin, place=ABSENT, warnings=[*origin.warnings, warning]).attach(record)
