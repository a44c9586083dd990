"""Makes a snapshot from its fields: which notes are this run's, and what the activity log says of new terms."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

from kitcore.layout import Fields, find_dates, read_value, split_moment
from kitcore.monitor import run_number
from kitcore.types import DocumentError, Doubt

from .schema import Note, Rules, Snapshot

_SIGNS = {"€": "EUR", "£": "GBP", "¥": "JPY CNY", "$": "USD AUD CAD NZD SGD HKD MXN"}
_CURRENCY = re.compile("|".join([*map(re.escape, _SIGNS), "CHF", *" ".join(_SIGNS.values()).split()]))
MOST_EARLIER_NOTES = 8
When = date | datetime


def build(fields: Fields, rulebook: Rules) -> Snapshot:
    if fields.text("dispute_flag").casefold() == "none" and len(fields.all("dispute_flag")) == 1:
        fields.settled["dispute_flag"] = False
    number = run_number(" ".join(fields.all("run_at")))
    if number:
        fields.settled["run_number"] = number
    run_at: datetime = fields.read(Snapshot, "run_at")
    since = run_at - timedelta(rulebook.cadence_days)
    _read_log(fields, since, run_at)
    _choose_notes(fields, since, run_at)

    snapshot = fields.fill(Snapshot)
    promised, credited = _currencies(fields.all("promised_amount")), _currencies(fields.all("credited"))
    if promised and credited and promised.isdisjoint(credited):
        raise DocumentError("Credited: is in another currency than the promised amount")
    return snapshot


def _read_log(fields: Fields, since: datetime, run_at: datetime) -> None:
    """Each entry has `on`, and `new_terms`, which is `None` where it is not clear."""
    recorded, unclear = _recorded_on(fields), False
    for entry in fields.parts.get("activity", ()):
        when, new_terms = entry.settled["on"], entry.settled["new_terms"]
        if new_terms is False:
            continue
        if when is None or new_terms is None:
            unclear = unclear or when is None or _after(when, since)
            continue
        # An entry from before this run counts while the page still shows the promise that it replaced.
        replaces = recorded < _day(when) if recorded else fields.read(Snapshot, "generation") == 1
        if _day(when) <= run_at.date() and (replaces or _day(when) > since.date()):
            fields.put("renegotiated", entry.first("text"))
            fields.settled["renegotiated"] = True
    if unclear:
        reason = "The log speaks of a renegotiation, but not clearly of whether or when it was agreed."
        fields.doubts.append(Doubt(code="unclear_log", reason=reason, otherwise={"renegotiated": True}))


def _choose_notes(fields: Fields, since: datetime, run_at: datetime) -> None:
    """An undated note is this run's. So is one from later on its day, unless the next run's rows have it too."""
    dated = [(_written(note) or run_at.date(), note) for note in fields.parts.get("notes", ()) if note.text("text")]
    if not dated:
        fields.parts["notes"] = []
        return
    is_first, recorded = fields.read(Snapshot, "run_number") == 1, _recorded_on(fields)
    own, earlier = list[Fields](), list[Fields]()
    for when, note in sorted(dated, key=lambda each: _order(each[0])):
        if _day(when) > run_at.date() or (fields.settled.get("shares_rows") and _after(when, run_at)):
            continue
        note.settled |= {"on": _day(when), "text": fields.mask(note.text("text"))}
        # The first run has no earlier one that could have seen an older note about this promise.
        unseen = is_first and _day(when) > (recorded or date.min)
        (own if unseen or _after(when, since) else earlier).append(note)
    latest = [note.fill(Note) for note in earlier[-MOST_EARLIER_NOTES:]]
    fields.parts["notes"] = own
    fields.settled["notes_of_other_runs"] = len(dated) - len(own)
    fields.settled["earlier_notes"] = tuple((note.on, note.digest) for note in latest)
    if not own and fields.settled.get("vague_note_date") and _needs_a_reason(fields):
        reason = (
            'A note was left out for a date that may not be its own. Set columns.note_date to that column, or to "".'
        )
        fields.doubts.append(Doubt(field="top_driver", code="unread_note", reason=reason))


def _needs_a_reason(fields: Fields) -> bool:
    owing = fields.read(Snapshot, "credited") < fields.read(Snapshot, "promised_amount")
    return bool(owing and not fields.read(Snapshot, "renegotiated"))


def _written(note: Fields) -> When | None:
    """With its time of day, which the record does not keep."""
    if "on" in note.settled or not note.text("on"):
        return note.settled.get("on")
    with read_value("note date"):
        found = split_moment(note.text("on"), note.spelling)
    when: When = found[0] if found else note.read(Note, "on")
    return when


def _day(when: When) -> date:
    return when.date() if isinstance(when, datetime) else when


def _order(when: When) -> tuple[int, ...]:
    return (when.utctimetuple() if isinstance(when, datetime) else when.timetuple())[:6]


def _after(when: When, moment: datetime) -> bool:
    """To the minute if both have a time of day, and otherwise by the day."""
    if isinstance(when, datetime) and moment.time() != time():
        return _order(when) > _order(moment if when.tzinfo else moment.replace(tzinfo=None))
    return _day(when) > moment.date()


def _recorded_on(fields: Fields) -> date | None:
    day, _ = next(find_dates(fields.text("recorded_on"), fields.spelling), (None, None))
    return day if isinstance(day, date) else None


def _currencies(amounts: Sequence[str]) -> set[str]:
    """The currencies that these amounts could be in, if they say."""
    marks = (mark for text in amounts for mark in _CURRENCY.findall(text.upper().partition("(")[0]))
    return {code for mark in marks for code in _SIGNS.get(mark, mark).split()}
