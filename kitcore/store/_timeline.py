"""One entity's observations. Every verdict is a pure function of those at or before it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import from_json

from ..engine import Carried, Ruling, Snapshot, differences, judge
from ..rulebooks import rulebooks
from ..types import LOCAL_READERS, PERSON, AnyUseCase, Change, Notice, Reading, Record, Rulebook
from ._database import Database
from ._rows import (
    COLUMNS,
    DOUBTS,
    NEWS,
    READINGS,
    Correction,
    News,
    Row,
    digest,
    dump,
    dump_carried,
    dump_origin,
    now,
    time_key,
)

PassageKey = tuple[str | None, str | None, str | None]
_DERIVED = ", ".join(f"{name} = excluded.{name}" for name in Row._fields[3:])
_UPSERT = (
    f"INSERT INTO observations ({COLUMNS}) VALUES ({', '.join('?' * len(Row._fields))})"
    f" ON CONFLICT (entity, usecase, run_key) DO UPDATE SET {_DERIVED}"
)
_OWN = "entity = ? AND usecase = ?"
_DEMOTE = f"UPDATE observations SET latest = 0 WHERE {_OWN} AND run_key = ?"


def passage_key(item: Reading | Correction) -> PassageKey:
    return item.question, item.subject, item.text


class Book(NamedTuple):
    """A stored rulebook."""

    rules: Rulebook
    hash: str

    @classmethod
    def keep(cls, rules: Rulebook, db: Database) -> Book:
        # The keys that say how files are spelled have done their work in the record, and shape no verdict.
        settings = rules.model_dump_json(exclude=set(Rulebook.model_fields))
        db.run("INSERT INTO rulebooks VALUES (?, ?) ON CONFLICT DO NOTHING", (digest(settings), settings))
        return cls(rules, digest(settings))


class Timeline:
    """Use the methods that write inside one transaction."""

    def __init__(self, db: Database, usecase: AnyUseCase, entity: str) -> None:
        self._db, self._usecase, self._own = db, usecase, (entity, usecase.name)
        self._books: dict[str, Book] = {}

    def rows(self, clause: str = "ORDER BY run_key", *params: object) -> list[Row]:
        found = self._db.run(f"SELECT {COLUMNS} FROM observations WHERE {_OWN} {clause}", (*self._own, *params))
        return [Row(*row) for row in found]

    def up_to(self, run_key: str) -> list[Row]:
        return self.rows("AND run_key <= ? ORDER BY run_key DESC LIMIT 2", run_key)

    @cached_property
    def corrections(self) -> list[Correction]:
        found = self._db.run(f"SELECT correction FROM corrections WHERE {_OWN} ORDER BY number", self._own)
        return [Correction.model_validate_json(text) for (text,) in found]

    def add_correction(self, correction: Correction) -> None:
        values = (*self._own, len(self.corrections) + 1, dump(correction))
        self._db.run("INSERT INTO corrections VALUES (?, ?, ?, ?)", values)
        self.corrections.append(correction)

    def corrected(self, readings: Sequence[Reading]) -> list[Reading]:
        if not (labels := {passage_key(item): item.label for item in self.corrections if item.label}):
            return list(readings)
        settled = {"sure": True, "confidence": None, "candidates": (), "error": None, "reader": PERSON}
        return [
            reading.model_copy(update=settled | {"label": label})
            if (label := labels.get(passage_key(reading)))
            else reading
            for reading in readings
        ]

    def known(self, run_key: str, readers: Collection[str]) -> dict[PassageKey, Reading]:
        """What these readers or a person have already made of passages in this run or the one before."""
        stored = (reading for row in reversed(self.up_to(run_key)) for reading in READINGS.validate_json(row.readings))
        return {passage_key(r): r for r in stored if r.settled and (r.reader in readers or r.reader == PERSON)}

    def observe(self, seen: Snapshot, book: Book) -> dict[str, Any]:
        """Store a snapshot, bring later verdicts up to date, and give the fields of its `Result`."""
        record, run_key = seen.record, time_key(self._usecase.run_time(seen.record))
        record_json, notices = dump(record), []
        previous, old, has_later = self._around(run_key)
        if old and old.record != record_json and self._holds(old, record_json):
            record_json = old.record  # rulings are tied to this text
        before = READINGS.validate_json(old.readings) if old else []
        readings = self.corrected(_best(seen.readings, before))
        if old and old.receipt == seen.receipt:
            return _with_news(old.fields(self._usecase), NEWS.validate_json(old.news))
        if old and old.record == record_json:
            if old.rulebook != book.hash:
                message = "This run keeps the rulebook that judged it. `kitcore history --recompute` changes that."
                notices.append(Notice(code="rulebook_changed", message=message))
            if list(map(_gist, readings)) == list(map(_gist, before)) and old.doubts == dump(seen.doubts):
                return _with_news(old.fields(self._usecase), News(False, [], notices))
            book = self._book(old.rulebook)
        elif old:
            message = f"This replaces another snapshot of the same run ({old.source})."
            notices.append(Notice(code="replaced", message=message))

        # A file's name may hold bytes that are not text.
        origin = seen.source.encode(errors="backslashreplace").decode(), seen.receipt, now().isoformat()
        row = Row(
            *self._own, run_key, *origin, book.hash, record_json, dump(readings), dump(seen.doubts), dump_origin(record)
        )
        row, fields = self._judged(row, previous, record, readings, book.rules, latest=not has_later)
        later = self.rows("AND run_key > ? ORDER BY run_key", run_key) if has_later else []
        revised = (_revisions(old, row) if old else []) + self.replay(later, row)
        if later and not old:
            message = f"{len(later)} later run(s) were recomputed with this one."
            notices.append(Notice(code="back_filled", message=message))
        if revised:
            moved = "; ".join(f"{_when(c.run_at)}{c.field} {c.old} -> {c.new}" for c in revised[:6])
            more = f", and {len(revised) - 6} more" if len(revised) > 6 else ""
            notices.append(Notice(code="revised", message=f"Stored verdicts changed: {moved}{more}."))
            notices += self.unreported(run_key)
        news = News(bool(revised) or (bool(row.changed) and not old), revised, notices)
        self._db.run(_UPSERT, (*row[:-1], dump(news)))
        if previous and previous.latest:
            self._db.run(_DEMOTE, (*self._own, previous.run_key))
        return _with_news(fields, news)

    def _holds(self, row: Row, record_json: str) -> bool:
        """Whether a row that was stored before the record's class last changed has these same figures."""
        try:
            return dump(self._usecase.record.model_validate_json(row.record)) == record_json
        except ValidationError:
            return False

    def _around(self, run_key: str) -> tuple[Row | None, Row | None, bool]:
        """The run before this one, this run if it is stored, and whether any comes after."""
        newest = next(iter(self.rows("ORDER BY run_key DESC LIMIT 1")), None)
        if newest is None or newest.run_key < run_key:
            return newest, None, False
        rows = self.up_to(run_key)
        old = rows.pop(0) if rows and rows[0].run_key == run_key else None
        return rows[0] if rows else None, old, newest.run_key > run_key

    def unreported(self, after: str = "") -> list[Notice]:
        """Once-only actions that recomputing has put on runs whose results were handed over without them."""
        done = {action for (action,) in self._db.run(f"SELECT action FROM reported WHERE {_OWN}", self._own)}
        verdicts = (from_json(row.verdict) for row in self.rows("AND run_key > ? ORDER BY run_key", after))
        return [
            Notice(code="unreported", message=f"The {v['once']} of the run at {v['run_at']} has not been reported.")
            for v in verdicts
            if v["once"] and v["once"] not in done
        ]

    def replay(self, rows: Sequence[Row], previous: Row | None, book: Book | None = None) -> list[Change]:
        """Judge these rows again in order, each under its own rulebook unless one is given."""
        changes = []
        for old in rows:
            readings, used = self.corrected(READINGS.validate_json(old.readings)), book or self._book(old.rulebook)
            row = old._replace(readings=dump(readings), rulebook=used.hash)
            record = self._usecase.record.model_validate_json(old.record)
            previous, _ = self._judged(row, previous, record, readings, used.rules, latest=bool(old.latest))
            if previous != old:
                self._db.run(_UPSERT, previous)
                changes += _revisions(old, previous)
        return changes

    def _judged(
        self, row: Row, previous: Row | None, record: Record, readings: Sequence[Reading], rules: Rulebook, latest: bool
    ) -> tuple[Row, dict[str, Any]]:
        usecase = self._usecase
        own = (c for c in self.corrections if c.record_hash == digest(row.record))
        rulings = {correction.accepted: Ruling.STANDS for correction in own if correction.accepted}
        carried = previous.state(usecase) if previous else Carried()
        doubts = DOUBTS.validate_json(row.doubts)
        verdict = judge(usecase, record, readings, rules, carried, doubts=doubts, rulings=rulings)
        decision, run_at = verdict.decision, usecase.run_time(record)
        fields = verdict.conclusion()
        fields |= {"run_at": run_at, "once": decision.once, "fills": decision.fills, "changes": []}
        if previous:
            after = {"answer": from_json(dump(decision.answer)), "status": fields["status"]}
            moved = _moved(from_json(previous.verdict), after, run_at)
            fields["changes"] = [change for change in moved if change.field not in usecase.drifting]
        row = row._replace(
            verdict=dump(fields),
            carried=dump_carried(verdict.carried),
            status=fields["status"],
            urgency=fields["urgency"],
            changed=int(previous is None or bool(fields["changes"])),
            next_run=time_key(decision.next_run) or None,
            latest=int(latest),
        )
        return row, fields | verdict.grounds()

    def _book(self, key: str) -> Book:
        if key not in self._books:
            [(settings,)] = self._db.run("SELECT settings FROM rulebooks WHERE hash = ?", (key,))
            # Keys added since the run was stored take their defaults.
            name = self._usecase.name
            self._books[key] = Book(rulebooks([self._usecase], {name: from_json(settings)})[name], key)
        return self._books[key]


