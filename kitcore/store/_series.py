"""Entities that come one after another, as a meter's days do. Only the store sees that one between two is absent."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache

from ..engine import Snapshot
from ..types import AnyUseCase, Notice, Origin, Record
from ._database import Database
from ._rows import ABSENT
from ._timeline import Timeline

_PAGE = 1000
_BESIDE = """(SELECT {} FROM series WHERE usecase = this.usecase AND name = this.name AND position {} this.position
    ORDER BY position {} LIMIT 1)"""
_UNCHECKED = f"""SELECT position, name, entity,
    {_BESIDE.format("entity", "<", "DESC")}, {_BESIDE.format("position", "<", "DESC")},
    {_BESIDE.format("CASE WHEN checked = 1 THEN entity END", ">", "ASC")}
    FROM series AS this WHERE checked = 0 AND usecase = ? AND (position, name) > (?, ?)
    ORDER BY this.position, this.name LIMIT ?"""
_LAST = """SELECT entity FROM series AS this WHERE usecase = ? AND position = ? AND NOT EXISTS (SELECT 1 FROM series
    WHERE usecase = this.usecase AND name = this.name AND position > this.position)"""


def enter(db: Database, snapshots: Sequence[Snapshot]) -> None:
    entries = []
    for seen in snapshots:
        place = seen.usecase.series(seen.record)
        if place is not None:
            entries.append((seen.usecase.name, *place, seen.record.id))
    db.run_many("INSERT INTO series VALUES (?, ?, ?, ?, 0) ON CONFLICT DO NOTHING", entries)


class Survey:
    """Finds stand-ins for what is absent beside each new entity. That is looked at again until nothing is."""

    def __init__(self, db: Database, usecase: AnyUseCase) -> None:
        self._db, self._usecase = db, usecase
        self._reached = ("", "")
        self._record = lru_cache(maxsize=256)(self._newest_record)
        self._ending_at = lru_cache(maxsize=8)(lambda position: db.run(_LAST, (usecase.name, position)))
        self.absent: dict[str, Record] = {}

    def advance(self) -> bool:
        """Look at some more of the new entities. False if none was left."""
        new = self._db.run(_UNCHECKED, (self._usecase.name, *self._reached, _PAGE))
        if not new:
            return False
        self._reached = new[-1][:2]
        whole: dict[str, tuple[str, str, str]] = {}
        # By position: each entity there that a new one follows, with that one.
        followed: dict[str, list[tuple[str, str]]] = {}
        # There is no `after` if that one is new too, since it looks back for itself.
        for position, name, entity, before, earlier, after in new:
            if before is not None:
                followed.setdefault(earlier, []).append((before, entity))
            lacks = [self._finds_between(before, entity), self._finds_between(entity, after)]
            if not any(lacks):
                whole[entity] = (self._usecase.name, name, position)
        for position, pairs in followed.items():
            for last, later in self._stopped(position, pairs):
                if self._finds_between(last, later):
                    whole.pop(later, None)
        if whole:
            with self._db.transaction("series"):
                update = "UPDATE series SET checked = 1 WHERE usecase = ? AND name = ? AND position = ?"
                self._db.run_many(update, list(whole.values()))
        return True

    def _stopped(self, position: str, followed: Sequence[tuple[str, str]]) -> Iterator[tuple[str, str]]:
        """Each entity that ends its series here though another of its run has a next, with that next.

        A series that comes in files of its own, at other times, is not late merely because one of these came first.
        """

        @cache
        def next_of_run(run_key: str) -> str | None:
            for before, after in followed:
                newest = self._timeline(after).newest()
                runs = {row.run_key for row in self._timeline(before).rows() if not row.stands_in}
                if run_key in runs and newest and not newest.stands_in:
                    return after
            return None

        for (entity,) in self._ending_at(position):
            last = self._timeline(entity).newest()
            later = next_of_run(last.run_key) if last and not last.stands_in else None
            if later:
                yield entity, later

    def _finds_between(self, first: str | None, second: str | None) -> bool:
        if first is None or second is None:
            return False
        before, after = self._record(first), self._record(second)
        if before is None or after is None:
            return False
        absent = [record for record in self._usecase.absent(before, after) if self._record(record.id) is None]
        for record in absent:
            warning = Notice(code=ABSENT, message=f"No file has held it, though files have held {first} and {second}.")
            origin = Origin.of(record)
            stand_in = replace(origin, place=ABSENT, warnings=[*origin.warnings, warning]).attach(record)
            self.absent.setdefault(record.id, stand_in)
        return bool(absent)

    def _timeline(self, entity: str) -> Timeline:
        return Timeline(self._db, self._usecase, entity)

    def _newest_record(self, entity: str) -> Record | None:
        row = self._timeline(entity).newest()
        return row.parsed(self._usecase) if row else None
