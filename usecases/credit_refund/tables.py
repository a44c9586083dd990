"""Gathers an account's fields from tables: credits and notes in sheets of their own, stacked, or joined in a row."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import chain

from kitcore.layout import Amount, Fields, Group, Row, read_value, split_moment

from .columns import sign_of
from .mentions import canonical, mentions

_OPEN = dict.fromkeys(("true", "yes", "y", "1", "o", "active"), "open")
_OPEN |= dict.fromkeys(("false", "no", "n", "0", "c", "inactive"), "closed")
_LOGIN = re.compile(r"^([a-z][a-z\d._]+): (?=[A-Z][a-z])")


def read(group: Group) -> Fields:
    fields = group.own()
    if not fields.all("id"):
        fields.put("id", group.doc.source)
    charges = _charges(group)
    if charges is not None and not fields.text("charges"):
        fields.settled["charges"] = charges
    credits = _credits(group)
    fields.parts = {"credits": credits, "notes": _notes(group, len(credits), fields.text("run_at"))}
    return fields


def _credits(group: Group) -> list[Fields]:
    """A join repeats each credit, so each is kept once, with the row where it first stood."""
    found: dict[tuple[str, ...], Fields] = {}
    sign = sign_of(group.survey)
    for row in group.rows:
        for credit in group.parts_in(row, "credit"):
            ref, amount, status = credit.text("ref"), credit.text("amount"), credit.text("status")
            # A credit's name alone, beside a note, says what the note is about.
            is_subject = not amount and not status and (not ref or _beside(row, "note", "text"))
            if is_subject or (not ref and _beside(row, "charge", "item")):
                continue
            if sign:
                credit.settled["amount"] = sign * credit.value(Amount, amount or "0", "credit amount")
                if credit.settled["amount"] <= 0:
                    continue
            if status.casefold() in _OPEN:
                credit.put("status", _OPEN[status.casefold()])
            found.setdefault((ref, amount, *(credit.all("status") or ["open"])), credit)
    return list(found.values())


def _beside(row: Row, part: str, name: str) -> str:
    """The value of another part's field in the same row."""
    index = row.plan.parts.get(part, {}).get(0, {}).get(name)
    return "" if index is None else row.cells[index]


def _notes(group: Group, credits: int, run_at: str) -> list[Fields]:
    """A note with no time is taken as written at the run. One with no id goes by its row."""
    found: dict[tuple[str, ...], tuple[Fields, list[str]]] = {}
    for row in group.rows:
        for note in chain.from_iterable(map(_entries, group.parts_in(row, "note"))):
            if note.text("text") or note.text("id"):
                said = tuple(map(note.text, ("id", "recorded", "time", "text")))
                found.setdefault(said, (note, []))[1].append(_beside(row, "credit", "ref"))
    for number, (note, beside) in enumerate(found.values(), 1):
        text, about = " ".join(note.text("text").split()), [ref for ref in dict.fromkeys(beside) if ref]
        joined = bool(note.text("id") or note.all("recorded"))
        if text and about and _is_about_its_rows(text, about, joined=joined, everywhere=1 < len(about) >= credits):
            text = f"{', '.join(about)}: {text}"
        note.put("text", text)
        if not note.text("id"):
            note.put("id", f"{note.place} note {number}" if note.text("number") else note.place)
        if not note.all("recorded") and not note.all("time"):
            note.put("recorded", run_at)
    return [note for note, _ in found.values()]


def _entries(cell: Fields) -> list[Fields]:
    """With no column of times, a cell may hold a history: a note on each line that starts with its time."""
    whole, entries = cell.first("text"), list[Fields]()
    if cell.text("recorded") or cell.text("time"):
        return [cell]
    for line in filter(None, map(str.strip, whole.text.splitlines())):
        with read_value("note"):
            found = split_moment(line.lstrip("["), cell.spelling)
        if found:
            recorded = line.lstrip("[").removesuffix(found[1])
            text = found[1].lstrip("]:|,- \t")
            author = "".join(_LOGIN.findall(text))
            text = text.removeprefix(f"{author}: ")
            entries.append(cell.part(text=whole._replace(text=text), recorded=recorded, by=author, number="1"))
        elif entries:
            entries[-1].put("text", f"{entries[-1].text('text')} {line}")
        else:
            entries.append(cell.part(text=whole._replace(text=line), number="1"))
    if not any(entry.text("recorded") for entry in entries):
        return [cell]
    if len(entries) == 1:
        entries[0].put("id", cell.first("id"))
        entries[0].put("number", cell.first("number"))
    return entries


def _is_about_its_rows(text: str, about: Sequence[str], *, joined: bool, everywhere: bool) -> bool:
    """Whether a note is about the credits beside it, and does not say so itself.

    One with an id or time of its own may only be `joined` to their rows, and a join repeats it `everywhere`.
    """
    if joined and everywhere:
        return False
    named = {mention.name for mention in mentions(text, about[0])}
    return not named if joined or everywhere else named.isdisjoint(map(canonical, about))


def _charges(group: Group) -> Decimal | None:
    items = {
        (charge.text("item"), charge.value(Amount, charge.text("amount"), "charge amount"))
        for charge in group.parts("charge")
        if charge.text("amount") and not re.match(r"total", charge.text("item"), re.IGNORECASE)
    }
    return sum((amount for _, amount in items), Decimal(0)) if items else None
