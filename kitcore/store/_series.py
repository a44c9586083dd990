"""Entities that come one after another, as a meter's days do. Only the store sees that one between two is absent."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from ..types import AnyUseCase, Notice, Origin, Record
from ._database import Database
from ._rows import ABSENT, Row
from ._timeline import Timeline

_BESIDE = """SELECT entity, position FROM series WHERE usecase = ? AND name = ? AND position {} ?
    ORDER BY position {} LIMIT 1"""
_LAST = """SELECT entity FROM series AS this WHERE usecase = ? AND position = ? AND NOT EXISTS (SELECT 1 FROM series
    WHERE usecase = this.usecase AND name = this.name AND position > this.position)"""


def enter(timeline: Timeline, record: Record) -> None:
    place = timeline.usecase.series(record)
    if place is not None:
        values = (timeline.usecase.name, *place, record.id)
        timeline.db.run("INSERT INTO series VALUES (?, ?, ?, ?, 0) ON CONFLICT DO NOTHING", values)


def absent_records(db: Database, usecase: AnyUseCase) -> list[Record]:
    """Stand-ins for what is absent beside each new entity. It is looked at again until nothing is."""
    found: dict[str, Record] = {}
    whole: dict[str, tuple[str, str, str]] = {}
    # By position: each entity there that a new one follows, with that one.
    followed: dict[str, list[tuple[str, str]]] = {}
    unchecked = "SELECT name, position, entity FROM series WHERE checked = 0 AND usecase = ?"
    for name, position, entity in db.run(unchecked, (usecase.name,)):
        place = (usecase.name, name, position)
        pairs = [(entity, after) for after, _ in db.run(_BESIDE.format(">", "ASC"), place)]
        for before, earlier in db.run(_BESIDE.format("<", "DESC"), place):
            pairs.append((before, entity))
            followed.setdefault(earlier, []).append((before, entity))
        absent = {record.id: record for pair in pairs for record in _between(db, usecase, *pair)}
        found |= absent
        if not absent:
            whole[entity] = place
    for position, pairs in followed.items():
        for last, later in _stopped(db, usecase, position, pairs):
            for record in _between(db, usecase, last, later):
                found[record.id] = record
                whole.pop(later, None)
    if whole:
        with db.transaction("series"):
            for place in whole.values():
                db.run("UPDATE series SET checked = 1 WHERE usecase = ? AND name = ? AND position = ?", place)
    return list(found.values())


def _stopped(
    db: Database, usecase: AnyUseCase, position: str, followed: Sequence[tuple[str, str]]
) -> Iterator[tuple[str, str]]:
    """Each entity that ends its series here though another of its run has a next, with that next.

    A series that comes in files of its own, at other times, is not late merely because one of these came first.
    """

    @cache
    def next_of_run(run_key: str) -> str | None:
        for before, after in followed:
            newest = Timeline(db, usecase, after).newest()
            runs = {row.run_key for row in Timeline(db, usecase, before).rows() if not row.stands_in}
            if run_key in runs and newest and not newest.stands_in:
                return after
        return None

    for (entity,) in db.run(_LAST, (usecase.name, position)):
        last = Timeline(db, usecase, entity).newest()
        later = next_of_run(last.run_key) if last and not last.stands_in else None
        if later:
            yield entity, later


def _between(db: Database, usecase: AnyUseCase, first: str, second: str) -> Iterator[Record]:
    def newest(entity: str) -> Row | None:
        return Timeline(db, usecase, entity).newest()

    before, after = newest(first), newest(second)
    if before is None or after is None:
        return
    warning = Notice(code=ABSENT, message=f"No file has held it, though files have held {first} and {second}.")
    for record in usecase.absent(before.parsed(usecase), after.parsed(usecase)):
        if newest(record.id) is None:
            origin = Origin.of(record)
            yield replace(origin, place=ABSENT, warnings=[*origin.warnings, warning]).attach(record)
