"""Reads a student account."""

import itertools
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from kitcore.layout import Amount, Fields, Page, find_dates, key, pipe_rows
from kitcore.privacy import Secrets
from kitcore.types import Document, DocumentError, Origin

from .mentions import mentions
from .schema import Account, Credit, Note, Rules

_HEADINGS = {
    "charges": r"(?:posted )?charges(?: posted)?",
    "credits": r"(?:posted )?credits(?: posted)?",
    "notes": r"(?:account )?notes",
    "note": r"(?:note )?n ?\d+|note \d+",
}
_NOTE_FIELD = re.compile(
    r"\W*(recorded(?: at| on)?|(?:[a-z]+ )?by|author|staff|note|text)\**\s*+(?::|\|)\**\s*(.*)", re.IGNORECASE
)
_NOTE_ID = re.compile(r"\W*([A-Za-z]{0,4}-?\d{1,9})\W*")
_N_ID = re.compile(r"N-?\d{1,9}", re.IGNORECASE)
_NAMES = {"at": "recorded", "on": "recorded", "author": "by", "staff": "by", "text": "note"}
_CREDIT_ROW = re.compile(r"\W*([A-Za-z]{1,6}-?\d{1,9}(?:[-/]\w{1,12}){0,4})\b.*\d[.,]\d\d\b")
_STILL_OPEN = re.compile(r"(?<!not )(?<!was )(?<!ly )(?<!longer )\bopen\b(?! (?:charge|invoice|item))")
_EXPLAINS = re.compile(r"polic|summar|rule|legend|synthetic|about|guid", re.IGNORECASE)
_CREDIT_COLUMNS = {"credit", "credit reference", "credit ref", "credit id", "reference"}


def parse(doc: Document, rulebook: Rules) -> Iterator[Account | DocumentError]:
    page = Page(doc, rulebook, _HEADINGS)
    credits: list[Fields] | None = None
    notes: list[Fields] = []
    charges = None
    unread: list[tuple[str | None, str]] = []
    among: list[str] = []
    # Tables and notes are known by their form too, so a renamed heading loses nothing.
    for name, title, lines in _blocks(page):
        labelled = name == "note" or any(map(_is_recorded, lines))
        rows = [] if labelled else list(pipe_rows(lines))
        columns = set(map(key, rows[0])) if rows else set()
        body = [row for row in rows[1:] if row != rows[0] and not key(row[0]).startswith(("total", "subtotal"))]
        items = [page.labelled(zip(rows[0], row, strict=False)) for row in body]
        if items and items[0].has(Note, "recorded") and items[0].has(Note, "text") and name != "credits":
            if {len(row) for row in rows} != {len(rows[0])} or not re.search(r"[|\t]", "".join(lines)):
                raise DocumentError("Account notes: the table's cells cannot be told apart; part them with | or tabs")
            notes += [page.labelled([("note id", row[0]), *zip(rows[0][1:], row[1:], strict=True)]) for row in body]
        elif rows and (name == "credits" or not _CREDIT_COLUMNS.isdisjoint(columns)):
            credits = [*(credits or ()), *items]
            listed = {cell for row in rows for cell in row}
            if lost := [match[1] for match in map(_CREDIT_ROW.match, lines) if match and match[1] not in listed]:
                raise DocumentError(f"Posted credits, {lost[0]}: its cells cannot be told apart")
        elif rows and (name == "charges" or "item" in columns):
            amounts = (row.value(Amount, row.text("amount"), "Posted charges, amount") for row in items)
            charges = sum(amounts, Decimal(0))
        else:
            found, rest = _notes(name, title, lines)
            notes += [page.labelled(note.items()) for note in found]
            unread += [(name, line) for line in rest]
            among += rest if notes and not _EXPLAINS.search(title) else ()
    if credits is None:
        if not re.match(r"\W*(?:none|no credits)\b", " ".join(page.lines("credits")), re.IGNORECASE):
            raise DocumentError("Posted credits: the table is missing")
        credits = []
    account = build(page.fields(skip=("note", "notes")), page.secrets, credits, notes, charges=charges)
    # A note in some other form must not pass for an account on which nothing is stated.
    for name, line in unread if account.credits else ():
        suspect = (name == "notes" or not notes) and mentions(line, account.credits[0].ref)
        if suspect and (not notes or any(find_dates(line, page.spelling))):
            raise DocumentError(f"Account notes: {line[:60]!r} is not in a note with an id, 'recorded:' and 'note:'")
    refs = [credit.ref for credit in account.credits[:1]]
    account = account.model_copy(update={"unread": any(mentions(line, ref) for line in among for ref in refs)})
    yield Origin(secrets=page.secrets.spans).attach(account)


