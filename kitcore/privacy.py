"""Finds contact details by their shape as well as their heading, and keeps them out of what is sent."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

from .types import Document, Section, field, key, titled

MASK = "[withheld]"
Span = tuple[int, int]
Finder = Callable[[str], Iterable[Span]]
_HEADING = re.compile(r"(?!.*\b(?:notes?|log|history|attempts?)\b).*\bcontacts?\b")
_DETAIL = re.compile(
    r"\b(?:e ?mail|phone|telephone|tel|mobile|cell|fax|address|street|post ?code|zip|iban|sort code"
    r"|(?:account|acct|a c) (?:number|no|num)|bank account)\b"
)
_NAME = re.compile(r"(?:\w+ )?(?:name|contact|contact person|attn|attention|account holder|occupant)")
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_PHONE = re.compile(
    r"(?<![\w-])(?:\+\d[\d ().-]{7,16}\d|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}|\(?0\d{1,4}\)? \d{3,4} ?\d{3,4})(?![\w-])"
)
_NUMBER = re.compile(r"\d(?:[ ().-]{0,2}\d){5,24}")
_POSTCODE = re.compile(r"\b(?:[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d|(?<=[A-Za-z,] )\d{5})\b")
_PERSON = re.compile(r"\b(?:contact|name|person|primary|secondary|lead|rep|manager|owner)\b(?! (?:method|hours|type))")
_CELL_EDGE = re.compile(r"[|\t]| {3,}")
_LIST_EDGE = re.compile(r"[|\t,;<>()]| - ")
_WORD = re.compile(r"[^\W_]+")
_LONGEST_PHRASE = 12
_STREETS = {"st": "street", "rd": "road", "ave": "avenue", "ln": "lane", "blvd": "boulevard", "sq": "square"}
_DATED = re.compile(r"\W*\d{1,4}[-/.]\d")
# An office is not a person, and masking these words would change what a note says.
_OFFICE = frozenset(
    "account accounts admin aid and ap billing bursar collections credit department dept desk dr finance financial for "
    "manager miss mr mrs ms none not office payable refund refunds registrar services student system team the".split()
)
# Some of these are surnames, so they are spared only in a job title after the name, or with no name beside them.
_JOB = _OFFICE | frozenset(
    "accountant analyst assistant auto batch bookkeeper buyer clerk controller coordinator director head hold invoice "
    "lead ledger officer order payment payments process procurement purchase purchasing receivable release senior "
    "specialist sponsor supervisor treasury".split()
)
# Names that are also everyday words are masked only where they are capitalised.
_EVERYDAY = frozenset(
    "bank banks bill cash close day early grant hold long mark may page price read short will".split()
)


@lru_cache(maxsize=2048)
def _kind(label: str) -> str | None:
    return "detail" if _DETAIL.search(label) else "name" if _NAME.fullmatch(label) else None


def is_contact(label: str, value: str) -> bool:
    """Whether a labelled line holds a contact value, unlike a note's "by phone: they dispute it"."""
    if _kind(label) == "detail":
        # Below a bare "Phone:", a sentence that ends in an invoice's number is still a sentence.
        digits = sum(map(str.isdigit, value[-8:])) > (5 if label == "phone" else 0)
        return value.istitle() or "@" in value or digits or any(map(str.isdigit, value[:8]))
    return _kind(label) == "name" and sum(map(str.islower, _LIST_EDGE.split(value)[0].split())) < 3 + value.islower()


def is_contact_label(label: str) -> bool:
    return _kind(label) is not None


@lru_cache(maxsize=2048)
def _contact_heading(title: str) -> bool:
    return bool(_HEADING.match(key(title)))


