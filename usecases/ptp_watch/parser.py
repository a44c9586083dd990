"""Reads a promise-to-pay snapshot."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from functools import partial
from typing import Any

from kitcore import Document, DocumentError
from kitcore.layout import Fields, Page, Spelling, entries, read_value, split_moment, unquote

from .schema import Note, Rules, Snapshot

_HEADINGS = {
    "figures": r"arrangement(?: details)?|cash position",
    "policy": r"(?:collections? )?policy|synthetic record",
    "log": r"(?:account )?activity(?: log)?|ledger(?: log| activity)?",
    "notes": r"(?:(?:collector(?: s|s)?|collections?|call) )?(?:notes?|comments|remarks)",
}
_EVENT = re.compile(r"\W*(?:(?P<new_terms>(?i:re-?negotiated))\b|[A-Z][A-Z_]{3,}\b(?: {2}|\t| ?\||$)|PAYMENT\b)")
_NOTHING = re.compile(
    r"\W*(?:$|(?:none|nil|n/a)\W*$|(?:no|nothing) (?:\w+ ){0,2}(?:notes?|entries|recorded|logged)\b)", re.I
)
_RUN_NUMBER = re.compile(r"\brun (?:no\.? |number |#)?(\d+)\b", re.IGNORECASE)
Dated = tuple[date | datetime, str]


def _dated(spelling: Spelling, name: str, line: str) -> Dated | None:
    with read_value(name):
        found = split_moment(line.lstrip("[| "), spelling)
    return found and (found[0], found[1].lstrip("]:|,- \t").rstrip("| "))


def parse(doc: Document, rulebook: Rules) -> Iterator[Snapshot | DocumentError]:
    page = Page(doc, rulebook, _HEADINGS)
    notes: list[tuple[date | datetime | None, str]] = []
    new_terms = []
    # Entries are known by their form too, so a renamed heading loses nothing.
    for name, section in page.sections:
        if name == "policy" or not (
            name == "notes" or any(line.lstrip("-*[| \t")[:1].isalnum() for line in section.lines)
        ):
            continue
        title = "Collector Notes" if name == "notes" else section.title or "Activity Log"
        for when, text in entries(section.lines, partial(_dated, page.spelling, title)):
            event = _EVENT.match(text) if name != "notes" else None
            if when and event and event["new_terms"]:
                new_terms.append(when)
            elif (name == "notes" and (when or not (_NOTHING.match(text) or text.endswith(":")))) or (
                when and not event and (text.startswith('"') or (name is None and not page.has("notes")))
            ):
                notes.append((when, unquote(text)))
    if any(when for when, _ in notes):  # then undated, unquoted text is explanation
        quoted = "\n".join(page.lines("notes"))
        notes = [(when, text) for when, text in notes if when or f'"{text[:20]}' in quoted]
    yield build(page.fields(skip=("policy", "notes", "log")), doc, rulebook, notes, new_terms)


def _day(when: date | datetime) -> date:
    return when.date() if isinstance(when, datetime) else when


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
    today = snapshot.run_at.date()
    # The first run has no earlier one that could have seen an older entry.
    since = date.min if snapshot.run_number == 1 else today - timedelta(rulebook.cadence_days)
    ordered = sorted(((when or today, text) for when, text in notes if text), key=lambda note: note[0].timetuple()[:6])
    own = tuple(Note(on=_day(when), text=doc.mask(text)) for when, text in ordered if since < _day(when) <= today)
    recent = today - timedelta(rulebook.cadence_days)
    renegotiated = snapshot.renegotiated or any(recent < _day(when) <= today for when in new_terms)
    update = {"notes": own, "notes_of_other_runs": len(ordered) - len(own), "renegotiated": renegotiated}
    return snapshot.model_copy(update=update)
