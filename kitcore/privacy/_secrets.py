"""The personal details that one record holds, and where a text repeats them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from ..types import folded_words, key
from ._headings import personal_heading
from ._masks import masked
from ._shapes import Span, digits_of, shapes

LIST_EDGE = re.compile(r"[|\t,;<>()]| - ")
NUMBER = re.compile(r"\d(?:[ ().-]{0,2}\d){5,24}")
POSTCODE = re.compile(r"\b(?:[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d|(?<=[A-Za-z,] )\d{5})\b")
# A file may keep an accent apart from its letter, or a soft hyphen inside a word.
_WORD = re.compile(r"[^\W_]++(?:[\u0300-\u036f\u00ad\u200b-\u200d]++[^\W_]*+)*+")
_UNSPOKEN = re.compile(r"[\u0300-\u036f\u00ad\u200b-\u200d]")
_REFERENCE = re.compile(r"\b(?:[A-Za-z]{1,10}[ #-]?)?(?P<digits>\d++(?:[-/]\d++)*+)")
_PADDING = re.compile(r"[\W_]+|(?<!\d)0+")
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
        # A note is searched as a field, as a quote and as a passage. Whatever changes the secrets clears this.
        self._searched: dict[str, Sequence[Span]] = {}

    def add(self, value: str, *, person: bool = False) -> None:
        """Also each part of it that would identify: a surname, a street, a number however it is spaced."""
        self._searched.clear()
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
        self._searched.clear()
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
        self._searched.clear()
        words = words_of(text)
        if not words:
            return
        # In overlapping pieces, so that a long value costs no more to look for than a short one.
        for start in range(max(len(words) - _LONGEST_PHRASE, 0) + 1):
            self._phrases.setdefault(words[start], set()).add(words[start : start + _LONGEST_PHRASE])

    def withhold(self, *values: str, people: Iterable[str] = ()) -> None:
        for value in values:
            self.add(value)
        for name in people:
            self.add(name, person=True)

    def spare(self, words: Iterable[str]) -> None:
        """These are ordinary words, to be masked only as part of a longer name."""
        self._searched.clear()
        for word in words:
            self._phrases.get(word, set()).discard((word,))

    def keep(self, *references: str) -> None:
        """The record's own references, such as a credit's. A note must still name them, however long they are."""
        self._searched.clear()
        for reference in references:
            self._references.add(_squashed(reference))
            for match in _REFERENCE.finditer(reference):
                if len(match["digits"]) > 4:  # a shorter one could be part of a phone number
                    self._references.add(match["digits"])

    def spans(self, text: str) -> Sequence[Span]:
        """Where the text holds a secret, or an address or number that shows by its shape."""
        found = self._searched.get(text)
        if found is None:
            found = self._searched[text] = shapes(text, self._without_references) + self.repeats(text)
        return found

    def repeats(self, text: str) -> list[Span]:
        """Where the text holds one of the values that were added."""
        found: list[Span] = []
        # A use case that asks about a party's name alone means it to be read.
        if self._phrases and text not in self._parties:
            words = words_of(text)
            if not self._phrases.keys().isdisjoint(words):
                found += self._matches(text, words)
        if self._numbers:
            for match in NUMBER.finditer(text):
                if self._is_secret(digits_of(match[0])):
                    found.append(match.span())
        return found

    def mask(self, text: str) -> str:
        spans = self.spans(text)
        return masked(text, spans) if spans else text

    def _without_references(self, text: str) -> str:
        return _REFERENCE.sub(self._blank_if_kept, text) if self._references else text

    def _blank_if_kept(self, match: re.Match[str]) -> str:
        is_kept = _squashed(match[0]) in self._references or match["digits"] in self._references
        return "_" * len(match[0]) if is_kept else match[0]

    def _is_secret(self, digits: str) -> bool:
        for start in range(len(digits) - 5):
            if digits[start : start + 7] in self._numbers or digits[start : start + 6] in self._numbers:
                return True
        return False

    def _matches(self, text: str, words: tuple[str, ...]) -> Iterator[Span]:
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
    kinds = dict.fromkeys((personal_heading(label), value) for label, value in pairs)
    for kind, value in kinds:
        if kind == "name":
            secrets.add(value, person=True)
        if kind != "party" and (kind != "name" or not value.replace(" ", "").isalpha()):
            secrets.add(value)
    # Parties come last, so that a word which is also a contact's name is masked in any case.
    for kind, value in kinds:
        if kind == "party":
            secrets.add_party(value)
    return secrets


def words_of(text: str) -> tuple[str, ...]:
    """Without case or accents, which people drop when they type a name."""
    if text.isascii():
        words = tuple(folded_words(text))
    else:
        bare = (_UNSPOKEN.sub("", unicodedata.normalize("NFKD", word)) for word in _WORD.findall(text))
        words = tuple(map(str.casefold, bare))
    return words if _STREETS.keys().isdisjoint(words) else tuple(_STREETS.get(word, word) for word in words)


def _squashed(reference: str) -> str:
    return _PADDING.sub("", reference.casefold())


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