class Secrets:
    """Values that must not be sent, and the masking of them."""

    def __init__(self) -> None:
        self._phrases: dict[str, set[tuple[str, ...]]] = {}
        self._numbers: set[str] = set()

    def add(self, value: str, *, person: bool = False) -> None:
        """Also each part of it that would identify: a surname, a street, a number however it is spaced."""
        if person:
            for place, words in enumerate(map(_WORD.findall, _LIST_EDGE.split(value.split("(")[0]))):
                if place and len(words) > 2 and not _JOB.isdisjoint(map(str.casefold, words)):
                    continue  # a job title or a team, after the name
                spared = _JOB if len(words) > 1 and _JOB.issuperset(map(str.casefold, words)) else _OFFICE
                for word in words:
                    if len(word) > 1 and (value.islower() or not word.islower()) and word.casefold() not in spared:
                        self._phrase(word)
            return
        for part in {value, *value.split(",")}:
            digits = "".join(filter(str.isdigit, part))
            if len(digits) >= 6:
                self._numbers.add(digits[-7:])
            if len(part.strip()) >= 5 and key(part) not in ("not on file", "unknown", "not given"):
                self._phrase(part)
            if (street := part.lstrip("0123456789 ")) != part.lstrip() and " " in street:
                self._phrase(street)
        for code in _POSTCODE.findall(value):
            self._phrase(code)

    def _phrase(self, text: str) -> None:
        words = _words(text)
        # In overlapping pieces, so that a long value costs no more to look for than a short one.
        for end in range(min(len(words), _LONGEST_PHRASE), len(words) + 1):
            if piece := words[max(end - _LONGEST_PHRASE, 0) : end]:
                self._phrases.setdefault(piece[0], set()).add(piece)

    def withhold(self, *values: str, people: Iterable[str] = ()) -> None:
        for value in values:
            self.add(value)
        for name in people:
            self.add(name, person=True)

    def spans(self, text: str, *, any_contact: bool = True) -> list[Span]:
        """Where the text holds a secret. `any_contact` adds e-mail addresses and phone numbers that no line gave."""
        found: list[Span] = []
        if any_contact:
            found += [match.span() for match in _PHONE.finditer(text)]
        if any_contact and "@" in text:
            found += [match.span() for match in _EMAIL.finditer(text)]
        if self._phrases:
            found += self._matches(text)
        if self._numbers:
            found += [match.span() for match in _NUMBER.finditer(text) if self._is_secret(match[0])]
        return found

    def mask(self, text: str) -> str:
        return masked(text, self.spans(text))

    def _is_secret(self, number: str) -> bool:
        digits = "".join(filter(str.isdigit, number))
        return any(digits[i : i + size] in self._numbers for size in (6, 7) for i in range(len(digits) - 5))

    def _matches(self, text: str) -> Iterator[tuple[int, int]]:
        words = _words(text)
        if self._phrases.keys().isdisjoint(words):
            return
        found = list(_WORD.finditer(text))
        for i, word in enumerate(words):
            if phrases := self._phrases.get(word):
                shortest = 2 if word in _EVERYDAY and found[i][0].islower() else 1
                sizes = range(min(_LONGEST_PHRASE, len(words) - i), shortest - 1, -1)
                if size := next((size for size in sizes if words[i : i + size] in phrases), 0):
                    yield found[i].start(), found[i + size - 1].end()


def _words(text: str) -> tuple[str, ...]:
    words = tuple(map(str.casefold, _WORD.findall(text)))
    return words if _STREETS.keys().isdisjoint(words) else tuple(_STREETS.get(word, word) for word in words)


def _unlabelled(line: str) -> list[tuple[str, str]]:
    """The values of a line such as "Pat Sample, pat@example.com"."""
    found = [("", value) for pattern in (_EMAIL, _PHONE) for value in pattern.findall(line)]
    first = _LIST_EDGE.split(line.strip(" |-*"))[0].strip()
    return [*found, ("name", first)] if found and _is_a_name(first) else found


def _is_a_name(value: str) -> bool:
    words = _LIST_EDGE.split(value)[0].split()
    return (
        1 < len(words) <= 5 and words[0][0].isupper() and words[-1][0].isupper() and not _NUMBER.search(" ".join(words))
    )


