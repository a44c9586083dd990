"""Reads NEM12, the Australian market's interval format: one meter-day for each NMI, suffix and date."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone
from functools import cache, lru_cache, partial
from itertools import groupby, takewhile
from operator import attrgetter, itemgetter
from typing import NamedTuple
from zoneinfo import ZoneInfo

from kitcore.layout import Fields, Spelling, Value, located
from kitcore.spool import Spool, in_order
from kitcore.types import Document, DocumentError, Doubt, Notice, Quote, Table

from .builder import Build
from .days import ABSENT_DAY, Absences, close_of, fixed, has_stopped, midnight, silence
from .schema import MeterDay, Reason, Rules

MARKET_TIME = timezone(timedelta(hours=10))
# N is null and E a forward estimate, so a read can still come. S is a substitute, and its reason decides.
_FLAGS = {"A": "A", "N": "M", "E": "M", "S": "Q", "F": "F"}
_QUALITY = re.compile(r"[AENSFV](?:\d\d)?", re.IGNORECASE)
_NUMBERS = re.compile(r"[0-9.,+\-eE]*")
_STAMP = re.compile(r"(?:19|20)[0-9]{6}(?:[0-9]{4}|[0-9]{6})?")
_RECORDS = frozenset({"100", "200", "250", "300", "400", "500", "550", "900"})
_NO_END = Notice(code="no_end_record", message="The file does not end with a 900 record, so it may be cut short.")
_NO_VALUES = Notice(code="day_without_values", message="The day's 300 record holds no values.")
_NO_SNAPSHOT = Notice(
    code="no_snapshot_time", message="The file has no header time, so its latest time is used. Give as_of."
)
_SPELLING = Spelling()
Channel = tuple[str, str]


class _Record(NamedTuple):
    """A 300 record with its 400 records, after the 200 record and the header time above it."""

    place: str
    above: Sequence[str]
    made: str
    cells: list[str]
    events: list[Sequence[str]]


class _Day(NamedTuple):
    """What a 300 record comes to. It is small, since it waits for the rest of its channel."""

    place: str
    flow_date: date
    length: str
    made: str = ""
    updated: str = ""
    # What its records say of its quality, for telling copies apart.
    quality: tuple[object, ...] = ()
    # Empty if it has no values, or a `fault`.
    flags: str = ""
    reasons: Sequence[Reason] = ()
    fault: str = ""
    warnings: Sequence[Notice] = ()


def recognises(doc: Document) -> bool:
    for table in doc.tables[:1]:
        kinds = [row[0] for _, row in table.rows[:3] if row]
        header = table.rows[0][1] if kinds else ()
        return kinds[:2] == ["200", "300"] or (kinds[:1] == ["100"] and "".join(header[1:2]).upper().startswith("NEM1"))
    return False


def parse(doc: Document, rules: Rules, build: Build) -> Iterator[MeterDay | DocumentError]:
    return _Delivery(doc, rules, build).results()


class _Delivery:
    def __init__(self, doc: Document, rules: Rules, build: Build) -> None:
        self._doc, self._rules, self._build, self._as_of = doc, rules, build, doc.as_of
        if doc.as_of and doc.as_of.tzinfo is None:
            self._as_of = fixed(doc.as_of.replace(tzinfo=ZoneInfo(rules.timezone) if rules.timezone else MARKET_TIME))
        self._close = cache(partial(close_of, zone=MARKET_TIME, rules=rules))
        self._absences = Absences()
        # These are known once every record has been seen. Channels are numbered as they first come.
        self._channels: dict[Channel, int] = {}
        self._errors = Spool[DocumentError]()
        self._last_day, self._last_update = date.min, ""

    def results(self) -> Iterator[MeterDay | DocumentError]:
        days = in_order(self._days(), key=itemgetter(0))
        yield from self._errors
        for channel, (_, own) in zip(self._channels, groupby(days, itemgetter(0)), strict=True):
            copies: dict[date, list[_Day]] = {}
            for _, day in own:
                copies.setdefault(day.flow_date, []).append(day)
            yield from self._results_of(channel, copies)

    def _days(self) -> Iterator[tuple[int, _Day]]:
        """Each after its channel's number."""
        for table in self._doc.tables:
            is_whole = not table.rows or list(table.rows[-1][1][:1]) == ["900"]
            for record in self._records(table):
                above, dated = record.above, "".join(record.cells[1:2])
                flow = _stamp(dated)
                if len(above) < 9 or not above[1] or not above[4]:
                    self._fail("has no 200 record above it that gives its NMI and suffix", record.place)
                elif not flow:
                    self._fail(f"{dated[:20]!r} is not a date like 20260131", record.place)
                else:
                    day = _day_of(record, flow.date(), () if is_whole else (_NO_END,))
                    self._last_day = max(self._last_day, day.flow_date)
                    self._last_update = max(self._last_update, day.updated)
                    yield self._channels.setdefault((above[1], above[4]), len(self._channels)), day

    def _records(self, table: Table) -> Iterator[_Record]:
        sheet = f"{table.name}, " if len(self._doc.tables) > 1 else ""
        above: Sequence[str] = ()
        made, record = "", None
        for number, row in table.rows:
            kind = row[0] if row else ""
            if record and not record.events and _is_wrapped(record.cells, row):
                if record.cells[-1] == "":
                    record.cells.pop()
                record.cells.extend(row)
                continue
            if record and kind == "400":
                record.events.append(row)
                continue
            if record:
                yield record
            record = None
            if kind == "300":
                record = _Record(f"{sheet}row {number}", above, made, list(row), [])
            elif kind == "250" or (kind == "100" and "NEM13" in row):
                raise DocumentError("is NEM13, which holds no intervals; ask for NEM12")
            elif kind == "100":
                above, made = (), "".join(row[2:3])
            elif kind in ("200", "900"):
                above = row if kind == "200" else ()
            elif kind not in ("500", "550"):
                self._fail("is not a NEM12 record in its place", f"{sheet}row {number}")
                if len(row) <= 24 and kind != "400":
                    above = ()  # it may be a damaged 200 record, so what follows cannot be put down to the one before
        if record:
            yield record

    def _fail(self, message: str, place: str) -> None:
        self._errors.append(located(DocumentError(message), self._doc, place))

    def _results_of(self, channel: Channel, days: dict[date, list[_Day]]) -> Iterator[MeterDay | DocumentError]:
        last = max(days)
        is_silent = has_stopped(last, self._last_day, self._run_at(days[last][-1]))
        # Files of one zip that were made at different times are runs, as they would be if unzipped.
        has_runs = len(self._doc.tables) > 1 and not self._as_of
        for flow_date, copies in days.items():
            runs: dict[datetime | None, list[_Day]] = {}
            for copy in copies:
                runs.setdefault(_stamp(copy.made) if has_runs else None, []).append(copy)
            for run in runs.values():
                day, doubts = _latest(run)
                if is_silent and flow_date == last:
                    doubts.insert(0, silence(last))
                yield self._result(channel, day, doubts)
        for before, absent in self._absences.between(days):
            like = days[before][-1]
            if isinstance(absent, ValueError):
                yield located(DocumentError(f"{'/'.join(channel)}: {absent}"), self._doc, like.place)
            else:
                empty = _Day(f"{'/'.join(channel)}/{absent}", absent, like.length, like.made, warnings=[ABSENT_DAY])
                yield self._result(channel, empty, [])

    def _run_at(self, day: _Day) -> datetime:
        stated = self._as_of or _stamp(day.made)
        if stated:
            return stated
        end = midnight(self._last_day + timedelta(1), MARKET_TIME)
        return max(end, _stamp(self._last_update) or end)

    def _result(self, channel: Channel, day: _Day, doubts: list[Doubt]) -> MeterDay | DocumentError:
        made, place = _stamp(day.made), f"the 200 record above {day.place}"
        named = {"service_point": channel[0], "channel": channel[1], "interval_minutes": day.length}
        values = [(name, Value(text, Quote(text, place=place))) for name, text in named.items()]
        fields = Fields(values, _SPELLING, doc=self._doc, place=day.place)
        fields.doubts, fields.warnings = doubts, list(day.warnings)
        if not (self._as_of or made):
            fields.warnings.append(_NO_SNAPSHOT)
        if not day.flags and ABSENT_DAY not in day.warnings:
            fields.warnings.append(_NO_VALUES)
        try:
            flags = _flags_of(day)
            fields.settled = {
                "flow_date": day.flow_date,
                "run_at": self._run_at(day),
                "interval_minutes": 1440 // len(flags),
                "expected": len(flags),
                "close": self._close(day.flow_date),
                "flags": flags,
                "reasons": tuple(day.reasons),
                "in_feed": True,
                "issued": made if self._as_of else None,
            }
            return self._build(fields, self._rules)
        except (ValueError, DocumentError) as error:
            return located(DocumentError(f"{'/'.join(channel)}/{day.flow_date}: {error}"), self._doc, day.place)


