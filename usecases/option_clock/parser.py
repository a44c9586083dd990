"""Reads a rights register."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

from kitcore import Document, DocumentError
from kitcore.layout import Fields, Months, Page, entries, find_dates, key, read_value

from .schema import Extension, Register, Rules, Suspension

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
    "extension": rf"(?:(?:{_NUMBER}) )?(?:option )?(?:extension|renewal)(?: period| term)?(?: no)?(?: (?:{_NUMBER}))?",
    "suspension": rf"(?:suspensions?|force majeure)(?: (?:{_NUMBER}))?",
    "history": r"(?:filing|file) history",
    "register_status": r"register status",
    "clerk_note": r"clerk(?: s|s)? (?:notes?|remarks?)",
}
_ENTRY = re.compile(r"([a-z]+(?: [a-z]+)?)\**\s*:(?!//)\**\s*(.*)", re.IGNORECASE)
_DASHED = re.compile(r"(recorded|payment|notice) +[-=]+ +(.*)", re.IGNORECASE)
_DONE = re.compile(r"(?<!\bbe )\b(?:paid|served|sent|wired|delivered)\b.{0,160}\d{4}", re.IGNORECASE)
_NOT_NEEDED = re.compile(
    r"\b(?:no|not|without)(?: \w+)? (?:payment|fee|notice)|\b(?:payment|fee|notice)(?: is)? not\b", re.IGNORECASE
)
_NOT_YET = re.compile(
    r"\bnot[ _](?:yet )?(?:occurred|happened|taken place)|\byet to occur|\boccurred\s*:\s*(?:no|not|pending)\b"
    r"|(?:^|[:,(-] ?)(?:pending|awaited|not yet)[.)]?$",
    re.IGNORECASE | re.MULTILINE,
)
_OCCURRED = re.compile(r"\b(?:occurred|happened|took place)\b[:\s]*(?:on\s+)?(.*)", re.IGNORECASE)
_LIVE = "live|alive|active|in force|in effect|current|valid|subsisting"
_STATUS = re.compile(rf"\b(?:(?:not|no longer) \w+|{_LIVE}|laps\w+|expired|inactive|dead|terminated)\b")
_NO_VALUE = re.compile(
    r"\W*(?:$|none|nil|no |n/?a\b|not[ _](?:applicable|stated|recorded|on file)|unknown)", re.IGNORECASE
)
_CONTESTED = re.compile(
    r"\b(?:rejected|refused|denied|disputed|contested|withdrawn|void|(?:not |un)(?:agreed|accepted|granted))\b", re.I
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
    extensions = [_extension(fields, title, lines) for title, lines in blocks if not _NO_VALUE.match(" ".join(lines))]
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
    suspensions = list(_dated_lines(fields, fields.all("suspension", "suspensions")))
    return fields.fill(
        Register,
        property_title=(match[1] if (match := re.match(r'"(.+)"', title)) else title.split(" -- ")[0]) or None,
        grant_dates=_grant_dates(fields, granted),
        clock_basis=_basis(fields.text("clock_basis", "basis")),
        extensions=extensions,
        suspensions=[_suspension(fields, line) for line in suspensions],
        register_status=_status(status),
        unread=[*unread, *["Suspension"] * any(map(_CONTESTED.search, suspensions))],
        extensions_perfected=None,
        **_trigger(fields),
        **({"register_as_of": doc.as_of.date()} if doc.as_of else {}),
    )


def _status(text: str) -> str | None:
    if stated := _STATUS.search(key(text)):
        word = "live" if stated[0] in _LIVE.split("|") else stated[0]
        if word.endswith(("live", "active")) or not _NO_VALUE.match(text):
            return word
    return None if _NO_VALUE.match(text) else key(text).partition(" ")[0]


def _dates(fields: Fields, name: str, text: str) -> list[date]:
    found = []
    with read_value(name):
        for value, _ in find_dates(text, fields.spelling):
            if isinstance(value, ValueError):
                raise value
            found.append(value)
    return found


def _grant_dates(fields: Fields, text: str) -> list[date]:
    name = "Option Granted (option_granted_date)"
    found = []
    # A date in brackets belongs to the source, not to the grant.
    for line in re.sub(r"\([^()]*\)", "", text).splitlines():
        dates = _dates(fields, name, line)
        if not dates and re.search(r"\d{4}", line):
            raise DocumentError(f"{name}: {line.strip()[:60]!r} is not a date")
        found += dates
    return found


def _basis(text: str) -> str:
    for part in (re.split(r" -+ |[(,;]", text)[0], text):
        grant, trigger = (bool(re.search(word, part, re.IGNORECASE)) for word in ("grant", "trigger|event"))
        if grant != trigger:
            return "grant_date" if grant else "triggering_event"
    cause = f"{text[:60]!r} is neither grant_date nor triggering_event" if text else "is missing"
    raise DocumentError(f"Clock Basis (clock_basis): {cause}")


def _trigger(fields: Fields) -> dict[str, Any]:
    name = "Triggering Event (trigger_date)"
    text = "\n".join(fields.all("triggering_event", "trigger event", "trigger") + fields.all("trigger_status"))
    if dated := fields.text("trigger_date", "trigger occurred", "event date", "occurred"):
        text += f"\noccurred: {dated}" if any(map(str.isdigit, dated)) else f"\n{dated}"
    if _NOT_YET.search(text):
        if re.search(r"^occurred:? *\d", text, re.IGNORECASE | re.MULTILINE):
            raise DocumentError(f"{name}: says both that the event occurred and that it has not")
        return {"trigger_status": "not_occurred", "trigger_date": None}
    said = _OCCURRED.findall(text)
    dates = set(_dates(fields, name, "\n".join(said)))
    if len(dates) > 1:
        raise DocumentError(f"{name}: holds more than one date")
    if said:
        return {"trigger_status": "occurred", "trigger_date": dates.pop() if dates else None}
    if not _NO_VALUE.match(text) and _basis(fields.text("clock_basis", "basis")) == "triggering_event":
        raise DocumentError(f"{name}: says neither 'occurred: DATE' nor 'not occurred'")
    return {"trigger_status": "not_applicable", "trigger_date": None}


def _dated_lines(fields: Fields, texts: Sequence[str]) -> list[str]:
    """One suspension a line. A line with no figure in it is a wrapped cause."""
    found = []
    for text in texts:
        lines = [
            line for line in re.split(r"[\n;]", text) if re.search(r"\d[-/. ]\w", line) or re.search(r"\d{4}", line)
        ]
        if not lines and not _NO_VALUE.match(text):
            raise DocumentError("Suspension: has no dates")
        found += [line for i, line in enumerate(lines) if not i or any(find_dates(line, fields.spelling))]
    return found


def _suspension(fields: Fields, line: str) -> Suspension:
    dates = _dates(fields, "Suspension", line)
    ongoing = len(dates) == 1 and re.search(r"ongoing|continuing|to date|present|open|onwards?", line, re.IGNORECASE)
    if len(dates) != 2 and not ongoing:
        raise DocumentError(f"Suspension: {line[:60]!r} is not 'START to END'")
    with read_value("Suspension"):
        return Suspension(start=dates[0], end=None if ongoing else dates[1])


def _place(title: str) -> int:
    for word in key(title).split():
        if digits := re.match(r"\d+", word):
            return int(digits[0])
        for number, words in enumerate(_ORDINALS, 1):
            if word in words.split():
                return number
    return 0


def _entry(line: str) -> tuple[str, str] | None:
    match = _DASHED.fullmatch(line) or _ENTRY.fullmatch(line)
    return (match[1].casefold(), match[2]) if match else None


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
    terms, recorded, payment, notice = (
        "".join(said.get(part, [])[1:]) for part in (None, "recorded", "payment", "notice")
    )
    return extension(fields, title, terms, recorded, payment, notice)


def extension(fields: Fields, title: str, terms: str, recorded: str, payment: str, notice: str) -> Extension:
    method = _NOT_NEEDED.sub("", terms)
    acts = [
        act
        for act, pattern in (("payment", r"\bpa(?:y|id)|\bfee"), ("notice", "notice"))
        if re.search(pattern, method, re.I)
    ]
    if not acts:
        raise DocumentError(f"{title}: does not say whether payment or notice perfects it")
    with read_value(title):
        return Extension(
            months=fields.value(Months, terms, title),
            perfected_by=acts[0] if len(acts) == 1 else "either" if re.search(r"\bor\b", terms, re.I) else "both",
            exercised=bool(re.match(r"\W*(?:exercised|taken|yes|true)\b", recorded, re.IGNORECASE)),
            payment=_settled(fields, f"{title}, payment", payment),
            notice=_settled(fields, f"{title}, notice", notice),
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
