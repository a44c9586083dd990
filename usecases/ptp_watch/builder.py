"""Makes a snapshot from its fields: which notes are this run's, and what the activity log says of new terms."""

from datetime import date, datetime, time, timedelta

from kitcore.layout import Fields, currency_in, find_dates, read_value, split_moment, written_dates
from kitcore.monitor import run_number
from kitcore.types import DocumentError, Doubt

from . import log
from .schema import Note, Rules, Snapshot

# The currencies that share a sign.
_SIGNS = {"$": {"USD", "AUD", "CAD", "NZD", "SGD", "HKD", "MXN"}, "¥": {"JPY", "CNY"}}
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
    return fields.fill(Snapshot, currency=_currency(fields))


def _currency(fields: Fields) -> str | None:
    """The promise's, from its own column, its amount, or its amount's heading. The cash must be in it too."""
    stated = fields.text("currency").upper()
    marks = [currency_in(stated) or stated]
    for name in ("promised_amount", "credited"):
        for text, _, label in fields.quoted(name):
            marks.append(currency_in(text) or currency_in(label) or "")
    meanings = {mark: _SIGNS.get(mark, {mark}) for mark in marks if mark}
    if meanings and not set.intersection(*meanings.values()):
        raise DocumentError(f"Credited: the promise and its cash must be in one currency, not {' and '.join(meanings)}")
    return min(meanings, key=lambda mark: len(meanings[mark]), default=None)


def _read_log(fields: Fields, since: datetime, run_at: datetime) -> None:
    """Each entry has `on`, and `new_terms`, which is `None` for prose."""
    unclear: dict[str, bool] = {}
    routine = []
    for entry in sorted(fields.parts.get("activity", ()), key=lambda each: _order(each.settled["on"] or date.max)):
        when, new_terms, text = entry.settled["on"], entry.settled["new_terms"], entry.text("text")
        if new_terms is None:
            new_terms = log.records_new_terms(text, fields.spelling)  # now with the rulebook's harmless words
        if new_terms is False or (when and not _bears_on_this_run(fields, _day(when), since, run_at)):
            continue
        code = log.code_of(text)
        if when and new_terms:
            unclear.clear()
            fields.put("renegotiated", entry.first("text"))
            fields.settled["renegotiated"] = True
        elif code != "routine":
            unclear[text] = bool(when and code)
        elif when is None or _after(when, since):
            entry.settled["text"] = fields.mask(text)
            routine.append(entry)
    fields.parts["log"] = routine
    if any(unclear.values()) and not fields.read(Snapshot, "renegotiated"):
        fields.settled["renegotiated"] = True
    # Prose may agree new terms, or take back those of an entry above it.
    for text in unclear:
        fields.doubt("unclear_log", "Activity Log", text, {"renegotiated": not fields.read(Snapshot, "renegotiated")})


def _bears_on_this_run(fields: Fields, day: date, since: datetime, run_at: datetime) -> bool:
    """An entry from before this run counts while the page still shows the promise that it replaced."""
    recorded = _recorded_on(fields)
    replaces = recorded < day if recorded else fields.read(Snapshot, "generation") == 1
    return day <= run_at.date() and (replaces or day > since.date())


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
        note.settled |= {"undated": _written(note) is None, "on": _day(when), "text": fields.mask(note.text("text"))}
        # The first run has no earlier one that could have seen an older note about this promise.
        unseen = is_first and _day(when) > (recorded or date.min)
        (own if unseen or _after(when, since) else earlier).append(note)
    latest = [note.fill(Note) for note in earlier[-MOST_EARLIER_NOTES:]]
    fields.parts["notes"] = own
    fields.settled["notes_of_other_runs"] = len(dated) - len(own)
    fields.settled["earlier_notes"] = tuple((note.on, note.digest) for note in latest)
    for index, note in enumerate(own):
        if note.settled["undated"] and _holds_an_earlier_date(note.text("text"), fields, since.date()):
            reason = f"Note {index + 1} has no date of its own, but holds one from before this run. It may be that old."
            fields.doubts.append(Doubt(code="undated_note", reason=reason, otherwise={f"notes.{index}.text": ""}))


def _holds_an_earlier_date(text: str, fields: Fields, since: date) -> bool:
    """Other than the promised date. One with no year is taken to be the nearest such day."""
    for written in written_dates(text):
        days = written.dates(fields.spelling.date_order)
        if written.day_month and not days:
            day, month = written.day_month
            nearby = (date(since.year + step, month, 1) + timedelta(day - 1) for step in (-1, 0, 1))
            days = [min(nearby, key=lambda each: abs(each - since))]
        if any(day <= since for day in days) and fields.read(Snapshot, "promised_by") not in days:
            return True
    return False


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
