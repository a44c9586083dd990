"""Gathers a register's fields from a page."""

import re
from collections.abc import Sequence

from kitcore.layout import Cursor, Fields, Page, Value, entries, key
from kitcore.types import DocumentError, Section

from . import terms
from .builder import unread

ORDINALS = "one first|two second|three third|four fourth|five fifth|six sixth|seven seventh|eight eighth".split("|")
_ENTRY = re.compile(r"([a-z]+(?: [a-z]+)?)\**\s*:(?!//)\**\s*(.*)", re.IGNORECASE)
_DASHED = re.compile(r"(recorded|payment|notice) +[-=]+ +(.*)", re.IGNORECASE)
_FEE = re.compile(r"(?:extension )?fees?(?: paid| received)?")
_DONE = re.compile(
    r"(?<!\bbe )\b(?:paid|served|sent|wired|delivered|received|remit\w+|cheque)\b.{0,160}\d{4}", re.IGNORECASE
)
_COUNTS = re.compile(r"perfected by|\d (?:to|until|through) \d|suspen|force majeure", re.IGNORECASE)


def read(page: Page) -> Fields:
    pairs = [(name or section.title, _value(page, name, section)) for name, section in page.sections]
    fields = page.named(pairs)
    fields.parts["grant_dates"] = [fields.part(text=value) for value in page.named(pairs, "grant").quoted("date")]
    blocks = [section for name, section in page.sections if name == "extension"]
    fields.parts["extensions"] = [
        _extension(fields, page.cursor(section), section)
        for section in sorted(blocks, key=lambda section: _place(section.title))
        if not terms.says_none("\n".join(_lines(section)))
    ]
    for name, section in page.sections:
        if _hides_a_fact(name, section):
            fields.doubts.append(unread(section.title or "(no heading)"))
    return fields


def _lines(section: Section) -> list[str]:
    return [line.strip() for line in section.lines]


def _value(page: Page, name: str | None, section: Section) -> Value:
    lines = _lines(section)
    joint = "\n" if name in ("grant", "triggering_event", "suspension") else " "
    return page.cursor(section).take(joint.join(filter(None, lines[: _end(name, lines)])))


def _hides_a_fact(name: str | None, section: Section) -> bool:
    lines = _lines(section)
    if name == "extension":  # a payment or notice that is not on a line of its own is not read
        heads = (head or "" for head, _ in entries(lines, _entry))
        return bool(_DONE.search(" ".join(lines))) and not any(head.startswith(("payment", "notice")) for head in heads)
    if name in ("suspension", "history", "clerk_note"):
        return False
    # With unmarked headings, one that is not known ends up inside the section before it.
    return any(map(_bears_on_count, lines if name else [section.title, *lines]))


def _end(name: str | None, lines: Sequence[str]) -> int:
    """A one-line value ends at the first blank line: what follows it is explanation."""
    if name not in ("id", "rights_holder", "grantee", "register_as_of", "register_status"):
        return len(lines)
    first = next((i for i, line in enumerate(lines) if line), 0)
    return next((i for i, line in enumerate(lines) if i > first and not line), len(lines))


def _bears_on_count(line: str) -> bool:
    return bool(_COUNTS.search(line)) and any(map(str.isdigit, line))


def _place(title: str) -> int:
    for word in key(title).split():
        digits = re.match(r"\d+", word)
        if digits:
            return int(digits[0])
        for number, words in enumerate(ORDINALS, 1):
            if word in words.split():
                return number
    return 0


def _entry(line: str) -> tuple[str, str] | None:
    """The head and text of a line. Other names for a payment or a notice are given the usual one."""
    match = _DASHED.fullmatch(line) or _ENTRY.fullmatch(line)
    if not match:
        return None
    head, text = match[1].casefold(), match[2]
    if head == "notices":
        return "notice", text
    # Unless it says that it was paid, "fee:" gives the price.
    if head == "payments" or (_FEE.fullmatch(head) and _DONE.search(line)):
        return "payment", f"{head}: {text}" if " " in head else text
    return head, text


def _extension(fields: Fields, cursor: Cursor, section: Section) -> Fields:
    title, lines = section.title, _lines(section)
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
    values = {}
    for head, pieces in said.items():
        value = cursor.take("".join(pieces[1:]).strip())
        values[head] = value._replace(quote=value.quote or cursor.whole())
    wording, recorded = values.pop(None, Value()), values.pop("recorded", Value())
    extension = fields.part(months=wording, perfected_by=wording, exercised=recorded)
    for head, value in values.items():
        extension.put(str(head), value)
    extension.title = title
    return extension
