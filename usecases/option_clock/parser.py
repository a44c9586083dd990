"""Reads a rights register."""

import re
from collections.abc import Iterator, Sequence
from datetime import date

from kitcore.layout import Fields, Months, Page, entries, find_dates, key, read_value
from kitcore.types import Document, DocumentError

from . import dates, terms
from .schema import Extension, Register, Rules

_ORDINALS = "one first|two second|three third|four fourth|five fifth|six sixth|seven seventh|eight eighth".split("|")
_NUMBER = "|".join(" ".join(_ORDINALS).split()) + r"|\d\d?(?:st|nd|rd|th)?"
_HEADINGS = {
    "id": r"register(?: id| no| number| reference)?",
    "property": r"property(?: title)?",
    "rights_holder": r"rights ?holder|grantor(?: of record)?",
    "grantee": r"grantee",
    "register_as_of": r"(?:register )?as (?:of|at)(?: date)?",
    "option_granted": r"option granted(?: date| on)?|(?:option )?grant date|date (?:of grant|granted)",
    "clock_basis": r"clock basis",
    "triggering_event": r"trigger(?:ing)? event",
    "initial_term_months": r"initial (?:option )?(?:period|term)(?: months)?|option (?:period|term)",
    "extension": rf"(?:(?:{_NUMBER}) )?(?:option )?(?:extension|renewal)(?: period| term)?(?: no)?"
    rf"(?: (?:{_NUMBER}|[a-d]|i{{1,3}}))?",
    "suspension": rf"(?:suspensions?|force majeure)(?: (?:{_NUMBER}))?",
    "history": r"(?:filing|file) history",
    "register_status": r"(?:register|recorded|stated|current|option) status(?: as \w+)?"
    r"|status (?:on|per|of) (?:the )?(?:register|option|file)",
    "clerk_note": r"clerk(?: s|s)? (?:notes?|remarks?)",
}
_ENTRY = re.compile(r"([a-z]+(?: [a-z]+)?)\**\s*:(?!//)\**\s*(.*)", re.IGNORECASE)
_DASHED = re.compile(r"(recorded|payment|notice) +[-=]+ +(.*)", re.IGNORECASE)
_FEE = re.compile(r"(?:extension )?fees?(?: paid| received)?")
_DONE = re.compile(
    r"(?<!\bbe )\b(?:paid|served|sent|wired|delivered|received|remit\w+|cheque)\b.{0,160}\d{4}", re.IGNORECASE
)
_COUNTS = re.compile(r"perfected by|\d (?:to|until|through) \d|suspen|force majeure", re.IGNORECASE)


def parse(doc: Document, rulebook: Rules) -> Iterator[Register | DocumentError]:
    page = Page(doc, rulebook, _HEADINGS, inline=True, prose=("history", "clerk_note"))
    bodies = [(name, section.title, [line.strip() for line in section.lines]) for name, section in page.sections]
    joined = {"option_granted", "triggering_event", "suspension"}
    fields = page.labelled(
        (name or title, ("\n" if name in joined else " ").join(filter(None, lines[: _end(name, lines)])))
        for name, title, lines in bodies
    )
    blocks = sorted(
        ((title, lines) for name, title, lines in bodies if name == "extension"), key=lambda block: _place(block[0])
    )
    extensions = [_extension(fields, title, lines) for title, lines in blocks if not _is_blank(" ".join(lines))]
    # With unmarked headings, one that is not known ends up inside the section before it.
    unread = [
        title or "(no heading)"
        for name, title, lines in bodies
        if name not in ("extension", "suspension", "history", "clerk_note")
        and any(map(_bears_on_count, lines if name else [title, *lines]))
    ]
    # A payment or notice that is not on a line of its own is not read.
    for title, lines in blocks:
        heads = (head or "" for head, _ in entries(lines, _entry))
        if _DONE.search(" ".join(lines)) and not any(head.startswith(("payment", "notice")) for head in heads):
            unread.append(title)
    yield build(fields, doc, extensions, unread)


def _is_blank(text: str) -> bool:
    """Unlike terms that start with "No fee"."""
    return bool(terms.NO_VALUE.match(text)) and not re.match(r"\W*no (?:fee|notice|payment)", text, re.IGNORECASE)


def _end(name: str | None, lines: Sequence[str]) -> int:
    """A one-line value ends at the first blank line: what follows it is explanation."""
    if name not in ("id", "rights_holder", "grantee", "register_as_of", "register_status"):
        return len(lines)
    first = next((i for i, line in enumerate(lines) if line), 0)
    return next((i for i, line in enumerate(lines) if i > first and not line), len(lines))


