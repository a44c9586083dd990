"""Reads a promise-to-pay snapshot."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import Any

from kitcore.layout import Fields, Page, Spelling, entries, find_dates, read_value, split_moment, unquote
from kitcore.monitor import run_number
from kitcore.privacy import Secrets
from kitcore.types import Document, DocumentError

from .log import Logged, logged, records_new_terms
from .schema import Note, Rules, Snapshot

_HEADINGS = {
    "figures": r"arrangement(?: details)?|cash position",
    "policy": r"(?:collections? )?policy|synthetic record",
    "log": r"(?:account )?activity(?: log)?|ledger(?: log| activity)?",
    "notes": r"(?:(?:collector(?: s|s)?|collections?|call) )?(?:notes?|comments|remarks)"
    r"(?: (?:from|by) (?:the )?collectors?|(?: for)? this (?:run|week))?",
}
_EVENT = re.compile(
    r"\W*(?:(?i:re-?negotiat(?:ed|ion))\b"
    r"|[A-Z][A-Z_]{3,}\b(?: {2}|\t| ?\||$)|PAYMENT\b|(?i:payment)\W+(?:[A-Z]{3} )?\d)"
)
_NOTHING = re.compile(
    r"\W*(?:$|(?:none|nil|n/a)\W*$|no (?:\w+ ){0,2}(?:notes?|entries|comments)\b|nothing (?:recorded|logged)\b)", re.I
)
_SHORT_DATE = re.compile(r"([ \t*-]*+)(today|\d\d?(?:st|nd|rd|th)? [a-z]{3,9}|[a-z]{3,9} \d\d?)(?::|  ) *+(?!\d)", re.I)
_INITIALS = re.compile(r"^([ \t*-]*+)[A-Z]{2,3} (?=\d{4}-\d\d-\d\d:)")
_PROMISED_BY = ("promised date", "promise date", "due date")
_SIGNS = {"€": "EUR", "£": "GBP", "¥": "JPY CNY", "$": "USD AUD CAD NZD SGD HKD MXN"}
_CURRENCY = re.compile("|".join([*map(re.escape, _SIGNS), "CHF", *" ".join(_SIGNS.values()).split()]))
MOST_EARLIER_NOTES = 8
Dated = tuple[date | datetime, str]


def _dated(spelling: Spelling, name: str, line: str) -> Dated | None:
    with read_value(name):
        found = split_moment(line.lstrip("[| "), spelling)
    return found and (found[0], found[1].lstrip("]:|,- \t").rstrip("| "))


def _with_full_dates(lines: Iterable[str], run_day: date, is_log: bool) -> Iterator[str]:
    """Entries headed "9 Aug:" or "Today:", or by initials and then a date, in the usual form."""
    in_a_note = False
    for line in lines:
        day, match = None, None if in_a_note else _SHORT_DATE.match(line)
        if match:
            days = (run_day,) if match[2].casefold() == "today" else _in_years(match[2], run_day.year)
            day = next((day for day in days if day <= run_day), None)
        yield f"{match[1]}{day}  {line[match.end() :]}" if day and match else _INITIALS.sub(r"\1", line)
        # Until a fully dated note ends its sentence, a day at the start of a line is part of it.
        begun = in_a_note or (not is_log and not day and line.lstrip("-* ")[:1].isdigit())
        in_a_note = begun and bool(line.strip()) and not line.rstrip().endswith((".", '"'))


def _in_years(text: str, year: int) -> Iterator[date]:
    found = (day for each in (year, year - 1) for day, _ in find_dates(f"{text} {each}", Spelling()))
    return (day for day in found if isinstance(day, date))


def parse(doc: Document, rulebook: Rules) -> Iterator[Snapshot | DocumentError]:
    page = Page(doc, rulebook, _HEADINGS)
    notes: list[tuple[date | datetime | None, str]] = []
    undated = []
    log: list[Logged] = []
    headed, fields = page.has("notes"), page.fields(skip=("policy", "notes", "log"))
    run_day, _ = next(find_dates(" ".join(fields.raw(Snapshot, "run_at")), page.spelling), (None, None))
    dates = {value for label in _PROMISED_BY for value, _ in find_dates(fields.text(label), page.spelling)}
    if len(dates) > 1 and not fields.text("promised_by", "promised by"):
        raise DocumentError('Promised by: two labels could give it; set columns.promised_by = "..." in the rulebook')
    # Entries are known by their form too, so a renamed heading loses nothing.
    for name, section in page.sections:
        title = "Collector Notes" if name == "notes" else section.title or "Activity Log"
        latest, lines = None, section.lines
        if name in ("notes", "log") and isinstance(run_day, date):
            lines = list(_with_full_dates(lines, run_day, name == "log"))
        if name == "log":
            log += logged(lines, page.spelling)
        for when, text in entries(lines if name != "policy" else (), partial(_dated, page.spelling, title)):
            event = _EVENT.match(text) if name != "notes" else None
            quoted = text.startswith('"')
            if when and event and name != "log":
                log.append((when, records_new_terms(text)))
            elif when and not event and (name == "notes" or quoted or (name != "figures" and not headed)):
                notes.append((latest := when, unquote(text)))
            elif name == "notes" and not (_NOTHING.match(text) or text.endswith(":")):
                if quoted or (latest and text.count(" ") > 2):  # perhaps a further paragraph of the note above
                    notes.append((latest, unquote(text)))
                else:
                    undated.append((None, text))
    # Beside dated or quoted notes, other text is explanation.
    yield build(fields, page.secrets, rulebook, notes or undated, log)


def _day(when: date | datetime) -> date:
    return when.date() if isinstance(when, datetime) else when


def _order(when: date | datetime) -> tuple[int, ...]:
    return (when.utctimetuple() if isinstance(when, datetime) else when.timetuple())[:6]


def _after(when: date | datetime, moment: datetime) -> bool:
    """To the minute if both have a time of day, and otherwise by the day."""
    if isinstance(when, datetime) and moment.time() != time():
        return _order(when) > _order(moment if when.tzinfo else moment.replace(tzinfo=None))
    return _day(when) > moment.date()


def _recorded_on(fields: Fields) -> date | None:
    text = fields.text("promise recorded on", "promise recorded")
    day, _ = next(find_dates(text, fields.spelling), (None, None))
    return day if isinstance(day, date) else None


def _currencies(amounts: Iterable[str]) -> set[str]:
    """The currencies that these amounts could be in, if they say."""
    marks = (mark for text in amounts for mark in _CURRENCY.findall(text.upper().partition("(")[0]))
    return {code for mark in marks for code in _SIGNS.get(mark, mark).split()}


def build(
    fields: Fields,
    secrets: Secrets,
    rulebook: Rules,
    notes: Iterable[tuple[date | datetime | None, str]],
    log: Sequence[Logged] = (),
    to_the_minute: bool = False,
    **given: Any,
) -> Snapshot:
    """An undated note is this run's. So is one from later on its day, unless `to_the_minute` keeps it for the next."""
    if [text.casefold() for text in fields.raw(Snapshot, "dispute_flag")] == ["none"]:
        given["dispute_flag"] = False
    if number := run_number(" ".join(fields.raw(Snapshot, "run_at"))):
        given["run_number"] = number
    snapshot = fields.fill(Snapshot, notes=(), notes_of_other_runs=0, **given)
    promised, credited = (_currencies(fields.raw(Snapshot, name)) for name in ("promised_amount", "credited"))
    if promised and credited and promised.isdisjoint(credited):
        raise DocumentError("Credited: is in another currency than the promised amount")
    today, cadence = snapshot.run_at.date(), timedelta(rulebook.cadence_days)
    start, recorded = snapshot.run_at - cadence, _recorded_on(fields)
    own, earlier, later = list[Note](), list[Note](), 0
    for when, text in sorted(((when or today, text) for when, text in notes if text), key=lambda note: _order(note[0])):
        if _day(when) > today or (to_the_minute and _after(when, snapshot.run_at)):
            later += 1
            continue
        # The first run has no earlier one that could have seen an older note about this promise.
        unseen = snapshot.run_number == 1 and _day(when) > (recorded or date.min)
        (own if unseen or _after(when, start) else earlier).append(Note(on=_day(when), text=secrets.mask(text)))
    days = [day for when, done in log if done and when and (day := _day(when)) <= today]
    # An entry from before this run counts while the page still shows the promise that it replaced.
    replaced = bool(days) and (recorded < max(days) if recorded else snapshot.generation == 1)
    update = {
        "notes": tuple(own),
        "notes_of_other_runs": len(earlier) + later,
        "earlier_notes": tuple((note.on, note.digest) for note in earlier[-MOST_EARLIER_NOTES:]),
        "renegotiated": snapshot.renegotiated or replaced or (bool(days) and max(days) > start.date()),
        "log_unclear": any(
            done is not False and (not when or (not done and _after(when, start))) for when, done in log
        ),
    }
    return snapshot.model_copy(update=update)
