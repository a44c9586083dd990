"""The personal details that one record holds, and where a text repeats them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator

from ..types import key
from ._headings import personal_heading
from ._masks import Span, masked
from ._shapes import digits_of, shapes

LIST_EDGE = re.compile(r"[|\t,;<>()]| - ")
NUMBER = re.compile(r"\d(?:[ ().-]{0,2}\d){5,24}")
POSTCODE = re.compile(r"\b(?:[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d|(?<=[A-Za-z,] )\d{5})\b")
# A file may keep an accent apart from its letter, or a soft hyphen inside a word.
_WORD = re.compile(r"[^\W_]++(?:[\u0300-\u036f\u00ad\u200b-\u200d]++[^\W_]*+)*+")
_UNSPOKEN = re.compile(r"[\u0300-\u036f\u00ad\u200b-\u200d]")
_REFERENCE = re.compile(r"\b(?:[A-Za-z]{1,10}[ #-]?)?(?P<digits>\d++(?:[-/]\d++)*+)")
_LONGEST_PHRASE = 12
_STREETS = {"st": "street", "rd": "road", "ave": "avenue", "ln": "lane", "blvd": "boulevard", "sq": "square"}
_BLANKS = ("not on file", "unknown", "not given")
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
_TITLES = frozenset("and dr miss mr mrs ms".split())
_FIRM = frozenset("ag bv co company corp corporation gmbh group inc limited llc llp ltd plc pty sa sarl".split())
# Names that are also everyday words are masked only where they are capitalised.
_EVERYDAY = frozenset(
    "bank banks bill cash close day early grant hold long mark may page price read short will".split()
)
_DETERMINERS = frozenset("a an any each every our the their this your".split())


class Secrets:
    """Values that must not be sent or stored, and the masking of them. An empty one still masks by shape."""

    def __init__(self) -> None:
        self._phrases: dict[str, set[tuple[str, ...]]] = {}
        self._numbers: set[str] = set()
        self._only_in_capitals: set[str] = set()
        self._references: set[str] = set()
        self._parties: set[str] = set()

    def add(self, value: str, *, person: bool = False) -> None:
        """Also each part of it that would identify: a surname, a street, a number however it is spaced."""
        if person:
            for word in _name_words(value):
                self.add_phrase(word)
            return
        for part in {value, *value.split(",")}:
            digits = digits_of(part)
            if len(digits) >= 6:
                self._numbers.add(digits[-7:])
            if len(part.strip()) >= 5 and key(part) not in _BLANKS:
                self.add_phrase(part)
            street = part.lstrip("0123456789 ")
            if street != part.lstrip() and " " in street:
                self.add_phrase(street)
        for code in POSTCODE.findall(value):
            self.add_phrase(code)

    def add_party(self, name: str) -> None:
        """A person or a firm. A firm's name is made of ordinary words, so they are masked only together."""
        self._parties.add(name)
        name = name.partition("(")[0]
        words = words_of(name)
        own = [word for word in words if word not in _FIRM]
        if not any(map(str.isalpha, own)) or _JOB.issuperset(own) or key(name) in (*_BLANKS, "n a", "yes", "no"):
            return
        if len(own) < len(words) or not _OFFICE.isdisjoint(set(words) - _TITLES) or not all(map(str.isalpha, words)):
            self.add_phrase(name)
            if len(own) > 1:
                self.add_phrase(" ".join(own))
            return
        parts = {word for part in _name_words(name) for word in words_of(part)}
        if len(parts) != 2:  # less surely a person
            self._only_in_capitals |= parts.difference(self._phrases)
        if len(words) > 1:
            self.add_phrase(name)
        for part in parts:
            self.add_phrase(part)

    def add_phrase(self, text: str) -> None:
        words = words_of(text)
        # In overlapping pieces, so that a long value costs no more to look for than a short one.
        for end in range(min(len(words), _LONGEST_PHRASE), len(words) + 1):
            piece = words[max(end - _LONGEST_PHRASE, 0) : end]
            if piece:
                self._phrases.setdefault(piece[0], set()).add(piece)

    def withhold(self, *values: str, people: Iterable[str] = ()) -> None:
        for value in values:
            self.add(value)
        for name in people:
            self.add(name, person=True)

    def spare(self, words: Iterable[str]) -> None:
        """These are ordinary words, to be masked only as part of a longer name."""
        for word in words:
            self._phrases.get(word, set()).discard((word,))

    def keep(self, *references: str) -> None:
        """The record's own references, such as a credit's. A note must still name them, however long they are."""
        for reference in references:
            self._references.add(_squashed(reference))
            for match in _REFERENCE.finditer(reference):
                if len(match["digits"]) > 4:  # a shorter one could be part of a phone number
                    self._references.add(match["digits"])

    def spans(self, text: str, *, any_contact: bool = True) -> list[Span]:
        """Where the text holds a secret. `any_contact` adds the addresses and numbers that show by their shape."""
        found: list[Span] = []
        if any_contact:
            found += shapes(_REFERENCE.sub(self._blank_if_kept, text) if self._references else text)
        # A use case that asks about a party's name alone means it to be read.
        if self._phrases and text not in self._parties:
            found += self._matches(text)
        if self._numbers:
            found += [match.span() for match in NUMBER.finditer(text) if self._is_secret(match[0])]
        return found

    def mask(self, text: str) -> str:
        return masked(text, self.spans(text))

    def _blank_if_kept(self, match: re.Match[str]) -> str:
        is_kept = _squashed(match[0]) in self._references or match["digits"] in self._references
        return "_" * len(match[0]) if is_kept else match[0]

    def _is_secret(self, number: str) -> bool:
        digits = digits_of(number)
        return any(digits[i : i + size] in self._numbers for size in (6, 7) for i in range(len(digits) - 5))

    def _matches(self, text: str) -> Iterator[Span]:
        words = words_of(text)
        if self._phrases.keys().isdisjoint(words):
            return
        found = list(_WORD.finditer(text))
        for i, word in enumerate(words):
            phrases = self._phrases.get(word)
            if not phrases:
                continue
            is_common = word in _EVERYDAY or word in self._only_in_capitals or (i and words[i - 1] in _DETERMINERS)
            shortest = 2 if is_common and found[i][0].islower() else 1
            for size in range(min(_LONGEST_PHRASE, len(words) - i), shortest - 1, -1):
                if words[i : i + size] in phrases:
                    yield found[i].start(), found[i + size - 1].end()
                    break


