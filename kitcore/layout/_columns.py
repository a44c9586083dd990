"""Which column holds which field, going by the names that desks give them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from ..privacy import is_contact_label, personal_heading
from ..types import key

OWN = ""  # the record itself, as against one of its parts
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+(?:st|nd|rd|th)?|[^\W\d_]+|#")
_SAME = {"#": "no", "number": "no", "num": "no", "nr": "no", "reference": "ref", "amt": "amount", "acct": "account"}
_SAME |= {"on": "date", "at": "date", "dt": "date", "the": "", "of": "", "s": ""}
_UNITS = ("usd", "eur", "gbp", "aud", "cad", "nzd", "chf", "utc", "local")
_ORDINALS = {
    word: number
    for number, words in enumerate("one first,two second,three third,four fourth,five fifth,six sixth".split(","), 1)
    for word in words.split()
}
_LONGEST_NAME = 80
# A part that repeats without a number is numbered by its column, from here.
REPEATED = 1000


class Part:
    """Something that a record has several of: in rows of its own, in a second table, or in numbered columns.

    `prefix` is what a column or sheet calls it. With `repeats`, each column that fits its first field is one more.
    """

    def __init__(self, prefix: str, /, *, repeats: bool = False, **names: str) -> None:
        self.prefix, self.repeats, self.names = prefix.replace(" ", ""), repeats, names


class Claim(NamedTuple):
    rank: int
    owner: str
    name: str
    number: int
    weak: bool
    on_page: bool
    vague: bool = False

    @property
    def path(self) -> str:
        return f"{self.owner}_{self.name}" if self.owner else self.name


class Excerpt(NamedTuple):
    """A column that is read for a field only in some rows. It is copied, since the others may hold another field."""

    heading: str
    source: str
    # The key of each column that decides, with the values that let a row in.
    where: tuple[tuple[str, frozenset[str]], ...]


class Told(NamedTuple):
    """What the rulebook and the caller say of a file's columns."""

    mapped: tuple[tuple[str, str], ...] = ()
    # The keys of headings that stand for no field.
    ignored: frozenset[str] = frozenset()
    # Fields that take no column at all, and those that take none by a vague name.
    constant: frozenset[str] = frozenset()
    unguessed: frozenset[str] = frozenset()
    excerpts: tuple[Excerpt, ...] = ()

    def allows(self, claim: Claim) -> bool:
        return claim.path not in self.constant and not (claim.vague and claim.path in self.unguessed)


@dataclass(eq=False)
class Plan:
    """One header, as the index of each field's column. `parts` has them by part, then by the columns' number."""

    labels: Sequence[str]
    main: bool = False
    own: dict[str, int] = field(default_factory=dict)
    parts: dict[str, dict[int, dict[str, int]]] = field(default_factory=dict)
    contacts: list[tuple[int, str]] = field(default_factory=list)
    others: list[int] = field(default_factory=list)
    # The columns of the record's own fields that hold no personal details.
    shown: list[int] = field(default_factory=list)
    # By its index, the claim that got each column.
    claims: dict[int, Claim] = field(default_factory=dict)

    def __reduce__(self) -> tuple[Any, ...]:
        """Rows that wait on disk come back with this very plan, which their file keeps alive."""
        _SPILLED[id(self)] = self
        return _spilled_plan, (id(self),)


_SPILLED: WeakValueDictionary[int, Plan] = WeakValueDictionary()


def _spilled_plan(address: int) -> Plan:
    return _SPILLED[address]


def words_of(label: str) -> list[str]:
    words = " ".join(_WORD.findall(label)).casefold().split()
    return list(filter(None, map(_SAME.get, words, words)))


def squash(label: str) -> str:
    """A name without case, spaces or filler, and with one spelling of "number", "reference" and "on"."""
    return "".join(words_of(label))


def pattern_of(name: str) -> str:
    """Plain words are squashed as a label would be. Anything else is a pattern in that spelling already."""
    name = name.lstrip("~? ").rstrip()
    return squash(name) if name.replace(" ", "").isalpha() else name.replace(" ", "")


def _numbered(words: Sequence[str]) -> tuple[str, int]:
    """The name without its number, and that number."""
    for index, word in enumerate(words):
        number = int(word.rstrip("stndrh")) if word[0].isdecimal() else _ORDINALS.get(word)
        if number:
            before = index - (words[index - 1 : index] == ["no"])
            return "".join([*words[:before], *words[index + 1 :]]), number
    return "", 0