def _latest(copies: Sequence[_Day]) -> tuple[_Day, list[Doubt]]:
    """The copy of a day that counts, and any doubt about that."""
    if len(copies) == 1:
        return copies[0], []
    # A copy with no update time could be the later one, so its place in the file decides.
    are_dated = all(copy.updated for copy in copies)
    day = max(reversed(copies), key=attrgetter("updated")) if are_dated else copies[-1]
    message = f"The day is given {len(copies)} times. The latest, in {day.place}, is used."
    day = day._replace(warnings=[*day.warnings, Notice(code="duplicate_day", message=message)])
    rival = next((copy for copy in reversed(copies) if copy.quality != day.quality), None)
    if are_dated or not rival:
        return day, []
    otherwise = None
    # A copy with reasons has prose that nobody has read.
    if rival.length == day.length and not rival.reasons and "Q" not in rival.flags:
        with suppress(ValueError):
            otherwise = {"flags": _flags_of(rival)}
    reason = "Its copies differ, and one has no update time to show which is later."
    return day, [Doubt(field="missing_intervals", code="unclear_copy", reason=reason, otherwise=otherwise)]


def _flags_of(day: _Day) -> str:
    if day.fault:
        raise ValueError(day.fault)
    return day.flags or "M" * _count(day.length)


