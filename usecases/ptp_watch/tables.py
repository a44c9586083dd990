"""Gathers a snapshot's fields from tables: a row for each arrangement and run, with notes in a column or a table."""

import re
from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from typing import cast

from kitcore.layout import Fields, Group, Row, Spelling, Value, split_moment, unquote
from kitcore.types import DocumentError

from .columns import counts_down, may_date_the_promise
from .log import logged_entry, records_new_terms
from .schema import Rules, Snapshot

_NEXT_ENTRY = re.compile(r" ?[|;] ?(?=\[?\d{1,4}[-/.]\d\d?[-/.]\d)")
_BLANK_LINE = re.compile(r"\n\s*\n")
_NOTHING = re.compile(r"\W*(?:none|nil|n/a|no (?:notes?|entries))?\W*", re.IGNORECASE)
When = date | datetime | None


def read(group: Group) -> Fields:
    fields = group.own()
    if counts_down(group.survey):
        owed = fields.read(Snapshot, "outstanding")
        if owed is None:
            raise DocumentError("outstanding: has no value")
        fields.settled["credited"] = max(fields.read(Snapshot, "promised_amount") - owed, Decimal(0))
    if not fields.text("dispute_flag"):
        fields.put("dispute_flag", "no")  # a ledger leaves the flag blank unless it is set
    notes: dict[tuple[When, str], Fields] = {}
    log: list[Fields] = []
    for row in group.rows:
        for note in _notes(group, row, fields):
            notes.setdefault((note.settled["on"], note.text("text")), note)
        for entry in group.parts_in(row, "activity"):
            log += _log(row, entry)
    # A column that says so, with no date, speaks of this run.
    for entry in log:
        if entry.settled["new_terms"] and entry.settled["on"] is None:
            fields.put("renegotiated", entry.first("text"))
            fields.settled["renegotiated"] = True
            entry.settled["new_terms"] = False
    fields.parts = {"notes": list(notes.values()), "activity": log}
    fields.settled["shares_rows"] = any(row.shared for row in group.rows)
    return fields


def _notes(group: Group, row: Row, fields: Fields) -> Iterator[Fields]:
    for entry in group.parts_in(row, "note"):
        stated = entry.first("date") if _trusts_note_dates(group, fields) else Value()
        for when, text in _dated(row, entry, entry.first("text"), stated, "note date"):
            note = entry.part(text=text, on=stated)
            note.settled["on"] = when
            yield note


def _trusts_note_dates(group: Group, fields: Fields) -> bool:
    """A date that may be the promise's own counts only if it falls in this run, when nothing hangs on it."""
    dates = group.survey.column("note_date")
    if group.rulebook.columns.get("note_date") == "":
        return False
    if dates is None or len(group.rows) > 1 or not may_date_the_promise(dates):
        return True
    day, rules = dates.figure(group.rows[0]), cast(Rules, group.rulebook)
    return isinstance(day, date) and 0 <= (fields.read(Snapshot, "run_at").date() - day).days < rules.cadence_days


def _log(row: Row, entry: Fields) -> Iterator[Fields]:
    agreed = entry.first("new_terms")
    if not _NOTHING.fullmatch(agreed.text):
        yield logged_entry(entry, agreed, _moment(entry, agreed.text, "activity date"), True)
        return
    for when, text in _dated(row, entry, entry.first("type"), entry.first("date"), "activity date"):
        yield logged_entry(entry, text, when, records_new_terms(text.text))


def _dated(row: Row, entry: Fields, cell: Value, stated: Value, title: str) -> Iterator[tuple[When, Value]]:
    """A cell's entries. Each is dated by a column of dates or by its own first word, or else is this run's."""
    if _NOTHING.fullmatch(cell.text):
        return
    try:
        listed = [(_moment(entry, stated.text, title), cell.text)] if stated.text else _split(cell.text, entry.spelling)
    except ValueError as error:
        raise entry.error(f"{title}: {error}") from None
    for when, text in listed:
        if when is None and row.shared:
            raise entry.error(f"{title}: is missing, so it could belong to any of this arrangement's runs")
        yield when, Value(unquote(" ".join(text.split())), cell.quote, cell.label)


def _moment(entry: Fields, text: str, title: str) -> When:
    try:
        found = split_moment(text.lstrip("["), entry.spelling)
    except ValueError as error:
        raise entry.error(f"{title}: {error}") from None
    if not found:
        raise entry.error(f"{title}: {text[:60]!r} is not a date")
    return found[0]


def _split(cell: str, spelling: Spelling) -> list[tuple[When, str]]:
    listed: list[tuple[When, str]] = []
    for paragraph in _BLANK_LINE.split(_NEXT_ENTRY.sub("\n", cell)):
        for index, line in enumerate(paragraph.splitlines()):
            found = split_moment(line.strip().lstrip("["), spelling)
            if found:
                listed.append((found[0], found[1].lstrip("]:|,- \t")))
            elif index:
                listed[-1] = listed[-1][0], f"{listed[-1][1]} {line}"
            else:
                listed.append((None, line))
    return listed
