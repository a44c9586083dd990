"""One entity's observations. Every verdict is a pure function of those at or before it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from ..engine import OVERRULED, Carried, Ruling, Verdict, differences, judge
from ..types import AnyUseCase, Change, DocumentError, Doubt, Notice, Origin, Reading, Record, Result, explain
from ._corrections import Correction, Corrections, load_corrections
from ._database import Database, one_of
from ._rivals import rival_doubts
from ._rows import COLUMNS, Row, dump, dump_carried, time_key
from ._rules import Book, code_digest

_UPSERT = (
    f"INSERT INTO observations ({COLUMNS}) VALUES ({', '.join('?' * len(Row._fields))})"
    " ON CONFLICT (entity, usecase, run_key) DO UPDATE SET "
    + ", ".join(f"{name} = excluded.{name}" for name in Row._fields[3:])
)
_OWN = "entity = ? AND usecase = ?"
_NO_PAST = Carried()


class Timeline:
    """Use the methods that write inside one transaction."""

    def __init__(self, db: Database, usecase: AnyUseCase, entity: str) -> None:
        self.db, self.usecase, self.entity = db, usecase, entity
        self._own = (entity, usecase.name)
        self._books: dict[str, Book] = {}

    @classmethod
    def several(cls, db: Database, entities: Sequence[tuple[AnyUseCase, str]]) -> list[tuple[Timeline, Row | None]]:
        """Each entity's timeline with its newest row. Two statements look up what all of them will need."""
        ids, folded = [entity for _, entity in entities], [entity.casefold() for _, entity in entities]
        latest: dict[tuple[str, str], dict[str, Row]] = {}
        select = f"SELECT {COLUMNS} FROM observations WHERE latest = 1 AND folded {one_of(folded)}"
        for row in map(Row._make, db.run(select, folded)):
            latest.setdefault((row.folded, row.usecase), {})[row.entity] = row
        corrected: dict[tuple[str, str], list[Correction]] = {}
        for correction in load_corrections(db, f"WHERE entity {one_of(ids)}", ids):
            corrected.setdefault((correction.id, correction.usecase), []).append(correction)

        found = []
        for usecase, entity in entities:
            timeline, alike = cls(db, usecase, entity), latest.get((entity.casefold(), usecase.name), {})
            timeline.corrections = Corrections(db, *timeline._own, corrected.get(timeline._own, []))
            newest = alike.pop(entity, None)
            if not alike:
                timeline.namesakes = []
            found.append((timeline, newest))
        return found

    def rows(self, clause: str = "ORDER BY run_key", *params: object) -> list[Row]:
        found = self.db.run(f"SELECT {COLUMNS} FROM observations WHERE {_OWN} {clause}", (*self._own, *params))
        return [Row(*row) for row in found]

    def up_to(self, run_key: str) -> list[Row]:
        """The last two rows, the later first."""
        return self.rows("AND run_key <= ? ORDER BY run_key DESC LIMIT 2", run_key)

    def newest(self) -> Row | None:
        return next(iter(self.rows("ORDER BY run_key DESC LIMIT 1")), None)

    def save(self, row: Row) -> None:
        save(self.db, [row])

    def delete(self, row: Row) -> None:
        self.db.run(f"DELETE FROM observations WHERE {_OWN} AND run_key = ?", (*self._own, row.run_key))

    @cached_property
    def corrections(self) -> Corrections:
        return Corrections(self.db, *self._own, load_corrections(self.db, f"WHERE {_OWN}", self._own))

    @cached_property
    def namesakes(self) -> list[Timeline]:
        """A monitor's other entities whose ids differ from this one's only in case."""
        if self.usecase.state is None:
            return []
        select = "SELECT entity FROM observations WHERE latest = 1 AND folded = ? AND usecase = ? AND entity <> ?"
        found = self.db.run(select, (self.entity.casefold(), self.usecase.name, self.entity))
        return [Timeline(self.db, self.usecase, entity) for (entity,) in sorted(found)]

    def book(self, key: str) -> Book:
        if key not in self._books:
            self._books[key] = Book.load(self.db, self.usecase, key)
        return self._books[key]

    def is_stale(self, row: Row) -> bool:
        """Whether other code than the use case's of today made its verdict."""
        return row.rules != code_digest(self.usecase)

    def verdict(
        self,
        row: Row,
        previous: Row | None,
        book: Book | None = None,
        record: Record | None = None,
        readings: Sequence[Reading] | None = None,
        trying: Mapping[str, int] | None = None,
    ) -> Verdict:
        """`record` and `readings` spare parsing the row's own. `trying` holds rulings beside those that are stored."""
        usecase, corrections = self.usecase, self.corrections
        record = record or row.parsed(usecase)
        if readings is None:
            readings = row.stored_readings
        rivals = rival_doubts(usecase, row, record)
        record, readings = corrections.edited(row, record), corrections.labelled(readings)
        doubts = [*Origin.of(record).doubts, *rivals]
        rulings = corrections.rulings(row, doubts)
        rulings.update(trying or {})

        carried = previous.state(usecase) if previous else _NO_PAST
        pasts, warnings = [], []
        for doubt, other in self._namesakes_pasts(row, previous):
            pasts.append((doubt, other.state))
            warnings.append(Notice(code=doubt.code, message=doubt.reason))
            if rulings.get(doubt.id) == Ruling.TURNED:
                carried = other
        rules = (book or self.book(row.rulebook)).rules
        verdict = judge(usecase, record, readings, rules, carried, doubts=doubts, pasts=pasts, rulings=rulings)
        verdict.decision.warnings += warnings
        return verdict

    def _namesakes_pasts(self, row: Row, previous: Row | None) -> Iterator[tuple[Doubt, Carried]]:
        between = "AND run_key > ? AND run_key < ? ORDER BY run_key DESC LIMIT 1"
        for namesake in self.namesakes:
            for last in namesake.rows(between, previous.run_key if previous else "", row.run_key):
                reason = f"Its id differs only in case from {last.entity}, so it may follow that one's runs."
                yield Doubt(code="similar_id", reason=reason), last.state(self.usecase)

    def judged(self, row: Row, previous: Row | None, record: Record, verdict: Verdict) -> tuple[Row, dict[str, Any]]:
        """The row with the columns that its verdict gives, and the fields of its `Result`."""
        usecase, decision, run_at = self.usecase, verdict.decision, self.usecase.run_time(record)
        fields = verdict.conclusion()
        fields |= {"run_at": run_at, "once": decision.once, "fills": decision.fills, "changes": []}
        if previous:
            new = {"answer": from_json(dump(decision.answer)), "status": fields["status"]}
            fields["changes"] = _moved(from_json(previous.verdict), new, run_at, usecase.drifting)
        if verdict.record is not record:
            unquoted = Origin.of(record).evidence.keys() - Origin.of(verdict.record).evidence.keys()
            fields |= {"record": verdict.record, "unquoted": sorted(unquoted)}
        row = row._replace(
            readings=dump(verdict.readings),
            verdict=dump(fields),
            carried=dump_carried(verdict.carried),
            status=fields["status"],
            urgency=fields["urgency"],
            changed=int(previous is None or bool(fields["changes"])),
            next_run=time_key(decision.next_run) or None,
            once=decision.once,
            waiting=int(any(doubt.code != OVERRULED for doubt in verdict.review)),
            rules=code_digest(usecase),
        )
        return row, fields | verdict.grounds()

    def rejudged(
        self, rows: Sequence[Row], previous: Row | None, book: Book | None = None
    ) -> Iterator[tuple[Row, Row]]:
        """Each row beside what it is when judged again, under its own rulebook unless one is given."""
        for old in rows:
            record = self._record(old)
            readings = self._refitted(old, record) if self.is_stale(old) else None
            verdict = self.verdict(old, previous, book, record, readings)
            row = old._replace(rulebook=book.hash) if book else old
            previous, _ = self.judged(row, previous, record, verdict)
            yield old, previous

    def replay(self, rows: Sequence[Row], previous: Row | None, book: Book | None = None) -> list[Change]:
        """Judge these rows again in order, and store them unsealed, since their files too may now give more."""
        changes = []
        for old, new in self.rejudged(rows, previous, book):
            if new != old or old.seal:
                self.save(new._replace(seal=""))
                changes += revisions(old, new)
        return changes

    def replay_all(self, book: Book | None = None) -> list[Change]:
        rows = self.rows()
        if any(map(self.is_stale, rows)):
            rows = self._retimed(rows)
        changes = self.replay(rows, None, book)
        for namesake in self.namesakes:
            namesake.replay(namesake.rows(), None)
        return changes

    def _retimed(self, rows: Sequence[Row]) -> list[Row]:
        """The rows under the run times that today's code gives them. Of two at one time, the last stored stays."""
        keyed = {}
        for row in sorted(rows, key=lambda row: row.stored_at):
            run_key = time_key(self.usecase.run_time(self._record(row)))
            keyed[run_key] = row._replace(run_key=run_key)
        last = max(keyed)
        moved = [keyed[run_key]._replace(latest=int(run_key == last)) for run_key in sorted(keyed)]
        if moved != rows:
            for row in rows:
                self.delete(row)
            save(self.db, moved)
        return moved

    def _record(self, row: Row) -> Record:
        try:
            return row.parsed(self.usecase)
        except ValidationError as error:
            raise DocumentError(
                f"a stored run of {self.entity} no longer fits {self.usecase.record.__name__} ({explain(error)})."
                " Give each new field a default, or drop its history with `kitcore forget`"
            ) from None

    def _refitted(self, row: Row, record: Record) -> list[Reading]:
        """A reading for each passage that today's code asks for. One that was never read is unsure."""
        stored = row.stored_readings
        by_slot = {reading.slot: reading for reading in stored}
        by_text = {(reading.question, reading.subject, reading.text): reading for reading in stored}
        readings = []
        for passage in self.usecase.ask(record):
            question = passage.question
            known = by_slot.get(passage.slot) or by_text.get((question.name, passage.subject, passage.text))
            if known is None:
                # Only a read of its file can mask the passage, so its text stays out of the reading.
                readings.append(Reading(sure=False, reader="none").of(passage, text=""))
            elif all(label in question.labels for label in (known.label, *known.candidates) if label):
                readings.append(known.model_copy(update={"ref": passage.ref}))
            else:
                readings.append(Reading(sure=False, reader="none").of(passage, text=known.text, quote=known.quote))
        return readings

    def result(self, revised: list[Change]) -> Result:
        """The latest run's, once these changes have been made."""
        row = self.newest()
        assert row is not None
        result = row.result(self.usecase)
        due = self.unreported() if revised else []
        return result.model_copy(update={"revised": revised, "warnings": [*result.warnings, *due]})

    def unreported(self, after: str = "") -> list[Notice]:
        """Once-only actions that recomputing has put on runs whose results were handed over without them."""
        done = {action for (action,) in self.db.run(f"SELECT action FROM reported WHERE {_OWN}", self._own)}
        rows = self.rows("AND run_key > ? AND once IS NOT NULL ORDER BY run_key", after)
        return [unreported(row) for row in rows if row.once not in done]


