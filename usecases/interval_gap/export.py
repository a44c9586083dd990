"""Takes a meter export through the steps: blocks of rows, a plan of their columns, series of reads, and days."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, tzinfo
from functools import cache, cached_property
from itertools import islice
from operator import attrgetter
from zoneinfo import ZoneInfo

from kitcore.layout import Fields, Spelling, Value
from kitcore.types import Document, Notice, Quote

from .blocks import blocks_of
from .builder import interval_minutes
from .cells import TIMES, Kind, kind_of, order_shown
from .columns import Guess
from .counts import Count, Days, are_ends, fills_days, is_cut_elsewhere, weigh_length, with_own_midnights
from .lanes import channel_names
from .plan import NAMING, Plan
from .reads import Failures, Reader, stated_date
from .rows import Block
from .schema import MeterDay, Rules
from .series import Reads, Series, Source

_CUT_ELSEWHERE = Notice(
    code="unclear_day",
    message="The data is whole days long but does not start at midnight, so its days may be another zone's. "
    "In the rulebook, set timezone.",
)


@dataclass
class Channel:
    """A series, and its days. They are cut only when they are asked for."""

    series: Series
    zone: tzinfo | None
    ends: bool
    cutter: Days

    @cached_property
    def days(self) -> dict[date, Reads]:
        return self.cutter.of(self.series.reads, self.zone, self.ends)

    @cached_property
    def last_day(self) -> date:
        return max(map(self.cutter.dater(self.zone, self.ends), self.series.reads.stamps))

    @cached_property
    def length(self) -> int | None:
        """Its shortest interval."""
        return self.cutter.length(self.days)

    @cached_property
    def is_cut_elsewhere(self) -> bool:
        return is_cut_elsewhere(self.series.reads, self.length or 60, self.zone, self.ends)


class Export:
    def __init__(self, doc: Document, rules: Rules) -> None:
        self.doc, self.rules, self.failures = doc, rules, Failures()
        self.blocks = blocks_of(doc, rules)
        by_header: dict[tuple[str, ...], list[Block]] = {}
        for block in self.blocks:
            by_header.setdefault(block.labels, []).append(block)
        plans = {labels: Plan(blocks, rules) for labels, blocks in by_header.items()}
        self.plans = list(plans.values())
        # By a block's index.
        self.plan_of = [plans[block.labels] for block in self.blocks]
        self.readable = [plan for plan in self.plans if not lacks(plan)]
        self.guesses = [guess for plan in self.readable for guess in plan.columns.guesses]
        zone = ZoneInfo(rules.timezone) if rules.timezone else None
        self.spelling = Spelling(rules.date_order or self._date_order(), rules.decimal_mark, zone)
        self.reader, self._days = Reader(self.spelling, self.failures), Days(zone)
        self._is_borne_out = cache(self._fills_days)

    def _date_order(self) -> str | None:
        """One date that can be read in only one way settles the rest."""
        texts = (
            text for plan in self.plans for column in plan.columns.all if column.kind in TIMES for text in column.counts
        )
        labels = (label for plan in self.plans for label in plan.blocks[0].labels)
        stated = (text for block in self.blocks for text in (*block.above.fields.values(), *block.above.dates))
        orders = {*map(order_shown, texts), *map(order_shown, filter(_is_dated, (*labels, *stated)))} - {None}
        return orders.pop() if len(orders) == 1 else None

    def read(self) -> None:
        """Reads every row. Only then are there meters, and all the guesses."""
        # Tables whose one column of values differs in its label are channels, as several such columns are.
        lone = [plan.lanes[0].value for plan in self.readable if len(plan.lanes) == 1 and "channel" not in plan.own]
        labels = list(dict.fromkeys(column.label for column in lone if column))
        channels = dict(zip(labels, channel_names(labels), strict=True)) if len(labels) > 1 else {}
        for plan in self.readable:
            value = plan.lanes[0].value
            sheets_are_meters = _sheets_overlap(plan)
            for block in plan.blocks:
                meter = block.above.code or (block.sheet if sheets_are_meters else "")
                self.reader.read(plan, block, meter, channels.get(value.label, "") if value else "")
        self.reader.note_faults(self.blocks)
        self._tell_starts_from_ends()

    def meters(self) -> Iterator[tuple[int, list[Channel]]]:
        """Each meter's number and channels. It is a pass over the reads, which holds one meter at a time."""
        for number, found in self.reader.store.by_meter():
            yield number, list(map(self._channel, found))

    def channels(self) -> Iterator[Channel]:
        return (channel for _, channels in self.meters() for channel in channels)

    def _tell_starts_from_ends(self) -> None:
        times = [plan.times.time for plan in self.readable if plan.times.time]
        unsaid = [time for time in times if time.role == "interval_time"]
        votes = defaultdict[object, Counter[tuple[bool, bool]]](Counter)
        for channel in self.channels() if unsaid else ():
            votes[channel.series.plan.times.time][self._days.vote(channel.series.reads.stamps)] += 1
        for time in filter(votes.__contains__, unsaid):
            ends, is_sure = are_ends(votes[time])
            time.role, other = ("interval_end", "interval_start") if ends else ("interval_start", "interval_end")
            if not is_sure:
                self.guesses.append(Guess(time.role, time.label, other, time.label))

    def _channel(self, series: Series) -> Channel:
        reads, times = series.reads, series.plan.times
        ends = times.time is not None and times.time.role == "interval_end"
        if times.date and times.time and not series.plan.says_starts:
            reads = with_own_midnights(reads)
        if ends and times.date and not min(reads.stamps, key=attrgetter("at")).minute:
            # Sorted by their times, the days' last intervals have come first.
            reads = reads._replace(stamps=[stamp if stamp.minute else stamp.a_day_later for stamp in reads.stamps])
        named = next((value.text for name, value in self.stated(series.reads.sources[:1]) if name == "timezone"), "")
        return Channel(series._replace(reads=reads), self._zone(named), ends, self._days)

    def _zone(self, name: str) -> tzinfo | None:
        if not name:
            return self.spelling.zone
        try:
            return ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            return getattr(self.reader.meaning(f"2000-01-01 00:00 {name}"), "tzinfo", self.spelling.zone)

    def place(self, source: Source) -> str:
        return self.blocks[source[0]].place(source[1])

    def own(self, sources: Sequence[Source]) -> Fields:
        """What these rows, the lines above them and the rulebook say of their day."""
        return Fields(self.stated(sources), self.spelling, doc=self.doc, place=self.place(sources[0]))

    def stated(self, sources: Sequence[Source]) -> Iterator[tuple[str, Value]]:
        """By the rows of the first one's block."""
        first = sources[0][0]
        block, plan = self.blocks[first], self.plan_of[first]
        for name, text in block.above.fields.items():
            if name not in plan.own and name != "flow_date":
                yield name, Value(text, Quote(text, place="above the table"))
        for name, column in plan.own.items():
            place = plan.kept[column]
            agreeing = sources[:1] if column.role in (*NAMING, "flags") else reversed(sources)
            for text, number in {kept[place]: number for index, number, _, kept in agreeing if index == first}.items():
                quote = Quote(str(text), place=f"{block.place(number)}, {column.label}") if text else None
                yield name, Value(text, quote, column.label)

    def count(self, channel: Channel, flow_date: date, fields: Fields) -> Count:
        """A day that the channel lacks has no reads, and is counted as its neighbours are."""
        reads = channel.days.get(flow_date) or Reads()
        expected = fields.read(MeterDay, "expected")
        given = interval_minutes(fields) or _usual(reads) or _fitting(expected)
        length = given or channel.length or self._usual_length
        if not length:
            raise ValueError(
                "the rows do not show the intervals' length; set constants.interval_minutes in the rulebook"
            )
        zone = channel.zone if reads.stamps else channel.zone or channel.series.reads.stamps[-1].at.tzinfo
        count = self._days.count(flow_date, reads, length, zone, channel.ends)
        if not given:
            weigh_length(count, reads, is_shown=not channel.series.plan.times.number or self._is_borne_out(length))
        if count.has_a_gap() and channel.is_cut_elsewhere:
            count.doubt(_CUT_ELSEWHERE)
        if count.has_a_gap() and channel.series.unread:
            message = f"What is missing may be in {channel.series.unread}, which could not be read."
            count.doubt(Notice(code="unread_row", message=message))
        return count

    @cached_property
    def _usual_length(self) -> int | None:
        return min((channel.length for channel in self.channels() if channel.length), default=None)

    def _fills_days(self, length: int) -> bool:
        """Whether any channel's numbered periods of this length run to the end of its days."""
        for channel in self.channels():
            number = channel.series.plan.times.number
            if number and channel.length == length and fills_days(channel.days, length, number.label):
                return True
        return False

    def rival(self, guess: Guess) -> "Export":
        """The same file, read in the other way."""
        columns = {**self.rules.columns, guess.name: guess.rival}
        return Export(self.doc, self.rules.model_copy(update={"columns": columns}))


