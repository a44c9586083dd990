"""Takes a meter export through the steps: blocks of rows, a plan of their columns, series of reads, and days."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta, tzinfo
from functools import cached_property
from zoneinfo import ZoneInfo

from kitcore.layout import Fields, Spelling, Value
from kitcore.types import Document, Notice, Quote

from .blocks import Block, blocks_of
from .builder import interval_minutes
from .cells import TIMES, Kind, kind_of, minute_of, order_shown
from .columns import Guess
from .counts import Count, Days, are_ends, fills_days, is_cut_elsewhere, weigh_length, with_own_midnights
from .lanes import channel_names
from .plan import NAMING, Plan
from .reads import Failures, Read, Reader, Series, stated_date
from .schema import MeterDay, Rules

_CUT_ELSEWHERE = Notice(
    code="unclear_day",
    message="The data is whole days long but does not start at midnight, so its days may be another zone's. "
    "In the rulebook, set timezone.",
)


@dataclass
class Channel:
    """A series, cut into days. `length` is its shortest interval."""

    series: Series
    zone: tzinfo | None
    ends: bool
    days: dict[date, list[Read]]
    length: int | None

    @cached_property
    def is_cut_elsewhere(self) -> bool:
        return is_cut_elsewhere(self.series.reads, self.length or 60, self.zone, self.ends)


class Export:
    def __init__(self, doc: Document, rules: Rules) -> None:
        self.doc, self.rules, self.failures = doc, rules, Failures()
        by_header: dict[tuple[str, ...], list[Block]] = {}
        for block in blocks_of(doc, rules):
            by_header.setdefault(block.labels, []).append(block)
        self.plans = [Plan(blocks, rules) for blocks in by_header.values()]
        self.plan_of = {block: plan for plan in self.plans for block in plan.blocks}
        self.readable = [plan for plan in self.plans if not lacks(plan)]
        self.guesses = [guess for plan in self.readable for guess in plan.columns.guesses]
        zone = ZoneInfo(rules.timezone) if rules.timezone else None
        self.spelling = Spelling(rules.date_order or self._date_order(), rules.decimal_mark, zone)
        self.reader, self._days = Reader(self.spelling, self.failures), Days()

    def _date_order(self) -> str | None:
        """One date that can be read in only one way settles the rest."""
        texts = (
            text for plan in self.plans for column in plan.columns.all if column.kind in TIMES for text in column.counts
        )
        labels = (label for plan in self.plans for label in plan.blocks[0].labels)
        stated = (text for block in self.plan_of for text in (*block.above.fields.values(), *block.above.dates))
        orders = {*map(order_shown, texts), *map(order_shown, filter(_is_dated, (*labels, *stated)))} - {None}
        return orders.pop() if len(orders) == 1 else None

    @cached_property
    def channels(self) -> list[Channel]:
        self._read()
        found = self.reader.series()
        for series in found:
            if series.plan.times.date and series.plan.times.time and series.plan.times.time.role != "interval_start":
                series.reads = with_own_midnights(series.reads)
        ends = {plan: self._are_ends(plan, [each for each in found if each.plan is plan]) for plan in self.readable}
        return [self._channel(series, ends[series.plan]) for series in found]

    def _read(self) -> None:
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
        for block in self.plan_of:
            self.reader.note_faults(block)

    def _are_ends(self, plan: Plan, series: Sequence[Series]) -> bool:
        time = plan.times.time
        if time and series and time.role == "interval_time":
            ends, is_sure = are_ends(series, self.spelling.zone)
            time.role, other = ("interval_end", "interval_start") if ends else ("interval_start", "interval_end")
            if not is_sure:
                self.guesses.append(Guess(time.role, time.label, other, time.label))
        return time is not None and time.role == "interval_end"

    def _channel(self, series: Series, ends: bool) -> Channel:
        reads, zone = series.reads, self.spelling.zone
        named = self.own(reads[:1]).text("timezone")
        if named:
            try:
                zone = ZoneInfo(named)
            except (KeyError, ValueError, OSError):
                zone = getattr(self.reader.meaning(f"2000-01-01 00:00 {named}"), "tzinfo", zone)
        if ends and series.plan.times.date and not minute_of(min(read.at for read in reads)):
            # Sorted by their times, the days' last intervals have come first.
            reads = [read if minute_of(read.at) else read._replace(at=read.at + timedelta(1)) for read in reads]
        days = self._days.of(reads, zone, ends)
        return Channel(series, zone, ends, days, self._days.length(days))

    def own(self, reads: Sequence[Read]) -> Fields:
        """What the rows of these reads, the lines above them and the rulebook say of their day."""
        first = reads[0]
        values = self.stated(first.block, [read.row for read in reads if read.block is first.block])
        return Fields(values, self.spelling, doc=self.doc, place=first.block.place(first.row[0]))

    def stated(self, block: Block, rows: Sequence[tuple[int, Sequence[str]]]) -> Iterator[tuple[str, Value]]:
        own = self.plan_of[block].own
        for name, text in block.above.fields.items():
            if name not in own and name != "flow_date":
                yield name, Value(text, Quote(text, place="above the table"))
        for name, column in own.items():
            agreeing = rows[:1] if column.role in (*NAMING, "flags") else reversed(rows)
            for text, number in {cells[column.index]: number for number, cells in agreeing}.items():
                quote = Quote(str(text), place=f"{block.place(number)}, {column.label}") if text else None
                yield name, Value(text, quote, column.label)

    def count(self, channel: Channel, flow_date: date, fields: Fields) -> Count:
        """A day that the channel lacks has no reads, and is counted as its neighbours are."""
        reads = channel.days.get(flow_date, [])
        expected = fields.read(MeterDay, "expected")
        given = interval_minutes(fields) or _usual(reads) or _fitting(expected)
        length = given or channel.length or self._usual_length
        if not length:
            raise ValueError(
                "the rows do not show the intervals' length; set constants.interval_minutes in the rulebook"
            )
        zone = channel.zone if reads else channel.zone or channel.series.reads[-1].at.tzinfo
        count = self._days.count(flow_date, reads, length, zone, channel.ends)
        if not given:
            weigh_length(count, reads, is_shown=not channel.series.plan.times.number or length in self._whole_lengths)
        if count.has_a_gap() and channel.is_cut_elsewhere:
            count.doubt(_CUT_ELSEWHERE)
        if count.has_a_gap() and channel.series.unread:
            count.doubt(
                Notice(
                    code="unread_row",
                    message=f"What is missing may be in {channel.series.unread}, which could not be read.",
                )
            )
        return count

    @cached_property
    def _usual_length(self) -> int | None:
        return min((channel.length for channel in self.channels if channel.length), default=None)

    @cached_property
    def _whole_lengths(self) -> set[int]:
        numbered = [(each, each.series.plan.times.number) for each in self.channels]
        return {
            each.length for each, by in numbered if by and each.length and fills_days(each.days, each.length, by.label)
        }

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
    sheets = [block for block in plan.blocks if block.rows and not re.search(r"\.\w{3,4}$", block.sheet)]
    starts = {block.sheet: tuple(block.rows[0][1][index] for index in columns) for block in sheets}
    return bool(columns) and len(set(starts.values())) < len(starts)


def _usual(reads: Sequence[Read]) -> int:
    """The length that most of the rows give."""
    lengths = [read.minutes for read in reads]
    return max(set(lengths), key=lengths.count, default=0)


def _fitting(expected: int | None) -> int | None:
    return next((n for n in (60, 30, 15, 10, 5, 1) if (expected or 0) * n in (1380, 1440, 1500)), None)
