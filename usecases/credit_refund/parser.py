"""Reads a student account."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from kitcore import Document, DocumentError
from kitcore.layout import Amount, Fields, Page, key, pipe_rows

from .schema import Account, Credit, Note, Rules

_HEADINGS = {
    "charges": r"(?:posted )?charges(?: posted)?",
    "credits": r"(?:posted )?credits(?: posted)?",
    "notes": r"(?:account )?notes",
    "note": r"(?:note )?n ?\d+|note \d+",
}
_NOTE_FIELD = re.compile(r"\W*(recorded(?: at| on)?|by|author|recorded by|note|text)\**\s*:\**\s*(.*)", re.IGNORECASE)
_NOTE_ID = re.compile(r"\W*([A-Za-z]{0,4}-?\d{1,9})\W*")
_NAMES = {"recorded at": "recorded", "recorded on": "recorded", "author": "by", "recorded by": "by", "text": "note"}
_CREDIT_COLUMNS = {"credit", "credit reference", "credit ref", "credit id", "reference"}


def parse(doc: Document, rulebook: Rules) -> Iterator[Account | DocumentError]:
    page = Page(doc, rulebook, _HEADINGS)
    credits: list[Fields] | None = None
    charges = None
    # Tables and notes are known by their form too, so a renamed heading loses nothing.
    for name, section in page.sections:
        if (
            name != "note"
            and (rows := list(pipe_rows(section.lines)))
            and not any(map(_NOTE_FIELD.match, section.lines))
        ):
            table = [page.labelled(zip(rows[0], row, strict=False)) for row in rows[1:] if row != rows[0]]
            if name == "credits" or not _CREDIT_COLUMNS.isdisjoint(map(key, rows[0])):
                credits = [*(credits or ()), *table]
            elif name == "charges" or "item" in map(key, rows[0]):
                items = (row for row in table if not key(row.text("item")).startswith("total"))
                charges = sum(
                    (row.value(Amount, row.text("amount"), "Posted charges, amount") for row in items), Decimal(0)
                )
    if credits is None:
        if not re.match(r"\W*(?:none|no credits)\b", " ".join(page.lines("credits")), re.IGNORECASE):
            raise DocumentError("Posted credits: the table is missing")
        credits = []
    notes = [page.labelled(note.items()) for note in _notes(page)]
    yield build(page.fields(skip=("note", "notes")), doc, credits, notes, charges=charges)


def _notes(page: Page) -> Iterator[dict[str, str]]:
    """Each note's id and labelled lines. A note's text may wrap and may run to several paragraphs."""
    for name, section in page.sections:
        note, last, found = {"note id": section.title.split()[-1] if section.title else ""}, "", False
        for line in filter(None, map(str.strip, section.lines)):
            match = _NOTE_FIELD.fullmatch(line)
            label = match and _NAMES.get(match[1].casefold(), match[1].casefold())
            if match and label and label not in note:
                note[last := label] = match[2]
            elif label == "recorded" or (not last and name in ("notes", None) and _NOTE_ID.fullmatch(line)):
                if label == "recorded":
                    raise DocumentError(f"Account notes: a note after {note['note id']} has no id")
                note = {"note id": line.strip("#*:[] ")}
            elif last == "note" and name != "note" and _NOTE_ID.fullmatch(line):
                yield note
                note, last, found = {"note id": line.strip("#*:[] ")}, "", True
            elif last == "note" or (name == "note" and last and not match):
                note["note"] = f"{note.get('note', '')} {line}".strip()
                last = "note"
        if name == "note" or "recorded" in note or (last and (found or name == "notes")):
            yield note


def build(fields: Fields, doc: Document, credits: Sequence[Fields], notes: Sequence[Fields], **given: Any) -> Account:
    # The header and the authors are never sent, even where a note quotes them.
    people = [
        *fields.all("bursar named for this run", "bursar", "student", "student name"),
        *(note.text("by", "author") for note in notes),
    ]
    doc.withhold(*fields.raw(Account, "id"), people={re.split(r",| \(| - ", name)[0] for name in people})
    timed = ":" in "".join(fields.raw(Account, "run_at"))
    account = fields.fill(
        Account, credits=[_credit(row) for row in credits], notes=[_note(row, doc) for row in notes], **given
    )
    for note, row in zip(account.notes, notes, strict=True):
        if note.recorded.date() == account.run_at.date() and timed != (":" in "".join(row.raw(Note, "recorded"))):
            raise DocumentError(f"note {note.id}, recorded: it is on the day of the run, so both need a time of day")
    return account


def _credit(row: Fields) -> Credit:
    name = f"Posted credits, {next(iter(row.raw(Credit, 'ref')), '') or 'a row'}"
    status = key(row.text("status", "credit status"))
    closed = re.match(r"closed|refunded|released|applied|paid|void|reversed|cancel|settled|not open", status)
    if not closed and status.partition(" ")[0] != "open":
        raise DocumentError(f"{name}, status: {f'{status!r} is neither open nor closed' if status else 'is missing'}")
    try:
        return row.fill(Credit, open=not closed)
    except DocumentError as error:
        raise DocumentError(f"{name}, {error}") from None


def _note(row: Fields, doc: Document) -> Note:
    try:
        note = row.fill(Note)
    except DocumentError as error:
        raise DocumentError(f"note {next(iter(row.raw(Note, 'id')), '')}, {error}") from None
    return note if (masked := doc.mask(note.text)) == note.text else note.model_copy(update={"text": masked})
