"""What each column under one header holds, and what its label or the rulebook calls it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

from kitcore.types import key

from .blocks import Block
from .cells import UNIT, Kind, in_either_order, kind_of, minute_of
from .names import LAYOUT
from .schema import Rules

# How many of a column's distinct values show its kind, and how many rows show how columns go together.
SAMPLE, FIRST_ROWS = 120, 5000
CODE = re.compile(r"""(?=(?:\D*\d){3})[='"]*[A-Za-z\d][\w-]{4,39}"?""")
# The roles of columns that are no field.
IGNORED, WITHHELD, RIVAL, STATUSES = "ignored", "withheld", "rival", "statuses"
_MOST_RIVALS = 3


@dataclass(eq=False)
class Column:
    index: int
    label: str
    # Each text but the empty one, with how many rows have it.
    counts: Counter[str]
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
    def filled(self) -> int:
        return self.counts.total()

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
        # The largest block's rows, which speak for the others.
        self.rows = [cells for _, cells in max(blocks, key=lambda block: len(block.rows)).rows]
        self.size = sum(len(block.rows) for block in blocks)
        self.all = [self._profile(index, label) for index, label in enumerate(_distinct(blocks[0].labels))]
        self.guesses: list[Guess] = []
        ignored = set(map(key, rules.ignore_columns))
        assign((each for each in self.all if key(each.label) in ignored and not each.is_mapped), IGNORED)

    def _profile(self, index: int, label: str) -> Column:
        counts: Counter[str] = Counter()
        for block in self.blocks:
            counts.update(map(itemgetter(index), map(itemgetter(1), block.rows)))
        for text in [text for text in counts if len(text) < 5 and kind_of(text) is Kind.BLANK]:
            del counts[text]
        column = Column(index, label, counts, _kind(counts))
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

    def different(self, *columns: Column | None) -> int:
        """How many different rows these columns have."""
        indexes = [column.index for column in columns if column]
        return len(set(map(hash, map(itemgetter(*indexes), self.rows)))) if indexes else 1

    def guess(self, name: str, chosen: Column, rivals: Iterable[Column]) -> None:
        for rival in list(rivals)[:_MOST_RIVALS]:
            self.guesses.append(Guess(name, chosen.label, name, rival.label))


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
    sample = list(counts)[:SAMPLE]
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
