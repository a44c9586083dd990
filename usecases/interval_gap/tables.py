"""Makes a meter-day of each day of an export, with the doubts that the guesses about its columns leave."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import Any, NamedTuple

from pydantic import ValidationError

from kitcore.layout import Fields
from kitcore.privacy import collect
from kitcore.types import Document, DocumentError, Doubt, Notice, explain, key, unread_content

from .blocks import FEWEST_SLOTS, slots_of
from .builder import Build, code_in
from .cells import TIMES, UNIT, Kind, in_either_order, kind_of, minute_of
from .columns import Guess
from .counts import Count
from .days import ABSENT_DAY, Absences, close_of, fixed, has_stopped, midnight, silence
from .export import Channel, Export, lacks
from .names import LAYOUT
from .reads import name_of, sources_in
from .reasons import Entry, entries_in, reasons_of
from .schema import MeterDay, Rules
from .series import Name, Reads, Source

MOST_CONTACT_VALUES = 200
_FIRST_ROWS = 200
_NO_SNAPSHOT = Notice(
    code="no_snapshot_time", message="There is no snapshot time, so the data's end is used. Give as_of."
)
_OtherDays = dict[tuple[Name, date], dict[str, Any]]


class _Aside(NamedTuple):
    """A row of a table of reasons, or of what is on file for each meter."""

    name: Name
    source: Source
    cells: Sequence[str]


def recognises(doc: Document) -> bool:
    """Meter data has times, and something that only meters have."""
    found = LAYOUT.found_in(doc)
    timed = found & {"interval_start", "interval_end", "interval_time", "flow_date"}
    metered = found & {"service_point", "interval_substitute", "interval_minutes", "expected"}
    energy = any(label.endswith("kwh") for label in doc.labels)
    if timed and (metered or energy or found >= {"interval_value", "interval_flag", "interval_start"}):
        return True
    return any(_shows_intervals([cells for _, cells in table.rows[:_FIRST_ROWS]]) for table in doc.tables[:5])


def _shows_intervals(rows: Sequence[Sequence[str]]) -> bool:
    """A day of times across, or a unit of energy beside times or numbered periods."""
    across = [slots_of(cells) for cells in rows[:30] if len(cells) > 23]
    if any(are_times and _are_a_whole_day(slots.values()) for slots, are_times in across):
        return True
    if not any(UNIT.search(cell[:120]) or "kw" in key(cell).split() for cells in rows[:30] for cell in cells):
        return False
    counts = Counter(cell for cells in rows for cell in cells)
    times = (in_either_order(cell) for cell in counts if kind_of(cell) in TIMES)
    minutes = {minute_of(found.at) for found in times if found}
    has_a_long_day = any(count >= 20 and kind_of(cell) is Kind.DATE for cell, count in counts.items())
    has_periods = has_a_long_day and sum(str(number) in counts for number in range(24)) >= 20
    return (
        has_periods or any(slots for slots, _ in across) or sum(minute % 5 == 0 for minute in minutes) >= FEWEST_SLOTS
    )


def _are_a_whole_day(minutes: Iterable[int]) -> bool:
    on_the_clock = {minute % 1440 for minute in minutes}
    return on_the_clock >= set(range(0, 1440, 60))


def parse(doc: Document, rules: Rules, build: Build) -> Iterator[MeterDay | DocumentError]:
    export = Export(doc, rules)
    if not export.readable:
        raise what_to_map(export)
    yield from records(export, build)
    yield from export.failures.errors()


def records(export: Export, build: Build) -> Iterator[MeterDay]:
    """What cannot be read is left in the export's `failures`."""
    return _Records(export, build).all()


def missing_fields(export: Export) -> list[str]:
    if export.readable:
        return []
    return min(map(lacks, export.plans), key=len, default=["interval_start", "interval_value"])


def what_to_map(export: Export) -> DocumentError:
    missing = missing_fields(export)
    lines = " and ".join(f'columns.{name} = "..."' for name in missing)
    return DocumentError(
        f"has no rows of intervals, as no column holds {' or '.join(missing)}; set {lines} in the rulebook"
    )


def file_meter(source: str) -> str:
    """A file that names no meter goes by its folder and its name. A folder for each day's files is passed over."""
    *folders, name = re.split(r"[/\\]", source)
    named = [folder for folder in folders if folder.strip(".") and kind_of(folder) not in (Kind.DATE, Kind.MOMENT)]
    return "/".join([*named[-1:], name])


