"""What a snapshot does to its entity's timeline: it is new, a repeat, a replacement, a rival or a late arrival."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cache, cached_property
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import from_json

from ..engine import Snapshot, Verdict
from ..privacy import same_passage
from ..types import LOCAL_READERS, PERSON, Change, Notice, Origin, Reading, Record, Usage
from ._database import Database
from ._rivals import COPIES, Copy, precedence, rivals_of, stamp_of
from ._rows import NEWS, NONE, News, Provenance, Row, digest, dump, now, storable, time_key
from ._rules import Book
from ._seals import is_final
from ._series import enter
from ._timeline import Timeline, demote, revisions, save

_MOST_REVISIONS = 6
_OTHER_RULEBOOK = Notice(
    code="rulebook_changed",
    message="This run keeps the rulebook that judged it. `kitcore history --recompute` changes that.",
)


class Terms(NamedTuple):
    """How one `Kit` writes to the store."""

    # It looks readings up in the store, and writes to a temporary one.
    dry: bool = False
    # Handing a result over does not report it: it stays owed until the caller says that somebody has it.
    deferred: bool = False
    # It leaves alone what was read from a file as it now stands, since that read may have had better settings.
    only_new: bool = False
    # As in `Provenance`.
    recipe: str = ""


def store(db: Database, snapshots: Sequence[Snapshot], books: Mapping[str, Book], terms: Terms) -> list[dict[str, Any]]:
    """Store snapshots of distinct entities, bring later verdicts up to date, and give the fields of each `Result`.

    Each step is taken for all before the next. They share its statements, and its code stays in the CPU's cache.
    """
    stamp, stored_at = cache(stamp_of), now().isoformat()
    timelines = Timeline.several(db, [(seen.usecase, seen.record.id) for seen in snapshots])
    arrivals = [
        _Arrival(timeline, seen, books[seen.usecase.name], terms, stamp(seen.trail.file), stored_at)
        for seen, (timeline, _) in zip(snapshots, timelines, strict=True)
    ]
    for arrival, (_, newest) in zip(arrivals, timelines, strict=True):
        arrival.find_its_place(newest)
    fresh = [arrival for arrival in arrivals if not arrival.fields]
    verdicts = [arrival.judge() for arrival in fresh]
    rows = [arrival.conclude(verdict) for arrival, verdict in zip(fresh, verdicts, strict=True)]

    save(db, rows)
    demote(db, [arrival.previous for arrival in fresh if arrival.previous and arrival.previous.latest])
    enter(db, [arrival.seen for arrival in fresh])
    for arrival in fresh:
        for namesake in arrival.timeline.namesakes:
            namesake.replay(namesake.rows(), None)
    return [arrival.fields for arrival in arrivals]


class _Arrival:
    def __init__(
        self,
        timeline: Timeline,
        seen: Snapshot,
        book: Book,
        terms: Terms,
        stamp: tuple[int, int] | None,
        stored_at: str,
    ) -> None:
        self.timeline, self.seen, self._book, self._terms = timeline, seen, book, terms
        self._usecase = seen.usecase
        # Those of its `Result`, once they are known.
        self.fields: dict[str, Any] = {}
        self._notices: list[Notice] = []
        self._revised: list[Change] = []
        self._mates = [Copy.of(trail, record) for trail, record in seen.copies if trail.file and seen.trail.file]
        self._row = self._as_row(stamp, stored_at)

    @cached_property
    def _copy(self) -> Copy:
        return Copy.of(self.seen.trail, self.seen.record)

    def _as_row(self, stamp: tuple[int, int] | None, stored_at: str) -> Row:
        seen, origin, recipe = self.seen, Origin.of(self.seen.record), self._terms.recipe
        record = dump(seen.record)
        known = Provenance(
            evidence=dict(origin.evidence),
            reader=origin.reader,
            warnings=list(dict.fromkeys(seen.warnings if recipe else origin.warnings)),
            file=storable(seen.trail.file),
            stamp=stamp,
            recipe=recipe,
        )
        return Row(
            entity=seen.record.id,
            usecase=seen.usecase.name,
            run_key=time_key(seen.usecase.run_time(seen.record)),
            folded=seen.record.id.casefold(),
            source=storable(seen.trail.source),
            receipt=seen.receipt,
            stored_at=stored_at,
            rulebook=self._book.hash,
            record=record,
            figures=digest(record),
            doubts=dump(seen.doubts),
            origin=known.model_dump_json(),
            page=seen.trail.page,
            rivals=dump(rivals_of(seen.usecase, self._copy, self._mates)) if self._mates else NONE,
            usage=seen.usage.model_dump_json(exclude_defaults=True) if seen.usage.calls else "{}",
        )

    def find_its_place(self, newest: Row | None) -> None:
        """Among the stored runs. Where there is nothing new to judge, this gives it its `fields`."""
        if self._terms.only_new:
            for row in self.timeline.rows("AND run_key = ?", self._row.run_key):
                stored = Copy.stored(row)
                if stored.key == self._copy.key and stored.is_current:
                    self.fields = row.fields(self._usecase)
                    return
        self.previous, old, self._has_later = self._around(newest)
        self._old, self._kept = old, self._row
        if old is None:
            return
        if old.receipt == self.seen.receipt:  # the work was retried
            self.fields = _with_news(old.fields(self._usecase), NEWS.validate_json(old.news))
            return
        self._kept = self._merged(old)
        if _grounds(self._kept) == _grounds(old) and not self.timeline.is_stale(old):
            self.fields = self._repeat(old, self._kept)

    def judge(self) -> Verdict:
        row = self._kept
        book = self._book if row.rulebook == self._book.hash else None
        self._record = self._record_of(row)
        readings = None if self._old else self.seen.readings
        return self.timeline.verdict(row, self.previous, book, self._record, readings)

    def conclude(self, verdict: Verdict) -> Row:
        """Judge the later runs again, and give the row to save."""
        timeline, old = self.timeline, self._old
        row, fields = timeline.judged(self._kept, self.previous, self._record, verdict)
        if old:
            self._revised += revisions(old, row)
        if self._has_later:
            later = timeline.rows("AND run_key > ? ORDER BY run_key", row.run_key)
            self._revised += timeline.replay(later, row)
            if not old:
                self._note("back_filled", f"{len(later)} later run(s) were recomputed with this one.")
        news = self._news(is_new=bool(old.owed if old else row.changed))
        self.fields = _with_news(fields, news)
        owed = int(self._terms.deferred and news.changed)
        return row._replace(latest=int(not self._has_later), owed=owed, news=dump(news), seal=self._seal(row))

    def _around(self, newest: Row | None) -> tuple[Row | None, Row | None, bool]:
        """The run before this one, this run if it is stored, and whether any comes after."""
        timeline, run_key = self.timeline, self._row.run_key
        if newest and newest.stands_in and not self._row.stands_in:
            timeline.delete(newest)
            newest = timeline.newest()
        if newest and timeline.is_stale(newest) and not self._replaces_all(newest):
            self._revised += timeline.replay_all()
            newest = timeline.newest()
        if newest is None or newest.run_key < run_key:
            return newest, None, False
        rows = timeline.up_to(run_key)
        old = rows.pop(0) if rows and rows[0].run_key == run_key else None
        return rows[0] if rows else None, old, newest.run_key > run_key

    def _replaces_all(self, newest: Row) -> bool:
        """An entity's only run need not fit today's classes, when it is about to be read anew."""
        return newest.run_key == self._row.run_key and len(self.timeline.up_to(newest.run_key)) == 1

    def _merged(self, old: Row) -> Row:
        """The row to keep, where its run is stored already."""
        row, stored = self._row, Copy.stored(old)
        same = self._agrees(old)
        others = self._other_copies(old, stored)
        keeps_old = not same and self._outlasts(stored, others)
        rivals = dump(rivals_of(self._usecase, stored if keeps_old else self._copy, [*others, self._copy]))
        usage = (Usage.model_validate_json(old.usage) + self.seen.usage).model_dump_json(exclude_defaults=True)
        if keeps_old:
            return old._replace(rivals=rivals, usage=usage, receipt=row.receipt)

        readings = _best(self.seen.readings, old.stored_readings)
        row = row._replace(rivals=rivals, usage=usage, readings=dump(self.timeline.corrections.labelled(readings)))
        if not same:
            self._note("replaced", f"This replaces another snapshot of the same run ({old.source}).")
            return row
        if old.rulebook != row.rulebook:
            self._notices.append(_OTHER_RULEBOOK)
        if stored.key != self._copy.key and stored.is_current:  # two files say the same, and the first keeps the row
            row = row._replace(source=old.source, origin=old.origin, page=old.page)
        return row._replace(figures=old.figures, rulebook=old.rulebook)

    def _agrees(self, old: Row) -> bool:
        if old.record == self._row.record:
            return True
        if old.provenance.stamp is None and self.seen.trail.file:
            return _same_figures(from_json(old.record), from_json(self._row.record))  # the first release kept no stamp
        with suppress(ValidationError):  # the class may have gained a field
            return dump(old.parsed(self._usecase)) == self._row.record
        return False

    def _other_copies(self, old: Row, stored: Copy) -> list[Copy]:
        """What other files, or other rows of this one, say of the run now."""
        if not self.seen.trail.file:
            return []
        earlier = (copy for copy in (stored, *COPIES.validate_json(old.rivals)) if copy.key != self._copy.key)
        current = [copy for copy in earlier if copy.is_current and self._fits(copy)]
        return list({copy.key: copy for copy in (*current, *self._mates)}.values())

    def _fits(self, copy: Copy) -> bool:
        try:
            self._usecase.record.model_validate_json(copy.record)
        except ValidationError:
            return False
        return True

    def _outlasts(self, stored: Copy, others: Sequence[Copy]) -> bool:
        """Whether the stored figures stay, though this snapshot gives others."""
        was_mended = stored.key == self._copy.key and bool(stored.file)
        is_held = any(copy.record == stored.record for copy in others)
        if not self._fits(stored) or (was_mended and not is_held):
            return False
        order = precedence(self._usecase, stored, self._copy)
        if order > 0 and (is_held or self._usecase.issued(self.seen.record)):
            self._note("superseded", "A later copy of this run is stored, and this is its result.")
            return True
        return order == 0 and is_held

    def _record_of(self, row: Row) -> Record:
        """The snapshot's own record, if the row holds that."""
        if (row.record, row.origin) != (self._row.record, self._row.origin):
            return row.parsed(self._usecase)
        record, doubts = self.seen.record, self.seen.doubts
        origin = Origin.of(record)
        return record if list(origin.doubts) == list(doubts) else replace(origin, doubts=doubts).attach(record)

    def _repeat(self, old: Row, row: Row) -> dict[str, Any]:
        """Nothing that the verdict rests on has changed."""
        news = self._news(is_new=bool(old.owed))
        known = {name: getattr(row, name) for name in ("source", "origin", "page", "usage", "readings")}
        row = old._replace(**known)
        standing = old.seal if row == old else ""
        row = row._replace(owed=int(self._terms.deferred and news.changed), seal=self._seal(row) or standing)
        if row != old:
            self.timeline.save(row._replace(receipt=self.seen.receipt, news=dump(news)))
        return _with_news(row.fields(self._usecase), news)

    def _seal(self, row: Row) -> str:
        """The snapshot's, if the row is its own, has no rival, and leaves nothing to tell of or to try again."""
        seen, own = self.seen, self._row
        if not seen.trail.seal or row.rivals != NONE:
            return ""
        if (row.source, row.record, row.origin, row.rulebook) != (own.source, own.record, own.origin, own.rulebook):
            return ""
        return seen.trail.seal if is_final(seen, pages_are_recalled=bool(self._terms.recipe)) else ""

    def _note(self, code: str, message: str) -> None:
        self._notices.append(Notice(code=code, message=message))

    def _news(self, *, is_new: bool) -> News:
        revised = self._revised
        if revised:
            moved = "; ".join(f"{_when(c.run_at)}{c.field} {c.old} -> {c.new}" for c in revised[:_MOST_REVISIONS])
            if len(revised) > _MOST_REVISIONS:
                moved += f", and {len(revised) - _MOST_REVISIONS} more"
            self._note("revised", f"Stored verdicts changed: {moved}.")
            self._notices += self.timeline.unreported(self._row.run_key)
        return News(is_new or bool(revised), revised, self._notices)


