"""Makes an account from its fields: which credits are open, and each note without the names that it quotes."""

import re

from kitcore.layout import Fields
from kitcore.types import Doubt, Notice

from .schema import Account, Note, Rules

_CLOSED = re.compile(r"(?:closed|refunded|released|applied|paid|void|voided|reversed|cancell?ed|settled|not open)\b")
_WHEN = frozenset("# at in on an a the earlier previous prior last run out full".split())


def build(fields: Fields, rulebook: Rules) -> Account:
    credits, notes = fields.parts.setdefault("credits", []), fields.parts.get("notes", [])
    _withhold_people(fields, notes)
    if fields.secrets:  # masked, a long reference would leave its note naming no credit
        fields.secrets.keep(*(credit.text("ref") for credit in credits))
    for index, credit in enumerate(credits):
        _settle_credit(fields, credit, index)
    for note in notes:
        _settle_note(note, fields)
    if fields.all("loose_text"):
        reason = "Text among the notes names a credit, but belongs to no note and was not read."
        if any(credit.settled.get("open", True) for credit in credits):
            fields.doubts.append(Doubt(field="lines", code="unread_text", reason=reason))
        else:
            fields.warnings.append(Notice(code="unread_text", message=reason))
    return fields.fill(Account)


def _withhold_people(fields: Fields, notes: list[Fields]) -> None:
    """The header and the authors are never sent, even where a note quotes them."""
    named = [value for role in ("bursar", "student") for value in (*fields.quoted(role), *fields.rivals.get(role, ()))]
    named += [note.first("by") for note in notes]
    if fields.secrets:
        people = {re.split(r",| \(| - ", value.text)[0] for value in named}
        fields.secrets.withhold(*fields.all("id"), people=people)


def _settle_credit(account: Fields, credit: Fields, index: int) -> None:
    credit.title = f"Posted credits, {credit.text('ref') or 'a row'}"
    if not credit.all("status"):
        return
    status = credit.text("status").casefold().replace("_", " ").strip("* ")
    closed = _CLOSED.match(status)
    word = closed or re.match(r"open\b", status)
    if not word:
        raise credit.error(f"status: {status!r} is not clearly open or closed" if status else "status: is missing")
    credit.put("open", credit.first("status"))
    credit.settled["open"] = not closed
    if not credit.spelling.knows(status[word.end() :], _WHEN if closed else ()):
        account.doubt("unread_remark", credit.title, status, {f"credits.{index}.open": bool(closed)})


def _settle_note(note: Fields, account: Fields) -> None:
    note.title = f"note {note.text('id')}"
    if note.text("time"):
        note.put("recorded", f"{note.text('recorded')} {note.text('time')}".strip())
    same_day = note.read(Note, "recorded").date() == account.read(Account, "run_at").date()
    if same_day and (":" in note.text("recorded")) != (":" in account.text("run_at")):
        raise note.error("recorded: it is on the day of the run, so both need a time of day")
    note.settled["text"] = account.mask(note.read(Note, "text"))
