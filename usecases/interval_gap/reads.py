"""Step 3: reads each row into intervals, and sorts those into one series for each meter, channel and snapshot."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from difflib import SequenceMatcher
from functools import cache, partial
from itertools import combinations
from operator import itemgetter
from typing import NamedTuple

from kitcore.layout import Ambiguous, Spelling
from kitcore.privacy import Secrets
from kitcore.types import DocumentError, Notice

from .blocks import Block, Row
from .cells import When, flag_of, minutes_between, reading, when
from .columns import Column
from .days import midnight
from .lanes import Lane
from .plan import Plan
from .times import Times, is_utc

_WORST_FIRST = "FQMEA"
_SAYS_NO = ("", "0", "no", "n", "f", "false", "-")
# What loggers and exports write where they have no reading.
_PLACEHOLDER = re.compile(
    r"(?:-9,?9,?9[9,]*|9,?9,?9,?9[9,]*|-?3276[78]|65535|-?214748364[78]|4294967295)(?:[.,][09]+)?"
)
_MOST_REGISTERS = 24


class Mark(NamedTuple):
    """An interval's flag, or "-" if nothing came. With `doubt`, it may be the `other` flag."""

    flag: str
    doubt: Notice | None = None
    other: str = "M"


NOTHING, ACTUAL = Mark("-"), Mark("A")


class Read(NamedTuple):
    """One interval: its time, or its day's midnight and its `number`. `minutes` is its length, or 0 if unknown."""

    at: datetime
    number: int | None
    minutes: int
    mark: Mark
    row: Row
    block: Block


class Name(NamedTuple):
    """A series' name. A part that the file does not give is empty."""

    meter: str
    channel: str
    run: str


@dataclass
class Series:
    name: Name
    plan: Plan
    reads: list[Read] = field(default_factory=list)
    # Where its first row is that could not be read.
    unread: str = ""
    warnings: list[Notice] = field(default_factory=list)


class Failures:
    """What could not be read. Each cause gives one error, however many rows or days it has."""

    def __init__(self) -> None:
        self._first: dict[str, tuple[str, str]] = {}
        self._counts: Counter[str] = Counter()

    def add(self, message: str, place: str) -> None:
        cause = re.sub(r"'.*'|\d+", "", message)
        self._first.setdefault(cause, (message, place))
        self._counts[cause] += 1

    def errors(self) -> Iterator[DocumentError]:
        for cause, (message, place) in self._first.items():
            more = self._counts[cause] - 1
            error = DocumentError(f"{message} (and so for {more:,} more)" if more else message)
            error.place = place
            yield error


