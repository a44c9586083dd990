"""Reads student accounts from tables: credits and notes in sheets of their own, stacked, or joined in one row."""

import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

from kitcore.layout import Amount, Fields, Group, Part, Tables
from kitcore.types import DocumentError

from . import parser
from .mentions import canonical, mentions
from .schema import Account

TABLES = Tables(
    Account,
    names={
        "id": "(student)? account (id|no|ref), student (no|ref), ~id, ~student",
        "run_at": "(refund)? run (staged)? (date|time|date time|timestamp), staged (date)?, as date (date)?",
        "threshold": "countersign (above|threshold)",
        "charges": "charges total",
        "student": "student name",
        "bursar": "bursar named for this run",
    },
    parts={
        "credit": Part(
            "(posted)? credits?",
            ref="credit (line|no), ~ref, ~id, ~no",
            amount="~amount, ~value",
            status="~status, ~state, ~(is)? (open|active) (flag|closed)?",
            posted="posted (date)?, posting date, date posted",
            description="posting description, ~description, ~fund, ~source",
        ),
        "note": Part(
            "(account)? (notes?|comments?|remarks?|memos?)",
            text="text, body, ~details?, ~description",
            id="~id, ~no, ~ref, ~note",
            recorded="recorded (date)?, date recorded, ~(recorded|date) time, ~timestamp, "
            "~(created|logged|entered|entry|activity) (date)?, ~date (created|logged|entered), date note, ~date",
            time="~time",
            by="author, (recorded|entered|written|created|updated|added|logged) by, "
            "~by, ~user, ~staff (member)?, ~advis[eo]r, ~operator, ~officer, ~clerk",
        ),
        "charge": Part("(posted)? charges?", item="item, ~description", amount="~amount"),
    },
    when=("run_at",),
    needs=("run_at",),
    marks=("id", "threshold", "credit_ref", "note_id"),
    prose="note",
    signs={
        "credit_status": r"^(?:is |date )?(?:closed|settled|refunded)\b|: (?:closed|settled|refunded)$",
        "note_recorded": r"\b(?:modified|updated|added|written|when|stamp)\b.*: \d",
    },
)
_OPEN = dict.fromkeys(("true", "yes", "y", "1", "o", "active"), "open")
_OPEN |= dict.fromkeys(("false", "no", "n", "0", "c", "inactive"), "closed")


def account(group: Group) -> Account:
    values = group.values()
    if not group.has("credit"):
        raise DocumentError('has no column for credit_ref; set columns.credit_ref = "..." in the rulebook')
    if "run_at" not in values and group.doc.as_of:
        values["run_at"] = group.doc.as_of.isoformat()
    values.setdefault("id", group.doc.source)
    fields = group.fields(values)
    given = {} if (charges := _charges(group, fields)) is None or values.get("charges") else {"charges": charges}
    # A join repeats each credit and note, so each is kept once, with the row where it first stood.
    credits = {tuple(entry.items()): (group.fields(entry), group.at) for entry in _credits(group)}
    refs = [credit.text("ref") for credit, _ in credits.values()]
    notes = [(group.fields(entry), group.at) for entry in _notes(group, refs, values.get("run_at", ""))]
    try:
        return parser.build(fields, group.secrets, [c for c, _ in credits.values()], [n for n, _ in notes], **given)
    except DocumentError:
        # Each is tried alone, to find the row at fault.
        parser.build(fields, group.secrets, [], [])
        for credit, group.at in credits.values():
            parser.build(fields, group.secrets, [credit], [])
        for note, group.at in notes:
            parser.build(fields, group.secrets, [], [note])
        group.at = None
        raise


def _credits(group: Group) -> Iterator[dict[str, str]]:
    for entry in group.each("credit"):
        ref, amount, status = entry.get("ref", ""), entry.get("amount", ""), entry.get("status", "open")
        # A credit's name alone, beside a note, says what the note is about.
        is_subject = not amount and not entry.get("status") and (not ref or _beside(group, "note", "text"))
        if not is_subject and (ref or not _beside(group, "charge", "item")):
            yield {"ref": ref, "amount": amount, "status": _OPEN.get(status.casefold(), status)}


def _beside(group: Group, part: str, name: str) -> str:
    """The value of another part's field in the row being read."""
    index = group.at.plan.parts.get(part, {}).get(0, {}).get(name) if group.at else None
    return group.at.cells[index] if group.at and index is not None else ""


def _notes(group: Group, refs: Sequence[str], run_at: str) -> Iterator[dict[str, str]]:
    """A note with no time is taken as written at the run. One with no id goes by its row."""
    found: dict[tuple[str, ...], tuple[Mapping[str, str], list[str]]] = {}
    rows = []
    for entry in group.each("note"):
        if group.at and (entry.get("text") or entry.get("id")):
            key = tuple(entry.get(name, "") for name in ("id", "recorded", "time", "text"))
            if key not in found:
                name = " ".join(filter(None, (group.at.place, entry.get("number") and f"note {len(found) + 1}")))
                found[key] = entry | {"id": entry.get("id") or name, "place": name}, []
                rows.append(group.at)
            found[key][1].append(_beside(group, "credit", "ref"))
    for (note, beside), group.at in zip(found.values(), rows, strict=True):
        text, about = " ".join(note.get("text", "").split()), [ref for ref in dict.fromkeys(beside) if ref]
        joined = note["id"] != note["place"] or "recorded" in note
        if text and about and _is_about_its_rows(text, about, joined=joined, everywhere=1 < len(about) >= len(refs)):
            text = f"{', '.join(about)}: {text}"
        when = " ".join(note[name] for name in ("recorded", "time") if name in note).strip()
        stated = "recorded" in note or "time" in note
        yield {"id": note["id"], "recorded": when if stated else run_at, "text": text, "by": note.get("by", "")}
    group.at = None


def _is_about_its_rows(text: str, about: Sequence[str], *, joined: bool, everywhere: bool) -> bool:
    """Whether a note is about the credits beside it, and does not say so itself.

    One with an id or time of its own may only be `joined` to their rows, and a join repeats it `everywhere`.
    """
    if joined and everywhere:
        return False
    named = {mention.name for mention in mentions(text, about[0])}
    return not named if joined or everywhere else named.isdisjoint(map(canonical, about))


def _charges(group: Group, fields: Fields) -> Decimal | None:
    items = {
        (entry.get("item"), fields.value(Amount, entry["amount"], "charge amount"))
        for entry in group.each("charge")
        if entry.get("amount") and not re.match(r"total", entry.get("item", ""), re.IGNORECASE)
    }
    return sum((amount for _, amount in items), Decimal(0)) if items else None