class _Rival:
    """The file as it would be read if a guess went the other way. It keeps step with the reading that is used."""

    def __init__(self, guess: Guess, export: Export) -> None:
        self.doubt = Notice(code="guessed_column", message=guess.reason)
        self._export = export.rival(guess)
        self._export.read()
        self._meters = self._export.meters()
        self._number, self._channels = -1, list[Channel]()

    def days(self, meter: Name) -> _OtherDays:
        """What each day's record would hold. A day that cannot be read in this way is left out."""
        export, days = self._export, {}
        wanted = export.reader.store.meters.numbers.get(meter.meter_run, -1)
        while self._number < wanted:
            self._number, self._channels = next(self._meters, (wanted, []))
        for channel in self._channels if self._number == wanted else ():
            for day, reads in channel.days.items():
                with suppress(ValueError, ArithmeticError, DocumentError):
                    count = export.count(channel, day, export.own(reads.sources))
                    held = {"flags": count.flags, "expected": count.day.count, "interval_minutes": count.day.length}
                    days[channel.series.name, day] = held
        return days


class _Records:
    def __init__(self, export: Export, build: Build) -> None:
        self._export, self._build, self._doc = export, build, export.doc
        export.read()
        # The last day of each snapshot.
        self._last: dict[str, date] = {}
        names = set()
        for channel in export.channels():
            name = channel.series.name
            self._last[name.run] = max(self._last.get(name.run, date.min), channel.last_day)
            names.add(name[:2])
        self._codes_clash = len({tuple(map(code_in, name)) for name in names}) < len(names)
        self._rivals = [_Rival(guess, export) for guess in export.guesses]
        # What each rival makes of the meter in hand.
        self._other_days: list[tuple[Notice, _OtherDays]] = []
        self._asides: dict[str, list[_Aside]] = {}
        self._warnings: list[Notice] = []
        self._gather_asides()
        self._misnamed = list(_misnamed(export))
        self._has_marks = any(block.marks for block in export.blocks)
        self._secrets = lru_cache(maxsize=8)(collect)

    def _gather_asides(self) -> None:
        export, read = self._export, set[str]()
        for plan in export.plans:
            is_aside = plan not in export.readable and (plan.reasons or "service_point" in plan.own)
            if is_aside or plan in export.readable:
                read.update(block.sheet for block in plan.blocks)
            for block in plan.blocks if is_aside else ():
                for batch in block.batches():
                    names = [name_of(plan, block, cells) for cells in batch.cells(plan.naming())]
                    for aside in map(_Aside, names, sources_in(batch, plan, block), batch.rows):
                        self._asides.setdefault(aside.name.meter.casefold(), []).append(aside)
        unread = sorted({block.sheet for block in export.blocks} - read)
        if unread:
            message = f"No intervals were found in {', '.join(map(repr, unread[:5]))}, so it was not read."
            self._warnings.append(Notice(code="unread_sheet", message=message))

    def all(self) -> Iterator[MeterDay]:
        absences = Absences()
        for _, channels in self._export.meters():
            self._other_days = [(rival.doubt, rival.days(channels[0].series.name)) for rival in self._rivals]
            for channel in channels:
                yield from self._days_of(channel, absences)

    def _days_of(self, channel: Channel, absences: Absences) -> Iterator[MeterDay]:
        # A file that states each day's close is a list of days to watch, and need not have them all.
        absent = [] if "close" in channel.series.plan.own else list(absences.between(channel.days))
        for like, day in [*((day, day) for day in channel.days), *absent]:
            reads = channel.days[like]
            try:
                if isinstance(day, ValueError):
                    raise day
                yield self._record(channel, day, reads if day == like else reads.pick([0]))
            except (ValueError, ArithmeticError, DocumentError) as error:
                message = explain(error) if isinstance(error, ValidationError) else str(error)
                self._export.failures.add(message, self._export.place(reads.sources[0]))

    def _record(self, channel: Channel, flow_date: date, reads: Reads) -> MeterDay:
        export, series, is_absent = self._export, channel.series, flow_date not in channel.days
        fields, asides = export.own(reads.sources), self._asides_of(series.name, flow_date)
        for aside in asides:
            for label, value in export.stated([aside.source]):
                if value.text and not fields.text(label):
                    fields.put(label, value)
        count, last = export.count(channel, flow_date, fields), self._last[series.name.run]
        self._keep_private(fields, reads.sources, asides)
        self._name(fields, series.name)
        self._date(fields, count, last)
        entries = [] if is_absent else self._entries(reads.sources, count, asides)
        in_feed = "close" not in series.plan.own and "flags" not in series.plan.own
        fields.settled |= {"flags": count.flags, "interval_minutes": count.day.length, "in_feed": in_feed}
        fields.settled["reasons"] = reasons_of(entries, count.day.minutes(), fields) if entries else ()
        self._weigh_guesses(count, series.name)
        fields.doubts += [*count.doubts, *self._misnamed]
        if self._has_marks:
            fields.doubts += unread_content(self._marks(reads.sources))
        fields.warnings += [*self._warnings, *series.warnings, *count.warnings]
        if is_absent:
            fields.warnings.append(ABSENT_DAY)
        if in_feed and flow_date == channel.last_day and has_stopped(flow_date, last, fields.read(MeterDay, "run_at")):
            fields.doubts.append(silence(flow_date))
        return self._build(fields, export.rules)

    def _asides_of(self, name: Name, flow_date: date) -> list[_Aside]:
        reader, found = self._export.reader, []
        for meter in dict.fromkeys((name.meter.casefold(), "")) if self._asides else ():
            for aside in self._asides.get(meter, ()):
                times = self._export.plan_of[aside.source[0]].times
                dated = times.time if times.time and times.time.kind is Kind.MOMENT else times.date
                day = aside.cells[dated.index] if dated else ""
                is_its_channel = key(aside.name.channel) in ("", key(name.channel))
                is_its_run = reader.meaning(aside.name.run) in ("", reader.meaning(name.run))
                if is_its_channel and is_its_run and (not day or reader.midnight(day).date() == flow_date):
                    found.append(aside)
        return found

    def _keep_private(self, fields: Fields, sources: Sequence[Source], asides: list[_Aside]) -> None:
        plans, first = self._export.plan_of, sources[0][0]
        rows = [aside.source for aside in asides]
        if plans[first].personal:
            rows += sources
        cells: set[tuple[str, str]] = set()
        for index, kept in {(index, kept) for index, _, _, kept in rows}:
            cells.update((column.label, kept[plans[index].kept[column]]) for column in plans[index].personal)
        if len(cells) > MOST_CONTACT_VALUES:
            raise DocumentError(f"has more than the limit of {MOST_CONTACT_VALUES} contact values for one record")
        fields.secrets = self._secrets(tuple(sorted({*cells, *self._export.blocks[first].above.personal})))

    def _marks(self, sources: Sequence[Source]) -> list[str]:
        rows = dict.fromkeys((self._export.blocks[index], number) for index, number, _, _ in sources)
        return [f"{block.marks[number]} in {block.place(number)}" for block, number in rows if number in block.marks]

    def _name(self, fields: Fields, name: Name) -> None:
        """A name that is not simply a cell's is settled, so that no part of it is taken for a remark."""
        given = {"service_point": name.meter or file_meter(self._doc.source), "channel": name.channel or "1"}
        for label, text in given.items():
            if fields.text(label) != text or self._codes_clash:
                fields.settled[label] = text

    def _date(self, fields: Fields, count: Count, last: date) -> None:
        day = count.day
        fields.settled["flow_date"] = day.date
        if not fields.all("run_at"):
            run_at = self._doc.as_of or midnight(last + timedelta(1), None)
            fields.settled["run_at"] = fixed(run_at if run_at.tzinfo else run_at.replace(tzinfo=day.zone))
            if not self._doc.as_of:
                fields.warnings.append(_NO_SNAPSHOT)
        if not fields.all("expected"):
            fields.settled["expected"] = day.count
        if not fields.all("close"):
            run_zone = fields.read(MeterDay, "run_at").tzinfo
            fields.settled["close"] = close_of(day.date, run_zone and (day.zone or run_zone), self._export.rules)

    def _entries(self, sources: Sequence[Source], count: Count, asides: list[_Aside]) -> list[Entry]:
        plans, entries = self._export.plan_of, list[Entry]()
        plan = plans[sources[0][0]]
        if plan.reasons and (plan.times.time or plan.times.number):
            said = cache(self._said)  # most rows say the same, which is nothing
            for (block, _, _, kept), index in zip(sources, count.indexes, strict=True):
                entries += [(entry, index) for entry, _ in said(block, kept)]
        elif plan.reasons:
            entries += self._said(sources[0][0], sources[0][3])
        for aside in asides:
            entries += entries_in(plans[aside.source[0]], aside.cells, None)
        return entries

    def _said(self, block: int, kept: tuple[str, ...]) -> list[Entry]:
        plan = self._export.plan_of[block]
        return list(entries_in(plan, plan.row_of(kept), None))

    def _weigh_guesses(self, count: Count, name: Name) -> None:
        for doubt, days in self._other_days:
            other = days.get((name, count.day.date))
            if other is None or _tally(other["flags"]) != _tally(count.flags):
                count.doubt(doubt, other)
        # Each other decision is a whole day's flags, so a second would undo a ruling on the first.
        turnable = [index for index, doubt in enumerate(count.doubts) if doubt.otherwise]
        for index in turnable[1:]:
            count.doubts[index] = count.doubts[index].model_copy(update={"otherwise": None})


def _misnamed(export: Export) -> Iterator[Doubt]:
    """A column that the rulebook names may have been renamed, and so have gone unread."""
    found = {key(column.label) for plan in export.plans for column in plan.columns.all}
    stated = {name for block in export.blocks for name in block.above.fields}
    for name, label in export.rules.columns.items():
        if label and key(label) not in found and name not in stated and LAYOUT.columns.claims(name):
            yield Doubt(
                code="unread_column", reason=f"There is no column {label!r}, which the rulebook gives for {name}."
            )


def _tally(flags: str) -> list[str]:
    return sorted(flags.replace("-", "M").replace("E", "A"))