class Reader:
    """Gathers a file's series. Each distinct cell is worked out once, as a large file repeats a few many times."""

    def __init__(self, spelling: Spelling, failures: Failures) -> None:
        self._failures, self._has_zone = failures, spelling.zone is not None
        self.when = cache(partial(when, spelling=spelling))
        self._numbers = cache(_numbers_in)
        self._series: dict[tuple[object, ...], Series] = {}

    def series(self) -> list[Series]:
        by_meter: dict[tuple[str, str], list[Series]] = {}
        for each in self._series.values():
            by_meter.setdefault((each.name.meter.casefold(), each.name.run), []).append(each)
        return [each for channels in by_meter.values() for each in _joined(channels) if each.reads]

    def read(self, plan: Plan, block: Block, meter: str, channel: str) -> None:
        """`meter` and `channel` are the block's own, for where its rows name none."""
        name_cells, time_cells = _picker(plan.naming()), _picker(plan.times)
        rows = _filled_down(block.rows, [*plan.naming(), plan.times.date])
        for lane in plan.lanes:
            series_of = cache(partial(self._series_of, plan, block, lane, meter, channel))
            time_of, mark_of = cache(partial(self._time, plan.times, block, lane)), _marker(lane)
            for row in rows:
                cells = row[1]
                series = series_of(name_cells(cells))
                try:
                    if "service_point" in plan.own and not series.name.meter:
                        raise ValueError("service_point: has no value")
                    at, number, minutes = time_of(time_cells(cells))
                except Ambiguous as error:
                    raise DocumentError(str(error)) from None
                except (ValueError, OverflowError) as error:
                    if lane is plan.lanes[0]:
                        self._failures.add(str(error), block.place(row[0]))
                    series.unread = series.unread or block.place(row[0])
                    continue
                if "flags" in plan.own:
                    series.reads += _lettered(cells[plan.own["flags"].index], at, row, block)
                else:
                    series.reads.append(Read(at, number, minutes, mark_of(cells), row, block))

    def note_faults(self, block: Block) -> None:
        """A row that is not whole may be any series'."""
        for number, fault in block.faults.items():
            self._failures.add(fault, block.place(number))
        for series in self._series.values() if block.faults else ():
            series.unread = series.unread or block.place(min(block.faults))

    def _series_of(
        self, plan: Plan, block: Block, lane: Lane, meter: str, channel: str, cells: tuple[str, ...]
    ) -> Series:
        name = name_of(plan, block, cells)
        words = [name.channel, lane.channel or channel]
        if "service_point" not in plan.own:
            name = name._replace(meter=lane.meter or name.meter or meter)
        name = name._replace(channel=" ".join(filter(None, words)))
        alike = (name.meter.casefold(), name.channel.casefold(), self.meaning(name.run))
        return self._series.setdefault(alike, Series(name, plan))

    def meaning(self, text: str) -> object:
        """What two spellings of one time have in common."""
        try:
            return text and self.when(text).at
        except ValueError:
            return text

    def _time(self, times: Times, block: Block, lane: Lane, cells: tuple[str, ...]) -> tuple[datetime, int | None, int]:
        """A read's time, its number and its length."""
        texts = dict(zip(filter(None, times), cells, strict=True))
        day = texts[times.date] if times.date else lane.date or stated_date(block)
        if times.time:
            at, minutes = self._moment(times.time, day, texts[times.time])
            if times.end and texts[times.end]:
                minutes = minutes_between(at, self.when(_with_colon(texts[times.end])).at)
            return at, None, minutes
        if times.number:
            number = _whole(texts[times.number]) - (0 not in self._numbers(times.number))
            if times.part:
                parts = self._numbers(times.part)
                number = number * len(parts) + parts.index(_whole(texts[times.part]))
            return self.midnight(day), number, 0
        if lane.minutes:
            return self.midnight(day) + timedelta(minutes=lane.slot or 0), None, lane.minutes
        return self.midnight(day), lane.slot, 0

    def midnight(self, text: str) -> datetime:
        day = self.when(text).at if text else None
        if day is None or isinstance(day, timedelta):
            raise ValueError("flow_date: has no date")
        return midnight(day.date() if isinstance(day, datetime) else day, None)

    def _moment(self, time: Column, day: str, text: str) -> tuple[datetime, int]:
        found: When = self.when(_with_colon(text))
        if isinstance(found.at, timedelta):
            at = self.midnight(day) + found.at
        else:
            at = found.at if isinstance(found.at, datetime) else midnight(found.at, None)
        if self._has_zone and at.tzinfo is None and is_utc(time):
            at = at.replace(tzinfo=UTC)
        return at, found.minutes


def name_of(plan: Plan, block: Block, cells: Sequence[str]) -> Name:
    """From the cells of `plan.naming()`. A spreadsheet's guard against losing a long number's digits is taken off."""
    texts = dict(zip(plan.naming(), cells, strict=True))
    own = block.above.fields | {name: texts[column] for name, column in plan.own.items() if column in texts}
    channel = [own.get("channel", ""), *(texts[column] for column in plan.registers)]
    meter = own.get("service_point", "").lstrip("='").strip('"')
    return Name(meter, " ".join(filter(None, channel)), own.get("run_at", ""))


def stated_date(block: Block) -> str:
    only = block.above.dates[0] if len(set(block.above.dates)) == 1 else ""
    return block.above.fields.get("flow_date", only)


def _numbers_in(column: Column) -> list[int]:
    return sorted({int(text) for text in column.counts if text.isdecimal() and len(text) <= 4})


def _whole(text: str) -> int:
    if not text.isdecimal() or len(text) > 4:
        raise ValueError(f"{text[:40]!r} is not an interval's number")
    return int(text)


def _with_colon(text: str) -> str:
    figures = text.replace(".", "", 1).zfill(4)
    return f"{figures[:2]}:{figures[2:]}" if text and figures.isdecimal() and len(figures) == 4 else text


def _picker(columns: Sequence[Column | None]) -> Callable[[Sequence[str]], tuple[str, ...]]:
    indexes = [column.index for column in columns if column]
    if len(indexes) > 1:
        return itemgetter(*indexes)
    index = indexes[0] if indexes else 0
    return lambda cells: tuple(cells[index : index + len(indexes)])


def _filled_down(rows: list[Row], columns: Sequence[Column | None]) -> list[Row]:
    """A grouped report gives a meter or a date only in its first row."""
    sparse = [column.index for column in columns if column and 0 < column.filled < len(rows) / 2]
    filled = rows[:1]
    for number, cells in rows[1:] if sparse else ():
        above = filled[-1][1]
        filled.append((number, [cell or (above[index] if index in sparse else "") for index, cell in enumerate(cells)]))
    return filled if sparse else rows


