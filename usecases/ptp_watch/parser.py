"""Gathers a snapshot's fields from a page."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from functools import partial
from typing import NamedTuple

from kitcore.layout import Cursor, Fields, Page, Spelling, entries, find_dates, split_moment, unquote
from kitcore.types import DocumentError

from .log import logged, logged_entry, records_new_terms

_EVENT = re.compile(
    r"\W*(?:(?i:re-?negotiat(?:ed|ion))\b"
    r"|[A-Z][A-Z_]{3,}\b(?: {2}|\t| ?\||$)|PAYMENT\b|(?i:payment)\W+(?:[A-Z]{3} )?\d)"
)
_NOTHING = re.compile(
    r"\W*(?:$|(?:none|nil|n/a)\W*$|no (?:\w+ ){0,2}(?:notes?|entries|comments)\b|nothing (?:recorded|logged)\b)", re.I
)
_SHORT_DATE = re.compile(r"([ \t*-]*+)(today|\d\d?(?:st|nd|rd|th)? [a-z]{3,9}|[a-z]{3,9} \d\d?)(?::|  ) *+(?!\d)", re.I)
_INITIALS = re.compile(r"^([ \t*-]*+)[A-Z]{2,3} (?=\d{4}-\d\d-\d\d:)")
_VAGUE = ("promised date", "promise date", "due date")


class _Stamp(NamedTuple):
    """The time that opens an entry, and its spelling."""

    when: date | datetime
    text: str


def _stamped(spelling: Spelling, name: str, line: str) -> tuple[_Stamp, str] | None:
    line = line.lstrip("[| ")
    try:
        found = split_moment(line, spelling)
    except ValueError as error:
        raise DocumentError(f"{name}: {error}") from None
    if not found:
        return None
    when, rest = found
    return _Stamp(when, line.removesuffix(rest)), rest.lstrip("]:|,- \t").rstrip("| ")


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


def read(page: Page) -> Fields:
    fields = page.named(page.pairs(skip=("policy", "notes", "log")))
    _check_promised_date(fields)
    run_day, _ = next(find_dates(" ".join(fields.all("run_at")), page.spelling), (None, None))
    notes, undated, log = list[Fields](), list[Fields](), list[Fields]()
    headed = page.has("notes")
    # Entries are known by their form too, so a renamed heading loses nothing.
    for name, section in page.sections:
        if name == "policy":
            continue
        title = "Collector Notes" if name == "notes" else section.title or "Activity Log"
        cursor, lines, latest = page.cursor(section), section.lines, None
        if name in ("notes", "log") and isinstance(run_day, date):
            lines = list(_with_full_dates(lines, run_day, name == "log"))
        if name == "log":
            log += _log(fields, cursor, lines)
        for stamp, text in entries(lines, partial(_stamped, page.spelling, title)):
            event, quoted = name != "notes" and _EVENT.match(text), text.startswith('"')
            if stamp and event and name != "log":
                log.append(logged_entry(fields, cursor.take(text), stamp.when, records_new_terms(text)))
            elif stamp and not event and (name == "notes" or quoted or (name != "figures" and not headed)):
                latest = stamp
                notes.append(_note(fields, cursor, unquote(text), stamp))
            elif name == "notes" and not (_NOTHING.match(text) or text.endswith(":")):
                if quoted or (latest and text.count(" ") > 2):  # perhaps a further paragraph of the note above
                    notes.append(_note(fields, cursor, unquote(text), latest))
                else:
                    undated.append(_note(fields, cursor, text, None))
    # Beside dated or quoted notes, other text is explanation.
    fields.parts = {"notes": notes or undated, "activity": log}
    return fields


def _check_promised_date(fields: Fields) -> None:
    used = fields.first("promised_by")
    vague = [value for value in (used, *fields.rivals.get("promised_by", ())) if value.label in _VAGUE]
    dates = {day for value in vague for day, _ in find_dates(value.text, fields.spelling)}
    if len(dates) > 1 and used in vague and not fields.is_mapped("promised_by"):
        raise DocumentError('Promised by: two labels could give it; set columns.promised_by = "..." in the rulebook')


def _note(fields: Fields, cursor: Cursor, text: str, stamp: _Stamp | None) -> Fields:
    note = fields.part(text=cursor.take(text))
    if stamp:
        note.put("on", cursor.before(stamp.text))
        note.settled["on"] = stamp.when
    return note


def _log(fields: Fields, cursor: Cursor, lines: Sequence[str]) -> Iterator[Fields]:
    for entry, when in logged(lines, fields.spelling):
        new_terms = records_new_terms(entry)
        if new_terms is not False:
            yield logged_entry(fields, cursor.take(entry), when, new_terms)