def _bears_on_count(line: str) -> bool:
    return bool(_COUNTS.search(line)) and any(map(str.isdigit, line))


def build(fields: Fields, doc: Document, extensions: Sequence[Extension], unread: Sequence[str] = ()) -> Register:
    granted = "\n".join(fields.all("option_granted_date", "option granted", "grant date", "granted", "date granted"))
    title = fields.text("property_title", "property", "title")
    status = fields.text("register_status", "status")
    suspensions = dates.suspension_lines(fields, fields.all("suspension", "suspensions"))
    (grant_dates, rival), basis = dates.grants(fields, granted), terms.basis(fields.text("clock_basis", "basis"))
    unclear = {
        "Suspension": any(map(terms.NOT_IN_FORCE.search, suspensions)),
        "Option Granted": rival and basis == "grant_date",
    }
    return fields.fill(
        Register,
        property_title=(match[1] if (match := re.match(r'"(.+)"', title)) else title.split(" -- ")[0]) or None,
        grant_dates=grant_dates,
        clock_basis=basis,
        extensions=extensions,
        suspensions=[dates.suspension(fields, line) for line in suspensions],
        register_status=terms.status(status),
        unread=[*unread, *(name for name, is_unclear in unclear.items() if is_unclear)],
        extensions_perfected=None,
        **dates.trigger(fields),
        **({"register_as_of": doc.as_of.date()} if doc.as_of else {}),
    )


def _place(title: str) -> int:
    for word in key(title).split():
        if digits := re.match(r"\d+", word):
            return int(digits[0])
        for number, words in enumerate(_ORDINALS, 1):
            if word in words.split():
                return number
    return 0


def _entry(line: str) -> tuple[str, str] | None:
    """The head and text of a line. Other names for a payment or a notice are given the usual one."""
    if not (match := _DASHED.fullmatch(line) or _ENTRY.fullmatch(line)):
        return None
    head, text = match[1].casefold(), match[2]
    # Unless it says that it was paid, "fee:" gives the price.
    if head in ("payments", "notices") or (_FEE.fullmatch(head) and _DONE.search(line)):
        return ("notice", text) if head == "notices" else ("payment", text if " " not in head else f"{head}: {text}")
    return head, text


def _extension(fields: Fields, title: str, lines: Sequence[str]) -> Extension:
    said: dict[str | None, list[str]] = {}
    last = None
    for head, text in entries(lines, _entry):
        if head and head.split()[0] in ("recorded", "payment", "notice"):
            last = head.split()[0]
            said.setdefault(last, []).extend(["; ", text if head == last else f"{head}: {text}"])
        elif last is None:
            said.setdefault(None, []).extend(["; ", f"{head or ''} {text}"])
        elif head and not re.search(r"note|remark|comment|status|clerk|fil", head):
            said[last].append(f" {head}: {text}")  # a wrapped line with a colon in it
        elif not head and _bears_on_count(text):
            raise DocumentError(
                f"{title}: {text[:60]!r} needs a heading of its own, such as Extension Two or Suspension"
            )
        elif not (head or "").startswith(("clerk", "fil")):
            said.setdefault("remark", []).extend(["; ", text])
    parts = (None, "recorded", "payment", "notice", "remark")
    return extension(fields, title, *("".join(said.get(part, [])[1:]) for part in parts))


def extension(
    fields: Fields, title: str, wording: str, recorded: str, payment: str, notice: str, remark: str
) -> Extension:
    with read_value(title):
        perfected_by, terms_unclear = terms.method(wording)
        return Extension(
            months=fields.value(Months, wording, title),
            perfected_by=perfected_by,
            exercised=bool(re.match(r"\W*(?:exercised|taken|yes|true)\b", recorded, re.IGNORECASE)),
            payment=_settled(fields, f"{title}, payment", payment),
            notice=_settled(fields, f"{title}, notice", notice),
            terms_unclear=terms_unclear,
            contested=bool(terms.UNDOES.search(f"{recorded}; {remark}")),
        )


def _settled(fields: Fields, name: str, text: str) -> str | None:
    """The line, with dates that need the rulebook's `date_order` written out. An impossible date is refused."""
    pieces, position = [], 0
    for value, (start, end) in find_dates(text, fields.spelling):
        if text[start - 1 : start] in ("-", "/"):
            continue  # part of a reference
        if isinstance(value, ValueError) and "ambiguous" not in str(value):
            raise DocumentError(f"{name}: {value}")
        if isinstance(value, date) and fields.spelling.date_order:
            pieces += [text[position:start], str(value)]
            position = end
    return "".join([*pieces, text[position:]]) or None