class Contacts:
    """A document's contact sections, as line numbers, and every contact value on the page."""

    def __init__(self, sections: Sequence[Section]) -> None:
        self.lines: set[int] = set()
        self._in_sections: list[tuple[str, str]] = []
        self._elsewhere: list[tuple[str, str]] = []
        fields = [[field(line) for line in section.lines] for section in sections]
        with_fields = sum(map(any, fields))
        for section, parsed in zip(sections, fields, strict=True):
            labelled = list(filter(None, parsed))
            kinds = [_kind(label) for label, _ in labelled]
            known = len(kinds) - kinds.count(None)
            # A renamed contact section still holds mostly contact labels.
            shaped = "detail" in kinds and known >= 2 and 2 * known > len(kinds) and with_fields > 1
            # Rows of figures before them are a section of their own, with a contact block at its end.
            first = next((i for i, pair in enumerate(parsed) if pair and _kind(pair[0])), 0) if shaped else 0
            shaped = shaped and sum(line.lstrip("| ")[:1].isdigit() for line in section.lines[:first]) <= 6
            self._scan(section, parsed, _contact_heading(section.title) or (shaped and bool(section.title)))
            if "detail" in kinds:
                self._elsewhere += [pair for pair in labelled if is_contact(*pair)]

    def _scan(self, section: Section, parsed: Sequence[tuple[str, str] | None], inside: bool) -> None:
        seen_field, columns = False, list[str]()
        # An address may run over several lines, which look like headings until another contact label follows.
        details = {index for index, pair in enumerate(parsed, section.start) if pair and _kind(pair[0])}
        for index, (line, pair) in enumerate(zip(section.lines, parsed, strict=True), section.start):
            heading = inside and seen_field and not (pair and pair[1]) and titled(line)
            if (inside and _DATED.match(line)) or (heading and not self._within(section, index, details)):
                inside = False  # the next section began without a marked heading
            if inside and line.strip():
                self.lines.add(index)
                self._in_sections.append(pair or ("name" if titled(line.strip()) else "", line.strip()))
                if pair and not _kind(pair[0]) and _PERSON.search(pair[0]) and _is_a_name(pair[1]):
                    self._in_sections.append(("name", pair[1]))
                seen_field = seen_field or pair is not None
                cells = [cell.strip(" *") for cell in _CELL_EDGE.split(line.strip().removeprefix("|"))]
                if not columns and {"name", "detail"} <= {_kind(key(cell)) for cell in cells if titled(cell)}:
                    columns = list(map(key, cells))
                elif columns:  # a table with a person in each row
                    self._in_sections += [each for each in zip(columns, cells, strict=False) if _kind(each[0])]
                elif pair is None:
                    self._in_sections += _unlabelled(line)
            elif len(line) < 40 and "ontact" in line.lower() and titled(line.strip()) and _contact_heading(line):
                self.lines.add(index)
                inside, seen_field = True, False

    @staticmethod
    def _within(section: Section, index: int, details: set[int]) -> bool:
        """Whether a line that could be a heading has only address lines between it and a contact label or the end."""
        for ahead in range(index + 1, index + 4):
            line = "".join(section.lines[ahead - section.start : ahead - section.start + 1]).strip()
            if ahead in details or (
                not line and not any(section.lines[ahead - section.start : ahead - section.start + 3])
            ):
                return True
            if _DATED.match(line) or ":" in line or len(line.split()) > 4 or not line.istitle() | line.isupper():
                return False
        return False

    def secrets(self, *, whole_page: bool = True) -> Secrets:
        return collect([*self._in_sections, *(self._elsewhere if whole_page else ())])


def collect(pairs: Iterable[tuple[str, str]]) -> Secrets:
    secrets = Secrets()
    for label, value in dict.fromkeys(pairs):
        secrets.add(value, person=_kind(label) == "name")
        if _kind(label) == "name" and not value.replace(" ", "").isalpha():
            secrets.add(value)
    return secrets


@lru_cache(maxsize=4)  # the parser and the guard each ask about the document in hand
def _contacts(text: str) -> Contacts:
    return Contacts(Document(text).sections)


def secrets_of(doc: Document) -> Secrets:
    """Every contact value on the page. The caller may add to them."""
    return _contacts(doc.text).secrets()


def open_sections(doc: Document) -> list[Section]:
    """The document's sections, with the lines of its contact sections blanked."""
    hidden = _contacts(doc.text).lines
    if not hidden:
        return doc.sections
    return [
        section._replace(lines=["" if i in hidden else line for i, line in enumerate(section.lines, section.start)])
        for section in doc.sections
    ]


def withheld(doc: Document) -> list[Span]:
    """What a model must not see of a whole page: its contact sections, and their values elsewhere."""
    contacts = _contacts(doc.text)
    if not contacts.lines:
        return []
    lines = doc.text.splitlines(keepends=True)
    starts = [0, *itertools.accumulate(map(len, lines))]
    hidden = [(starts[i], starts[i] + len(lines[i].rstrip())) for i in contacts.lines]
    return hidden + contacts.secrets(whole_page=False).spans(doc.text, any_contact=False)


def masked(text: str, spans: Iterable[Span], start: int = 0, end: int | None = None) -> str:
    """`text[start:end]`, with one mark for each run of these spans."""
    end = len(text) if end is None else end
    pieces: list[str] = []
    position = start
    for first, last in sorted(spans):
        if last <= position or first >= end:
            continue
        if first >= position or not pieces:
            pieces += [text[position:first], MASK]
        position = last
    return "".join([*pieces, text[position:end]])
