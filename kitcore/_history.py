"""A desk's side of the store: look at what is there, and correct it."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any, Self

from . import registry
from ._options import as_moment
from .rulebooks import rulebooks
from .store._database import connect, is_url
from .store._rows import COLUMNS, READINGS, Correction, Row, digest, now, time_key
from .store._timeline import Book, Timeline, passage_key
from .types import AnyUseCase, Change, ConfigError, PathLike, Reading, Result, StoreError, UseCaseRef

When = str | date | datetime | None


class History:
    """An existing state file. `usecase` adds use cases that are not installed, or picks one where ids collide."""

    def __init__(self, state: PathLike, *, usecase: UseCaseRef | Sequence[UseCaseRef] | None = None) -> None:
        if not is_url(state) and not os.path.exists(state):
            raise StoreError(f"{state} does not exist. `kitcore read --state FILE` makes it.")
        self._chosen = {found.name: found for found in registry.chosen(usecase)}
        self._usecases = {**registry.installed(), **self._chosen}
        self._db = connect(state)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def _results(self, clause: str, params: Sequence[object]) -> list[Result]:
        rows = (Row(*row) for row in self._db.run(f"SELECT {COLUMNS} FROM observations WHERE {clause}", params))
        return [row.result(self._usecases.get(row.usecase)) for row in rows]

    def runs(self, id: str, *, usecase: str | None = None) -> list[Result]:
        """One entity's results, oldest first. The start of an id will do if only one entity has it."""
        return self._results("entity = ? AND usecase = ? ORDER BY run_key", self._find(id, usecase))

    def worklist(self, *, limit: int | None = None, offset: int = 0, **filters: Any) -> list[Result]:
        """Each entity's latest result, most urgent first. The filters are those of `count`."""
        clause, params = _where(**filters)
        order = "ORDER BY urgency DESC, status DESC, entity, usecase LIMIT ? OFFSET ?"
        return self._results(f"{clause} {order}", (*params, 2**62 if limit is None else limit, offset))

    def count(
        self,
        *,
        usecase: str | None = None,
        status: str | None = None,
        changed: bool = False,
        search: str | None = None,
        overdue_at: When = None,
    ) -> int:
        """How many entities match. `search` is a part of the id, in any case."""
        clause, params = _where(usecase, status, changed, search, overdue_at)
        return int(self._db.run(f"SELECT count(*) FROM observations WHERE {clause}", params)[0][0])

    def overdue(self, as_of: When = None) -> list[Result]:
        """The latest result of each open entity whose next run should have come by `as_of`, by default now."""
        return self.worklist(overdue_at=as_of or now())

    def correct(
        self,
        id: str,
        label: str | None = None,
        *,
        author: str,
        ref: str | None = None,
        question: str | None = None,
        subject: str | None = None,
        run_at: When = None,
        usecase: str | None = None,
    ) -> Result:
        """Give a reading its right label, or with no label confirm it. The keywords must single out one passage.

        Returns the entity's latest result, with every verdict that moved in `revised`.
        """
        entity, kind = self._entity(id, usecase)
        with self._db.transaction(entity):
            timeline = Timeline(self._db, kind, entity)
            rows = timeline.rows()
            readings = [
                reading
                for row in _at(rows, run_at)
                for reading in READINGS.validate_json(row.readings)
                if ref in (None, reading.ref)
                and question in (None, reading.question)
                and subject in (None, reading.subject)
            ]
            reading, label = _one_reading(kind, readings, label)
            where = {"question": reading.question, "subject": reading.subject, "text": reading.text}
            was = {"old_label": reading.label, "old_reader": reading.reader}
            timeline.add_correction(_signed(kind, entity, author, label=label, **where, **was))
            return _latest(timeline, kind, timeline.replay(rows, None))

    def accept(self, id: str, code: str, *, author: str, run_at: When = None, usecase: str | None = None) -> Result:
        """Record that a person has looked into a warning, such as `missed_run`, and that the answer stands."""
        entity, kind = self._entity(id, usecase)
        with self._db.transaction(entity):
            timeline = Timeline(self._db, kind, entity)
            rows = timeline.rows()
            warned = [row for row in _at(rows, run_at) if any(w.code == code for w in row.result(kind).warnings)]
            if not warned:
                raise ConfigError(f"No stored run of {entity} has the warning {code!r}.")
            for row in warned:
                timeline.add_correction(_signed(kind, entity, author, accepted=code, record_hash=digest(row.record)))
            return _latest(timeline, kind, timeline.replay(rows, None))

    def recompute(self, rulebook: PathLike | Mapping[str, Any] | None = None, *, id: str | None = None) -> list[Result]:
        """Judge stored runs again under this rulebook. Returns the latest result of each entity that moved."""
        books = rulebooks(self._usecases.values(), rulebook)
        every = "SELECT entity, usecase FROM observations WHERE latest = 1 ORDER BY entity"
        moved = []
        for entity, name in [self._find(id, None)] if id else self._db.run(every):
            if self._chosen and name not in self._chosen:
                continue
            kind = self._usecase(name)
            with self._db.transaction(entity):
                timeline = Timeline(self._db, kind, entity)
                if changes := timeline.replay(timeline.rows(), None, Book.keep(books[name], self._db)):
                    moved.append(_latest(timeline, kind, changes))
        return moved

    def corrections(self, id: str | None = None, *, usecase: str | None = None) -> list[Correction]:
        """Every correction, or one entity's, oldest first within each entity."""
        clause, params = ("WHERE entity = ? AND usecase = ?", self._find(id, usecase)) if id else ("", ())
        found = self._db.run(f"SELECT correction FROM corrections {clause} ORDER BY entity, usecase, number", params)
        return [Correction.model_validate_json(text) for (text,) in found]

    def export_examples(self, path: PathLike) -> int:
        """Write each corrected passage with its latest label, as a file for `examples=`. Returns how many."""
        latest = {
            passage_key(item): item for item in sorted(self.corrections(), key=lambda item: item.at) if item.label
        }
        keys = {"question", "subject", "text", "label"}
        lines = [
            json.dumps({"v": 1} | item.model_dump(include=keys), ensure_ascii=False) + "\n" for item in latest.values()
        ]
        if os.path.exists(path) and os.path.exists(self._db.where) and os.path.samefile(path, self._db.where):
            raise ConfigError(f"{path} is the state file itself. Name another file.")
        try:
            Path(path).write_text("".join(lines), encoding="utf-8")
        except OSError as error:
            raise StoreError(f"Cannot write {path}: {error.strerror}.") from None
        return len(lines)

    def _find(self, id: str, usecase: str | None) -> tuple[str, str]:
        select = "SELECT DISTINCT entity, usecase FROM observations WHERE"
        for clause, params in (("entity = ?", (id,)), ("latest = 1 AND substr(entity, 1, ?) = ?", (len(id), id))):
            found = [
                (e, u) for e, u in self._db.run(f"{select} {clause} ORDER BY entity", params) if usecase in (None, u)
            ]
            if found := [pair for pair in found if pair[1] in self._chosen] or found:
                break
        if len(found) == 1:
            return found[0]
        if not found:
            raise ConfigError(f"{self._db.where} has no entity {id!r}.")
        raise ConfigError(f"{id!r} could be any of: {', '.join(f'{e} ({u})' for e, u in found[:10])}. Give more of it.")

    def _entity(self, id: str, usecase: str | None) -> tuple[str, AnyUseCase]:
        entity, name = self._find(id, usecase)
        return entity, self._usecase(name)

    def _usecase(self, name: str) -> AnyUseCase:
        if name not in self._usecases:
            raise ConfigError(f"The use case {name!r} is not installed. Name its file with usecase= or --usecase.")
        return self._usecases[name]


