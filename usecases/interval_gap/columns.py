"""What each column under one header holds, and what its label or the rulebook calls it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from kitcore.types import key

from .cells import BLANKS, TIMES, UNIT, Kind, in_either_order, kind_of, minute_of
from .names import LAYOUT
from .rows import Batch, Block
from .schema import Rules

# How many of a column's distinct values show its kind, and how many rows show how columns go together.
SAMPLE, FIRST_ROWS = 120, 5000
# How many distinct texts a column remembers. Times need more, as only a late one may show the order of dates.
MOST_TEXTS, _MOST_TIMES = 1500, 50_000
CODE = re.compile(r"""(?=(?:\D*\d){3})[='"]*[A-Za-z\d][\w-]{4,39}"?""")
# The roles of columns that are no field.
IGNORED, WITHHELD, RIVAL, STATUSES = "ignored", "withheld", "rival", "statuses"
_MOST_RIVALS = 3


@dataclass(eq=False)
class Column:
    index: int
    label: str
    # Its first distinct texts but for blanks, each with how many rows have it, and how many rows are not blank.
    counts: Counter[str]
    filled: int
    kind: Kind
    # The field that the rulebook or its label gives it, as "interval_flag", and its number in a run of such.
    name: str = ""
    number: int = 0
    is_mapped: bool = False
    # The field that it is read as.
    role: str = ""
    is_translated: bool = False
    # Of a column of flags: whether it flags actual reads too, and its words that may not mean what they do here.
    flags_all: bool = False
    unsure: Sequence[str] = ()

    @property
    def distinct(self) -> int:
        """How many texts it has, if those that it has not remembered are as common as the rest."""
        return self.filled * len(self.counts) // max(self.counts.total(), 1)

    def whole_numbers(self) -> set[int]:
        """Empty unless it holds nothing else."""
        are_whole = all(text.isdecimal() and len(text) < 20 for text in self.counts)
        return set(map(int, self.counts)) if are_whole else set()

    def rank(self, name: str) -> tuple[bool, bool, int]:
        """How well it is named for a field: the rulebook's column comes first, and then the best label."""
        ranks = [claim.rank for claim in LAYOUT.columns.claims(self.label) if claim.path == name]
        return not name or self.name != name, not self.is_mapped, min(ranks, default=0)


class Guess(NamedTuple):
    """The rulebook's line `columns.name = "rival"` would read the file in the other way."""

    chosen_as: str
    chosen: str
    name: str
    rival: str

    @property
    def reason(self) -> str:
        read = f"{self.chosen!r} was read as {self.chosen_as}"
        if self.rival == self.chosen:
            return f"{read}, but could be {self.name}. In the rulebook, set one of them under columns."
        return f"{read}, but {self.rival!r} could be. In the rulebook, set columns.{self.name} to one."


class Columns:
    """The columns under one header. Each step of a plan takes those that are still free."""

    def __init__(self, blocks: Sequence[Block], rules: Rules) -> None:
        self.blocks, self._rules = blocks, rules
        self._sizes: Counter[Block] = Counter()
        counts = self._count()
        self.size = self._sizes.total()
        # Its rows speak for those of the others.
        self.largest = max(blocks, key=self._sizes.__getitem__)
        self.all = [self._profile(n, label, counts[n]) for n, label in enumerate(_distinct(blocks[0].labels))]
        self.guesses: list[Guess] = []
        ignored = set(map(key, rules.ignore_columns))
        assign((each for each in self.all if key(each.label) in ignored and not each.is_mapped), IGNORED)

    def _count(self) -> list[Counter[str]]:
        counts = [Counter(dict.fromkeys(BLANKS, 0)) for _ in self.blocks[0].labels]
        for block in self.blocks:
            for batch in block.batches():
                self._sizes[block] += len(batch.rows)
                for seen, texts in zip(counts, batch.columns, strict=True):
                    seen.update(texts if _has_room(seen) else filter(seen.__contains__, texts))
        return counts

    def _profile(self, index: int, label: str, counts: Counter[str]) -> Column:
        filled = self.size - sum(map(counts.pop, BLANKS))
        column = Column(index, label, counts, filled, _kind(counts))
        mapped = [name for name, given in self._rules.columns.items() if given and key(given) == key(label)]
        column.is_mapped, column.is_translated = bool(mapped), index in self.blocks[0].translated
        claims = LAYOUT.columns.claims(mapped[0] if mapped else self.blocks[0].labels[index])
        for claim in sorted(claims, key=lambda claim: (claim.weak, bool(claim.owner), claim.rank)):
            # "Register (kWh)" holds energy, and not the name of a register.
            fits = claim.path == "interval_value" or column.kind is not Kind.NUMBER or not UNIT.search(label)
            if mapped or (fits and not claim.weak and claim.path not in self._rules.columns):
                column.name, column.number = claim.path, claim.number
                break
        return column

    def free(self, *kinds: Kind) -> list[Column]:
        return [column for column in self.all if not column.role and (not kinds or column.kind in kinds)]

    def may_guess(self, name: str) -> bool:
        """The rulebook may say that no column holds the field."""
        return self._rules.columns.get(name) != ""

    def first_rows(self, count: int = FIRST_ROWS) -> Iterator[Sequence[str]]:
        return (cells for _, cells in islice(self.largest.rows(), count))

    def sparse(self, block: Block, columns: Iterable[Column | None]) -> list[int]:
        """Those that are mostly blank: a grouped report gives a meter or a date only in its first row."""
        return [column.index for column in columns if column and 0 < column.filled < self._sizes[block] / 2]

    def different(self, *groups: Sequence[Column | None]) -> list[int]:
        """For each group of columns, how many different rows it has."""
        return different(self.largest.batches(), groups)[1]

    def guess(self, name: str, chosen: Column, rivals: Iterable[Column]) -> None:
        for rival in list(rivals)[:_MOST_RIVALS]:
            self.guesses.append(Guess(name, chosen.label, name, rival.label))


def different(batches: Iterable[Batch], groups: Sequence[Sequence[Column | None]]) -> tuple[int, list[int]]:
    """How many rows there are, and how many different ones each group of columns has."""
    size, seen = 0, [set[int]() for _ in groups]
    for batch in batches:
        size += len(batch.rows)
        for hashes, group in zip(seen, groups, strict=True):
            hashes.update(map(hash, batch.cells(group)))
    return size, list(map(len, seen))


def _has_room(counts: Counter[str]) -> bool:
    size = len(counts) - len(BLANKS)
    return size < MOST_TEXTS or (size < _MOST_TIMES and kind_of(next(reversed(counts))) in TIMES)


def assign(columns: Iterable[Column | None], role: str) -> list[Column]:
    found = [column for column in columns if column]
    for column in found:
        column.role = role
    return found


def _distinct(labels: Sequence[str]) -> list[str]:
    """A label that comes again is numbered, so that the rulebook can name either column."""
    seen: Counter[str] = Counter()
    found = []
    for index, label in enumerate(labels):
        seen[key(label)] += 1
        repeat = f" ({seen[key(label)]})" if seen[key(label)] > 1 else ""
        found.append(label + repeat if label else f"column {index + 1}")
    return found


def _kind(counts: Counter[str]) -> Kind:
    sample = list(islice(counts, SAMPLE))
    kinds: Counter[Kind] = Counter()
    for text in sample:
        kinds[kind_of(text)] += counts[text]
    if kinds[Kind.DATE] + kinds[Kind.MOMENT] > kinds.total() / 2:
        # A workbook gives midnight as a bare date, and a database gives a date as its midnight.
        found = filter(None, map(in_either_order, sample))
        return Kind.MOMENT if any(minute_of(each.at) for each in found) else Kind.DATE
    if len({text for text in sample if kind_of(text) is Kind.NUMBER}) > len(sample) / 2:
        return Kind.NUMBER  # though one word for "no reading" may fill most rows
    return max(kinds, key=kinds.__getitem__, default=Kind.BLANK)