def save(db: Database, rows: Sequence[Row]) -> None:
    db.run_many(_UPSERT, rows)


def demote(db: Database, rows: Sequence[Row]) -> None:
    """These are no longer their entities' latest runs."""
    db.run_many(f"UPDATE observations SET latest = 0 WHERE {_OWN} AND run_key = ?", [row[:3] for row in rows])


def unreported(row: Row) -> Notice:
    run_at = from_json(row.verdict)["run_at"]
    return Notice(code="unreported", message=f"The {row.once} of the run at {run_at} has not been reported.")


def revisions(old: Row, new: Row) -> list[Change]:
    before, after = from_json(old.verdict), from_json(new.verdict)
    if new.provenance.recipe:
        before["answer"], after["answer"] = _by_place(before["answer"]), _by_place(after["answer"])
    return _moved(before, after, after["run_at"])


def _moved(
    old: dict[str, Any], new: dict[str, Any], run_at: datetime | None, ignored: Collection[str] = ()
) -> list[Change]:
    found = list(differences(old["answer"], new["answer"]))
    if old["status"] != new["status"]:
        found.append(("result.status", old["status"], new["status"]))
    return [Change(field=name, old=was, new=value, run_at=run_at) for name, was, value in found if name not in ignored]


def _by_place(value: Any) -> Any:
    """With each list as a mapping, so that a schema's changes go by the same paths as its evidence."""
    if isinstance(value, list):
        value = dict(enumerate(value))
    return {key: _by_place(item) for key, item in value.items()} if isinstance(value, dict) else value
