"""The reads of one meter, channel and snapshot, and the store that gives them back a meter at a time."""

import pickle
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from difflib import SequenceMatcher
from functools import cached_property
from itertools import chain, combinations, groupby
from operator import itemgetter
from typing import Any, Generic, NamedTuple, TypeVar

from kitcore.spool import Sorter
from kitcore.types import Notice

from .cells import minute_of
from .marks import Mark
from .plan import Plan

# How many reads may wait in memory.
MOST_WAITING = 65_536
_MOST_REGISTERS = 24
T = TypeVar("T")
# A read's row: its block's index, its number, a hash of its sheet and cells, and the cells that its plan keeps.
Source = tuple[int, int, int, tuple[str, ...]]


@dataclass(frozen=True, eq=False)
class Stamp:
    """An interval's time, or its day's midnight and its `number`. `minutes` is its length, or 0 if unknown.

    All meters share a file's stamps, so what is worked out from one is cached by its identity.
    """

    at: datetime
    number: int | None = None
    minutes: int = 0

    @cached_property
    def minute(self) -> int:
        return minute_of(self.at)

    @cached_property
    def slot(self) -> tuple[datetime, int | None]:
        return self.at, self.number

    @cached_property
    def a_day_later(self) -> "Stamp":
        return Stamp(self.at + timedelta(1), self.number, self.minutes)


class Reads(NamedTuple):
    """Each read has one place in all three."""

    stamps: Sequence[Stamp] = ()
    marks: Sequence[Mark] = ()
    sources: Sequence[Source] = ()

    def pick(self, places: Sequence[int]) -> "Reads":
        stamps, marks, sources = self
        return Reads(tuple([stamps[n] for n in places]), [marks[n] for n in places], [sources[n] for n in places])


class Name(NamedTuple):
    """A series' name. A part that the file does not give is empty."""

    meter: str
    channel: str
    run: str

    @property
    def meter_run(self) -> tuple[str, str]:
        return self.meter.casefold(), self.run


class Series(NamedTuple):
    name: Name
    plan: Plan
    reads: Reads
    # Where its first row is that could not be read.
    unread: str
    warnings: Sequence[Notice] = ()


class Numbered(Generic[T]):
    """Numbers stand for these items on disk."""

    def __init__(self) -> None:
        self.items: list[T] = []
        self.numbers: dict[T, int] = {}

    def number(self, item: T) -> int:
        if item not in self.numbers:
            self.numbers[item] = len(self.items)
            self.items.append(item)
        return self.numbers[item]


class Store:
    """Takes reads in the file's order, which may be by time. Of each series only the name stays in memory."""

    def __init__(self) -> None:
        self.stamps, self.marks, self.meters = Numbered[Stamp](), Numbered[Mark](), Numbered[tuple[str, str]]()
        # These go by a series' number.
        self.names: list[Name] = []
        self.plans: list[Plan] = []
        self.unread: dict[int, str] = {}
        # For each read in turn: its stamp's number, its mark's number and its source.
        self.waiting: dict[int, list[Any]] = defaultdict(list)
        self._count = 0
        self._pieces = Sorter[tuple[int, int, bytes]](itemgetter(0), chunk=8)

    def open(self, name: Name, plan: Plan) -> int:
        self.names.append(name)
        self.plans.append(plan)
        self.meters.number(name.meter_run)
        return len(self.names) - 1

    def added(self, count: int) -> None:
        """To be told how many reads were put in `waiting`."""
        self._count += count
        if self._count >= MOST_WAITING:
            self._pieces.add(self._packed())
            self.waiting.clear()
            self._count = 0

    def _packed(self) -> Iterator[tuple[int, int, bytes]]:
        for series, reads in self.waiting.items():
            yield self.meters.number(self.names[series].meter_run), series, pickle.dumps(reads)

    def by_meter(self) -> Iterator[tuple[int, list[Series]]]:
        """Each meter's number and series, in the order in which the file first names them."""
        for meter, pieces in groupby(self._pieces.merged(self._packed()), itemgetter(0)):
            found: dict[int, list[Any]] = defaultdict(list)
            for _, series, packed in pieces:
                found[series] += pickle.loads(packed)
            yield meter, _joined([self._series(number, found[number]) for number in sorted(found)])

    def _series(self, number: int, flat: list[Any]) -> Series:
        stamps, marks = self.stamps.items, self.marks.items
        reads = Reads([stamps[n] for n in flat[::3]], [marks[n] for n in flat[1::3]], flat[2::3])
        return Series(self.names[number], self.plans[number], reads, self.unread.get(number, ""))


def _joined(channels: list[Series]) -> list[Series]:
    """Tariff registers take turns through a day, and so are one channel. Those with the likest names pair first."""
    if not 1 < len(channels) <= _MOST_REGISTERS:
        return channels
    slots = [
        {stamp.slot for stamp, mark in zip(each.reads.stamps, each.reads.marks, strict=True) if mark.flag != "-"}
        for each in channels
    ]
    groups = [[number] for number in range(len(channels))]

    def likeness(pair: tuple[int, int]) -> float:
        return SequenceMatcher(None, channels[pair[0]].name.channel, channels[pair[1]].name.channel).ratio()

    def take_turns(first: list[int], second: list[int]) -> bool:
        return all(slots[one].isdisjoint(slots[other]) for one in first for other in second)

    def days(group: list[int]) -> set[object]:
        return {at.date() for number in group for at, _ in slots[number]}

    pairs = [(one, other) for one, other in combinations(range(len(channels)), 2) if take_turns([one], [other])]
    for one, other in sorted(pairs, key=likeness, reverse=True):
        first, second = groups[one], groups[other]
        if first is not second and take_turns(first, second) and days(first) & days(second):
            first += second
            for number in second:
                groups[number] = first
    return [_as_one([channels[number] for number in group]) for group in dict.fromkeys(map(tuple, groups))]


def _as_one(registers: list[Series]) -> Series:
    if len(registers) == 1:
        return registers[0]
    names = sorted(each.name.channel for each in registers)
    shared = [word for word in names[0].split() if all(word in name.split() for name in names)]
    reads = Reads(*(list(chain(*parts)) for parts in zip(*(each.reads for each in registers), strict=True)))
    filled = [place for place, mark in enumerate(reads.marks) if mark.flag != "-"]
    reads = reads.pick(sorted(filled, key=lambda place: reads.sources[place][1]))
    message = f"The registers {' and '.join(map(repr, names))} take turns, so they are read as one channel."
    name = registers[0].name._replace(channel=" ".join(shared) or "+".join(names))
    unread = max(each.unread for each in registers)
    return Series(name, registers[0].plan, reads, unread, [Notice(code="joined_registers", message=message)])
