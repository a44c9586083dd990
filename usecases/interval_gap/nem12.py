"""Reads NEM12, the Australian market's interval format: one meter-day for each NMI, suffix and date."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta, timezone
from functools import lru_cache
from itertools import takewhile
from zoneinfo import ZoneInfo

from kitcore.layout import Fields, Spelling, Value, located
from kitcore.types import Document, DocumentError, Doubt, Notice, Quote

from .builder import Build
from .days import ABSENT_DAY, Absences, close_of, fixed, has_stopped, silence
from .schema import MeterDay, Reason, Rules

MARKET_TIME = timezone(timedelta(hours=10))
# N is null and E a forward estimate, so a read can still come. S is a substitute, and its reason decides.
_FLAGS = {"A": "A", "N": "M", "E": "M", "S": "Q", "F": "F"}
_QUALITY = re.compile(r"[AENSFV](?:\d\d)?", re.IGNORECASE)
_NUMBERS = re.compile(r"[\d.,+\-eE]*")
_RECORDS = frozenset({"100", "200", "250", "300", "400", "500", "550", "900"})
Channel = tuple[str, str]


@dataclass(slots=True)
class _Day:
    """A 300 record with its 400 records."""

    place: str
    channel: Sequence[str]
    cells: list[str]
    made: datetime | None
    events: list[Sequence[str]] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)


def recognises(doc: Document) -> bool:
    for table in doc.tables[:1]:
        kinds = [row[0] for _, row in table.rows[:3] if row]
        header = table.rows[0][1] if kinds else ()
        return kinds[:2] == ["200", "300"] or (kinds[:1] == ["100"] and "".join(header[1:2]).upper().startswith("NEM1"))
    return False


def parse(doc: Document, rules: Rules, build: Build) -> Iterator[MeterDay | DocumentError]:
    channels: dict[Channel, dict[date, list[_Day]]] = {}
    latest = None
    for day in _days(doc):
        if isinstance(day, DocumentError):
            yield day
        elif len(day.channel) < 9 or not day.channel[1] or not day.channel[4]:
            yield located(DocumentError("has no 200 record above it that gives its NMI and suffix"), doc, day.place)
        elif not (flow := _stamp("".join(day.cells[1:2]))):
            yield located(
                DocumentError(f"{''.join(day.cells[1:2])[:20]!r} is not a date like 20260131"), doc, day.place
            )
        else:
            channels.setdefault((day.channel[1], day.channel[4]), {}).setdefault(flow.date(), []).append(day)
            latest = max(filter(None, (latest, _updated(day), flow + timedelta(1))))
    as_of, absences = doc.as_of, Absences()
    if as_of and as_of.tzinfo is None:
        as_of = fixed(as_of.replace(tzinfo=ZoneInfo(rules.timezone) if rules.timezone else MARKET_TIME))
    last_of_file = max(map(max, channels.values()), default=date.min)
    for channel, days in channels.items():
        last = max(days)
        final = days[last][-1]
        if latest and has_stopped(last, last_of_file, as_of or final.made or latest):
            for copy in days[last]:
                copy.doubts.append(silence(last))
        for flow_date, copies in days.items():
            # Files of one zip that were made at different times are runs, as they would be if unzipped.
            runs: dict[datetime | None, list[_Day]] = {}
            for copy in copies:
                runs.setdefault(copy.made if len(doc.tables) > 1 and not as_of else None, []).append(copy)
            yield from (_result(doc, channel, flow_date, run, as_of, latest, rules, build) for run in runs.values())
        for before, absent in absences.between(days):
            like = days[before][-1]
            if isinstance(absent, ValueError):
                yield located(DocumentError(f"{'/'.join(channel)}: {absent}"), doc, like.place)
            else:
                empty = _Day(
                    f"{'/'.join(channel)}/{absent}", like.channel, ["300", "", "N"], like.made, [], [ABSENT_DAY]
                )
                yield _result(doc, channel, absent, [empty], as_of, latest, rules, build)


def _days(doc: Document) -> Iterator[_Day | DocumentError]:
    for table in doc.tables:
        channel: Sequence[str] = ()
        made = day = None
        found: list[_Day | DocumentError] = []
        for number, row in table.rows:
            kind = row[0] if row else ""
            place = f"{table.name}, row {number}" if len(doc.tables) > 1 else f"row {number}"
            if day and not day.events and _is_wrapped(day, row):
                day.cells[len(day.cells) - (day.cells[-1] == "") :] = row
            elif kind == "300":
                found.append(day := _Day(place, channel, list(row), made))
            elif kind == "400" and day:
                day.events.append(row)
            elif kind == "250" or (kind == "100" and "NEM13" in row):
                raise DocumentError("is NEM13, which holds no intervals; ask for NEM12")
            elif kind in _RECORDS - {"400"}:
                made = _stamp("".join(row[2:3])) if kind == "100" else made
                channel, day = row if kind == "200" else () if kind in ("100", "900") else channel, None
            else:
                found.append(located(DocumentError("is not a NEM12 record in its place"), doc, place))
                # It may be a damaged 200 or 300 record, so what follows cannot be put down to the one before.
                day, channel = None, channel if len(row) > 24 or kind == "400" else ()
        cut_short = table.rows and list(table.rows[-1][1][:1]) != ["900"]
        for each in found:
            if cut_short and isinstance(each, _Day):
                each.warnings.append(
                    Notice(
                        code="no_end_record", message="The file does not end with a 900 record, so it may be cut short."
                    )
                )
            yield each


def _is_wrapped(day: _Day, row: Sequence[str]) -> bool:
    """Whether the row goes on with a 300 record that has not reached its quality flag."""
    if not row or (row[0] in _RECORDS and (row[0] != "300" or _stamp("".join(row[1:2])))) or len(day.cells) > 1500:
        return False
    return _quality_at(day.cells) is None and bool(_NUMBERS.fullmatch(row[0]) or _QUALITY.fullmatch(row[0]))


def _quality_at(cells: Sequence[str]) -> int | None:
    """Looked for from the end, where it is one of the last few values."""
    filled = [index for index in range(max(len(cells) - 8, 2), len(cells)) if cells[index]]
    places = (
        filled if filled and cells[filled[0]][0].isdigit() and filled[0] == len(cells) - 8 else range(2, len(cells))
    )
    return next((index for index in places if _QUALITY.fullmatch(cells[index])), None)


@lru_cache(maxsize=4096)
def _stamp(text: str) -> datetime | None:
    try:
        if re.fullmatch(r"(?:19|20)\d{6}(?:\d{4}|\d{6})?", text):
            parts = (int(text[at : at + 2] or 0) for at in range(4, 14, 2))
            return datetime(int(text[:4]), *parts, tzinfo=MARKET_TIME)  # type: ignore[misc, arg-type]
    except ValueError:
        pass
    return None


def _updated(day: _Day) -> datetime | None:
    at = _quality_at(day.cells)
    return None if at is None else next(filter(None, map(_stamp, day.cells[at + 3 :])), None)


def _quality(day: _Day) -> tuple[object, ...]:
    at = _quality_at(day.cells)
    return None if at is None else day.cells[at], *(event[1:4] for event in day.events)


def _as_other(rival: _Day, day: _Day) -> dict[str, str] | None:
    """The record's values by the other copy. One with reasons has prose that nobody has read."""
    try:
        flags, reasons = _intervals(rival, 1440 // int(day.channel[8]), [])
    except (ValueError, ArithmeticError):
        return None
    return None if reasons or "Q" in flags else {"flags": flags}


def _is_text(cell: str) -> bool:
    """Unlike the times that end a 300 record, even one that a spreadsheet has turned into 2.026E+13."""
    return len(cell) < 8 or not _NUMBERS.fullmatch(cell)


def _result(
    doc: Document,
    channel: Channel,
    flow_date: date,
    copies: Sequence[_Day],
    as_of: datetime | None,
    latest: datetime | None,
    rules: Rules,
    build: Build,
) -> MeterDay | DocumentError:
    # A copy with no update time could be the later one, so its place in the file decides.
    dated = all(map(_updated, copies)) if len(copies) > 1 else False
    day = max(reversed(copies), key=lambda copy: _updated(copy) or datetime.min) if dated else copies[-1]
    warnings, doubts = list(day.warnings), list(day.doubts)
    if len(copies) > 1:
        warnings.append(
            Notice(
                code="duplicate_day",
                message=f"The day is given {len(copies)} times. The latest, in {day.place}, is used.",
            )
        )
    rival = None if dated else next((copy for copy in copies[-2::-1] if _quality(copy) != _quality(day)), None)
    if rival:
        reason = "Its copies differ, and one has no update time to show which is later."
        doubts.append(
            Doubt(field="missing_intervals", code="unclear_copy", reason=reason, otherwise=_as_other(rival, day))
        )
    run_at = as_of or day.made or latest
    if not (as_of or day.made):
        warnings.append(
            Notice(
                code="no_snapshot_time", message="The file has no header time, so its latest time is used. Give as_of."
            )
        )
    try:
        if not (length := day.channel[8]).isdecimal() or not 0 < int(length) <= 60 or 60 % int(length):
            raise ValueError(f"its 200 record gives the interval length as {length[:20]!r}")
        flags, reasons = _intervals(day, 1440 // int(length), warnings)
        fields = Fields((), Spelling(), doc=doc, place=day.place)
        for name, text in (("service_point", channel[0]), ("channel", channel[1]), ("interval_minutes", length)):
            fields.put(name, Value(text, Quote(text, place=f"the 200 record above {day.place}")))
        fields.warnings, fields.doubts = warnings, doubts
        fields.settled = {
            "flow_date": flow_date,
            "run_at": run_at,
            "expected": len(flags),
            "close": close_of(flow_date, MARKET_TIME, rules),
            "flags": flags,
            "reasons": tuple(reasons),
            "in_feed": True,
            "issued": day.made if as_of else None,
        }
        return build(fields, rules)
    except (ValueError, DocumentError) as error:
        return located(DocumentError(f"{'/'.join(channel)}/{flow_date}: {error}"), doc, day.place)


def _intervals(day: _Day, count: int, warnings: list[Notice]) -> tuple[str, list[Reason]]:
    if (at := _quality_at(day.cells)) is None:
        if any(day.cells[2:]):
            raise ValueError("its 300 record has no quality flag")
        at = 2
    if not any(values := day.cells[2:at]):
        if ABSENT_DAY not in warnings:
            warnings.append(Notice(code="day_without_values", message="The day's 300 record holds no values."))
        return "M" * count, []
    if len(values) != count:
        raise ValueError(f"has {len(values)} values, but its 200 record calls for {count} of {1440 // count} minutes")
    if not _NUMBERS.fullmatch("".join(values)):
        raise ValueError("has a value that is not a number")
    flags, reasons = ["?"] * count, []
    whole = [] if day.cells[at].upper() == "V" else [["400", "1", str(count), *takewhile(_is_text, day.cells[at:])]]
    covered = 0
    for event in (*whole, *day.events):
        _, start, end, quality, code = [*event, *[""] * 4][:5]
        first, last = (int(each) if each.isdecimal() and len(each) < 5 else 0 for each in (start, end))
        flag = _FLAGS.get(quality[:1].upper()) if _QUALITY.fullmatch(quality) else None
        if not flag or not 1 <= first <= last <= count:
            raise ValueError(f"cannot read its record {','.join(event[:4])[:40]!r}")
        if event not in whole:
            covered += last - first + 1
            if covered > count or (not whole and set(flags[first - 1 : last]) != {"?"}):
                raise ValueError("its 400 records overlap")
        text = ", ".join(filter(None, event[5:]))  # a description is not quoted, so a comma cuts it
        flags[first - 1 : last] = flag * (last - first + 1)
        if flag == "Q" and (text or (code.isdecimal() and int(code))):  # code 0 says "see the description"
            number = int(code) if code.isdecimal() else None
            reasons.append(Reason(ref=f"{first}-{last}", first=first - 1, last=last - 1, text=text, code=number))
    if "?" in flags:
        raise ValueError(f"its quality varies, but no 400 record covers interval {flags.index('?') + 1}")
    if "" in values:
        flags = [flag if value or flag != "A" else "M" for flag, value in zip(flags, values, strict=True)]
    return "".join(flags), reasons
