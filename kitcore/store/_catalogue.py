"""The store across entities: lists, failures, what has been reported, and what may go."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from ..types import Result, Usage
from ._corrections import Correction, load_corrections
from ._database import Database
from ._rows import COLUMNS, Provenance, Row, dump, now, storable, time_key

_OWN = "entity = ? AND usecase = ?"
_UNREPORTED = (
    "once IS NOT NULL AND NOT EXISTS (SELECT 1 FROM reported r"
    " WHERE r.entity = observations.entity AND r.usecase = observations.usecase AND r.action = observations.once)"
)


class Report(NamedTuple):
    """When a once-only action was reported, and for which piece of work."""

    at: str
    receipt: str


class Filter(NamedTuple):
    """Which entities, by their latest run."""

    usecase: str | None = None
    status: str | None = None
    changed: bool = False
    waiting: bool = False
    search: str | None = None
    overdue_at: datetime | None = None

    def where(self) -> tuple[str, list[object]]:
        part = (self.search or "").casefold().replace("!", "!!").replace("%", "!%").replace("_", "!_")
        tests = {
            "usecase = ?": self.usecase,
            "status = ?": self.status,
            "changed = ?": int(self.changed),
            "waiting = ?": int(self.waiting),
            "folded LIKE ? ESCAPE '!'": part and f"%{part}%",
            "next_run < ?": time_key(self.overdue_at),
        }
        used = {test: value for test, value in tests.items() if value}
        return " AND ".join(["latest = 1", *used]), list(used.values())


class Catalogue:
    def __init__(self, db: Database) -> None:
        self._db = db

    def _rows(self, clause: str, params: Sequence[object] = ()) -> list[Row]:
        return [Row(*row) for row in self._db.run(f"SELECT {COLUMNS} FROM observations WHERE {clause}", params)]

    def runs(self, entity: str, usecase: str) -> list[Row]:
        return self._rows(f"{_OWN} ORDER BY run_key", (entity, usecase))

    def of_page(self, usecase: str, page: str) -> list[Row]:
        return self._rows("page = ? AND page <> '' AND usecase = ?", (page, usecase))

    def latest(self, chosen: Filter, limit: int | None = None, offset: int = 0) -> list[Row]:
        clause, params = chosen.where()
        order = "ORDER BY urgency DESC, status DESC, entity, usecase LIMIT ? OFFSET ?"
        return self._rows(f"{clause} {order}", (*params, 2**62 if limit is None else limit, offset))

    def count(self, chosen: Filter) -> int:
        clause, params = chosen.where()
        return int(self._db.run(f"SELECT count(*) FROM observations WHERE {clause}", params)[0][0])

    def usecases(self) -> list[str]:
        return sorted(name for (name,) in self._db.run("SELECT DISTINCT usecase FROM observations WHERE latest = 1"))

    def entities(self, id: str = "", *, exact: bool = False) -> list[tuple[str, str]]:
        """The id and use case of each entity whose id starts so."""
        test, params = ("entity = ?", (id,)) if exact else ("substr(entity, 1, ?) = ?", (len(id), id))
        select = f"SELECT entity, usecase FROM observations WHERE latest = 1 AND {test} ORDER BY entity"
        return [(entity, usecase) for entity, usecase in self._db.run(select, params)]

    def corrections(self, entity: tuple[str, str] | None) -> list[Correction]:
        return load_corrections(self._db, f"WHERE {_OWN}", entity) if entity else load_corrections(self._db)

    def owed(self) -> list[Row]:
        """Runs with an action that nobody has had, and news that no file will bring again."""
        stand_ins = (row for row in self._rows("owed = 1 AND page = ''") if row.stands_in and not row.once)
        return [*self._rows(_UNREPORTED), *stand_ins]

    def report_of(self, result: Result) -> Report | None:
        select = f"SELECT reported_at, receipt FROM reported WHERE {_OWN} AND action = ?"
        found = self._db.run(select, (result.id, result.usecase, result.once))
        return Report(*found[0]) if found else None

    def claim(self, result: Result, receipt: str) -> Report:
        """Note the result's action as reported, unless it is already. Gives the report that stands."""
        values = (result.id, result.usecase, result.once, now().isoformat(), receipt)
        self._db.run("INSERT INTO reported VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", values)
        report = self.report_of(result)
        assert report is not None
        return report

    def deliver(self, result: Result) -> None:
        if result.once:
            self.claim(result, "delivered")
        key = (result.id, result.usecase, time_key(result.run_at))
        self._db.run(f"UPDATE observations SET owed = 0 WHERE {_OWN} AND run_key = ? AND owed = 1", key)

    def failures(self) -> list[Result]:
        select = "SELECT source, usecase, entity, error, usage FROM failures ORDER BY file, source"
        return [
            Result(
                source=source,
                usecase=usecase,
                id=entity,
                status="failed",
                error=error,
                usage=Usage.model_validate_json(usage),
            )
            for source, usecase, entity, error, usage in self._db.run(select)
        ]

    def files(self) -> set[tuple[str, tuple[int, int] | None]]:
        """Each file that a stored run came from, with its stamp of then."""
        known = (
            Provenance.model_validate_json(origin) for (origin,) in self._db.run("SELECT origin FROM observations")
        )
        return {(each.file, each.stamp) for each in known}

    def failed_files(self) -> set[str]:
        return {file for (file,) in self._db.run("SELECT DISTINCT file FROM failures")}

    def add_failure(self, result: Result, file: str, read: str) -> None:
        error = storable(result.error or "").replace("\x00", "\ufffd")
        entity = result.id and storable(result.id).replace("\x00", "\ufffd")
        values = (file, storable(result.source), read, now().isoformat(), result.usecase, entity, error)
        self._db.run("DELETE FROM failures WHERE file = ? AND source = ?", values[:2])
        self._db.run("INSERT INTO failures VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*values, dump(result.usage)))

    def drop_failures(self, file: str, *, but_of: str) -> None:
        self._db.run("DELETE FROM failures WHERE file = ? AND receipt <> ?", (file, but_of))

    def dismiss(self, source: str) -> None:
        self._db.run("DELETE FROM failures WHERE source = ?", (source,))

    def settled(self, before: datetime, entity: tuple[str, str] | None = None) -> list[tuple[str, str]]:
        """Entities that are last heard of before then, with no doubt open, no run to come and no action owed."""
        select = (
            "SELECT entity, usecase FROM observations o WHERE latest = 1 AND waiting = 0 AND next_run IS NULL"
            " AND CASE WHEN run_key = '' THEN stored_at ELSE run_key END < ? AND NOT EXISTS (SELECT 1 FROM observations"
            f" WHERE entity = o.entity AND usecase = o.usecase AND {_UNREPORTED})"
        )
        if entity:
            select += f" AND {_OWN}"
        found = self._db.run(f"{select} ORDER BY entity", (time_key(before), *(entity or ())))
        return [(entity, usecase) for entity, usecase in found]

    def remove(self, entity: tuple[str, str], tables: Iterable[str]) -> None:
        for table in tables:
            self._db.run(f"DELETE FROM {table} WHERE {_OWN}", entity)

    def prune(self, entity: tuple[str, str]) -> None:
        """That an action was reported is kept, so that a file left in the inbox does not raise it again."""
        self.remove(entity, ("observations", "corrections", "series"))

    def forget(self, entity: tuple[str, str]) -> None:
        self.remove(entity, ("observations", "corrections", "series", "reported", "failures"))

    def prune_failures(self, before: datetime) -> None:
        self._db.run("DELETE FROM failures WHERE failed_at < ?", (time_key(before),))
