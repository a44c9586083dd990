"""One entity's observations. Every verdict is a pure function of those at or before it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

from pydantic_core import from_json

from .._judge import Carried, Verdict, differences, judge
from .._question import PERSON, Reading
from .._result import Change, Doubt, Notice
from .._usecase import AnyUseCase, Record, Rulebook
from ._database import Database
from ._rows import COLUMNS, DOUBTS, READINGS, Correction, Row, digest, dump, now, time_key

PassageKey = tuple[str | None, str | None, str | None]
_DERIVED = ", ".join(f"{name} = excluded.{name}" for name in Row._fields[3:])
_UPSERT = (
    f"INSERT INTO observations ({COLUMNS}) VALUES ({', '.join('?' * len(Row._fields))})"
    f" ON CONFLICT (entity, usecase, run_key) DO UPDATE SET {_DERIVED}"
)
_OWN = "entity = ? AND usecase = ?"


def passage_key(item: Reading | Correction) -> PassageKey:
    return item.question, item.subject, item.text


def settings_of(rulebook: Rulebook) -> str:
    """The keys that shape a verdict. Those that say how files are spelled have done their work in the record."""
    return rulebook.model_dump_json(exclude=set(Rulebook.model_fields))


class Timeline:
    """Use the methods that write inside one transaction."""

    def __init__(self, db: Database, usecase: AnyUseCase, entity: str) -> None:
        self._db, self._usecase, self._own = db, usecase, (entity, usecase.name)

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
        labels = {passage_key(item): item.label for item in self.corrections if item.label}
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

    def observe(
        self, source: str, record: Record, readings: Sequence[Reading], rulebook: Rulebook, doubts: Sequence[Doubt]
    ) -> dict[str, Any]:
        """Store a snapshot, bring later verdicts up to date, and give the fields of its `Result`."""
        run_at = self._usecase.run_time(record)
        run_key, record_json, book = time_key(run_at), dump(record), digest(settings_of(rulebook))
        rows = self.up_to(run_key)
        old = rows.pop(0) if rows and rows[0].run_key == run_key else None
        before = READINGS.validate_json(old.readings) if old else []
        readings = self.corrected(_best(readings, before))
        notices = []
        if old and old.record == record_json:
            if old.rulebook != book:
                message = (
                    "This run keeps the rulebook that it was judged under. `kitcore history --recompute` changes that."
                )
                notices.append(Notice(code="rulebook_changed", message=message))
            if list(map(_gist, readings)) == list(map(_gist, before)):
                return self._delivered(old.fields(self._usecase) | {"changed": False}, notices)
            rulebook = self._rulebook(old.rulebook)
        elif old:
            notices.append(
                Notice(code="replaced", message=f"This replaces another snapshot of the same run ({old.source}).")
            )

        later = self.rows("AND run_key > ? ORDER BY run_key", run_key)
        book = self.keep_rulebook(rulebook)
        row = Row(*self._own, run_key, source, now().isoformat(), book, record_json, dump(readings), dump(doubts))
        previous = rows[0] if rows else None
        row, verdict, fields = self._judged(row._replace(latest=int(not later)), previous, record, readings, rulebook)
        self._db.run(_UPSERT, row)
        if previous and previous.latest:
            self._db.run(
                f"UPDATE observations SET latest = 0 WHERE {_OWN} AND run_key = ?", (*self._own, previous.run_key)
            )

        revised = (_revisions(old, row) if old else []) + self.replay(later, row)
        if later and not old:
            notices.append(
                Notice(code="back_filled", message=f"{len(later)} later run(s) were recomputed with this one.")
            )
        if revised:
            moved = "; ".join(
                f"{_when(change.run_at)}{change.field} {change.old} -> {change.new}" for change in revised[:6]
            )
            notices.append(Notice(code="revised", message=f"Stored verdicts changed: {moved}."))
        changed = bool(revised) or (bool(row.changed) and not old)
        record = record.model_copy(update=verdict.decision.fills) if verdict.decision.fills else record
        return self._delivered(
            fields | {"record": record, "readings": readings, "revised": revised, "changed": changed}, notices
        )

    def replay(self, rows: Sequence[Row], previous: Row | None, rulebook: Rulebook | None = None) -> list[Change]:
        """Judge these rows again in order, each under its own rulebook unless one is given."""
        changes = []
        for old in rows:
            readings = self.corrected(READINGS.validate_json(old.readings))
            row = old._replace(
                readings=dump(readings), rulebook=self.keep_rulebook(rulebook) if rulebook else old.rulebook
            )
            record = self._usecase.record.model_validate_json(old.record)
            previous, _, _ = self._judged(row, previous, record, readings, rulebook or self._rulebook(old.rulebook))
            if previous != old:
                self._db.run(_UPSERT, previous)
                changes += _revisions(old, previous)
        return changes

    def _judged(
        self, row: Row, previous: Row | None, record: Record, readings: Sequence[Reading], rulebook: Rulebook
    ) -> tuple[Row, Verdict, dict[str, Any]]:
        usecase = self._usecase
        accepted = {c.accepted for c in self.corrections if c.accepted and c.record_hash == digest(row.record)}
        carried = previous.state(usecase) if previous else Carried()
        verdict = judge(
            usecase, record, readings, rulebook, carried, doubts=DOUBTS.validate_json(row.doubts), accepted=accepted
        )
        decision, run_at = verdict.decision, usecase.run_time(record)
        fields = verdict.fields() | {"run_at": run_at, "once": decision.once, "fills": decision.fills, "changes": []}
        if previous:
            after = {"answer": from_json(dump(decision.answer)), "status": fields["status"]}
            fields["changes"] = [
                c for c in _moved(from_json(previous.verdict), after, run_at) if c.field not in usecase.drifting
            ]
        row = row._replace(
            verdict=dump(fields),
            carried=dump({"state": verdict.carried.state, "others": verdict.carried.others}),
            status=fields["status"],
            urgency=fields["urgency"],
            changed=int(previous is None or bool(fields["changes"])),
            next_run=time_key(decision.next_run) or None,
        )
        return row, verdict, fields

    def _delivered(self, fields: dict[str, Any], notices: list[Notice]) -> dict[str, Any]:
        """Whether a once-only action was handed out before depends on arrival order, so it is no part of the verdict."""
        if action := fields["once"]:
            if earlier := self._db.run(
                f"SELECT reported_at FROM reported WHERE {_OWN} AND action = ?", (*self._own, action)
            ):
                message = f"The {action} was already reported at {earlier[0][0]}; do not issue it again."
                notices.append(Notice(code="already_reported", message=message))
                fields["already_reported"] = True
            else:
                self._db.run("INSERT INTO reported VALUES (?, ?, ?, ?)", (*self._own, action, now().isoformat()))
        return fields | {"warnings": [*fields["warnings"], *notices]}

    def keep_rulebook(self, rulebook: Rulebook) -> str:
        settings = settings_of(rulebook)
        self._db.run("INSERT INTO rulebooks VALUES (?, ?) ON CONFLICT DO NOTHING", (book := digest(settings), settings))
        return book

    def _rulebook(self, book: str) -> Rulebook:
        [(settings,)] = self._db.run("SELECT settings FROM rulebooks WHERE hash = ?", (book,))
        # Keys added since the run was stored take their defaults.
        from .._registry import rulebooks

        name = self._usecase.name
        return rulebooks([self._usecase], {name: from_json(settings)})[name]


def _best(fresh: Sequence[Reading], stored: Sequence[Reading]) -> list[Reading]:
    """A failed or unsure second look does not undo what is known."""
    if not stored:
        return list(fresh)
    known = {passage_key(reading): reading for reading in stored}

    def worth(reading: Reading) -> tuple[bool, bool]:
        return reading.settled, reading.label is not None

    return [
        old.model_copy(update={"ref": new.ref})
        if (old := known.get(passage_key(new))) and worth(old) > worth(new)
        else new
        for new in fresh
    ]


def _gist(reading: Reading) -> tuple[object, ...]:
    return *passage_key(reading), reading.ref, reading.label, reading.settled, reading.candidates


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