def collect(pairs: Iterable[tuple[str, str]]) -> Secrets:
    """The secrets of these values, each given after its label or the name of its column."""
    secrets = Secrets()
    # Parties come last, so that a word which is also a contact's name is masked in any case.
    for label, value in sorted(dict.fromkeys(pairs), key=lambda pair: personal_heading(pair[0]) == "party"):
        kind = personal_heading(label)
        if kind == "party":
            secrets.add_party(value)
            continue
        if kind == "name":
            secrets.add(value, person=True)
        if kind != "name" or not value.replace(" ", "").isalpha():
            secrets.add(value)
    return secrets


def words_of(text: str) -> tuple[str, ...]:
    """Without case or accents, which people drop when they type a name."""
    found = _WORD.findall(text)
    if not text.isascii():
        found = [_UNSPOKEN.sub("", unicodedata.normalize("NFKD", word)) for word in found]
    words = tuple(map(str.casefold, found))
    return words if _STREETS.keys().isdisjoint(words) else tuple(_STREETS.get(word, word) for word in words)


def _squashed(reference: str) -> str:
    return re.sub(r"[\W_]+|(?<!\d)0+", "", reference.casefold())


def _name_words(name: str) -> Iterator[str]:
    for place, part in enumerate(LIST_EDGE.split(name.partition("(")[0])):
        words = _WORD.findall(part)
        folded = [word.casefold() for word in words]
        if place and len(words) > 2 and not _JOB.isdisjoint(folded):
            continue  # a job title or a team, after the name
        spared = _JOB if len(words) > 1 and _JOB.issuperset(folded) else _OFFICE
        for word in words:
            if len(word) > 1 and (name.islower() or not word.islower()) and word.casefold() not in spared:
                yield word
