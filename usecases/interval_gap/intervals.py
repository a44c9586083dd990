"""What the rows of one meter-day say of its intervals: their flags and their reasons."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from kitcore.layout import Count, Group, Row, unquote
from kitcore.types import Notice

from . import parser
from .clock import Day
from .columns import PLACEHOLDER, read_cell
from .schema import Reason

CLOCK = re.compile(r"(\d\d?):(\d\d)")
_NEXT_REASON = re.compile(r"\s[|;]\s?(?=\d\d?:\d\d)|[|;]\s?(?=\d\d?:\d\d)|\n")


class Read(NamedTuple):
    """One interval: its time, or else its place in the day."""

    at: datetime | int
    is_end: bool
    value: str
    flag: str
    row: Row


def state(entry: Mapping[str, str]) -> tuple[str, str]:
    value, flag = read_cell(entry.get("value", ""))
    if entry.get("substitute", "").casefold() not in ("", "0", "no", "n", "f", "false", "-"):
        flag = "M"
    return value, read_cell(entry.get("flag", ""))[1] or flag


def is_bare(entry: Mapping[str, str]) -> bool:
    value, flag = state(entry)
    return bool(value) and not flag


def flags_of(day: Day, reads: Sequence[Read], group: Group, warnings: list[Notice]) -> tuple[str, dict[int, int]]:
    """Each interval's flag, and the interval of each row."""
    indexes = []
    for read in reads:
        group.at = read.row
        indexes.append(read.at if isinstance(read.at, int) else day.index(read.at, is_end=read.is_end))
        if not 0 <= indexes[-1] < day.count + 60 // day.length:
            raise ValueError(f"a day has no interval {indexes[-1] + 1} of {day.length} minutes")
    group.at = None
    day.check_clock_change([i for i, read in zip(indexes, reads, strict=True) if isinstance(read.at, datetime)])
    flags: dict[int, str] = {}
    # Where only the exceptions are flagged, a value with no flag is an actual read.
    flags_all = any(read.flag == "A" for read in reads)
    for index, read in zip(indexes, reads, strict=True):
        flag, group.at = read.flag or ("A" if read.value else "-"), read.row
        if flags_all and read.value and not read.flag:
            raise ValueError(f"interval {index + 1} has a value but no flag of A, E, M or Q")
        if flags.setdefault(index, flag) != flag:
            raise ValueError(f"interval {index + 1} is given twice, flagged {flags[index]} and {flag}")
    group.at = None
    if odd := [read.value for read in reads if not read.flag and PLACEHOLDER.fullmatch(read.value)]:
        message = f"{len(odd)} interval(s) with no flag hold {odd[0]}, which may mean no reading. They count as read."
        warnings.append(Notice(code="placeholder_value", message=message))
    if len(flags) < len(indexes):
        warnings.append(
            Notice(code="duplicate_interval", message=f"{len(indexes) - len(flags)} interval(s) are given twice.")
        )
        if len({(index, read.row.sheet, *read.row.others()) for index, read in zip(indexes, reads, strict=True)}) > len(
            flags
        ):
            message = (
                "Repeated intervals differ in their sheet or an unread column. It may be the meter or the channel."
            )
            warnings.append(Notice(code="mixed_channels", message=message))
    # Absent cells count as received-nothing on a short or long day, which shows the rules that its count is meant.
    blank = "-" if day.count * day.length == 1440 else "M"
    size = max(day.count, *(index + 1 for index, flag in flags.items() if flag != "-"), 0)
    places = {id(read.row): index for index, read in zip(indexes, reads, strict=True)}
    text = "".join(flags.get(index, "-") for index in range(size)).replace("-", blank)
    return text, places if len(places) == len(reads) else {}


def reasons_of(day: Day, group: Group, places: Mapping[int, int]) -> Iterator[Reason]:
    found: list[Reason] = []
    minutes: list[int] = []
    for entry in group.each("reason"):
        assert group.at is not None
        minutes = minutes or day.minutes()
        text, fields = entry.get("text", ""), group.fields({})
        code = fields.value(Count, entry["code"], "reason code") if entry.get("code") else None
        times = next(group.at.entries("interval"), {}) | {name: text for name, text in entry.items() if text}
        span = "-".join(m[0] for name in ("span", "start", "time", "end") for m in CLOCK.finditer(times.get(name, "")))
        if entry.get("first"):
            first, last = (fields.value(Count, entry.get(name) or entry["first"], name) for name in ("first", "last"))
            found.append(
                Reason(ref=f"{first}-{last}", first=first, last=last, text=group.secrets.mask(text), code=code)
            )
        elif (index := places.get(id(group.at))) is not None:
            text = group.secrets.mask(" ".join(text.split()))
            if found and (found[-1].text, found[-1].code, found[-1].last) == (text, code, index - 1):
                index, last = found.pop().first, index
            else:
                last = index
            ref = "-".join(
                f"{m // 60:02}:{m % 60:02}" for m in dict.fromkeys([*minutes[index:][:1], *minutes[last:][:1]])
            )
            found.append(Reason(ref=ref, first=index, last=last, text=text, code=code))
        else:
            lines = [f"{span} {' '.join(text.split())}"] if span else _NEXT_REASON.split(text)
            listed: list[tuple[parser.Span, str]] = []
            for line in filter(None, map(str.strip, lines)):
                # A reason with no times is for all of the day's quarantined intervals.
                if (opened := parser.reason_line(line)) or not listed:
                    listed.append(opened or ((0, 24 * 60), line))
                else:
                    listed[-1] = listed[-1][0], f"{listed[-1][1]} {line}"
            for each, said in listed:
                if reason := parser.reason(each, group.secrets.mask(unquote(said)), minutes):
                    found.append(reason.model_copy(update={"code": code}))
    yield from dict.fromkeys(found)