class Columns:
    """`names` gives each field its patterns, best first and split by commas, in the spelling of `squash`.

    A pattern after `~` is too general to count alone: it needs its part's prefix, or other columns of its owner.
    One after `?` counts alone, but a column found by either is only a guess.
    Those after a semicolon name only a column, and never a line or heading of a page.
    """

    def __init__(self, names: Mapping[str, str], parts: Mapping[str, Part], key: str, anchors: Iterable[str]) -> None:
        self.parts, self._key, self._anchors = parts, key, frozenset(anchors)
        self._patterns: list[tuple[re.Pattern[str], Claim]] = []
        for name, patterns in names.items():
            anywhere, _, in_tables = patterns.partition(";")
            self._add(OWN, name, anywhere.split(","), in_tables.split(","))
        for owner, part in parts.items():
            for index, (name, patterns) in enumerate(part.names.items()):
                listed = patterns.split(",")
                prefixed = [f"(?:{part.prefix}|{owner})(?:{pattern_of(each)})" for each in (squash(name), *listed)]
                self._add(owner, name, [*prefixed, *listed, *([] if index else [part.prefix])])
        self._any = re.compile("|".join(f"(?:{pattern.pattern})" for pattern, _ in self._patterns) or "(?!)")
        self.fields = list(dict.fromkeys(claim.path for _, claim in self._patterns))
        self.claims = lru_cache(maxsize=4096)(self._claims)
        self.mentions = lru_cache(maxsize=4096)(self._mentions)
        self.plan = lru_cache(maxsize=256)(self._plan)

    def _add(self, owner: str, name: str, anywhere: Sequence[str], in_tables: Sequence[str] = ()) -> None:
        for rank, text in enumerate((*anywhere, *in_tables)):
            if text.strip():
                sign = text.lstrip()[0]
                claim = Claim(rank, owner, name, 0, weak=sign == "~", on_page=rank < len(anywhere), vague=sign in "~?")
                self._patterns.append((re.compile(pattern_of(text)), claim))

    def _claims(self, label: str) -> Sequence[Claim]:
        if not label or len(label) > _LONGEST_NAME:
            return ()
        for name, number in _spellings(label):
            if self._any.fullmatch(name):
                fits = (claim for pattern, claim in self._patterns if pattern.fullmatch(name))
                found = [claim._replace(number=number) for claim in fits if claim.owner or not number]
                if found:
                    return found
        return ()

    def _mentions(self, label: str) -> frozenset[str]:
        """The fields that one word of the label names, or two words in a row."""
        words = words_of(label[:_LONGEST_NAME])
        phrases = (*words, *map(" ".join, pairwise(words)))
        return frozenset(claim.path for phrase in phrases for claim in self.claims(phrase) if not claim.weak)

    def named(self, name: str) -> Sequence[Claim]:
        """What a field's name in a rulebook stands for."""
        claims = self.claims(name)
        exact = [claim for claim in claims if squash(claim.path) in (squash(name), _numbered(words_of(name))[0])]
        return exact[:1] or [claim for claim in claims if not claim.weak] or claims

    def on_page(self, label: str, owner: str = OWN, mapped: tuple[tuple[str, str], ...] = ()) -> Claim | None:
        """The field of the record, or of one of its parts, that a page's label best stands for."""
        claims = [claim for claim in self._claimed(label, mapped) if claim.owner == owner and claim.on_page]
        return min(claims, key=lambda claim: (claim.weak, claim.rank), default=None)

    def part_named(self, title: str) -> str | None:
        """The part that a sheet's name, a title row or a row's type stands for."""
        name = squash(title[:_LONGEST_NAME].rpartition("/")[2].removesuffix(".csv"))
        return next((owner for owner, part in self.parts.items() if re.fullmatch(part.prefix, name)), None)

    def _plan(self, labels: tuple[str, ...], told: Told, hint: str | None, named: bool) -> Plan:
        """`hint` is the part that the table is said to hold. `named` is whether a line above it names its record."""
        claims = self._all_claims(labels, told)
        strong = sorted(pair for pair in claims if not pair[0].weak)
        weak = sorted(pair for pair in claims if pair[0].weak and not (named and pair[0][1:3] == (OWN, self._key)))
        anchors = self._anchors - told.constant
        main = not anchors or any(not c.owner and c.name in anchors for c, _ in strong)
        plan, taken = Plan(labels, main), set[int]()

        def give(pairs: Iterable[tuple[Claim, int]]) -> None:
            for claim, index in pairs:
                if index not in taken and self._place(plan, claim, index, told.mapped):
                    taken.add(index)
                    plan.claims[index] = claim

        give(pair for pair in strong if not pair[0].owner and (main or pair[0].name == self._key or pair[0].rank < 0))
        give(pair for pair in strong if pair[0].owner)
        give(pair for pair in weak if pair[0].owner == hint and (self._key in plan.own or pair[0].name != self._key))
        give(pair for pair in weak if not pair[0].owner and (main or pair[0].name == self._key))
        # Of two parts that could have a column, the one beside it does.
        near = {(owner, n): list(found.values()) for owner, each in plan.parts.items() for n, found in each.items()}
        if hint:
            near[hint, 0] = list(range(len(labels)))
        beside = (pair for pair in weak if (pair[0].owner, pair[0].number) in near)
        give(sorted(beside, key=lambda pair: _order(pair, near[pair[0].owner, pair[0].number], weak)))
        give(pair for pair in strong if not pair[0].owner)
        plan.parts = {owner: dict(sorted(numbers.items())) for owner, numbers in plan.parts.items()}
        plan.others = [index for index, label in enumerate(labels) if index not in taken]
        plan.contacts = _contacts(labels, taken, plan, self._key)
        plan.shown = sorted(set(plan.own.values()).difference(index for index, _ in plan.contacts))
        return plan

    def _all_claims(self, labels: Sequence[str], told: Told) -> list[tuple[Claim, int]]:
        claims = [
            (claim, index)
            for index, label in enumerate(labels)
            if key(label) not in told.ignored
            for claim in self._claimed(label, told.mapped)
            if told.allows(claim)
        ]
        # A mapped "1st Extension" belongs with the "1st Ext Paid" beside it.
        numbered = {(claim.owner, claim.number) for claim, _ in claims if claim.number}
        for place, (claim, index) in enumerate(claims):
            number = _numbered(words_of(labels[index]))[1] if claim.rank < 0 and not claim.number else 0
            if (claim.owner, number) in numbered:
                claims[place] = claim._replace(number=number), index
        return claims

    def _claimed(self, label: str, mapped: tuple[tuple[str, str], ...]) -> Sequence[Claim]:
        """A column that the rulebook names is read as if it were headed by its field, before all others."""
        for name, column in mapped:
            claims = self.named(name) if column and key(column) == key(label) else ()
            if claims:
                return [claim._replace(rank=-1, weak=False, on_page=True, vague=False) for claim in claims]
        return self.claims(label)

    def _place(self, plan: Plan, claim: Claim, index: int, mapped: tuple[tuple[str, str], ...]) -> bool:
        if not claim.owner:
            return plan.own.setdefault(claim.name, index) == index
        part, numbers = self.parts[claim.owner], plan.parts.setdefault(claim.owner, {})
        found = numbers.setdefault(claim.number, {})
        if claim.name in found and part.repeats and not claim.weak and claim.name == next(iter(part.names)):
            if any(key(column) == key(plan.labels[found[claim.name]]) for _, column in mapped):
                return False
            found = numbers.setdefault(REPEATED + index, {})
        return found.setdefault(claim.name, index) == index