def _where(
    usecase: str | None = None,
    status: str | None = None,
    changed: bool = False,
    search: str | None = None,
    overdue_at: When = None,
) -> tuple[str, list[object]]:
    escaped = search and search.replace("!", "!!").replace("%", "!%").replace("_", "!_")
    tests = {
        "usecase = ?": usecase,
        "status = ?": status,
        "changed = ?": int(changed),
        "lower(entity) LIKE lower(?) ESCAPE '!'": escaped and f"%{escaped}%",
        "next_run < ?": time_key(as_moment(overdue_at)),
    }
    used = {test: value for test, value in tests.items() if value}
    return " AND ".join(["latest = 1", *used]), list(used.values())


def _at(rows: Sequence[Row], run_at: When) -> Sequence[Row]:
    """The rows of one run, or of one day (in UTC) if no time is given."""
    if run_at is None:
        return rows
    wanted = time_key(as_moment(run_at, "run_at"))
    return [row for row in rows if row.run_key == wanted] or [
        row for row in rows if wanted.endswith("T00:00:00.000000Z") and row.run_key[:10] == wanted[:10]
    ]


def _one_reading(usecase: AnyUseCase, readings: Sequence[Reading], label: str | None) -> tuple[Reading, str]:
    labels = {q.name: {str(name).casefold(): str(name) for name in q.labels} for q in usecase.questions}
    fitting = {passage_key(r): r for r in readings if label is None or label.casefold() in labels[r.question]}
    if readings and not fitting:
        known = ", ".join(dict.fromkeys(name for r in readings for name in labels[r.question].values()))
        raise ConfigError(f"{label!r} is not a label here. The labels are: {known}.")
    if len(fitting) != 1:
        listed = "; ".join(
            f"ref {r.ref}, question {r.question}" + f", subject {r.subject}" * bool(r.subject) for r in fitting.values()
        )
        raise ConfigError(
            f"Several readings match. Name one of: {listed}." if fitting else "No stored reading matches."
        )
    [reading] = fitting.values()
    if not (label or reading.label):
        raise ConfigError(
            f"That passage has no label to confirm. Give one of: {', '.join(labels[reading.question].values())}."
        )
    return reading, labels[reading.question][(label or reading.label or "").casefold()]


def _signed(usecase: AnyUseCase, entity: str, author: str, **what: str | None) -> Correction:
    if not author.strip():
        raise ConfigError("A correction needs its author.")
    return Correction(usecase=usecase.name, id=entity, author=author, at=now(), **what)


def _latest(timeline: Timeline, usecase: AnyUseCase, revised: list[Change]) -> Result:
    [row] = timeline.rows("ORDER BY run_key DESC LIMIT 1")
    result = row.result(usecase)
    due = timeline.unreported() if revised else []
    return result.model_copy(update={"revised": revised, "warnings": [*result.warnings, *due]})
