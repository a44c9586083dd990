"""A page's contact blocks, found by their heading or their labels, and the names that it holds elsewhere."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from ..types import Document, Section, field, key, titled
from ._headings import personal_heading
from ._secrets import LIST_EDGE, NUMBER, POSTCODE, Secrets, collect, words_of
from ._shapes import EMAIL, FIGURE, Span, shapes

Pair = tuple[str, str]
_NOTES = re.compile(r"\b(?:notes?|log|history|attempts?|comments?|remarks?)\b")
_HEADING = re.compile(rf"(?!.*{_NOTES.pattern}).*\bcontacts?\b")
_PERSON = re.compile(r"\b(?:contact|name|person|primary|secondary|lead|rep|manager|owner)\b(?! (?:method|hours|type))")
_ANY_NAME = re.compile(r"(?:[a-z]{1,30}[ _]?)?name|name of \w+", re.IGNORECASE)
_ADDRESS = re.compile(r"\b(?:address|street|postal)\b")
_HOUSE = re.compile(r"(?:^|, )\d{1,5}[A-Za-z]?,? [A-Z][a-z]+ [A-Z\d](?!.* \d{1,4}$)|P\.? ?O\.? Box \d")
_TOWN = re.compile(r"\b(?:[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|[A-Z]\d[A-Z] \d[A-Z]\d|, [A-Z]{2} \d{5})\b")
_PHONE = re.compile(r"(?<![\w-])(?:[+(0]\d|\d{3}[ .\u2013-]\d{3,4}\b)")
_BESIDE = re.compile(r"[.;] | {3,}|\t| ?\|")
_TITLE = re.compile(r"\b(?:Mr|Mrs|Ms|Miss|Mx|Dr|Dear)\.? (\w+)")
_ORDINARY = re.compile(r"\b(?i:an?|any|each|every|our|the|this|your) ([a-z]+)\b")
_CELL_EDGE = re.compile(r"[|\t]| {3,}")
_DATED = re.compile(r"\W*\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b(?![-.]\d)")
_LONGEST_LINE = 200
_MOST_ADDRESS_LINES = 4


@lru_cache(maxsize=2048)
def _kind(label: str) -> str | None:
    """As a line of a contact block. There, a bare "Name" is a person's."""
    kind = personal_heading(label)
    if kind in ("name", "detail"):
        return kind
    return "name" if _ANY_NAME.fullmatch(label) else None


def is_contact_label(label: str) -> bool:
    return _kind(label) is not None


def is_contact(label: str, value: str) -> bool:
    """Whether a labelled line holds a contact value, unlike a note's "by phone: they dispute it"."""
    kind = _kind(label)
    if kind is None:
        return False
    if kind == "detail":
        # Below a bare "Phone:", a sentence that ends in an invoice's number is still a sentence.
        ends_in_digits = sum(map(str.isdigit, value[-8:])) > (5 if label == "phone" else 0)
        return value.istitle() or "@" in value or ends_in_digits or any(map(str.isdigit, value[:8]))
    small_words = sum(map(str.islower, LIST_EDGE.split(value)[0].split()))
    return small_words < (4 if value.islower() else 3)


@lru_cache(maxsize=2048)
def _contact_heading(title: str) -> bool:
    return bool(_HEADING.match(key(title)))


def _is_a_name(value: str) -> bool:
    words = LIST_EDGE.split(value)[0].split()
    if not 1 < len(words) <= 5:
        return False
    return words[0][0].isupper() and words[-1][0].isupper() and not NUMBER.search(" ".join(words))


def _is_capitalised(value: str) -> bool:
    words = value.partition("(")[0].split()
    return 0 < len(words) <= 8 and words[0][0].isupper() and not words[-1].islower()


def _is_prose(text: str) -> bool:
    return len(text) > _LONGEST_LINE or sum(word.isalpha() and word.islower() for word in text.split()) > 2


def _is_detail(line: str, pair: Pair | None) -> bool:
    if pair and (_kind(pair[0]) or (_PERSON.search(pair[0]) and _is_a_name(pair[1]))):
        return True
    if _is_prose(line) or FIGURE.search(line):
        return False
    if "@" in line:
        return True
    if pair:  # an order's number is long too
        return len(pair[0]) == 1 and any(shapes(pair[1]))
    if any(shapes(line)):
        return bool(_PHONE.search(line)) or personal_heading(line) == "detail" or not any(map(str.isalpha, line))
    return bool(_HOUSE.search(line) or _TOWN.search(line))