def _blocks(page: Page) -> Iterator[tuple[str | None, str, list[str]]]:
    """The sections, cut again where a second table starts with no known heading above it."""
    for name, section in page.sections:
        lines, start, header = section.lines, 0, None
        for index, (line, below) in enumerate(itertools.pairwise(lines)):
            if name != "note" and "|" in line and "|" in below and not below.strip(" |:-") and "-" in below:
                if header not in (None, key(line)) and not any(map(str.isdigit, line)):
                    yield name, section.title, lines[start:index]
                    name, start, header = None, index, None
                header = header or key(line)
        yield name, section.title, lines[start:]


def _is_recorded(line: str) -> bool:
    match = _NOTE_FIELD.match(line)
    return bool(match and match[1].casefold().startswith("recorded") and "|" not in match[2].rstrip("| "))


def _notes(name: str | None, title: str, lines: Sequence[str]) -> tuple[list[dict[str, str]], list[str]]:
    """A section's notes, and its other lines. A note's text may wrap and may run to several paragraphs."""
    # A heading may say more than the id, as in "N02 - phone call".
    words = [word.strip("*:,") for word in title.split()]
    notes: list[dict[str, list[str]]] = [{"note id": [*filter(_N_ID.fullmatch, words), *words[-1:]][:1], "": []}]
    for line in filter(None, map(str.strip, lines)):
        note, match = notes[-1], _NOTE_FIELD.fullmatch(line)
        label = match and _NAMES.get(word := match[1].casefold().split()[-1], word)
        if match and label and label not in note:
            note[label] = [match[2].removesuffix("|")]
        elif label == "recorded":
            raise DocumentError(f"Account notes: a note after {''.join(note['note id'])} has no id")
        elif name in ("notes", None) and _NOTE_ID.fullmatch(line) and not line.endswith(".") and not line.isdigit():
            notes.append({"note id": [line.strip("#*:[] ")], "": []})
        else:
            note.get("note", note[""]).append(line)
    found, rest = [], []
    for note in notes:
        if name == "note" or "recorded" in note or (name == "notes" and "note" in note and note is not notes[0]):
            # Without a `note:` label, the unlabelled lines are the note.
            found.append({label or "comment": " ".join(parts).strip() for label, parts in note.items()})
        else:
            rest += [*note[""], *note.get("note", ())]
    return found, rest


def build(
    fields: Fields, secrets: Secrets, credits: Sequence[Fields], notes: Sequence[Fields], **given: Any
) -> Account:
    # The header and the authors are never sent, even where a note quotes them.
    people = [
        *(
            name
            for label in ("bursar named for this run", "bursar", "student", "student name")
            for name in fields.all(label)
        ),
        *(note.text("by", "author") for note in notes),
    ]
    secrets.withhold(*fields.raw(Account, "id"), people={re.split(r",| \(| - ", name)[0] for name in people})
    secrets.keep(*(ref for row in credits for ref in row.raw(Credit, "ref")))
    timed = ":" in "".join(fields.raw(Account, "run_at"))
    account = fields.fill(
        Account, credits=[_credit(row) for row in credits], notes=[_note(row, secrets) for row in notes], **given
    )
    for note, row in zip(account.notes, notes, strict=True):
        if note.recorded.date() == account.run_at.date() and timed != (":" in "".join(row.raw(Note, "recorded"))):
            raise DocumentError(f"note {note.id}, recorded: it is on the day of the run, so both need a time of day")
    return account


def _credit(row: Fields) -> Credit:
    name = f"Posted credits, {next(iter(row.raw(Credit, 'ref')), '') or 'a row'}"
    status = key(row.text("status", "credit status"))
    closed = re.match(r"closed|refunded|released|applied|paid|void|reversed|cancel|settled|not open", status)
    says_open = bool(_STILL_OPEN.search(status)) if closed else status.partition(" ")[0] == "open"
    if bool(closed) == says_open:
        raise DocumentError(
            f"{name}, status: {f'{status!r} is not clearly open or closed' if status else 'is missing'}"
        )
    try:
        return row.fill(Credit, open=not closed)
    except DocumentError as error:
        raise DocumentError(f"{name}, {error}") from None


def _note(row: Fields, secrets: Secrets) -> Note:
    try:
        note = row.fill(Note)
    except DocumentError as error:
        raise DocumentError(f"note {next(iter(row.raw(Note, 'id')), '')}, {error}") from None
    return note if (masked := secrets.mask(note.text)) == note.text else note.model_copy(update={"text": masked})
