"""Which notes count, and the credits that each of them names or may mean."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from kitcore.layout import written_dates

from .mentions import NOT_A_FIGURE, Mention, canonical, mentions, number_of
from .schema import Account, Note

_MONEY = r"(?:credit|refund|payout|payment|disbursement|line|balance)"
# Credits that are spoken of together, which code cannot list. What is said of them is for a reader or a person.
_UNLISTED = re.compile(
    rf"\b(?:(?:all|both|any|no|other|remaining|further)(?: \w+){{0,3}} {_MONEY}s|(?:every|each)(?: \w+)? {_MONEY}"
    rf"|(?:other|second|third|last|next|remaining) (?:credit|ones?|two)|everything|others|the (?:rest|lot)"
    r"|(?:whole|entire) account|all of them|onwards?|etc|et seq|and (?:up|above|following|all))\b",
    re.IGNORECASE,
)
# In a sentence that names no credit, these speak of the whole account.
_GENERAL = re.compile(rf"\b(?:nothing|anything|{_MONEY}s|(?<!on )(?:the|this|her|his) account)\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.;!?])\s+")
_LISTED = re.compile(r"[,/&+ ]*(?:and|or|nor|plus)? *")
_SPELLED = {word: number for number, word in enumerate("two three four five six seven eight nine ten".split(), 2)}
_BY_NUMBER = re.compile(rf"\bcredits? (?:numbers? |#)?(?:\d{{1,3}}|one|{'|'.join(_SPELLED)})\b{NOT_A_FIGURE}", re.I)
_LOOSE_NUMBER = re.compile(
    r"(?:[,&/+#]| -|\b(?:and|or|plus|to|through|thru|also|number|no\.?|credits?|for)) *"
    rf"(\d{{1,6}}|{'|'.join(_SPELLED)})\b{NOT_A_FIGURE}",
    re.IGNORECASE,
)


class Reach(NamedTuple):
    """A note that names one credit may mean others as well."""

    note: Note
    named: str
    others: list[str]


class Counted(NamedTuple):
    """The notes that count, oldest first."""

    # By the credit that they name.
    about: dict[str, list[Note]]
    # By its note's id, the text that may be about any credit.
    strays: dict[str, str]
    reaches: list[Reach]
    # The ids of those that name a credit in a way that fits none on the account.
    unknown: list[str]
    # By its id, how many notes come before each.
    order: dict[str, int]
    # The ids of the notes that came after the run, and whether two that count were recorded at the same moment.
    late: list[str]
    has_ties: bool


@lru_cache(maxsize=256)
def counted(record: Account) -> Counted:
    refs = {canonical(credit.ref): credit.ref for credit in record.credits}
    open_refs = {credit.ref: number_of(credit.ref) or -1 for credit in record.credits if credit.open}
    # One search serves every reference with the same prefix.
    families = {name if number_of(name) is None else name.rstrip("0123456789"): ref for name, ref in refs.items()}
    notes = sorted((note for note in record.notes if note.recorded <= record.run_at), key=lambda note: note.recorded)
    found = Counted(
        about={ref: [] for ref in refs.values()},
        strays={},
        reaches=[],
        unknown=[],
        order={note.id: position for position, note in enumerate(notes)},
        late=[note.id for note in record.notes if note.recorded > record.run_at],
        has_ties=any(first.recorded == second.recorded for first, second in itertools.pairwise(notes)),
    )
    for note in notes:
        said = [mention for ref in families.values() for mention in mentions(note.text, ref)]
        named = list(dict.fromkeys(refs[mention.name] for mention in said if mention.name in refs))
        for ref in named:
            found.about[ref].append(note)
        # A range may pass over numbers that no credit has.
        is_mistyped = any(mention.name not in refs and not mention.is_inner for mention in said)
        if is_mistyped or (not said and _BY_NUMBER.search(note.text)):
            found.unknown.append(note.id)
        if not named:
            found.strays[note.id] = note.text
        elif not open_refs.keys() <= set(named):
            _look_further(found, note, said, named, open_refs)
    return found


def _look_further(
    found: Counted, note: Note, said: Sequence[Mention], named: Sequence[str], open_refs: Mapping[str, int]
) -> None:
    """`open_refs` has each open credit's number."""
    if _UNLISTED.search(note.text):
        meant, stray = list(open_refs), note.text
    else:
        spans = _possible_numbers(note.text, said)
        meant = [ref for ref, number in open_refs.items() if any(number in span for span in spans)] if spans else []
        stray = " ".join(filter(_GENERAL.search, _sentences_with_no_credit(note.text, said)))
    if stray:
        found.strays[note.id] = stray
    others = [ref for ref in meant if ref not in named]
    if others:
        found.reaches.extend(Reach(note, ref, others) for ref in named)


def _possible_numbers(text: str, said: Sequence[Mention]) -> list[range]:
    """Bare numbers that may be credits', and those between two references that may be the ends of a range."""
    matches = _outside([(mention.start, mention.end) for mention in said], _LOOSE_NUMBER.finditer(text))
    if matches:
        matches = _outside([written.span for written in written_dates(text)], matches)
    loose = [Mention(f"n{_SPELLED.get(match[1].casefold(), match[1])}", *match.span(1)) for match in matches]
    numbers = [range(int(mention.name[1:]), int(mention.name[1:]) + 1) for mention in loose]
    for first, second in itertools.pairwise(sorted([*said, *loose], key=lambda mention: mention.start)):
        joint, low, high = text[first.end : second.start], number_of(first.name), number_of(second.name)
        is_listed = _LISTED.fullmatch(joint) and not text[: first.start].casefold().endswith("between ")
        if low is not None and high is not None and not is_listed and _may_span(joint):
            numbers.append(range(low, high + 1))
    return numbers


def _outside(spans: Sequence[tuple[int, int]], matches: Iterable[re.Match[str]]) -> list[re.Match[str]]:
    return [match for match in matches if not any(start <= match.start(1) < end for start, end in spans)]


def _may_span(joint: str) -> bool:
    """As "up to and including" does. A comma or a full stop between two references parts two statements."""
    words = joint.casefold().split()
    return not re.search(r"[,;:)]|(?<!\.)\. ", joint) and (len(words) < 2 or words[0] in ("up", "to", "through"))


def _sentences_with_no_credit(text: str, said: Sequence[Mention]) -> Iterator[str]:
    edges = [0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
    for start, end in itertools.pairwise(edges):
        if not any(start <= mention.start < end for mention in said):
            yield text[start:end].strip()