def _count(length: str) -> int:
    if not length.isdecimal() or not 0 < int(length) <= 60 or 60 % int(length):
        raise ValueError(f"its 200 record gives the interval length as {length[:20]!r}")
    return 1440 // int(length)


def _is_wrapped(cells: Sequence[str], row: Sequence[str]) -> bool:
    """Whether the row goes on with a 300 record that has not reached its quality flag."""
    if not row or (row[0] in _RECORDS and (row[0] != "300" or _stamp("".join(row[1:2])))) or len(cells) > 1500:
        return False
    return _quality_at(cells) is None and bool(_NUMBERS.fullmatch(row[0]) or _QUALITY.fullmatch(row[0]))


def _quality_at(cells: Sequence[str]) -> int | None:
    """It is one of the last few cells, unless the record is padded or commas have cut its description."""
    start = len(cells) - 8
    if start < 2 or not cells[start][:1].isdigit():
        start = 2
    for index in range(start, len(cells)):
        if _QUALITY.fullmatch(cells[index]):
            return index
    return None


@lru_cache(maxsize=4096)
def _stamp(text: str) -> datetime | None:
    if _STAMP.fullmatch(text):
        try:
            return datetime.fromisoformat(f"{text[:8]}T{text[8:]:0<6}").replace(tzinfo=MARKET_TIME)
        except ValueError:
            pass
    return None


def _day_of(record: _Record, flow_date: date, warnings: Sequence[Notice]) -> _Day:
    place, above, made, cells, events = record
    at = _quality_at(cells)
    ending = [] if at is None else cells[at:]
    # With all its digits, a time sorts as its text does.
    updated = next((cell.ljust(14, "0") for cell in ending[3:] if _stamp(cell)), "")
    quality = (*ending[:1], *[tuple(event[1:4]) for event in events])
    flags, reasons, fault = "", list[Reason](), ""
    try:
        flags, reasons = _intervals(cells[2:at], ending, events, _count(above[8]))
    except ValueError as error:
        fault = str(error)
    return _Day(place, flow_date, above[8], made, updated, quality, flags, reasons, fault, warnings)


def _is_text(cell: str) -> bool:
    """Unlike the times that end a 300 record, even one that a spreadsheet has turned into 2.026E+13."""
    return len(cell) < 8 or not _NUMBERS.fullmatch(cell)


def _intervals(
    values: Sequence[str], ending: Sequence[str], events: Sequence[Sequence[str]], count: int
) -> tuple[str, list[Reason]]:
    """`ending` is the 300 record from its quality flag on."""
    if not any(values):
        return "", []
    if not ending:
        raise ValueError("its 300 record has no quality flag")
    if len(values) != count:
        raise ValueError(f"has {len(values)} values, but its 200 record calls for {count} of {1440 // count} minutes")
    if not _NUMBERS.fullmatch("".join(values)):
        raise ValueError("has a value that is not a number")
    flags, reasons, covered = "?" * count, list[Reason](), 0
    varies = ending[0].upper() == "V"
    if not varies:
        flags, reasons = _flagged(flags, ["400", "1", str(count), *takewhile(_is_text, ending)])
    for event in events:
        flags, found = _flagged(flags, event)
        reasons += found
        covered += int(event[2]) - int(event[1]) + 1
        if covered > count or (varies and covered != count - flags.count("?")):
            raise ValueError("its 400 records overlap")
    if "?" in flags:
        raise ValueError(f"its quality varies, but no 400 record covers interval {flags.index('?') + 1}")
    if not all(values):
        flags = "".join(flag if value or flag != "A" else "M" for flag, value in zip(flags, values, strict=True))
    return flags, reasons


def _flagged(flags: str, event: Sequence[str]) -> tuple[str, list[Reason]]:
    """The flags after a 400 record, and its reason if it has one."""
    _, start, end, quality, code = [*event, "", "", "", ""][:5]
    first, last = _position(start), _position(end)
    flag = _FLAGS.get(quality[:1].upper()) if _QUALITY.fullmatch(quality) else None
    if not flag or not 1 <= first <= last <= len(flags):
        raise ValueError(f"cannot read its record {','.join(event[:4])[:40]!r}")
    flags = flags[: first - 1] + flag * (last - first + 1) + flags[last:]
    if flag != "Q":
        return flags, []
    text = ", ".join(filter(None, event[5:]))  # a description is not quoted, so a comma cuts it
    number = int(code) if code.isdecimal() else None
    if not text and not number:  # code 0 says "see the description"
        return flags, []
    return flags, [Reason(ref=f"{first}-{last}", first=first - 1, last=last - 1, text=text, code=number)]


def _position(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 5 else 0