def _lettered(text: str, at: datetime, row: Row, block: Block) -> list[Read]:
    """From a cell with a letter for each interval."""
    letters = re.sub(r"[\s,;|]", "", text)[:3000] or "-"
    return [Read(at, index, 0, _value_mark(letter, "flags"), row, block) for index, letter in enumerate(letters)]


def _marker(lane: Lane) -> Callable[[Sequence[str]], Mark]:
    value = lane.value
    label = lane.label_of(value) if value else ""
    of_value, words = cache(partial(_value_mark, label=label)), _picker(lane.flags)
    combined = cache(partial(_mark, lane))
    if value is None:
        return lambda cells: combined(NOTHING, words(cells))
    index = value.index
    if not lane.flags:
        return lambda cells: of_value(cells[index])
    return lambda cells: combined(of_value(cells[index]), words(cells))


def _value_mark(text: str, label: str) -> Mark:
    has_value, word = reading(text)
    flag = flag_of(word)
    if flag:
        return Mark(flag)
    if word and has_value:
        return Mark("A", _unknown(word, label, "read"))
    if word:
        return Mark("-", _unknown(word, label, "missing"), "A")
    if _PLACEHOLDER.fullmatch(text):
        message = f"Intervals with no flag hold {text}, which may mean no reading. They count as read."
        return Mark("A", Notice(code="placeholder_value", message=message))
    return ACTUAL if has_value else NOTHING


def _mark(lane: Lane, value: Mark, words: tuple[str, ...]) -> Mark:
    """The flag decides, never the value. Of several the worst counts."""
    flags, doubts = [], []
    for column, word in zip(lane.flags, words, strict=True):
        is_for_the_day, label = column in lane.day_flags, lane.label_of(column)
        flag = flag_of(word) if column.role == "interval_flag" and word not in column.unsure else None
        if column.role == "interval_substitute":
            flag = None if word.casefold() in _SAYS_NO else "M"
        elif word in column.counts and not flag:
            doubts.append(_unknown(word, label, "read"))
        elif not flag and column.flags_all and not is_for_the_day:
            message = f"Some values have no flag in {label!r}, though others have. They count as read."
            doubts.append(Notice(code="unknown_flag", message=message))
        # A day's flag does not speak for a cell that is blank or has its own.
        if flag and (value is ACTUAL or not is_for_the_day):
            flags.append(flag)
    flag = min(flags, key=_WORST_FIRST.index, default=value.flag)
    if flag in "AE" and doubts:
        return Mark(flag, doubts[0])
    return Mark(flag) if flags else value


def _unknown(word: str, label: str, counted: str) -> Notice:
    shown = Secrets().mask(word) if len(word) <= 24 else "a remark"
    message = (
        f"{shown!r} in {label!r} is not a known flag, and its intervals count as {counted}. In the rulebook, "
        "translate it to A, E, M, Q or F, or list the column in ignore_columns."
    )
    return Notice(code="unknown_flag", message=message)


def _joined(channels: list[Series]) -> list[Series]:
    """Tariff registers take turns through a day, and so are one channel. Those with the likest names pair first."""
    if not 1 < len(channels) <= _MOST_REGISTERS:
        return channels
    times = {id(each): {read[:2] for read in each.reads if read.mark.flag != "-"} for each in channels}
    groups = {id(each): [each] for each in channels}

    def likeness(pair: tuple[Series, Series]) -> float:
        return SequenceMatcher(None, pair[0].name.channel, pair[1].name.channel).ratio()

    def days(group: list[Series]) -> set[object]:
        return {at.date() for each in group for at, _ in times[id(each)]}

    for one, other in sorted(combinations(channels, 2), key=likeness, reverse=True):
        first, second = groups[id(one)], groups[id(other)]
        take_turns = all(times[id(a)].isdisjoint(times[id(b)]) for a in first for b in second)
        if first is not second and take_turns and days(first) & days(second):
            first += second
            groups.update(dict.fromkeys(map(id, second), first))
    return [_as_one(group) for group in {id(group): group for group in groups.values()}.values()]


def _as_one(registers: list[Series]) -> Series:
    if len(registers) == 1:
        return registers[0]
    names = sorted(each.name.channel for each in registers)
    shared = [word for word in names[0].split() if all(word in name.split() for name in names)]
    reads = [read for each in registers for read in each.reads if read.mark.flag != "-"]
    reads.sort(key=lambda read: read.row[0])
    message = f"The registers {' and '.join(map(repr, names))} take turns, so they are read as one channel."
    name = registers[0].name._replace(channel=" ".join(shared) or "+".join(names))
    unread = max(each.unread for each in registers)
    return Series(name, registers[0].plan, reads, unread, [Notice(code="joined_registers", message=message)])
