"""Reads a promise-to-pay snapshot."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from functools import partial
from itertools import islice
from typing import Any

from kitcore import Document, DocumentError
from kitcore.layout import Date, Fields, Page, Spelling, entries, find_dates, read_value, split_moment, unquote

from .schema import Note, Rules, Snapshot

_HEADINGS = {
    "figures": r"arrangement(?: details)?|cash position",
    "policy": r"(?:collections? )?policy|synthetic record",
    "log": r"(?:account )?activity(?: log)?|ledger(?: log| activity)?",
    "notes": r"(?:(?:collector(?: s|s)?|collections?|call) )?(?:notes?|comments|remarks)",
}
_EVENT = re.compile(
    r"\W*(?:(?P<new_terms>(?i:re-?negotiat(?:ed|ion)(?![\s:|-]*(?:request|refus|declin|ask|propos))))\b"
    r"|[A-Z][A-Z_]{3,}\b(?: {2}|\t| ?\||$)|PAYMENT\b|(?i:payment)\W+(?:[A-Z]{3} )?\d)"
)
# In the log, the word may come before the date, or after a number or one other word, such as who logged it.
_LOGGED = re.compile(r"[\W\d]*+(?:(?!(?i:not?|never)\b)[\w.]++[\W\d]++)?(?:RENEGOTIATED|(?i:terms re-?negotiated))\b")
_NOTHING = re.compile(
    r"\W*(?:$|(?:none|nil|n/a)\W*$|(?:no|nothing) (?:\w+ ){0,2}(?:notes?|entries|recorded|logged)\b)", re.I
)
_RUN_NUMBER = re.compile(r"\brun (?:no\.? |number |#)?(\d+)\b", re.IGNORECASE)
_SIGNS = {"€": "EUR", "£": "GBP", "¥": "JPY CNY", "$": "USD AUD CAD NZD SGD HKD MXN"}
_CURRENCY = re.compile("|".join([*map(re.escape, _SIGNS), "CHF", *" ".join(_SIGNS.values()).split()]))
Dated = tuple[date | datetime, str]


def _dated(spelling: Spelling, name: str, line: str) -> Dated | None:
    with read_value(name):
        found = split_moment(line.lstrip("[| "), spelling)
    return found and (found[0], found[1].lstrip("]:|,- \t").rstrip("| "))


def parse(doc: Document, rulebook: Rules) -> Iterator[Snapshot | DocumentError]:
    page = Page(doc, rulebook, _HEADINGS)
    notes: list[tuple[date | datetime | None, str]] = []
    undated = []
    new_terms: list[date | datetime] = []
    headed = page.has("notes")
    # Entries are known by their form too, so a renamed heading loses nothing.
    for name, section in page.sections:
        title = "Collector Notes" if name == "notes" else section.title or "Activity Log"
        latest = None
        for line in section.lines if name == "log" else ():
            for day, (start, end) in islice(find_dates(line, page.spelling), 1):
                if isinstance(day, date) and _LOGGED.match(line[:start] + line[end:]):
                    new_terms.append(day)
        for when, text in entries(section.lines if name != "policy" else (), partial(_dated, page.spelling, title)):
            event = _EVENT.match(text) if name != "notes" else None
            quoted = text.startswith('"')
            if when and event and event["new_terms"]:
                new_terms.append(when)
            elif when and not event and (name == "notes" or quoted or (name != "figures" and not headed)):
                notes.append((latest := when, unquote(text)))
            elif name == "notes" and not (_NOTHING.match(text) or text.endswith(":")):
                if quoted or (latest and text.count(" ") > 2):  # perhaps a further paragraph of the note above
                    notes.append((latest, unquote(text)))
                else:
                    undated.append((None, text))
    # Beside dated or quoted notes, other text is explanation.
    yield build(page.fields(skip=("policy", "notes", "log")), doc, rulebook, notes or undated, new_terms)


def _day(when: date | datetime) -> date:
    return when.date() if isinstance(when, datetime) else when


def _order(when: date | datetime) -> tuple[int, ...]:
    return (when.utctimetuple() if isinstance(when, datetime) else when.timetuple())[:6]


def _superseded(fields: Fields, snapshot: Snapshot, renegotiated_on: date) -> bool:
    """Whether the page still shows the promise that an entry from before this run replaced."""
    recorded = fields.text("promise recorded on", "promise recorded")
    if any(map(str.isdigit, recorded)):
        return bool(fields.value(Date, recorded, "Promise recorded on") < renegotiated_on)
    return snapshot.generation == 1


def _currencies(amounts: Iterable[str]) -> set[str]:
    """The currencies that these amounts could be in, if they say."""
    marks = (mark for text in amounts for mark in _CURRENCY.findall(text.upper().partition("(")[0]))
    return {code for mark in marks for code in _SIGNS.get(mark, mark).split()}


def build(
    fields: Fields,
    doc: Document,
    rulebook: Rules,
    notes: Iterable[tuple[date | datetime | None, str]],
    new_terms: Iterable[date | datetime] = (),
    **given: Any,
) -> Snapshot:
    """An undated note is this run's."""
    if number := _RUN_NUMBER.search(" ".join(fields.raw(Snapshot, "run_at"))):
        given["run_number"] = int(number[1])
    snapshot = fields.fill(Snapshot, notes=(), notes_of_other_runs=0, **given)
    promised, credited = (_currencies(fields.raw(Snapshot, name)) for name in ("promised_amount", "credited"))
    if promised and credited and promised.isdisjoint(credited):
        raise DocumentError("Credited: is in another currency than the promised amount")
    today = snapshot.run_at.date()
    # The first run has no earlier one that could have seen an older entry.
    since = date.min if snapshot.run_number == 1 else today - timedelta(rulebook.cadence_days)
    ordered = sorted(((when or today, text) for when, text in notes if text), key=lambda note: _order(note[0]))
    own = tuple(Note(on=_day(when), text=doc.mask(text)) for when, text in ordered if since < _day(when) <= today)
    recent = today - timedelta(rulebook.cadence_days)
    days = [day for day in map(_day, new_terms) if day <= today]
    renegotiated = snapshot.renegotiated or (
        bool(days) and (max(days) > recent or _superseded(fields, snapshot, max(days)))
    )
    update = {"notes": own, "notes_of_other_runs": len(ordered) - len(own), "renegotiated": renegotiated}
    return snapshot.model_copy(update=update)