def _with_news(fields: dict[str, Any], news: News) -> dict[str, Any]:
    return fields | {"changed": news.changed, "revised": news.revised, "warnings": [*fields["warnings"], *news.notices]}


def _grounds(row: Row) -> tuple[object, ...]:
    """What a verdict is made from."""
    gists = [
        (each["question"], each["ref"], each["subject"], each["text"], each["label"], each["sure"], each["candidates"])
        for each in from_json(row.readings)
    ]
    return row.record, row.doubts, row.rivals, row.page, gists


def _same_figures(old: Any, new: Any) -> bool:
    """Of two records as plain data. A field that the record's class has since gained or lost is no difference."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(_same_figures(old[key], new[key]) for key in old.keys() & new.keys())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_same_figures, old, new))
    if isinstance(old, str) and isinstance(new, str):
        return same_passage(old, new)
    return bool(old == new)


def _best(fresh: Sequence[Reading], stored: Sequence[Reading]) -> list[Reading]:
    """A failed, unsure or cheaper second look does not undo what is known."""
    known = {(reading.question, reading.subject, reading.text): reading for reading in stored}
    # A person's label is for one passage, and their correction puts it back there.
    by_readers = {(each.question, each.subject, each.text): each for each in stored if each.reader != PERSON}
    best = []
    for new in fresh:
        key = (new.question, new.subject, new.text)
        old, sent_to = by_readers.get(key), known[key].sent_to if key in known else ()
        chosen = old if old and _worth(old) > _worth(new) else new
        facts = {"ref": new.ref, "quote": new.quote, "sent_to": tuple(dict.fromkeys((*sent_to, *new.sent_to)))}
        best.append(chosen.model_copy(update=facts))
    return best


def _worth(reading: Reading) -> tuple[bool, ...]:
    return reading.settled, reading.label is not None, reading.settled and reading.reader not in LOCAL_READERS


def _when(run_at: datetime | None) -> str:
    return f"{run_at:%Y-%m-%d %H:%M} " if run_at else ""