def lacks(plan: Plan) -> list[str]:
    """The fields without which a table's rows are not intervals."""
    time, lanes = plan.times.time, plan.lanes
    has_dates = plan.times.date or any(lane.date for lane in lanes) or all(map(stated_date, plan.blocks))
    missing = []
    if not (time or plan.times.number or plan.rows_are_days):
        missing.append("interval_start")
    elif not has_dates and not (time and time.kind is Kind.MOMENT):
        missing.append("flow_date")
    return missing if lanes else [*missing, "interval_value"]


def _is_dated(text: str) -> bool:
    return kind_of(text) in TIMES


def _sheets_overlap(plan: Plan) -> bool:
    """Whether two sheets of a workbook have the same times, and so cannot be parts of one meter's data."""
    columns = [column.index for column in plan.times if column]
    starts = {}
    for block in plan.blocks:
        if block.sheet and not re.search(r"\.\w{3,4}$", block.sheet):
            for _, cells in islice(block.rows(), 1):
                starts[block.sheet] = tuple(cells[index] for index in columns)
    return bool(columns) and len(set(starts.values())) < len(starts)


def _usual(reads: Reads) -> int:
    """The length that most of the rows give."""
    lengths = [stamp.minutes for stamp in reads.stamps]
    return max(set(lengths), key=lengths.count, default=0)


def _fitting(expected: int | None) -> int | None:
    return next((n for n in (60, 30, 15, 10, 5, 1) if (expected or 0) * n in (1380, 1440, 1500)), None)