def _spellings(label: str) -> Iterator[tuple[str, int]]:
    """The label whole, and then without its unit, its number or what it has in brackets."""
    unbracketed = label.partition("(")[0].partition("[")[0]
    for text in dict.fromkeys((label, unbracketed)):
        words = words_of(text)
        for form, number in (("".join(words), 0), _numbered(words)):
            if form:
                yield form, number
            if form.endswith(_UNITS) and form not in _UNITS:
                yield form.removesuffix(next(filter(form.endswith, _UNITS))), number


def _order(pair: tuple[Claim, int], near: Sequence[int], weak: Sequence[tuple[Claim, int]]) -> tuple[int, int]:
    """A column goes to the part that ranks it best, and a part's field takes its best column."""
    index = pair[1]
    return min(other.rank for other, at in weak if at == index), min(abs(index - at) for at in near)


def _contacts(labels: Sequence[str], taken: set[int], plan: Plan, by: str) -> list[tuple[int, str]]:
    """Each column of personal details, with its heading. A field's column may be what a reader is asked about."""
    prose = {index for each in plan.parts.values() for found in each.values() for index in found.values()}
    kinds = {index: personal_heading(label) for index, label in enumerate(labels) if index not in prose}
    detailed = "detail" in kinds.values()
    found = []
    for index, kind in kinds.items():
        label = labels[index]
        if index in taken and (kind == "name" or "mail" in label.casefold()):
            continue
        claim = plan.claims.get(index)
        if claim and kind == "party" and claim.name != by and not personal_heading(claim.name):
            continue
        # Any other "name" beside a phone is a person's.
        if detailed and index not in taken and kind != "detail" and is_contact_label(label):
            found.append((index, "contact"))
        elif kind:
            found.append((index, label))
        elif claim and personal_heading(claim.name):
            found.append((index, claim.name))
    return found
