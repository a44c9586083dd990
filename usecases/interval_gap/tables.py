"""Reads meter-days from tables: a row for each interval, or a row for each day with a column for each interval."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta, tzinfo
from functools import lru_cache, partial
from zoneinfo import ZoneInfo

from kitcore.layout import Date, Group, Row, Spelling, Value, located, split_moment
from kitcore.types import Document, DocumentError, Notice

from .builder import Build, interval_minutes
from .clock import Day, spacing
from .columns import directions, is_flag, read_cell
from .days import ABSENT_DAY, Absences, close_of, fixed, midnight
from .intervals import CLOCK, Read, flags_of, is_bare, reasons_of, state
from .midnights import series_of, with_midnights
from .names import LAYOUT
from .schema import MeterDay, Rules

_WIDE = re.compile(r"(?:[a-z]{1,9}[ _]?)?(?:(\d\d?):(\d\d)(?::00)?(?: ?- ?[\d:]+)?|(\d{1,4}))(?:[ _][a-z]+)?", re.I)
_NO_INTERVALS = 'has no intervals; set columns.interval_start and columns.interval_value = "..." in the rulebook'


def parse(doc: Document, rules: Rules, build: Build) -> Iterator[MeterDay | DocumentError]:
    """A file with a column for each direction of flow is read once for each."""
    columns = {} if "interval_value" in rules.columns else directions(doc)
    plain = not columns or "interval_value" in LAYOUT.found_in(doc)
    if plain:
        yield from _days(doc, rules, "", build)
    for label, direction in columns.items():
        mapped = rules.model_copy(update={"columns": {**rules.columns, "interval_value": label}})
        yield from _days(doc, mapped, direction if plain or len(columns) > 1 else "", build)


def _days(doc: Document, rules: Rules, direction: str, build: Build) -> Iterator[MeterDay | DocumentError]:
    series: dict[tuple[str, ...], dict[date, _Channel]] = {}
    for group in with_midnights(LAYOUT.groups(doc, rules)):
        channel = _Channel(group, doc, rules, direction, build)
        yield from channel.load()
        series.setdefault(series_of(group), {}).update(dict.fromkeys(channel.rows, channel))
    last, absences = max((day for days in series.values() for day in days), default=date.min), Absences()
    for days in series.values():
        finest = min((channel.length for channel in days.values() if channel.length), default=None)
        for channel in days.values():
            channel.finest = finest
        yield from (channel.result(day, day, last) for day, channel in days.items() if channel.rows[day])
        # A file that states each day's close is a list of days to watch, and need not have them all.
        for before, absent in absences.between(day for day, channel in days.items() if not channel.is_listed):
            yield days[before].result(absent, before, last)


@lru_cache(maxsize=8192)
def _moment(text: str, spelling: Spelling) -> datetime:
    """As written: a time with no zone is left with none, since the day must say which of two hours it is in."""
    try:
        found = split_moment(text, replace(spelling, zone=None))
    except ValueError:
        found = split_moment(text, spelling)
    if not found or found[1].strip():
        raise ValueError(f"{text[:40]!r} is not a date and time")
    return found[0] if isinstance(found[0], datetime) else midnight(found[0], None)


class _Channel:
    """The rows of one channel at one snapshot, which may run over many days."""

    def __init__(self, group: Group, doc: Document, rules: Rules, direction: str, build: Build) -> None:
        self.group, self.doc, self.rules, self.spelling = group, doc, rules, replace(group.spelling, context="")
        self.direction, self.build = direction, build
        self.zone: tzinfo | None = group.spelling.zone
        self.reads: dict[date, list[Read]] = {}
        self.rows: dict[date, list[Row]] = {}
        self.length: int | None = None
        # The shortest interval of the same channel, whose other days may lie in other groups.
        self.finest: int | None = None
        self.warnings: list[Notice] = []
        self.is_listed = "close" in group.rows[0].plan.own

    def load(self) -> Iterator[DocumentError]:
        """Sorts the rows into days, and gives an error for each that cannot be placed."""
        reads, rest, dated = list[Read](), list[Row](), None
        for row in self.group.rows:
            try:
                if text := self.group.rows[0].get("flow_date"):
                    dated = dated or self.group.fields({}).value(Date, text, "flow_date")
                    self.rows.setdefault(dated, []).append(row)
                if row.fault:
                    raise ValueError(row.fault)
                self._set_zone(row.get("timezone"))
                if (found := self._reads(row)) and not dated and isinstance(found[0].at, int):
                    raise ValueError("flow_date: has no value")
                reads += found
                if not found and not dated:
                    day = self._day_of_reason(row)
                    (self.rows.setdefault(day, []) if day else rest).append(row)
            except (ValueError, DocumentError) as error:
                yield located(DocumentError(str(error)), self.doc, row.place)
                # The day fails with its row where it is known. So does the channel, if a setting is lacking.
                if text or "rulebook" in str(error):
                    self.rows = {dated: []} if dated else {}
                    return
                self.warnings[:] = [
                    Notice(code="unread_row", message=f"In this channel, {row.place} could not be read.")
                ]
        stamps = [read.at for read in reads if isinstance(read.at, datetime)]
        self.length = spacing(stamps) or _fitting(reads)
        # A plain "timestamp" is the interval's end if the data stops at midnight and does not start at it.
        walls = [stamp.replace(tzinfo=None) for stamp in stamps]
        ends = bool(walls) and 0 < _minute(min(walls)) <= 2 * (self.length or 0) and _minute(max(walls)) == 0
        for read in reads:
            if ends and "start" not in read.row.plan.parts["interval"][0]:
                read = read._replace(is_end=True)
            self.reads.setdefault(day := dated or self._day_of(read), []).append(read)
            if not dated:
                self.rows.setdefault(day, []).append(read.row)
        for row in rest:
            if not self.rows or len(rest) > 100 or (len(self.rows) > 1 and any(row.entries("reason"))):
                yield located(
                    DocumentError(_NO_INTERVALS if not self.rows else "flow_date: is missing"), self.doc, row.place
                )
            else:
                for rows in self.rows.values():
                    rows.append(row)

    def result(self, day: date | ValueError, like: date, last: date) -> MeterDay | DocumentError:
        """`like` is the day itself, or the one before it if it is absent. `last` is the file's last day."""
        if isinstance(day, ValueError):
            return located(DocumentError(str(day)), self.doc, self.group.rows[-1].place)
        rows = self.rows[day] if day == like else self.rows[like][:1] or self.group.rows[:1]
        return self.group.only(rows).build(partial(self._meter_day, day, like, last))

    def _set_zone(self, name: str) -> None:
        if name and name != str(self.zone):
            try:
                self.zone = ZoneInfo(name)
            except (KeyError, ValueError, OSError):
                self.zone = _moment(f"2000-01-01 00:00 {name}", self.spelling).tzinfo

    def _day_of(self, read: Read) -> date:
        assert isinstance(read.at, datetime)
        local = read.at.astimezone(self.zone) if read.at.tzinfo and self.zone else read.at
        return (local - timedelta(seconds=read.is_end)).date()

    def _day_of_reason(self, row: Row) -> date | None:
        start = next((text for entry in row.entries("interval") if (text := entry.get("start"))), "")
        return self._day_of(Read(_moment(start, self.spelling), False, "", "", row)) if len(start) > 8 else None

    def _reads(self, row: Row) -> list[Read]:
        found = row.plan.parts.get("interval", {})
        if len(found) < 12 and found.get(0, {}).keys() & {"value", "flag"}:
            entry = {name: row.cells[index] for name, index in found[0].items()}
            name = next((name for name in ("start", "time", "end", "number") if name in entry), "flow_date")
            text, day = entry.get(name) or row.get(name), row.get("flow_date")
            if name == "number" and text.isdecimal():
                return [Read(int(text) - 1, False, *state(entry), row)]
            if day and len(text) < 18 and CLOCK.match(text):
                start = midnight(_moment(day, self.spelling).date(), None)
                at = _moment(f"{start.date()} {text.partition(' - ')[0]}", self.spelling)
                at += timedelta(name == "end" and at == start)
            else:
                at = _moment(text, self.spelling)
            return [Read(at, name == "end", *state(entry), row)]
        if flags := re.sub(r"[\s,;|]", "", row.get("flags")):
            return [Read(i, False, *read_cell(flag), row) for i, flag in enumerate(flags[:3000]) if flag != "-"]
        cells: dict[object, dict[str, str]] = {
            number: {name.replace("number", "value"): row.cells[index] for name, index in each.items()}
            for number, each in sorted(found.items())
            if number and each.keys() & {"number", "value", "flag"}
        }
        # A flag for the whole day stands for each value, unless it only sums up cells that show their own gaps.
        flag = "" if (index := found.get(0, {}).get("flag")) is None else row.cells[index]
        if is_flag(flag) and all(map(is_bare, cells.values())):
            cells = {number: each | {"flag": flag} for number, each in cells.items()}
        if len(cells) < 12 or any(":" in label for label in row.plan.labels):
            cells = {}
            for label, text in zip(row.plan.labels, row.cells, strict=False):
                if match := _WIDE.fullmatch(label):
                    entry = cells.setdefault(match.groups(), {})
                    entry["flag" if "value" in entry else "value"] = text
        return [Read(i, False, *state(each), row) for i, each in enumerate(cells.values())] if len(cells) >= 12 else []

    def _meter_day(self, flow_date: date, like: date, last: date, group: Group) -> MeterDay:
        fields, reads, absent = group.own(), self.reads.get(flow_date, []), flow_date != like
        if not reads and not absent and not fields.all("flags"):
            raise DocumentError(_NO_INTERVALS)
        if not fields.all("service_point"):
            fields.put("service_point", re.sub(r".*[/\\]", "", self.doc.source))
        if self.direction or not fields.all("channel"):
            fields.put("channel", f"{fields.text('channel')} {self.direction}".strip() or "1")
        fields.warnings += self.warnings
        if absent:
            fields.warnings.append(ABSENT_DAY)
            fields.put("flow_date", Value())
        stamps = [read.at for read in reads if isinstance(read.at, datetime)]
        reads_like = self.reads.get(like, [])
        zone = self.zone or next((read.at.tzinfo for read in reads_like[::-1] if isinstance(read.at, datetime)), None)
        if not fields.all("run_at"):
            run_at = self.doc.as_of or midnight(last + timedelta(1), None)
            fields.settled["run_at"] = fixed(run_at if run_at.tzinfo else run_at.replace(tzinfo=zone))
            if not self.doc.as_of:
                message = "There is no snapshot time, so the data's end is used. Give as_of."
                fields.warnings.append(Notice(code="no_snapshot_time", message=message))
        stated, expected = interval_minutes(fields), fields.read(MeterDay, "expected")
        length = stated or self._length(reads_like, stamps, expected)
        if not stated and not expected and length > (self.finest or length):
            message = f"Its intervals were taken as {length} minutes, but other days have {self.finest}."
            fields.warnings.append(Notice(code="unclear_length", message=message))
        day = Day(flow_date, length, self.zone if stamps else zone, stamps)
        flags, places = flags_of(day, reads, group, fields.warnings)
        fields.settled |= {"flow_date": flow_date, "flags": flags, "interval_minutes": length}
        fields.settled["reasons"] = tuple(reasons_of(day, group, places))
        if not fields.all("expected"):
            fields.settled["expected"] = day.count
        if not fields.all("close"):
            run_zone = fields.read(MeterDay, "run_at").tzinfo
            fields.settled["close"] = close_of(flow_date, run_zone and (day.zone or run_zone), self.rules)
        return self.build(fields, self.rules)

    def _length(self, reads: Sequence[Read], stamps: Sequence[datetime], expected: int | None) -> int:
        shown = (len(stamps) > 8 and spacing(stamps)) or self.length if stamps else None
        if length := shown or _fitting(reads, expected) or self.length or self.finest:
            return length
        raise DocumentError("Interval length (interval_minutes): is missing, and the rows do not show it")


def _fitting(reads: Sequence[Read], expected: int | None = None) -> int | None:
    """The length that fits the count, give or take an hour. A count that fits none is not taken for the nearest."""
    count = expected or max((read.at + 1 for read in reads if isinstance(read.at, int)), default=0)
    return next((n for n in (60, 30, 15, 10, 5, 1) if count * n in (1380, 1440, 1500)), None)


def _minute(moment: datetime) -> int:
    return moment.hour * 60 + moment.minute