def _with_news(fields: dict[str, Any], news: News) -> dict[str, Any]:
    return fields | {"changed": news.changed, "revised": news.revised, "warnings": [*fields["warnings"], *news.notices]}


def _best(fresh: Sequence[Reading], stored: Sequence[Reading]) -> list[Reading]:
    """A failed or unsure second look does not undo what is known."""
    if not stored:
        return list(fresh)
    known = {passage_key(reading): reading for reading in stored}

    def worth(reading: Reading, rival: Reading) -> tuple[bool, ...]:
        # Of two that agree, a model's is kept, so that it is not paid for again.
        return reading.settled, reading.label is not None, reading.label == rival.label and _by_model(reading)

    return [
        old.model_copy(update={"ref": new.ref})
        if (old := known.get(passage_key(new))) and worth(old, new) > worth(new, old)
        else new
        for new in fresh
    ]


def _by_model(reading: Reading) -> bool:
    return reading.settled and reading.reader not in LOCAL_READERS


def _gist(reading: Reading) -> tuple[object, ...]:
    return *passage_key(reading), reading.ref, reading.label, reading.settled, reading.candidates, _by_model(reading)


def _moved(old: dict[str, Any], new: dict[str, Any], run_at: datetime | None) -> list[Change]:
    found = list(differences(old["answer"], new["answer"]))
    if old["status"] != new["status"]:
        found.append(("result.status", old["status"], new["status"]))
    return [Change(field=name, old=was, new=value, run_at=run_at) for name, was, value in found]


def _revisions(old: Row, new: Row) -> list[Change]:
    verdict = from_json(new.verdict)
    return _moved(from_json(old.verdict), verdict, verdict["run_at"])


def _when(run_at: datetime | None) -> str:
    return f"{run_at:%Y-%m-%d %H:%M} " if run_at else ""