def _own_end(line: str) -> int:
    """Where a contact's line ends. A page set in two columns may have a total beside it."""
    if not _BESIDE.search(line):
        return len(line.rstrip())
    pair = field(line)
    start = line.rfind(pair[1]) if pair else len(line) - len(line.lstrip(" \t|"))
    for edge in _BESIDE.finditer(line[:_LONGEST_LINE], max(start, 0) + 1):
        rest = line[edge.end() :]
        beside = field(rest)
        if not (beside and _kind(beside[0])) and not any(shapes(rest)) and (FIGURE.search(rest) or ": " in rest):
            return edge.start()
    return len(line.rstrip())


class _Block:
    """The lines after a contact heading. Only those that hold contact details, or stand among them, are taken."""

    def __init__(self, page: Contacts) -> None:
        self._page = page
        self._columns: list[str] = []
        self._waiting: list[tuple[int, str, Pair | None]] = []
        # How many more bare lines may be the name under the heading, or the rest of an address.
        self._open_lines = _MOST_ADDRESS_LINES
        self._started = False
        self._in_address = False

    def read(self, index: int, line: str, pair: Pair | None) -> None:
        if not line:
            self._open_lines = 0 if self._started else self._open_lines
            return
        self._started = True
        is_row = self._is_row(line)
        end = len(line) if is_row else _own_end(line)
        if end < len(line):
            line = line[:end]
            pair = field(line)
        if is_row or _is_detail(line, pair):
            for each in self._waiting:
                self._take(*each)
            self._waiting.clear()
            self._take(index, line, pair)
            self._in_address = bool(_ADDRESS.search(pair[0]) if pair else _HOUSE.match(line)) and "@" not in line
            self._open_lines = _MOST_ADDRESS_LINES if self._in_address and not POSTCODE.search(line) else 0
        elif FIGURE.search(line) or _is_prose(line):
            self._page.partly.add(index)
            self._waiting.clear()
            self._open_lines = 0
        elif self._open_lines and not pair and not _CELL_EDGE.search(line):
            self._take(index, line, pair)
            self._open_lines -= 1
        else:
            # A name or a role may stand between two details. A quantity or a reference is no part of them.
            has_digits = any(map(str.isdigit, line))
            self._waiting = [] if has_digits else [*self._waiting[-_MOST_ADDRESS_LINES:], (index, line, pair)]
            self._open_lines = 0

    def _is_row(self, line: str) -> bool:
        """Whether it belongs to a table with a person in each row, whose values are then noted."""
        cells = [cell.strip(" *") for cell in _CELL_EDGE.split(line.removeprefix("|"))]
        if self._columns and len(cells) > 1 and not FIGURE.search(line):
            self._page.note([pair for pair in zip(self._columns, cells, strict=False) if _kind(pair[0])])
            return True
        is_header = len(cells) > 1 and {"name", "detail"} <= {_kind(key(cell)) for cell in cells if titled(cell)}
        self._columns = list(map(key, cells)) if is_header else []
        return is_header

    def _take(self, index: int, line: str, pair: Pair | None) -> None:
        page = self._page
        page.lines.add(index)
        page.note([("address", line[start:end]) for start, end in shapes(line)])
        if pair and _kind(pair[0]):
            page.note([pair])
        elif pair and (_PERSON.search(pair[0]) or personal_heading(pair[0])) and _is_a_name(pair[1]):
            page.note([("name", pair[1])])
        elif pair:
            page.others.append(pair)
        elif not self._columns:
            first = LIST_EDGE.split(line.strip(" |-*"))[0].strip()
            if titled(first):
                page.bare_names.append(first)
            # What stands before a number is a name or an office, and its words may be ordinary ones.
            numbered = re.search(r"\d.*", line)
            if self._in_address or numbered:
                page.note([("address", numbered[0] if numbered and not self._in_address else line)])


class Contacts:
    """The line numbers of a document's contact details, and the personal values on the page."""

    def __init__(self, doc: Document) -> None:
        self.lines: set[int] = set()
        # Sentences and figures under a contact heading. They may hold a phone number, but are not one.
        self.partly: set[int] = set()
        self.details: list[Pair] = []
        self.others: list[Pair] = []
        # With no label, "North Branch" cannot be told from a person.
        self.bare_names: list[str] = []
        self.elsewhere: list[Pair] = []
        fields = [list(map(field, section.lines)) for section in doc.sections]
        several = sum(map(any, fields)) > 1
        for section, parsed in zip(doc.sections, fields, strict=True):
            kinds = [_kind(pair[0]) for pair in parsed if pair]
            has_details = "detail" in kinds
            is_renamed = has_details and several and bool(section.title) and _has_contact_shape(section, parsed, kinds)
            if is_renamed or _contact_heading(section.title):
                self._scan(section, parsed, _Block(self))
            elif "ontact" in "".join(section.lines).casefold():
                self._scan(section, parsed, None)
            if has_details:
                self.elsewhere += [_as_contact(pair) for pair in parsed if pair and is_contact(*pair)]
            self.elsewhere += _parties(section, parsed)

    def note(self, pairs: Sequence[Pair]) -> None:
        self.details += map(_as_contact, pairs)

    def _scan(self, section: Section, parsed: Sequence[Pair | None], block: _Block | None) -> None:
        for index, (line, pair) in enumerate(zip(section.lines, parsed, strict=True), section.start):
            text = line.strip()
            if len(text) < 40 and "ontact" in text.lower() and titled(text) and _contact_heading(text):
                self.lines.add(index)
                block = _Block(self)
            elif not block and pair and _leads_in(*pair):
                block = _Block(self)
                block.read(index, text, pair)
            elif block and (_DATED.match(text) or (titled(text) and _NOTES.search(key(text)))):
                block = None  # the next section began without a marked heading
            elif block:
                block.read(index, text, pair)
                if index in self.partly and not any(shapes(text)):
                    block = block if _more_details(parsed, index - section.start) else None


