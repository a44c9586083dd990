"""Makes a meter-day of each day of an export, with the doubts that the guesses about its columns leave."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import Any

from pydantic import ValidationError

from kitcore.layout import Fields
from kitcore.privacy import collect
from kitcore.types import Document, DocumentError, Doubt, Notice, explain, key, unread_content

from .blocks import FEWEST_SLOTS, Block, Row, slots_of
from .builder import Build, code_in
from .cells import TIMES, UNIT, Kind, in_either_order, kind_of, minute_of
from .counts import Count
from .days import ABSENT_DAY, Absences, close_of, fixed, has_stopped, midnight, silence
from .export import Channel, Export, lacks
from .names import LAYOUT
from .reads import Name, Read, name_of
from .reasons import Entry, entries_in, reasons_of
from .schema import MeterDay, Rules

MOST_CONTACT_VALUES = 200
_FIRST_ROWS = 200
_NO_SNAPSHOT = Notice(
    code="no_snapshot_time", message="There is no snapshot time, so the data's end is used. Give as_of."
)
_Aside = tuple[Name, Block, Row]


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


class _Records:
    def __init__(self, export: Export, build: Build) -> None:
        self._export, self._build, self._doc = export, build, export.doc
        # The last day of each snapshot.
        self._last: dict[str, date] = {}
        for channel in export.channels:
            run = channel.series.name.run
            self._last[run] = max(self._last.get(run, date.min), *channel.days)
        self._rivals = [(guess, _counted(export.rival(guess))) for guess in export.guesses]
        names = {channel.series.name[:2] for channel in export.channels}
        self._codes_clash = len({tuple(map(code_in, name)) for name in names}) < len(names)
        self._asides: dict[str, list[_Aside]] = {}
        self._warnings: list[Notice] = []
        self._gather_asides()
        self._misnamed = list(_misnamed(export))

    def _gather_asides(self) -> None:
        """Tables of reasons, or of what is on file for each meter."""
        export, read = self._export, set[str]()
        for plan in export.plans:
            is_aside = plan not in export.readable and (plan.reasons or "service_point" in plan.own)
            for block in plan.blocks if is_aside else ():
                for row in block.rows:
                    name = name_of(plan, block, [row[1][column.index] for column in plan.naming()])
                    self._asides.setdefault(name.meter.casefold(), []).append((name, block, row))
            if is_aside or plan in export.readable:
                read.update(block.sheet for block in plan.blocks)
        unread = sorted({block.sheet for block in export.plan_of} - read)
        if unread:
            message = f"No intervals were found in {', '.join(map(repr, unread[:5]))}, so it was not read."
            self._warnings.append(Notice(code="unread_sheet", message=message))

    def all(self) -> Iterator[MeterDay]:
        absences = Absences()
        for channel in self._export.channels:
            # A file that states each day's close is a list of days to watch, and need not have them all.
            absent = [] if "close" in channel.series.plan.own else list(absences.between(channel.days))
            for like, day in [*((day, day) for day in channel.days), *absent]:
                reads = channel.days[like]
                try:
                    if isinstance(day, ValueError):
                        raise day
                    yield self._record(channel, day, reads if day == like else reads[:1])
                except (ValueError, ArithmeticError, DocumentError) as error:
                    message = explain(error) if isinstance(error, ValidationError) else str(error)
                    self._export.failures.add(message, reads[0].block.place(reads[0].row[0]))

    def _record(self, channel: Channel, flow_date: date, reads: list[Read]) -> MeterDay:
        export, name, is_absent = self._export, channel.series.name, flow_date not in channel.days
        fields, asides = export.own(reads), self._asides_of(name, flow_date)
        for block, row in asides:
            for label, value in export.stated(block, [row]):
                if value.text and not fields.text(label):
                    fields.put(label, value)
        count = export.count(channel, flow_date, fields)
        self._keep_private(fields, reads, asides)
        self._name(fields, name)
        self._date(fields, count, self._last[name.run])
        fields.settled |= {"flags": count.flags, "interval_minutes": count.day.length}
        entries = [] if is_absent else self._entries(reads, count, asides)
        fields.settled["reasons"] = reasons_of(entries, count.day.minutes(), fields) if entries else ()
        self._weigh_guesses(count, name)
        fields.doubts += [*count.doubts, *self._misnamed]
        fields.doubts += unread_content(_marks(reads))
        fields.warnings += [*self._warnings, *channel.series.warnings, *count.warnings]
        if is_absent:
            fields.warnings.append(ABSENT_DAY)
        fields.settled["in_feed"] = "close" not in channel.series.plan.own and "flags" not in channel.series.plan.own
        is_last = fields.settled["in_feed"] and flow_date == max(channel.days)
        if is_last and has_stopped(flow_date, self._last[name.run], fields.read(MeterDay, "run_at")):
            fields.doubts.append(silence(flow_date))
        return self._build(fields, export.rules)

    def _asides_of(self, name: Name, flow_date: date) -> list[tuple[Block, Row]]:
        export, found = self._export, []
        meaning = export.reader.meaning
        for meter in dict.fromkeys((name.meter.casefold(), "")):
            for other, block, row in self._asides.get(meter, ()):
                stamp = export.plan_of[block].times
                dated = stamp.date or (stamp.time if stamp.time and stamp.time.kind is Kind.MOMENT else None)
                day = row[1][dated.index] if dated else ""
                is_its_own = key(other.channel) in ("", key(name.channel)) and meaning(other.run) in (
                    "",
                    meaning(name.run),
                )
                if is_its_own and (not day or export.reader.midnight(day).date() == flow_date):
                    found.append((block, row))
        return found

    def _keep_private(self, fields: Fields, reads: list[Read], asides: list[tuple[Block, Row]]) -> None:
        plans, block = self._export.plan_of, reads[0].block
        rows = [(read.block, read.row) for read in reads] if plans[block].personal else []
        cells = {(each.label, row[1][each.index]) for at, row in (*rows, *asides) for each in plans[at].personal}
        if len(cells) > MOST_CONTACT_VALUES:
            raise DocumentError(f"has more than the limit of {MOST_CONTACT_VALUES} contact values for one record")
        fields.secrets = collect(sorted({*cells, *block.above.personal}))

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

    def _entries(self, reads: list[Read], count: Count, asides: list[tuple[Block, Row]]) -> list[Entry]:
        plans = self._export.plan_of
        plan, entries = plans[reads[0].block], list[Entry]()
        if plan.reasons and (plan.times.time or plan.times.number):
            for read, index in zip(reads, count.indexes, strict=True):
                entries += entries_in(plans[read.block], read.row[1], index)
        elif plan.reasons:
            entries += entries_in(plan, reads[0].row[1], None)
        return entries + [entry for block, row in asides for entry in entries_in(plans[block], row[1], None)]

    def _weigh_guesses(self, count: Count, name: Name) -> None:
        for guess, days in self._rivals:
            other = days.get((name, count.day.date))
            if other is None or _tally(other["flags"]) != _tally(count.flags):
                count.doubt(Notice(code="guessed_column", message=guess.reason), other)
        # Each other decision is a whole day's flags, so a second would undo a ruling on the first.
        turnable = [index for index, doubt in enumerate(count.doubts) if doubt.otherwise]
        for index in turnable[1:]:
            count.doubts[index] = count.doubts[index].model_copy(update={"otherwise": None})


def _misnamed(export: Export) -> Iterator[Doubt]:
    """A column that the rulebook names may have been renamed, and so have gone unread."""
    found = {key(column.label) for plan in export.plans for column in plan.columns.all}
    stated = {name for block in export.plan_of for name in block.above.fields}
    for name, label in export.rules.columns.items():
        if label and key(label) not in found and name not in stated and LAYOUT.columns.claims(name):
            yield Doubt(
                code="unread_column", reason=f"There is no column {label!r}, which the rulebook gives for {name}."
            )


def _marks(reads: list[Read]) -> list[str]:
    marked = ((read.block, read.row[0]) for read in reads if read.row[0] in read.block.marks)
    return [f"{block.marks[number]} in {block.place(number)}" for block, number in dict.fromkeys(marked)]


def _tally(flags: str) -> list[str]:
    return sorted(flags.replace("-", "M").replace("E", "A"))


def _counted(export: Export) -> dict[tuple[Name, date], dict[str, Any]]:
    """What each day's record would hold. A day that cannot be read in this way is left out."""
    days = {}
    for channel in export.channels:
        for day, reads in channel.days.items():
            with suppress(ValueError, ArithmeticError, DocumentError):
                count = export.count(channel, day, export.own(reads))
                held = {"flags": count.flags, "expected": count.day.count, "interval_minutes": count.day.length}
                days[channel.series.name, day] = held
    return days
