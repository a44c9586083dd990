"""Gathers an account's fields from a page."""

import itertools
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from kitcore.layout import Amount, Cursor, Fields, Page, Value, find_dates, key, pipe_rows
from kitcore.types import DocumentError

from .mentions import mentions

_NOTE_FIELD = re.compile(
    r"\W*(recorded(?: at| on)?|(?:[a-z]+ )?by|author|staff|note|text)\**\s*+(?::|\|)\**\s*(.*)", re.IGNORECASE
)
_NOTE_ID = re.compile(r"\W*([A-Za-z]{0,4}-?\d{1,9})\W*")
_N_ID = re.compile(r"N-?\d{1,9}", re.IGNORECASE)
_NAMES = {"at": "recorded", "on": "recorded", "author": "by", "staff": "by", "text": "note"}
_CREDIT_ROW = re.compile(r"\W*([A-Za-z]{1,6}-?\d{1,9}(?:[-/]\w{1,12}){0,4})\b.*\d[.,]\d\d\b")
_EXPLAINS = re.compile(r"polic|summar|rule|legend|synthetic|about|guid", re.IGNORECASE)
Cells = list[tuple[str, Value]]


def read(page: Page) -> Fields:
    fields = page.named(page.pairs(skip=("note", "notes")))
    fields.settled["charges"] = None
    notes: list[Fields] = []
    unread: list[tuple[str | None, str]] = []
    among: list[str] = []
    # Tables and notes are known by their form too, so a renamed heading loses nothing.
    for name, title, lines, cursor in _blocks(page):
        labelled = name == "note" or any(map(_is_recorded, lines))
        rows = [] if labelled else list(pipe_rows(lines))
        kind = _kind_of_table(page, name, rows)
        if kind == "note":
            if {len(row) for row in rows} != {len(rows[0])} or not re.search(r"[|\t]", "".join(lines)):
                raise DocumentError("Account notes: the table's cells cannot be told apart; part them with | or tabs")
            notes += [page.named([("note id", row[0][1]), *row[1:]], kind) for row in _body(rows, cursor)]
        elif kind == "credit":
            _check_rows(rows, lines)
            fields.parts.setdefault("credits", []).extend(_credit(page, row) for row in _body(rows, cursor))
        elif kind == "charge":
            texts = (page.named(row, kind).text("amount") for row in _body(rows, cursor))
            amounts = (fields.split(Amount, text, "Posted charges, amount")[0] for text in texts)  # they only warn
            fields.settled["charges"] = sum(amounts, Decimal(0))
        else:
            found, rest = _notes(name, title, lines)
            notes += [_note(fields, cursor, note) for note in found]
            unread += [(name, line) for line in rest]
            among += rest if notes and not _EXPLAINS.search(title) else ()
    says_none = re.match(r"\W*(?:none|no credits)\b", " ".join(page.lines("credits")), re.IGNORECASE)
    if "credits" not in fields.parts and not says_none:
        raise DocumentError("Posted credits: the table is missing")
    fields.parts["notes"] = notes
    for credit in fields.parts.get("credits", [])[:1]:
        if credit.text("ref"):
            _check_loose_text(fields, credit.text("ref"), unread, among)
    return fields


def _check_loose_text(fields: Fields, ref: str, unread: Sequence[tuple[str | None, str]], among: Sequence[str]) -> None:
    """A note in some other form must not pass for an account on which nothing is stated."""
    notes = fields.parts["notes"]
    for name, line in unread:
        suspect = (name == "notes" or not notes) and mentions(line, ref)
        if suspect and (not notes or any(find_dates(line, fields.spelling))):
            raise DocumentError(f"Account notes: {line[:60]!r} is not in a note with an id, 'recorded:' and 'note:'")
    for line in among:
        if mentions(line, ref):
            fields.put("loose_text", line)


def _kind_of_table(page: Page, name: str | None, rows: Sequence[Sequence[str]]) -> str | None:
    if not rows:
        return None
    header = [(cell, cell) for cell in rows[0]]
    note = page.named(header, "note")
    if len(rows) > 1 and note.all("recorded") and note.all("text") and name != "credits":
        return "note"
    if name == "credits" or key(page.named(header, "credit").text("ref")).startswith(("credit", "reference")):
        return "credit"
    return "charge" if name == "charges" or "item" in map(key, rows[0]) else None


def _body(rows: Sequence[Sequence[str]], cursor: Cursor) -> Iterator[Cells]:
    for row in rows:
        cells = [(label, cursor.take(cell)) for label, cell in zip(rows[0], row, strict=False)]
        if row != rows[0] and not key(row[0]).startswith(("total", "subtotal")):
            yield cells


def _check_rows(rows: Sequence[Sequence[str]], lines: Sequence[str]) -> None:
    listed = {cell for row in rows for cell in row}
    for match in map(_CREDIT_ROW.match, lines):
        if match and match[1] not in listed:
            raise DocumentError(f"Posted credits, {match[1]}: its cells cannot be told apart")


def _credit(page: Page, cells: Cells) -> Fields:
    credit = page.named(cells, "credit")
    credit.put("status", credit.first("status"))  # on a page, a credit with no status is not taken to be open
    return credit


def _note(fields: Fields, cursor: Cursor, said: dict[str, str]) -> Fields:
    recorded = cursor.take(said.get("recorded", ""))
    note = fields.part(id=cursor.before(said["note id"]), by=said.get("by", ""))
    if "recorded" in said:
        note.put("recorded", recorded)
    # Without a `note:` label, the unlabelled lines are the note.
    note.put("text", cursor.take(said.get("note", said[""])))
    return note


def _blocks(page: Page) -> Iterator[tuple[str | None, str, list[str], Cursor]]:
    """The sections, cut again where a second table starts with no known heading above it."""
    for name, section in page.sections:
        lines, start, header, cursor = section.lines, 0, None, page.cursor(section)
        for index, (line, below) in enumerate(itertools.pairwise(lines)):
            if name != "note" and "|" in line and "|" in below and not below.strip(" |:-") and "-" in below:
                if header not in (None, key(line)) and not any(map(str.isdigit, line)):
                    yield name, section.title, lines[start:index], cursor
                    name, start, header = None, index, None
                header = header or key(line)
        yield name, section.title, lines[start:], cursor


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
        word = match[1].casefold().split()[-1] if match else ""
        label = _NAMES.get(word, word)
        if match and label not in note:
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
            found.append({label: " ".join(parts).strip() for label, parts in note.items()})
        else:
            rest += [*note[""], *note.get("note", ())]
    return found, rest