def _leads_in(label: str, value: str) -> bool:
    """As in "For more information contact: Pat Sample", where the block starts on its heading's line."""
    return label.count(" ") > 1 and label.endswith(" contact") and _contact_heading(label) and _is_capitalised(value)


def _more_details(parsed: Sequence[Pair | None], position: int) -> bool:
    """Whether contact lines go on after this one, as they do after "For help, please write to us"."""
    return any(pair and is_contact(*pair) for pair in parsed[position + 1 : position + 5])


def _as_contact(pair: Pair) -> Pair:
    return ("contact", pair[1]) if _kind(pair[0]) == "name" else pair


def _has_contact_shape(section: Section, parsed: Sequence[Pair | None], kinds: list[str | None]) -> bool:
    """A renamed contact section still holds mostly contact labels."""
    known = len(kinds) - kinds.count(None)
    if known < 2 or 2 * known <= len(kinds):
        return False
    # Rows of figures before them are a section of their own, with a contact block at its end.
    first = next(i for i, pair in enumerate(parsed) if pair and _kind(pair[0]))
    return sum(line.lstrip("| ")[:1].isdigit() for line in section.lines[:first]) <= 6


def _parties(section: Section, parsed: Sequence[Pair | None]) -> Iterator[Pair]:
    """Names under headings such as "Customer". Among notes, that label starts what the customer said."""
    if _NOTES.search(key(section.title)):
        return
    title = section.title
    for line, pair in zip(section.lines, parsed, strict=True):
        text = line.strip()
        if not text:
            continue
        may_head = not pair and len(text) < 40
        if _DATED.match(text) or (may_head and _NOTES.search(key(text))):
            return
        label, value = pair or (title, text)
        if label and personal_heading(label) in ("name", "party") and _is_capitalised(value):
            yield label, value
        title = text if may_head else ""


def secrets_of(doc: Document) -> Secrets:
    """Every personal value on the page. The caller may add to them."""
    found = doc.once(Contacts)
    names = [("contact", name) for name in found.bare_names]
    return collect([*found.details, *found.others, *names, *found.elsewhere])


def open_sections(doc: Document) -> list[Section]:
    """The document's sections, with the lines of its contact blocks blanked."""
    hidden = doc.once(Contacts).lines
    sections = []
    for section in doc.sections:
        title, lines, start = section
        if hidden.isdisjoint(range(start, start + len(lines))):
            sections.append(section)
        else:
            blanked = [_beside(line) if index in hidden else line for index, line in enumerate(lines, start)]
            sections.append(Section(title, blanked, start))
    return sections


def _beside(line: str) -> str:
    return line[_own_end(line) :].lstrip(".; \t")


def withheld(doc: Document) -> list[Span]:
    """What a model must not see of a whole page: its contact blocks, and their values elsewhere."""
    found = doc.once(Contacts)
    if not found.lines and not found.partly:
        return []
    lines = doc.text.splitlines(keepends=True)
    starts = [0, *itertools.accumulate(map(len, lines))]
    spans = [(starts[i], starts[i] + _own_end(lines[i].rstrip())) for i in found.lines]
    for i in found.partly:
        if not field(lines[i]):
            spans += [(starts[i] + start, starts[i] + end) for start, end in shapes(lines[i])]
    return spans + _page_secrets(found, doc.text).repeats(doc.text)


def _page_secrets(found: Contacts, text: str) -> Secrets:
    """A name with no label is masked whole. Its words are too, if an address or a title shows them to be a person's."""
    secrets = collect(found.details)
    mailboxes = " ".join(address.partition("@")[0] for address in EMAIL.findall(text))
    personal = set(words_of(" ".join([mailboxes, *_TITLE.findall(text)])))
    for name in found.bare_names:
        words = words_of(name)
        if not personal.isdisjoint(words):
            secrets.add(name, person=True)
        elif len(words) > 1:
            secrets.add_phrase(name)
    secrets.spare(_ORDINARY.findall(text))
    return secrets
