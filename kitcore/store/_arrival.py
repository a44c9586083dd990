"""What a snapshot does to its entity's timeline: it is new, a repeat, a replacement, a rival or a late arrival."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import from_json

from ..engine import Snapshot
from ..privacy import same_passage
from ..types import LOCAL_READERS, PERSON, Change, Notice, Origin, Reading, Record, Usage
from ._rivals import COPIES, Copy, precedence, rivals_of
from ._rows import NEWS, READINGS, News, Provenance, Row, digest, dump, now, storable, time_key
from ._rules import Book
from ._series import enter
from ._timeline import Timeline, revisions

_MOST_REVISIONS = 6
_OTHER_RULEBOOK = Notice(
    code="rulebook_changed",
    message="This run keeps the rulebook that judged it. `kitcore history --recompute` changes that.",
)


class Terms(NamedTuple):
    """How one `Kit` writes to the store."""

    # It looks readings up in the store, and writes to memory.
    dry: bool = False
    # Handing a result over does not report it: it stays owed until the caller says that somebody has it.
    deferred: bool = False
    # It leaves alone what was read from a file as it now stands, since that read may have had better settings.
    only_new: bool = False
    # As in `Provenance`.
    recipe: str = ""


class Arrival:
    def __init__(self, timeline: Timeline, seen: Snapshot, book: Book, terms: Terms) -> None:
        self._timeline, self._seen, self._book, self._terms = timeline, seen, book, terms
        self._usecase = seen.usecase
        self._copy = Copy.of(seen.trail, seen.record)
        self._mates = [Copy.of(trail, record) for trail, record in seen.copies if trail.file and seen.trail.file]
        self._notices: list[Notice] = []
        self._revised: list[Change] = []
        self._row = self._as_row(terms.recipe)

    def _as_row(self, recipe: str) -> Row:
        seen, copy, origin = self._seen, self._copy, Origin.of(self._seen.record)
        known = Provenance(
            evidence=dict(origin.evidence),
            reader=origin.reader,
            warnings=list(dict.fromkeys(seen.warnings if recipe else origin.warnings)),
            file=copy.file,
            stamp=copy.stamp,
            recipe=recipe,
        )
        return Row(
            entity=seen.record.id,
            usecase=seen.usecase.name,
            run_key=time_key(seen.usecase.run_time(seen.record)),
            folded=seen.record.id.casefold(),
            source=storable(seen.trail.source),
            receipt=seen.receipt,
            stored_at=now().isoformat(),
            rulebook=self._book.hash,
            record=copy.record,
            figures=digest(copy.record),
            readings=dump(seen.readings),
            doubts=dump(seen.doubts),
            origin=known.model_dump_json(),
            page=seen.trail.page,
            rivals=dump(rivals_of(seen.usecase, copy, self._mates)) if self._mates else "[]",
            usage=seen.usage.model_dump_json(exclude_defaults=True) if seen.usage.calls else "{}",
        )

    def store(self) -> dict[str, Any]:
        """Store the snapshot, bring later verdicts up to date, and give the fields of its `Result`."""
        timeline = self._timeline
        if self._terms.only_new:
            for row in timeline.rows("AND run_key = ?", self._row.run_key):
                stored = Copy.stored(row)
                if stored.key == self._copy.key and stored.is_current:
                    return row.fields(self._usecase)
        previous, old, has_later = self._around()
        if old and old.receipt == self._seen.receipt:  # the work was retried
            return _with_news(old.fields(self._usecase), NEWS.validate_json(old.news))
        row = self._merged(old) if old else self._row
        if old and _grounds(row) == _grounds(old) and not timeline.is_stale(old):
            return self._repeat(old, row)

        book = self._book if row.rulebook == self._book.hash else None
        row, fields = timeline.judged(row._replace(latest=int(not has_later)), previous, book, self._record_of(row))
        later = timeline.rows("AND run_key > ? ORDER BY run_key", row.run_key) if has_later else []
        self._revised += revisions(old, row) if old else []
        self._revised += timeline.replay(later, row)
        if later and not old:
            self._note("back_filled", f"{len(later)} later run(s) were recomputed with this one.")
        news = self._news(is_new=bool(old.owed if old else row.changed))
        timeline.save(row._replace(owed=int(self._terms.deferred and news.changed), news=dump(news)))
        if previous and previous.latest:
            timeline.demote(previous)
        for namesake in timeline.namesakes:
            namesake.replay(namesake.rows(), None)
        enter(timeline, self._seen.record)
        return _with_news(fields, news)

    def _around(self) -> tuple[Row | None, Row | None, bool]:
        """The run before this one, this run if it is stored, and whether any comes after."""
        timeline, run_key = self._timeline, self._row.run_key
        newest = timeline.newest()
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
        return newest.run_key == self._row.run_key and len(self._timeline.up_to(newest.run_key)) == 1

    def _merged(self, old: Row) -> Row:
        """The row to keep, where its run is stored already."""
        row, stored = self._row, Copy.stored(old)
        same = self._agrees(old)
        others = self._other_copies(old, stored)
        keeps_old = not same and self._outlasts(stored, others)
        rivals = dump(rivals_of(self._usecase, stored if keeps_old else self._copy, [*others, self._copy]))
        usage = (Usage.model_validate_json(old.usage) + self._seen.usage).model_dump_json(exclude_defaults=True)
        if keeps_old:
            return old._replace(rivals=rivals, usage=usage, receipt=row.receipt)

        readings = _best(self._seen.readings, READINGS.validate_json(old.readings))
        row = row._replace(rivals=rivals, usage=usage, readings=dump(self._timeline.corrections.labelled(readings)))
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
        if old.provenance.stamp is None and self._seen.trail.file:
            return _same_figures(from_json(old.record), from_json(self._row.record))  # the first release kept no stamp
        with suppress(ValidationError):  # the class may have gained a field
            return dump(old.parsed(self._usecase)) == self._row.record
        return False

    def _other_copies(self, old: Row, stored: Copy) -> list[Copy]:
        """What other files, or other rows of this one, say of the run now."""
        if not self._seen.trail.file:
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
        if order > 0 and (is_held or self._usecase.issued(self._seen.record)):
            self._note("superseded", "A later copy of this run is stored, and this is its result.")
            return True
        return order == 0 and is_held

    def _record_of(self, row: Row) -> Record | None:
        """The snapshot's own record, if the row holds that."""
        if (row.record, row.origin) != (self._row.record, self._row.origin):
            return None
        record, doubts = self._seen.record, self._seen.doubts
        origin = Origin.of(record)
        return record if list(origin.doubts) == list(doubts) else replace(origin, doubts=doubts).attach(record)

    def _repeat(self, old: Row, row: Row) -> dict[str, Any]:
        """Nothing that the verdict rests on has changed."""
        news = self._news(is_new=bool(old.owed))
        known = {name: getattr(row, name) for name in ("source", "origin", "page", "usage", "readings")}
        row = old._replace(**known, owed=int(self._terms.deferred and news.changed))
        if row != old:
            self._timeline.save(row._replace(receipt=self._seen.receipt, news=dump(news)))
        return _with_news(row.fields(self._usecase), news)

    def _note(self, code: str, message: str) -> None:
        self._notices.append(Notice(code=code, message=message))

    def _news(self, *, is_new: bool) -> News:
        revised = self._revised
        if revised:
            moved = "; ".join(f"{_when(c.run_at)}{c.field} {c.old} -> {c.new}" for c in revised[:_MOST_REVISIONS])
            if len(revised) > _MOST_REVISIONS:
                moved += f", and {len(revised) - _MOST_REVISIONS} more"
            self._note("revised", f"Stored verdicts changed: {moved}.")
            self._notices += self._timeline.unreported(self._row.run_key)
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
